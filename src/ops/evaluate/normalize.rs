//! Softmax and the normalizations, which scale each group of floats by a figure of the whole group.

use super::{
    Call,
    elementwise::stretched,
    epsilon,
    reduce::{average, extreme_of, float_sum, floats, groups, result_of, roughly, squares},
    sum::product,
    working,
};
use crate::tensor::array::{Array, Estimate, strides};
use itertools::Itertools;
use std::cmp::Ordering;

/// The result in which `change` has replaced each group of floats.
fn map_groups(
    call: &Call,
    is_chosen: impl Fn(usize) -> bool,
    change: impl Fn(Vec<Estimate>) -> Option<Vec<Estimate>>,
) -> Option<Vec<Estimate>> {
    let operand = call.operand(0)?;
    let mut changed = vec![Estimate::default(); operand.count()];
    for group in groups(operand.dims(), is_chosen).filter(|group| !group.is_empty()) {
        for (&at, float) in group.iter().zip(change(floats(operand, &group)?)?) {
            changed[at] = float;
        }
    }
    Some(changed)
}

/// `finish` gets an element's distance from the greatest, the sum of the powers, and the relative error of a share.
fn exponential(call: &Call, finish: fn(f64, f64, f64) -> Estimate) -> Option<Array> {
    let (dtype, is_one_axis) = (call.task.dtype, call.task.opset >= 13);
    let first = call.axis(if is_one_axis { -1 } else { 1 })?;
    let shares = |row: Vec<Estimate>| {
        let top = extreme_of(&row, Ordering::Greater).filter(|top| top.value.is_finite())?;
        let distances = row.iter().map(|x| working(x.value - top.value, dtype)).collect_vec();
        let total = float_sum(distances.iter().map(|&distance| libm::exp(distance).into()), dtype)?;
        let doubt = total.error / total.value + 8.0 * epsilon(dtype) + libm::expm1(2.0 * top.error);
        Some(distances.into_iter().map(|distance| finish(distance, total.value, doubt)).collect())
    };
    result_of(call, map_groups(call, |axis| axis == first || (axis > first && !is_one_axis), shares)?)
}

pub fn softmax(call: &Call) -> Option<Array> {
    exponential(call, |distance, total, doubt| {
        let value = libm::exp(distance) / total;
        Estimate { value, error: doubt * (value + 1e-30) }
    })
}

pub fn log_softmax(call: &Call) -> Option<Array> {
    // Some kernels take the logarithm of a share, which vanishes far below the greatest element.
    exponential(call, |distance, total, doubt| {
        let value = distance - libm::log(total);
        Estimate { value, error: if distance < -40.0 { f64::INFINITY } else { doubt * (1.0 + value.abs()) } }
    })
}

/// One over the root of the variance and the attribute `epsilon`.
fn inverse_deviation(call: &Call, variance: Estimate) -> Option<Estimate> {
    let value = variance.value + f64::from(call.float("epsilon", 1e-5));
    roughly(Estimate { value, ..variance }, call.task.dtype, |variance| variance.sqrt().recip())
}

/// The mean and the [`inverse_deviation`] of a group.
fn statistics(call: &Call, row: &[Estimate]) -> Option<(Estimate, Estimate)> {
    let dtype = call.task.dtype;
    let mean = average(row, dtype)?;
    // Kernels may take the variance as the mean square less the squared mean, which can cancel.
    let power = mean_square(call, row)?;
    let value = row.iter().map(|x| (x.value - mean.value).powi(2)).sum::<f64>() / row.len() as f64;
    let error = power.error + product(mean, mean).error + 4.0 * epsilon(dtype) * power.value;
    Some((mean, inverse_deviation(call, Estimate { value, error })?))
}

fn mean_square(call: &Call, row: &[Estimate]) -> Option<Estimate> {
    average(&row.iter().map(|&x| product(x, x)).collect_vec(), call.task.dtype)
}

/// Kernels may scale the element and the mean apart, and round both.
fn standardized(call: &Call, x: Estimate, mean: Estimate, factor: Estimate) -> Estimate {
    let own = 2.0 * epsilon(call.task.dtype) * (x.value.abs() + mean.value.abs());
    product(Estimate { value: x.value - mean.value, error: x.error + mean.error + own }, factor)
}

fn standardize(call: &Call, row: &[Estimate]) -> Option<Vec<Estimate>> {
    let (mean, factor) = statistics(call, row)?;
    Some(row.iter().map(|&x| standardized(call, x, mean, factor)).collect())
}

/// Applies the second and third operands. `places` tells which of their elements belongs to each float.
fn scaled_and_shifted<Places: Iterator<Item = usize>>(
    call: &Call,
    mut floats: Vec<Estimate>,
    places: impl Fn(&'_ Array) -> Option<Places>,
) -> Option<Array> {
    if call.task.output > 0 || floats.is_empty() {
        return None;
    }
    let scales = call.operand(1)?;
    for (float, at) in floats.iter_mut().zip(places(scales)?) {
        *float = product(*float, scales.float(at)?);
    }
    if let Some(biases) = call.operand(2) {
        for (float, at) in floats.iter_mut().zip(places(biases)?) {
            let bias = biases.float(at)?;
            let own = epsilon(call.task.dtype) * bias.value.abs();
            *float = Estimate { value: float.value + bias.value, error: float.error + bias.error + own };
        }
    }
    result_of(call, floats)
}

fn over_trailing_axes(call: &Call, change: impl Fn(Vec<Estimate>) -> Option<Vec<Estimate>>) -> Option<Array> {
    let (first, dims) = (call.axis(-1)?, call.dims()?);
    let floats = map_groups(call, |axis| axis >= first, change)?;
    scaled_and_shifted(call, floats, |operand| Some(stretched(operand, dims)?.collect_vec().into_iter()))
}

pub fn layer_norm(call: &Call) -> Option<Array> {
    over_trailing_axes(call, |row| standardize(call, &row))
}

pub fn rms_norm(call: &Call) -> Option<Array> {
    over_trailing_axes(call, |row| {
        let factor = inverse_deviation(call, mean_square(call, &row)?)?;
        Some(row.into_iter().map(|x| product(x, factor)).collect())
    })
}

/// The channel of each element of the result.
fn channels(call: &Call) -> Option<impl Iterator<Item = usize> + use<>> {
    let dims = call.dims()?;
    let (count, length) = (*dims.get(1)?, strides(dims)[1]);
    Some((0..call.operand(0)?.count()).map(move |at| at / length % count))
}

pub fn instance_norm(call: &Call) -> Option<Array> {
    let floats = map_groups(call, |axis| axis >= 2, |row| standardize(call, &row))?;
    scaled_and_shifted(call, floats, |_| channels(call))
}

/// For inference, with statistics for each channel.
pub fn batch_norm(call: &Call) -> Option<Array> {
    let (x, means, variances) = (call.operand(0)?, call.operand(3)?, call.operand(4)?);
    if call.task.output_count > 1 || call.flag("training_mode", false)? || means.rank() != 1 {
        return None;
    }
    let element = |(at, channel): (usize, usize)| {
        let factor = inverse_deviation(call, variances.float(channel)?)?;
        Some(standardized(call, x.float(at)?, means.float(channel)?, factor))
    };
    let floats = channels(call)?.enumerate().map(element).collect::<Option<_>>()?;
    scaled_and_shifted(call, floats, |_| channels(call))
}

pub fn lp_norm(call: &Call) -> Option<Array> {
    let (dtype, along) = (call.task.dtype, call.axis(-1)?);
    let normalized = |row: Vec<Estimate>| {
        let magnitudes = row.iter().map(|x| Estimate { value: x.value.abs(), ..*x });
        let (total, exponent) = match call.int("p", 2) {
            1 => (float_sum(magnitudes, dtype)?, -1.0),
            2 => (squares(&row, dtype)?, -0.5),
            _ => return None,
        };
        // Runtimes differ on a norm that vanishes.
        let factor =
            roughly(total, dtype, |total| libm::pow(total, exponent)).filter(|_| total.value > 1e-30)?;
        Some(row.iter().map(|&x| product(x, factor)).collect())
    };
    result_of(call, map_groups(call, |axis| axis == along, normalized)?)
}
