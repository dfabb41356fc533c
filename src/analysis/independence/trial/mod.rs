//! Runs a small model both ways, to find a counterexample where the rules find neither a proof nor a path.

mod control;
mod rough;
mod run;

use super::sizes::Sizes;
use crate::{
    infer::{Inference, ValueId},
    symbolic::Size,
    tensor::array::{Array, offsets, strides},
};
use itertools::izip;
use run::{Feed, Run};
use std::cell::Cell;

/// The real length, the padded one, and all other sizes.
const PADDINGS: [(i64, i64, i64); 6] = [(3, 5, 3), (4, 8, 2), (1, 4, 4), (7, 11, 1), (2, 3, 2), (6, 18, 1)];
/// One sample, the batch, and all other sizes.
const BATCHES: [(i64, i64, i64); 5] = [(1, 3, 4), (1, 2, 3), (1, 4, 2), (1, 5, 1), (1, 9, 2)];
/// That runs show no change counts if this many of those succeed.
const ENOUGH: usize = 2;
/// Where errors are not bounded, a result counts as at least this great, lest rounding look like a change.
const ROUGH_SCALE: f64 = 0.1;
/// A change beyond this share refutes, and one within the next casts doubt on a path.
pub const CLEAR_CHANGE: f64 = 1e-2;
pub const NO_CHANGE: f64 = 1e-5;
/// How many elements all runs together may make.
const FUEL: usize = 100_000;

/// For each output the most that a run has changed it, beyond rounding and relative to its greatest element.
/// `None` is an output of which the runs tell nothing.
pub fn changes(
    inference: &Inference,
    sizes: &Sizes,
    mask: Option<ValueId>,
    outputs: &[ValueId],
) -> Vec<Option<f64>> {
    let (fuel, mut changes) = (Cell::new(FUEL), vec![None; outputs.len()]);
    let mut succeeded = 0;
    let trials = if sizes.is_padding { &PADDINGS[..] } else { &BATCHES[..] };
    for (seed, &(part, whole, others)) in (0..).zip(trials) {
        let feed = Feed { size: whole, others, seed, first: 0, real: part, mask };
        let Some(large) = Run::of(inference, sizes, feed, &fuel) else { continue };
        let mut compare = |first: usize| {
            let small = Run::of(inference, sizes, Feed { size: part, first, ..feed }, &fuel)?;
            let least = if small.is_rough || large.is_rough { ROUGH_SCALE } else { f32::EPSILON.into() };
            for (&output, most) in outputs.iter().zip(&mut changes) {
                let both = small.result(output).zip(large.result(output));
                let change = both.and_then(|both| change(sizes, output, both, first, least));
                *most = most.iter().copied().chain(change).reduce(f64::max);
            }
            Some(())
        };
        let parts = if sizes.is_padding { 1 } else { whole as usize };
        succeeded += usize::from((0..parts).filter_map(&mut compare).count() == parts);
        if changes.iter().all(|&change| change > Some(CLEAR_CHANGE)) {
            break;
        }
    }
    changes.into_iter().map(|change| change.filter(|&most| succeeded >= ENOUGH || most > NO_CHANGE)).collect()
}

/// `first` is the place of the small run's sample in the batch, and `least` the least scale of a result.
fn change(
    sizes: &Sizes,
    output: ValueId,
    (small, large): (&Array, &Array),
    first: usize,
    least: f64,
) -> Option<f64> {
    let (own, theirs) = (numbers(small)?, numbers(large)?);
    let greatest = own.iter().map(|x| x.0.abs()).filter(|x| x.is_finite()).fold(least, f64::max);
    let gap = |a: (f64, f64), b: (f64, f64)| match (a.0.is_finite(), b.0.is_finite()) {
        (true, true) => ((a.0 - b.0).abs() - a.1 - b.1).max(0.0) / greatest,
        (true, false) => 1.0,
        (false, _) => 0.0,
    };
    let Some(places) = places(sizes, output, small, large, first) else {
        // Whatever the layout, an element that the large run has nowhere has changed.
        let nearest = |&a| theirs.iter().map(|&b| gap(a, b)).fold(1.0, f64::min);
        return own.iter().map(nearest).reduce(f64::max).filter(|&most| most > 0.0);
    };
    own.iter().zip(places).map(|(&a, at)| gap(a, theirs[at])).reduce(f64::max)
}

/// Where the large result has the elements of the small one, if its shape leaves no doubt of that.
fn places(sizes: &Sizes, output: ValueId, small: &Array, large: &Array, first: usize) -> Option<Vec<usize>> {
    let (shape, own) = (sizes.shape(output)?, Size::from(sizes.symbol));
    let is_merged = |size: Size| size != own && (!sizes.is_padding || size.exact_div(own).is_some());
    let is_clear = |(&size, small, large): (&Size, &usize, &usize)| {
        sizes.is_steady(size) || (sizes.is_formula(size) && !is_merged(size) && small <= large)
    };
    let has_pairs = !sizes.is_padding && shape.iter().filter(|&&size| size == own).count() > 1;
    let has_rank = small.rank() == shape.len() && large.rank() == shape.len();
    if has_pairs || !has_rank || !izip!(&shape, small.dims(), large.dims()).all(is_clear) {
        return None;
    }
    let steps = strides(large.dims());
    let offset = |axis: usize, at: usize| (at + if shape[axis] == own { first } else { 0 }) * steps[axis];
    Some(offsets(small.dims(), offset).collect::<Vec<_>>())
        .filter(|all| all.iter().all(|&at| at < large.count()))
}

/// Each element, with how far a runtime's may be from it.
fn numbers(array: &Array) -> Option<Vec<(f64, f64)>> {
    let number = |at| array.float(at).map(|x| (x.value, x.error)).or(array.int(at).map(|x| (x as f64, 0.0)));
    (0..array.count()).map(number).collect()
}
