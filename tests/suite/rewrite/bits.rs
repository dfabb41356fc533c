//! What `simplify` and `cut` write loads, and has the bits that ONNX Runtime gave.

use super::{INPUTS, simplified, written};
use crate::support::Folder;

#[test]
fn a_pool_whose_last_window_starts_in_the_padding_rounds_down() {
    let graph = "opset 17; input x: float32[1, 1, h, w]
        y = MaxPool(x, kernel_shape=[2, 3], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1)";
    let result = simplified(graph, "--shape x=1x1x5x6");
    assert!(result.said.contains("`y` now rounds down"), "{}", result.said);
    assert_eq!(result.infer("").report().ty("y"), "float32[1, 1, 3, 3]");
}

#[test]
fn a_split_without_a_count_gets_its_parts_once_its_axis_is_known() {
    let graph = "opset 18; input x: float32[n]; a, b = Split(x); output a; output b";
    assert_eq!(simplified(graph, "").program(), "Split(x); Split(x)");
    assert_eq!(simplified(graph, "--dim n=6").program(), "Split(x, [3, 3]); Split(x, [3, 3])");
}

#[test]
fn zero_and_minus_zero_are_two_numbers() {
    let graph = "input c: bool[2]; Where(c, float32[2]{0.0, 0.0}, float32[2]{-0.0, -0.0})";
    assert_eq!(simplified(graph, "").operators(), "Where");
}

#[test]
fn a_far_end_of_a_slice_still_truncates() {
    assert_eq!(
        simplified("input x: uint8[n]; Relu(Slice(x, [0], [1000000000]))", "").operators(),
        "Slice Relu"
    );
}

#[test]
fn a_part_does_not_draw_again_what_a_function_drew_before_the_cut() {
    let graph = "function local::Noise() { y = RandomNormal(shape=[4]); output y }
        input x: float32[4]; noise = local::Noise(); noisy = Add(x, noise); y = Sub(Relu(noisy), noise)";
    assert_eq!(written("cut", graph, "--from noisy").names(INPUTS), "noisy noise");
}

#[test]
fn the_ends_of_a_cut_take_patterns() {
    let graph = "input x: float32[4]; head0 = Relu(x); head1 = Neg(x); y = Add(head0, head1)";
    assert_eq!(written("cut", graph, "--to head*").program(), "Relu(x); Neg(x)");
}

#[test]
fn a_cut_that_cannot_be_made_says_what_to_do() {
    let branch = "If(true, then_branch={ t = Neg(x); output t }, else_branch={ e = Exp(x); output e })";
    for (graph, end, exit, advice) in [
        (&*format!("input x: float32[4]; {branch}"), "t", 2, "run `onnx-shapes simplify`"),
        ("a = Relu(com.acme::Fold(float32[4])); Neg(a)", "a", 3, "`Fold`, which has no rule"),
        ("a = Squeeze(float32[n, 3]); Reshape(a, [-1])", "a", 3, "the rank of `a` is unknown"),
    ] {
        let folder = Folder::with(&[("in.onnx", graph)]);
        folder.run(&format!("cut in.onnx --to {end} -o out.onnx")).assert_says(exit, advice);
        assert_eq!(folder.names(), ["in.onnx"]);
    }
}

#[test]
fn only_annotate_stores_new_names_of_sizes_on_inner_tensors() {
    let graph = "input x: float32[batch, 4]; y = Neg(Relu(x)); output y: float32[batch, 4]";
    let count = |command, flags| {
        let bytes = written(command, graph, flags).folder.read("out.onnx");
        bytes.windows(5).filter(|window| window == b"batch").count()
    };
    assert_eq!([count("annotate", ""), count("simplify", ""), count("cut", "--to y")], [3, 2, 2]);
}

#[test]
fn before_opset_9_an_integer_constant_is_an_initializer_that_the_graph_lists() {
    let graph = "ir 3; opset 8; input x: float32[n, 4]; input v: float32[?]; Reshape(v, Shape(x))";
    let result = simplified(graph, "--dim n=3");
    assert_eq!(result.program(), "Reshape(v, [3, 4])");
    assert_eq!(result.names(INPUTS), format!("x v {}", result.names(super::INITIALIZERS)));
}

#[test]
fn a_zero_gets_the_sign_that_the_runtime_gives_it() {
    let chosen = simplified("Where(bool[2]{1, 0}, float32[2]{-0.0, 1}, float32[2]{5, 5})", "").floats();
    assert_eq!(chosen[0][0].to_bits(), 0);
    for reduction in ["ReduceSum", "ReduceMean"] {
        assert_eq!(simplified(&format!("{reduction}(float32[2]{{-0.0, -0.0}})"), "").operators(), reduction);
    }
    let greatest = |fill: &str| format!("input x: float32[n]; Max(Expand({fill}, Shape(x)), x)");
    assert_eq!(simplified(&greatest("0.0"), "").operators(), "Shape Expand Max");
    assert_eq!(simplified(&greatest("0.0"), "--fuse").operators(), "Max");
    assert_eq!(simplified(&greatest("1.0"), "").operators(), "Max");
}

#[test]
fn integers_that_the_runtime_reduces_as_floats_stay() {
    assert_eq!(simplified("ReduceProd([94906267, 94906267])", "").operators(), "ReduceProd");
    assert_eq!(simplified("ReduceSum([9007199254740993, 2, -1])", "").operators(), "ReduceSum");
}
