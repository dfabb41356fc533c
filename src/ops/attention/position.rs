//! Operators that tell a transformer where its tokens are. Their tables limit the length.

use super::heads::Heads;
use crate::ops::prelude::*;

operators![
RotaryEmbedding = since(23, rotary).load_check(cpu::nn::load_rotary).batching(Batching::Lanes(|call| batching::first_axis(call, if call.has(3) { &[0, 3] } else { &[0, 1, 2] }))).bounds(|call| bounds::rotary(call, 1)).forms(&lowerings::ROTARY_EMBEDDING).run_check(cpu::nn::run_rotary),
MsRotaryEmbedding = since(1, fused_rotary).named("com.microsoft::RotaryEmbedding").forms(&lowerings::FUSED_ROTARY_EMBEDDING).batching(Batching::Lanes(batching::fused_rotary)).bounds(|call| bounds::rotary(call, 2)).load_check(cpu::fused::load_rotary),
EmbedLayerNormalization = since(1, |node| embed(node, Some(8))).named("com.microsoft::EmbedLayerNormalization").forms(&lowerings::EMBED_LAYER_NORM).batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 1, 7, 8]))).bounds(bounds::embed_layer_norm).sensitivity(Sensitivity::Product).load_check(cpu::fused::load_normalization),
QEmbedLayerNormalization = since(1, |node| embed(node, None)).signature("int32, int32?, Q:int8|uint8, Q, Q?, Q, Q, int32?, T:float, T, T?, T, T, Q, Q, Q?, Q, Q -> T, int32").named("com.microsoft::QEmbedLayerNormalization"),
RelativePositionBias = since(1, relative_bias).named("com.microsoft::RelativePositionBias"),
];

/// Checks the width of a table of angles: one for each pair that is rotated, or that a head has.
fn check_pairs(node: &Node, pairs: Size, head: Size) -> Checked<()> {
    let rotated = match node.int_or("rotary_embedding_dim", 0)? {
        0 => head,
        _ => node.positive("rotary_embedding_dim", None)?.into(),
    };
    node.require(rotated.at_most(head), Code::ShapeMismatch, || {
        format!("cannot rotate {rotated} elements of a head of size {head}")
    })?;
    let fits = pairs.equals(rotated.floor_div(2)).or(pairs.equals(head.floor_div(2)));
    node.require(fits, Code::ShapeMismatch, || format!("cannot rotate {rotated} elements by {pairs} angles"))
}

fn rotary(node: &Node) -> Outputs {
    let heads = match node.rank_within(0, 3..=4)? {
        Some(3) => Heads::packed(node, 0, node.positive("num_heads", None)?)?,
        _ => Heads::apart(node, 0)?,
    };

    for table in [1, 2] {
        if node.has(3) {
            let [rows, pairs] = node.dims(table)?;
            check_pairs(node, pairs, heads.width)?;
            node.elements_within(3, -rows, rows - 1, "position")?;
            let has_angles = rows.at_least(1).or(node.tensor(0).is_empty());
            node.require(has_angles, Code::IndexOutOfRange, || "has angles for no position".into())?;
        } else {
            let [.., pairs] = node.dims::<3>(table)?;
            check_pairs(node, pairs, heads.width)?;
            node.broadcasts_to(table, &[heads.batch, heads.length, pairs], "the angles")?;
        }
    }
    if node.has(3) {
        node.shape_of(3, 2)?;
        node.broadcasts_to(3, &[heads.batch, heads.length], "the positions")?;
    }
    one(node.tensor(0).like())
}

fn fused_rotary(node: &Node) -> Outputs {
    let [rows, pairs] = node.dims(2)?;
    node.expect(3, &[rows, pairs], "the sines")?;
    let Heads { batch, length, width, .. } = match node.rank_within(0, 3..=4)? {
        Some(3) if node.int_or("num_heads", 0)? == 0 => {
            let Heads { batch, length, width: hidden, .. } = Heads::packed(node, 0, 1)?;
            let width = pairs * 2;
            Heads { batch, length, width, count: node.equal_part(hidden, width.max(1), "columns a head")? }
        }
        Some(3) => Heads::packed(node, 0, node.positive("num_heads", None)?)?,
        _ => Heads::apart(node, 0)?,
    };
    check_pairs(node, pairs, width)?;
    if !node.flag("is_packed_batching", false)? {
        node.require(length.at_most(rows), Code::IndexOutOfRange, || {
            format!("has angles for {rows} positions, but gets {length} tokens")
        })?;
    }
    match node.rank_within(1, 0..=2)? {
        Some(2) => {
            node.expect(1, &[batch, length], "the positions")?;
            node.elements_within(1, Size::ZERO, rows - 1, "position")?;
        }
        Some(_) => {
            node.same(node.tensor(1).count(), 1, "numbers of first positions and of those wanted")?;
            node.elements_within(1, Size::ZERO, rows - length, "first position")?;
        }
        None => {}
    }
    one(node.tensor(0).like())
}

/// BERT's embedding layer. `positions` is the input that may list the position of each token.
fn embed(node: &Node, positions: Option<usize>) -> Outputs {
    let ([batch, length], [words, hidden], [places, other]) = (node.dims(0)?, node.dims(2)?, node.dims(3)?);
    let hidden = node.same(hidden, other, "widths of the word and position tables")?;
    let hidden = node.same(hidden, node.dims::<1>(5)?[0], "widths of the tables and gamma")?;
    node.expect(6, &[hidden], "beta")?;
    node.expect(7, &[batch, length], "the mask")?;
    node.elements_within(0, Size::ZERO, words - 1, "word")?;
    if node.has(1) && node.has_both(1, 4)? {
        let [segments, other] = node.dims(4)?;
        node.same(hidden, other, "widths of the word and segment tables")?;
        node.expect(1, &[batch, length], "the segments")?;
        node.elements_within(1, Size::ZERO, segments - 1, "segment")?;
    }
    if let Some(input) = positions.filter(|&input| node.has(input)) {
        node.same(length, node.dims::<2>(input)?[1], "numbers of tokens and positions")?;
        node.broadcasts_to(input, &[batch, length], "the positions")?;
        node.elements_within(input, Size::ZERO, places - 1, "position")?;
    } else {
        node.require(length.at_most(places).or(batch.equals(0)), Code::IndexOutOfRange, || {
            format!("has a table of {places} positions, but gets {length} tokens")
        })?;
    }
    let output = Tensor::new([batch, length, hidden]);
    many([output.clone(), Tensor::new([batch]), output])
}

fn relative_bias(node: &Node) -> Outputs {
    let [_, heads] = node.dims(0)?;
    let (queries, keys) = (node.scalar(1)?.size(), node.scalar(2)?.size());
    node.require(queries.at_least(0).and(keys.at_least(0)), Code::BadValue, || {
        format!("cannot make a bias for {queries} queries and {keys} keys")
    })?;
    one(Tensor::new([Size::ONE, heads, queries, keys]))
}
