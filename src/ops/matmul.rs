//! Matrix products.

use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    op("MatMul", 1, "T:number, T -> T", matmul),
    op("Gemm", 1, "T:number, T, T? -> T", |node| one(Tensor::new(gemm_shape(node, 0, 1, 2)?))),
    op("Det", 11, "T:float -> T", determinant),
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
    let matrix = |input: usize, flag: &str| {
        let [rows, columns] = node.dims(input)?;
        Ok(if node.flag(flag, false)? { (columns, rows) } else { (rows, columns) })
    };
    let ((rows, a_columns), (b_rows, columns)) = (matrix(a, "transA")?, matrix(b, "transB")?);
    let inner = inner_size(node, a_columns, b_rows)?;
    node.broadcasts_to(c, &[rows, columns], "the bias")?;
    node.performs(|| rows * columns * inner);
    Ok([rows, columns].into_iter().collect())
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
