//! `simplify --fuse`. `tools/folded` runs many more layers in ONNX Runtime.

use super::{Written, simplified, written};

const CONV: &str = "input x: float32[n, 1, 8]; weight w: float32[2, 1, 1]{1.0, 3.0}";
const NORM: &str =
    "float32[2]{2.0, 3.0}, float32[2]{1.0, -1.0}, float32[2]{4.0, 0.0}, float32[2]{3.0, 0.0}, epsilon=1.0";

#[track_caller]
fn fused(graph: &str) -> Written {
    let result = written("simplify", graph, "--fuse");
    assert!(result.said.contains("last bits"), "{}", result.said);
    result.folder.run("simplify out.onnx -o again.onnx --fuse").assert_says(0, "");
    assert!(result.folder.read("out.onnx") == result.folder.read("again.onnx"), "{graph}");
    result
}

#[test]
fn a_convolution_takes_in_its_padding_and_the_arithmetic_on_its_channels() {
    let graph = format!(
        "{CONV}; c = Conv(Pad(x, [0, 0, 1, 0, 0, 2]), w)
        Add(Mul(BatchNormalization(c, {NORM}), 2.0), float32[2, 1]{{10.0, 20.0}})"
    );
    assert_eq!(simplified(&graph, "").operators(), "Pad Conv BatchNormalization Mul Add");
    let result = fused(&graph);
    assert_eq!(
        (result.operators(), result.floats()),
        ("Conv".into(), vec![vec![2.0, 18.0], vec![4.0, 18.0]])
    );
    assert_eq!(result.infer("").report().ty("out"), "float32[n, 2, 11]");
}

#[test]
fn a_transposed_convolution_has_its_channels_within_its_groups() {
    let result = fused(
        "input x: float32[n, 4, 8]; weight w: float32[4, 2, 1]{1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0}
        Mul(ConvTranspose(x, w, group=2), float32[4, 1]{2.0, 3.0, 4.0, 5.0})",
    );
    assert_eq!(result.floats(), [[2.0, 3.0, 2.0, 3.0, 4.0, 5.0, 4.0, 5.0]]);
}

#[test]
fn a_product_of_matrices_and_an_add_are_a_gemm() {
    for (inputs, operators) in [
        ("input x: float32[n, 4]; input w: float32[4, 3]; input b: float32[3]", "Gemm"),
        ("input x: float32[2, n, 4]; input w: float32[4, 3]; input b: float32[3]", "MatMul Add"),
        ("input x: float32[1, 4]; input w: float32[4, 3]; input b: float32[5, 3]", "MatMul Add"),
        ("input x: int64[n, 4]; input w: int64[4, 3]; input b: int64[3]", "MatMul Add"),
    ] {
        assert_eq!(fused(&format!("{inputs}; Add(b, MatMul(x, w))")).operators(), operators, "{inputs}");
    }
}

#[test]
fn a_factor_reaches_its_product_through_views() {
    let graph = "input x: float32[2, n, 1]; weight w: float32[1, 2]{1.0, 3.0}
        heads = Transpose(Add(MatMul(x, w), float32[2]{5.0, 7.0}))";
    let result = fused(&format!("{graph}; Div(heads, 0.5)"));
    assert_eq!(result.operators(), "MatMul Add Transpose");
    assert_eq!(result.floats(), [[2.0, 6.0], [10.0, 14.0]]);
    assert_eq!(
        fused(&format!("{graph}; Mul(heads, float32[2]{{2.0, 3.0}})")).operators(),
        "MatMul Add Transpose Mul"
    );
}

#[test]
fn slices_that_make_up_an_axis_are_a_split() {
    let graph =
        "input x: float32[n, 6]; Concat(Neg(Slice(x, [-2], [99], [1])), Slice(x, [0], [4], [-1]), axis=1)";
    assert_eq!(fused(graph).program(), "Concat(Neg(Split(x, [4, 2])), Split(x, [4, 2]))");
    assert_eq!(fused(&graph.replace("[4]", "[5]")).operators(), "Slice Neg Slice Concat");
}

#[test]
fn what_is_not_the_same_stays_apart() {
    for (rest, operators) in [
        (format!("c = Conv(x, w); Add(BatchNormalization(c, {NORM}), c)"), "Conv BatchNormalization Add"),
        ("c = Conv(x, w); y = Mul(c, 2.0); output c; output y".into(), "Conv Mul"),
        ("Mul(Conv(Slice(x, [0], [2], [2]), w), float32[2]{1.0, 2.0})".into(), "Slice Conv Mul"),
        ("Div(2.0, Conv(x, w))".into(), "Conv Div"),
        ("Div(Conv(x, w), 0.0)".into(), "Conv Div"),
        ("Conv(Pad(x, [0, 0, 1, 0, 0, 1], 1.0), w)".into(), "Pad Conv"),
        ("Conv(Pad(x, [0, 0, 1, 0, 0, 1]), w, auto_pad=\"SAME_UPPER\")".into(), "Pad Conv"),
        ("Conv(Pad(x, [1, 0, 0, 0, 0, 0]), w)".into(), "Pad Conv"),
        ("Mul(Conv(Cast(x, to=10), Cast(w, to=10)), Cast(32768.0, to=10))".into(), "Cast Conv Mul"),
    ] {
        assert_eq!(fused(&format!("{CONV}; {rest}")).operators(), operators, "{rest}");
    }
}
