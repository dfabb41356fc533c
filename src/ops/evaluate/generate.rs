//! Operators that make a tensor from a few numbers.

use super::{Call, working};
use crate::{
    model::AttributeValue,
    tensor::array::{Array, Estimate},
};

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

pub fn eye_like(call: &Call) -> Option<Array> {
    let (&[rows, columns], mut result) = (call.dims()?, call.result()?) else { return None };
    let diagonal = call.int("k", 0);
    for at in 0..rows * columns {
        result.push_int(((at % columns) as i64 - (at / columns) as i64 == diagonal).into())?;
    }
    result.finish()
}
