//! Operators whose output has the shape of their first input.

use crate::ops::{
    kit::arithmetic::{
        self, Binary,
        float::{self, Rounding},
        integer, map, map_monotone, truth,
    },
    prelude::*,
};

const NUMBER: &str = "T:number -> T";

operators![
    Abs = since(1, abs)
        .elementwise()
        .bounds(bounds::abs)
        .evaluation(evaluate::unary::abs)
        .forms(&steps::WRAPPING),
    Neg = since(1, neg)
        .elementwise()
        .bounds(bounds::neg)
        .evaluation(evaluate::unary::neg)
        .forms(&steps::WRAPPING),
    Relu = since(1, relu)
        .elementwise()
        .bounds(bounds::relu)
        .evaluation(evaluate::unary::relu)
        .forms(&lowerings::RELU),
    Sign = since(9, sign)
        .elementwise()
        .bounds(bounds::signs)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::sign)
        .forms(&lowerings::SIGN),
    Not = since(1, not).elementwise().evaluation(evaluate::unary::not),
    Floor = since(1, |node| round(node, Rounding::Down))
        .elementwise()
        .bounds(bounds::round)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::floor),
    Ceil = since(1, |node| round(node, Rounding::Up))
        .elementwise()
        .bounds(bounds::round)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::ceil),
    Round = since(11, |node| on_constants(node, f64::round_ties_even))
        .elementwise()
        .bounds(bounds::round)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::round)
        .forms(&lowerings::ROUND),
    Sqrt = since(1, |node| on_constants(node, f64::sqrt))
        .elementwise()
        .bounds(bounds::sqrt)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::unary::sqrt),
    Reciprocal = since(1, |node| on_constants(node, f64::recip))
        .elementwise()
        .bounds(bounds::reciprocal)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::unary::reciprocal),
    Acos = since(7, same_shape)
        .elementwise()
        .bounds(|_| bounds::within(std::f64::consts::PI))
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::acos)),
    Acosh = since(9, same_shape)
        .elementwise()
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::acosh)),
    Asin = since(7, same_shape)
        .elementwise()
        .bounds(|_| bounds::within(std::f64::consts::PI))
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::asin)),
    Asinh = since(9, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::asinh))
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::asinh)),
    Atan = since(7, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::atan))
        .evaluation(|call| evaluate::unary::library(call, libm::atan)),
    Atanh = since(9, same_shape)
        .elementwise()
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::atanh)),
    BitwiseNot = since(18, same_shape)
        .elementwise()
        .evaluation(evaluate::unary::bitwise_not)
        .forms(&lowerings::BITWISE_NOT),
    Celu = since(12, same_shape).elementwise().forms(&lowerings::CELU),
    Cos = since(7, same_shape)
        .elementwise()
        .bounds(|_| bounds::within(1.0))
        .sensitivity(Sensitivity::Periodic)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::cos),
    Cosh = since(9, same_shape)
        .elementwise()
        .bounds(|call| bounds::even(call, f64::cosh))
        .sensitivity(Sensitivity::Exponential)
        .evaluation(|call| evaluate::unary::library(call, libm::cosh)),
    Elu = since(1, same_shape)
        .elementwise()
        .bounds(|call| bounds::elu(call, 1.0, 1.0))
        .evaluation(evaluate::unary::elu),
    Erf = since(9, same_shape)
        .signature(NUMBER)
        .elementwise()
        .bounds(bounds::squashed)
        .evaluation(evaluate::unary::erf),
    Exp = since(1, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::exp))
        .sensitivity(Sensitivity::Exponential)
        .evaluation(evaluate::unary::exp),
    Expm1 = since(29, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::exp_m1))
        .sensitivity(Sensitivity::Exponential)
        .evaluation(|call| evaluate::unary::library(call, libm::expm1))
        .forms(&lowerings::EXPM1),
    Gelu = since(20, gelu)
        .elementwise()
        .load_check(cpu::math::load_gelu)
        .bounds(bounds::gated)
        .evaluation(evaluate::unary::gelu)
        .forms(&lowerings::GELU),
    HardSigmoid = since(1, same_shape)
        .elementwise()
        .bounds(bounds::hard_sigmoid)
        .evaluation(evaluate::unary::hard_sigmoid),
    HardSwish = since(14, same_shape)
        .elementwise()
        .bounds(bounds::gated)
        .evaluation(evaluate::unary::hard_swish)
        .forms(&lowerings::HARD_SWISH),
    IsInf = since(10, same_shape).elementwise().evaluation(evaluate::unary::is_inf).forms(&lowerings::IS_INF),
    IsNaN = since(9, same_shape).elementwise().evaluation(evaluate::unary::is_nan).forms(&lowerings::IS_NAN),
    LeakyRelu =
        since(1, same_shape).elementwise().bounds(bounds::leaky_relu).evaluation(evaluate::unary::leaky_relu),
    Log = since(1, same_shape)
        .elementwise()
        .bounds(bounds::log)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::unary::log),
    Log1p = since(29, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::ln_1p))
        .sensitivity(Sensitivity::Steep)
        .evaluation(|call| evaluate::unary::library(call, libm::log1p))
        .forms(&lowerings::LOG1P),
    Mish = since(18, same_shape)
        .elementwise()
        .bounds(bounds::gated)
        .sensitivity(Sensitivity::Exponential)
        .forms(&lowerings::MISH),
    Selu = since(1, same_shape).elementwise().bounds(|call| bounds::elu(call, 1.67327, 1.05071)),
    Shrink = since(9, same_shape)
        .elementwise()
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .forms(&lowerings::SHRINK),
    Sigmoid = since(1, same_shape).elementwise().bounds(bounds::sigmoid).evaluation(evaluate::unary::sigmoid),
    Sin = since(7, same_shape)
        .elementwise()
        .bounds(bounds::sin)
        .sensitivity(Sensitivity::Periodic)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::sin),
    Sinh = since(9, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::sinh))
        .sensitivity(Sensitivity::Exponential)
        .evaluation(|call| evaluate::unary::library(call, libm::sinh)),
    Softplus = since(1, same_shape)
        .elementwise()
        .bounds(bounds::softplus)
        .sensitivity(Sensitivity::Exponential)
        .evaluation(evaluate::unary::softplus),
    Softsign =
        since(1, same_shape).elementwise().bounds(bounds::squashed).evaluation(evaluate::unary::softsign),
    Swish = since(24, same_shape).elementwise().bounds(bounds::gated).forms(&lowerings::SWISH),
    Tan = since(7, same_shape)
        .elementwise()
        .sensitivity(Sensitivity::Periodic)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::unary::tan),
    Tanh = since(1, same_shape)
        .elementwise()
        .bounds(|call| bounds::monotone(call, f64::tanh))
        .evaluation(evaluate::unary::tanh),
    ThresholdedRelu = since(10, same_shape)
        .elementwise()
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .forms(&lowerings::THRESHOLDED_RELU),
    Softmax = since(1, |node| along_axis(node, 1))
        .since(13, |node| along_axis(node, -1))
        .batching(Batching::Lanes(|call| batching::softmax(call, call.opset)))
        .bounds(bounds::softmax)
        .sensitivity(Sensitivity::Softmax)
        .evaluation(evaluate::normalize::softmax)
        .forms(&steps::SOFTMAX),
    LogSoftmax = since(1, |node| along_axis(node, 1))
        .since(13, |node| along_axis(node, -1))
        .batching(Batching::Lanes(|call| batching::softmax(call, call.opset)))
        .bounds(bounds::log_softmax)
        .sensitivity(Sensitivity::Exponential)
        .evaluation(evaluate::normalize::log_softmax)
        .forms(&steps::SOFTMAX),
    Hardmax = since(1, |node| along_axis(node, 1))
        .since(13, |node| along_axis(node, -1))
        .batching(Batching::Lanes(|call| batching::softmax(call, call.opset)))
        .bounds(bounds::signs)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .forms(&steps::SOFTMAX),
    LogCumSumExp = since(29, |node| along_axis(node, 0))
        .batching(Batching::Lanes(|call| batching::across(call, 0, &[0])))
        .sensitivity(Sensitivity::Exponential)
        .forms(&lowerings::LOG_CUM_SUM_EXP),
    CumSum = since(11, cumulative_sum)
        .batching(Batching::Lanes(batching::cumulative))
        .load_check(cpu::math::load_cumulative)
        .run_check(cpu::math::run_with_number)
        .bounds(bounds::cumulative_sum)
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::reduce::cumulative_sum)
        .forms(&lowerings::CUM_SUM),
    CumProd = since(26, |node| running_axis(node).and_then(|_| same_shape(node)))
        .batching(Batching::Lanes(batching::cumulative))
        .load_check(cpu::math::load_cumulative)
        .run_check(cpu::math::run_with_number)
        .forms(&lowerings::CUM_PROD),
    Dropout = since(1, dropout)
        .since(10, dropout)
        .batching(Batching::Lanes(batching::dropout))
        .moved(&[("ratio", 1, 12)])
        .load_check(cpu::math::load_dropout)
        .run_check(cpu::math::run_dropout)
        .bounds(bounds::dropout)
        .forms(&steps::DROPOUT),
    Trilu = since(14, triangle)
        .batching(Batching::Lanes(|call| batching::before_last(call, 2, &[0])))
        .run_check(cpu::math::run_with_number)
        .bounds(bounds::first_or_zero)
        .evaluation(evaluate::movement::triangle)
        .forms(&lowerings::TRILU),
];

fn same_shape(node: &Node) -> Outputs {
    one(node.tensor(0).like())
}

fn gelu(node: &Node) -> Outputs {
    node.choice("approximate", &["none", "tanh"])?;
    same_shape(node)
}

/// `input <operation> constant`
fn with_constant(node: &Node, operation: Binary, input: &Tensor, constant: i32) -> Tensor {
    let is_float = input.dtype.is_some_and(DType::is_float);
    let element =
        if is_float { Element::Float(constant.into()) } else { Element::Int(Size::Int(constant.into())) };
    match input.values {
        Values::Unknown => input.like(),
        _ => {
            let constant = Tensor::new([]).with_elements([element]);
            arithmetic::combine(node, operation, input, &constant, input.like().of(input.dtype))
        }
    }
}

fn neg(node: &Node) -> Outputs {
    one(with_constant(node, Binary::Mul, node.tensor(0), -1))
}

fn relu(node: &Node) -> Outputs {
    one(with_constant(node, Binary::Max, node.tensor(0), 0))
}

fn abs(node: &Node) -> Outputs {
    let input = node.tensor(0);
    if input.elements().is_some_and(|all| all.iter().all(|x| x.as_float().is_some())) {
        return on_constants(node, f64::abs);
    }
    let negated = with_constant(node, Binary::Mul, input, -1);
    one(arithmetic::combine(node, Binary::Max, input, &negated, input.like()))
}

fn sign(node: &Node) -> Outputs {
    one(map(node.tensor(0), |x| Some(Element::Int(node.simplify(x.size().min(1).max(-1))))))
}

fn not(node: &Node) -> Outputs {
    let (input, negate) = (node.tensor(0), |x: Size| node.bit(!truth(x)));
    match input.small_count() {
        Some(_) => one(map(input, |x| Some(Element::Int(negate(x.size()))))),
        None => one(input.like().with_values(map_monotone(node, input, negate).unwrap_or(Values::Unknown))),
    }
}

fn round(node: &Node, rounding: Rounding) -> Outputs {
    let input = node.tensor(0);
    one(map(input, |x| match x {
        // A zero keeps its sign.
        Element::Float(value) => Some(Element::Float(rounding.apply(value))),
        _ => float::ratio(node, float::rounded(node, x, rounding)?, Size::ONE, input.dtype?),
    }))
}

/// For functions that every runtime rounds correctly.
fn on_constants(node: &Node, function: fn(f64) -> f64) -> Outputs {
    let input = node.tensor(0);
    one(map(input, |x| float::computed(function(x.as_float()?), input.dtype?)))
}

fn along_axis(node: &Node, default: i64) -> Outputs {
    match node.tensor(0).rank() {
        Some(rank) => drop(node.axis(node.int_or("axis", default)?, rank)?),
        None => node.leave_unchecked(),
    }
    same_shape(node)
}

fn running_axis(node: &Node) -> Checked<Option<usize>> {
    let axis = node.scalar(1)?.size().as_int().zip(node.tensor(0).rank());
    axis.map(|(axis, rank)| node.axis(axis, rank)).transpose()
}

/// The running sum of equal elements is a ramp, which is one way to number positions.
fn cumulative_sum(node: &Node) -> Outputs {
    let (input, axis) = (node.tensor(0), running_axis(node)?);
    let (exclusive, reverse) = (node.flag("exclusive", false)?, node.flag("reverse", false)?);
    let (Some(axis), Some(rank), Some(dtype), false) = (axis, input.rank(), input.dtype, reverse) else {
        return same_shape(node);
    };
    if let (Some(step), DType::Int64) = (arithmetic::uniform(input), dtype) {
        let strides = (0..rank).map(|other| if other == axis { step } else { Size::ZERO }).collect();
        let offset = if exclusive { Size::ZERO } else { step };
        return one(input.like().with_values(Values::ramp(crate::tensor::Strided { strides, offset })));
    }
    let Some(elements) = input.elements().filter(|_| rank == 1) else { return same_shape(node) };
    let sums = elements.iter().scan(Size::ZERO, |total, x| {
        let before = std::mem::replace(total, *total + x.size());
        Some(Element::Int(integer::fit(node, if exclusive { before } else { *total }, dtype)))
    });
    one(input.like().with_elements(sums))
}

fn dropout(node: &Node) -> Outputs {
    (1..=2).filter(|&input| node.has(input)).try_for_each(|input| node.require_one_element(input))?;
    many([node.tensor(0).like(), node.tensor(0).like()])
}

fn triangle(node: &Node) -> Outputs {
    if node.has(1) {
        node.require_one_element(1)?;
    }
    one(Tensor::new(node.shape_from(0, 2)?.iter().copied()))
}
