//! Resize and Upsample. Coordinates and weights are float32, computed in the order that ONNX Runtime has.

mod axis;
mod filters;

use super::Call;
use crate::{
    model::AttributeValue,
    tensor::{
        DType,
        array::{Array, Estimate, OUTSIDE, offsets, strides},
    },
};
use axis::{Axis, Mapping};
use filters::{Filter, Taps};
use itertools::Itertools;

/// A bound on what rounding costs an interpolated element, as a share of the operand's greatest.
const ROUNDING: f64 = 16.0 * f32::EPSILON as f64;
/// A bound on the sum of the magnitudes of an element's weights.
const GAIN: f64 = 4.0;

pub fn resize(call: &Call) -> Option<Array> {
    let (operand, axes) = (call.operand(0)?, axes(call)?);
    let mode = call.text("mode", "nearest");
    let (antialiases, excludes) = (call.flag("antialias", false)?, call.flag("exclude_outside", false)?);
    let is_refused = (antialiases && mode == "nearest") || (excludes && mode != "cubic" && !antialiases);
    if is_refused
        || operand.count() == 0
        || (mode != "nearest" && !is_image(&axes, mode == "cubic", antialiases))
    {
        return None;
    }
    if axes.iter().all(Axis::is_kept) {
        return Some(operand.clone());
    }
    // Kernels differ in whether they copy what keeps its size although it has a scale.
    let is_barely_scaled = |axis: &Axis| axis.from == axis.to && !axis.is_kept();
    if axes.iter().all(|axis| axis.from == axis.to) || (antialiases && axes.iter().any(is_barely_scaled)) {
        return None;
    }
    let filter = match mode {
        "nearest" => return nearest(call, &axes),
        "linear" => Filter::Linear,
        "cubic" => Filter::Cubic(call.float("cubic_coeff_a", -0.75)),
        _ => return None,
    };
    if operand.dtype() != DType::Float32 {
        return None;
    }
    let mut values =
        (0..operand.count()).map(|at| Some(operand.float(at)?.value as f32)).collect::<Option<Vec<_>>>()?;
    // Whether an infinity spreads to its neighbours depends on how the kernel treats a weight of 0.
    if !values.iter().all(|value| value.is_finite()) {
        return None;
    }
    if filter == Filter::Linear && !antialiases {
        values = multilinear(&values, &axes);
    } else {
        let mut dims = operand.dims().to_vec();
        for (along, axis) in axes.iter().enumerate().rev().filter(|(_, axis)| !axis.is_kept()) {
            let taps = (0..axis.to)
                .map(|at| filter.taps(axis, at, antialiases, excludes))
                .collect::<Option<Vec<_>>>()?;
            values = filtered(&values, &mut dims, along, &taps)?;
        }
    }
    let magnitude = operand.magnitude();
    let (error, mut result) = (ROUNDING * magnitude.value + GAIN * magnitude.error, call.result()?);
    let filler = f64::from(call.float("extrapolation_value", 0.0));
    let outside = offsets(call.dims()?, |axis, at| usize::from(axes[axis].is_outside(at)));
    for (value, outside) in values.into_iter().zip(outside) {
        result.push_float(if outside > 0 {
            filler.into()
        } else {
            Estimate { value: value.into(), error }
        })?;
    }
    result.finish()
}

/// ONNX Runtime interpolates only images, with the channels first or last.
fn is_image(axes: &[Axis], is_cubic: bool, antialiases: bool) -> bool {
    let keeps = |axis: usize| axes[axis].scale == 1.0;
    match (axes.len(), is_cubic) {
        (2, _) | (3, false) => true,
        (4, true) if !antialiases && axes.iter().any(|axis| axis.scale < 1.0) => keeps(0) && keeps(1),
        (4, _) => keeps(0) && (keeps(1) || keeps(3)),
        (5, false) => keeps(0) && keeps(1),
        _ => false,
    }
}

fn axes(call: &Call) -> Option<Vec<Axis>> {
    let (sizes, dims, has_modes) = (call.operand(0)?.dims(), call.dims()?, call.task.opset >= 11);
    let mapping = match call.text("coordinate_transformation_mode", "half_pixel") {
        _ if !has_modes => Mapping::Asymmetric,
        name => Mapping::named(name)?,
    };
    let whole = |(&from, &to): (&usize, &usize)| Axis { from, to, scale: 1.0, region: [0.0, 1.0], mapping };
    let (mut axes, listed) = (sizes.iter().zip(dims).map(whole).collect_vec(), call.axes(sizes.len())?);
    for (&axis, scale) in listed.iter().zip(scales(call, &listed)?) {
        axes.get_mut(axis)?.scale = scale;
    }
    if mapping == Mapping::Crop {
        let region = exact_floats(call.operand(1)?).filter(|region| region.len() == 2 * listed.len())?;
        for (place, &axis) in listed.iter().enumerate() {
            axes[axis].region = [region[place], region[listed.len() + place]];
        }
        // Kernels differ in whether they crop an axis whose scale is 1.
        if axes.iter().any(|axis| axis.scale == 1.0 && axis.region != [0.0, 1.0]) {
            return None;
        }
    }
    Some(axes)
}

/// The scale of each listed axis.
fn scales(call: &Call, listed: &[usize]) -> Option<Vec<f32>> {
    if let Some(AttributeValue::Floats(scales)) = call.attribute("scales") {
        return Some(scales.to_vec());
    }
    let Some(targets) = call.operand(3).filter(|targets| targets.count() > 0) else {
        return exact_floats(call.operand(if call.task.opset >= 11 { 2 } else { 1 })?);
    };
    let sizes = call.operand(0)?.dims();
    let scales = listed.iter().zip(targets.ints()?).map(|(&axis, target)| target as f32 / sizes[axis] as f32);
    let common = match call.text("keep_aspect_ratio_policy", "stretch") {
        "not_larger" => scales.reduce(f32::min)?,
        "not_smaller" => scales.reduce(f32::max)?,
        _ => return Some(scales.collect()),
    };
    Some(vec![common; listed.len()])
}

fn exact_floats(operand: &Array) -> Option<Vec<f32>> {
    (0..operand.count()).map(|at| Some(operand.exact_float(at)? as f32)).collect()
}

fn nearest(call: &Call, axes: &[Axis]) -> Option<Array> {
    let (operand, mut result) = (call.operand(0)?, call.result()?);
    let rounding = if call.task.opset >= 11 { call.text("nearest_mode", "round_prefer_floor") } else { "" };
    let strides = strides(operand.dims());
    let source = |axis: usize, at: usize| {
        if axes[axis].is_outside(at) { OUTSIDE } else { axes[axis].nearest(at, rounding) * strides[axis] }
    };
    for at in offsets(call.dims()?, source) {
        if at == OUTSIDE {
            result.push_float(f64::from(call.float("extrapolation_value", 0.0)).into())?;
        } else {
            result.push_from(operand, at)?;
        }
    }
    result.finish()
}

/// Each element is a sum over the corners of its cell, with the last axis changing fastest.
fn multilinear(values: &[f32], axes: &[Axis]) -> Vec<f32> {
    let (sizes, dims): (Vec<_>, Vec<_>) = axes.iter().map(|axis| (axis.from, axis.to)).unzip();
    let (strides, steps) = (strides(&sizes), strides(&dims));
    let resized = (0..axes.len()).rev().filter(|&axis| !axes[axis].is_kept()).collect_vec();
    let starts = offsets(&dims, |axis, at| if axes[axis].is_kept() { at * strides[axis] } else { 0 });
    let element = |(place, start): (usize, usize)| {
        let sides =
            resized.iter().map(|&axis| axes[axis].neighbours(place / steps[axis] % dims[axis])).collect_vec();
        let corner = |corner: usize| {
            let (mut at, mut weight) = (start, 1.0);
            for (bit, (&axis, sides)) in resized.iter().zip(&sides).enumerate() {
                let (coordinate, share) = sides[corner >> bit & 1];
                at += coordinate * strides[axis];
                weight *= share;
            }
            weight * values[at]
        };
        (0..1 << resized.len()).map(corner).sum()
    };
    starts.enumerate().map(element).collect()
}

/// Resizes one axis, whose size in `dims` changes.
fn filtered(values: &[f32], dims: &mut [usize], along: usize, taps: &[Taps]) -> Option<Vec<f32>> {
    let strides = strides(dims);
    dims[along] = taps.len();
    Array::length_of(DType::Float32, dims)?;
    let starts = offsets(dims, |axis, at| if axis == along { 0 } else { at * strides[axis] });
    let coordinates = offsets(dims, |axis, at| if axis == along { at } else { 0 });
    let element = |(start, at): (usize, usize)| {
        taps[at].iter().map(|&(source, weight)| weight * values[start + source * strides[along]]).sum()
    };
    Some(starts.zip(coordinates).map(element).collect())
}
