//! ONNX Runtime's attention operators. Their masks add a finite number, as its kernels on the CPU do.

use super::{
    attention::{repeated, with_heads, without_heads},
    fused::looked_up,
};
use crate::{ops::convert::prelude::*, symbolic::Size};

pub const SELF_ATTENTION: Forms = lowered(self_attention);
pub const MULTI_HEAD_ATTENTION: Forms = lowered(multi_head);
pub const GROUP_QUERY_ATTENTION: Forms = lowered(group_query);
pub const FUSED_ROTARY_EMBEDDING: Forms = lowered(rotary_embedding);

/// From `[batch, tokens, heads * size]` to `[batch, heads, tokens, size]`.
fn apart(x: Value, heads: i64) -> Value {
    with_heads(x, heads).transpose([0, 2, 1, 3])
}

/// The scaled products of queries and keys, in float32 at least.
fn scores<'b>(draft: &Draft<'b>, query: Value<'b>, keys: Value<'b>) -> Attempt<Value<'b>> {
    let usual = || Ok((query.fixed_size(3)? as f64).sqrt().recip());
    let scale = draft.float("scale").filter(|&scale| scale != 0.0).map_or_else(usual, Ok)?;
    Ok(query.widened()?.matmul(keys.widened()?.transpose([0, 1, 3, 2])) * scale)
}

fn attended<'b>(scores: Value<'b>, values: Value<'b>) -> Attempt<Value<'b>> {
    let weights = scores.node(Op::Softmax, &[]).with("axis", -1).make();
    Ok(without_heads(weights.matmul(values.widened()?).cast(values.dtype()?).transpose([0, 2, 1, 3])))
}

/// The keys that a padding mask hides, in a shape that broadcasts to the scores.
fn padding<'b>(mask: Value<'b>, scores: Value<'b>) -> Attempt<Value<'b>> {
    let [batch, _, queries, keys] = [0, 1, 2, 3].map(|axis| scores.formula(axis));
    let shape = mask.shape()?;
    let is = |wanted: &[Size]| {
        shape.len() == wanted.len()
            && shape.iter().zip(wanted).all(|(&a, &b)| mask.builder.proves(a.equals(b)))
    };
    let places = || scores.size(3).range().cast(DType::Int32);
    let for_samples = |list: Value<'b>| list.unsqueeze([1, 2, 3]);
    if is(&[batch, keys]) {
        Ok(mask.unsqueeze([1, 2]).less(1))
    } else if is(&[batch, queries, keys]) {
        Ok(mask.unsqueeze([1]).less(1))
    } else if is(&[batch]) {
        Ok((places() + 1).greater(for_samples(mask)))
    } else if is(&[batch * 2]) {
        let (ends, starts) = (mask.slice(0, 0, scores.size(0)), mask.slice(0, scores.size(0), i64::MAX));
        Ok((places() + 1).greater(for_samples(ends)) | places().less(for_samples(starts)))
    } else {
        refuse("has a mask whose form its sizes do not settle")
    }
}

/// The scores with the node's padding mask, causal mask and bias. `past` keys come before the first query's own.
fn masked<'b>(
    draft: &Draft<'b>,
    scores: Value<'b>,
    mask: Option<Value<'b>>,
    past: Value<'b>,
) -> Attempt<Value<'b>> {
    let filter = draft.float("mask_filter_value").unwrap_or(-10_000.0);
    let mut added =
        mask.map(|mask| Ok(scores.scalar(0.0).replaced_where(padding(mask, scores)?, filter))).transpose()?;
    if draft.flag("unidirectional") {
        let is_ahead = scores.size(3).range().greater(scores.size(2).range().unsqueeze([1]) + past);
        let lowest = f64::from(f32::MIN);
        added = Some(added.unwrap_or_else(|| scores.scalar(0.0)).replaced_where(is_ahead, lowest));
    }
    let bias = draft.optional(5).map(Value::widened).transpose()?;
    Ok(added.into_iter().chain(bias).reduce(|a, b| a + b).map_or(scores, |added| scores + added))
}

fn self_attention<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([x, weights], heads, builder) = (draft.operands()?, draft.positive("num_heads")?, draft.builder);
    if draft.flag("do_rotary") || draft.flag("past_present_share_buffer") {
        return refuse("rotates its keys, or writes its cache in place");
    }
    let widths = match draft.ints("qkv_hidden_sizes").as_deref() {
        Some(&[query, key, value]) => [query, key, value],
        _ => [weights.fixed_size(1)? / 3; 3],
    };
    let projected = |at: usize| {
        let start: i64 = widths[..at].iter().sum();
        let product = x.matmul(weights.slice(1, start, start + widths[at]));
        apart(
            draft.optional(2).map_or(product, |bias| product + bias.slice(0, start, start + widths[at])),
            heads,
        )
    };
    let cache = draft.optional(4);
    let extended = |at: usize| {
        cache.map_or_else(
            || projected(at),
            |past| builder.concat(&[past.at(0, at as i64 - 1), projected(at)], 2),
        )
    };
    let (query, keys, values) = (projected(0), extended(1), extended(2));
    let past = cache.map_or_else(|| builder.ints(&[0]), |past| past.size(3));
    let result = attended(masked(&draft, scores(&draft, query, keys)?, draft.optional(3), past)?, values)?;
    if !draft.is_read(1) {
        return one(result);
    }
    Ok(smallvec![result, builder.concat(&[keys.unsqueeze([0]), values.unsqueeze([0])], 0)])
}

fn multi_head<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([query, key, value], heads, builder) =
        (draft.operands()?, draft.positive("num_heads")?, draft.builder);
    let is_cross = key.rank()? == 4;
    if draft.optional(8).or(draft.optional(9)).is_some() || draft.is_read(3) || query.rank()? != 3 {
        return refuse("writes its cache in place, or gives its scores");
    }
    if is_cross && (draft.optional(6).is_some() || draft.is_read(1) || draft.is_read(2)) {
        return refuse("has a cache beside keys that are apart by heads");
    }
    if draft.flag("unidirectional") && (is_cross || !builder.proves(query.formula(1).equals(key.formula(1))))
    {
        return refuse("is causal, and may have other keys than queries");
    }
    let width = query.fixed_size(2)?;
    // Keys and values that are apart by heads have their bias already.
    let prepared = |x: Value<'b>, start: i64, end: i64| match draft.optional(3) {
        _ if x.rank().is_ok_and(|rank| rank == 4) => x,
        Some(bias) => apart(x + bias.slice(0, start, end), heads),
        None => apart(x, heads),
    };
    let extended =
        |x: Value<'b>, at: usize| draft.optional(at).map_or(x, |past| builder.concat(&[past, x], 2));
    let keys = extended(prepared(key, width, 2 * width), 6);
    let values = extended(prepared(value, 2 * width, i64::MAX), 7);
    let past = draft.optional(6).map_or_else(|| builder.ints(&[0]), |past| past.size(2));
    let scores = masked(&draft, scores(&draft, prepared(query, 0, width), keys)?, draft.optional(4), past)?;
    Ok(smallvec![attended(scores, values)?, keys, values])
}

/// The rows of `x` are turned by the angles at these positions. A table has an angle for each pair that turns.
fn rotated<'b>(
    x: Value<'b>,
    tables: [Value<'b>; 2],
    positions: Value<'b>,
    size: i64,
    is_interleaved: bool,
) -> Attempt<Value<'b>> {
    let angles = |table: Value<'b>| Ok(looked_up(table, positions)?.slice(2, 0, size / 2));
    let node = x.node(Op::RotaryEmbedding, &[angles(tables[0])?, angles(tables[1])?]);
    Ok(node.with("rotary_embedding_dim", size).with("interleaved", i64::from(is_interleaved)).make())
}

fn rotary_embedding(draft: Draft) -> Converted {
    let [input, mut positions, cosines, sines] = draft.operands()?;
    if draft.flag("is_packed_batching") || draft.float("scale").is_some_and(|scale| scale != 1.0) {
        return refuse("has a packed batch, or a scale");
    }
    let is_packed = input.rank()? == 3;
    let heads = || match draft.int_or("num_heads", 0) {
        0 => Ok(input.fixed_size(2)? / (2 * cosines.fixed_size(1)?).max(1)),
        _ => draft.positive("num_heads"),
    };
    let x = if is_packed { apart(input, heads()?.max(1)) } else { input };
    if positions.rank()? < 2 {
        positions = (positions.as_scalar() + x.size(2).range()).expand(x.sizes_of([0, 2]));
    }
    if !input.builder.proves(x.formula(2).at_most(cosines.formula(0))) {
        // More tokens than the tables have rows must fail, as this Gather does past its one element.
        let excess = (x.size(2) - cosines.size(0)).max(0);
        positions = positions + input.builder.ints(&[0]).gather(excess, 0);
    }
    let size =
        draft.int("rotary_embedding_dim").filter(|&size| size > 0).map_or_else(|| x.fixed_size(3), Ok)?;
    let result = rotated(x, [cosines, sines], positions, size, draft.flag("interleaved"))?;
    one(if is_packed { without_heads(result.transpose([0, 2, 1, 3])) } else { result })
}

/// Each sample's new keys follow its own earlier ones, and the rest of its cache is 0.
fn group_query<'b>(draft: Draft<'b>) -> Converted<'b> {
    let (heads, groups, builder) =
        (draft.positive("num_heads")?, draft.positive("kv_num_heads")?, draft.builder);
    let is_plain = |name: &str| {
        [
            "num_heads",
            "kv_num_heads",
            "scale",
            "do_rotary",
            "rotary_interleaved",
            "softcap",
            "local_window_size",
        ]
        .contains(&name)
            || draft.int(name) == Some(0) && ["smooth_softmax", "qk_output"].contains(&name)
    };
    let has_more = draft.inputs.iter().skip(9).any(Option::is_some) || draft.is_read(3);
    if has_more
        || !draft.attributes.iter().all(|x| is_plain(&x.name))
        || draft.int_or("local_window_size", -1) >= 0
    {
        return refuse("has a window, a bias, a sink or a quantized cache");
    }
    let (first, lengths, total) = (draft.input(0)?, draft.input(5)?, draft.input(6)?);
    let [mut query, mut key, value] = match draft.optional(1).zip(draft.optional(2)) {
        Some((key, value)) => [apart(first, heads), apart(key, groups), apart(value, groups)],
        None => {
            let all = apart(first, heads + 2 * groups);
            [
                all.slice(1, 0, heads),
                all.slice(1, heads, heads + groups),
                all.slice(1, heads + groups, i64::MAX),
            ]
        }
    };
    if !builder.proves(key.formula(2).equals(query.formula(2))) {
        return refuse("may have no new keys");
    }
    let (tokens, total) = (query.size(2), total.cast(DType::Int64).reshape(builder.ints(&[1])));
    let ends = lengths.cast(DType::Int64).reshape(sizes![builder; query.size(0), 1]) + 1;
    let starts = (ends - tokens).replaced_where(total.equals(tokens), 0);
    let positions = starts + tokens.range();
    if draft.flag("do_rotary") {
        let (tables, is_interleaved) = ([draft.input(7)?, draft.input(8)?], draft.flag("rotary_interleaved"));
        let size = 2 * tables[0].fixed_size(1)?;
        query = rotated(query, tables, positions, size, is_interleaved)?;
        key = rotated(key, tables, positions, size, is_interleaved)?;
    }
    let past = draft.optional(3).map_or_else(|| builder.ints(&[0]), |cache| cache.size(2));
    let places = past.max(total).range();
    // Rows of the old cache, of the new keys, and of a row of zeros after them.
    let offsets = places - starts;
    let sources = (past + offsets.min(tokens)).replaced_where(offsets.less(0), places);
    let cached = |new: Value<'b>, at: usize| {
        let zeros = new.scalar(0.0).expand(sizes![builder; new.sizes_of([0, 1]), 1, new.size(3)]);
        let all = builder.concat(&draft.optional(at).into_iter().chain([new, zeros]).collect_vec(), 2);
        let width = all.size(2);
        let rows = all.reshape(sizes![builder; all.size_over(0..3), all.size(3)]);
        let firsts = (all.size_over(0..2).range() * width).reshape(sizes![builder; all.sizes_of([0, 1]), 1]);
        rows.gather(firsts + sources.unsqueeze([1]), 0)
    };
    let (keys, values) = (cached(key, 3), cached(value, 4));
    let mut scores = scores(&draft, query, repeated(keys, 1, heads / groups)?)?;
    if let Some(cap) = draft.float("softcap").filter(|&cap| cap > 0.0) {
        scores = (scores / cap).apply(Op::Tanh) * cap;
    }
    let is_hidden = places.greater(positions.min(ends - 1).unsqueeze([1, 3]));
    let scores = scores.replaced_where(is_hidden, f64::from(f32::MIN));
    Ok(smallvec![attended(scores, repeated(values, 1, heads / groups)?)?, keys, values])
}
