//! Changing the dtype.

use super::{Call, arithmetic::fits, elementwise::decide};
use crate::tensor::{
    DType,
    array::{Array, Estimate},
};

pub fn cast(call: &Call) -> Option<Array> {
    let (operand, to) = (call.operand(0)?, call.task.dtype);
    if operand.dtype() == to {
        return Some(operand.clone());
    }
    let mut result = call.result()?;
    for at in 0..operand.count() {
        match operand.float(at) {
            None => result.push_int(operand.int(at)?)?,
            Some(float) if to.is_float() => result.push_float(narrowed(float, to))?,
            Some(float) if to == DType::Bool => {
                let order = decide(float, Estimate::default(), |x, zero| x.partial_cmp(&zero))?;
                result.push_int(order.is_none_or(|order| order.is_ne()).into())?;
            }
            Some(float) => result.push_int(decide(float, Estimate::default(), |x, _| truncated(x, to))??)?,
        }
    }
    result.finish()
}

/// Runtimes differ in whether they take a float64 to 16 bits in one step or by way of float32.
fn narrowed(float: Estimate, to: DType) -> Estimate {
    let is_rounded_twice = to.bits() == Some(16) && f64::from(float.value as f32) != float.value;
    if !is_rounded_twice || !float.value.is_finite() {
        return float;
    }
    Estimate { error: float.error + float.value.abs() * f64::from(f32::EPSILON), ..float }
}

/// Processors differ on a float that is out of range, except that all give the least int32 or int64 below it.
fn truncated(value: f64, to: DType) -> Option<i128> {
    if value.is_nan() {
        return None;
    }
    let whole = value as i128;
    if whole < 0 && matches!(to, DType::Int32 | DType::Int64) {
        return Some(whole.max(to.range()?.lo));
    }
    fits(whole, to).then_some(whole)
}

pub fn bit_cast(call: &Call) -> Option<Array> {
    let operand = call.operand(0).filter(|operand| operand.is_exact() && call.task.dtype != DType::Bool)?;
    Array::new(call.task.dtype, operand.dims(), operand.bytes().clone())
}
