//! A written model must load, although a runtime infers even the branches that never run.

use super::{Written, simplified, text, written};
use crate::support::wire::fields;

/// A Squeeze of axis 0, in the way of PyTorch's exporter.
fn squeezing(input: &str) -> String {
    format!(
        "input x: {input}; t = Relu(x)
        w = If(Equal(Gather(Shape(t), 0), 1), then_branch={{ p = Squeeze(t, [0]); output p }}, else_branch={{ q = Identity(t); output q }})
        y = Neg(w); z = Abs(y)"
    )
}

fn typed(result: &Written) -> Vec<String> {
    fields(&result.graph(), 13).iter().map(|info| text(fields(info, 1)[0])).collect()
}

#[test]
fn no_shape_is_stored_that_reaches_a_branch_which_it_does_not_fit() {
    let result = written("annotate", &squeezing("float32[2, 3]"), "");
    assert_eq!(typed(&result), ["y"]);
    assert!(result.said.contains("the shapes that lead to `w` are not stored"), "{}", result.said);
    assert!(typed(&written("annotate", &squeezing("float32[n, 3]"), "")).contains(&"t".into()));
}

#[test]
fn such_a_branch_goes_if_the_flags_fix_the_input() {
    let result = written("annotate", &squeezing("float32[n, 3]"), "--dim n=2");
    assert_eq!(result.program(), "Abs(Neg(Identity(Relu(x))))");
    assert!(result.said.contains("`w` is replaced by the branch that it takes"), "{}", result.said);
    assert_eq!(simplified(&squeezing("float32[2, 3]"), "").program(), "Abs(Neg(Relu(x)))");
}

#[test]
fn before_opset_11_branches_of_different_shapes_stay_as_unclear_as_they_are() {
    let branch = |sizes| format!("{{ r = Reshape(x, Concat({sizes}, Shape(Shape(x)), axis=0)); output r }}");
    let graph = format!(
        "input x: float32[4, 4]; input c: bool[]; If(c, then_branch={}, else_branch={})",
        branch("[2, 4]"),
        branch("[4, 2]")
    );
    let has_arithmetic =
        |opset| simplified(&format!("opset {opset}; {graph}"), "").graph().windows(6).any(|x| x == b"Concat");
    assert_eq!([10, 11].map(has_arithmetic), [true, false]);
}

#[test]
fn before_opset_11_a_size_of_one_branch_is_not_stored_since_a_runtime_takes_it_for_both() {
    let graph = "input x: float32[n]; input c: bool[]; weight w: float32[5]; t = Relu(x)
        If(c, then_branch={ a = Neg(w); output a }, else_branch={ b = Neg(t); output b })";
    let is_typed =
        |opset| typed(&written("annotate", &format!("opset {opset}; {graph}"), "")).contains(&"t".into());
    assert_eq!([10, 11].map(is_typed), [false, true]);
}

#[test]
fn an_input_is_not_fixed_against_its_own_default() {
    let graph = "input x: float32[n, 2]; input p: float32[n, 2]; weight p: float32[1, 2]{1, 1}; Add(x, p)";
    for command in ["annotate", "simplify"] {
        let result = written(command, graph, "--dim n=5");
        let report = result.infer("--ignore-declared").report();
        assert_eq!([report.ty("x"), report.ty("p")], ["float32[5, 2]", "float32[n, 2]"]);
        assert!(result.said.contains("axis 0 of `p` stays open"), "{}", result.said);
    }
}

#[test]
fn a_model_whose_input_must_stay_open_is_not_called_static() {
    let graph = "opset 10; input x: float32[n]; input c: bool[]; weight w: float32[2]
        If(c, then_branch={ a = Neg(w); output a }, else_branch={ b = Neg(x); output b })";
    let said = written("simplify", graph, "--dim n=3").said;
    assert!(said.contains("still dynamic: `n`") && said.contains("`x` keeps its declared shape"), "{said}");
}

#[test]
fn a_target_that_the_runtime_takes_only_when_computed_is_not_stored() {
    let graph = "input x: float32[0, 3]; Reshape(x, Concat(Shape(x, end=1), [-1], axis=0), allowzero=1)";
    assert_eq!(simplified(graph, "").operators(), "Shape Concat Reshape");
}

#[test]
fn equal_sequences_that_are_outputs_do_not_merge_since_old_opsets_cannot_copy_one() {
    let graph = "opset 12; a = SequenceEmpty(); b = SequenceEmpty(); output a; output b";
    assert_eq!(simplified(graph, "").operators(), "SequenceEmpty SequenceEmpty");
}

#[test]
fn free_declines_branches_of_different_shapes_before_opset_11() {
    let graph = "opset 10; input x: float32[1, 4]; input c: bool[]
        If(c, then_branch={ a = Neg(x); output a }, else_branch={ b = Concat(x, x, axis=1); output b })";
    let folder = crate::support::Folder::with(&[("in.onnx", graph)]);
    folder.run("free in.onnx -o out.onnx").assert_says(3, "a runtime may refuse the subgraphs of If");
}

#[test]
fn a_divisor_that_is_zero_in_its_branch_is_not_stored() {
    let graph = "input x: float32[n]
        y = If(Greater(Gather(Shape(x), 0), 0), then_branch={ p = Shape(x); output p }, else_branch={ q = Div([6], Shape(x)); output q })";
    let result = simplified(graph, "");
    let report = result.infer("--dim n=0..").stdout;
    let zero = r#""shape": [1], "strides": [1], "offset": 0, "value": [0]"#;
    assert!(report.contains(r#""op": "Div""#) && !report.contains(zero), "{report}");
}
