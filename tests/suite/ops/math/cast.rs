//! Changing dtypes.

use crate::support::rows::{computes, gives, refuses};

#[test]
fn cast_reaches_the_smallest_dtypes() {
    for dtype in ["bool", "string", "bfloat16", "float8e5m2fnuz", "float4e2m1", "uint4", "int2"] {
        gives(&[(&format!("Cast(float32[n, 3], to={dtype})"), &format!("{dtype}[n, 3]"))]);
    }
    gives(&[(r#"opset 1; Cast(int32[n], to="DOUBLE")"#, "float64[n]")]);
    refuses(&[("Cast(float32[2])", "needs a dtype"), ("Cast(float32[2], to=99)", "which is no dtype")]);
}

#[test]
fn cast_like_takes_only_the_dtype() {
    gives(&[("CastLike(float32[n], int8[2, 2])", "int8[n]")]);
}

#[test]
fn bit_cast_keeps_the_width() {
    gives(&[("BitCast(float32[n], to=int32)", "int32[n]")]);
    refuses(&[("BitCast(float32[2], to=int64)", "cannot read the bits of float32 as int64")]);
}

#[test]
fn elements_are_followed_only_where_the_dtype_holds_them() {
    computes(&[
        ("Cast(s, to=int32)", "[n, m]"),
        ("Cast(s, to=float32)", "[n, m]"),
        ("Cast(s, to=bool)", "[1, 1]"),
        ("Cast(n, to=uint8)", "[~]"),
        ("Cast(n, to=float16)", "[~]"),
        ("Cast(Min(n, 200), to=uint8)", "[min(n, 200)]"),
        ("Cast(16777217, to=float32)", "[16777216]"),
        ("Neg(Cast([-2.7, -0.5], to=int64))", "[2, 0]"),
    ]);
}
