//! Attention and rotary embeddings.

use super::logic::greatest_float;
use crate::{ops::convert::prelude::*, symbolic::Size};

pub const ROTARY_EMBEDDING: Forms = lowered(rotary_embedding);

/// ONNX Runtime has no kernel for a later Attention, and computes its definition without rounding on the way.
const NEWEST_KERNEL: i64 = 24;

/// From `[batch, tokens, heads * size]` to `[batch, tokens, heads, size]`.
pub(super) fn with_heads<'b>(x: Value<'b>, heads: i64) -> Value<'b> {
    x.reshape(sizes![x.builder; x.sizes_of([0, 1]), heads, x.size(2) / heads])
}

/// The other way.
pub(super) fn without_heads(x: Value) -> Value {
    x.reshape(sizes![x.builder; x.sizes_of([0, 1]), x.size(2) * x.size(3)])
}

/// Repeats each entry of an axis so many times in a row.
pub(super) fn repeated<'b>(x: Value<'b>, axis: i64, times: i64) -> Attempt<Value<'b>> {
    if times == 1 {
        return Ok(x);
    }
    let sources =
        (0..x.fixed_size(axis)?.saturating_mul(times).min(1 << 16)).map(|at| at / times).collect_vec();
    Ok(x.gather(x.builder.ints(&sources), axis))
}

/// The keys of the past and of the present together.
pub fn key_count<'b>(draft: &Draft<'b>) -> Attempt<Value<'b>> {
    let present = draft.input(1)?.size(-2);
    Ok(draft.optional(4).map_or(present, |past| past.size(2) + present))
}

/// Whether a mask is shown to have an entry for each key.
pub fn covers<'b>(mask: Value<'b>, keys: Value<'b>) -> bool {
    let count = keys.formulas().and_then(|list| list.first().copied()).unwrap_or(Size::Unknown);
    mask.builder.proves(mask.formula(-1).equals(count))
}

/// A mask that ends before the last key hides the rest.
pub fn padded_mask<'b>(draft: &Draft<'b>, mask: Value<'b>) -> Attempt<Value<'b>> {
    let keys = key_count(draft)?;
    if covers(mask, keys) {
        return Ok(mask);
    }
    let hidden = if mask.dtype()? == DType::Bool { 0.0 } else { f64::NEG_INFINITY };
    Ok(mask.pad(-1, 0, (keys - mask.size(-1)).max(0), hidden))
}

pub fn attention<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [mut query, mut key, mut value] = draft.operands()?;
    let (dtype, builder, is_packed) = (query.dtype()?, draft.builder, query.rank()? == 3);
    if is_packed {
        let apart =
            |x: Value<'b>, heads: &str| Ok(with_heads(x, draft.positive(heads)?).transpose([0, 2, 1, 3]));
        [query, key, value] =
            [apart(query, "q_num_heads")?, apart(key, "kv_num_heads")?, apart(value, "kv_num_heads")?];
    }
    let extended =
        |x: Value<'b>, at: usize| draft.optional(at).map_or(x, |past| builder.concat(&[past, x], 2));
    let (keys, values) = (extended(key, 4), extended(value, 5));
    let [query, shared_keys, shared_values] =
        [query.widened()?, for_each_head(keys, query)?, for_each_head(values, query)?];

    let mut scores = query.matmul(shared_keys.widened()?.transpose([0, 1, 3, 2]));
    scores = match draft.float("scale") {
        Some(scale) => scores * scale,
        None => scores / query.size(3).as_scalar().cast(scores.dtype()?).apply(Op::Sqrt),
    };
    let cap = draft.float("softcap").filter(|&cap| cap > 0.0);
    let capped = cap.map_or(scores, |cap| (scores / cap).apply(Op::Tanh) * cap);
    let bias = bias(&draft, scores)?;
    // Floats of 16 bits are rounded where ONNX Runtime's kernel rounds them: before and after the Softmax.
    let rounded = |x: Value<'b>| if draft.source_opset <= NEWEST_KERNEL { x.cast(dtype) } else { x };
    let biased = rounded(bias.map_or(capped, |bias| capped + bias.values));
    let precise = if draft.dtype("softmax_precision") == Some(DType::Float64) {
        biased.cast(DType::Float64)
    } else {
        biased.widened()?
    };
    let mut weights = precise.node(Op::Softmax, &[]).with("axis", -1).make();
    if let Some(bias) = bias.filter(|bias| bias.may_hide_all) {
        // A query that sees no key gives zeros, and not NaN. ONNX Runtime counts the lowest float as hiding too.
        let sees_a_key =
            bias.values.greater(lowest(&draft)?).cast(DType::Float32).reduce(Op::ReduceSum, &[-1]);
        weights = weights.replaced_where(sees_a_key.less(0.5), 0);
    }

    weights = rounded(weights);
    let mut output = weights.cast(scores.dtype()?).matmul(shared_values.cast(scores.dtype()?)).cast(dtype);
    if is_packed {
        output = without_heads(output.transpose([0, 2, 1, 3]));
    }
    let shown =
        [scores, capped, biased, weights][draft.int_or("qk_matmul_output_mode", 0).clamp(0, 3) as usize];
    Ok(smallvec![output, keys, values, shown.cast(dtype)])
}

/// Grouped heads share their keys and values.
fn for_each_head<'b>(shared: Value<'b>, query: Value<'b>) -> Attempt<Value<'b>> {
    let (heads, groups) = (query.formula(1), shared.formula(1));
    if heads.is_known() && heads == groups {
        return Ok(shared);
    }
    match heads.as_int().zip(groups.as_int()) {
        Some((heads, groups @ 1..)) => repeated(shared, 1, heads / groups),
        _ => Ok(shared.gather(query.size(1).range() / (query.size(1) / shared.size(1)), 1)),
    }
}

/// What is added to the scores.
#[derive(Clone, Copy)]
struct Bias<'b> {
    values: Value<'b>,
    may_hide_all: bool,
}

/// The bias of a hidden key. It is finite, as in ONNX Runtime, and because many accelerators have no infinity.
fn lowest(draft: &Draft) -> Attempt<f64> {
    Ok(-greatest_float(draft.input(0)?.dtype()?).unwrap_or(f64::INFINITY))
}

fn bias<'b>(draft: &Draft<'b>, scores: Value<'b>) -> Attempt<Option<Bias<'b>>> {
    let mut hidden = hidden_by_position(draft, scores);
    let mut added = None;
    if let Some(mask) = draft.optional(3) {
        let mask = if draft.source_opset < 24 { mask } else { padded_mask(draft, mask)? };
        if mask.dtype()? == DType::Bool {
            hidden.push(!mask);
        } else {
            added = Some(mask.cast(scores.dtype()?));
        }
    }
    let lowest = lowest(draft)?;
    let values = match hidden.into_iter().reduce(|a, b| a | b) {
        Some(hidden) => Some(added.unwrap_or_else(|| scores.scalar(0.0)).replaced_where(hidden, lowest)),
        None => added,
    };
    // A causal mask alone always leaves the first key.
    let may_hide_all =
        draft.optional(3).or(draft.optional(6)).is_some() || draft.int_or("left_window_size", -1) >= 0;
    Ok(values.map(|values| Bias { values, may_hide_all }))
}

/// The keys that a query may not see for their position, by each of the reasons that the node has.
fn hidden_by_position<'b>(draft: &Draft<'b>, scores: Value<'b>) -> Vec<Value<'b>> {
    let [left, right] =
        ["left_window_size", "right_window_size"].map(|side| draft.int(side).filter(|&size| size >= 0));
    let right = if draft.flag("is_causal") { Some(0) } else { right };
    let valid = draft.optional(6).map(|counts| counts.unsqueeze([1, 2, 3]));
    if left.or(right).is_none() && valid.is_none() {
        return Vec::new();
    }
    let (keys, queries) = (scores.size(3).range(), scores.size(2).range().unsqueeze([1]));
    let positions = match (draft.optional(4), valid) {
        (Some(past), _) => queries + keys_before_queries(draft, past, scores),
        (None, Some(valid)) => queries + (valid - scores.size(2)),
        (None, None) => queries,
    };
    let ahead = keys - positions;
    let reasons = [
        right.map(|most| ahead.greater(most)),
        left.map(|most| ahead.less(-most)),
        valid.map(|count| !keys.less(count)),
    ];
    reasons.into_iter().flatten().collect()
}

/// These are the keys of the past. But ONNX Runtime lets a sole causal query after a past see all new keys too.
fn keys_before_queries<'b>(draft: &Draft<'b>, past: Value<'b>, scores: Value<'b>) -> Value<'b> {
    let new_keys = draft.optional(1).map_or(Size::Unknown, |keys| keys.formula(-2));
    let agrees = (!scores.formula(2).equals(1)).or(past.formula(2).equals(0)).or(new_keys.at_most(1));
    let has_window = draft.int_or("left_window_size", -1) >= 0;
    if !draft.flag("is_causal") || has_window || draft.builder.proves(agrees) {
        return past.size(2);
    }
    draft.builder.follow_runtime("causal Attention with one query and a past sees all new keys");
    past.size(2).replaced_where(scores.size(2).equals(1) & !past.size(2).equals(0), scores.size(3))
}

fn rotary_embedding<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([input, cosines, sines], builder) = (draft.operands()?, draft.builder);
    let is_packed = input.rank()? == 3;
    let x = if is_packed { with_heads(input, draft.positive("num_heads")?) } else { input };
    let given = draft.int("rotary_embedding_dim").filter(|&size| size > 0);
    let size = given.map_or_else(|| x.size(3) / 2 * 2, |size| builder.ints(&[size]));
    let (heads_axis, tokens_axis) = if is_packed { (2, 1) } else { (1, 2) };
    // An empty batch reads no angle, not even at a position that all samples share.
    let reads_table = |positions: Value<'b>| {
        let has_rows = builder.proves(cosines.formula(0).at_least(1));
        if has_rows
            || builder.proves(positions.tensor().count().equals(x.formula(0) * x.formula(tokens_axis)))
        {
            return positions;
        }
        positions.expand(x.sizes_of([0, tokens_axis]))
    };
    let positions = draft.optional(3).map(reads_table);
    let for_heads = |table: Value<'b>| {
        let angles = positions.map_or(table, |positions| table.gather(positions, 0));
        angles.held_to(sizes![builder; angles.sizes_of([0, 1]), size / 2]).unsqueeze([heads_axis])
    };
    let (cos, sin) = (for_heads(cosines), for_heads(sines));
    let is_interleaved = draft.flag("interleaved");
    let (first, second) = if is_interleaved {
        let every_other = |start| {
            x.node(Op::Slice, &[builder.ints(&[start]), size, builder.ints(&[3]), builder.ints(&[2])]).make()
        };
        (every_other(0), every_other(1))
    } else {
        (x.slice(3, 0, size / 2), x.slice(3, size / 2, size))
    };
    let halves = [cos * first - sin * second, sin * first + cos * second];
    let mut rotated = if is_interleaved {
        builder
            .concat(&halves.map(|half| half.unsqueeze([4])), 4)
            .reshape(sizes![builder; x.sizes_of(0..3), size])
    } else {
        builder.concat(&halves, 3)
    };
    if !builder.proves(rotated.formula(3).equals(x.formula(3))) {
        rotated = builder.concat(&[rotated, x.slice(3, size, i64::MAX)], 3);
    }
    // The products would also stretch the input to the angles.
    rotated = rotated.held_to(x.sizes());
    one(if is_packed { without_heads(rotated) } else { rotated })
}
