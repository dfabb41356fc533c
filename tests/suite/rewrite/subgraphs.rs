//! Branches, loops and functions.

use super::{operators, simplified, text, written};
use crate::support::wire::fields;

const BY_SIZE: &str = "input x: float32[n, 4]
    If(Equal(Gather(Shape(x), 0), 0), then_branch={ t = Neg(x); output t }, else_branch={ t = Exp(x); output t })";

#[test]
fn an_if_is_inlined_only_where_the_flags_decide_it() {
    assert!(simplified(BY_SIZE, "").operators().ends_with("Equal If"));
    assert_eq!(written("simplify", BY_SIZE, "--dim n=3").program(), "Exp(x)");
    assert!(simplified(BY_SIZE, "--dim n=1..").operators().ends_with("Equal If"));
    assert_eq!(simplified(BY_SIZE, "--dim n=0").program(), "Constant()");
}

#[test]
fn names_that_clash_after_inlining_are_changed() {
    let branch = |op| {
        format!("then_branch={{ t = {op}(x); r = Abs(t); output r }}, else_branch={{ r = Neg(x); output r }}")
    };
    let graph = format!(
        "input x: float32[2]; a = If(true, {}); b = If(true, {}); Add(a, b)",
        branch("Sin"),
        branch("Cos")
    );
    let result = simplified(&graph, "");
    assert_eq!(result.program(), "Add(Abs(Sin(x)), Abs(Cos(x)))");
    result.folder.run("check out.onnx --deny-warnings").assert_says(0, "");
}

#[test]
fn a_loop_body_is_simplified_but_not_by_the_sizes_of_its_first_trip() {
    let graph = "input x: float32[1, 4]; input trips: int64[]
        Loop(trips, true, x, body={ input i: int64[]; input go: bool[]; input seen: float32[?, 4]
            again = Identity(go); more = Concat(Identity(seen), ConstantOfShape(Shape(seen)), axis=0); output again; output more })";
    let graph = simplified(graph, "").graph();
    let nodes = fields(&graph, 1);
    let body = fields(fields(nodes.last().unwrap(), 5)[0], 6)[0];
    assert_eq!(operators(body, 1), "Shape ConstantOfShape Concat");
}

const CALLS: &str = "opset local 1; input a: float32[n, 4]; input b: float32[m, 4]; input c: float32[k, 6]
    function local::Halves(x) { two = Constant(value_ints=[2])
        y = Reshape(x, Concat(Shape(x, end=1), two, Div(Shape(x, start=1), two), axis=0)); output y }
    p = local::Halves(a); q = local::Halves(b); r = local::Halves(c); output p; output q; output r";

#[test]
fn calls_share_a_function_as_far_as_it_comes_out_the_same() {
    let result = simplified(CALLS, "");
    assert_eq!(result.program(), "Halves(a); Halves(b); Halves_1(c)");
    let model = result.folder.read("out.onnx");
    let functions: Vec<_> =
        fields(&model, 25).iter().map(|x| (text(fields(x, 1)[0]), operators(x, 7))).collect();
    assert_eq!(functions, [("Halves".into(), "Reshape".into()), ("Halves_1".into(), "Reshape".to_owned())]);
    assert_eq!(result.infer("").report().outputs(), "float32[n, 2, 2], float32[m, 2, 2], float32[k, 2, 3]");
}

#[test]
fn before_ir_4_constants_are_nodes() {
    let result = simplified(
        "ir 3; opset 9; input x: float32[2, 3]; Reshape(x, Concat(Shape(x), Shape(Shape(Shape(x))), axis=0))",
        "",
    );
    assert_eq!((&*result.program(), &*result.names(super::INPUTS)), ("Reshape(x, [2, 3, 1])", "x"));
    assert_eq!(result.names(super::INITIALIZERS), "");
}
