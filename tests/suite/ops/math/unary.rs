//! Operators that keep their input's shape.

use crate::support::rows::{gives, lays_out, refuses};

const ON_FLOATS: &str = "Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Exp Expm1 Floor Gelu \
    HardSigmoid HardSwish LeakyRelu Log Log1p Mish Reciprocal Round Selu Sigmoid Sin Sinh Softplus Softsign \
    Sqrt Swish Tan Tanh ThresholdedRelu";

#[test]
fn functions_of_floats_refuse_integers() {
    for op in ON_FLOATS.split(' ') {
        gives(&[(&format!("{op}(float16[n, 3])"), "float16[n, 3]")]);
        refuses(&[(&format!("{op}(int64[2])"), "dtype-mismatch")]);
    }
}

#[test]
fn functions_of_numbers_refuse_bools() {
    for op in ["Abs", "Neg", "Relu", "Sign", "Erf", "Shrink", "BitwiseNot"] {
        gives(&[(&format!("{op}(int32[n, 3])"), "int32[n, 3]")]);
        refuses(&[(&format!("{op}(bool[2])"), "dtype-mismatch")]);
    }
}

#[test]
fn predicates_give_bools() {
    gives(&[
        ("IsNaN(float32[n])", "bool[n]"),
        ("IsInf(float64[])", "bool[]"),
        ("Not(bool[...])", "bool[...]"),
    ]);
}

#[test]
fn the_result_of_a_view_is_row_major() {
    lays_out(&[("Relu(Transpose(float32[n, 3]))", "[n, 1] + 0")]);
}

#[test]
fn gelu_knows_its_approximations() {
    refuses(&[(r#"Gelu(float32[2], approximate="fast")"#, "none of none, tanh")]);
}

#[test]
fn the_default_axis_changed_at_opset_13() {
    for op in ["Softmax", "LogSoftmax", "Hardmax"] {
        gives(&[(&format!("{op}(float32[n])"), "float32[n]")]);
        refuses(&[(&format!("opset 11; {op}(float32[n])"), "has axis 1, which is out of range for rank 1")]);
    }
}

#[test]
fn running_totals_need_one_axis() {
    gives(&[
        ("CumSum(float32[n, 3], -1)", "float32[n, 3]"),
        ("CumProd(float32[n, 3], int64[])", "float32[n, 3]"),
        ("LogCumSumExp(float32[n, 3], axis=1)", "float32[n, 3]"),
    ]);
    refuses(&[("CumSum(float32[2], 1)", "bad-axis"), ("CumSum(float32[2], [0, 0])", "needs one element")]);
}

#[test]
fn dropouts_mask_became_bool_at_opset_10() {
    gives(&[
        ("opset 7; y, mask = Dropout(float32[n])", "float32[n], float32[n]"),
        ("y, mask = Dropout(float32[n], 0.5, true)", "float32[n], bool[n]"),
    ]);
    refuses(&[("Dropout(float32[2], float32[2])", "needs one element")]);
}

#[test]
fn trilu_takes_matrices() {
    gives(&[("Trilu(bool[b, n, m], 1)", "bool[b, n, m]")]);
    refuses(&[("Trilu(bool[3])", "at least 2 axes"), ("Trilu(bool[3, 3], [1, 2])", "needs one element")]);
}
