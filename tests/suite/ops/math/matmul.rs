//! Matrix products.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn matmul_broadcasts_batches_and_drops_the_axis_of_a_vector() {
    gives(&[
        ("MatMul(float32[b, 1, n, 3], float32[h, 3, m])", "float32[b, h, n, m]"),
        ("MatMul(float32[3], float32[b, 3, m])", "float32[b, m]"),
        ("MatMul(float32[n, 3], float32[3])", "float32[n]"),
        ("MatMul(int32[3], int32[3])", "int32[]"),
    ]);
    needs(&[("MatMul(float32[n, k], float32[3, 4])", "k == 3")]);
    refuses(&[
        ("MatMul(float32[n, 384], float32[380, 4])", "cannot multiply 384 columns by 380 rows"),
        ("MatMul(float32[n, 1], float32[3, 4])", "shape-mismatch"),
        ("MatMul(float32[2, n, 3], float32[5, 3, 4])", "cannot broadcast"),
        ("MatMul(float32[], float32[1])", "cannot multiply a scalar"),
    ]);
}

#[test]
fn gemm_transposes_and_adds_a_bias() {
    gives(&[
        ("Gemm(float32[n, 3], float32[3, 4])", "float32[n, 4]"),
        ("Gemm(float32[3, n], float32[4, 3], float32[4], transA=1, transB=1)", "float32[n, 4]"),
        ("opset 13; Gemm(float32[...], float32[3, 4])", "float32[~, 4]"),
        ("opset 29; Gemm(float32[2, 3, n], float32[3, 4], float32[4], transA=1)", "float32[2, n, 4]"),
        ("opset 29; Gemm(float32[3], float32[4, 3], transA=1, transB=1)", "float32[4]"),
    ]);
    refuses(&[
        ("Gemm(float32[n, 3], float32[4, 3])", "cannot multiply 3 columns by 4 rows"),
        ("Gemm(float32[1, 3], float32[3, 4], float32[2, 4])", "cannot broadcast the bias"),
        ("opset 13; Gemm(float32[2, 2, 3], float32[3, 4])", "needs rank 2"),
    ]);
}

#[test]
fn det_takes_square_matrices() {
    gives(&[("Det(float32[b, n, n])", "float32[b]")]);
    refuses(&[("Det(float32[2, 3])", "rows and columns"), ("Det(float32[2])", "at least 2 axes")]);
}
