//! Attention and position embeddings, standard and fused.

use super::{At, Call, Lane, lane::first_axis};

/// The operand `bias` is broadcast to the scores.
pub fn masked(call: &Call, lane: Lane, bias: usize) -> Option<Vec<Lane>> {
    Some(vec![lane.broadcasting(call, bias, At::Axis(0), 4)?])
}

/// One position without a batch axis is where all samples start.
pub fn fused_rotary(call: &Call) -> Option<Vec<Lane>> {
    first_axis(call, if call.rank(1)? == 2 { &[0, 1] } else { &[0] })
}

/// Keys and values are stacked in one cache, before the batch. A mask that lists several numbers
/// for each sample on one axis has another size than the batch, which rules the lane out.
pub fn projected(call: &Call, mask: usize, past: usize) -> Option<Lane> {
    let lane = Lane::new(At::Axis(0), [0, mask]).taking(past, At::Axis(1)).giving([At::Axis(0), At::Axis(1)]);
    (call.int("past_present_share_buffer", 0) == 0).then_some(lane)
}

pub fn multi_head(call: &Call) -> Option<Vec<Lane>> {
    masked(call, Lane::first_axis(call, &[0, 1, 2, 4, 6, 7]), 5).filter(|_| !call.has(8) && !call.has(9))
}
