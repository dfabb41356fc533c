//! Views of a part of a tensor.

use crate::{
    ops::{kit::operands::as_constants, prelude::*},
    tensor::View,
};
use itertools::izip;

operators![
    Slice = since(1, slice)
        .since(10, slice)
        .signature("T, index, index, index?, index? -> T")
        .traits(&[Traits::KEEPS_AXES, Traits::COPIES])
        .shape_operands(&[1, 2, 3, 4])
        .batching(Batching::Windows(batching::slice))
        .moved(&[("starts", 1, 10), ("ends", 2, 10), ("axes", 3, 10), ("steps", 4, 10)])
        .run_check(cpu::shape::run_with_lists)
        .evaluation(evaluate::movement::slice)
        .forms(&steps::SLICE),
    Step = since(1, step).signature("T -> T").traits(&[Traits::KEEPS_AXES]),
    MigraphxStep = since(1, step).signature("T -> T").named("migraphx::Step"),
    Split = since(1, split)
        .signature("T, number? -> T+")
        .traits(&[Traits::KEEPS_AXES, Traits::COPIES])
        .shape_operands(&[1])
        .batching(Batching::Parts(|call| batching::across(call, 0, &[0])))
        .moved(&[("split", 1, 13)])
        .run_check(cpu::shape::run_with_lists)
        .load_check(cpu::shape::load_split)
        .evaluation(evaluate::movement::split)
        .forms(&steps::SPLIT),
];

/// No axis is this long, so a bound from here on means "to the end".
const ENDLESS: i64 = 1 << 62;
/// Exporters also write bounds such as 10^9 or `INT32_MAX` for that.
const FAR: i64 = 1_000_000_000;

/// Keeps every `step`-th element from `start` up to `end`, both within the axis.
fn take(node: &Node, view: &mut View, axis: usize, [start, end, step]: [Size; 3]) {
    let count = node.simplify((end - start).ceil_div(step).max(0));
    view.take(axis, start, node.or_data_size(count, view.size(axis)), step);
}

fn step(node: &Node) -> Outputs {
    let (axes, steps) = (node.needs("axes", Node::ints)?, node.needs("steps", Node::ints)?);
    if axes.len() != steps.len() {
        return fail(Code::BadAttribute, format!("has {} axes but {} steps", axes.len(), steps.len()));
    }
    if let Some(step) = steps.iter().find(|&&step| step < 1) {
        return fail(Code::BadAttribute, format!("needs steps of at least 1, but has {step}"));
    }
    let mut view = node.view(0)?;
    for (axis, &step) in node.axes(axes, view.rank())?.into_iter().zip(steps) {
        let end = view.size(axis);
        take(node, &mut view, axis, [Size::ZERO, end, step.into()]);
    }
    one(view.finish())
}

fn slice(node: &Node) -> Outputs {
    let mut view = node.view(0)?;
    let lists =
        [("starts", 1), ("ends", 2), ("axes", 3), ("steps", 4)].map(|(name, at)| node.listed(name, at));
    let (starts, ends, axes, steps) = match lists {
        [Ok(Some(starts)), Ok(Some(ends)), Ok(axes), Ok(steps)] => (starts, ends, axes, steps),
        [Ok(None), ..] | [_, Ok(None), ..] => return fail(Code::BadAttribute, "lacks its starts or ends"),
        lists => {
            lists.into_iter().try_for_each(|list| node.unless_unknown(list).map(drop))?;
            return any_part(node);
        }
    };
    let axes =
        axes.filter(|axes| !axes.is_empty()).unwrap_or_else(|| (0..starts.len()).map(Size::of).collect());
    let steps =
        steps.filter(|steps| !steps.is_empty()).unwrap_or_else(|| Shape::from_elem(Size::ONE, starts.len()));
    if [&ends, &axes, &steps].iter().any(|list| list.len() != starts.len()) {
        return fail(Code::ShapeMismatch, "needs as many starts as ends, axes and steps");
    }
    let Some(axes) = as_constants(&axes) else { return any_part(node) };
    for (axis, start, end, step) in izip!(node.axes(&axes, view.rank())?, starts, ends, steps) {
        node.require(!step.equals(0), Code::BadValue, || "has a step of 0".into())?;
        let size = node.simplify(view.size(axis));
        let forwards = node.simplify_cond(step.at_least(1));
        if forwards == Cond::False && matches!(end.as_int(), Some(i64::MAX | 0x7fff_ffff)) {
            node.warn(
                Code::RuntimesDiffer,
                "backwards to the greatest end is empty, but not in ONNX Runtime",
            );
        }
        // Going backwards, the first element is at most the last one and the end may be -1.
        let last = forwards.select(size, size - 1);
        let start = clamp(node, start, size, Size::ZERO, last);
        let end = clamp(node, end, size, forwards.select(0, -1), last);
        take(node, &mut view, axis, [start, end, step]);
    }
    one(view.finish())
}

/// A position that counts from the end if it is negative, held within `least..=greatest`.
fn clamp(node: &Node, position: Size, size: Size, least: Size, greatest: Size) -> Size {
    let is_beyond = |far: i64| {
        // A rewrite must hold on an axis that is longer, too.
        let is_past = size.less_than(far);
        far >= ENDLESS
            || node.proves(is_past)
            || (!node.is_conservative && node.assume(is_past, "a far bound of a Slice is past the end"))
    };
    node.simplify(match position.as_int() {
        Some(far @ FAR..) if is_beyond(far) => greatest,
        Some(far) if far <= -FAR && is_beyond(far.saturating_neg()) => least.min(greatest),
        _ => node
            .simplify_cond(position.less_than(0))
            .select((position + size).max(least), position)
            .min(greatest),
    })
}

/// Without its axes, each size is only known not to grow.
fn any_part(node: &Node) -> Outputs {
    node.leave_unchecked();
    let shape = node.shape(0)?.iter().map(|&size| node.or_data_size(Size::Unknown, size));
    one(Tensor { shape: Some(shape.collect()), ..Tensor::UNKNOWN })
}

fn split(node: &Node) -> Outputs {
    let view = node.view(0)?;
    let axis = node.axis(node.int_or("axis", 0)?, view.rank())?;
    let (whole, count) = (view.size(axis), node.output_count());
    let listed = node.unless_unknown(node.listed("split", 1))?;
    let parts = match listed.unwrap_or_else(|| Some(Shape::from_elem(Size::Unknown, count))) {
        Some(parts) if !parts.is_empty() => listed_parts(node, whole, parts)?,
        _ => equal_parts(node, whole)?,
    };
    let mut start = Size::ZERO;
    many(parts.into_iter().map(|part| {
        let mut piece = view.clone();
        piece.take(axis, start, node.or_data_size(part, whole), Size::ONE);
        start = start + part;
        piece.finish()
    }))
}

fn listed_parts(node: &Node, whole: Size, mut parts: Shape) -> Checked<Shape> {
    let (count, listed) = (node.output_count(), show(&parts));
    if parts.len() != count {
        return fail(Code::ShapeMismatch, format!("has {count} outputs for the parts {listed}"));
    }
    let fits =
        Cond::all(parts.iter().map(|part| part.at_least(0))).and(whole.equals(parts.iter().sum::<Size>()));
    node.require(fits, Code::ShapeMismatch, || format!("cannot cut {whole} into {listed}"))?;
    if let [only] = &mut parts[..] {
        *only = whole;
    }
    Ok(parts)
}

/// From opset 18 on, the last part may be shorter.
fn equal_parts(node: &Node, whole: Size) -> Checked<Shape> {
    let count = Size::of(node.output_count());
    let stated = node.int("num_outputs")?;
    if let Some(stated) = stated.filter(|&stated| count != stated.into()) {
        return fail(Code::BadAttribute, format!("has {count} outputs, but `num_outputs` is {stated}"));
    }
    let part = if stated.is_some() { whole.ceil_div(count) } else { whole.floor_div(count) };
    let last = whole - part * (count - 1);
    let fits = if stated.is_some() { last.at_least(0) } else { whole.is_multiple_of(count) };
    node.require(fits, Code::ShapeMismatch, || format!("cannot cut {whole} into {count} equal parts"))?;
    let mut parts = Shape::from_elem(part, node.output_count() - 1);
    parts.push(if stated.is_some() { last } else { part });
    Ok(parts)
}
