//! Operators that make a tensor from a few numbers.

use super::{Call, elementwise::decide, reduce::result_of, working};
use crate::{
    model::AttributeValue,
    tensor::{
        DType,
        array::{Array, Estimate},
    },
};
use itertools::Itertools;

/// For a Constant that lists its numbers. One that holds a tensor is stored already.
pub fn constant(call: &Call) -> Option<Array> {
    let mut result = call.result()?;
    match &call.task.attributes.first()?.1 {
        AttributeValue::Ints(values) => values.iter().try_for_each(|&x| result.push_int(x.into()))?,
        AttributeValue::Floats(values) => {
            values.iter().try_for_each(|&x| result.push_float(f64::from(x).into()))?;
        }
        _ => return None,
    }
    result.finish()
}

pub fn constant_of_shape(call: &Call) -> Option<Array> {
    let (dtype, dims) = (call.task.dtype, call.dims()?);
    let length = Array::length_of(dtype, dims)?;
    let Some(AttributeValue::Tensor(value)) = call.attribute("value") else {
        return Array::new(dtype, dims, vec![0; length].into());
    };
    let value = Array::of(&value.tensor()).filter(|value| value.count() == 1)?;
    Array::new(dtype, dims, value.bytes().repeat(length / value.bytes().len()).into())
}

pub fn range(call: &Call) -> Option<Array> {
    let (start, delta, mut result) = (call.operand(0)?, call.operand(2)?, call.result()?);
    let &[count] = call.dims()? else { return None };
    if !call.task.dtype.is_float() {
        let (start, delta) = (start.int(0)?, delta.int(0)?);
        (0..count as i128).try_for_each(|at| result.push_int(start + at * delta))?;
        return result.finish();
    }
    // ONNX Runtime adds up the steps.
    let (mut value, delta) = (start.exact_float(0)?, delta.exact_float(0)?);
    for _ in 0..count {
        result.push_float(Estimate::from(value))?;
        value = working(value + delta, call.task.dtype);
    }
    result.finish()
}

pub fn hann_window(call: &Call) -> Option<Array> {
    window(call, [0.5, 0.5, 0.0])
}

pub fn hamming_window(call: &Call) -> Option<Array> {
    window(call, [25.0 / 46.0, 21.0 / 46.0, 0.0])
}

pub fn blackman_window(call: &Call) -> Option<Array> {
    window(call, [0.42, 0.5, 0.08])
}

/// A constant, less a cosine, plus one of twice the frequency. Kernels may use float32 for any dtype.
fn window(call: &Call, [level, first, second]: [f64; 3]) -> Option<Array> {
    let (&[count], mut result) = (call.dims()?, call.result()?) else { return None };
    let period =
        count.checked_sub(usize::from(!call.flag("periodic", true)?)).filter(|&period| period > 0)?;
    for at in 0..count {
        let angle = std::f64::consts::TAU * at as f64 / period as f64;
        let value = level - first * libm::cos(angle) + second * libm::cos(2.0 * angle);
        result.push_float(Estimate { value, error: 16.0 * f64::from(f32::EPSILON) })?;
    }
    result.finish()
}

/// A triangle for each band, from the bin of one edge over the next to the third.
pub fn mel_weight_matrix(call: &Call) -> Option<Array> {
    let (&[bins, bands], DType::Float32) = (call.dims()?, call.task.dtype) else { return None };
    let (length, rate) = (call.operand(1)?.int(0)? as f64, call.operand(2)?.int(0)? as f64);
    let mel = |at: usize| Some(2595.0 * libm::log10(1.0 + call.operand(at)?.exact_float(0)? / 700.0));
    let (lowest, highest) = (mel(3)?, mel(4)?);
    let bin = |hertz: f64| ((length + 1.0) * hertz / rate).floor();
    let is_inside = |bin: f64| (0.0..bins as f64).contains(&bin);
    Array::length_of(DType::Float32, &[bins, bands]).filter(|&bytes| bytes > 0 && lowest <= highest)?;
    is_inside(bin(call.operand(4)?.exact_float(0)?)).then_some(())?;
    let edge = |at: usize| {
        let mel = lowest + (highest - lowest) / (bands + 2) as f64 * at as f64;
        let value = 700.0 * (libm::pow(10.0, mel / 2595.0) - 1.0);
        let hertz = Estimate { value, error: 1e-6 * value.abs() };
        decide(hertz, Estimate::default(), |hertz, _| bin(hertz)).filter(|&bin| is_inside(bin))
    };
    let edges: Vec<f64> = (0..bands + 2).map(edge).collect::<Option<_>>()?;
    let weight = |(bin, edges): (usize, &[f64])| {
        let (bin, below, top, above) = (bin as f64, edges[0], edges[1], edges[2]);
        Estimate::from(match bin {
            _ if bin == top => 1.0,
            _ if (below..top).contains(&bin) => (bin - below) / (top - below),
            _ if (top..above).contains(&bin) => (above - bin) / (above - top),
            _ => 0.0,
        })
    };
    result_of(call, (0..bins).cartesian_product(edges.windows(3)).map(weight).collect())
}

pub fn affine_grid(call: &Call) -> Option<Array> {
    let (&[batch, ref sizes @ .., axes], mut result) = (call.dims()?, call.result()?) else { return None };
    let (theta, aligns) = (call.operand(0)?, call.flag("align_corners", false)?);
    // Runtimes differ on where a sole position stands between aligned corners.
    if sizes.len() != axes || batch == 0 || sizes.iter().any(|&size| size <= usize::from(aligns)) {
        return None;
    }
    let coordinate = |(&at, &size): (&usize, &usize)| {
        (2.0 * at as f64 + 1.0 - size as f64) / (size - usize::from(aligns)) as f64
    };
    for sample in 0..batch {
        for position in sizes.iter().map(|&size| 0..size).multi_cartesian_product() {
            for row in sample * axes..(sample + 1) * axes {
                let mut total = Estimate::default();
                let factors = position.iter().zip(sizes).rev().map(coordinate).chain([1.0]);
                for (column, factor) in factors.enumerate() {
                    let entry = theta.float(row * (axes + 1) + column)?;
                    total.value += entry.value * factor;
                    // Kernels may compute the positions in float32 for any dtype.
                    total.error += entry.error + 8.0 * f64::from(f32::EPSILON) * entry.value.abs();
                }
                result.push_float(total)?;
            }
        }
    }
    result.finish()
}

pub fn eye_like(call: &Call) -> Option<Array> {
    let (&[rows, columns], mut result) = (call.dims()?, call.result()?) else { return None };
    let diagonal = call.int("k", 0);
    for at in 0..rows * columns {
        result.push_int(((at % columns) as i64 - (at / columns) as i64 == diagonal).into())?;
    }
    result.finish()
}
