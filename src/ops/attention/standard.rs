//! The standard attention operators.

use super::heads::{Attention, Heads};
use crate::ops::prelude::*;

operators![
    Attention = since(23, attention)
        .since(24, attention)
        .traits(&[Traits::EXTENDS_CACHE])
        .batching(Batching::Lanes(|call| batching::masked(
            call,
            batching::Lane::first_axis(call, &[0, 1, 2, 4, 5, 6]),
            3
        )))
        .load_check(cpu::nn::load_attention)
        .bounds(bounds::attention)
        .sensitivity(Sensitivity::Attention(3))
        .forms(&steps::ATTENTION)
        .run_check(cpu::nn::run_attention),
    LinearAttention = since(27, linear)
        .since(29, linear)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 1, 2, 3, 4, 5])))
        .forms(&steps::LINEAR_ATTENTION),
    FlexAttention = since(1, flex).named("ai.onnx.preview::FlexAttention"),
];

fn attention(node: &Node) -> Outputs {
    let Some(rank) = node.tensors().take(3).find_map(Tensor::rank) else {
        return unknown("an input has an unknown rank");
    };
    if node.output_count() == 2 && node.opset >= 25 {
        return fail(Code::BadArity, "gives the present key only together with the present value");
    }
    node.rank_within(0, 3..=4)?;
    let operand = |input, heads| match rank {
        3 => Heads::packed(node, input, node.positive(heads, None)?),
        _ => Heads::apart(node, input),
    };
    let (query, key) = (operand(0, "q_num_heads")?, operand(1, "kv_num_heads")?);
    let mut attention = Attention::new(node, query, key, operand(2, "kv_num_heads")?)?;
    let past = attention.past(node, 4)?;
    let attention = attention.over(past + attention.key.length);
    check_mask(node, attention.scores())?;
    node.expect(6, &[attention.query.batch], "the counts of valid keys")?;
    // The mode is read only if there is that output.
    let mode = (node.output_count() > 3).then_some(("qk_matmul_output_mode", 0, 3));
    let windows = [("left_window_size", -1, i64::MAX), ("right_window_size", -1, i64::MAX)];
    for (name, least, most) in mode.into_iter().chain(windows) {
        if let Some(value) = node.int(name)?.filter(|value| !(least..=most).contains(value)) {
            return fail(Code::BadAttribute, format!("has `{name}` {value}, which is out of range"));
        }
    }
    node.performs(|| attention.work());
    let output = match rank {
        3 => Tensor::new(attention.output().packed_shape()),
        _ => Tensor::new(attention.output().apart_shape()),
    };
    let [keys, values] = attention.present();
    many([output, keys, values, Tensor::new(attention.scores())])
}

/// The mask broadcasts to the scores. From opset 24 on, it may also end before the last key.
fn check_mask(node: &Node, mut scores: [Size; 4]) -> Checked<()> {
    if let (24.., Some(&[.., covered])) = (node.opset, node.ty(3).shape()) {
        let keys = std::mem::replace(&mut scores[3], covered);
        node.require(covered.at_most(keys.max(1)), Code::ShapeMismatch, || {
            format!("has a mask for {covered} keys, but only {keys} keys")
        })?;
    }
    node.broadcasts_to(3, &scores, "the mask")
}

fn flex(node: &Node) -> Outputs {
    let attention =
        Attention::new(node, Heads::apart(node, 0)?, Heads::apart(node, 1)?, Heads::apart(node, 2)?)?;
    // The subgraphs must keep the shape of the scores, so they have no say in the output.
    if node.graph("score_mod")?.or(node.graph("prob_mod")?).is_some() {
        node.leave_unchecked();
    }
    node.performs(|| attention.work());
    one(Tensor::new(attention.output().apart_shape()))
}

/// The numbers of query, key and value heads.
fn linear_heads(node: &Node) -> Checked<[i64; 3]> {
    let (queries, keys) = (node.positive("q_num_heads", None)?, node.positive("kv_num_heads", None)?);
    match node.int_or("v_num_heads", 0)? {
        0 if queries % keys == 0 => Ok([queries, keys, keys]),
        values @ 1.. if queries == keys && values % keys == 0 => Ok([queries, keys, values]),
        values => fail(
            Code::BadAttribute,
            format!("cannot group {queries} query heads and {keys} key heads with `v_num_heads` {values}"),
        ),
    }
}

fn linear(node: &Node) -> Outputs {
    let [queries, keys, values] = linear_heads(node)?;
    let (query, key, value) =
        (Heads::packed(node, 0, queries)?, Heads::packed(node, 1, keys)?, Heads::packed(node, 2, values)?);
    let attention = Attention::new(node, query, key, Heads { count: key.count, ..value })?;
    let length = node.same(query.length, attention.key.length, "lengths of query and key")?;
    let Heads { batch, width, .. } = attention.query;
    let state = [batch, value.count, width, value.width];
    node.expect(3, &state, "the past state")?;

    let rule = node.choice("update_rule", &["gated_delta", "linear", "gated", "delta"])?;
    let corrects = rule.ends_with("delta");
    for (input, name, wanted, other_width) in
        [(4, "decay", rule.starts_with("gated"), value.count * width), (5, "beta", corrects, Size::ONE)]
    {
        if wanted != node.has(input) {
            let verb = if wanted { "needs" } else { "takes no" };
            return fail(Code::BadArity, format!("{verb} `{name}` with the update rule \"{rule}\""));
        }
        if wanted {
            let [.., given] = node.dims::<3>(input)?;
            node.expect(input, &[batch, length, given], name)?;
            node.require(given.equals(values).or(given.equals(other_width)), Code::ShapeMismatch, || {
                format!("needs {values} or {other_width} columns of `{name}`, but gets {given}")
            })?;
        }
    }

    let output = Heads { batch, length, count: queries.max(values).into(), width: value.width };
    // Each token writes the state and reads it for its output. The delta rule reads it once more.
    let passes = value.count * (1 + i64::from(corrects)) + output.count;
    node.performs(|| batch * length * passes * width * value.width);
    let dtype = node.tensor(if node.has(3) { 3 } else { 0 }).dtype;
    let states = Tensor::new([batch, length, value.count, width, value.width]);
    many([Tensor::new(output.packed_shape()), Tensor::new(state).of(dtype), states.of(dtype)])
}
