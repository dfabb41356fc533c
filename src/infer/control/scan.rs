//! Scan and SequenceMap: one trip for each position of an axis, or for each item of a sequence.

use super::{
    arguments,
    boundary::Boundary,
    carried::{LoopNode, find_fixpoint, finish, stacked, trip_symbol},
    read, subgraph,
    trial::Guard,
};
use crate::{
    diagnostic::Code,
    infer::{
        visit::Site,
        walk::{Argument, Walk},
    },
    model::GraphRef,
    ops::{Checked, Node, Outputs, Trace, fail},
    symbolic::Size,
    tensor::{Sequence, Shape, Tensor, Type},
};

pub(super) fn scan(walk: &mut Walk, site: &Site, trace: &mut Trace) -> Outputs {
    // Opset 8 starts with the lengths of the sequences, and gives everything a batch axis.
    let batched = site.opset < 9;
    let mut states = arguments(walk, site, batched.into());
    let (body, slices, length, batch, axes) = read(walk, site, trace, |node| {
        let scanned = usize::try_from(node.positive("num_scan_inputs", None)?).unwrap_or(usize::MAX);
        let Some(kept) = states.len().checked_sub(scanned).filter(|&kept| kept <= node.output_count()) else {
            return fail(Code::BadArity, format!("has too few inputs or outputs to scan {scanned} inputs"));
        };
        let body = subgraph(node, "body", states.len(), node.output_count())?;
        let batch = batched.then(|| take_axes(node, &mut states, &vec![0; kept + scanned], "batch sizes"));
        let mut slices = states.split_off(kept);
        let length =
            take_axes(node, &mut slices, &listed_axes(node, "scan_input_axes", scanned)?, "lengths")?;
        let axes = listed_axes(node, "scan_output_axes", node.output_count() - kept)?;
        Ok((body, slices, length, batch.transpose()?, axes))
    })?;
    let loop_node = counted(walk, site, body, states, slices, length);
    let fixpoint = find_fixpoint(walk, &loop_node);
    // A state keeps its shape, which is not checked where that is not proved.
    trace.unchecked |=
        loop_node.initial.iter().zip(&fixpoint.carried).any(|(a, b)| a.ty.shape() != b.shape());
    let (mut outputs, items) = finish(walk, &loop_node, fixpoint, length, trace)?;
    for (item, axis) in items.iter().zip(axes) {
        let rank = item.shape().map(<[Size]>::len);
        let axis = rank.map_or(Ok(0), |rank| walk.inspect(site, |node| node.axis(axis, rank + 1)).0)?;
        outputs.push(stacked(walk, &loop_node, item, axis, length, trace));
    }
    let with_batch = |ty: Type| match (batch, ty.shape()) {
        (Some(batch), Some(shape)) => Tensor::new([&[batch], shape].concat()).of(ty.dtype()).into(),
        _ => ty,
    };
    Ok(outputs.into_iter().map(with_batch).collect())
}

pub(super) fn map_sequence(walk: &mut Walk, site: &Site, trace: &mut Trace) -> Outputs {
    let mut items = arguments(walk, site, 0);
    let (body, length) = read(walk, site, trace, |node| {
        let mut length = match node.ty(0) {
            Type::Sequence(first) => first.length,
            Type::Unknown => Size::Unknown,
            other => {
                return fail(Code::DtypeMismatch, format!("takes a sequence as input 0, not {other}"));
            }
        };
        for (at, item) in items.iter_mut().enumerate() {
            if let Type::Sequence(sequence) = item.ty.clone() {
                item.ty = sequence.element.clone();
                length = if at == 0 { length } else { node.same(length, sequence.length, "lengths")? };
            }
        }
        Ok((subgraph(node, "body", items.len(), node.output_count())?, length))
    })?;
    let loop_node = counted(walk, site, body, Vec::new(), items, length);
    let fixpoint = find_fixpoint(walk, &loop_node);
    let boundary = Boundary::new(fixpoint.trial.symbols.clone());
    let (_, results) = finish(walk, &loop_node, fixpoint, length, trace)?;
    Ok(results
        .iter()
        .map(|item| Sequence { length, element: boundary.hide(item), items: None }.into())
        .collect())
}

/// A loop that makes exactly `limit` trips.
fn counted(
    walk: &mut Walk,
    site: &Site,
    body: GraphRef,
    initial: Vec<Argument>,
    after: Vec<Argument>,
    limit: Size,
) -> LoopNode {
    let (trip, guard) = (trip_symbol(walk, site.id, limit), Guard::of(&[limit.at_least(1)]));
    LoopNode {
        node: site.id,
        body,
        before: Vec::new(),
        after,
        skipped_outputs: 0,
        initial,
        trip,
        limit,
        guard,
    }
}

/// An axis for each of `count` tensors, which is 0 unless the attribute lists them.
fn listed_axes(node: &Node, name: &str, count: usize) -> Checked<Vec<i64>> {
    match node.ints(name)? {
        None => Ok(vec![0; count]),
        Some(axes) if axes.len() == count => Ok(axes.into()),
        Some(axes) => {
            fail(Code::BadAttribute, format!("lists {} axes in `{name}` for {count} tensors", axes.len()))
        }
    }
}

/// Drops one axis from each tensor, and gives the size that those axes must share.
fn take_axes(node: &Node, tensors: &mut [Argument], axes: &[i64], what: &str) -> Checked<Size> {
    let mut shared = None;
    for (Argument { ty, from_data, .. }, &axis) in tensors.iter_mut().zip(axes) {
        *from_data = true;
        let Some(mut shape) = ty.shape().map(Shape::from) else {
            node.leave_unchecked();
            continue;
        };
        let size = shape.remove(node.axis(axis, shape.len())?);
        shared = Some(shared.map_or(Ok(size), |shared| node.same(shared, size, what))?);
        *ty = Tensor::new(shape).of(ty.dtype()).into();
    }
    Ok(shared.unwrap_or(Size::Unknown))
}
