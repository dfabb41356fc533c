//! Sizes that pass through tensors as their elements.

use crate::support::{infer_with, rows::computes};

#[test]
fn integers_give_formulas() {
    computes(&[
        ("Add(s, [1, 2])", "[n + 1, m + 2]"),
        ("Sub(Mul(n, 3), n)", "[2*n]"),
        ("Div(s, 2)", "[n // 2, m // 2]"),
        ("Mod(n, 4)", "[n % 4]"),
        ("Pow(n, 2)", "[n*n]"),
        ("Sum(n, m, 1)", "[n + m + 1]"),
        ("Max(Min(n, 8), 1)", "[min(n, 8)]"),
        ("Clip(n, 0, 8)", "[min(n, 8)]"),
        ("Abs(Neg(n))", "[n]"),
        ("Relu(Sub(n, 3))", "[max(n - 3, 0)]"),
        ("Sign(n)", "[1]"),
        ("CumSum(s, 0)", "[n, n + m]"),
        ("CumSum(s, 0, exclusive=1)", "[0, n]"),
    ]);
}

#[test]
fn division_truncates_and_mod_follows_the_divisor() {
    computes(&[
        ("Neg(Div([-7, 7], [2, -2]))", "[3, 3]"),
        ("Neg(Div(Neg(n), 2))", "[n // 2]"),
        ("Mod(-7, 3)", "[2]"),
        ("Neg(Mod(7, -3))", "[2]"),
        ("Neg(Mod(-7, 3, fmod=1))", "[1]"),
    ]);
}

#[test]
fn what_is_undefined_or_wraps_is_unknown() {
    computes(&[
        ("Div(n, 0)", "[~]"),
        ("Add(9223372036854775807, 1)", "[~]"),
        ("Add(uint8[]{200}, uint8[]{100})", "[~]"),
    ]);
}

#[test]
fn conditions_choose() {
    computes(&[
        ("Where(Equal(Concat(s, [-1], axis=0), -1), 1, Concat(s, [-1], axis=0))", "[n, m, 1]"),
        ("Where(Greater(n, 4), 2, 3)", "[2 if n >= 5 else 3]"),
        ("And(GreaterOrEqual(n, 1), Not(Less(m, 1)))", "[1]"),
        ("Or(LessOrEqual(n, 0), Xor(true, true))", "[0]"),
        ("Where(bool[], n, n)", "[n]"),
        ("Where(bool[], n, m)", "[~]"),
    ]);
}

#[test]
fn floats_are_followed_while_they_are_exact() {
    computes(&[
        ("Floor(Mul(Cast(n, to=float32), 1.5))", "[3*n // 2]"),
        ("Ceil(Div(Cast(n, to=float32), 3.0))", "[(n + 2) // 3]"),
        ("Sqrt(Round(16.5))", "[4]"),
        ("Reciprocal(0.25)", "[4]"),
        ("Mul(Cast(n, to=float32), 0.1)", "[~]"),
        ("Mul(Div(Cast(n, to=float32), 49.0), 49.0)", "[~]"),
    ]);
}

#[test]
fn floats_are_reduced_where_the_order_cannot_matter() {
    computes(&[
        ("ReduceMax(Cast(s, to=float32))", "[max(n, m)]"),
        ("ReduceMin([2.5, 7.25, 3.0])", "[2]"),
        ("ReduceProd(Cast(s, to=float32))", "[n*m]"),
        ("ReduceSum(float32[2, 2]{1, 2, 3, 4}, [0])", "[4, 6]"),
        ("ReduceSum([16777216.0, 1.0, 1.0])", "[~]"),
        ("ReduceSum([0.1, 0.7, 0.2])", "[~]"),
    ]);
}

#[test]
fn a_float_is_followed_to_the_bit_or_not_at_all() {
    computes(&[
        ("Less(Reciprocal(Ceil(-0.5)), 0.0)", "[1]"),
        ("Less(Reciprocal(Abs(Neg(0.0))), 0.0)", "[0]"),
        ("Less(Reciprocal(Min(0.0, Neg(0.0))), 0.0)", "[~]"),
        // 2^60 + 2^36 + 1, just above the middle between two floats.
        ("Greater(Cast(1152921573326323713, to=float32), Cast(1152921504606846976, to=float32))", "[1]"),
        ("Add(Cast(1024, to=float16), Cast(1, to=float16))", "[1025]"),
        ("Add(Cast(2048, to=float16), Cast(1, to=float16))", "[~]"),
    ]);
}

/// Brings the short side to 800 unless the long one passes 1333, and pads to multiples of 32.
const DETECTOR: &str = "input image: float32[1, 3, height, width]
    sides = Cast(Shape(image, start=2), to=float32)
    scale = Min(Mul(Reciprocal(ReduceMin(sides)), 800.0), Mul(Reciprocal(ReduceMax(sides)), 1333.0))
    resized = Resize(image, _, _, Concat([1, 3], Cast(Floor(Mul(sides, scale)), to=int64), axis=0))
    size = Shape(resized, start=2)
    largest = ReduceMax(Cast(Unsqueeze(size, [0]), to=float32), [0], keepdims=0)
    rounded = Cast(Mul(Ceil(Div(largest, 32.0)), 32.0), to=int64)
    padded = Pad(resized, Concat([0, 0, 0, 0, 0, 0], Sub(rounded, size), axis=0))
    output resized; output padded";

/// The sizes are those of ONNX Runtime. Exact arithmetic would give 800 in the second row.
#[test]
fn a_detector_resizes_and_pads_a_fixed_image_to_numbers() {
    for (image, outputs) in [
        ("480x640", "float32[1, 3, 800, 1066], float32[1, 3, 800, 1088]"),
        ("425x640", "float32[1, 3, 799, 1204], float32[1, 3, 800, 1216]"),
    ] {
        let report = infer_with(DETECTOR, &["--shape", &format!("image=1x3x{image}")]);
        assert_eq!(report.outputs(), outputs);
        assert_eq!(assumed(&report.json), "");
    }
}

fn assumed(report: &serde_json::Value) -> String {
    let all = report["assumptions"].as_array().into_iter().flatten();
    all.map(|x| x["condition"].as_str().unwrap()).collect::<Vec<_>>().join("; ")
}

#[test]
fn an_assumption_that_bounds_prove_is_left_out() {
    let assumes = |calls: &str| {
        assumed(
            &infer_with(&format!("input x: float32[n, m]; s = Shape(x); n = Gather(s, 0); {calls}"), &[])
                .json,
        )
    };
    assert_eq!(assumes("Cast(Div(n, Div(Add(n, 3), 4)), to=int32)"), "");
    assert_eq!(assumes("a = Cast(ReduceMin(s), to=int32); b = Cast(n, to=float32)"), "n <= 16777216");
    assert_eq!(assumes("a = Cast(Mul(n, n), to=int32); b = Cast(n, to=float32)").matches("<=").count(), 2);
    // A limit that is found through the cast does not prove the cast harmless.
    let limited = "Gather(float32[512], Range(int32[]{0}, Cast(n, to=int32), int32[]{1}))";
    assert_eq!(assumes(limited), "n <= 2147483647");
}
