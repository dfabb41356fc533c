//! Matrix products that are quantized, or fused with a transpose or an activation.

use crate::ops::{
    kit::expect::{expect_count, expect_per_tensor},
    math::matmul::{gemm_shape, product_shape},
    prelude::*,
};

operators![
    MatMulInteger = since(10, |node| one(Tensor::new(quantized_product(node, [0, 2], [1, 3])?)))
        .auxiliary(&[2, 3])
        .batching(Batching::Lanes(|call| batching::matmul(call, 1, &[2])))
        .run_check(cpu::math::run_matmul_integer)
        .bounds(bounds::matmul_integer)
        .load_check(cpu::math::load_matmul_integer),
    QLinearMatMul = since(10, qlinear_matmul)
        .signature("A:number, S:float, A, B:number, S, B, S, Y:number -> Y")
        .auxiliary(&[1, 2, 4, 5, 6, 7])
        .batching(Batching::Lanes(|call| batching::matmul(call, 3, &[1, 2, 6, 7])))
        .run_check(cpu::math::run_qlinear_matmul)
        .load_check(cpu::math::load_qlinear_matmul),
    MatMulIntegerToFloat = since(1, |node| {
        with_bias(node, scaled(node, quantized_product(node, [0, 4], [1, 5])?, &[2, 3])?, 6)
    })
    .named("com.microsoft::MatMulIntegerToFloat")
    .forms(&lowerings::MAT_MUL_INTEGER_TO_FLOAT)
    .auxiliary(&[2, 3, 4, 5])
    .batching(Batching::Lanes(|call| batching::matmul(call, 1, &[2, 4]))),
    DynamicQuantizeMatMul =
        since(1, |node| { with_bias(node, scaled(node, quantized_product(node, [0], [1, 3])?, &[2])?, 4) })
            .signature("T:float, B:int8|uint8, T, B?, T? -> T")
            .named("com.microsoft::DynamicQuantizeMatMul")
            .forms(&lowerings::DYNAMIC_QUANTIZE_MAT_MUL)
            .auxiliary(&[2, 3])
            .batching(Batching::Forbids(
                "takes one scale from the whole tensor, which all samples would share"
            )),
    MatMulFpQ4 = since(1, matmul_fp_q4)
        .named("com.microsoft::MatMulFpQ4")
        .auxiliary(&[2])
        .packed(packing::opaque_matrix),
    QGemm = since(1, qgemm)
        .named("com.microsoft::QGemm")
        .auxiliary(&[1, 2, 4, 5, 7, 8])
        .batching(Batching::Lanes(|call| Some(batching::gemm(call, 3, 6)?.into_iter().take(1).collect()))),
    MatMulNBits = since(1, matmul_n_bits)
        .named("com.microsoft::MatMulNBits")
        .forms(&lowerings::MAT_MUL_N_BITS)
        .auxiliary(&[2, 3, 4])
        .packed(packing::matrix)
        .batching(Batching::Lanes(|call| batching::before_last(call, 1, &[0])))
        .bounds(bounds::matmul_n_bits)
        .sensitivity(Sensitivity::Product)
        .load_check(cpu::fused::load_matmul_n_bits),
    MatMulBnb4 = since(1, matmul_bnb4)
        .named("com.microsoft::MatMulBnb4")
        .auxiliary(&[2])
        .packed(packing::matrix)
        .batching(Batching::Lanes(|call| batching::before_last(call, 1, &[0]))),
    FusedGemm = since(1, |node| one(Tensor::new(gemm_shape(node, 0, 1, 2)?)))
        .named("com.microsoft::FusedGemm")
        .forms(&lowerings::FUSED_GEMM)
        .batching(Batching::Lanes(|call| batching::gemm(call, 1, 2)))
        .bounds(|call| bounds::activated(call, bounds::gemm(call)))
        .sensitivity(Sensitivity::Product)
        .load_check(cpu::fused::load_gemm),
    FusedMatMul = since(1, fused_matmul)
        .named("com.microsoft::FusedMatMul")
        .forms(&lowerings::FUSED_MAT_MUL)
        .batching(Batching::Lanes(batching::fused_matmul))
        .bounds(bounds::gemm)
        .sensitivity(Sensitivity::Product),
    FusedMatMulActivation = since(1, fused_matmul).named("com.microsoft::FusedMatMulActivation"),
    TransposeMatMul = since(1, fused_matmul)
        .named("com.microsoft::TransposeMatMul")
        .forms(&lowerings::FUSED_MAT_MUL)
        .batching(Batching::Lanes(batching::fused_matmul))
        .bounds(bounds::gemm)
        .sensitivity(Sensitivity::Product),
];

/// Each side lists its matrix, then its scale and zero point. Those are for the whole tensor, or
/// for each row on the left and each column on the right.
fn quantized_product<const L: usize, const R: usize>(
    node: &Node,
    left: [usize; L],
    right: [usize; R],
) -> Checked<Shape> {
    let (a, b) = (node.shape(left[0])?, node.shape(right[0])?);
    let shape = product_shape(node, a, b)?;
    let lines = |shape: &[Size], from_end: usize| match shape {
        [batch @ .., _, _] => (batch.iter().product(), shape[shape.len() - from_end]),
        _ => (Size::ONE, Size::ONE),
    };
    for (parameters, (batch, lines)) in [(&left[1..], lines(a, 2)), (&right[1..], lines(b, 1))] {
        for &input in parameters {
            expect_count(node, input, &[Size::ONE, lines, batch * lines], "the scale or zero point")?;
        }
    }
    Ok(shape)
}

/// ONNX Runtime multiplies the product by each scale, so its optimizer puts one in either slot.
fn scaled(node: &Node, shape: Shape, scales: &[usize]) -> Checked<Shape> {
    for &input in scales {
        let Some(scale) = node.unless_unknown(node.shape(input))? else { continue };
        let targets = shape.iter().rev().chain(std::iter::repeat(&Size::ONE));
        let fits =
            scale.iter().rev().zip(targets).map(|(size, &target)| size.equals(1).or(size.equals(target)));
        // A matrix that is a vector loses its axis before the scale meets it.
        if shape.len() < node.shape(1)?.len() && scale.len() > 1 {
            node.leave_unchecked();
            continue;
        }
        node.require(Cond::all(fits), Code::ShapeMismatch, || {
            format!("needs a scale that broadcasts to {}, but gets {}", show(&shape), show(scale))
        })?;
    }
    Ok(shape)
}

fn with_bias(node: &Node, shape: Shape, bias: usize) -> Outputs {
    let columns = if node.shape(1)?.len() > 1 { shape.last().copied() } else { None };
    expect_count(node, bias, &[columns.unwrap_or(Size::ONE)], "the bias")?;
    one(Tensor::new(shape))
}

fn qlinear_matmul(node: &Node) -> Outputs {
    expect_per_tensor(node, &[6, 7])?;
    one(Tensor::new(quantized_product(node, [0, 1, 2], [3, 4, 5])?))
}

fn qgemm(node: &Node) -> Outputs {
    let shape = gemm_shape(node, 0, 3, 6)?;
    expect_per_tensor(node, &[1, 2, 7, 8])?;
    for input in [4, 5] {
        expect_count(node, input, &[Size::ONE, shape[1]], "the scale or zero point")?;
    }
    one(Tensor::new(shape).of(if node.has(8) { node.tensor(8).dtype } else { Some(DType::Float32) }))
}

/// The rows and columns of a packed matrix, and the elements that share a scale.
fn packed_sizes(node: &Node) -> Checked<[Size; 3]> {
    let size = |name| node.positive(name, None).map(Size::Int);
    Ok([size("K")?, size("N")?, size("block_size")?])
}

fn matmul_n_bits(node: &Node) -> Outputs {
    let ([rows, columns, block], bits) = (packed_sizes(node)?, node.positive("bits", Some(4))?);
    let shape = product_shape(node, node.shape(0)?, &[rows, columns])?;
    // Empty weights stand for a projection that is left out, and give zeros.
    if node.tensor(1).rank() == Some(3) && node.tensor(1).count() == Size::ZERO {
        return one(Tensor::new(shape));
    }
    let blocks = rows.ceil_div(block);
    // Older quantizers stored the weights flat, and prepacking arranges them for one kernel.
    if node.tensor(1).rank() == Some(3) && !node.flag("weight_prepacked", false)? {
        node.expect(1, &[columns, blocks, (block * bits).ceil_div(8)], "the packed weights")?;
    }
    expect_count(node, 2, &[columns * blocks], "the scales")?;
    expect_count(node, 3, &[columns * blocks, columns * (blocks * bits).ceil_div(8)], "the zero points")?;
    expect_count(node, 4, &[rows, blocks * block], "the group indices")?;
    node.expect(5, &[columns], "the bias")?;
    one(Tensor::new(shape))
}

fn matmul_bnb4(node: &Node) -> Outputs {
    let [rows, columns, block] = packed_sizes(node)?;
    let matrix = if node.flag("transB", true)? { [rows, columns] } else { [columns, rows] };
    for (input, each, what) in [(1, Size::Int(2), "packed bytes"), (2, block, "scales")] {
        let (needed, given) = ((rows * columns).ceil_div(each), node.tensor(input).count());
        node.require(given.at_least(needed), Code::ShapeMismatch, || {
            format!("needs {needed} {what}, but gets {given}")
        })?;
    }
    one(Tensor::new(product_shape(node, node.shape(0)?, &matrix)?))
}

/// The third operand lists the sizes of the packed matrix.
fn matmul_fp_q4(node: &Node) -> Outputs {
    node.leave_unchecked();
    one(Tensor::new(product_shape(node, node.shape(0)?, &node.target_shape(2)?)?))
}

fn fused_matmul(node: &Node) -> Outputs {
    let operand = |input, rows_first, swapped| {
        let rows_first = node.flag(rows_first, false)?;
        let mut shape = Shape::from(node.shape_from(input, if rows_first { 3 } else { 0 })?);
        let rank = shape.len();
        if rows_first {
            shape[..rank - 1].rotate_left(1);
        }
        if node.flag(swapped, false)? && rank > 1 {
            shape.swap(rank - 2, rank - 1);
        }
        Ok(shape)
    };
    let (a, b) = (operand(0, "transBatchA", "transA")?, operand(1, "transBatchB", "transB")?);
    one(Tensor::new(product_shape(node, &a, &b)?))
}
