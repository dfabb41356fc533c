//! Gathers and scatters of coordinates, by way of flat indices.

use crate::{ops::convert::prelude::*, symbolic::Size};

pub const GATHER_ELEMENTS: Forms = lowered(gather_elements);
pub const TENSOR_SCATTER: Forms = lowered(tensor_scatter);

/// Indices into an axis of this size, counted from the front. One out of range fails, as it would in a Gather.
fn checked<'b>(indices: Value<'b>, size: Value<'b>) -> Value<'b> {
    size.range().gather(indices.counted_from_front(size.as_scalar()), 0)
}

/// The elements of `x` at these coordinates of its first axes, which broadcast to each other.
fn at_coordinates<'b>(x: Value<'b>, coordinates: &[Value<'b>]) -> Attempt<Value<'b>> {
    let (used, rank) = (coordinates.len() as i64, x.rank()?);
    let mut flat = *coordinates.first().ok_or_else(|| obstacle("has coordinates of no axis"))?;
    for (axis, &coordinate) in (1..).zip(&coordinates[1..]) {
        flat = flat * x.size(axis).as_scalar() + coordinate;
    }
    let rows = if used == 1 {
        x
    } else {
        x.reshape(sizes![x.builder; x.size_over(0..used), x.sizes_of(used..rank)])
    };
    Ok(rows.gather(flat, 0))
}

fn gather_elements(draft: Draft) -> Converted {
    let ([x, indices], along) = (draft.operands()?, draft.axis(0)?);
    let coordinate = |axis: i64| {
        let own = if axis == along { indices } else { indices.positions(axis)? };
        let fits = axis != along && x.builder.proves(indices.formula(axis).at_most(x.formula(axis)));
        Ok(if fits { own } else { checked(own, x.size(axis)) })
    };
    let coordinates: Vec<_> = (0..x.rank()?).map(coordinate).collect::<Attempt<_>>()?;
    one(at_coordinates(x, &coordinates)?)
}

pub fn gather_nd(draft: Draft) -> Converted {
    let ([x, indices], batch_axes) = (draft.operands()?, draft.int_or("batch_dims", 0));
    let (builder, rank, points_rank) = (x.builder, x.rank()?, indices.rank()? - 1);
    let length = indices.fixed_size(-1)?.min(rank);
    let trailing = batch_axes + length..rank;
    // Where the slices are empty, no index is looked at.
    let has_elements = trailing.clone().all(|axis| builder.proves(x.formula(axis).at_least(1)));
    let is_plain = has_elements || points_rank == batch_axes;
    let last = points_rank - 1;
    let read = if is_plain {
        indices
    } else {
        indices.slice(last, 0, indices.size(last) * x.size_over(trailing.clone()))
    };
    let given = (0..length).map(|at| checked(read.at(-1, at), x.size(batch_axes + at))).collect_vec();
    let first = *given.first().ok_or_else(|| obstacle("has coordinates of no axis"))?;
    let batch: Vec<_> = (0..batch_axes).map(|axis| first.positions(axis)).try_collect()?;
    let slices = at_coordinates(x, &[batch, given].concat())?;
    if is_plain {
        return one(slices);
    }
    one(slices.reshape(sizes![builder; indices.sizes_of(0..points_rank), x.sizes_of(trailing)]))
}

pub fn one_hot(draft: Draft) -> Converted {
    let [indices, depth, values] = draft.operands()?;
    let (depth, rank) = (depth.cast(DType::Int64).as_scalar(), indices.rank()? + 1);
    let axis = draft.int_or("axis", -1).rem_euclid(rank);
    let classes = depth.range().unsqueeze(1..rank - axis);
    let is_hot = indices.cast(DType::Int64).counted_from_front(depth).unsqueeze([axis]).equals(classes);
    one(values.gather_from_front(is_hot.cast(DType::Int64), 0))
}

fn tensor_scatter(draft: Draft) -> Converted {
    let ([cache, update], axis) = (draft.operands()?, draft.axis(-2)?);
    let mut positions = update.positions(axis)?;
    if let Some(starts) = draft.optional(2) {
        positions = positions + starts.unsqueeze(1..cache.rank()?);
    }
    if draft.text("mode") == Some("circular") && cache.formula(axis) != Size::ZERO {
        positions = positions % cache.size(axis).as_scalar();
    }
    cache.node(Op::ScatterElements, &[positions.expand(update.sizes()), update]).with("axis", axis).make_all()
}
