//! Convolutions.

use crate::support::rows::{gives, needs, refuses, warns};

#[test]
fn strides_pads_and_dilations_shape_the_output() {
    gives(&[
        (
            "Conv(float32[n, 3, h, w], float32[8, 3, 7, 7], float32[8], strides=[2, 2], pads=[3, 3, 3, 3])",
            "float32[n, 8, (h + 1) // 2, (w + 1) // 2]",
        ),
        (
            "Conv(float32[1, 4, t], float32[6, 2, 3], group=2, dilations=[4], pads=[1, 0])",
            "float32[1, 6, t - 7]",
        ),
        (
            r#"Conv(float32[1, 1, t], float32[1, 1, 5], strides=[3], auto_pad="SAME_LOWER")"#,
            "float32[1, 1, (t + 2) // 3]",
        ),
        (
            r#"Conv(float32[0, 1, 4, 5, 6], float32[2, 1, 2, 2, 2], auto_pad="VALID")"#,
            "float32[0, 2, 3, 4, 5]",
        ),
        ("Conv(float32[1, 1, 0], float32[1, 1, 1], pads=[1, 1])", "float32[1, 1, 2]"),
    ]);
}

#[test]
fn strided_convolutions_fold_into_one_division() {
    gives(&[(
        "weight k: float32[1, 1, 3]; Conv(Conv(Conv(float32[1, 1, t], k, strides=[2], pads=[1, 1]), \
             k, strides=[2], pads=[1, 1]), k, strides=[2], pads=[1, 1])",
        "float32[1, 1, (t + 7) // 8]",
    )]);
}

#[test]
fn the_window_must_fit() {
    needs(&[
        ("Conv(float32[1, 1, t], float32[1, 1, 10], strides=[5])", "t >= 10"),
        ("Conv(float32[1, c, 4], float32[4, 3, 1], group=2)", "c == 6"),
    ]);
    refuses(&[(
        "Conv(float32[1, 1, 4], float32[1, 1, 5])",
        "cannot fit a window of 5 into a padded axis of 4",
    )]);
}

#[test]
fn an_unknown_rank_comes_from_the_other_operand() {
    gives(&[
        ("input x: float32[...]; Shape(Conv(x, float32[8, 3, 3, 3]))", "int64[4]"),
        ("Conv(float32[n, 3, 9], float32[...], kernel_shape=[3])", "float32[n, ~, 7]"),
    ]);
}

#[test]
fn convolution_checks_its_operands() {
    refuses(&[
        ("Conv(float32[1, 4, 8], float32[2, 3, 3])", "has weights for 3 channels, but gets 4"),
        ("Conv(float32[1, 4, 8], float32[3, 2, 3], group=2)", "the number of filters to be a multiple of 2"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3], float32[3])", "needs [2] for the bias"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3, 3])", "rank-mismatch"),
        ("Conv(float32[1, 1], float32[2, 1])", "at least 3 axes"),
        ("Conv(float32[1, 1, 8], float16[2, 1, 3])", "dtype-mismatch"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3], kernel_shape=[2])", "`kernel_shape` and the weights"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3], strides=[0])", "`strides` of at least 1"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3], pads=[1])", "`pads` of length 2"),
        ("Conv(float32[1, 1, 8], float32[2, 1, 3], dilations=[])", "`dilations` of length 1"),
        (
            r#"Conv(float32[1, 1, 8], float32[2, 1, 3], pads=[1, 1], auto_pad="VALID")"#,
            "both `pads` and `auto_pad`",
        ),
        (r#"Conv(float32[1, 1, 8], float32[2, 1, 3], auto_pad="SAME")"#, "bad-attribute"),
    ]);
}

#[test]
fn transposed_convolution_grows_its_input() {
    gives(&[
        (
            "ConvTranspose(float32[n, 4, t], float32[4, 3, 4], float32[6], group=2, strides=[2], pads=[1, 1])",
            "float32[n, 6, 2*t]",
        ),
        (
            "ConvTranspose(float32[1, 1, t], float32[1, 1, 3], strides=[2], output_padding=[1], \
             dilations=[2])",
            "float32[1, 1, 2*t + 4]",
        ),
        (
            r#"ConvTranspose(float32[1, 1, t], float32[1, 1, 3], strides=[2], auto_pad="SAME_UPPER")"#,
            "float32[1, 1, 2*t]",
        ),
        (
            "ConvTranspose(float32[1, 1, 4], float32[1, 1, 3], strides=[2], output_shape=[1, 1, 10])",
            "float32[1, 1, 10]",
        ),
    ]);
    needs(&[
        ("ConvTranspose(float32[1, 1, t], float32[1, 1, 3], strides=[2], output_shape=[10])", "t >= 4"),
        ("ConvTranspose(float32[1, 1, t], float32[1, 1, 2], pads=[1, 1])", "t >= 2"),
    ]);
    refuses(&[
        ("ConvTranspose(float32[1, 2, 4], float32[3, 1, 3])", "equal channels"),
        (
            "ConvTranspose(float32[1, 1, 4], float32[1, 1, 3], strides=[2], output_padding=[2])",
            "`output_padding` below 2",
        ),
        (
            "ConvTranspose(float32[1, 1, 4], float32[1, 1, 3], output_shape=[4, 4])",
            "`output_shape` of length 1",
        ),
    ]);
}

#[test]
fn same_padding_warns_where_runtimes_differ() {
    gives(&[(
        r#"ConvTranspose(float32[1, 1, 4], float32[1, 1, 2], strides=[3], auto_pad="SAME_UPPER")"#,
        "float32[1, 1, 12]",
    )]);
    warns(&[(
        r#"ConvTranspose(float32[1, 1, 4], float32[1, 1, 2], strides=[3], auto_pad="SAME_UPPER")"#,
        "runtimes-differ",
    )]);
    warns(&[(
        r#"ConvTranspose(float32[1, 1, 4], float32[1, 1, 3], strides=[3], auto_pad="SAME_UPPER")"#,
        "",
    )]);
    warns(&[(
        r#"Conv(float32[1, 1, 9], float32[1, 1, 3], dilations=[2], auto_pad="SAME_UPPER")"#,
        "kernel-refuses",
    )]);
}

#[test]
fn quantized_convolutions() {
    gives(&[("ConvInteger(uint8[n, 3, 5], int8[4, 3, 2], uint8[], int8[4])", "int32[n, 4, 4]")]);
    refuses(&[("ConvInteger(uint8[n, 3, 5], int8[4, 3, 2], uint8[], int8[3])", "1 or 4")]);
    gives(&[
        (
            "QLinearConv(uint8[n, 3, 5], float32[], uint8[], int8[4, 3, 2], float32[4], int8[4], \
             float32[], int8[], int32[4])",
            "int8[n, 4, 4]",
        ),
        (
            "com.microsoft::QLinearConv(uint8[n, 5, 3], float32[], uint8[], uint8[4, 3, 2], float32[], \
             uint8[], float32[], uint8[], channels_last=1)",
            "uint8[n, 4, 4]",
        ),
    ]);
    refuses(&[(
        "QLinearConv(uint8[n, 3, 5], float32[3], uint8[], uint8[4, 3, 2], float32[], uint8[], \
             float32[], uint8[])",
        "scale or zero point",
    )]);
}

#[test]
fn fused_and_channels_last_convolutions() {
    gives(&[(
        "com.microsoft::FusedConv(float32[n, 1, 5], float32[2, 1, 3], _, float32[n, 2, 3], \
             activation=\"Relu\")",
        "float32[n, 2, 3]",
    )]);
    refuses(&[(
        "com.microsoft::FusedConv(float32[2, 1, 5], float32[2, 1, 3], _, float32[1, 2, 3])",
        "the summand",
    )]);
    gives(&[("com.microsoft::NhwcConv(float32[n, 9, 8, 3], float32[6, 3, 2, 3])", "float32[n, 7, 7, 6]")]);
}

#[test]
fn deformable_convolution_has_offsets_for_each_tap() {
    gives(&[(
        "opset 19; DeformConv(float32[n, 2, 4, 4], float32[5, 2, 2, 2], float32[n, 16, 3, 3], _, \
             float32[n, 8, 3, 3], offset_group=2)",
        "float32[n, 5, 3, 3]",
    )]);
    refuses(&[(
        "opset 19; DeformConv(float32[1, 2, 4, 4], float32[5, 2, 2, 2], float32[1, 16, 3, 3])",
        "needs [1, 8, 3, 3] for the offsets",
    )]);
}

#[test]
fn causal_convolution_carries_its_state() {
    gives(&[(
        "opset 29; y, s = CausalConvWithState(float32[n, 4, t], float32[4, 1, 3], dilation=2)",
        "float32[n, 4, t], float32[n, 4, 4]",
    )]);
    refuses(&[(
        "opset 27; y, s = CausalConvWithState(float32[1, 4, 9], float32[4, 1, 3], _, float32[1, 4, 3])",
        "the past state",
    )]);
}
