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

pub const OPERATORS: &[Operator] = &[
    op("Abs", 1, abs),
    op("Neg", 1, neg),
    op("Relu", 1, relu),
    op("Sign", 9, sign),
    op("Not", 1, not),
    op("Floor", 1, |node| round(node, Rounding::Down)),
    op("Ceil", 1, |node| round(node, Rounding::Up)),
    op("Round", 11, |node| on_constants(node, f64::round_ties_even)),
    op("Sqrt", 1, |node| on_constants(node, f64::sqrt)),
    op("Reciprocal", 1, |node| on_constants(node, f64::recip)),
    op("Acos", 7, same_shape),
    op("Acosh", 9, same_shape),
    op("Asin", 7, same_shape),
    op("Asinh", 9, same_shape),
    op("Atan", 7, same_shape),
    op("Atanh", 9, same_shape),
    op("BitwiseNot", 18, same_shape),
    op("Celu", 12, same_shape),
    op("Cos", 7, same_shape),
    op("Cosh", 9, same_shape),
    op("Elu", 1, same_shape),
    signed("Erf", 9, NUMBER, same_shape),
    op("Exp", 1, same_shape),
    op("Expm1", 29, same_shape),
    op("Gelu", 20, gelu),
    op("HardSigmoid", 1, same_shape),
    op("HardSwish", 14, same_shape),
    op("IsInf", 10, same_shape),
    op("IsNaN", 9, same_shape),
    op("LeakyRelu", 1, same_shape),
    op("Log", 1, same_shape),
    op("Log1p", 29, same_shape),
    op("Mish", 18, same_shape),
    op("Selu", 1, same_shape),
    op("Shrink", 9, same_shape),
    op("Sigmoid", 1, same_shape),
    op("Sin", 7, same_shape),
    op("Sinh", 9, same_shape),
    op("Softplus", 1, same_shape),
    op("Softsign", 1, same_shape),
    op("Swish", 24, same_shape),
    op("Tan", 7, same_shape),
    op("Tanh", 1, same_shape),
    op("ThresholdedRelu", 10, same_shape),
    op("Softmax", 1, |node| along_axis(node, 1)),
    op("Softmax", 13, |node| along_axis(node, -1)),
    op("LogSoftmax", 1, |node| along_axis(node, 1)),
    op("LogSoftmax", 13, |node| along_axis(node, -1)),
    op("Hardmax", 1, |node| along_axis(node, 1)),
    op("Hardmax", 13, |node| along_axis(node, -1)),
    op("LogCumSumExp", 29, |node| along_axis(node, 0)),
    op("CumSum", 11, cumulative_sum),
    op("CumProd", 26, |node| running_axis(node).and_then(|_| same_shape(node))),
    op("Dropout", 1, dropout),
    op("Dropout", 10, dropout),
    op("Trilu", 14, triangle),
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
        // It keeps the sign of a zero.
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
    let (exclusive, reverse) = (node.strict_flag("exclusive")?, node.strict_flag("reverse")?);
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
