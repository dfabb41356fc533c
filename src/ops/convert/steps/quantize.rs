//! QuantizeLinear and DequantizeLinear: scales for each axis came with opset 13, and for blocks with 21.

use crate::{
    ops::convert::{lowerings::quantize, prelude::*},
    symbolic::Size,
};

pub const QUANTIZE: Forms = Forms::steps(&[
    step(13).down(per_tensor),
    step(19).down(|draft| draft.without("saturate").proceed()),
    step(21).down(dtype_to_zero_point),
    step(23).down(divide_as_scale),
])
.lowered(quantize::quantize);

pub const DEQUANTIZE: Forms = Forms::steps(&[
    step(13).down(per_tensor),
    step(19).down(dequantize_to_float32),
    step(21).down(unblocked),
    step(23).down(multiply_as_scale),
])
.widened(Widening::Never)
.lowered(quantize::dequantize);

fn per_tensor(mut draft: Draft) -> Converted {
    if draft.input(1)?.tensor().count() != Size::ONE {
        return refuse("has a scale for each index of an axis, which came with opset 13");
    }
    for at in 1..draft.inputs.len() {
        draft.inputs[at] = draft.inputs[at].map(Value::as_scalar);
    }
    draft.without("axis").proceed()
}

fn dtype_to_zero_point(mut draft: Draft) -> Converted {
    let dtype =
        draft.dtype("output_dtype").filter(|&dtype| dtype != DType::Uint8 && draft.optional(2).is_none());
    if let Some(dtype) = dtype {
        let zeros = draft.builder.scalar(dtype, 0.0).expand(draft.input(1)?.sizes());
        draft = draft.with_input(2, zeros);
    }
    draft.without("output_dtype").without_default("block_size", 0).proceed()
}

/// Before opset 23, the scale has the input's dtype, in which the division is done.
fn divide_as_scale(draft: Draft) -> Converted {
    let [x, scale] = draft.operands()?;
    let precision = draft.dtype("precision").map_or_else(|| scale.dtype(), Ok)?;
    draft.without("precision").with_input(0, x.cast(precision)).with_input(1, scale.cast(precision)).proceed()
}

fn multiply_as_scale(draft: Draft) -> Converted {
    let scale = draft.input(1)?;
    let dtype = draft.dtype("output_dtype").map_or_else(|| scale.dtype(), Ok)?;
    draft.without("output_dtype").with_input(1, scale.cast(dtype)).proceed()
}

fn unblocked(mut draft: Draft) -> Converted {
    for at in [0, 2] {
        let unpacked = draft.optional(at).map(quantize::unpacked).transpose()?;
        draft = draft.with_input(at, unpacked);
    }
    draft.without_default("block_size", 0).proceed()
}

fn dequantize_to_float32(draft: Draft) -> Converted {
    let scale = draft.input(1)?;
    one(draft.with_input(1, scale.cast(DType::Float32)).proceed_one()?.cast(scale.dtype()?))
}
