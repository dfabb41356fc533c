//! Operators that read or write at indices, or select by value.

use super::{BatchAxis, Call, Lane, OperandLane, call::from_front, lane::across};
use crate::{symbolic::Size, tensor::Shape};

/// The indices' axes but the `last`, which the result has from `start` on.
pub fn by_indices(call: &Call, start: usize, last: usize) -> Option<Vec<Lane>> {
    let own = (0..call.rank(1)?.checked_sub(last)?)
        .map(|axis| Lane::new(BatchAxis::Axis(axis), [1]).giving([BatchAxis::Axis(start + axis)]));
    Some(own.chain((start == 0).then(|| Lane::new(BatchAxis::New, [1]))).collect())
}

pub fn gather(call: &Call) -> Option<Vec<Lane>> {
    let (axis, indices) = (call.axis("axis", 0)?, call.rank(1)?);
    let mut lanes = by_indices(call, axis, 0)?;
    if indices == 0 && axis > 0 {
        // A scalar has no axis for the batch, so the result gets one where it had none.
        let mut padded = Shape::from(call.result?);
        padded.insert(axis.min(padded.len()), Size::ONE);
        let take = OperandLane { at: BatchAxis::Axis(0), added: (1, 0), broadcasts: false };
        lanes.push(Lane { padded: Some(padded), ..Lane::new(BatchAxis::Axis(axis), []).with(1, take) });
    }
    for other in (0..call.rank(0)?).filter(|&other| other != axis) {
        let place = if other < axis { other } else { other + indices - 1 };
        lanes.push(Lane::new(BatchAxis::Axis(other), [0]).giving([BatchAxis::Axis(place)]));
    }
    lanes.push(Lane::new(BatchAxis::New, [0]).shifting("axis", axis));
    Some(lanes)
}

/// How many axes the indices have before their last, and how many coordinates that one lists.
fn coordinates(call: &Call) -> Option<(usize, usize)> {
    let (last, before) = call.shape(1)?.split_last()?;
    Some((before.len(), last.as_int()?.try_into().ok()?))
}

pub fn gather_nd(call: &Call) -> Option<Vec<Lane>> {
    let (shared, (listed, depth)) = (usize::try_from(call.int("batch_dims", 0)).ok()?, coordinates(call)?);
    let mut lanes: Vec<_> = (0..shared).map(|axis| Lane::new(BatchAxis::Axis(axis), [0, 1])).collect();
    lanes.extend((shared..listed).map(|axis| Lane::new(BatchAxis::Axis(axis), [1])));
    lanes.extend((shared == 0).then(|| Lane::new(BatchAxis::New, [1])));
    let trailing = (shared.checked_add(depth)?..call.rank(0)?).zip(listed..);
    lanes.extend(
        trailing.map(|(own, place)| Lane::new(BatchAxis::Axis(own), [0]).giving([BatchAxis::Axis(place)])),
    );
    lanes
        .extend((call.opset >= 12).then(|| Lane::new(BatchAxis::New, [0, 1]).shifting("batch_dims", shared)));
    Some(lanes)
}

/// The batch goes behind the axes that are indexed.
pub fn scatter_nd(call: &Call) -> Option<Vec<Lane>> {
    let (shape, (listed, depth)) = (call.shape(0)?, coordinates(call)?);
    let trailing = (depth..shape.len()).zip(listed..);
    let trailing =
        trailing.map(|(own, update)| Lane::new(BatchAxis::Axis(own), [0]).taking(2, BatchAxis::Axis(update)));
    let last = |rank| OperandLane { at: BatchAxis::Axis(rank), added: (0, 1), broadcasts: false };
    let added =
        Lane::new(BatchAxis::Axis(shape.len()), []).with(0, last(shape.len())).with(2, last(call.rank(2)?));
    let padded = Some(shape.iter().copied().chain([Size::ONE]).collect());
    Some(trailing.chain([Lane { padded, ..added }]).collect())
}

pub fn one_hot(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let axis = from_front(call.int("axis", -1), rank + 1)?;
    let own = (0..rank).map(|own| {
        Lane::new(BatchAxis::Axis(own), [0]).giving([BatchAxis::Axis(own + usize::from(own >= axis))])
    });
    Some(own.chain([Lane::new(BatchAxis::New, [0]).shifting("axis", axis)]).collect())
}

pub fn compress(call: &Call) -> Option<Vec<Lane>> {
    (call.attributes)("axis").and_then(|_| across(call, 0, &[0]))
}
