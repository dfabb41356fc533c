//! Tensors whose elements are packed into bytes or words.

use crate::{
    base::limits::MAX_RANK,
    ops::{
        kit::expect::{expect_multiple, scalar_from},
        prelude::*,
    },
};

operators![
    Pack = since(29, pack),
    Unpack = since(29, unpack).auxiliary(&[1]).packed(packing::opaque),
    DequantizePacked = since(29, dequantize_packed).packed(packing::shaped),
    GatherBlockQuantized = since(1, gather_block_quantized)
        .named("com.microsoft::GatherBlockQuantized")
        .auxiliary(&[2, 3])
        .packed(packing::table)
        .batching(Batching::Lanes(|call| batching::by_indices(call, call.axis("gather_axis", 0)?, 0)))
        .load_check(cpu::fused::load_gather_block_quantized),
];

/// The block formats of GGUF: name, elements per block and bytes per block.
const GGUF_FORMATS: &[(&str, i64, i64)] = &[
    ("q1_0", 128, 18),
    ("q2_0", 64, 18),
    ("q4_0", 32, 18),
    ("q4_1", 32, 20),
    ("q5_0", 32, 22),
    ("q5_1", 32, 24),
    ("q8_0", 32, 34),
    ("q8_1", 32, 36),
    ("q2_k", 256, 84),
    ("q3_k", 256, 110),
    ("q4_k", 256, 144),
    ("q5_k", 256, 176),
    ("q6_k", 256, 210),
    ("q8_k", 256, 292),
    ("iq1_s", 256, 50),
    ("iq1_m", 256, 56),
    ("iq2_xxs", 256, 66),
    ("iq2_xs", 256, 74),
    ("iq2_s", 256, 82),
    ("iq3_xxs", 256, 98),
    ("iq3_s", 256, 110),
    ("iq4_nl", 32, 18),
    ("iq4_xs", 256, 136),
    ("tq1_0", 256, 54),
    ("tq2_0", 256, 66),
    ("mxfp4", 32, 17),
    ("nvfp4", 64, 36),
];

/// The words that `codes` take: each group of them is one number with as few bits as will do.
fn words(node: &Node, codes: Size, word: Option<DType>) -> Checked<Size> {
    let (group, bits) = match (node.int("bits")?, node.int("radix")?, node.int("group_size")?) {
        (Some(bits @ 1..=8), None, None) => (1, bits),
        (None, Some(radix @ 2..=256), Some(group @ 1..64)) => match radix.checked_pow(group as u32) {
            Some(numbers) => (group, i64::from((numbers - 1).ilog2()) + 1),
            None => return fail(Code::BadAttribute, "has groups that do not fit into 63 bits"),
        },
        _ => {
            let message = "needs either `bits` from 1 to 8, or `radix` from 2 to 256 with a `group_size`";
            return fail(Code::BadAttribute, message);
        }
    };
    let word_bits = word.and_then(DType::bits).map_or(Size::Unknown, |bits| Size::Int(bits.into()));
    Ok((codes.ceil_div(group) * bits).ceil_div(word_bits))
}

fn packed_axis(node: &Node) -> Checked<(Shape, usize)> {
    let shape = node.shape_from(0, 1)?;
    Ok((shape.into(), node.axis(node.int_or("axis", -1)?, shape.len())?))
}

fn pack(node: &Node) -> Outputs {
    let word = node.dtype("output_type")?.unwrap_or(DType::Uint8);
    if !matches!(word, DType::Uint8 | DType::Uint32) {
        return fail(Code::BadAttribute, format!("needs `output_type` uint8 or uint32, but has {word}"));
    }
    if node.tensor(0).rank().is_none() {
        node.leave_unchecked();
        return one(Tensor::unranked().of(word));
    }
    let (mut shape, axis) = packed_axis(node)?;
    shape[axis] = words(node, shape[axis], Some(word))?;
    one(Tensor::new(shape).of(word))
}

fn unpack(node: &Node) -> Outputs {
    let ((mut shape, axis), count) = (packed_axis(node)?, scalar_from(node, 1, 0, "a count")?);
    let (needed, given) = (words(node, count, node.tensor(0).dtype)?, shape[axis]);
    node.require(given.equals(needed), Code::ShapeMismatch, || {
        format!("needs {needed} words for {count} codes, but gets {given}")
    })?;
    shape[axis] = count;
    one(Tensor::new(shape))
}

fn dequantize_packed(node: &Node) -> Outputs {
    let (name, sizes) = (node.needs("format", Node::text)?, node.needs("shape", Node::ints)?);
    let format = GGUF_FORMATS.iter().find(|format| name.strip_prefix("gguf:") == Some(format.0));
    let Some(&(_, elements, bytes)) = format else {
        return fail(Code::BadAttribute, format!("has the unknown `format` \"{name}\""));
    };
    if sizes.len() > MAX_RANK {
        return unknown("the rank is past the limit");
    }
    let Some(&last) = sizes.last().filter(|_| sizes.iter().all(|&size| size >= 0)) else {
        return fail(Code::BadAttribute, format!("cannot make the `shape` {}", show(sizes)));
    };
    expect_multiple(node, last.into(), elements, "the last size")?;
    let output = Tensor::new(sizes.iter().copied().map(Size::Int));
    node.expect(0, &[output.count().floor_div(elements) * bytes], "the packed bytes")?;
    one(output.of(node.dtype("output_dtype")?.unwrap_or(DType::Float32)))
}

/// A Gather from a quantized table. An index out of range gives zeros, so it requires nothing.
fn gather_block_quantized(node: &Node) -> Outputs {
    let mut table = Shape::from(node.shape_from(0, 1)?);
    let last = table.len() - 1;
    let gathered = node.axis(node.int_or("gather_axis", 0)?, table.len())?;
    let quantized = node.axis(node.int_or("quantize_axis", 1)?, table.len())?;
    table[last] = match (node.tensor(0).dtype, node.int_or("bits", 4)?) {
        (Some(DType::Uint8), bits @ (2 | 4 | 8)) => table[last] * (8 / bits),
        (Some(DType::Uint8), bits) => {
            return fail(Code::BadAttribute, format!("needs `bits` of 2, 4 or 8, but has {bits}"));
        }
        (Some(_), _) => table[last],
        (None, _) => Size::Unknown,
    };
    let mut blocks = table.clone();
    blocks[quantized] = match node.int("block_size")? {
        Some(0) => Size::ONE,
        _ => table[quantized].ceil_div(node.positive("block_size", Some(128))?),
    };
    match node.tensor(0).dtype {
        Some(dtype) if dtype.is_integer() => node.expect(2, &blocks, "the scales")?,
        _ => node.broadcasts_to(2, &blocks, "the scales")?,
    }
    one(Tensor::new([&table[..gathered], node.shape(1)?, &table[gathered + 1..]].concat()))
}
