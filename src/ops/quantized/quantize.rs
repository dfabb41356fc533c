//! To and from quantized tensors, with one scale per tensor, per position of an axis or per block.

use crate::ops::{kit::expect::expect_count, prelude::*};

operators![
    QuantizeLinear = since(10, quantize)
        .since(19, quantize)
        .since(23, quantize)
        .traits(&[Traits::COPIES])
        .auxiliary(&[1, 2])
        .batching(Batching::Lanes(batching::quantize))
        .load_check(cpu::math::load_quantize)
        .sensitivity(Sensitivity::Chooses)
        .forms(&steps::QUANTIZE),
    DequantizeLinear = since(10, dequantize)
        .signature("Q:int8|uint8|int32, float32, Q? -> float32")
        .since(19, dequantize)
        .traits(&[Traits::COPIES])
        .auxiliary(&[1, 2])
        .batching(Batching::Lanes(batching::quantize))
        .load_check(cpu::math::load_quantize)
        .bounds(bounds::dequantize)
        .sensitivity(Sensitivity::Generates)
        .forms(&steps::DEQUANTIZE),
    DynamicQuantizeLinear = since(11, dynamic_quantize)
        .batching(Batching::Forbids("takes one scale from the whole tensor, which all samples would share"))
        .bounds(bounds::dynamic_quantize)
        .sensitivity(Sensitivity::Chooses)
        .forms(&lowerings::DYNAMIC_QUANTIZE),
    MsQuantizeLinear = since(1, quantize)
        .named("com.microsoft::QuantizeLinear")
        .auxiliary(&[1, 2])
        .batching(Batching::Lanes(batching::quantize))
        .sensitivity(Sensitivity::Chooses),
    MsDequantizeLinear = since(1, dequantize)
        .named("com.microsoft::DequantizeLinear")
        .auxiliary(&[1, 2])
        .batching(Batching::Lanes(batching::quantize))
        .bounds(bounds::dequantize)
        .sensitivity(Sensitivity::Generates),
];

fn quantize(node: &Node) -> Outputs {
    expect_parameters(node)?;
    let dtype = match (node.dtype("output_dtype")?, node.tensor(2).dtype) {
        (Some(wanted), Some(zero)) if wanted != zero => {
            return fail(
                Code::DtypeMismatch,
                format!("has `output_dtype` {wanted}, but a {zero} zero point"),
            );
        }
        (None, None) if !node.has(2) => Some(DType::Uint8),
        (wanted, zero) => wanted.or(zero),
    };
    expect_quantized(dtype)?;
    one(node.tensor(0).like().of(dtype))
}

fn dequantize(node: &Node) -> Outputs {
    // Biases are stored as int32, which nothing quantizes to.
    expect_quantized(node.tensor(0).dtype.filter(|&dtype| dtype != DType::Int32))?;
    expect_parameters(node)?;
    one(node.tensor(0).like().of(node.dtype("output_dtype")?.or(node.tensor(1).dtype)))
}

fn dynamic_quantize(node: &Node) -> Outputs {
    many([node.tensor(0).like(), Tensor::new([]), Tensor::new([])])
}

fn expect_quantized(dtype: Option<DType>) -> Checked<()> {
    match dtype {
        Some(dtype) if dtype.bits().is_none_or(|bits| bits > if dtype.is_integer() { 16 } else { 8 }) => {
            fail(Code::DtypeMismatch, format!("cannot take {dtype} as a quantized dtype"))
        }
        _ => Ok(()),
    }
}

/// Checks the scale against the input, and the zero point against the scale.
fn expect_parameters(node: &Node) -> Checked<()> {
    let scale = node.tensor(1);
    match node.ty(1).shape() {
        Some(shape @ [_, _, ..]) => node.expect(2, shape, "the zero point")?,
        // A scalar and a list of one are mixed freely.
        _ => expect_count(node, 2, &[scale.count()], "the zero point")?,
    }
    if scale.count() == Size::ONE && scale.rank() <= Some(1) {
        node.kernel_needs(node.int_or("block_size", 0)? == 0, || {
            "has a `block_size`, but a single scale".into()
        });
        return Ok(());
    }
    let (Some(shape), Some(scales)) = (node.ty(0).shape(), node.ty(1).shape()) else {
        node.leave_unchecked();
        return Ok(());
    };
    let axis = node.axis(node.int_or("axis", 1)?, shape.len());
    match (node.int_or("block_size", 0)?, scales) {
        (0, [_]) if axis.is_err() && scale.count().as_int().is_none() => {
            expect_count(node, 1, &[Size::ONE], "the scale")
        }
        (0, [_]) => expect_count(node, 1, &[Size::ONE, shape[axis?]], "the scale"),
        (0, _) => fail(Code::RankMismatch, format!("needs a `block_size` for a scale of {}", show(scales))),
        _ => {
            let (mut blocks, axis) = (Shape::from(shape), axis?);
            blocks[axis] = shape[axis].ceil_div(node.positive("block_size", None)?);
            node.expect(1, &blocks, "the scale")
        }
    }
}
