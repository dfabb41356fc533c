//! Attention and position embeddings, standard and fused.

use super::{BatchAxis, Call, Lane, lane::first_axis};
use crate::symbolic::Size;

/// The operand `bias` is broadcast to the scores.
pub fn masked(call: &Call, lane: Lane, bias: usize) -> Option<Vec<Lane>> {
    Some(vec![lane.broadcasting(call, bias, BatchAxis::Axis(0), 4)?])
}

/// One position without a batch axis is where all samples start.
pub fn fused_rotary(call: &Call) -> Option<Vec<Lane>> {
    first_axis(call, if call.rank(1)? == 2 { &[0, 1] } else { &[0] })
}

/// Keys and values are stacked in one cache, before the batch. A mask that lists several numbers
/// for each sample on one axis has another size than the batch, which rules the lane out.
pub fn projected(call: &Call, mask: usize, past: usize) -> Option<Lane> {
    let lane = Lane::new(BatchAxis::Axis(0), [0, mask])
        .taking(past, BatchAxis::Axis(1))
        .giving([BatchAxis::Axis(0), BatchAxis::Axis(1)]);
    (call.int("past_present_share_buffer", 0) == 0).then_some(lane)
}

pub fn multi_head(call: &Call) -> Option<Vec<Lane>> {
    masked(call, Lane::first_axis(call, &[0, 1, 2, 4, 6, 7]), 5).filter(|_| !call.has(8) && !call.has(9))
}

/// ONNX Runtime takes several new tokens after a past only in a batch of one.
pub fn group_query(call: &Call) -> Option<Vec<Lane>> {
    let tokens = *call.shape(0)?.get(1)?;
    let total = call.elements(6)?.first()?.size();
    if tokens != Size::ONE && call.has(3) && !(total.is_known() && total == tokens) {
        return None;
    }
    masked(call, Lane::first_axis(call, &[0, 1, 2, 3, 4, 5, 9]), 10)
}
