//! `fix`. That repaired models give the old results is shown by `tools/repaired`.

use super::{INPUTS, Written, written};
use crate::support::{
    Folder, json, model, screen,
    wire::{message, with_in_graph},
};

/// Also asserts that the result passes `check`, and has nothing left to repair.
#[track_caller]
fn fixed(graph: &str, says: &str) -> Written {
    let result = written("fix", graph, "");
    assert!(result.said.contains(says), "{}", result.said);
    result.folder.run("check out.onnx").assert_says(0, "");
    let again = result.folder.run("fix out.onnx -o again.onnx");
    assert!(again.stdout.contains("nothing to repair"), "{}", screen(&again));
    assert!(result.folder.read("out.onnx") == result.folder.read("again.onnx"));
    result
}

#[track_caller]
fn declines(graph: &str, says: &str) {
    let folder = Folder::with(&[("in.onnx", graph)]);
    folder.run("fix in.onnx -o out.onnx").assert_says(1, says);
    assert_eq!(folder.names(), ["in.onnx"]);
}

const X: &str = "input x: float32[n, 3]";

#[test]
fn nodes_are_sorted_and_renamed() {
    assert_eq!(
        fixed(&format!("{X}; y = Neg(a); a = Relu(x); output y"), "sorted the nodes").program(),
        "Neg(Relu(x))"
    );
    let twin = message().bytes(1, "x").bytes(2, "z").bytes(3, "y").bytes(4, "Neg");
    let folder = Folder::with(&[]);
    folder.write("in.onnx", with_in_graph(model(&format!("{X}; y = Relu(x)")), message().bytes(1, twin)));
    assert!(folder.run("fix in.onnx -o out.onnx").stdout.contains("renamed 1 node"));
    folder.run("check out.onnx").assert_says(0, "");
}

#[test]
fn a_redefined_name_means_its_latest_definition_if_each_is_read() {
    let chain = fixed(&format!("{X}; a = Relu(x); a = Neg(a); y = Abs(a)"), "each definition of `a`");
    assert_eq!(chain.program(), "Abs(Neg(Relu(x)))");
    declines(&format!("{X}; a = Relu(x); a = Neg(x); y = Abs(a)"), "may mean either");
    declines(&format!("{X}; y = Abs(a); a = Relu(x); a = Neg(a); output y"), "may mean either");
}

#[test]
fn the_ir_version_follows_the_content() {
    fixed(&format!("ir 99; opset 17; {X}; y = Relu(x)"), "IR version 99 became 8");
    fixed("ir 7; input x: float8e4m3fn[2]; y = Cast(x, to=float32)", "IR version 7 became 9");
    let listed = fixed(
        &format!("ir 3; opset 8; {X}; weight w: float32[1]{{2}}; y = Add(x, w)"),
        "listed 1 initializer",
    );
    assert_eq!(listed.names(INPUTS), "x w");
}

#[test]
fn a_missing_import_is_added_if_the_versions_that_fit_agree() {
    let without_imports = |graph: &str| {
        let folder = Folder::with(&[]);
        let graph = crate::support::wire::fields(&model(graph), 7).concat();
        folder.write("in.onnx", message().int(1, 8).bytes(7, graph));
        folder.run("fix in.onnx -o out.onnx")
    };
    let run = without_imports(&format!("{X}; y = Unsqueeze(Relu(x), [0])"));
    assert!(run.stdout.contains("imported opset 13 of `ai.onnx`"), "{}", screen(&run));
    without_imports("input x: float32[2, 3, 4]; y = Softmax(x, axis=1)")
        .assert_says(1, "Softmax may give other results");
}

#[test]
fn attributes_are_removed_moved_or_retyped() {
    let moved = fixed(&format!("{X}; y = ReduceMean(x, axes=[1], Tidx=7, keepdims=0.0)"), "became input 1");
    assert_eq!(
        (moved.program().as_str(), moved.infer("").report().outputs().as_str()),
        ("ReduceMean(x, [1])", "float32[n]")
    );
    fixed(&format!("{X}; y = Clip(Unsqueeze(x, axes=[0]), min=0.0, max=6.0)"), "`max` became input 2");
    fixed(&format!("{X}; y = LeakyRelu(x, alpha=1)"), "right type");
    declines(&format!("{X}; y = Relu(x, slope=2)"), "`slope` may have been meant to change the result");
    declines(&format!("{X}; y = ReduceSum(x, [0], axes=[1])"), "either may be meant");
    declines(&format!("{X}; y = Softmax(x, axis=0.5)"), "no value of the right type");
}

#[test]
fn operands_are_cast_and_reshaped_without_loss() {
    fixed(&format!("{X}; input s: int32[1]; y = Reshape(x, s)"), "cast input 1 from int32 to int64");
    fixed("input a: int32[2]; input b: int64[2]; y = Equal(a, b)", "cast input 0 from int32 to int64");
    fixed("input a: int16[2]; input b: int16[2]; input c: bool[2]; y = Where(c, a, b)", "wider dtype");
    assert_eq!(fixed(&format!("{X}; y = ReduceSum(x, 1)"), "to a list").program(), "ReduceSum(x, [1])");
    declines(&format!("{X}; input k: int64[3]; y = Add(x, k)"), "in float32 or in int64");
    declines("input a: int32[2]; input b: int64[2]; y = Add(a, b)", "in int32 or in int64");
    declines(&format!("{X}; input i: float32[2]; y = Gather(x, i)"), "nothing is repaired");
}

#[test]
fn a_node_of_another_opset_is_written_for_the_imported_one() {
    assert!(
        fixed(&format!("opset 13; {X}; y = Gelu(x)"), "written for opset 20").operators().contains("Erf")
    );
    assert_eq!(
        fixed(&format!("opset 11; {X}; y = Unsqueeze(x, [0])"), "written for opset 13").program(),
        "Unsqueeze(x)"
    );
    declines(&format!("{X}; y = Concat(x, x)"), "axis");
}

#[test]
fn subgraphs_get_names_and_outputs_of_their_own() {
    let branches = "then_branch={ a = Neg(a); output a }, else_branch={ output a }";
    let result =
        fixed(&format!("{X}; input c: bool[]; a = Relu(x); y = If(c, {branches})"), "through an Identity");
    assert!(result.said.contains("each definition of `a`"), "{}", result.said);
}

#[test]
fn declared_types_are_corrected() {
    let graph = format!("{X}; a = Relu(x); declare a: float64[7, 7]; y = Neg(a); output y: int32[n, 3, 7]");
    let result = fixed(&graph, "declared with int32[n, 3, 7], and is now with float32[n, 3]");
    assert!(result.said.contains("stale types of 1 inner tensor"), "{}", result.said);
}

#[test]
fn check_marks_what_fix_repairs() {
    let folder = Folder::with(&[
        ("one.onnx", &format!("{X}; y = Relu(x, Tidx=7)")),
        ("two.onnx", &format!("{X}; y = Relu(x, slope=7)")),
    ]);
    assert!(folder.run("check one.onnx").stdout.ends_with("onnx-shapes fix one.onnx -o one.fixed.onnx\n"));
    let is_marked = |name: &str| {
        json(&folder.run(&format!("check {name} --format json")))["models"][0]["diagnostics"][0]["fixable"]
            == true
    };
    assert_eq!(["one.onnx", "two.onnx"].map(is_marked), [true, false]);
}
