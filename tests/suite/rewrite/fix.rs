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
    let run = without_imports(&format!("{X}; input s: int32[1]; y = Unsqueeze(Reshape(x, s, Tidx=1), [0])"));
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
fn an_attribute_of_another_version_goes_if_it_asks_for_nothing() {
    assert_eq!(fixed(&format!("{X}; y = Add(x, x, broadcast=1)"), "cannot matter").program(), "Add(x, x)");
    fixed(&format!("{X}; y = Dropout(x, is_test=1)"), "cannot matter");
    declines(&format!("{X}; y = Dropout(x, is_test=0)"), "`is_test` may have been meant");
    declines(&format!("{X}; y = Relu(x, ceil_mode=0)"), "`ceil_mode` may have been meant");
}

#[test]
fn a_fill_value_becomes_a_list_of_one() {
    fixed(&format!("{X}; y = ConstantOfShape(Shape(x), value=2.0)"), "the same value in a tensor");
    fixed(&format!("{X}; y = ConstantOfShape(Shape(x), value=float32[]{{2}})"), "reshaped `value`");
}

#[test]
fn a_branch_that_is_never_taken_is_repaired_too() {
    let branches = "then_branch={ t = Reshape(x, s) }, else_branch={ e = Neg(x) }";
    let weights = "weight c: bool[]{0}; weight s: int32[2]{-1, 3}";
    fixed(&format!("{X}; {weights}; y = If(c, {branches})"), "cast input 1 from int32 to int64");
}

#[test]
fn faults_that_hide_each_other_are_repaired_together() {
    let layer = |at| format!("x{} = Reshape(x{at}, Cast(Shape(x{at}), to=int32));", at + 1);
    let graph = format!("input x0: float32[n, 3]; {}", (0..200).map(layer).collect::<String>());
    fixed(&graph, "changed 200 nodes");
    // The trial of `check` has fewer rounds than that.
    assert!(Folder::with(&[("in.onnx", &graph)]).run("check in.onnx").stdout.contains("fixable with"));
}

#[test]
fn the_import_is_in_doubt_if_all_nodes_fit_another_that_means_something_else() {
    let graph = |opset: i64, inner: &str, axis: i64| {
        format!("opset {opset}; input x: float32[n, 3, 4]; y = Softmax({inner}, axis={axis})")
    };
    declines(&graph(13, "Unsqueeze(x, axes=[0])", 1), "all nodes fit opset 12");
    declines(&graph(18, "ReduceMean(x, axes=[0])", 1), "all nodes fit opset 12");
    declines(&graph(11, "HardSwish(x)", 1), "Softmax may give other results");
    fixed(&graph(13, "Unsqueeze(x, axes=[0])", 3), "became input 1");
    fixed(&graph(11, "HardSwish(x)", -1), "written for opset 14");
    // The default axis is 1 up to opset 12, and then the last.
    fixed(&format!("{X}; y = Softmax(ReduceMean(x, axes=[0]))"), "became input 1");
    declines(&format!("{X}; y = Softmax(Unsqueeze(x, axes=[0]))"), "Softmax may give other results");
    let resized = "y = Resize(HardSwish(x), float32[0]{}, float32[2]{1, 2})";
    fixed(&format!("opset 11; {X}; {resized}"), "written for opset 14");
    // The other Unsqueeze shows that the import is right.
    fixed(&graph(13, "Unsqueeze(Unsqueeze(x, [0]), axes=[0])", 1), "became input 1");
    // ONNX Runtime has this operator in old opsets too.
    fixed(&graph(11, "LayerNormalization(x, float32[4]{1, 1, 1, 1})", 1), "written for opset 17");
}

#[test]
fn operands_are_cast_and_reshaped_without_loss() {
    fixed(&format!("{X}; input s: int32[1]; y = Reshape(x, s)"), "cast input 1 from int32 to int64");
    fixed("input a: int32[2]; input b: int64[2]; y = Equal(a, b)", "cast input 0 from int32 to int64");
    fixed("input a: int16[2]; input b: int16[2]; input c: bool[2]; y = Where(c, a, b)", "wider dtype");
    assert_eq!(fixed(&format!("{X}; y = ReduceSum(x, 1)"), "to a list").program(), "ReduceSum(x, [1])");
    let conv =
        "input x: float32[1, 3, 8]; input w: float32[2, 3, 1]; input b: float32[1, 2, 1]; y = Conv(x, w, b)";
    fixed(conv, "reshaped input 2 to a list");
    fixed("input a: int64[]; input b: int64[1]; y = Concat(a, b, axis=0)", "reshaped input 0 to a list");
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
    fixed(&format!("opset 9; {X}; y = Equal(x, x)"), "from opset 9 to 11");
    fixed(&format!("opset 13; {X}; y = Resize(x, float32[2]{{1, 2}})"), "written for opset 10");
    fixed("opset 18; input x: float32[4]; a, b = Split(x)", "`num_outputs` now counts");
    let retyped = fixed(&format!("opset 13; {X}; y = Shape(x, start=1.0)"), "written for opset 15");
    assert_eq!(retyped.infer("").report().outputs(), "int64[1]");
    declines(&format!("opset 13; {X}; y = Shape(x, start=0.5)"), "`start`");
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
