//! `convert --opset`: which nodes are written. `tools/converted` runs them.

use crate::support::{Folder, screen, wire::fields};
use itertools::Itertools;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The operators of a graph or a function, each with the names of its attributes and its subgraphs' operators.
pub fn operators(holder: &[u8], field: u32) -> String {
    let attribute = |attribute: &[u8]| match fields(attribute, 6)[..] {
        [graph] => format!("{{{}}}", operators(graph, 1)),
        _ => text(fields(attribute, 1)[0]),
    };
    let node = |node: &[u8]| match fields(node, 5).into_iter().map(attribute).join(",") {
        attributes if attributes.is_empty() => text(fields(node, 4)[0]),
        attributes => format!("{}({attributes})", text(fields(node, 4)[0])),
    };
    fields(holder, field).into_iter().map(node).filter(|node| !node.starts_with("Constant(")).join(" ")
}

#[track_caller]
fn converted(graph: &str, opset: i64) -> Vec<u8> {
    let folder = Folder::with(&[("in.onnx", graph)]);
    let run = folder.run(&format!("convert in.onnx -o out.onnx --opset {opset}"));
    assert_eq!(run.exit, 0, "{graph}: {}", screen(&run));
    folder.read("out.onnx")
}

#[track_caller]
fn becomes(rows: &[(&str, i64, &str)]) {
    let found = rows
        .iter()
        .map(|&(graph, opset, _)| (graph, operators(&fields(&converted(graph, opset), 7).concat(), 1)));
    let wrong =
        found.zip(rows).filter(|((_, found), row)| found != row.2).map(|(found, _)| found).collect_vec();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn declines(graph: &str, opset: i64, said: &[&str]) {
    let folder = Folder::with(&[("in.onnx", graph)]);
    let run = folder.run(&format!("convert in.onnx -o out.onnx --opset {opset}"));
    said.iter().for_each(|part| run.assert_says(1, part));
    assert_eq!(folder.run("infer out.onnx").exit, 2);
}

#[test]
fn attributes_become_operands_and_back() {
    becomes(&[
        ("opset 11; ReduceMean(float32[n, 3], axes=[1])", 18, "ReduceMean"),
        ("opset 18; ReduceMean(float32[n, 3], [1])", 13, "ReduceMean(axes)"),
        ("opset 13; Unsqueeze(float32[n], [-1])", 9, "Unsqueeze(axes)"),
        ("opset 13; Slice(float32[n], [1], [3])", 9, "Slice(starts,ends)"),
        ("opset 13; Clip(float32[n], 0.0, 6.0)", 9, "Clip(min,max)"),
        ("opset 9; a, b = TopK(float32[9], k=2)", 13, "TopK"),
    ]);
}

#[test]
fn a_meaning_that_changed_is_kept() {
    becomes(&[
        ("opset 11; Softmax(float32[n, 3, 4])", 13, "Flatten(axis) Softmax(axis) Reshape"),
        ("opset 11; Softmax(float32[n, 3])", 13, "Softmax(axis)"),
        ("opset 13; Softmax(float32[n, 3, 4], axis=1)", 11, "Transpose(perm) Softmax(axis) Transpose(perm)"),
        (
            "opset 10; Resize(float32[1, 1, 4, 4], [1.0, 1.0, 2.0, 2.0])",
            13,
            "Resize(coordinate_transformation_mode,nearest_mode)",
        ),
        (
            "opset 11; RoiAlign(float32[1, 1, 4, 4], float32[n, 4], int64[n])",
            16,
            "RoiAlign(coordinate_transformation_mode)",
        ),
        (
            "opset 22; MaxPool(float32[1, 1, 2], kernel_shape=[1], strides=[2], ceil_mode=1)",
            13,
            "MaxPool(kernel_shape,strides,pads)",
        ),
    ]);
}

#[test]
fn a_later_operator_is_spelt_out() {
    becomes(&[
        ("opset 20; Gelu(float32[n])", 13, "Div Erf Mul Add Mul"),
        ("opset 14; HardSwish(float32[n])", 13, "HardSigmoid(alpha,beta) Mul"),
        (
            "opset 23; RMSNormalization(float32[n, 4], float32[4])",
            13,
            "Pow ReduceMean(axes) Add Sqrt Div Mul",
        ),
        ("opset 16; GreaterOrEqual(float32[n], 1.0)", 11, "Greater Equal Or"),
        ("opset 13; Einsum(float32[n, 3], float32[4, 3], equation=\"ij,kj\")", 11, "Transpose(perm) MatMul"),
    ]);
}

#[test]
fn a_missing_dtype_is_cast_only_without_loss() {
    becomes(&[
        ("opset 14; Add(int8[n], int8[n])", 13, "Cast(to) Cast(to) Add Cast(to)"),
        ("opset 13; Max(int64[n], int64[n])", 11, "Greater Where"),
    ]);
    declines("opset 13; a, b = TopK(int64[9], [2])", 10, &["TopK", "int64"]);
}

#[test]
fn a_zero_in_a_target_stays_a_size() {
    let reshape = |input: &str, target: &str| {
        format!("opset 14; input x: {input}; s = Shape(x); Reshape(x, {target}, allowzero=1)")
    };
    becomes(&[
        (&reshape("float32[n, 6]", "Concat(Gather(s, [0]), [-1, 2], axis=0)"), 13, "Reshape"),
        (&reshape("float32[2, 2, n]", "Concat([4], Gather(s, [2]), axis=0)"), 13, "Reshape"),
        (&reshape("float32[2, 2, n, m]", "Concat([4], Gather(s, [2, 3]), axis=0)"), 13, "Reshape Squeeze"),
        (&reshape("float32[4, n, m]", "Concat([2, 2], Gather(s, [1, 2]), axis=0)"), 13, "Unsqueeze Reshape"),
        (&reshape("float32[n, m]", "Gather(s, [1, 0])"), 13, "Shape Gather Reshape Slice Reshape"),
    ]);
}

#[test]
fn negative_indices_are_counted_from_the_front() {
    becomes(&[
        ("opset 13; Gather(float32[5], [-1])", 9, "Gather"),
        ("opset 13; Gather(float32[5], int64[n])", 9, "Add Less Less Not And Where Gather"),
    ]);
}

#[test]
fn subgraphs_are_converted_also_where_they_never_run() {
    let branches = "then_branch={ a = HardSwish(x); output a }, else_branch={ b = Squeeze(Unsqueeze(x, [0]), [0]); output b }";
    let expected = "If({HardSigmoid(alpha,beta) Mul},{Unsqueeze(axes) Squeeze(axes)})";
    for condition in ["bool[]", "true", "false"] {
        becomes(&[(&format!("opset 14; input x: float32[n]; If({condition}, {branches})"), 11, expected)]);
    }
}

#[test]
fn branches_need_one_shape_before_opset_11() {
    let graph = "opset 13; input x: float32[n]
        If(true, then_branch={ a = Relu(x); output a }, else_branch={ b = Unsqueeze(x, [0]); output b })";
    declines(graph, 10, &["other shapes in its two branches", "would work is 11"]);
}

#[test]
fn parts_that_do_not_fit_still_fail() {
    let graph = "opset 13; input x: float32[n]; a, b = Split(x, Concat(Sub(Shape(x), [2]), [2], axis=0))";
    assert!(operators(&fields(&converted(graph, 11), 7).concat(), 1).contains("ReduceSum(axes)"));
}

#[test]
fn functions_are_converted_or_inlined() {
    let graph = "opset 18; opset local 1; input x: float32[n, 3]
        function local::Spread(x) { y = Softmax(ReduceMean(x, Constant(value_ints=[1])), axis=@axis); output y }
        y = Add(local::Spread(x, axis=0), local::Spread(x, axis=1))";
    let kept = converted(graph, 17);
    let bodies = fields(&kept, 25).into_iter().map(|function| operators(function, 7)).collect_vec();
    assert_eq!(bodies, ["ReduceMean(axes) Softmax(axis)"]);
    assert!(fields(&converted(graph, 11), 25).is_empty());
    becomes(&[(graph, 11, "ReduceMean(axes) Softmax(axis) ReduceMean(axes) Softmax(axis) Add")]);
}

#[test]
fn every_node_in_the_way_is_named_with_the_lowest_opset() {
    let graph = "opset 20; a = ScatterND(float32[4], int64[2, 1], float32[2], reduction=\"add\")
        b = ScatterND(a, int64[2, 1], float32[2], reduction=\"max\")";
    declines(
        graph,
        13,
        &["at  a", "at  b", "has 2 nodes in its way; the lowest opset that would work is 18"],
    );
    declines("opset 20; Gelu(float32[n])", 8, &["it needs Erf, which came with opset 9"]);
    declines("opset 9; ImageScaler(float32[1, 1, 2, 2], scale=2.0, bias=[1.0])", 13, &["would work is 9"]);
}

#[test]
fn the_ir_version_follows() {
    let graph = "opset 20; ir 10; Relu(float32[n])";
    assert_eq!([7, 11, 13, 18, 21].map(|opset| converted(graph, opset)[1]), [4, 6, 7, 8, 10]);
    let folder = Folder::with(&[("in.onnx", graph)]);
    folder.run("convert in.onnx -o out.onnx --opset 6").assert_says(2, "must be from 7 to");
}

#[test]
fn the_results_of_a_scan_get_their_ranks() {
    let graph =
        "opset 21; Scan(float32[3, 2], num_scan_inputs=1, body={ input row; y = Neg(row); output y })";
    let model = converted(graph, 13);
    let first = |message, path: &[u32]| path.iter().fold(message, |message, &at| fields(message, at)[0]);
    let attributes = fields(first(&model, &[7, 1]), 5);
    let body = attributes.into_iter().find_map(|attribute| fields(attribute, 6).pop()).unwrap();
    assert_eq!(fields(first(body, &[12, 2, 1, 2]), 1).len(), 1);
}

#[test]
fn a_pool_that_the_old_kernel_refuses_is_declined() {
    let pool = |size: &str| {
        format!(
            r#"opset 21; AveragePool(float32[1, 1, {size}], kernel_shape=[1], strides=[2], auto_pad="SAME_UPPER")"#
        )
    };
    declines(&pool("n"), 18, &["a stride past its kernel", "would work is 19"]);
    converted(&pool("7"), 18);
}

#[test]
fn a_loss_without_weights_is_a_plain_mean() {
    let graph = "opset 13; NegativeLogLikelihoodLoss(float32[n, 3], int64[n])";
    let found = operators(&fields(&converted(graph, 11), 7).concat(), 1);
    assert!(found.ends_with("ReduceMean(keepdims)"), "{found}");
}

#[test]
fn the_sizes_of_a_resize_get_their_length() {
    let graph = "opset 17; input x: float32[1, n]; s = Shape(LessOrEqual(x, 1.0)); Resize(x, _, _, s)";
    let graph = fields(&converted(graph, 14), 7).concat();
    let declared = fields(&graph, 13).into_iter().map(|info| text(fields(info, 1)[0]));
    assert_eq!(declared.collect_vec(), ["s"]);
}
