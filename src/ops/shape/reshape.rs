//! Regrouping a tensor's elements, in the same order, into other axes.

use crate::{ops::prelude::*, tensor::Layout};
use itertools::Itertools;

operators![
    Reshape = since(1, reshape)
        .signature("T -> T")
        .since(5, reshape)
        .traits(&[Traits::RESHAPES, Traits::COPIES])
        .shape_operands(&[1])
        .batching(Batching::Regroups(|_| Some(Vec::new())))
        .moved(&[("shape", 1, 5)])
        .load_check(cpu::shape::load_reshape)
        .run_check(cpu::shape::run_with_lists)
        .evaluation(evaluate::movement::reshape)
        .forms(&steps::RESHAPE),
    Flatten = since(1, flatten)
        .traits(&[Traits::RESHAPES, Traits::COPIES])
        .batching(Batching::Regroups(batching::flatten))
        .evaluation(evaluate::movement::reshape)
        .forms(&steps::FLATTEN),
];

const INFERRED: Size = Size::Int(-1);

fn flatten(node: &Node) -> Outputs {
    let axis = node.int_or("axis", 1)?;
    if axis < 0 && node.opset < 11 {
        return fail(Code::BadAxis, format!("has axis {axis}, but counts from the end only since opset 11"));
    }
    let Some(shape) = node.ty(0).shape() else {
        node.leave_unchecked();
        return one(regrouped(
            node,
            [if axis == 0 { Size::ONE } else { Size::Unknown }, Size::Unknown].into_iter().collect(),
        ));
    };
    let axis =
        if usize::try_from(axis) == Ok(shape.len()) { shape.len() } else { node.axis(axis, shape.len())? };
    one(regrouped(node, [&shape[..axis], &shape[axis..]].iter().map(|part| part.iter().product()).collect()))
}

fn reshape(node: &Node) -> Outputs {
    let Some(target) = node.listed("shape", 1)? else { return fail(Code::BadAttribute, "lacks its shape") };
    let old =
        node.ty(0).shape().map(|shape| shape.iter().map(|&size| node.simplify(size)).collect::<Shape>());
    let message = || {
        format!(
            "cannot make {} of {}",
            show(&target),
            old.as_ref().map_or("its input".into(), |old| show(old))
        )
    };
    let inferred: Vec<usize> = target.iter().positions(|&size| size == INFERRED).collect();
    let least = if inferred.is_empty() { -1 } else { 0 };
    let is_valid =
        Cond::all(target.iter().filter(|&&size| size != INFERRED).map(|size| size.at_least(least)));
    node.require(is_valid.and((inferred.len() < 2).into()), Code::BadValue, message)?;

    let mut new = target.clone();
    if !node.flag_is_one("allowzero", false)? {
        copy_zeros(node, old.as_deref(), &mut new, message)?;
    }
    let Some(old) = &old else {
        node.leave_unchecked();
        return one(regrouped(node, new.iter().map(|&size| unless_negative(node, size)).collect()));
    };
    // A size that is not known to be at least 0 may be the -1.
    match new.iter().positions(|size| !node.proves(size.at_least(0))).at_most_one().map_err(drop) {
        Ok(None) => node.require(same_count(old, &new), Code::ShapeMismatch, message)?,
        Ok(Some(axis)) => new[axis] = remaining_size(node, old, &new, axis, message)?,
        Err(()) => {
            node.leave_unchecked();
            new.iter_mut().for_each(|size| *size = unless_negative(node, *size));
        }
    }
    one(regrouped(node, new.iter().map(|&size| node.simplify(size)).collect()))
}

fn unless_negative(node: &Node, size: Size) -> Size {
    if node.proves(size.at_least(0)) { size } else { Size::Unknown }
}

/// A 0 in the target, also a computed one, stands for the input's size on that axis.
fn copy_zeros(
    node: &Node,
    old: Option<&[Size]>,
    new: &mut Shape,
    message: impl Fn() -> String,
) -> Checked<()> {
    for axis in 0..new.len() {
        let (size, copied) = (new[axis], old.map_or(Some(Size::Unknown), |old| old.get(axis).copied()));
        let is_zero = size.equals(0);
        if copied == Some(size) || !size.is_known() || node.proves(!is_zero) {
            continue;
        }
        // Mostly a copied size would break the element count, and then the formula stays plain.
        let could_fit = |copied: Size| {
            let (Some(old), Some(facts)) = (old, node.assuming(is_zero)) else { return true };
            let copy = |at: usize| match facts.simplify(new[at]) {
                _ if at == axis => copied,
                Size::ZERO if at > axis => old.get(at).copied().unwrap_or(Size::Unknown),
                other if at < axis || facts.implies(other.at_least(1)) => other,
                _ => Size::Unknown,
            };
            let then: Shape = (0..new.len()).map(copy).collect();
            then.iter().any(|size| !facts.implies(size.at_least(0)))
                || !facts.implies(!same_count(old, &then))
        };
        match copied.filter(|&copied| size == Size::ZERO || could_fit(copied)) {
            Some(copied) => new[axis] = node.simplify(is_zero.select(copied, size)),
            None => node.require(!is_zero, Code::ShapeMismatch, &message)?,
        }
    }
    Ok(())
}

/// The product of the sizes that both shapes have, and of the rest of each. Multiplying everything
/// out would hide that they cancel.
pub fn cancel(a: &[Size], b: &[Size]) -> (Shape, Size, Size) {
    let (mut shared, mut rest_of_a, mut rest_of_b) = (Shape::new(), Size::ONE, Shape::from(b));
    for &size in a {
        match rest_of_b.iter().position(|&other| other == size) {
            Some(at) => shared.push(rest_of_b.remove(at)),
            None => rest_of_a = rest_of_a * size,
        }
    }
    (shared, rest_of_a, rest_of_b.iter().product())
}

fn same_count(old: &[Size], new: &[Size]) -> Cond {
    let (shared, old, new) = cancel(old, new);
    match old.equals(new) {
        Cond::True => Cond::True,
        equal => Cond::any(shared.iter().map(|size| size.equals(0))).or(equal),
    }
}

/// The size that the element count leaves for `axis`, whose entry is -1, unknown or perhaps -1.
fn remaining_size(
    node: &Node,
    old: &[Size],
    new: &[Size],
    axis: usize,
    message: impl Fn() -> String,
) -> Checked<Size> {
    let (entry, mut others) = (new[axis], Shape::from(new));
    others.remove(axis);
    let has_room = Cond::all(others.iter().map(|size| size.at_least(1)));
    if entry != INFERRED && !node.proves(has_room) {
        node.leave_unchecked();
        return Ok(Size::Unknown);
    }
    let (_, count, divisor) = cancel(old, &others);
    // With `allowzero`, ONNX Runtime finds the size also past a 0 that both shapes have.
    if node.int("allowzero")? != Some(1) || !node.proves(count.at_least(1).and(divisor.at_least(1))) {
        node.require(has_room, Code::ShapeMismatch, &message)?;
    } else if node.proves(!has_room) {
        let message = "has a 0 beside a -1, which ONNX Runtime takes only in a shape that is computed";
        node.warn(Code::RuntimesDiffer, message);
        node.leave_unchecked();
    }
    let size = count.floor_div(divisor);
    let agrees = entry.equals(INFERRED).or(entry.equals(size));
    node.require(count.is_multiple_of(divisor), Code::ShapeMismatch, &message)?;
    node.require(agrees, Code::ShapeMismatch, &message).map(|()| size)
}

/// The first input in a shape with as many elements: a view, unless its strides do not allow it.
fn regrouped(node: &Node, shape: Shape) -> Tensor {
    let input = node.tensor(0);
    let same = |a: Size, b: Size| a.is_known() && (a == b || node.simplify(a) == node.simplify(b));
    let old = input.shape.as_deref().filter(|_| shape.iter().all(|size| size.is_known()));
    let layout = match (&input.layout, old) {
        (Layout::View(strided), Some(old)) => {
            strided.reshaped(old, &shape, same).map_or(Layout::Own, |strided| Layout::View(strided.into()))
        }
        (layout, _) => layout.in_any_shape(),
    };
    let ramp = |ramp: &crate::tensor::Strided| ramp.reshaped(old?, &shape, same).map(Values::ramp);
    let values = match &input.values {
        Values::Ramp(strided) => ramp(strided).unwrap_or_else(|| input.shuffled_values()),
        Values::Columns(_) if old.and_then(<[Size]>::last) == shape.last() => input.values.clone(),
        Values::Each(_) => Values::Unknown,
        _ => input.shuffled_values(),
    };
    let output = Tensor { dtype: input.dtype, shape: Some(shape), layout, values };
    match input.elements() {
        Some(elements) if output.small_count().is_some() => output.with_elements(elements.iter().copied()),
        _ => output,
    }
}
