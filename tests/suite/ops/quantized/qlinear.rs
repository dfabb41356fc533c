//! ONNX Runtime's operators on 8-bit tensors.

use crate::support::rows::{gives, refuses};

#[test]
fn elementwise_operators_broadcast() {
    gives(&[
        (
            "com.microsoft::QLinearAdd(uint8[n, 1, 4], float32[], uint8[], uint8[t, 1], float32[], \
             uint8[], float32[], uint8[])",
            "uint8[n, t, 4]",
        ),
        (
            "com.microsoft::QLinearWhere(bool[n, 1], uint8[3], float32[], uint8[], uint8[], float32[], \
             uint8[], float32[], uint8[])",
            "uint8[n, 3]",
        ),
        (
            "com.microsoft::QLinearSigmoid(com.microsoft::QLinearLeakyRelu(uint8[n], float32[], _, \
             float32[]), float32[], uint8[], float32[], uint8[])",
            "uint8[n]",
        ),
    ]);
    refuses(&[
        (
            "com.microsoft::QLinearMul(uint8[2], float32[], uint8[], uint8[3], float32[], uint8[], \
             float32[], uint8[])",
            "cannot broadcast",
        ),
        (
            "com.microsoft::QLinearSigmoid(uint8[2], float32[2], uint8[], float32[], uint8[])",
            "scale or zero point",
        ),
    ]);
}

#[test]
fn operators_along_axes() {
    gives(&[(
        "com.microsoft::QLinearSoftmax(uint8[n, 3], float32[], uint8[], float32[], uint8[], axis=1)",
        "uint8[n, 3]",
    )]);
    refuses(&[(
        "com.microsoft::QLinearSoftmax(uint8[n, 3], float32[], uint8[], float32[], uint8[], axis=2)",
        "bad-axis",
    )]);
    gives(&[
        (
            "com.microsoft::QLinearReduceMean(uint8[n, 3, t], float32[], uint8[], float32[], uint8[], \
             axes=[-1], keepdims=0)",
            "uint8[n, 3]",
        ),
        (
            "com.microsoft::QLinearConcat(float32[], uint8[], uint8[n, a], float32[], uint8[], uint8[n, \
             2], float32[], uint8[], axis=1)",
            "uint8[n, a + 2]",
        ),
    ]);
    refuses(&[(
        "com.microsoft::QLinearConcat(float32[], uint8[], uint8[n, a], float32[], axis=1)",
        "bad-arity",
    )]);
}
