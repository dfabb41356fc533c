//! Quantization as arithmetic, in the order of the specification.

use crate::{
    ops::convert::{Handle, prelude::*},
    symbolic::Size,
};

pub const DYNAMIC_QUANTIZE: Forms = lowered(dynamic_quantize);

/// A stored tensor of 4 or 2 bits as one of bytes, which the older opsets have. Any other stays as it is.
pub fn unpacked(x: Value) -> Attempt<Value> {
    let dtype = x.dtype()?;
    let Some(bits @ (2 | 4)) = dtype.bits().filter(|_| dtype.is_integer()) else { return Ok(x) };
    let stored = Some(x.handle)
        .filter(|&handle| handle != Handle::NOTHING)
        .and_then(|handle| x.builder.graph.weight(handle));
    let weight =
        stored.ok_or_else(|| obstacle(format!("does not take {dtype} at opset {}", x.builder.opset)))?;
    let weight = weight.map_err(|error| obstacle(format!("needs its weights: {error}")))?;
    let is_signed = matches!(dtype, DType::Int4 | DType::Int2);
    let per_byte = usize::from(8 / bits);
    x.builder.weight(weight.map(if is_signed { DType::Int8 } else { DType::Uint8 }, move |chunk, out| {
        for (at, element) in out.iter_mut().enumerate() {
            let top = chunk.bytes[at / per_byte] << (8 - usize::from(bits) * (at % per_byte + 1));
            *element =
                if is_signed { (top.cast_signed() >> (8 - bits)).cast_unsigned() } else { top >> (8 - bits) };
        }
    }))
}

/// A scale or a zero point, in a shape that broadcasts to the data.
fn aligned<'b>(draft: &Draft<'b>, parameter: Value<'b>) -> Attempt<Value<'b>> {
    let (x, block) = (draft.input(0)?, draft.int_or("block_size", 0));
    if parameter.tensor().count() == Size::ONE {
        return Ok(parameter.as_scalar());
    }
    let axis = draft.axis(1)?;
    Ok(if block > 0 {
        parameter.gather(x.size(axis).range() / block, axis)
    } else {
        parameter.unsqueeze(1..x.rank()? - axis)
    })
}

pub fn quantize(draft: Draft) -> Converted {
    let ([x, scale], zero) = (draft.operands()?, draft.optional(2));
    let dtype = zero.map_or(Ok(draft.dtype("output_dtype").unwrap_or(DType::Uint8)), Value::dtype)?;
    let (least, greatest) = match dtype {
        DType::Int8 => (-128.0, 127.0),
        DType::Uint8 => (0.0, 255.0),
        DType::Int16 => (-32_768.0, 32_767.0),
        DType::Uint16 => (0.0, 65_535.0),
        _ => return refuse(format!("does not give {dtype} at opset {}", draft.builder.opset)),
    };
    // ONNX Runtime divides floats of 16 bits in float32.
    let mut steps = (x.cast(DType::Float32) / aligned(&draft, scale.cast(DType::Float32))?).apply(Op::Round);
    if let Some(zero) = zero {
        steps = steps + aligned(&draft, zero.cast(DType::Float32))?;
    }
    one(steps.node(Op::Clip, &[steps.scalar(least), steps.scalar(greatest)]).make().cast(dtype))
}

pub fn dequantize(draft: Draft) -> Converted {
    let [x, scale] = draft.operands()?;
    let dtype = draft.dtype("output_dtype").map_or_else(|| scale.dtype(), Ok)?;
    let mut steps = unpacked(x)?.cast(DType::Float32);
    if let Some(zero) = draft.optional(2) {
        steps = steps - aligned(&draft, unpacked(zero)?.cast(DType::Float32))?;
    }
    one((steps * aligned(&draft, scale.cast(DType::Float32))?).cast(dtype))
}

/// The range is stretched to hold 0. A range of nothing has the scale 1, as in ONNX Runtime.
fn dynamic_quantize(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let extreme = |op| x.node(op, &[]).with("keepdims", 0).make();
    let (least, greatest) = (extreme(Op::ReduceMin).min(0), extreme(Op::ReduceMax).max(0));
    let range = greatest - least;
    let scale = range / 255 + (!range.greater(0)).cast(DType::Float32);
    let zero = (-least / scale).min(255).apply(Op::Round).cast(DType::Uint8);
    Ok(smallvec![x.node(Op::QuantizeLinear, &[scale, zero]).make(), scale, zero])
}
