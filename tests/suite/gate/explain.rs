//! Where sizes come from.

use super::*;

fn explain(graph: &str, tensor: &str) -> String {
    screen(&run(&["explain", "-", tensor], graph))
}

#[test]
fn a_chain_has_only_the_nodes_that_change_the_size() {
    let graph = "input image: float32[batch, 3, height, 32]; weight w: float32[16, 3, 3, 3]
        conv = Conv(image, w, strides=[2, 2], pads=[1, 1, 1, 1])
        pool = MaxPool(Relu(conv), kernel_shape=[2, 2], strides=[2, 2])
        y = Transpose(pool, perm=[0, 2, 3, 1])";
    insta::assert_snapshot!(explain(graph, "y"));
}

#[test]
fn a_size_is_followed_through_shape_arithmetic() {
    let graph = "input x: float32[a, b]; twice = Mul(Shape(x, start=1), [2]); y = ConstantOfShape(twice)";
    let text = explain(graph, "y");
    assert!(text.contains("2*b  Mul at twice") && text.contains("axis 1 of the input `x`"), "{text}");
}

#[test]
fn an_unknown_names_the_first_node_that_lost_it() {
    let text = explain(&format!("{CUSTOM}; z = Neg(y)"), "z");
    assert!(text.contains("unknown since Fold at h: there is no rule for the operator"), "{text}");
    let text = explain("input x: float32[n]; found = NonZero(x); y = Neg(found)", "y");
    assert!(text.contains("decided by the data in NonZero at found, at most n"), "{text}");
}

#[test]
fn a_wrong_name_lists_the_nearest() {
    let text = explain(UNET, "msk");
    assert!(text.contains("nearest: `mask`") && text.ends_with("exit 2"), "{text}");
}

#[test]
fn a_symbol_and_a_node_are_explained_too() {
    let graph = "input x: float32[n, 4]; input c: bool[]; found = NonZero(x); _, third = Split(found, [1, 1])
        y = If(c, then_branch={ a = Relu(x) }, else_branch={ b = Gather(x, [2]) }); output y; output third";
    let shown = |name| run(&["explain", "-", name], graph).stdout;
    insta::assert_snapshot!(["n", "nonzero0", "if_0", "Split#1"].map(shown).concat());
    assert_eq!(run(&["explain", "-", "n", "--dim=n=3"], graph).stdout, "n: 3, as given\n");
    run(&["explain", "-", "nonzero"], graph).assert_says(2, "nearest: `nonzero0`");
}

#[test]
fn a_model_that_no_size_fits_fails_here_too() {
    let graph = "input x: float32[a, b]; Gather(x, 1, axis=0); g = Gather(x, 1, axis=1); y = Reshape(x, [7])";
    run(&["explain", "-", "y"], graph).assert_says(1, "no-size-fits");
}
