//! `convert --target`: which nodes are written, and what is said. `tools/deployed` runs them.

use super::opset::operators;
use crate::support::{Folder, Run, json, screen, wire::fields};
use itertools::Itertools;

/// A target that takes all but these operators, and no tensor past the limit.
fn profile(limit: &str, entries: &str) -> String {
    format!(
        "format = 1\nname = \"npu\"\nsource = \"none\"\nfallback = true\nfolds = \"sizes\"\n\
        [sources]\nnone = {{ measured = \"nothing\" }}\n[[limits]]\nrequires = [\"{limit}\"]\n[ops]\n{entries}"
    )
}

const ANY: &str = "\"*\" = [{}]\n";

fn convert(graph: &str, profile: &str, flags: &str) -> (Folder, Run) {
    let folder = Folder::with(&[("in.onnx", graph), ("npu.toml", profile)]);
    let run = folder.run(&format!("convert in.onnx -o out.onnx {flags}"));
    (folder, run)
}

/// The operators of the result, without their attributes.
#[track_caller]
fn written(folder: &Folder, run: &Run) -> String {
    assert_eq!(run.exit, 0, "{}", screen(run));
    let all = operators(&fields(&folder.read("out.onnx"), 7).concat(), 1);
    all.split(' ').map(|node| node.split('(').next().unwrap()).join(" ")
}

#[track_caller]
fn becomes(target: &str, rows: &[(&str, &str)]) {
    for (graph, expected) in rows {
        let (folder, run) = convert(graph, "", &format!("--target {target}"));
        assert_eq!(written(&folder, &run), *expected, "{graph}");
        let check = folder.run(&format!("check out.onnx --target {target}"));
        assert_eq!(check.exit, 0, "{graph}: {}", screen(&check));
    }
}

/// Both models give the same integers for `x`, which inference follows. Gives the new operators.
#[track_caller]
fn keeps_values(graph: &str, profile: &str, x: impl Iterator<Item = i64>) -> String {
    let (folder, run) = convert(graph, profile, "--target npu.toml");
    let (nodes, x) = (written(&folder, &run), x.format(",").to_string());
    let [before, after] = ["in", "out"]
        .map(|name| folder.run(&format!("infer {name}.onnx --value x=[{x}]")).report().tensor("y").clone());
    assert!(
        before["value"].as_array().is_some_and(|all| all.iter().all(|x| x.is_i64())),
        "{graph}: {before}"
    );
    assert_eq!((&before["shape"], &before["value"]), (&after["shape"], &after["value"]), "{graph}: {nodes}");
    nodes
}

#[test]
fn axes_that_travel_together_are_merged() {
    let graph = |body: &str| {
        format!("input x: int64[96]; h = Reshape(x, [2, 2, 3, 2, 2, 2]); y = Reshape({body}, [-1])")
    };
    let within = |rank: usize, body: &str| {
        keeps_values(&graph(body), &profile(&format!("rank <= {rank}"), ANY), 0..96)
    };
    assert_eq!(within(5, "Transpose(h, perm=[0, 1, 3, 2, 4, 5])"), "Reshape Transpose Reshape");
    assert_eq!(within(5, "Add(h, int64[2, 1, 1]{100, 200})"), "Reshape Add Reshape");
    for body in [
        "Transpose(h, perm=[5, 3, 1, 4, 2, 0])",
        "Mul(h, Reshape(Slice(x, [0], [12]), [2, 1, 3, 1, 2, 1]))",
        "Concat(h, Neg(h), axis=2)",
        "Slice(h, [1, -1], [9, -9], [2, 4], [1, -1])",
        "Gather(h, int64[2, 2]{2, 0, -1, 1}, axis=2)",
        "ReduceSum(h, [0, 3], keepdims=0)",
    ] {
        within(4, body);
    }
}

#[test]
fn merged_axes_may_be_dynamic() {
    let graph = "input x: float32[n, h, 8, 4]; s = Concat(Shape(x, end=2), [2, 4, 2, 2], axis=0)
        y = Flatten(Transpose(Reshape(x, s), perm=[0, 1, 3, 2, 4, 5]), axis=2)";
    let (folder, run) = convert(graph, &profile("rank <= 5", ANY), "--target npu.toml");
    written(&folder, &run);
    assert_eq!(folder.run("infer out.onnx").report().outputs(), "float32[n*h, 32]");
    assert_eq!(folder.run("check out.onnx --target npu.toml").exit, 0);
}

#[test]
fn stored_indices_are_a_view_a_slice_or_a_gather() {
    let lacking = profile("rank <= 5", &format!("{ANY}GatherND = []\nScatterND = []\n"));
    let picked = |indices: &str| {
        keeps_values(
            &format!("input x: int64[4]; y = GatherND(Reshape(x, [2, 2]), {indices})"),
            &lacking,
            5..9,
        )
    };
    assert_eq!(picked("int64[1, 4, 2]{0, 0, 0, 1, 1, 0, -1, -1}"), "Reshape");
    assert_eq!(picked("int64[2, 2]{0, 1, 1, 1}"), "Slice");
    assert_eq!(picked("int64[3, 2]{1, 1, 0, 0, 1, 0}"), "Gather");
    let (folder, run) =
        convert("ScatterND(float32[4, n], int64[1, 1]{2}, float32[1, n])", &lacking, "--target npu.toml");
    assert_eq!(written(&folder, &run), "Concat Gather");
}

#[test]
fn integers_are_narrowed_only_where_their_bounds_allow() {
    let narrow = profile("dtype != int64", ANY);
    let graph =
        |source: &str| format!("input x: {source}[4]; w = Cast(x, to=7); y = Cast(Sub(Mul(w, w), 7), to=1)");
    let (folder, run) = convert(&graph("uint8"), &narrow, "--target npu.toml");
    assert_eq!(written(&folder, &run), "Cast Mul Sub Cast");
    let (_, run) = convert(&graph("int32"), &narrow, "--target npu.toml");
    run.assert_says(1, "no rewrite gets past");
}

#[test]
fn what_the_npu_lacks_is_spelt_out() {
    let fused = |body: &str| format!("opset 13; opset com.microsoft 1; {body}");
    becomes(
        "qnn",
        &[
            (&fused("com.microsoft::BiasGelu(float32[2, 4], float32[4])"), "Add Gelu"),
            (
                &fused(
                    "com.microsoft::SkipLayerNormalization(float32[1, 2, 4], float32[1, 2, 4], float32[4])",
                ),
                "Add LayerNormalization",
            ),
            (
                &fused(
                    "com.microsoft::FusedConv(float32[1, 2, 4, 4], float32[2, 2, 1, 1], activation=\"Relu\")",
                ),
                "Conv Relu",
            ),
            ("Einsum(float32[2, 3], float32[4, 3], equation=\"ab,cb->ac\")", "Transpose MatMul"),
            ("Where(bool[3], bool[3], bool[3])", "Cast Cast Where Cast"),
            ("Cast(Conv(float32[1, 2, 4, 4], float32[2, 2, 1, 1]), to=2)", "Conv Reshape Cast Reshape"),
            (
                "MaxPool(float32[1, 2, 4, 4, 4], kernel_shape=[2, 2, 2])",
                "Reshape MaxPool Reshape MaxPool Reshape",
            ),
            ("DequantizeLinear(Reshape(uint8[2, 2], [4]), 0.5, uint8[]{3})", "Reshape Cast Sub Mul"),
            ("Tanh(float32[2, 3, 2, 3, 2])", "Reshape Tanh Reshape"),
            ("function local::Sign(x) { y = Softsign(x); output y }; local::Sign(float32[3])", "Abs Add Div"),
        ],
    );
}

#[test]
fn the_standard_alone_has_no_fused_operators() {
    let graph =
        "opset 20; opset com.microsoft 1; y = com.microsoft::QuickGelu(float32[n]); output y: float32[n]";
    becomes("onnx", &[(graph, "Mul Sigmoid Mul")]);
}

#[test]
fn an_old_runtime_gets_its_opset_and_ir_version() {
    let graph = "opset 21; ir 10; opset ai.onnx.ml 5; Gelu(float32[n])";
    becomes("onnxruntime:1.15", &[(graph, "Div Erf Mul Add Mul")]);
    // It reads opset 19, but has the kernels of 18.
    for node in ["Reshape(float32[n, 4], [-1])", "Shape(float32[n])"] {
        let (_, run) = convert(&format!("opset 20; {node}"), "", "--target onnxruntime:1.15");
        assert!(run.stdout.contains("opset 20 became 18"), "{}", screen(&run));
    }
    let (_, run) = convert(graph, "", "--target onnxruntime:1.15 --opset 13 --ir-version 6");
    assert!(
        run.stdout.contains("opset 21 became 13") && run.stdout.contains("IR version 7 became 6"),
        "{}",
        screen(&run)
    );
    convert(graph, "", "--target onnxruntime:1.15 --opset 20").1.assert_says(1, "takes opsets up to 19");
}

#[test]
fn nodes_at_the_end_come_with_the_cut_that_drops_them() {
    let graph = "input x: float32[1, 4]; a = MatMul(x, float32[4, 4]); b = Relu(a); c = Acos(b); y = Neg(c)";
    let (folder, run) = convert(graph, "", "--target qnn");
    run.assert_says(1, "qnn does not take Acos");
    run.assert_says(1, "`onnx-shapes cut --to b` drops");
    assert_eq!(folder.names(), ["in.onnx", "npu.toml"]);
    folder.run("cut in.onnx --to b -o head.onnx").assert_says(0, "");
    folder.run("convert head.onnx --target qnn -o out.onnx").assert_says(0, "");

    let (_, run) = convert("MatMul(Acos(Relu(float32[1, 4])), float32[4, 4])", "", "--target qnn");
    assert!(run.exit == 1 && !run.stderr.contains("onnx-shapes cut"), "{}", screen(&run));
}

#[test]
fn a_partial_model_must_be_asked_for() {
    let graph = "Neg(Acos(Softsign(float32[3])))";
    let (folder, run) = convert(graph, "", "--target qnn --partial");
    assert_eq!(written(&folder, &run), "Abs Add Div Acos Neg");
    assert!(run.stdout.contains("qnn takes 4 of 5 nodes, leaves 1 to the CPU"), "{}", screen(&run));

    let silent = profile("rank <= 5", "Neg = [{}]\n");
    convert("Neg(Sin(float32[3]))", &silent, "--target npu.toml").1.assert_says(3, "leaves 1 node undecided");
    convert("Neg(Sin(float32[3]))", &silent, "--target npu.toml --partial").1.assert_says(0, "");
    // Without a CPU to fall back on, the model would not load.
    convert("Det(float32[2, 2])", "", "--target tensorrt --partial").1.assert_says(1, "does not take Det");
    convert("Neg(float32[n])", "", "--target qnn --partial").1.assert_says(1, "needs fixed sizes");
}

#[test]
fn trtexec_gets_the_ends_at_which_the_model_runs() {
    let graph = "input x: float32[n, h]; input k: float32[3]; y = Reshape(x, [0, -1, 32]); z = Neg(k); output y; output z";
    let flags =
        |ranges: &str| json(&convert(graph, "", &format!("--target tensorrt --format json {ranges}")).1);
    let summary = flags("--dim n=1..8 --dim h=20..100");
    assert_eq!(
        summary["trtexec"],
        serde_json::json!(["--minShapes=x:1x32", "--optShapes=x:8x96", "--maxShapes=x:8x96"])
    );
    assert_eq!(summary["target"]["verdict"], "ok");
    let open = flags("--dim h=64");
    assert!(open["trtexec"].is_null() && open["notes"].to_string().contains("--dim n=1..8"), "{open}");
}

#[test]
fn a_limit_is_held_against_the_ranges() {
    let graph = "input x: float32[n, 1]; y = Add(x, Transpose(x))";
    convert(graph, "", "--target tensorrt --dim n=1..4096").1.assert_says(0, "");
    convert(graph, "", "--target tensorrt --dim n=1..65536").1.assert_says(1, "at n = 46341");
}

#[test]
fn a_narrow_float_is_kept_from_the_nodes_that_the_target_lacks_it_for() {
    let entries = format!("{ANY}Relu = [{{ requires = [\"input0.dtype == float32\"] }}]\n");
    let graph = "MatMul(Relu(MatMul(float32[2, 2], float32[2, 2]{1, 2, 3, 4})), float32[2, 2]{4, 3, 2, 1})";
    let (folder, run) = convert(graph, &profile("rank <= 5", &entries), "--target npu.toml --dtype float16");
    assert_eq!(written(&folder, &run), "Cast MatMul Cast Relu Cast MatMul Cast");
}

#[test]
fn a_bad_target_is_a_usage_error() {
    convert("Neg(float32[2])", "", "--target qnnn").1.assert_says(2, "there is no target `qnnn`");
    convert("Neg(float32[2])", "", "--partial").1.assert_says(2, "--target");
}
