//! Nodes against the schemas of their versions.

use super::*;
use crate::support::{infer, run};

#[test]
fn an_operator_must_be_in_the_imported_opset() {
    checks(&[
        (
            "opset 13; Mish(float32[2])",
            "1 error[schema-operator]: Mish came with opset 18, and the model imports 13",
        ),
        ("opset 13; Mish(Mish(float32[2]))", "1 error[schema-operator]: "),
        ("opset 18; Mish(float32[2])", "0"),
        (
            "opset 11; Upsample(float32[2], [2.0])",
            "1 error[schema-operator]: Upsample is deprecated..use Resize",
        ),
        (
            "opset 18; GroupNormalization(float32[1, 2], float32[1], float32[1], num_groups=1)",
            "0 warning[schema-operator]: ..import opset 21 or later (onnx.checker refuses",
        ),
    ]);
}

#[test]
fn the_runtimes_own_operators_and_step_pass() {
    checks(&[
        (
            "opset 13; LayerNormalization(float32[2], float32[2])",
            "0 warning[runtime-operator]: LayerNormalization came with opset 17, and the model imports 13",
        ),
        (
            "SimplifiedLayerNormalization(float32[2], float32[2], other=1)",
            "0 warning[runtime-operator]: ..(onnx.checker refuses this)",
        ),
        ("Step(float32[4], axes=[0], steps=[2])", "0"),
        ("Odd(float32[4])", "1 error[unknown-operator]: "),
        (
            "com.microsoft::Gelu(float32[2], axis=1)",
            "1 error[schema-attribute]: ..(ONNX Runtime refuses this)",
        ),
    ]);
}

#[test]
fn attributes_are_those_of_the_version() {
    checks(&[
        (
            "opset 18; ReduceMean(float32[2], axes=[0])",
            "1 error[schema-attribute]: ..no attribute `axes` at opset 18; pass it as input 1",
        ),
        ("opset 17; ReduceMean(float32[2], axes=[0])", "0"),
        ("opset 13; Reshape(float32[2], [2], allowzero=0)", "1 error[schema-attribute]: ..from opset 14 on"),
        ("Add(float32[2], float32[2], broadcast=1)", "1 error[schema-attribute]: ..up to opset 6"),
        ("Softmax(float32[2], Axis=0)", "1 error[schema-attribute]: ..the nearest is `axis`"),
        ("Softmax(float32[2], __note=0)", "0"),
        ("Softmax(float32[2], axis=0, axis=0)", "1 error[schema-attribute]: ..twice"),
        (
            "LeakyRelu(float32[2], alpha=1)",
            "1 error[schema-attribute]: ..needs a float as attribute `alpha`, but has an integer",
        ),
        (
            "Constant(value_int=1, value_float=1.0)",
            "0 warning[schema-attribute]: Constant has several values",
        ),
        ("opset 9; Flatten(float32[2, 3], axis=-1)", "1 error[bad-axis]: ..since opset 11"),
        ("a, b = Split(float32[4])", "1 error[schema-attribute]: Split needs `num_outputs`"),
        ("LRN(float32[1, 2, 3, 3])", "1 error[..]: ..`size`"),
        ("Constant(value_int=1, other=1)", "0 warning[schema-attribute]: ..(onnx.checker refuses this)"),
    ]);
    let untyped = message().bytes(5, message().bytes(1, "axis").int(3, 0));
    checks_bytes(with_node("Softmax", untyped), "1 error[schema-attribute]: ..`type` is missing");
}

#[test]
fn operands_are_those_of_the_version() {
    checks(&[
        (
            "opset 11; Min(int64[2], int64[2])",
            "1 error[schema-dtype]: ..not int64; it takes int64 from opset 12 on",
        ),
        ("SequenceMap(sequence(float32[2]), body={ input a; b = Shape(a); output b: int64[1] })", "0"),
        ("opset 12; Min(int64[2], int64[2])", "0"),
        (
            "opset 13; Cast(float32[2], to=float8e5m2)",
            "0 warning[schema-dtype]: ..gives float8e5m2 from opset 19 on (onnx.checker refuses this)",
        ),
        ("opset 13; Identity(sequence(float32[2]))", "1 error[schema-dtype]: ..not sequence(float32)"),
        ("Slice(float32[4], int32[1]{0}, [2])", "1 error[schema-dtype]: ..gets int32 and int64"),
        (
            "opset 11; Squeeze(float32[1], [0])",
            "1 error[schema-arity]: ..at most 1 at opset 11; it takes that many from opset 13 on",
        ),
        (
            "opset 13; input x: bfloat16[1]; If(true, then_branch={ a = Identity(x) }, else_branch={ b = Identity(x) })",
            "0 warning[schema-dtype]: If gives..(onnx.checker refuses this)",
        ),
        ("Relu(float32[1], _)", "1 error[schema-arity]: "),
        ("opset 9; Gemm(float32[2, 2], float32[2, 2])", "1 error[schema-arity]: Gemm needs `C` as input 2"),
    ]);
}

#[test]
fn a_branch_that_is_never_taken_is_looked_at() {
    let row = |dead: &str, pattern: &str| {
        let graph =
            format!("input x: float32[2]; If(true, then_branch={{ a = Neg(x) }}, else_branch={{ {dead} }})");
        checks(&[(&graph, pattern)]);
    };
    row("b = Abs(x)", "0");
    row("b = Abs(x, axis=1)", "1 error[schema-attribute]: at `b` in a subgraph");
    row("b = Cast(Sqrt(Neg(Cast(x, to=int64))), to=float32)", "1 error[schema-dtype]: ..Sqrt takes");
    row("b = Shape(x)", "1 error[schema-dtype]: If gives float32 in one branch and int64 in the other");
    row("b = Odd(x)", "1 error[unknown-operator]: ..`Odd`");
    row("b = Abs(nowhere)", "1 error[malformed-graph]: ..nothing defines `nowhere`");
    row("b = Abs(x); output b; output b", "1 error[..]: ..outputs");
}

#[test]
fn functions_are_looked_at_in_each_call_and_when_unused() {
    const LEAST: &str = "opset 11; function local::Least(a) { b = Min(a, a); output b }";
    checks(&[
        (&format!("{LEAST}; local::Least(float32[2])"), "0"),
        (
            &format!("{LEAST}; p = local::Least(float32[2]); local::Least(local::Least(int64[2]))"),
            "1 error[schema-dtype]: ",
        ),
        (
            "function local::F(a) { b = Abs(a, axis=1); output b }; Neg(float32[2])",
            "0 warning[schema-attribute]: ..unused function `F`..(onnx.checker refuses this)",
        ),
        (
            "function local::F(a) { b = Elu(a, alpha=@k); output b }; local::F(float32[2], k=1)",
            "1 error[schema-attribute]: ",
        ),
        (
            "input x: float32[2]; function local::F(a) { b = Abs(x); output b }; local::F(x)",
            "1 error[malformed-graph]: nothing in the function defines `x`",
        ),
    ]);
}

#[test]
fn a_missing_kernel_is_an_error() {
    let denied = |graph: &str| told(&model(graph), &["--deny", "no-kernel"]);
    let rows = [
        ("Sqrt(bfloat16[2])", "1 error[no-kernel]: ..for Sqrt of bfloat16"),
        ("opset 6; Add(float32[2], float32[2])", "1 error[no-kernel]: ..for Add at opset 6"),
        ("Sqrt(float16[2])", "0"),
    ];
    check_rows(&rows, denied, fits);
}

#[test]
fn other_commands_warn_and_go_on_and_check_proves_nothing() {
    let graph = "opset 11; Min(int64[n], 3)";
    let report = infer(graph);
    assert_eq!(report.outputs(), "int64[n]");
    assert!(report.diagnostics("warning")[0].starts_with("schema-dtype: Min takes"));
    let checked = run(&["check", "-", "--dim", "n=1..4"], graph);
    assert!(checked.exit == 1 && !checked.stdout.contains("proved"), "{}", checked.stdout);
}
