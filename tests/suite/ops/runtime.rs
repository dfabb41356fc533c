//! Where ONNX Runtime's behaviour decides, or departs from the specification. The values are from its runs.

use crate::support::{rows::*, run_with};

#[test]
fn only_one_is_true_for_some_flags() {
    let rows = [
        ("ReduceMean(float32[2, 3], [1], keepdims=2)", "float32[2]"),
        ("ReduceSum(float32[2, 3], noop_with_empty_axes=-1)", "float32[1, 1]"),
        ("ArgMax(float32[2, 3], keepdims=2)", "int64[3]"),
        ("MaxPool(float32[1, 1, 11], kernel_shape=[2], strides=[2], ceil_mode=2)", "float32[1, 1, 5]"),
        ("Reshape(float32[2, 3], [0, 3], allowzero=2)", "float32[2, 3]"),
        (r#"SoftmaxCrossEntropyLoss(float32[2, 5], int64[2], reduction="max")"#, "float32[]"),
    ];
    gives(&rows);
    warns(&rows.map(|(graph, _)| (graph, "runtimes-differ")));
    warns(&[("Gemm(float32[3, 2], float32[3, 2], transA=2)", "")]);
}

#[test]
fn some_lists_may_have_more_axes() {
    let rows = [
        ("Expand(float32[3], int64[1, 2]{2, 3})", "float32[2, 3]"),
        ("ConstantOfShape(int64[1, 2]{2, 3})", "float32[2, 3]"),
        ("SplitToSequence(float32[12], int64[1, 2]{6, 6})", "sequence(float32[6])"),
    ];
    gives(&rows);
    warns(&rows.map(|(graph, _)| (graph, "runtimes-differ")));
    refuses(&[("Reshape(float32[6], int64[1, 2]{2, 3})", "needs a list")]);
}

#[test]
fn only_the_axes_of_an_image_are_interpolated() {
    warns(&[
        (
            r#"Resize(float32[2, 3, 4, 4], _, _, [1, 1, 8, 8], mode="linear")"#,
            "kernel-refuses, runtimes-differ",
        ),
        (
            r#"Resize(float32[n, 3, 4, 4], _, [1.0, 2.0, 2.0, 2.0], mode="linear")"#,
            "kernel-refuses, runtimes-differ",
        ),
        (r#"Resize(float32[2, 3, 4], _, [1.0, 1.0, 2.0], mode="cubic")"#, "kernel-refuses, runtimes-differ"),
        (r#"Resize(float32[n, 4, 4, 3], _, [1.0, 2.0, 2.0, 1.0], mode="linear")"#, ""),
        (r#"Resize(float32[2, 3, 4], _, [2.0, 2.0, 2.0], mode="linear")"#, ""),
        ("Resize(float32[2, 3, 4, 4], _, _, [1, 1, 8, 8])", ""),
    ]);
    let baked = [("m.onnx", r#"Resize(float32[n, 3, 4, 4], _, _, [1, 3, 8, 8], mode="linear")"#)];
    assert_eq!(run_with(&baked, "check m.onnx --dim n=1..4").exit, 1);
}

#[test]
fn a_scale_multiplies_the_product_from_either_slot() {
    let call =
        |scales: &str| format!("com.microsoft::MatMulIntegerToFloat(uint8[n, 3], int8[3, 4], {scales})");
    let (swapped, by_row) = (call("float32[4], float32[]"), call("float32[], float32[2, 1]"));
    gives(&[(&swapped, "float32[n, 4]")]);
    needs(&[(&swapped, ""), (&by_row, "n == 2")]);
    refuses(&[(&call("float32[3], float32[]"), "needs a scale that broadcasts")]);
}

#[test]
fn empty_packed_weights_are_an_omitted_projection() {
    let call =
        "com.microsoft::MatMulNBits(float32[n, 32], uint8[0, 2, 8], float32[0, 2], K=32, N=4, block_size=16)";
    gives(&[(call, "float32[n, 4]")]);
}

#[test]
fn its_own_pool_pads_as_if_there_were_no_dilation() {
    let pool = |more: &str| {
        format!(
            r#"com.microsoft::NhwcMaxPool(uint8[1, 7, 4, 2], dilations=[2, 2], auto_pad="SAME_UPPER", {more})"#
        )
    };
    gives(&[
        (&pool("kernel_shape=[3, 3]"), "uint8[1, 5, 2, 2]"),
        (&pool("kernel_shape=[3, 3], strides=[2, 2]"), "uint8[1, 3, 1, 2]"),
        (&pool("kernel_shape=[2, 2], strides=[3, 3]"), "uint8[1, 2, 1, 2]"),
        (&pool("kernel_shape=[2, 2], strides=[3, 3], ceil_mode=1"), "uint8[1, 3, 2, 2]"),
    ]);
}

#[test]
fn its_operator_hides_a_function_of_that_name() {
    let graph =
        |name: &str| format!("function {name}(a) {{ b = Transpose(a); output b }}; {name}(float32[2, 3])");
    gives(&[
        (&graph("com.microsoft::Gelu"), "float32[2, 3]"),
        (&graph("com.microsoft::Other"), "float32[3, 2]"),
    ]);
    warns(&[(&graph("com.microsoft::Gelu"), "runtimes-differ"), (&graph("com.microsoft::Other"), "")]);
}

#[test]
fn a_body_may_list_its_initializers_anywhere_among_its_inputs() {
    let rest = "weight w: float32[3]{1, 2, 3}; d = Identity(c); z = Add(v, w); output d; output z";
    let graph = |inputs: &str| format!("Loop(int64[], bool[], float32[2, 3], body={{ {inputs}; {rest} }})");
    gives(&[
        (&graph("input w; input i; input c; input v"), "float32[2, 3]"),
        (&graph("input i; input c; input w; input v"), "float32[2, 3]"),
        (&graph("input i; input c; input v; input w"), "float32[2, 3]"),
    ]);
    refuses(&[(&graph("input u; input i; input c; input v"), "needs a subgraph with 3 inputs")]);
}
