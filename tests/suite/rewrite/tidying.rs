//! No-ops, chains, equal nodes, constants and dead nodes.

use super::{INITIALIZERS, becomes, simplified};

fn on_x(expression: &str) -> String {
    format!("input x: float32[n, n, 4]; Relu({expression})")
}

#[test]
fn no_ops_go() {
    for idle in [
        "Identity(x)",
        "Cast(x, to=float32)",
        "Reshape(x, Shape(x))",
        "Expand(x, [1, 1, 4])",
        "Tile(x, [1, 1, 1])",
        "Slice(x, [0], [9223372036854775807], [1])",
        "Transpose(x, perm=[0, 1, 2])",
        "Concat(x, axis=0)",
        "Pad(x, [0, 0, 0, 0, 0, 0])",
        "Dropout(x)",
        "Mul(1.0, x)",
        "Sub(x, 0.0)",
        "Where(true, x, Neg(x))",
        "Squeeze(Unsqueeze(x, [0]), [0])",
        "Transpose(Transpose(x, perm=[1, 2, 0]), perm=[2, 0, 1])",
        "Cast(Cast(x, to=float64), to=float32)",
    ] {
        assert_eq!(simplified(&on_x(idle), "").program(), "Relu(x)", "{idle}");
    }
}

#[test]
fn an_equal_shape_is_not_an_equal_value() {
    for (busy, operators) in [
        ("Slice(x, [-1], [-9223372036854775807], [2], [-1])", "Slice"),
        ("Transpose(x, perm=[1, 0, 2])", "Transpose"),
        ("Pad(x, [0, 0, 1, 0, 0, -1])", "Pad"),
        ("Cast(Cast(x, to=float16), to=float32)", "Cast Cast"),
        ("Dropout(x, 0.5, true)", "Dropout"),
        ("Add(x, 0.0)", "Add"),
        ("Div(1.0, x)", "Div"),
        ("Mul(x, float32[1, 1, 1, 1]{1})", "Mul"),
    ] {
        assert_eq!(simplified(&on_x(busy), "").operators(), format!("{operators} Relu"), "{busy}");
    }
}

#[test]
fn a_resize_that_keeps_its_shape_may_crop() {
    let graph = "input x: float32[1, 1, 4, 4]
        Resize(x, float32[8]{0, 0, 0.25, 0.25, 1, 1, 0.75, 0.75}, _, Shape(x), mode=\"linear\", coordinate_transformation_mode=\"tf_crop_and_resize\")";
    assert_eq!(simplified(graph, "").operators(), "Resize");
}

#[test]
fn chains_are_joined() {
    becomes(&[
        (&on_x("Unsqueeze(Unsqueeze(x, [0]), [2])"), "Relu(Unsqueeze(x, [0, 2]))"),
        (&on_x("Reshape(Flatten(x), [-1, 2])"), "Relu(Reshape(x, [-1, 2]))"),
        (&on_x("Transpose(Transpose(x, perm=[1, 2, 0]), perm=[1, 2, 0])"), "Relu(Transpose(x))"),
        (&on_x("Slice(Slice(x, [1], [3], [2]), [0], [2], [0])"), "Relu(Slice(x, [1, 0], [3, 2], [2, 0]))"),
        // The 0 copies an axis that the first node has moved.
        ("input x: float32[3, n, 4]; Reshape(Unsqueeze(x, [0]), [0, 0, -1])", "Reshape(x, [1, 3, -1])"),
    ]);
}

#[test]
fn equal_nodes_merge_unless_they_are_random() {
    assert_eq!(simplified(&on_x("Add(Exp(x), Exp(x))"), "").operators(), "Exp Add Relu");
    assert_eq!(
        simplified(&on_x("Add(Elu(x, alpha=1.0), Elu(x, alpha=2.0))"), "").operators(),
        "Elu Elu Add Relu"
    );
    let random = simplified(&on_x("Sub(RandomUniformLike(x), RandomUniformLike(x))"), "");
    assert_eq!(random.operators(), "RandomUniformLike RandomUniformLike Sub Relu");
}

#[test]
fn small_constants_are_folded_and_large_ones_stay_computed() {
    becomes(&[("input x: int64[3]; Add(x, Range(1, Add(2, 2), 1))", "Add(x, [1, 2, 3])")]);
    let large = simplified("input x: float32[320, 320]; Add(x, ConstantOfShape(Shape(x)))", "");
    assert_eq!(large.program(), "Add(x, ConstantOfShape([320, 320]))");
    let quantized = "input x: float32[2]; Add(x, DequantizeLinear(int8[2]{1, 2}, 0.5))";
    assert_eq!(simplified(quantized, "").operators(), "DequantizeLinear Add");
}

#[test]
fn dead_nodes_and_their_weights_go_but_operators_without_a_rule_stay() {
    let graph = "opset com.acme 1; input x: float32[n, 3]; weight unused: float32[3, 3]; weight w: float32[3]
        dead = MatMul(x, unused); log = com.acme::Log(Mul(x, w)); y = Relu(x); output y";
    let result = simplified(graph, "");
    assert_eq!((&*result.operators(), &*result.names(INITIALIZERS)), ("Mul Log Relu", "w"));
}
