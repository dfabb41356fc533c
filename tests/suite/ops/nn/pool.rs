//! Pooling.

use crate::support::rows::{gives, needs, refuses, warns};

#[test]
fn windows_are_counted() {
    gives(&[
        (
            "y, i = MaxPool(float32[n, c, h, w], kernel_shape=[2, 3], strides=[2, 2], pads=[0, 1, 0, 1])",
            "float32[n, c, h // 2, (w + 1) // 2], int64[n, c, h // 2, (w + 1) // 2]",
        ),
        (
            "AveragePool(float32[1, 1, t], kernel_shape=[2], strides=[2], ceil_mode=1)",
            "float32[1, 1, (t + 1) // 2]",
        ),
        ("LpPool(float32[1, 1, 9], kernel_shape=[2], dilations=[3])", "float32[1, 1, 6]"),
        (
            r#"MaxPool(uint8[1, 1, t], kernel_shape=[3], strides=[2], auto_pad="SAME_UPPER")"#,
            "uint8[1, 1, (t + 1) // 2]",
        ),
    ]);
}

#[test]
fn a_last_window_in_the_padding_is_dropped_from_opset_22() {
    gives(&[(
        "opset 17; MaxPool(float32[1, 1, 5], kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1)",
        "float32[1, 1, 3]",
    )]);
    warns(&[(
        "opset 17; MaxPool(float32[1, 1, 5], kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1)",
        "runtimes-differ",
    )]);
    gives(&[(
        "opset 22; MaxPool(float32[1, 1, 5], kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1)",
        "float32[1, 1, 2]",
    )]);
    warns(&[(
        "opset 22; MaxPool(float32[1, 1, t], kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1)",
        "",
    )]);
    warns(&[(
        "opset 17; MaxPool(float32[1, 1, 6], kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1)",
        "",
    )]);
    warns(&[("opset 17; MaxPool(float32[1, 1, t], kernel_shape=[3], strides=[2], ceil_mode=1)", "")]);
}

#[test]
fn automatic_padding_warns_where_runtimes_differ() {
    gives(&[(
        r#"MaxPool(float32[1, 1, 5], kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1)"#,
        "float32[1, 1, 2]",
    )]);
    warns(&[(
        r#"MaxPool(float32[1, 1, 5], kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1)"#,
        "runtimes-differ",
    )]);
    warns(&[(
        r#"MaxPool(float32[1, 1, 6], kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1)"#,
        "",
    )]);
    warns(&[(
        r#"MaxPool(float32[1, 1, 9], kernel_shape=[2], dilations=[2], auto_pad="SAME_UPPER")"#,
        "runtimes-differ",
    )]);
    let gapped =
        r#"MaxPool(float32[1, 1, 2], kernel_shape=[1], strides=[3], auto_pad="SAME_LOWER", ceil_mode=1)"#;
    warns(&[
        (&format!("opset 18; {gapped}"), "kernel-refuses, runtimes-differ"),
        (&format!("opset 22; {gapped}"), "kernel-refuses"),
    ]);
}

#[test]
fn a_window_a_little_too_large_gives_an_empty_axis() {
    gives(&[("MaxPool(float32[1, 1, 1], kernel_shape=[2], strides=[2])", "float32[1, 1, 0]")]);
    warns(&[("MaxPool(float32[1, 1, 1], kernel_shape=[2], strides=[2])", "runtimes-differ")]);
    warns(&[("MaxPool(float32[1, 1, t], kernel_shape=[2], strides=[2])", "")]);
    gives(&[("MaxPool(float32[1, 1, 2], kernel_shape=[5], strides=[2])", "float32[1, 1, 0]")]);
    needs(&[("AveragePool(float32[1, 1, t], kernel_shape=[7])", "t >= 6")]);
    refuses(&[("MaxPool(float32[1, 1, 1], kernel_shape=[3])", "cannot fit a window of 3")]);
}

#[test]
fn pooling_checks_its_operands() {
    refuses(&[
        ("MaxPool(float32[1, 1, 4])", "lacks the attribute `kernel_shape`"),
        ("MaxPool(float32[1, 1, 4, 4], kernel_shape=[2])", "needs rank 3"),
        ("MaxPool(float32[1, 1, 4], kernel_shape=[0])", "`kernel_shape` of at least 1"),
        ("AveragePool(int32[1, 1, 4], kernel_shape=[2])", "dtype-mismatch"),
    ]);
}

#[test]
fn global_pools_leave_one_pixel() {
    gives(&[
        ("GlobalAveragePool(float32[n, c, h, w])", "float32[n, c, 1, 1]"),
        ("GlobalMaxPool(float32[0, 3, 0])", "float32[0, 3, 1]"),
        ("GlobalLpPool(float32[2, 3, 4, 5, 6])", "float32[2, 3, 1, 1, 1]"),
    ]);
    refuses(&[
        ("GlobalAveragePool(float32[2, 3, 0])", "cannot pool an empty image"),
        ("GlobalMaxPool(float32[2, 3])", "at least 3 axes"),
    ]);
}

#[test]
fn unpooling_covers_the_windows() {
    gives(&[
        ("MaxUnpool(float32[n, 1, t], int64[n, 1, t], kernel_shape=[2], strides=[2])", "float32[n, 1, 2*t]"),
        (
            "MaxUnpool(float32[1, 1, 2], int64[1, 1, 2], [1, 1, 5], kernel_shape=[2], strides=[2])",
            "float32[1, 1, 5]",
        ),
    ]);
    refuses(&[("MaxUnpool(float32[1, 1, 2], int64[1, 1, 3], kernel_shape=[2])", "the indices")]);
}

#[test]
fn quantized_pools_may_have_channels_last() {
    gives(&[
        (
            "com.microsoft::NhwcMaxPool(uint8[n, 8, 6, 3], kernel_shape=[2, 2], strides=[2, 2])",
            "uint8[n, 4, 3, 3]",
        ),
        (
            "com.microsoft::QLinearAveragePool(uint8[n, 5, 3], float32[], uint8[], float32[], uint8[], \
             kernel_shape=[3], strides=[3], pads=[1, 1], ceil_mode=1, channels_last=1)",
            "uint8[n, 2, 3]",
        ),
        (
            "com.microsoft::QLinearGlobalAveragePool(uint8[n, h, w, 3], float32[], uint8[], float32[], \
             uint8[], channels_last=1)",
            "uint8[n, 1, 1, 3]",
        ),
    ]);
}
