//! Runs a small model both ways, to find a counterexample where the rules find neither a proof nor a path.

mod run;

use super::sizes::Sizes;
use crate::{
    infer::{Inference, ValueId},
    symbolic::Size,
    tensor::array::{Array, offsets, strides},
};
use itertools::izip;
use run::{Feed, Run};

/// The real length, the padded one, and all other sizes.
const PADDINGS: [(i64, i64, i64); 4] = [(3, 5, 3), (4, 8, 2), (1, 4, 4), (7, 11, 1)];
/// One sample, the batch, and all other sizes.
const BATCHES: [(i64, i64, i64); 2] = [(1, 3, 4), (1, 2, 3)];
/// A change beyond this share refutes, and one within the next casts doubt on a path.
pub const CLEAR_CHANGE: f64 = 1e-2;
pub const NO_CHANGE: f64 = 1e-5;
/// How many elements all runs together may make.
const FUEL: usize = 100_000;

/// For each output the most that a run has changed it, beyond rounding and relative to its greatest element.
/// `None` is an output of which the runs tell nothing. That they show no change counts only if all succeed.
pub fn changes(
    inference: &Inference,
    sizes: &Sizes,
    mask: Option<ValueId>,
    outputs: &[ValueId],
) -> Vec<Option<f64>> {
    let (mut fuel, mut changes) = (FUEL, vec![None; outputs.len()]);
    let mut is_complete = true;
    let trials = if sizes.is_padding { &PADDINGS[..] } else { &BATCHES[..] };
    for (seed, &(part, whole, others)) in (0..).zip(trials) {
        let feed = Feed { size: whole, others, seed, first: 0, real: part, mask };
        let Some(large) = Run::of(inference, sizes, feed, &mut fuel) else {
            is_complete = false;
            continue;
        };
        for first in 0..if sizes.is_padding { 1 } else { whole as usize } {
            let feed = Feed { size: part, first, ..feed };
            let Some(small) = Run::of(inference, sizes, feed, &mut fuel) else {
                is_complete = false;
                continue;
            };
            for (&output, most) in outputs.iter().zip(&mut changes) {
                let both = small.result(output).zip(large.result(output));
                let change = both.and_then(|(small, large)| change(sizes, output, small, large, first));
                *most = most.iter().copied().chain(change).reduce(f64::max);
            }
        }
    }
    changes.into_iter().map(|change| change.filter(|&most| is_complete || most > NO_CHANGE)).collect()
}

/// `first` is the place of the small run's sample in the batch.
fn change(sizes: &Sizes, output: ValueId, small: &Array, large: &Array, first: usize) -> Option<f64> {
    let (own, theirs) = (numbers(small)?, numbers(large)?);
    let greatest =
        own.iter().map(|x| x.0.abs()).filter(|x| x.is_finite()).fold(f64::from(f32::EPSILON), f64::max);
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
