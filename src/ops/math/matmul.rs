//! Matrix products.

use crate::ops::prelude::*;

operators![
    MatMul = since(1, matmul)
        .traits(&[Traits::BINARY])
        .batching(Batching::Lanes(|call| batching::matmul(call, 1, &[])))
        .bounds(bounds::matmul)
        .sensitivity(Sensitivity::Product)
        .evaluation(evaluate::products::matmul)
        .forms(&steps::WRAPPING),
    Gemm = since(1, |node| one(Tensor::new(gemm_shape(node, 0, 1, 2)?)))
        .since(29, batched_gemm)
        .batching(Batching::Recasts(batching::Decomposition::Product, |call| batching::gemm(call, 1, 2)))
        .bounds(bounds::gemm)
        .sensitivity(Sensitivity::Product)
        .evaluation(evaluate::products::gemm)
        .forms(&steps::GEMM)
        .load_check(cpu::math::load_gemm),
    Det = since(11, determinant).batching(Batching::Lanes(|call| batching::before_last(call, 2, &[0]))),
];

fn matmul(node: &Node) -> Outputs {
    one(Tensor::new(product_shape(node, node.shape(0)?, node.shape(1)?)?))
}

/// NumPy's `matmul`: leading axes broadcast, and a vector has no axis of its own in the result.
pub fn product_shape(node: &Node, a: &[Size], b: &[Size]) -> Checked<Shape> {
    let ((a_batch, rows, columns), (b_batch, b_rows, b_columns)) = match (a, b) {
        ([], _) | (_, []) => return fail(Code::RankMismatch, "cannot multiply a scalar"),
        _ => (
            match a {
                [batch @ .., rows, columns] => (batch, Some(*rows), *columns),
                _ => (&[][..], None, a[0]),
            },
            match b {
                [batch @ .., rows, columns] => (batch, *rows, Some(*columns)),
                _ => (&[][..], b[0], None),
            },
        ),
    };
    let inner = inner_size(node, columns, b_rows)?;
    let mut shape = node.broadcast(a_batch, b_batch)?;
    shape.extend(rows.into_iter().chain(b_columns));
    node.performs(|| shape.iter().product::<Size>() * inner);
    Ok(shape)
}

/// The product of the matrices at inputs `a` and `b`, to which the one at `c` is added.
pub fn gemm_shape(node: &Node, a: usize, b: usize, c: usize) -> Checked<Shape> {
    biased_product(node, node.shape_of(a, 2)?, b, c)
}

fn batched_gemm(node: &Node) -> Outputs {
    one(Tensor::new(biased_product(node, node.shape_from(0, 1)?.into(), 1, 2)?))
}

fn biased_product(node: &Node, a: Shape, b: usize, c: usize) -> Checked<Shape> {
    let oriented = |mut shape: Shape, flag: &str| {
        if let ([.., rows, columns], true) = (&mut shape[..], node.flag(flag, false)?) {
            std::mem::swap(rows, columns);
        }
        Ok(shape)
    };
    let shape = product_shape(node, &oriented(a, "transA")?, &oriented(node.shape_of(b, 2)?, "transB")?)?;
    node.broadcasts_to(c, &shape, "the bias").map(|()| shape)
}

fn inner_size(node: &Node, columns: Size, rows: Size) -> Checked<Size> {
    let message = || format!("cannot multiply {columns} columns by {rows} rows");
    node.require(columns.equals(rows), Code::ShapeMismatch, message).map(|()| columns.or_plainer(rows))
}

fn determinant(node: &Node) -> Outputs {
    let shape = node.shape_from(0, 2)?;
    let (batch, matrix) = shape.split_at(shape.len() - 2);
    node.same(matrix[0], matrix[1], "numbers of rows and columns")?;
    one(Tensor::new(batch.iter().copied()))
}
