//! Normalizations, in the sequences that exporters write and that toolchains fuse again.

use crate::ops::convert::prelude::*;

pub const RMS_NORMALIZATION: Forms = lowered(root_mean_square);

/// The first input in the dtype of the statistics, which is never narrower than float32 or than its own.
fn stashed<'b>(draft: &Draft<'b>) -> Attempt<Value<'b>> {
    let x = draft.input(0)?;
    if draft.dtype("stash_type") == Some(DType::Float64) { Ok(x.cast(DType::Float64)) } else { x.widened() }
}

/// From `axis` to the last, counted from the back, since the rank may be unknown.
fn trailing_axes(draft: &Draft) -> Attempt<Vec<i64>> {
    let axis = draft.int_or("axis", -1);
    let first = if axis < 0 { axis } else { axis - draft.input(0)?.rank()? };
    Ok((first.max(-64)..0).collect())
}

fn mean_square<'b>(x: Value<'b>, axes: &[i64]) -> Value<'b> {
    x.binary(Op::Pow, 2).reduce(Op::ReduceMean, axes)
}

fn deviation<'b>(draft: &Draft<'b>, variance: Value<'b>) -> Value<'b> {
    (variance + draft.float("epsilon").unwrap_or(1e-5f32.into())).apply(Op::Sqrt)
}

pub fn layer(draft: Draft) -> Converted {
    let (x, axes, dtype) = (stashed(&draft)?, trailing_axes(&draft)?, draft.input(1)?.dtype()?);
    let mean = x.reduce(Op::ReduceMean, &axes);
    let centered = x - mean;
    let deviation = deviation(&draft, mean_square(centered, &axes));
    let scaled = (centered / deviation).cast(dtype) * draft.input(1)?;
    let shifted = draft.optional(2).map_or(scaled, |bias| scaled + bias);
    if !draft.is_read(1) && !draft.is_read(2) {
        return one(shifted);
    }
    let stash = draft.dtype("stash_type").unwrap_or(DType::Float32);
    Ok(smallvec![shifted, mean.cast(stash), deviation.apply(Op::Reciprocal).cast(stash)])
}

fn root_mean_square(draft: Draft) -> Converted {
    let (x, scale) = (stashed(&draft)?, draft.input(1)?);
    let normalized = x / deviation(&draft, mean_square(x, &trailing_axes(&draft)?));
    one(normalized.cast(scale.dtype()?) * scale)
}

/// A list with an entry for each channel, in a shape that broadcasts to an image.
fn for_channels<'b>(list: Value<'b>, image: Value<'b>) -> Attempt<Value<'b>> {
    Ok(list.unsqueeze(1..image.rank()? - 1))
}

pub fn group(draft: Draft) -> Converted {
    let ([original, scale, bias], groups) = (draft.operands()?, draft.positive("num_groups")?);
    let x = stashed(&draft)?;
    let grouped =
        x.reshape(sizes![x.builder; x.size(0), groups, x.size(1) / groups * x.size_over(2..x.rank()?)]);
    let centered = grouped - grouped.reduce(Op::ReduceMean, &[2]);
    let normalized = (centered / deviation(&draft, mean_square(centered, &[2]))).reshape(x.sizes());
    one(normalized.cast(original.dtype()?) * for_channels(scale, x)? + for_channels(bias, x)?)
}

pub fn batch<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [original, scale, bias, old_mean, old_variance] = draft.operands()?;
    let x = original.widened()?;
    let dtype = x.dtype()?;
    // Before opset 9, each element of a sample may have statistics of its own.
    let aligned = |list: Value<'b>| match list.rank() {
        Ok(2..) => Ok(list.cast(dtype)),
        _ => for_channels(list.cast(dtype), x),
    };
    let normalized = |mean, variance| {
        Ok(((x - mean) / deviation(&draft, variance) * aligned(scale)? + aligned(bias)?)
            .cast(original.dtype()?))
    };
    if draft.int("training_mode") != Some(1) {
        return one(normalized(aligned(old_mean)?, aligned(old_variance)?)?);
    }
    let axes = (0..x.rank()?).filter(|&axis| axis != 1).collect_vec();
    let mean = x.reduce(Op::ReduceMean, &axes);
    let variance = mean_square(x - mean, &axes);
    let momentum = draft.float("momentum").unwrap_or(0.9);
    let running = |old: Value<'b>, new: Value<'b>| {
        Ok(old * momentum + new.squeeze(axes.iter().copied()).cast(old.dtype()?) * (1.0 - momentum))
    };
    Ok(smallvec![normalized(mean, variance)?, running(old_mean, mean)?, running(old_variance, variance)?])
}

pub fn mean_variance(draft: Draft) -> Converted {
    let (x, axes) = (draft.input(0)?.widened()?, draft.ints("axes").unwrap_or_else(|| vec![0, 2, 3]));
    let centered = x - x.reduce(Op::ReduceMean, &axes);
    let deviation = mean_square(centered, &axes).apply(Op::Sqrt) + draft.float("epsilon").unwrap_or(1e-9);
    one((centered / deviation).cast(draft.input(0)?.dtype()?))
}
