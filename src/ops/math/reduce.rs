//! Operators that collapse axes.

use crate::{
    ops::{
        Moved, Operator,
        kit::{
            arithmetic::{Binary, float, integer},
            operands::as_constants,
        },
        prelude::*,
    },
    tensor::View,
};

const REDUCE: &str = "T:number, int64? -> T";

operators![
    ReduceSum = reduction(|node| reduce(node, Some(Binary::Add)), AXES_13)
        .bounds(bounds::reduce_sum)
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::reduce::sum)
        .forms(&steps::REDUCE_SUM),
    ReduceProd = reduction(|node| reduce(node, Some(Binary::Mul)), AXES_18)
        .bounds(bounds::reduce_product)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::reduce::prod)
        .forms(&steps::REDUCE),
    ReduceMax = reduction(|node| reduce(node, Some(Binary::Max)), AXES_18)
        .bounds(bounds::reduce_extreme)
        .evaluation(evaluate::reduce::max)
        .forms(&steps::REDUCE_EXTREME),
    ReduceMin = reduction(|node| reduce(node, Some(Binary::Min)), AXES_18)
        .bounds(bounds::reduce_extreme)
        .evaluation(evaluate::reduce::min)
        .forms(&steps::REDUCE_EXTREME),
    ReduceMean = reduction(|node| reduce(node, None), AXES_18)
        .bounds(bounds::reduce_mean)
        .sensitivity(Sensitivity::Averages)
        .evaluation(evaluate::reduce::mean)
        .forms(&steps::REDUCE),
    ReduceL1 = reduction(|node| reduce(node, None), AXES_18)
        .bounds(|call| bounds::reduce_powers(call, 1.0))
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::reduce::l1)
        .forms(&steps::REDUCE),
    ReduceL2 = reduction(|node| reduce(node, None), AXES_18)
        .bounds(bounds::reduce_l2)
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::reduce::l2)
        .forms(&steps::REDUCE),
    ReduceLogSum = reduction(|node| reduce(node, None), AXES_18)
        .signature(REDUCE)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::reduce::log_sum)
        .forms(&steps::REDUCE),
    ReduceLogSumExp = reduction(|node| reduce(node, None), AXES_18)
        .signature(REDUCE)
        .sensitivity(Sensitivity::Exponential)
        .forms(&steps::REDUCE),
    ReduceSumSquare = reduction(|node| reduce(node, None), AXES_18)
        .bounds(|call| bounds::reduce_powers(call, 2.0))
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::reduce::sum_square)
        .forms(&steps::REDUCE),
    ArgMax = since(1, arg_extreme)
        .batching(Batching::Lanes(batching::arg_extreme))
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::indexing::arg_max)
        .forms(&steps::ARG_EXTREME),
    ArgMin = since(1, arg_extreme)
        .batching(Batching::Lanes(batching::arg_extreme))
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::indexing::arg_min)
        .forms(&steps::ARG_EXTREME),
];

/// ReduceSum takes its axes as an operand from opset 13, and the other reductions from opset 18.
const AXES_13: &[Moved] = &[("axes", 1, 13)];
const AXES_18: &[Moved] = &[("axes", 1, 18)];

const fn reduction(rule: fn(&Node) -> Outputs, axes: &'static [Moved]) -> Operator {
    let lanes: batching::Lanes = match axes {
        [(_, _, 13)] => |call| batching::reduce(call, 13),
        _ => |call| batching::reduce(call, 18),
    };
    since(1, rule).moved(axes).batching(Batching::Lanes(lanes)).run_check(cpu::math::run_reduction)
}

/// `operation` is what it does to two elements, for the reductions whose elements are followed.
fn reduce(node: &Node, operation: Option<Binary>) -> Outputs {
    let (input, keeps) = (node.tensor(0), node.flag_is_one("keepdims", true)?);
    let listed = match node.unless_unknown(node.listed("axes", 1))? {
        Some(listed) => listed.unwrap_or_default(),
        None if keeps => [Size::Unknown].into_iter().collect(),
        None => return unknown("the number of axes is not fixed"),
    };
    if listed.is_empty() && node.flag_is_one("noop_with_empty_axes", false)? {
        return one(if operation.is_some() { input.copy() } else { input.like() });
    }
    if listed.is_empty() && !keeps && input.shape.is_none() {
        return one(Tensor::new([]));
    }
    let shape = node.shape(0)?;
    let Some(listed) = as_constants(&listed) else {
        return over_unknown_axes(node, shape, listed.len(), keeps);
    };
    let mut reduced = vec![listed.is_empty(); shape.len()];
    for axis in listed {
        reduced[node.axis(axis, shape.len())?] = true;
    }
    let output = collapse(shape, &reduced, keeps);
    one(match operation.and_then(|operation| folded(node, operation, &reduced, &output)) {
        Some(elements) => output.with_elements(elements),
        None => output,
    })
}

pub fn collapse(shape: &[Size], reduced: &[bool], keeps: bool) -> Tensor {
    let size =
        |(&size, &reduced): (&Size, &bool)| if reduced { keeps.then_some(Size::ONE) } else { Some(size) };
    Tensor::new(shape.iter().zip(reduced).filter_map(size))
}

fn over_unknown_axes(node: &Node, shape: &[Size], count: usize, keeps: bool) -> Outputs {
    node.leave_unchecked();
    let is_fixed = node.tensor(1).small_count().is_some();
    if count > 1 {
        node.trust("axes that are fed at run time are not repeated");
    }
    match shape.len().checked_sub(count) {
        Some(0) if is_fixed => one(collapse(shape, &vec![true; shape.len()], keeps)),
        _ if keeps => one(Tensor::new(shape.iter().map(|&size| Cond::Unknown.select(size, 1)))),
        // The axis that ends up at `at` comes from one of `at..=at + count`.
        Some(_) => one(Tensor::new(shape.windows(count + 1).map(Size::common))),
        None => unknown("more axes are listed than there are"),
    }
}

/// The elements of a small output.
fn folded(node: &Node, operation: Binary, reduced: &[bool], output: &Tensor) -> Option<Vec<Element>> {
    let input = node.tensor(0);
    let (dtype, outputs) = (input.dtype?, output.small_count()?);
    if input.values == Values::Unknown || !node.proves(input.count().at_least(1)) {
        let unit = if dtype.is_float() { Element::Float(1.0) } else { Element::Int(Size::ONE) };
        return (operation == Binary::Mul && input.count() == Size::ZERO).then(|| vec![unit; outputs]);
    }
    if input.small_count().is_none() {
        let (least, greatest) = input.extremes().filter(|_| outputs == 1 && !dtype.is_float())?;
        return Some(vec![Element::Int(match operation {
            Binary::Min => least,
            Binary::Max => greatest,
            Binary::Add if least == greatest && !may_be_rounded(Binary::Mul, &[least, input.count()]) => {
                integer::fit(node, least * input.count(), dtype)
            }
            _ => return None,
        })]);
    }
    let mut view = View::of(input)?;
    let (gone, kept): (Vec<_>, Vec<_>) = (0..reduced.len()).partition(|&axis| reduced[axis]);
    view.permute(&[kept, gone].concat());
    let regrouped = view.copy();
    let elements = regrouped.elements()?;
    let fold = |group: &[Element]| {
        if dtype.is_float() {
            return Some(float::reduced(node, operation, group, dtype).unwrap_or(Element::UNKNOWN));
        }
        let sizes: Shape = group.iter().map(|x| x.size()).collect();
        if may_be_rounded(operation, &sizes) {
            return Some(Element::UNKNOWN);
        }
        sizes.into_iter().reduce(|a, b| integer::binary(node, operation, a, b, dtype)).map(Element::Int)
    };
    elements.chunks(elements.len().checked_div(outputs)?).map(fold).collect()
}

/// ONNX Runtime sums and multiplies integers as float64, which these numbers may outgrow.
fn may_be_rounded(operation: Binary, terms: &[Size]) -> bool {
    let magnitudes = terms.iter().filter_map(|term| term.as_int()).map(i64::unsigned_abs);
    let most = match operation {
        Binary::Add => magnitudes.fold(0, u64::saturating_add),
        Binary::Mul => magnitudes.fold(1, u64::saturating_mul),
        _ => 0,
    };
    most > 1 << f64::MANTISSA_DIGITS
}

fn arg_extreme(node: &Node) -> Outputs {
    let shape = node.shape(0)?;
    let axis = node.axis(node.int_or("axis", 0)?, shape.len())?;
    let reduced: Vec<bool> = (0..shape.len()).map(|other| other == axis).collect();
    let output = collapse(shape, &reduced, node.flag_is_one("keepdims", true)?);
    let has_candidates = shape[axis].at_least(1).or(output.is_empty());
    node.require(has_candidates, Code::ShapeMismatch, || format!("has nothing to pick from on axis {axis}"))?;
    one(output)
}
