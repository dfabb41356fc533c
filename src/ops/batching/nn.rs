//! Layers of networks, and the classical models.

use super::{
    At,
    Batching::{Averages, Lanes, Recasts, Resizes, Windows},
    Call, Edit, Item, Lane, Recast, Rules,
    lane::{before_last, first_axis},
};
use crate::{model::AttributeValue, symbolic::Size, tensor::Element};
use itertools::Itertools;

pub(super) const RULES: Rules = &[
    (
        "Conv ConvInteger QLinearConv ConvTranspose LpPool DepthToSpace SpaceToDepth \
         com.microsoft::NhwcConv com.microsoft::QLinearConv com.microsoft::NhwcMaxPool \
         com.microsoft::QLinearAveragePool",
        Windows(|call| first_axis(call, &[0])),
    ),
    ("com.microsoft::FusedConv", Windows(|call| first_axis(call, &[0, 3]))),
    ("AveragePool", Averages(|call| first_axis(call, &[0]))),
    ("MaxPool", Recasts(Recast::Positions, |_| Some(vec![Lane::new(At::Axis(0), [0])]))),
    (
        "GlobalAveragePool GlobalMaxPool GlobalLpPool Col2Im com.microsoft::QLinearGlobalAveragePool",
        Lanes(|call| first_axis(call, &[0])),
    ),
    (
        "InstanceNormalization GroupNormalization LRN com.microsoft::GroupNorm com.microsoft::BiasSplitGelu",
        Windows(|call| first_axis(call, &[0])),
    ),
    ("DeformConv", Windows(|call| first_axis(call, &[0, 2, 4]))),
    ("CausalConvWithState", Lanes(|call| first_axis(call, &[0, 3]))),
    ("com.microsoft::BiasAdd", Windows(|call| first_axis(call, &[0, 2]))),
    ("com.microsoft::SkipGroupNorm", Windows(|call| first_axis(call, &[0, 3]))),
    ("GridSample com.microsoft::GridSample", Lanes(|call| first_axis(call, &[0, 1]))),
    ("AffineGrid", Lanes(affine_grid)),
    ("CenterCropPad", Lanes(center_crop_pad)),
    ("Resize Upsample", Resizes(resize)),
    ("BatchNormalization", Windows(batch_norm)),
    ("LayerNormalization RMSNormalization SimplifiedLayerNormalization", Lanes(layer_norm)),
    ("MeanVarianceNormalization", Lanes(mean_variance_norm)),
    (
        "com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization",
        Lanes(skip_layer_norm),
    ),
    ("com.microsoft::EmbedLayerNormalization", Lanes(|call| first_axis(call, &[0, 1, 7, 8]))),
    ("RNN GRU LSTM", Lanes(recurrent)),
    ("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", Lanes(loss)),
    (
        "ai.onnx.ml::LinearClassifier ai.onnx.ml::LinearRegressor ai.onnx.ml::SVMClassifier ai.onnx.ml::SVMRegressor \
         ai.onnx.ml::TreeEnsembleClassifier ai.onnx.ml::TreeEnsembleRegressor ai.onnx.ml::TreeEnsemble \
         ai.onnx.ml::Normalizer ai.onnx.ml::Scaler ai.onnx.ml::Imputer ai.onnx.ml::ZipMap \
         ai.onnx.ml::ArrayFeatureExtractor TfIdfVectorizer",
        Lanes(|call| rows(call, &[0])),
    ),
    ("ai.onnx.ml::FeatureVectorizer", Lanes(|call| rows(call, &(0..call.operands.len()).collect_vec()))),
    ("ai.onnx.ml::OneHotEncoder", Lanes(|call| before_last(call, 0, &[0]))),
];

/// A vector is one row to these operators.
fn rows(call: &Call, operands: &[usize]) -> Option<Vec<Lane>> {
    first_axis(call, operands).filter(|_| operands.iter().all(|&at| call.rank(at) >= Some(2)))
}

fn affine_grid(call: &Call) -> Option<Vec<Lane>> {
    let size = Edit::item(1, call.elements(1)?.len(), 0, Item::Size(0));
    Some(vec![Lane::first_axis(call, &[0]).editing(size)])
}

fn center_crop_pad(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let axes = call.axes(usize::MAX, rank)?.unwrap_or_else(|| (0..rank).collect());
    let others = (0..rank).filter(|axis| !axes.contains(axis)).map(|axis| Lane::new(At::Axis(axis), [0]));
    let shifted = Lane::new(At::New, [0]).editing(Edit::axes(None, axes.iter().map(|axis| axis + 1)));
    Some(others.chain([shifted]).collect())
}

/// The axes that keep their size, where each element also keeps its place.
fn resize(call: &Call) -> Option<Vec<Lane>> {
    let (shape, result) = (call.shape(0)?, call.result?);
    let axes = call.axes(usize::MAX, shape.len())?.unwrap_or_else(|| (0..shape.len()).collect());
    let mode = call.text("coordinate_transformation_mode").unwrap_or_default();
    let rounds_back = mode == "tf_half_pixel_for_nn"
        && call.text("mode").is_none_or(|x| x == "nearest")
        && call.text("nearest_mode").is_some_and(|x| x == "floor");
    let is_plain = (rounds_back || !mode.starts_with("tf_"))
        && call.text("keep_aspect_ratio_policy").is_none_or(|x| x == "stretch");
    let has_sizes = call.elements(3).is_some_and(|sizes| !sizes.is_empty());
    let scales = match (call.attributes)("scales") {
        Some(AttributeValue::Floats(scales)) => scales.iter().map(|&x| Element::Float(x.into())).collect(),
        _ => call.elements(if call.opset < 11 { 1 } else { 2 }).unwrap_or_default(),
    };
    let lane = |axis: usize| {
        let lane = Lane::new(At::Axis(axis), [0]);
        let Some(at) = axes.iter().position(|&listed| listed == axis) else { return Some(lane) };
        if !is_plain || !has_sizes {
            return (is_plain && scales.get(at) == Some(&Element::Float(1.0))).then_some(lane);
        }
        let keeps_size = shape[axis].is_known() && Some(&shape[axis]) == result.get(axis);
        keeps_size.then(|| lane.editing(Edit::item(3, axes.len(), at, Item::Size(axis))))
    };
    Some((0..shape.len()).filter_map(lane).collect())
}

/// In training it takes its statistics from the whole batch.
fn batch_norm(call: &Call) -> Option<Vec<Lane>> {
    let is_training = call.int("training_mode", 0) != 0 || call.has_result(1);
    if is_training { Some(Vec::new()) } else { first_axis(call, &[0]) }
}

fn layer_norm(call: &Call) -> Option<Vec<Lane>> {
    let (rank, axis) = (call.rank(0)?, call.axis("axis", -1)?);
    let lane = |at| {
        let lane = Lane::new(at, [0]).for_all_results(call).shifting("axis", axis);
        lane.broadcasting(call, 1, at, rank)?.broadcasting(call, 2, at, rank)
    };
    At::all(axis).map(lane).collect()
}

fn mean_variance_norm(call: &Call) -> Option<Vec<Lane>> {
    let shape = call.shape(0)?;
    let axes = call.axes(usize::MAX, shape.len())?.unwrap_or(vec![0, 2, 3]);
    let lane = |axis: usize| {
        let (lane, others) =
            (Lane::new(At::Axis(axis), [0]), axes.iter().copied().filter(move |&other| other != axis));
        match axes.contains(&axis) {
            true => {
                (shape[axis] == Size::ONE && axes.len() > 1).then(|| lane.editing(Edit::axes(None, others)))
            }
            false => Some(lane),
        }
    };
    let shifted = Lane::new(At::New, [0]).editing(Edit::axes(None, axes.iter().map(|axis| axis + 1)));
    Some((0..shape.len()).filter_map(lane).chain([shifted]).collect())
}

fn skip_layer_norm(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    if call.rank(1)? != rank {
        return Some(vec![Lane::first_axis(call, &[0]).broadcasting(call, 1, At::Axis(0), rank)?]);
    }
    Some(
        (0..rank.checked_sub(1)?)
            .map(|axis| Lane::new(At::Axis(axis), [0, 1]).for_all_results(call))
            .collect(),
    )
}

fn recurrent(call: &Call) -> Option<Vec<Lane>> {
    if call.int("layout", 0) != 0 {
        return first_axis(call, &[0, 4, 5, 6]);
    }
    Some(vec![Lane::new(At::Axis(1), [0, 5, 6]).taking(4, At::Axis(0)).giving([2, 1, 1].map(At::Axis))])
}

fn loss(call: &Call) -> Option<Vec<Lane>> {
    first_axis(call, &[0, 1]).filter(|_| call.text("reduction").as_deref() == Some("none"))
}
