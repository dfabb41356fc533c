//! Attention and position embeddings, standard and fused.

use super::{At, Batching::Lanes, Call, Lane, Rules, lane::first_axis};

pub(super) const RULES: Rules = &[
    ("Attention", Lanes(|call| masked(call, Lane::first_axis(call, &[0, 1, 2, 4, 5, 6]), 3))),
    ("LinearAttention", Lanes(|call| first_axis(call, &[0, 1, 2, 3, 4, 5]))),
    ("RotaryEmbedding", Lanes(|call| first_axis(call, if call.has(3) { &[0, 3] } else { &[0, 1, 2] }))),
    ("TensorScatter", Lanes(|call| first_axis(call, &[0, 1, 2]))),
    ("com.microsoft::RotaryEmbedding", Lanes(fused_rotary)),
    ("com.microsoft::Attention", Lanes(|call| masked(call, projected(call, 3, 4)?, 5))),
    ("com.microsoft::QAttention", Lanes(|call| Some(vec![projected(call, 5, 8)?]))),
    ("com.microsoft::MultiHeadAttention", Lanes(multi_head)),
    (
        "com.microsoft::GroupQueryAttention",
        Lanes(|call| masked(call, Lane::first_axis(call, &[0, 1, 2, 3, 4, 5, 9]), 10)),
    ),
];

/// The operand `bias` is broadcast to the scores.
fn masked(call: &Call, lane: Lane, bias: usize) -> Option<Vec<Lane>> {
    Some(vec![lane.broadcasting(call, bias, At::Axis(0), 4)?])
}

/// One position without a batch axis is where all samples start.
fn fused_rotary(call: &Call) -> Option<Vec<Lane>> {
    first_axis(call, if call.rank(1)? == 2 { &[0, 1] } else { &[0] })
}

/// Keys and values are stacked in one cache, before the batch. A mask that lists several numbers
/// for each sample on one axis has another size than the batch, which rules the lane out.
fn projected(call: &Call, mask: usize, past: usize) -> Option<Lane> {
    let lane = Lane::new(At::Axis(0), [0, mask]).taking(past, At::Axis(1)).giving([At::Axis(0), At::Axis(1)]);
    (call.int("past_present_share_buffer", 0) == 0).then_some(lane)
}

fn multi_head(call: &Call) -> Option<Vec<Lane>> {
    masked(call, Lane::first_axis(call, &[0, 1, 2, 4, 6, 7]), 5).filter(|_| !call.has(8) && !call.has(9))
}
