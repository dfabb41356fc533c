//! Sequences of tensors. Short ones are followed item by item, others by what their items share.

use crate::{
    base::limits::MAX_SEQUENCE_ITEMS,
    ops::{
        prelude::*,
        shape::join::{concat, concat_shape},
    },
    tensor::{Sequence, View},
};
use std::borrow::Cow;

operators![
    SequenceEmpty = since(11, empty),
    SequenceConstruct = since(11, construct).batching(Batching::Lanes(|call| batching::before_last(
        call,
        0,
        &Vec::from_iter(0..call.operands.len())
    ))),
    SequenceAt = since(11, at).batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    SequenceInsert =
        since(11, insert).batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0, 1]))),
    SequenceErase = since(11, erase).batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    SequenceLength = since(11, length).batching(Batching::CountsItems),
    SplitToSequence = since(11, split).batching(Batching::Lanes(batching::split_to_sequence)),
    ConcatFromSequence = since(11, join)
        .batching(Batching::Lanes(batching::concat_from_sequence))
        .load_check(cpu::shape::load_concat_from_sequence),
];

/// The sequence that holds copies of these items.
fn sequence_of(mut items: Vec<Type>) -> Sequence {
    for item in &mut items {
        if let Type::Tensor(tensor) = item {
            *tensor = tensor.copy();
        }
    }
    let shared = |first: &Type| items.iter().fold(first.clone(), |all, x| all.or_else(Cond::Unknown, x));
    Sequence {
        length: Size::of(items.len()),
        element: items.first().map_or(Type::Unknown, shared),
        items: (items.len() <= MAX_SEQUENCE_ITEMS).then_some(items),
    }
}

/// [`sequence_of`] where there may be no item to tell the dtype.
fn sequence_with(dtype: Option<DType>, items: Vec<Type>) -> Sequence {
    if items.is_empty() {
        Sequence { element: Tensor::unranked().of(dtype).into(), ..sequence_of(items) }
    } else {
        sequence_of(items)
    }
}

fn first_input<'a>(node: &Node<'a>) -> Checked<Cow<'a, Sequence>> {
    match node.ty(0) {
        Type::Sequence(sequence) => Ok(Cow::Borrowed(sequence)),
        Type::Unknown => {
            Ok(Cow::Owned(Sequence { length: Size::Unknown, element: Type::Unknown, items: None }))
        }
        other => fail(Code::DtypeMismatch, format!("takes a sequence as input 0, not {other}")),
    }
}

/// Checks the position in an input, or else `default`, against `-length..=last`. Gives it counted
/// from the front, if it is a number.
fn position(node: &Node, input: usize, default: Size, length: Size, last: Size) -> Checked<Option<usize>> {
    let given = if node.has(input) { node.simplify(node.scalar(input)?.size()) } else { default };
    node.require(given.at_least(-length).and(given.at_most(last)), Code::IndexOutOfRange, || {
        format!("has position {given}, which is out of range for a sequence of length {length}")
    })?;
    let from_front = given.less_than(0).select(given + length, given);
    Ok(from_front.as_int().and_then(|position| position.try_into().ok()))
}

fn empty(node: &Node) -> Outputs {
    one(sequence_with(node.dtype("dtype")?.or(Some(DType::Float32)), Vec::new()))
}

fn construct(node: &Node) -> Outputs {
    let dtype = node.tensors().find_map(|tensor| tensor.dtype);
    one(sequence_of(node.tensors().map(|tensor| tensor.copy().of(dtype).into()).collect()))
}

fn at(node: &Node) -> Outputs {
    let Sequence { length, element, items } = &*first_input(node)?;
    node.require(length.at_least(1), Code::IndexOutOfRange, || "cannot read an empty sequence".into())?;
    let position = position(node, 1, Size::Unknown, *length, *length - 1)?;
    one(position.and_then(|position| items.as_ref()?.get(position)).unwrap_or(element).clone())
}

fn insert(node: &Node) -> Outputs {
    let Sequence { length, element, items } = &*first_input(node)?;
    let item = node.tensor(1);
    if let (Some(held), Some(given)) = (element.dtype(), item.dtype)
        && held != given
    {
        return fail(Code::DtypeMismatch, format!("cannot put {given} into a sequence of {held}"));
    }
    let position = if node.has(2) {
        position(node, 2, Size::Unknown, *length, *length)?
    } else {
        items.as_ref().map(Vec::len)
    };
    let item = Type::from(item.copy().of(item.dtype.or(element.dtype())));
    if *length == Size::ZERO {
        return one(sequence_of(vec![item]));
    }
    let element = match element {
        Type::Unknown => Tensor::unranked().of(item.dtype()).into(),
        _ => element.or_else(Cond::Unknown, &item),
    };
    let items = items.as_ref().filter(|items| items.len() < MAX_SEQUENCE_ITEMS).and_then(|items| {
        let (before, after) = items.split_at_checked(position?)?;
        Some([before, &[item], after].concat())
    });
    one(Sequence { length: *length + 1, element, items })
}

fn erase(node: &Node) -> Outputs {
    let Sequence { length, element, items } = &*first_input(node)?;
    node.require(length.at_least(1), Code::IndexOutOfRange, || "cannot shorten an empty sequence".into())?;
    match (items, position(node, 1, Size::Int(-1), *length, *length - 1)?) {
        (Some(items), Some(position)) if position < items.len() => {
            one(sequence_with(element.dtype(), [&items[..position], &items[position + 1..]].concat()))
        }
        _ => one(Sequence { length: *length - 1, element: element.clone(), items: None }),
    }
}

fn length(node: &Node) -> Outputs {
    one(Tensor::scalar(first_input(node)?.length))
}

/// How SplitToSequence cuts its axis.
enum Cut {
    /// Into parts of these lengths.
    Listed(Shape),
    /// Into so many parts, with the length that they share if that is known.
    Counted(Size, Size),
}

fn split(node: &Node) -> Outputs {
    let dtype = node.tensor(0).dtype;
    let Some(whole) = View::of(node.tensor(0)) else {
        node.leave_unchecked();
        return one(Sequence {
            length: Size::Unknown,
            element: Tensor::unranked().of(dtype).into(),
            items: None,
        });
    };
    let axis = node.axis(node.int_or("axis", 0)?, whole.rank())?;
    let total = node.simplify(whole.size(axis));
    let mut drops_axis = !node.has(1) && !node.flag("keepdims", true)?;
    let cut = match node.tensor(1).rank() {
        _ if !node.has(1) => cut_evenly(node, total, Size::ONE)?,
        Some(0) => {
            let part = node.simplify(node.scalar(1)?.size());
            drops_axis = part == Size::ONE && unbinds(node)?;
            cut_evenly(node, total, part)?
        }
        Some(_) if node.tensor(1).small_count().is_some() => cut_as_listed(node, total)?,
        rank => {
            node.leave_unchecked();
            Cut::Counted(if rank.is_some() { node.dims::<1>(1)?[0] } else { Size::Unknown }, Size::Unknown)
        }
    };
    let part = |start: &mut Size, length: Size| {
        let mut part = node.view(0).ok()?;
        part.take(axis, *start, length, Size::ONE);
        *start = *start + length;
        if drops_axis {
            part.remove(axis);
        }
        Some(Type::from(part.copy()))
    };
    match cut {
        Cut::Listed(lengths) => {
            one(sequence_with(dtype, lengths.into_iter().scan(Size::ZERO, part).collect()))
        }
        Cut::Counted(length, each) => {
            let mut shape = Shape::from(node.shape(0)?);
            shape[axis] = each;
            if drops_axis {
                shape.remove(axis);
            }
            one(Sequence { length, element: Tensor::new(shape).of(dtype).into(), items: None })
        }
    }
}

/// The specification ignores `keepdims` once there is a `split`. ONNX Runtime does not for a scalar,
/// and the only models with that pair, exports of `unbind`, rely on it.
fn unbinds(node: &Node) -> Checked<bool> {
    let unbinds = !node.flag("keepdims", true)?;
    if unbinds {
        node.warn(Code::RuntimesDiffer, "has a `split`, so by the specification `keepdims` has no effect");
        node.trust("SplitToSequence with a `split` of 1 heeds `keepdims`, as in ONNX Runtime");
    }
    Ok(unbinds)
}

fn cut_evenly(node: &Node, total: Size, part: Size) -> Checked<Cut> {
    node.require(part.at_least(1), Code::BadValue, || format!("cannot make parts of length {part}"))?;
    let is_even = node.proves(total.is_multiple_of(part));
    let count = node.simplify(total.exact_div(part).unwrap_or_else(|| total.ceil_div(part)));
    let length = |at: i64, count: i64| if at + 1 < count || is_even { part } else { total - part * at };
    Ok(match count.as_int() {
        Some(count) if count <= MAX_SEQUENCE_ITEMS as i64 => {
            Cut::Listed((0..count).map(|at| length(at, count)).collect())
        }
        _ => Cut::Counted(count, if is_even || part == Size::ONE { part } else { Size::Unknown }),
    })
}

fn cut_as_listed(node: &Node, total: Size) -> Checked<Cut> {
    let lengths = node.sizes_of_any_rank(1)?;
    for length in &lengths {
        node.require(length.at_least(0), Code::BadValue, || {
            format!("cannot make a part of length {length}")
        })?;
    }
    node.require(total.equals(lengths.iter().sum::<Size>()), Code::ShapeMismatch, || {
        format!("cannot split an axis of size {total} into {}", show(&lengths))
    })?;
    Ok(Cut::Listed(lengths))
}

fn join(node: &Node) -> Outputs {
    let Sequence { length, element, items } = &*first_input(node)?;
    let (axis, stacks) = (node.needs("axis", Node::int)?, node.flag("new_axis", false)?);
    node.require(length.at_least(1), Code::ShapeMismatch, || "cannot join an empty sequence".into())?;
    let part = |item: &Type| {
        let Some(mut view) = item.as_tensor().and_then(View::of) else {
            return Ok(Tensor::unranked().of(item.dtype()));
        };
        if stacks {
            view.insert(node.axis(axis, view.rank() + 1)?);
        }
        Ok(view.copy())
    };
    if let Some(items) = items {
        let parts = items.iter().map(part).collect::<Checked<Vec<_>>>()?;
        return one(concat(node, &parts.iter().collect::<Vec<_>>(), axis)?.of(element.dtype()));
    }
    let Some(shared) = part(element)?.shape else {
        node.leave_unchecked();
        return one(Tensor::unranked().of(element.dtype()));
    };
    // Two parts stand for all: a size that the items may not share goes unchecked.
    let (axis, mut shape) = concat_shape(node, &[&shared, &shared], axis)?;
    shape[axis] = shared[axis] * *length;
    one(Tensor::new(shape).of(element.dtype()))
}
