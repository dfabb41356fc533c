//! Operators that run along an axis with a state.

use super::{
    activations::log1p,
    attention::{repeated, with_heads, without_heads},
};
use crate::ops::convert::prelude::*;

pub const CUM_SUM: Forms = lowered(|draft| cumulative(&draft, 0.0, |a, b| a + b)).widened(Widening::Integers);
pub const CUM_PROD: Forms =
    lowered(|draft| cumulative(&draft, 1.0, |a, b| a * b)).widened(Widening::Integers);
pub const LOG_CUM_SUM_EXP: Forms = lowered(|draft| {
    let x = draft.input(0)?;
    one(scanned(x.widened()?, draft.axis(0)?, false, f64::NEG_INFINITY, log_add_exp)?.cast(x.dtype()?))
});

/// The most tokens for which a recurrence is written out step by step.
const MAX_UNROLLED: i64 = 64;

type Combine<'b> = fn(Value<'b>, Value<'b>) -> Value<'b>;

fn cumulative<'b>(draft: &Draft<'b>, neutral: f64, combine: Combine<'b>) -> Converted<'b> {
    let x = draft.input(0)?;
    let axis = x.axis(draft.number(1, "an axis")?.unwrap_or(0))?;
    let is_reversed = draft.flag("reverse");
    let terms = if draft.flag("exclusive") { shifted(x, axis, 1, is_reversed, neutral)? } else { x };
    one(scanned(terms, axis, is_reversed, neutral, combine)?)
}

/// Each round combines every element with the one twice as far back as before.
fn scanned<'b>(
    mut x: Value<'b>,
    axis: i64,
    is_reversed: bool,
    neutral: f64,
    combine: Combine<'b>,
) -> Attempt<Value<'b>> {
    let size = x.fixed_size(axis)?;
    for distance in (0..62).map(|power| 1 << power).take_while(|&distance| distance < size) {
        x = combine(x, shifted(x, axis, distance, is_reversed, neutral)?);
    }
    Ok(x)
}

/// Moves the elements along an axis of fixed size, and fills the gap.
fn shifted<'b>(x: Value<'b>, axis: i64, distance: i64, is_reversed: bool, fill: f64) -> Attempt<Value<'b>> {
    let (size, builder) = (x.fixed_size(axis)?, x.builder);
    let distance = distance.min(size);
    let gap = x
        .scalar(fill)
        .expand(sizes![builder; x.sizes_of(0..axis), distance, x.sizes_of(axis + 1..x.rank()?)]);
    let parts = if is_reversed {
        [x.slice(axis, distance, size), gap]
    } else {
        [gap, x.slice(axis, 0, size - distance)]
    };
    Ok(builder.concat(&parts, axis))
}

/// Two equal infinities have no difference, and their sum is either of them.
fn log_add_exp<'b>(a: Value<'b>, b: Value<'b>) -> Value<'b> {
    let gap = (a - b).apply(Op::Abs).replaced_where(a.equals(b), 0);
    a.max(b) + log1p((-gap).apply(Op::Exp))
}

pub fn causal_conv(draft: Draft) -> Converted {
    let ([x, weights], builder) = (draft.operands()?, draft.builder);
    let (channels, dilation) = (weights.fixed_size(0)?, draft.int_or("dilation", 1));
    let history = (weights.fixed_size(2)? - 1)
        .checked_mul(dilation)
        .ok_or_else(|| obstacle("has too large a kernel"))?;
    let padded =
        draft.optional(3).map_or_else(|| x.pad(2, history, 0, 0.0), |past| builder.concat(&[past, x], 2));
    let state = padded.slice(2, x.size(2), i64::MAX);
    let may_be_empty = !builder.proves(x.formula(2).at_least(1));
    let mut conv = padded.node(Op::Conv, &[weights]).with_input(2, draft.optional(2));
    if may_be_empty {
        // Conv needs one whole window, so it gets a further one, which is cut off again.
        conv = conv.with("pads", vec![0, 1]);
    }
    let mut output = conv.with("group", channels).with("dilations", vec![dilation]).make();
    if may_be_empty {
        output = output.slice(2, 0, -1);
    }
    if matches!(draft.text("activation"), Some("silu" | "swish")) {
        output = output.apply(Op::Swish);
    }
    Ok(smallvec![output, state])
}

/// The recurrence for a fixed number of tokens, as in decoding. The state is `[batch, heads, key size, value size]`.
pub fn linear_attention<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([query, key, value], builder) = (draft.operands()?, draft.builder);
    let Some(tokens @ 1..=MAX_UNROLLED) = query.formula(1).as_int() else {
        return refuse(format!(
            "came with opset 27, and is written out only for a fixed count of up to {MAX_UNROLLED} tokens"
        ));
    };
    let (query_heads, key_heads) = (draft.positive("q_num_heads")?, draft.positive("kv_num_heads")?);
    let heads = draft.positive("v_num_heads").unwrap_or(key_heads);
    let apart =
        |x: Value<'b>, own: i64| repeated(with_heads(x.cast(DType::Float32), own), 2, (heads / own).max(1));
    let (queries, keys, values) = (apart(query, query_heads)?, apart(key, key_heads)?, apart(value, heads)?);
    let decays =
        draft.optional(4).map(|decay| apart(decay, heads)).transpose()?.map(|decay| decay.apply(Op::Exp));
    let rates = draft.optional(5).map(|rate| rate.cast(DType::Float32).unsqueeze([3]));
    let state_dtype = draft.optional(3).unwrap_or(query).dtype()?;
    let zeros =
        || keys.scalar(0.0).expand(sizes![builder; keys.size(0), heads, keys.size(3), values.size(3)]);
    let mut state = draft.optional(3).map_or_else(zeros, |past| past.cast(DType::Float32));
    let (mut outputs, mut states) = (Vec::new(), Vec::new());
    for token in 0..tokens {
        let [as_row, as_column] = [2, 3].map(|axis| move |x: Value<'b>| x.at(1, token).unsqueeze([axis]));
        if let Some(decays) = decays {
            state = state * as_column(decays);
        }
        let mut update = as_row(values);
        if let Some(rates) = rates {
            update = as_row(rates) * (update - as_row(keys).matmul(state));
        }
        state = state + as_column(keys) * update;
        outputs.push(as_row(queries).matmul(repeated(state, 1, (query_heads / heads).max(1))?));
        states.push(state.unsqueeze([1]));
    }
    let output = without_heads(builder.concat(&outputs, 2).transpose([0, 2, 1, 3]));
    let scaled = match draft.float("scale").filter(|&scale| scale != 0.0) {
        Some(scale) => output * scale,
        None => output / keys.size(3).as_scalar().cast(DType::Float32).apply(Op::Sqrt),
    };
    Ok(smallvec![
        scaled.cast(query.dtype()?),
        state.cast(state_dtype),
        builder.concat(&states, 1).cast(state_dtype)
    ])
}
