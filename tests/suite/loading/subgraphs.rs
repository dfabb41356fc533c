//! Faults in subgraphs that need not run.

use super::*;

/// `fault` is in the branch that is taken where `condition` holds.
fn choice(inputs: &str, condition: &str, fault: &str) -> String {
    format!(
        "{inputs}; y = If({condition}, then_branch={{ a = {fault}; output a }}, else_branch={{ b = Relu(x); output b }})"
    )
}

#[test]
fn a_fault_that_the_runtime_finds_fails_the_model() {
    const FIXED: &str = "input x: float32[n, 3]";
    let last_is_one = "Equal(Gather(Shape(x), 1), 1)";
    let refused = "1 error[unloadable-subgraph]: ..(ONNX Runtime refuses this on loading)";
    checks(&[
        (
            &choice(FIXED, last_is_one, "Squeeze(x, [1])"),
            "1 error[unloadable-subgraph]: at `a` in a branch that is not taken: Squeeze cannot drop axis 1",
        ),
        (
            &choice(FIXED, "bool[]", "Squeeze(x, [1])"),
            "1 error[unloadable-subgraph]: in a subgraph that need not run: Squeeze",
        ),
        (&choice(FIXED, "false", "Add(Relu(x), [1.0, 2.0])"), refused),
        (&choice(FIXED, "false", "Concat(x, x, axis=2)"), refused),
        (&choice(FIXED, "false", "Transpose(x, perm=[0, 1, 1])"), "1 error[kernel-refuses]: at `a`"),
        (&choice(FIXED, "false", "Cast(x, to=-9)"), "1 error[schema-attribute]: at `a`"),
        (&choice("input x: float32[1, 1, 5]", "false", "Conv(x, x, kernel_shape=[5, 5])"), refused),
        (
            &choice(
                "input z: float32[2, 3]; x = Trilu(z); declare x: float32[2, 3]",
                "false",
                "Squeeze(x, [1])",
            ),
            refused,
        ),
    ]);
    let allowed =
        told(&model(&choice(FIXED, last_is_one, "Squeeze(x, [1])")), &["--allow=unloadable-subgraph"]);
    assert_eq!(allowed, "0");
}

#[test]
fn a_fault_that_it_cannot_see_does_not() {
    const OPEN: &str = "input x: float32[n, m]";
    let computed = "input z: float32[n, 3]; x = Reshape(z, Shape(z))";
    let stale = "input z: float32[n, 3]; x = Relu(z); declare x: float32[n, 1]";
    checks(&[
        (&choice(OPEN, "false", "Squeeze(x, [1])"), "0"),
        (&choice(computed, "false", "Squeeze(x, [1])"), "0"),
        (&choice(stale, "false", "Squeeze(x, [1])"), "0 warning[declared-mismatch]: "),
        (&choice("input x: float32[2, 3]", "false", "Reshape(x, [4, 2])"), "0"),
        (&choice("input x: float32[2, 3]", "false", "Transpose(x, perm=[0])"), "0"),
    ]);
    // The flags do not change the file.
    assert_eq!(told(&model(&choice(OPEN, "false", "Squeeze(x, [1])")), &["--dim=m=3"]), "0");
}

#[test]
fn only_a_later_one_of_many_operands_may_be_left_out() {
    checks(&[
        (&choice("input x: float32[2]", "false", "Min(x, _, x)"), "0"),
        (
            &choice("input x: float32[2]", "false", "Min(_, x)"),
            "1 error[schema-arity]: ..Min leaves out input 0",
        ),
    ]);
}

#[test]
fn a_loop_cannot_leave_out_what_it_carries() {
    let body = "{ input i: int64[]; input c: bool[]; input s: float32[2]; d = Identity(c); t = Relu(s); output d; output t }";
    checks(&[
        (&format!("Loop(3, _, float32[2], body={body})"), "0"),
        (
            &format!("Loop(3, _, float32[2], _, body={body})"),
            "1 error[schema-arity]: Loop leaves out input 3",
        ),
    ]);
}

#[test]
fn a_dtype_is_followed_through_containers() {
    let of_integers = |body: &str| choice("input x: int32[2]", "false", body);
    let refused = "1 error[schema-dtype]: ..Sqrt";
    checks(&[
        (&of_integers("Neg(OptionalGetElement(Optional(x)))"), "0"),
        (&of_integers("Sqrt(OptionalGetElement(Optional(x)))"), refused),
        (&of_integers("Sqrt(SequenceAt(SplitToSequence(x), 0))"), refused),
        (&of_integers("Sqrt(ConcatFromSequence(SequenceConstruct(x, x), axis=0))"), refused),
    ]);
}

#[test]
fn kernels_and_inference_look_at_a_branch_that_is_not_taken() {
    let untaken = |fault: &str| choice("opset 22; input x: float32[1, 1, 4, 4]", "false", fault);
    let refused = "1 error[unloadable-subgraph]: at `a`";
    checks(&[
        (&untaken(r#"GridSample(x, float32[1, 1, 1, 2]{0, 0}, padding_mode="other")"#), refused),
        (&untaken("GridSample(x, float32[1, 1, 2]{0, 0})"), refused),
        (&untaken("ConvTranspose(x, x, group=-1)"), refused),
        (&untaken("ConvTranspose(x, x, output_padding=[1, 1])"), "0"),
        (&untaken("Gemm(x, x)"), refused),
        (&untaken("Tile(x, [1, 2])"), refused),
        (&untaken("Reshape(x, [-1, 3])"), refused),
        (&untaken("Cast(Div([4], [0]), to=1)"), "1 error[kernel-refuses]: "),
    ]);
}

#[test]
fn a_loop_body_declares_the_rank_of_what_the_kernel_makes() {
    let looped = |condition: &str, inputs: &str| {
        let nodes = "d = Identity(c); t = Relu(s); output d; output t";
        format!("Loop(3, {condition}, float32[2], body={{ {inputs}; input s: float32[2]; {nodes} }})")
    };
    let refused = "1 error[kernel-refuses]: Loop has a body that declares no shape";
    checks(&[
        (&looped("true", "input i: int64[...]; input c: bool[]"), refused),
        (&looped("_", "input i: int64[]; input c: bool[...]"), refused),
        (&looped("true", "input i: int64[]; input c: bool[...]"), "0"),
    ]);
}

#[test]
fn the_loader_knows_ranks_past_sizes_that_are_fed() {
    let branch = |rank_from: &str| {
        let (faulty, other) =
            (format!("a = Size(Unsqueeze({rank_from}, [9])); output a"), "b = Size(x); output b");
        format!(
            "input x: float32[2, 3]; input l: int64[2]; If(false, then_branch={{ {faulty} }}, else_branch={{ {other} }})"
        )
    };
    checks(&[
        (&branch("Expand(x, l)"), "1 error[unloadable-subgraph]: "),
        (&branch("Size(Squeeze(x, l))"), "1 error[unloadable-subgraph]: "),
        (&branch("ReduceSum(x, l, keepdims=0)"), "0"),
    ]);
}
