//! Normalizations. The result has the input's shape; what differs are the parameters and statistics.

use super::image::{Channels, Image};
use crate::ops::{
    kit::expect::{expect_count, expect_multiple},
    prelude::*,
};

operators![
    BatchNormalization = since(1, batch_norm)
        .since(14, batch_norm_14)
        .since(15, batch_norm_14)
        .batching(Batching::Windows(batching::batch_norm))
        .load_check(cpu::nn::load_batch_norm)
        .bounds(bounds::batch_norm)
        .evaluation(evaluate::normalize::batch_norm)
        .forms(&steps::BATCH_NORMALIZATION),
    InstanceNormalization = since(1, instance_norm)
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .bounds(|call| bounds::group_norm(call, 2))
        .sensitivity(Sensitivity::Normalizes)
        .evaluation(evaluate::normalize::instance_norm),
    GroupNormalization = since(18, group_norm_18)
        .since(21, group_norm_21)
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::nn::load_group_norm)
        .bounds(|call| bounds::group_norm(call, 1))
        .sensitivity(Sensitivity::Normalizes)
        .forms(&steps::GROUP_NORMALIZATION),
    // ONNX Runtime wrote this operator before the standard had it.
    LayerNormalization = since(1, layer_norm)
        .since(17, layer_norm)
        .batching(Batching::Lanes(batching::layer_norm))
        .load_check(cpu::nn::load_layer_norm)
        .bounds(bounds::layer_norm)
        .sensitivity(Sensitivity::Normalizes)
        .evaluation(evaluate::normalize::layer_norm)
        .forms(&steps::LAYER_NORMALIZATION),
    RMSNormalization = since(23, layer_norm)
        .batching(Batching::Lanes(batching::layer_norm))
        .bounds(bounds::layer_norm)
        .sensitivity(Sensitivity::Normalizes)
        .evaluation(evaluate::normalize::rms_norm)
        .forms(&lowerings::RMS_NORMALIZATION),
    SimplifiedLayerNormalization = since(1, layer_norm)
        .batching(Batching::Lanes(batching::layer_norm))
        .bounds(bounds::layer_norm)
        .sensitivity(Sensitivity::Normalizes),
    LpNormalization = since(1, lp_norm)
        .batching(Batching::Lanes(|call| batching::across(call, -1, &[0])))
        .bounds(|_| bounds::within(1.0))
        .sensitivity(Sensitivity::Normalizes)
        .evaluation(evaluate::normalize::lp_norm),
    MeanVarianceNormalization = since(9, mean_variance_norm)
        .batching(Batching::Lanes(batching::mean_variance_norm))
        .sensitivity(Sensitivity::Normalizes)
        .forms(&steps::MEAN_VARIANCE_NORMALIZATION),
    LRN = since(1, local_response_norm)
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::nn::load_lrn)
        .run_check(cpu::nn::run_lrn)
        .sensitivity(Sensitivity::Normalizes),
    GroupNorm = since(1, fused_group_norm)
        .named("com.microsoft::GroupNorm")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .sensitivity(Sensitivity::Normalizes),
    SkipGroupNorm = since(1, fused_group_norm)
        .named("com.microsoft::SkipGroupNorm")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0, 3]))),
    SkipLayerNormalization = since(1, skip_layer_norm)
        .named("com.microsoft::SkipLayerNormalization")
        .forms(&lowerings::SKIP_LAYER_NORM)
        .batching(Batching::Lanes(batching::skip_layer_norm))
        .bounds(|call| bounds::skip_layer_norm(call, Some(3)))
        .sensitivity(Sensitivity::Normalizes)
        .load_check(cpu::fused::load_normalization),
    SkipSimplifiedLayerNormalization = since(1, skip_layer_norm)
        .named("com.microsoft::SkipSimplifiedLayerNormalization")
        .forms(&lowerings::SKIP_RMS_NORM)
        .batching(Batching::Lanes(batching::skip_layer_norm))
        .bounds(|call| bounds::skip_layer_norm(call, None))
        .sensitivity(Sensitivity::Normalizes)
        .load_check(cpu::fused::load_normalization),
];

/// The size of axis 1, in an input that needs at least `rank` axes.
fn channels(node: &Node, rank: usize) -> Checked<Size> {
    Ok(node.shape_from(0, rank)?[1])
}

fn expect_scale_and_bias(node: &Node, shape: &[Size]) -> Checked<()> {
    node.expect(1, shape, "the scale")?;
    node.expect(2, shape, "the bias")
}

fn batch_norm(node: &Node) -> Outputs {
    let per_activation = (7..9).contains(&node.opset) && !node.flag("spatial", true)?;
    let statistic: Shape = match node.shape_from(0, 1)? {
        [_, rest @ ..] if per_activation && !rest.is_empty() => rest.into(),
        [_, channels, ..] => [*channels][..].into(),
        _ => [Size::ONE][..].into(),
    };
    expect_scale_and_bias(node, &statistic)?;
    node.expect(3, &statistic, "the mean")?;
    node.expect(4, &statistic, "the variance")?;
    let statistics = std::iter::repeat_n(Tensor::new(statistic), node.output_count() - 1);
    many([node.tensor(0).like()].into_iter().chain(statistics))
}

fn batch_norm_14(node: &Node) -> Outputs {
    let trains = node.flag_is_one("training_mode", false)? || node.flag("training_mode", false)?;
    if node.output_count() > 1 && !trains {
        return fail(Code::BadArity, "gives running statistics only with `training_mode`");
    }
    batch_norm(node)
}

fn instance_norm(node: &Node) -> Outputs {
    expect_scale_and_bias(node, &[channels(node, 3)?])?;
    one(node.tensor(0).like())
}

/// The channels, and the number of groups that they are split into.
fn grouped_channels(node: &Node) -> Checked<(Size, Size)> {
    let (channels, groups) = (channels(node, 2)?, node.positive("num_groups", None)?);
    expect_multiple(node, channels, groups, "the number of channels").map(|()| (channels, groups.into()))
}

fn group_norm_18(node: &Node) -> Outputs {
    group_norm(node, grouped_channels(node)?.1)
}

fn group_norm_21(node: &Node) -> Outputs {
    group_norm(node, grouped_channels(node)?.0)
}

/// The operator is defined by a function, in which a single parameter broadcasts.
fn group_norm(node: &Node, parameters: Size) -> Outputs {
    expect_count(node, 1, &[parameters, Size::ONE], "the scale")?;
    expect_count(node, 2, &[parameters, Size::ONE], "the bias")?;
    one(node.tensor(0).like())
}

/// The statistics keep the axes before `axis`, and have 1 for the others.
fn layer_norm(node: &Node) -> Outputs {
    let stash = if node.output_count() > 1 { node.dtype("stash_type")? } else { None };
    let stash = stash.unwrap_or(DType::Float32);
    let Some(shape) = node.ty(0).shape() else {
        node.leave_unchecked();
        return many([Tensor::unranked(), Tensor::unranked().of(stash), Tensor::unranked().of(stash)]);
    };
    let (kept, normalized) = shape.split_at(node.axis(node.int_or("axis", -1)?, shape.len())?);
    node.broadcasts_to(1, shape, "the scale")?;
    node.broadcasts_to(2, shape, "the bias")?;
    node.kernel_needs(Cond::all(normalized.iter().map(|size| size.at_least(1))), || {
        "normalizes an empty axis".into()
    });
    let statistic = Tensor::new(kept.iter().copied().chain(normalized.iter().map(|_| Size::ONE))).of(stash);
    many([node.tensor(0).like(), statistic.clone(), statistic])
}

/// Adds `skip` and a bias, then normalizes the last axis. The last output is the sum.
fn skip_layer_norm(node: &Node) -> Outputs {
    let shape = node.shape(0)?;
    let ([_, hidden] | [_, _, hidden]) = *shape else {
        return fail(Code::RankMismatch, format!("needs rank 2 or 3 for input 0, but gets {}", shape.len()));
    };
    // The kernel repeats `skip` or stops short in it, so its batch may be any or missing.
    let rows = &shape[shape.len() - 2..];
    match (node.ty(1).shape(), shape) {
        (Some(&[skips, _, _]), &[batch, _, _]) => {
            node.expect(1, &[skips, rows[0], rows[1]], "the skip input")?;
            let message = || "gets an empty skip input".into();
            node.require(skips.at_least(1).or(skips.equals(batch)), Code::ShapeMismatch, message)?;
        }
        _ => node.expect(1, rows, "the skip input")?,
    }
    node.expect(2, &[hidden], "the scale")?;
    (3..5).try_for_each(|input| node.expect(input, &[hidden], "the bias"))?;
    let statistic = Tensor::new(shape[..shape.len() - 1].iter().copied().chain([Size::ONE]));
    many([node.tensor(0).like(), statistic.clone(), statistic, node.tensor(0).like()])
}

/// SkipGroupNorm first adds `skip` and a bias, and also gives that sum.
fn fused_group_norm(node: &Node) -> Outputs {
    let image = Image::read(node, 0, Some(4), Channels::of(node, true)?)?;
    expect_multiple(node, image.channels, node.positive("groups", None)?, "the number of channels")?;
    expect_scale_and_bias(node, &[image.channels])?;
    let shape = image.with(image.channels, &image.spatial);
    match node.tensor(3).rank() {
        Some(2) => node.expect(3, &[image.batch, image.channels], "the skip input")?,
        _ => node.broadcasts_to(3, &shape, "the skip input")?,
    }
    node.expect(4, &[image.channels], "the skip's bias")?;
    many([Tensor::new(shape.clone()), Tensor::new(shape)])
}

fn lp_norm(node: &Node) -> Outputs {
    if let order @ (..1 | 3..) = node.int_or("p", 2)? {
        return fail(Code::BadAttribute, format!("needs `p` of 1 or 2, but has {order}"));
    }
    node.axis(node.int_or("axis", -1)?, node.shape(0)?.len())?;
    one(node.tensor(0).like())
}

/// The default axes are not checked: ONNX Runtime drops those that the input lacks.
fn mean_variance_norm(node: &Node) -> Outputs {
    let rank = node.shape(0)?.len();
    for &axis in node.ints("axes")?.unwrap_or_default() {
        node.axis(axis, rank)?;
    }
    one(node.tensor(0).like())
}

fn local_response_norm(node: &Node) -> Outputs {
    node.positive("size", None)?;
    channels(node, 2)?;
    one(node.tensor(0).like())
}
