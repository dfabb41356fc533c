//! What ONNX Runtime's kernels on the CPU refuse, and what they take. Each verdict is from a run.

use super::*;

const KERNEL: &str = "1 error[kernel-refuses]: ";
const SHAPE: &str = "1 error[schema-shape]: ";
const NO_KERNEL: &str = "1 error[no-kernel]: ";
const DIFFERS: &str = "0 warning[runtimes-differ]: ";
const PASS: &str = "0";

#[test]
fn a_dtype_needs_a_kernel_or_an_expansion() {
    // The other tests allow `no-kernel`.
    let checks = |rows| check_rows(rows, |graph| told(&model(graph), &["--deny", "no-kernel"]), fits);
    checks(&[
        ("Conv(float64[1, 1, 5], float64[1, 1, 3])", NO_KERNEL),
        ("Conv(float16[1, 1, 5], float16[1, 1, 3])", PASS),
        ("opset 18; Mish(float64[2])", PASS),
        ("opset 22; Mish(float64[2])", NO_KERNEL),
        ("opset 21; OneHot(int32[2], 3, int64[2])", NO_KERNEL),
        ("opset 21; RandomNormal(shape=[2], dtype=10)", NO_KERNEL),
        ("opset 20; Gelu(float64[2])", KERNEL),
        (r#"opset 20; Gelu(float64[2], approximate="tanh")"#, PASS),
        ("LSTM(float64[2, 1, 1], float64[1, 4, 1], float64[1, 4, 1], hidden_size=1)", KERNEL),
    ]);
}

#[test]
fn kernels_check_their_attributes() {
    checks(&[
        ("GRU(float32[2, 5, 1], float32[1, 3, 1], float32[1, 3, 1], hidden_size=1, layout=1)", KERNEL),
        ("GRU(float32[2, 5, 1], float32[1, 3, 1], float32[1, 3, 1])", KERNEL),
        (r#"Conv(float32[1, 1, 4], float32[1, 1, 1], auto_pad="VALID", pads=[0, 0])"#, KERNEL),
        (r#"Conv(float32[1, 1, 4], float32[1, 1, 1], auto_pad="NOTSET", pads=[0, 0])"#, PASS),
        ("ConvTranspose(float32[1, 1, 3], float32[1, 1, 3], output_shape=[1, 1, 5])", SHAPE),
        ("LRN(float32[1, 2, 3, 3], size=2)", KERNEL),
        ("LRN(float32[1, 2, 3, 3], size=3)", PASS),
        ("MaxPool(float32[1, 1, 8], kernel_shape=[2], pads=[2, 2])", KERNEL),
        ("MaxPool(float32[1, 1, 8], kernel_shape=[2], pads=[1, 1])", PASS),
        ("Mod(int64[2], int64[2], fmod=2)", KERNEL),
        ("opset 18; Resize(float32[2, 2], _, [2.0, 2.0], antialias=1)", KERNEL),
        ("opset 21; Cast(float32[2], to=1, saturate=0)", KERNEL),
        ("Transpose(float32[2, 3], perm=[-1, 0])", KERNEL),
        ("ConstantOfShape([2], value=float32[]{1})", KERNEL),
    ]);
}

#[test]
fn kernels_check_their_operands() {
    checks(&[
        ("opset 18; Mod(float32[2], float32[2])", KERNEL),
        ("opset 28; Mod(float32[2], float32[2])", PASS),
        ("Div(int64[2], [1, 0])", KERNEL),
        ("Div(float32[2], [1.0, 0.0])", PASS),
        ("v, i = TopK(float32[5], 2)", KERNEL),
        ("ReduceSum(float32[2, 3], 0)", KERNEL),
        ("Unsqueeze(float32[2, 3], 0)", PASS),
        ("LRN(float32[1, 2, 3], size=3)", KERNEL),
        (r#"MaxPool(float32[1, 1, 12], kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER")"#, KERNEL),
        (r#"MaxPool(uint8[1, 1, 12], kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER")"#, PASS),
        ("Expand(float32[2], int64[])", SHAPE),
        ("Dropout(float32[2], [0.5])", SHAPE),
        (
            "opset 12; Expand(float32[2], int64[1, 2]{3, 1})",
            "1 error[schema-shape]: .. warning[runtimes-differ]: ",
        ),
        ("Concat(float32[2], float32[2], _, axis=0)", KERNEL),
        ("NegativeLogLikelihoodLoss(float32[2, 5], [0, 5])", KERNEL),
        ("NegativeLogLikelihoodLoss(float32[2, 5], [0, 7], ignore_index=7)", PASS),
        ("opset 18; CenterCropPad(float32[4, 4], int64[1, 2]{2, 2})", KERNEL),
        ("MatMulInteger(uint8[4, 3], uint8[3, 2], _, uint8[1, 1])", KERNEL),
        ("MatMulInteger(uint8[4, 3], uint8[3, 2], _, uint8[1, 2])", PASS),
        ("MelWeightMatrix(8, 16, 8192, 0.0, 4330.0)", PASS),
        ("MelWeightMatrix(8, 16, 8192, 0.0, 4340.0)", KERNEL),
        (
            "MaxUnpool(float32[1, 1, 2], int64[1, 1, 2]{0, 4}, kernel_shape=[2], strides=[2])",
            "1 error[index-out-of-range]: ",
        ),
    ]);
}

#[test]
fn what_the_runtime_takes_passes() {
    checks(&[
        ("com.microsoft::SkipLayerNormalization(float32[6, 2, 4], float32[3, 2, 4], float32[4])", PASS),
        ("com.microsoft::FastGelu(float16[2, 4], float16[2, 4])", PASS),
        ("com.microsoft::FastGelu(float32[2, 4], float32[2, 4])", "1 error[rank-mismatch]: "),
        ("opset 21; NegativeLogLikelihoodLoss(float32[3, 5], int64[3], float32[6])", DIFFERS),
        (
            "opset 22; NegativeLogLikelihoodLoss(float32[3, 5], int64[3], float32[6])",
            "1 error[schema-shape]: .. warning[runtimes-differ]: ",
        ),
        ("Compress(float32[3, 2], bool[3, 1], axis=0)", DIFFERS),
        ("PRelu(float32[3, 1], float32[5])", DIFFERS),
        ("NonMaxSuppression(float32[1, 2, 4], float32[1, 1, 2], [2], float32[1], float32[3])", DIFFERS),
        (r#"RoiAlign(float32[1, 1, 4, 4], float32[1, 4], [0], mode="AVG")"#, PASS),
        ("opset 27; Range(float16[], float16[], float16[], stash_type=3)", PASS),
        ("opset 27; Range(bfloat16[], bfloat16[], bfloat16[], stash_type=3)", KERNEL),
        ("opset 18; a, b = Split(float32[n])", PASS),
        ("opset 18; a, b = Split(float32[6])", "1 error[schema-attribute]: "),
    ]);
    assert_eq!(told(&model("opset 18; a, b = Split(float32[n])"), &["--dim", "n=6"]), "0");
}

#[test]
fn a_scan_body_must_declare_true_ranks() {
    let scan = |input: &str, output: &str| {
        let body = format!("input q: float32{input}; t = Neg(q); output t: float32{output}");
        format!("Scan(float32[3, 2], num_scan_inputs=1, body={{ {body} }})")
    };
    checks(&[
        (&scan("[2]", "[2]"), PASS),
        (&scan("[2, 1]", "[2]"), SHAPE),
        (&scan("[2]", "[2, 1]"), "1 error[kernel-refuses]: .. warning[declared-mismatch]: "),
    ]);
}

#[test]
fn a_kernel_is_made_in_any_branch_and_runs_only_in_one_that_is_taken() {
    let choose = |condition: &str, then: &str, otherwise: &str| {
        let branches = format!("then_branch={{ a = {then} }}, else_branch={{ b = {otherwise} }}");
        format!("opset 18; input x: float32[1, 2, 3, 3]; If({condition}, {branches})")
    };
    checks(&[
        (&choose("false", "LRN(x, size=2)", "Neg(x)"), KERNEL),
        (&choose("false", "Mod(x, x)", "Neg(x)"), PASS),
        (&choose("true", "Mod(x, x)", "Neg(x)"), KERNEL),
        (&choose("bool[]", "Mod(x, x)", "Neg(x)"), "0 warning[kernel-refuses]: ..if its subgraph runs"),
        (&choose("bool[]", "Mod(x, x)", "Mod(x, x)"), "1 error[kernel-refuses]: .. error[kernel-refuses]: "),
    ]);
}

#[test]
fn a_refusal_can_be_allowed_and_stops_no_other_command() {
    for (graph, code) in [
        ("opset 18; Mod(float32[n], float32[n])", "kernel-refuses"),
        ("opset 18; Dropout(float32[n], [0.5])", "schema-shape"),
    ] {
        assert!(told(&model(graph), &["--dim", "n=1..8"]).starts_with("1 error"), "{graph}");
        assert_eq!(told(&model(graph), &["--dim", "n=1..8", "--allow", code]), "0", "{graph}");
        let report = crate::support::infer(graph);
        assert!(report.exit == 0 && report.diagnostics("warning")[0].starts_with(code), "{graph}");
    }
}

#[test]
fn an_unknown_operator_is_an_error_unless_a_plugin_may_supply_it() {
    checks(&[
        ("Rleu(float32[2])", "1 error[unknown-operator]: ..the nearest is `Relu`"),
        ("com.microsoft::BiasGleu(float32[2])", "1 error[unknown-operator]: ..`com.microsoft::BiasGelu`"),
        ("com.acme::Rleu(float32[2])", "0 warning[unknown-operator]: "),
    ]);
    assert_eq!(told(&model("Rleu(float32[2])"), &["--allow", "unknown-operator"]), "0");
}

#[test]
fn a_float16_scatter_reduces_only_where_the_runtime_casts_around_it() {
    checks(&[
        (r#"ScatterElements(float16[2], [0], float16[1], reduction="add")"#, KERNEL),
        (r#"ScatterElements(float16[2], [0], float16[1], reduction="max")"#, PASS),
        (r#"ScatterND(float16[2], int64[1, 1]{0}, float16[1], reduction="max")"#, KERNEL),
        (r#"Sqrt(ScatterElements(Sqrt(float16[2]), [0], Sqrt(float16[1]), reduction="add"))"#, PASS),
    ]);
}

#[test]
fn a_branch_must_give_the_size_that_was_planned() {
    let choose = |size: &str| {
        let pool = r#"AveragePool(x, kernel_shape=[3], dilations=[2], auto_pad="SAME_UPPER")"#;
        let branches = format!("then_branch={{ a = Neg({pool}) }}, else_branch={{ b = Neg(x) }}");
        format!("opset 22; input x: float32[1, 1, {size}]; If(true, {branches})")
    };
    checks(&[
        (&choose("6"), "1 error[kernel-refuses]: .. warning[runtimes-differ]: "),
        (&choose("n"), DIFFERS),
    ]);
}

#[test]
fn stored_operands_of_any_size_are_read() {
    let listed = |last: i64| format!("int64[2000]{{{}{last}}}", "1, ".repeat(1999));
    checks(&[
        (&format!("Div(int64[2000], {})", listed(0)), KERNEL),
        (&format!("Div(int64[2000], {})", listed(2)), PASS),
        (&format!("Gather(float32[5], {})", listed(5)), KERNEL),
        (&format!("Gather(float32[5], {})", listed(-5)), PASS),
    ]);
}

#[test]
fn an_ellipsis_has_one_rank_and_is_kept() {
    checks(&[
        (r#"Einsum(float32[5, 2, 3], float32[3, 4], equation="...ij,...jk->...ik")"#, SHAPE),
        (r#"Einsum(float32[5, 2, 3], float32[3, 4], equation="...ij,jk->...ik")"#, PASS),
        (r#"Einsum(float32[5, 2], equation="...i->i")"#, KERNEL),
        ("opset 21; QuantizeLinear(float32[2, 4], 1.0, block_size=2)", KERNEL),
    ]);
}

#[test]
fn stored_axes_of_a_pad_are_int64() {
    let pad = |axes: &str| format!("opset 18; Pad(float32[3], [0, 2], _, {axes}[1]{{0}})");
    checks(&[(&pad("int64"), PASS), (&pad("int32"), SHAPE)]);
}
