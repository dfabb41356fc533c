//! Tensors made from sizes and constants.

use crate::support::rows::{computes, gives, needs, refuses};

#[test]
fn a_constant_has_one_value_in_any_form() {
    gives(&[
        ("Constant(value=int8[2, 1]{1, 2})", "int8[2, 1]"),
        ("Constant(value_int=3)", "int64[]"),
        ("Constant(value_ints=[3, 4])", "int64[2]"),
        ("Constant(value_float=1.5)", "float32[]"),
        ("Constant(value_floats=[1.5])", "float32[1]"),
        (r#"Constant(value_string="a")"#, "string[]"),
        (r#"Constant(value_strings=["a", "b"])"#, "string[2]"),
    ]);
    computes(&[("Constant(value_ints=[3, 4])", "[3, 4]"), ("Constant(value_floats=[2.0])", "[2]")]);
    refuses(&[("Constant()", "exactly one value")]);
}

#[test]
fn constant_of_shape_fills() {
    gives(&[
        ("ConstantOfShape(Shape(int8[n, 3]))", "float32[n, 3]"),
        ("ConstantOfShape([], value=bool[1]{true})", "bool[]"),
        ("ConstantOfShape(int64[2])", "float32[~, ~]"),
        ("ConstantOfShape(int64[n])", "float32[...]"),
    ]);
    computes(&[("ConstantOfShape([2], value=int64[1]{7})", "[7, 7]")]);
    needs(&[("ConstantOfShape(Sub(Shape(int8[n]), 3))", "n >= 3")]);
    refuses(&[
        ("ConstantOfShape([2, -1])", "cannot make an axis of size -1"),
        ("ConstantOfShape([2], value=int64[2]{1, 2})", "needs one element"),
    ]);
}

#[test]
fn shape_clamps_its_start_and_end() {
    computes(&[
        ("Shape(int8[n, 3, m], start=1)", "[3, m]"),
        ("Shape(int8[n, 3, m], start=-9, end=-1)", "[n, 3]"),
        ("Shape(int8[n, 3, m], start=2, end=1)", "[]"),
        ("Size(int8[n, 3, m])", "[3*n*m]"),
    ]);
    gives(&[("Shape(int8[...])", "int64[~]"), ("Size(int8[...])", "int64[]")]);
}

#[test]
fn eye_like_takes_a_matrix() {
    gives(&[("EyeLike(int32[n, 3])", "int32[n, 3]"), ("EyeLike(int32[n, 3], dtype=bool)", "bool[n, 3]")]);
    refuses(&[("EyeLike(int32[3])", "needs rank 2")]);
}

#[test]
fn one_hot_inserts_its_depth() {
    gives(&[
        ("OneHot(int64[n, 2], 5, float16[2])", "float16[n, 2, 5]"),
        ("OneHot(int64[n, 2], [5.9], int8[2], axis=0)", "int8[5, n, 2]"),
        ("OneHot(int64[n], int64[], int8[2])", "int8[n, ~]"),
    ]);
    refuses(&[
        ("OneHot(int64[2], -1, int8[2])", "depth of -1"),
        ("OneHot(int64[2], 3, int8[3])", "the off and on values"),
        ("OneHot(int64[2], 3, int8[2], axis=2)", "bad-axis"),
    ]);
}

#[test]
fn random_tensors_have_known_shapes() {
    gives(&[
        ("RandomNormal(shape=[2, 3])", "float32[2, 3]"),
        ("RandomUniform(shape=[2], dtype=float64)", "float64[2]"),
        ("RandomNormalLike(float16[n])", "float16[n]"),
        ("RandomUniformLike(int8[n], dtype=float32)", "float32[n]"),
        ("Bernoulli(float32[n], dtype=bool)", "bool[n]"),
        ("Multinomial(float32[n, 9], sample_size=4)", "int32[n, 4]"),
    ]);
    refuses(&[
        ("RandomNormal()", "lacks the attribute `shape`"),
        ("RandomUniform(shape=[-1])", "cannot make the shape [-1]"),
        ("Multinomial(float32[9])", "needs rank 2"),
    ]);
}
