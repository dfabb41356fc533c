//! Resize and Upsample.

use crate::support::rows::{gives, refuses, warns};

#[test]
fn scales_give_formulas() {
    gives(&[
        ("Resize(float32[n, h, w], _, [1.0, 2.0, 0.5])", "float32[n, 2*h, w // 2]"),
        ("Resize(float32[h, w], _, [1.5, 0.6])", "float32[3*h // 2, 3*w // 5]"),
        ("Resize(float32[n, h, w], _, [3.0], axes=[-1])", "float32[n, h, 3*w]"),
        ("Resize(float32[1, 4], _, [0.5, 0.5])", "float32[0, 2]"),
        ("opset 10; Resize(float32[h], [4.0])", "float32[4*h]"),
    ]);
}

#[test]
fn a_scale_just_below_its_fraction_misses_whole_products() {
    gives(&[("Resize(float32[10], _, [0.7])", "float32[6]")]);
    warns(&[("Resize(float32[10], _, [0.7])", "runtimes-differ")]);
    warns(&[("Resize(float32[11], _, [0.7])", "")]);
    gives(&[("Resize(float32[t], _, [0.7])", "float32[(7*t - 1) // 10]")]);
    warns(&[("Resize(float32[t], _, [0.7])", "runtimes-differ")]);
    warns(&[("Resize(float32[h, w], _, [2.0, 0.6])", "")]);
}

#[test]
fn a_rounded_quotient_of_sizes_is_not_followed() {
    gives(&[
        ("input x: float32[t]; Resize(x, _, Div([7.0], Cast(Shape(x), to=float32)))", "float32[~]"),
        (
            "input x: float32[3]; input y: float32[t]; Resize(x, _, Cast(Shape(y), to=float32))",
            "float32[3*t]",
        ),
    ]);
}

#[test]
fn sizes_are_taken_as_they_are() {
    gives(&[
        ("input y: float32[a, b]; Resize(float32[h, w], _, _, Shape(y))", "float32[a, b]"),
        ("opset 11; Resize(float32[h, w], float32[0]{}, float32[0]{}, [3, 4])", "float32[3, 4]"),
        ("Resize(float32[n, h, w], _, _, [5, 6], axes=[2, 1])", "float32[n, 6, 5]"),
        ("Resize(float32[...], _, _, [5, 6])", "float32[5, 6]"),
        ("Resize(float32[n, h], _, _, int64[1], axes=[1])", "float32[n, ~]"),
    ]);
}

#[test]
fn the_aspect_ratio_can_be_kept() {
    gives(&[
        (r#"Resize(float32[4, 6], _, _, [8, 8], keep_aspect_ratio_policy="not_larger")"#, "float32[5, 8]"),
        (r#"Resize(float32[4, 6], _, _, [0, 3], keep_aspect_ratio_policy="not_smaller")"#, "float32[2, 3]"),
        (r#"Resize(float32[4, 6], _, _, [7, 7], keep_aspect_ratio_policy="not_smaller")"#, "float32[7, 11]"),
    ]);
}

#[test]
fn cropping_scales_the_region_of_interest() {
    gives(&[(
        r#"Resize(float32[8], [0.25, 0.75], [2.0], coordinate_transformation_mode="tf_crop_and_resize")"#,
        "float32[8]",
    )]);
    warns(&[(
        r#"Resize(float32[8], [0.25, 0.75], [2.0], coordinate_transformation_mode="tf_crop_and_resize")"#,
        "runtimes-differ",
    )]);
    warns(&[(
        r#"Resize(float32[8], [0.0, 1.0], [2.0], coordinate_transformation_mode="tf_crop_and_resize")"#,
        "",
    )]);
    gives(&[("Resize(float32[8], [0.25, 0.75], [2.0])", "float32[16]")]);
}

#[test]
fn resize_checks_its_operands() {
    refuses(&[
        ("Resize(float32[2, 2])", "neither scales nor sizes"),
        ("Resize(float32[2], _, [2.0], [4])", "scales beside sizes"),
        ("Resize(float32[2, 2], _, [2.0])", "element count of 2 for the scales"),
        ("Resize(float32[2], _, [-1.0])", "positive scales"),
        ("Resize(float32[2], _, _, [-1])", "axis of size -1"),
        ("Resize(float32[0], _, _, [2])", "cannot resize an axis of 0 to 2"),
        ("Resize(float32[2], _, [2.0], axes=[1])", "bad-axis"),
        (r#"Resize(float32[2], _, [2.0], mode="area")"#, "bad-attribute"),
    ]);
}

#[test]
fn upsample_takes_scales_three_ways() {
    gives(&[
        (
            "opset 6; Upsample(float32[n, c, h, w], height_scale=2.0, width_scale=3.0)",
            "float32[n, c, 2*h, 3*w]",
        ),
        ("opset 7; Upsample(float32[n, h], scales=[1.0, 2.0])", "float32[n, 2*h]"),
        ("opset 9; Upsample(float32[n, 5], [1.0, 2.5])", "float32[n, 12]"),
    ]);
    refuses(&[
        ("opset 9; Upsample(float32[4], [0.5])", "scales of at least 1"),
        ("opset 7; Upsample(float32[4], scales=[1.0, 2.0])", "rank-mismatch"),
    ]);
}
