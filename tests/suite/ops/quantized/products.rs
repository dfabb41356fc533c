//! Quantized and fused matrix products.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn integer_products_have_zero_points_per_row_or_column() {
    gives(&[
        ("MatMulInteger(uint8[n, t, 3], int8[3, 4], uint8[], int8[4])", "int32[n, t, 4]"),
        ("MatMulInteger(uint8[n, 2, 3], uint8[n, 3, 4], uint8[n, 2, 1], uint8[n, 1, 4])", "int32[n, 2, 4]"),
        (
            "QLinearMatMul(uint8[n, 3], float32[], uint8[], int8[3, 4], float32[4], int8[4], float32[], \
             int8[])",
            "int8[n, 4]",
        ),
    ]);
    refuses(&[
        ("MatMulInteger(uint8[2, 3], uint8[4, 4])", "shape-mismatch"),
        ("MatMulInteger(uint8[2, 3], uint8[3, 4], _, uint8[3])", "1 or 4"),
        ("MatMulInteger(float32[2, 3], uint8[3, 4])", "dtype-mismatch"),
    ]);
}

#[test]
fn fused_integer_products_give_floats() {
    gives(&[
        (
            "com.microsoft::MatMulIntegerToFloat(uint8[n, 3], int8[3, 4], float32[], float32[4], uint8[], \
             int8[4], float32[4])",
            "float32[n, 4]",
        ),
        (
            "com.microsoft::DynamicQuantizeMatMul(float32[n, t, 3], int8[3, 4], float32[1], _, float32[4])",
            "float32[n, t, 4]",
        ),
    ]);
    refuses(&[
        ("com.microsoft::DynamicQuantizeMatMul(float32[2, 3], int8[3, 4], float32[3])", "needs a scale"),
        (
            "com.microsoft::DynamicQuantizeMatMul(float32[2, 3], int8[3, 4], float32[], _, float32[3])",
            "the bias",
        ),
    ]);
}

#[test]
fn blocked_weights_have_their_sizes_as_attributes() {
    gives(&[(
        "com.microsoft::MatMulNBits(float32[n, t, 40], uint8[6, 3, 8], float32[18], uint8[12], K=40, \
             N=6, bits=4, block_size=16)",
        "float32[n, t, 6]",
    )]);
    needs(&[(
        "com.microsoft::MatMulNBits(float32[n, k], uint8[6, 2, 8], float32[6, 2], K=32, N=6, \
             block_size=16)",
        "k == 32",
    )]);
    refuses(&[(
        "com.microsoft::MatMulNBits(float32[n, 32], uint8[6, 2, 16], float32[12], K=32, N=6, \
             block_size=16)",
        "needs [6, 2, 8]",
    )]);
    gives(&[
        (
            "com.microsoft::MatMulBnb4(float32[n, 32], uint8[96], float32[12], K=32, N=6, block_size=16, \
             quant_type=1)",
            "float32[n, 6]",
        ),
        (
            "com.microsoft::MatMulBnb4(float32[n, 6], uint8[96], float32[12], K=32, N=6, block_size=16, \
             quant_type=1, transB=0)",
            "float32[n, 32]",
        ),
    ]);
    refuses(&[(
        "com.microsoft::MatMulBnb4(float32[n, 32], uint8[95], float32[12], K=32, N=6, block_size=16, \
             quant_type=1)",
        "needs 96 packed bytes",
    )]);
}

#[test]
fn fused_products_transpose_their_operands() {
    gives(&[
        ("com.microsoft::FusedMatMul(float32[n, t, 8], float32[n, s, 8], transB=1)", "float32[n, t, s]"),
        (
            "com.microsoft::FusedMatMul(float32[t, a, b, 8], float32[8, a, b, s], transBatchA=1, \
             transBatchB=1)",
            "float32[a, b, t, s]",
        ),
        ("com.microsoft::FusedMatMul(float32[3], float32[3, 2], transA=1)", "float32[2]"),
    ]);
    refuses(&[(
        "com.microsoft::FusedMatMul(float32[2, 3], float32[3, 2], transBatchA=1)",
        "at least 3 axes",
    )]);
    gives(&[(
        r#"com.microsoft::FusedGemm(float32[n, 3], float32[4, 3], float32[4], transB=1, activation="Relu")"#,
        "float32[n, 4]",
    )]);
}

#[test]
fn qgemm_is_quantized_only_with_an_output_zero_point() {
    gives(&[
        (
            "com.microsoft::QGemm(uint8[n, 3], float32[], uint8[], int8[4, 3], float32[4], int8[4], \
             int32[4], transB=1)",
            "float32[n, 4]",
        ),
        (
            "com.microsoft::QGemm(uint8[n, 3], float32[], uint8[], int8[3, 4], float32[], int8[], _, \
             float32[], uint8[])",
            "uint8[n, 4]",
        ),
    ]);
    refuses(&[(
        "com.microsoft::QGemm(uint8[n, 3], float32[], uint8[], int8[3, 4], float32[3], int8[])",
        "1 or 4",
    )]);
}
