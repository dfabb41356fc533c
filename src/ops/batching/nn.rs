//! Layers of networks, and the classical models.

use super::{BatchAxis, Call, Edit, Item, Lane, OperandLane, lane::first_axis};
use crate::{model::AttributeValue, symbolic::Size, tensor::Element};

/// A vector is one row to these operators.
pub fn rows(call: &Call, operands: &[usize]) -> Option<Vec<Lane>> {
    first_axis(call, operands).filter(|_| operands.iter().all(|&at| call.rank(at) >= Some(2)))
}

pub fn affine_grid(call: &Call) -> Option<Vec<Lane>> {
    let size = Edit::item(1, call.elements(1)?.len(), 0, Item::Size(0));
    Some(vec![Lane::first_axis(call, &[0]).editing(size)])
}

pub fn center_crop_pad(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let axes = call.axes(usize::MAX, rank)?.unwrap_or_else(|| (0..rank).collect());
    let others =
        (0..rank).filter(|axis| !axes.contains(axis)).map(|axis| Lane::new(BatchAxis::Axis(axis), [0]));
    let shifted = Lane::new(BatchAxis::New, [0]).editing(Edit::axes(None, axes.iter().map(|axis| axis + 1)));
    Some(others.chain([shifted]).collect())
}

/// The axes that keep their size, where each element also keeps its place.
///
/// Interpolation reads the neighbours on an axis even where it gives them a weight of 0, so a NaN would
/// reach the next sample. Only the batch and the channels of an image or a volume are left alone.
pub fn resize(call: &Call) -> Option<Vec<Lane>> {
    let (shape, result) = (call.shape(0)?, call.result?);
    let listed = call.axes(usize::MAX, shape.len())?;
    let axes = listed.clone().unwrap_or_else(|| (0..shape.len()).collect());
    let transformation = call.text("coordinate_transformation_mode").unwrap_or_default();
    let is_nearest = call.text("mode").is_none_or(|mode| mode == "nearest");
    let rounds_back = transformation == "tf_half_pixel_for_nn"
        && is_nearest
        && call.text("nearest_mode").is_some_and(|mode| mode == "floor");
    let is_plain = (rounds_back || !transformation.starts_with("tf_"))
        && call.text("keep_aspect_ratio_policy").is_none_or(|policy| policy == "stretch");
    let has_sizes = call.elements(3).is_some_and(|sizes| !sizes.is_empty());
    let scales_at = if call.opset < 11 { 1 } else { 2 };
    let scales = match (call.attributes)("scales") {
        Some(AttributeValue::Floats(scales)) => scales.iter().map(|&x| Element::Float(x.into())).collect(),
        _ => call.elements(scales_at).unwrap_or_default(),
    };
    if !is_nearest && shape.len() < 4 {
        // As one channel of an image or a volume, a sample is interpolated as before.
        let edit = match listed {
            Some(axes) => Edit::axes(None, axes.iter().map(|axis| axis + 2)),
            None if !is_plain => return None,
            None if has_sizes => Edit::list(
                3,
                [Item::Size(0), Item::Int(1)].into_iter().chain((0..shape.len()).map(Item::Old)),
            ),
            None => {
                let old = scales.iter().map(|scale| scale.as_float());
                let scales: Vec<f64> = [Some(1.0); 2].into_iter().chain(old).collect::<Option<_>>()?;
                if call.has(scales_at) {
                    Edit::Floats(scales_at, scales)
                } else {
                    Edit::Attribute(
                        "scales",
                        AttributeValue::Floats(scales.iter().map(|&x| x as f32).collect()),
                    )
                }
            }
        };
        let lane = Lane::new(BatchAxis::New, [])
            .with(0, OperandLane { at: BatchAxis::New, added: (1, 0), broadcasts: false });
        let padded = Some([Size::ONE].into_iter().chain(result.iter().copied()).collect());
        return Some(vec![Lane { padded, ..lane.editing(edit) }]);
    }
    let lane = |axis: usize| {
        let lane = Lane::new(BatchAxis::Axis(axis), [0]);
        let Some(at) = axes.iter().position(|&listed| listed == axis) else { return Some(lane) };
        if !is_plain || !has_sizes {
            return (is_plain && scales.get(at) == Some(&Element::Float(1.0))).then_some(lane);
        }
        let keeps_size = shape[axis].is_known() && Some(&shape[axis]) == result.get(axis);
        keeps_size.then(|| lane.editing(Edit::item(3, axes.len(), at, Item::Size(axis))))
    };
    Some((0..if is_nearest { shape.len() } else { 2 }).filter_map(lane).collect())
}

/// In training it takes its statistics from the whole batch.
pub fn batch_norm(call: &Call) -> Option<Vec<Lane>> {
    let is_training = call.int("training_mode", 0) != 0 || call.results.len() > 1;
    if is_training { Some(Vec::new()) } else { first_axis(call, &[0]) }
}

pub fn layer_norm(call: &Call) -> Option<Vec<Lane>> {
    let (rank, axis) = (call.rank(0)?, call.axis("axis", -1)?);
    let lane = |at| {
        let lane = Lane::new(at, [0]).for_all_results(call).shifting("axis", axis);
        lane.broadcasting(call, 1, at, rank)?.broadcasting(call, 2, at, rank)
    };
    BatchAxis::all(axis).map(lane).collect()
}

pub fn mean_variance_norm(call: &Call) -> Option<Vec<Lane>> {
    // Before opset 9 it is an experimental operator without `axes`.
    let shape = call.shape(0).filter(|_| call.opset >= 9)?;
    let axes = call.axes(usize::MAX, shape.len())?.unwrap_or(vec![0, 2, 3]);
    let lane = |axis: usize| {
        let (lane, others) =
            (Lane::new(BatchAxis::Axis(axis), [0]), axes.iter().copied().filter(move |&other| other != axis));
        if !axes.contains(&axis) {
            return Some(lane);
        }
        (shape[axis] == Size::ONE && axes.len() > 1).then(|| lane.editing(Edit::axes(None, others)))
    };
    let shifted = Lane::new(BatchAxis::New, [0]).editing(Edit::axes(None, axes.iter().map(|axis| axis + 1)));
    Some((0..shape.len()).filter_map(lane).chain([shifted]).collect())
}

pub fn skip_layer_norm(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    if call.rank(1)? != rank {
        return Some(vec![Lane::first_axis(call, &[0]).broadcasting(call, 1, BatchAxis::Axis(0), rank)?]);
    }
    Some(
        (0..rank.checked_sub(1)?)
            .map(|axis| Lane::new(BatchAxis::Axis(axis), [0, 1]).for_all_results(call))
            .collect(),
    )
}

pub fn recurrent(call: &Call) -> Option<Vec<Lane>> {
    if call.int("layout", 0) != 0 {
        return first_axis(call, &[0, 4, 5, 6]);
    }
    Some(vec![
        Lane::new(BatchAxis::Axis(1), [0, 5, 6])
            .taking(4, BatchAxis::Axis(0))
            .giving([2, 1, 1].map(BatchAxis::Axis)),
    ])
}

pub fn loss(call: &Call) -> Option<Vec<Lane>> {
    first_axis(call, &[0, 1]).filter(|_| call.text("reduction").as_deref() == Some("none"))
}

pub fn max_pool(_: &Call) -> Option<Vec<Lane>> {
    Some(vec![Lane::new(BatchAxis::Axis(0), [0])])
}
