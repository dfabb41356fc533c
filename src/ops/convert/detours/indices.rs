//! Indexing by stored indices, which is a reshape, a slice or a plain Gather of rows.

use crate::ops::convert::{Conversion, Handle, prelude::*};

/// Longer lists of indices are not read.
const MAX_INDICES: u64 = 1 << 22;
/// More runs of neighbouring rows than this are not cut out one by one.
const MAX_RUNS: usize = 16;

pub fn of(op: Op) -> Option<Conversion> {
    Some(match op {
        Op::Gather => gather,
        Op::GatherND => gather_nd,
        Op::ScatterND => scatter_nd,
        _ => return None,
    })
}

fn stored_indices(indices: Value) -> Attempt<Vec<i64>> {
    let read = || {
        let weight =
            indices.builder.graph.weight(Some(indices.handle).filter(|&x| x != Handle::NOTHING)?)?.ok()?;
        let bytes = Some(&weight).filter(|weight| weight.count() <= MAX_INDICES)?.read().ok()?;
        match weight.dtype() {
            DType::Int64 => Some(bytes.as_chunks().0.iter().map(|&x| i64::from_le_bytes(x)).collect()),
            DType::Int32 => Some(bytes.as_chunks().0.iter().map(|&x| i32::from_le_bytes(x).into()).collect()),
            _ => None,
        }
    };
    let found = indices.numbers().or_else(read).filter(|all: &Vec<i64>| !all.is_empty());
    found.ok_or_else(|| obstacle("has indices that only a run tells"))
}

fn from_front(index: i64, size: i64) -> Attempt<i64> {
    if (-size..size).contains(&index) {
        Ok(index.rem_euclid(size))
    } else {
        refuse("has an index out of range")
    }
}

/// The entries of an axis of fixed size at these places.
fn picked<'b>(x: Value<'b>, axis: i64, places: &[i64]) -> Attempt<Value<'b>> {
    let builder = x.builder;
    let (first, last) = (places[0], places[places.len() - 1]);
    let step = places.get(1).map_or(1, |second| second - first);
    if places.iter().copied().eq(0..x.fixed_size(axis)?) {
        return Ok(x);
    }
    let sliced = || {
        if step < 1 || !places.iter().tuple_windows().all(|(a, b)| b - a == step) {
            return refuse("has indices that are no slice");
        }
        x.node(Op::Slice, &[first, last + 1, axis, step].map(|entry| builder.ints(&[entry]))).make_all()
    };
    let gathered = || one(x.gather(builder.indices(&[places.len() as i64], places)?, axis));
    let joined = || {
        let runs = places.chunk_by(|a, b| a + 1 == *b).collect_vec();
        if runs.len() > MAX_RUNS {
            return refuse("has scattered indices");
        }
        let parts = runs.iter().map(|run| x.slice(axis, run[0], run[0] + run.len() as i64)).collect_vec();
        one(builder.concat(&parts, axis))
    };
    Ok(builder.trial(sliced).or_else(|_| builder.trial(gathered)).or_else(|_| builder.trial(joined))?[0])
}

fn gather(draft: Draft) -> Converted {
    let ([x, indices], axis) = (draft.operands()?, draft.axis(0)?);
    let size = x.fixed_size(axis)?;
    let places: Vec<i64> =
        stored_indices(indices)?.iter().map(|&index| from_front(index, size)).try_collect()?;
    let mut extents = x.extents()?;
    extents.splice(axis as usize..=axis as usize, indices.extents()?);
    one(picked(x, axis, &places)?.regrouped(&extents))
}

/// A tensor with the axes that coordinates address as one, and the row of each coordinate.
struct Rows<'b> {
    all: Value<'b>,
    places: Vec<i64>,
    /// The sizes of one row.
    row: Vec<Value<'b>>,
}

fn rows<'b>(x: Value<'b>, indices: Value<'b>, batch_axes: i64) -> Attempt<Rows<'b>> {
    let (coordinates, width) = (stored_indices(indices)?, indices.fixed_size(-1)?);
    let sizes: Vec<i64> = (0..batch_axes + width).map(|axis| x.fixed_size(axis)).try_collect()?;
    let count =
        sizes.iter().try_fold(1i64, |count, &size| count.checked_mul(size)).filter(|&count| count > 0);
    let count = count.ok_or_else(|| obstacle("has no rows to index"))?;
    let (batch, addressed) = sizes.split_at(batch_axes as usize);
    if !(0..batch_axes).all(|axis| indices.formula(axis) == x.formula(axis)) {
        return refuse("has indices of another batch");
    }
    let per_sample = coordinates.len() / width as usize / batch.iter().product::<i64>() as usize;
    let place = |(at, coordinate): (usize, &[i64])| {
        let mut pairs = coordinate.iter().zip(addressed);
        pairs.try_fold((at / per_sample) as i64, |flat, (&index, &size)| {
            Ok(flat * size + from_front(index, size)?)
        })
    };
    let places = coordinates.chunks(width as usize).enumerate().map(place).try_collect()?;
    let row = x.extents()?.split_off(sizes.len());
    Ok(Rows { all: x.regrouped(&[&[x.builder.ints(&[count])], &row[..]].concat()), places, row })
}

fn gather_nd(draft: Draft) -> Converted {
    let [x, indices] = draft.operands()?;
    let Rows { all, places, row } = rows(x, indices, draft.int_or("batch_dims", 0).max(0))?;
    let mut extents = indices.extents()?;
    extents.pop();
    one(picked(all, 0, &places)?.regrouped(&[extents, row].concat()))
}

/// Each row of the result is one of the data or one of the updates.
fn scatter_nd(draft: Draft) -> Converted {
    let ([x, indices, updates], builder) = (draft.operands()?, draft.builder);
    let Rows { all, places, row } = rows(x, indices, 0)?;
    let count = all.fixed_size(0)?;
    let is_plain = draft.text("reduction").is_none_or(|reduction| reduction == "none");
    if !is_plain || !places.iter().all_unique() || count as u64 > MAX_INDICES {
        return refuse("does more than replace rows");
    }
    let mut sources = (0..count).collect_vec();
    for (source, &place) in (count..).zip(&places) {
        sources[place as usize] = source;
    }
    let new = updates.regrouped(&[&[builder.ints(&[places.len() as i64])], &row[..]].concat());
    one(picked(builder.concat(&[all, new], 0), 0, &sources)?.regrouped(&x.extents()?))
}
