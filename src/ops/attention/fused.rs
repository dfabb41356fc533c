//! ONNX Runtime's attention operators.

use super::heads::{Attention, Heads};
use crate::ops::prelude::*;

operators![
MsAttention = since(1, attention).named("com.microsoft::Attention").forms(&lowerings::SELF_ATTENTION).traits(&[Traits::EXTENDS_CACHE]).batching(Batching::Lanes(|call| batching::masked(call, batching::projected(call, 3, 4)?, 5))).bounds(bounds::projected_attention).sensitivity(Sensitivity::Attention(5)).run_check(cpu::fused::run_attention),
QAttention = since(1, quantized).named("com.microsoft::QAttention").traits(&[Traits::EXTENDS_CACHE]).batching(Batching::Lanes(|call| Some(vec![batching::projected(call, 5, 8)?]))),
MultiHeadAttention = since(1, multi_head).named("com.microsoft::MultiHeadAttention").forms(&lowerings::MULTI_HEAD_ATTENTION).traits(&[Traits::EXTENDS_CACHE]).batching(Batching::Lanes(batching::multi_head)).bounds(bounds::attention).sensitivity(Sensitivity::Attention(5)).run_check(cpu::fused::run_multi_head_attention),
GroupQueryAttention = since(1, group_query).signature("T:float, T?, T?, C:number?, C?, int32, int32, T?, T?, int64?, T?, T?, float32?, float32?, T?, T?, int32? \
         -> T, C?, C?, T?").named("com.microsoft::GroupQueryAttention").forms(&lowerings::GROUP_QUERY_ATTENTION).traits(&[Traits::EXTENDS_CACHE]).batching(Batching::Lanes(batching::group_query)).bounds(bounds::attention).sensitivity(Sensitivity::Attention(10)).load_check(cpu::fused::load_group_query_attention).run_check(cpu::fused::run_group_query_attention),
];

fn attention(node: &Node) -> Outputs {
    let shares_buffer = node.flag("past_present_share_buffer", false)? && node.has(4);
    let filled = if shares_buffer { Some(node.scalar(6)?.size()) } else { None };
    let (attention, outputs) = self_attention(node, 3, 4, filled)?;
    check_bias(node, 5, attention.scores())?;
    many(outputs)
}

fn quantized(node: &Node) -> Outputs {
    let (_, outputs) = self_attention(node, 5, 8, None)?;
    let [_, columns] = node.dims(1)?;
    for (input, per_column) in [(3, Size::ONE), (4, columns), (6, Size::ONE), (7, columns)] {
        if node.rank_within(input, 0..=1)?.is_some() {
            let count = node.tensor(input).count();
            node.require(count.equals(1).or(count.equals(per_column)), Code::ShapeMismatch, || {
                format!("cannot use {count} scales or zero points as input {input}")
            })?;
        }
    }
    many(outputs)
}

/// Attention that makes its own query, key and value, and keeps both caches in one tensor.
/// `filled` is the part of the cache that is in use, if it is a buffer that is written in place.
fn self_attention(
    node: &Node,
    mask: usize,
    cache: usize,
    filled: Option<Size>,
) -> Checked<(Attention, [Tensor; 2])> {
    let [query, key, value] = project(node)?;
    let attention = Attention::new(node, query, key, value)?;
    let Heads { batch, count, length, width } = attention.key;
    let mut past = Size::ZERO;
    if node.has(cache) {
        past = node.dims::<5>(cache)?[3];
        node.same(width, value.width, "head sizes of key and value with a cache")?;
        node.expect(cache, &[Size::Int(2), batch, count, past, width], "the cache")?;
    }
    let attention = attention.over(filled.unwrap_or(past) + length);
    check_padding(node, mask, attention.scores(), true)?;
    node.performs(|| {
        node.tensor(0).count() * (query.hidden() + key.hidden() + value.hidden()) + attention.work()
    });
    let held = if filled.is_some() { past } else { past + length };
    let present = Tensor::new([Size::Int(2), batch, count, held, value.width]);
    Ok((attention, [Tensor::new(attention.output().packed_shape()), present]))
}

/// The query, key and value that the input, the weights and the bias give.
fn project(node: &Node) -> Checked<[Heads; 3]> {
    let ([batch, length, features], [rows, mut columns]) = (node.dims(0)?, node.dims(1)?);
    node.same(features, rows, "input features and rows of weights")?;
    if node.has(2) {
        columns = node.same(columns, node.dims::<1>(2)?[0], "columns of weights and bias")?;
    }
    let hidden = match node.ints("qkv_hidden_sizes")?.unwrap_or_default() {
        [] => [node.equal_part(columns, 3, "parts for query, key and value")?; 3],
        &[query, key, value] if query.min(key).min(value) > 0 => {
            let hidden = [query, key, value].map(Size::Int);
            node.same(
                columns,
                hidden.iter().sum::<Size>(),
                "columns of weights and sum of `qkv_hidden_sizes`",
            )?;
            hidden
        }
        _ => return fail(Code::BadAttribute, "needs three positive `qkv_hidden_sizes`"),
    };
    let count = Size::Int(node.positive("num_heads", None)?);
    let [query, key, value] = hidden
        .map(|hidden| Ok(Heads { batch, count, length, width: node.equal_part(hidden, count, "heads")? }));
    Ok([query?, key?, value?])
}

/// A padding mask lists lengths or marks keys. Self-attention takes a few more forms.
fn check_padding(node: &Node, input: usize, scores: [Size; 4], is_self_attention: bool) -> Checked<()> {
    let ([batch, _, queries, keys], more) = (scores, Cond::from(is_self_attention));
    node.rank_within(input, 1..=if is_self_attention { 4 } else { 3 })?;
    let Some(mask) = node.ty(input).shape() else { return Ok(()) };
    let is = |shape: &[Size]| Cond::all(mask.iter().zip(shape).map(|(a, &b)| a.equals(b)));
    let fits = match *mask {
        [_] => Cond::any([is(&[batch]), is(&[batch * 3 + 2]), more.and(is(&[batch * 2]))]),
        [_, _] => is(&[batch, keys]).or(more.and(is(&[batch, Size::ONE]).or(is(&[Size::ONE; 2])))),
        [_, _, _, longest] => is(&[batch, Size::ONE, longest]).and(longest.at_least(keys)),
        _ => is(&[batch, queries, keys]),
    };
    node.require(fits, Code::ShapeMismatch, || {
        format!("cannot apply a padding mask {} to scores {}", show(mask), show(&scores))
    })
}

/// A bias on the scores broadcasts over the batch and the heads only.
fn check_bias(node: &Node, input: usize, scores: [Size; 4]) -> Checked<()> {
    if !node.has(input) {
        return Ok(());
    }
    let [batch, heads, ..] = node.dims::<4>(input)?;
    node.expect(input, &[batch, heads, scores[2], scores[3]], "the attention bias")?;
    node.broadcasts_to(input, &scores, "the attention bias")
}

/// An input of shape `[batch, length, count, parts, width]`, which holds several operands.
fn stacked(node: &Node, input: usize, parts: i64) -> Checked<Heads> {
    let [batch, length, count, given, width] = node.dims(input)?;
    node.same(given, parts, "numbers of stacked and of wanted operands")?;
    Ok(Heads { batch, count, length, width })
}

fn multi_head(node: &Node) -> Outputs {
    let count = node.positive("num_heads", None)?;
    let query = if node.has(1) { Heads::packed(node, 0, count)? } else { stacked(node, 0, 3)? };
    let operand = |input| match node.rank_within(input, 3..=4)? {
        Some(4) => Heads::apart(node, input),
        _ => Heads::packed(node, input, count),
    };
    let [key, value] = match (node.has(1), node.has(2)) {
        (true, true) => [operand(1)?, operand(2)?],
        (true, false) => [stacked(node, 1, 2)?; 2],
        (false, false) => [query; 2],
        (false, true) => return fail(Code::BadArity, "has a value without a key"),
    };
    node.same(key.count, count, "heads of the key and `num_heads`")?;
    let mut attention = Attention::new(node, query, key, value)?;
    let past = attention.past(node, 6)?;
    node.expect(3, &[attention.query.hidden() * 2 + attention.value.hidden()], "the bias")?;
    // With input 8, the caches are buffers that are written in place.
    let filled = if node.has(6) && node.has(8) { Some(node.scalar(8)?.size()) } else { None };
    let attention = attention.over(filled.unwrap_or(past) + attention.key.length);
    check_padding(node, 4, attention.scores(), false)?;
    check_bias(node, 5, attention.scores())?;
    node.performs(|| attention.work());
    let [keys, values] = if filled.is_some() { attention.over(past) } else { attention }.present();
    many([Tensor::new(attention.output().packed_shape()), keys, values, Tensor::new(attention.scores())])
}

fn group_query(node: &Node) -> Outputs {
    let attention = grouped_operands(node)?;
    let Heads { batch, count, length, width } = attention.query;
    let added = attention.key.length;
    node.require(added.equals(length).or(added.equals(0)), Code::ShapeMismatch, || {
        format!("needs a key for each of {length} queries, or none, but gets {added}")
    })?;
    let mut cache = attention;
    if node.int("kv_cache_bit_width")? == Some(4) {
        (cache.key.width, cache.value.width) = (width.ceil_div(2), width.ceil_div(2));
    }
    let past = cache.past(node, 3)?;
    let total = node.simplify(node.scalar(6)?.size());
    let held = grouped_cache_length(node, past, added, total)?;
    if !node.has(16) {
        let runs = Cond::any([batch.equals(1), length.at_most(1), length.equals(total)]);
        node.require(runs, Code::ShapeMismatch, || {
            format!("cannot add {length} tokens to earlier ones in a batch of {batch}")
        })?;
    }
    node.same(node.tensor(5).count(), batch, "number of `seqlens_k` and batch size")?;
    if node.has_both(7, 8)? {
        check_angles(node, total, width)?;
    }
    let attention = attention.over(total);
    check_bias(node, 10, attention.scores())?;
    for (input, size, what) in [
        (11, count, "`head_sink`"),
        (14, width, "`q_norm_weight`"),
        (15, width, "`k_norm_weight`"),
        (16, batch, "`query_seqlens`"),
    ] {
        node.expect(input, &[size], what)?;
    }
    node.performs(|| attention.work());
    let is_plain = !node.has(3) && node.text("k_quant_type")?.is_none_or(|kind| kind == "NONE");
    let [keys, values] = cache.over(held).present().map(|x| x.of(node.tensor(0).dtype.filter(|_| is_plain)));
    many([Tensor::new(attention.output().packed_shape()), keys, values, Tensor::new(attention.scores())])
}

/// Without a key and a value, the query holds all three side by side.
fn grouped_operands(node: &Node) -> Checked<Attention> {
    let (queries, keys) = (node.positive("num_heads", None)?, node.positive("kv_num_heads", None)?);
    if node.has_both(1, 2)? {
        let (key, value) = (Heads::packed(node, 1, keys)?, Heads::packed(node, 2, keys)?);
        let width = node.same(key.width, value.width, "head sizes of key and value")?;
        let query = Heads::packed(node, 0, queries)?;
        let value = Heads { width: width.or_plainer(query.width), ..value };
        return Attention::new(node, query, key, value);
    }
    let all = Heads::packed(node, 0, Size::Int(keys) * 2 + queries)?;
    let [query, key] = [queries, keys].map(|count| Heads { count: count.into(), ..all });
    Attention::new(node, query, key, key)
}

/// The caches either grow to `total` tokens, or are buffers that already have room for them.
fn grouped_cache_length(node: &Node, past: Size, added: Size, total: Size) -> Checked<Size> {
    if node.flag("sliding_window_cache", false)? {
        let window = node.positive("local_window_size", None)?;
        node.require(past.at_least(window), Code::ShapeMismatch, || {
            format!("cannot keep a window of {window} tokens in a cache of {past}")
        })?;
        return Ok(past);
    }
    // With `query_seqlens`, the total is only an upper bound on the tokens.
    let (fits, most) = if node.has(16) {
        (Cond::True, Size::Unknown)
    } else {
        (total.at_most(past).or(total.equals(past + added)), past + added)
    };
    node.require(total.at_least(added).and(fits), Code::ShapeMismatch, || {
        format!("cannot reach a total of {total} tokens with {added} new ones and a cache of {past}")
    })?;
    Ok(if total.is_known() || !node.is_data(6) { past.max(total) } else { node.data_size(past, most) })
}

/// The tables of cosines and sines need a row for every position.
fn check_angles(node: &Node, total: Size, width: Size) -> Checked<()> {
    let ([cosines, pairs], [sines, sine_pairs]) = (node.dims(7)?, node.dims(8)?);
    let (rows, pairs) = (cosines.min(sines), node.same(pairs, sine_pairs, "widths of cosines and sines")?);
    node.require(width.at_least(pairs * 2), Code::ShapeMismatch, || {
        format!("cannot rotate {pairs} pairs in a head of size {width}")
    })?;
    node.require(total.at_most(rows), Code::IndexOutOfRange, || {
        format!("has angles for {rows} positions, but gets {total} tokens")
    })
}
