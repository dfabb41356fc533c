//! Shape arithmetic becomes the least that gives the same values.

use super::{becomes, simplified};

/// The sizes of `x` as lists of one, in the way of PyTorch's exporter.
const SIZES: &str = "input x: float32[n, m, 6]
    n = Unsqueeze(Gather(Shape(x), 0), [0]); m = Unsqueeze(Gather(Shape(x), 1), [0])";

fn with_sizes(rest: &str) -> String {
    format!("{SIZES}\n{rest}")
}

#[test]
fn a_reshape_gets_a_constant_target_where_that_is_right_at_every_size() {
    becomes(&[
        (&with_sizes("Reshape(x, Concat(n, m, [2, 3], axis=0))"), "Reshape(x, [0, 0, 2, 3])"),
        (&with_sizes("Reshape(x, Concat(n, m, [2, -1], axis=0))"), "Reshape(x, [0, 0, 2, -1])"),
        (&with_sizes("Reshape(x, Concat(Mul(n, m), [6], axis=0), allowzero=1)"), "Reshape(x, [-1, 6])"),
    ]);
}

#[test]
fn a_minus_one_is_not_put_beside_an_axis_that_may_be_empty() {
    let graph = with_sizes("Reshape(x, Concat(n, Mul(m, [6]), axis=0), allowzero=1)");
    assert_eq!(simplified(&graph, "").program(), "Reshape(x, Concat(Shape(x), Mul(Shape(x), [6])))");
    assert_eq!(simplified(&graph, "--dim n=1..").program(), simplified(&graph, "").program());
    assert_eq!(simplified(&graph, "--dim n=2").program(), "Reshape(x, [2, -1])");
}

#[test]
fn expand_and_slice_say_as_it_is() {
    becomes(&[
        (&with_sizes("Expand(x, Concat([4], n, m, [6], axis=0))"), "Expand(x, [4, 1, 1, 6])"),
        (&with_sizes("Slice(x, [1], m, [1])"), "Slice(x, [1], [9223372036854775807], [1])"),
    ]);
}

#[test]
fn each_formula_is_made_once_from_the_earliest_tensor() {
    let graph = "input x: float32[n, 4]; y = Relu(x); z = Neg(y)
        a = ConstantOfShape(Unsqueeze(Gather(Shape(y), 0), [0]))
        b = Tile(z, Concat(Slice(Shape(z), [0], [1]), [1], axis=0))
        output a; output b";
    let result = simplified(graph, "");
    assert_eq!(result.program(), "ConstantOfShape(Shape(x)); Tile(Neg(Relu(x)), Concat(Shape(x), [1]))");
    assert_eq!(result.operators().matches("Shape ").count(), 2, "{}", result.operators());
    let old = simplified(&format!("opset 13\n{graph}"), "");
    assert!(old.program().starts_with("ConstantOfShape(Gather(Shape(x), [0]))"), "{}", old.program());
}

#[test]
fn with_all_sizes_fixed_no_shape_node_is_left() {
    let result = simplified(&with_sizes("Reshape(x, Concat(m, n, [6], axis=0))"), "--shape x=2x5x6");
    assert_eq!(result.program(), "Reshape(x, [5, 2, 6])");
    assert!(result.said.contains("static: every size is fixed"), "{}", result.said);
    assert_eq!(result.infer("").report().ty("x"), "float32[2, 5, 6]");
}

#[test]
fn a_size_is_not_taken_to_be_exact_as_a_float() {
    let graph = "input x: float32[n]; Cast(Cast(Shape(x), to=float32), to=int64)";
    assert_eq!(simplified(graph, "").program(), "Cast(Cast(Shape(x)))");
    assert_eq!(super::written("simplify", graph, "--dim n=4096").program(), "[4096]");
}

#[test]
fn a_size_is_taken_to_fit_an_int32_but_a_product_is_not() {
    let narrow = "input x: float32[n]; s = Cast(Shape(x), to=int32)";
    let kept = simplified(&format!("{narrow}; Cast(Mul(s, int32[1]{{1048576}}), to=int64)"), "");
    assert_eq!(kept.operators(), "Shape Cast Mul Cast");
    let dropped = simplified(&format!("{narrow}; Cast(s, to=int64)"), "");
    assert_eq!(dropped.program(), "Shape(x)");
    assert!(dropped.said.contains("assumes that sizes fit in an int32"), "{}", dropped.said);
}

#[test]
fn a_shape_on_which_runtimes_differ_is_not_folded() {
    let graph = "input x: float32[1, 1, 10, 10]; Shape(Resize(x, _, float32[4]{1, 1, 0.7, 0.7}))";
    assert_eq!(simplified(graph, "").operators(), "Resize Shape");
}

#[test]
fn a_long_chain_of_arithmetic_is_no_deep_recursion() {
    let steps: String = (0..3000).map(|at| format!("s{} = Add(s{at}, [1])\n", at + 1)).collect();
    let graph = format!("input x: float32[n]; s0 = Shape(x)\n{steps}");
    assert_eq!(simplified(&graph, "").program(), "Add(Shape(x), [3000])");
}
