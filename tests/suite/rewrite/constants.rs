//! Constants are evaluated. `tools/folded` compares far more of them with ONNX Runtime.

use super::{Written, becomes, simplified, written};
use crate::support::{Folder, wire::fields};

/// Floats that inference does not follow, as they are too many: 0, 1, 2 and so on.
const COUNTED: &str = "counted = Cast(Range(0, 2000, 1), to=1)";

impl Written {
    /// The float32 elements of each initializer and Constant.
    pub fn floats(&self) -> Vec<Vec<f32>> {
        let graph = self.graph();
        let attributes = fields(&graph, 1).into_iter().flat_map(|node| fields(node, 5));
        let tensors = fields(&graph, 5).into_iter().chain(attributes.flat_map(|x| fields(x, 5)));
        let raw = tensors.filter(|x| x.windows(2).any(|pair| pair == [0x10, 1])).flat_map(|x| fields(x, 9));
        raw.map(|raw| raw.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)).collect()).collect()
    }
}

#[track_caller]
fn stays(graph: &str, operators: &str, reason: &str) {
    let result = simplified(graph, "");
    assert_eq!(result.operators(), operators, "{graph}");
    assert!(result.said.contains(reason) && !result.said.contains("static:"), "{}", result.said);
}

#[test]
fn indices_are_computed() {
    becomes(&[
        ("NonZero(int64[2, 2]{0, 3, 4, 0})", "[0, 1, 1, 0]"),
        ("Compress([5, 6, 7], bool[3]{1, 0, 1})", "[5, 7]"),
        ("Trilu(int64[2, 2]{1, 2, 3, 4}, upper=0)", "[1, 0, 3, 4]"),
        ("OneHot([1, -1], 3, [0, 9])", "[0, 9, 0, 0, 0, 9]"),
        ("ScatterND([1, 2, 3], int64[2, 1]{0, 0}, [10, 20], reduction=\"add\")", "[31, 2, 3]"),
        ("GatherND(int64[2, 2]{1, 2, 3, 4}, int64[1, 2]{1, -2})", "[3]"),
        ("Pad([1, 2, 3], [2, 1], mode=\"reflect\")", "[3, 2, 1, 2, 3, 2]"),
        ("CumSum([1, 2, 3], 0, exclusive=1, reverse=1)", "[5, 3, 0]"),
        ("MatMul(int64[2, 2]{1, 2, 3, 4}, [1, -1])", "[-1, -1]"),
        ("Einsum([1, 2], [3, 4], equation=\"i,j->ji\")", "[3, 6, 4, 8]"),
        ("a, b = TopK([3, 9, 3], [2]); output a; output b", "[9, 3]; [1, 0]"),
        ("ArgMax([3, 9, 9], select_last_index=1)", "[2]"),
        ("Mul([4611686018427387904], [2])", "[-9223372036854775808]"),
    ]);
}

#[test]
fn a_size_that_the_elements_decide_becomes_a_number() {
    let graph =
        "input x: float32[n]; Add(x, Cast(NonZero(ConstantOfShape(Shape(x), value=int64[1]{1})), to=1))";
    let result = simplified(graph, "--dim n=200");
    assert_eq!((result.operators().as_str(), result.floats()[0][199]), ("Add", 199.0));
    assert!(result.said.contains("static:"), "{}", result.said);
}

#[test]
fn floats_have_the_bits_that_onnx_runtime_gives() {
    let bits = |all: &[f32]| all.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    let row = "float32[1, 3]{1.0, 2.0, 5.0}";
    let rows: [(&str, &[f32]); 5] = [
        ("Clip(Div(float32[3]{1.0, -1.0, -0.0}, float32[3]{0.0, 0.0, 1.0}))", &[f32::MAX, f32::MIN, -0.0]),
        ("CumSum(float32[3]{16777216.0, 1.0, 1.0}, 0)", &[16_777_216.0; 3]),
        (&format!("Resize({row}, _, _, [1, 6], mode=\"linear\")"), &[1.0, 1.25, 1.75, 2.75, 4.25, 5.0]),
        (&format!("Resize({row}, _, _, [1, 2], mode=\"cubic\")"), &[1.121_093_8, 4.355_468_8]),
        (&format!("Resize({row}, _, _, [1, 4])"), &[1.0, 2.0, 2.0, 5.0]),
    ];
    for (graph, expected) in rows {
        assert_eq!(bits(&simplified(graph, "").floats()[0]), bits(expected), "{graph}");
    }
}

#[test]
fn a_chain_of_more_elements_than_inference_keeps_is_folded() {
    let steps: String = (0..700).map(|at| format!("c{} = Add(c{at}, 1); ", at + 1)).collect();
    becomes(&[(&format!("c0 = Range(0, 1000, 1); {steps} Slice(c700, [1], [3])"), "[701, 702]")]);
}

#[test]
fn a_weight_is_transposed_and_scaled() {
    let graph = format!(
        "{COUNTED}; input x: float32[n, 40]; MatMul(x, Mul(Transpose(Reshape(counted, [50, 40])), 2.0))"
    );
    let result = simplified(&graph, "");
    assert_eq!((result.operators().as_str(), &result.floats()[0][..3]), ("MatMul", &[0.0, 80.0, 160.0][..]));
}

#[test]
fn what_fails_at_run_time_stays() {
    let folder = Folder::with(&[("m.onnx", "Div(Range(0, 2000, 1), Mod(Range(0, 2000, 1), 7))")]);
    folder.run("simplify m.onnx -o out.onnx").assert_says(3, "divides integers by 0");
    stays(&format!("{COUNTED}; Cast(Div(counted, 0.0), to=7)"), "Cast", "they fail");
    stays("ScatterND([1, 2], int64[2, 1]{0, 0}, [10, 20])", "ScatterND", "depend on the runtime");
}

#[test]
fn random_nodes_defaults_and_quantized_weights_stay() {
    assert_eq!(
        simplified("Neg(RandomUniformLike(float32[2]{1.0, 2.0}))", "").operators(),
        "RandomUniformLike Neg"
    );
    let default = "input w: float32[2]; weight w: float32[2]{1.0, 2.0}; Sin(w)";
    assert_eq!(simplified(default, "").operators(), "Sin");
    assert_eq!(simplified(default, "--freeze-defaults").operators(), "");
    let pair = simplified("DequantizeLinear(QuantizeLinear(float32[2]{1.0, 2.0}, 0.5), 0.5)", "");
    assert_eq!(pair.operators(), "QuantizeLinear DequantizeLinear");
    assert!(pair.said.contains("static:"), "{}", pair.said);
}

#[test]
fn the_summary_tells_when_last_bits_may_differ() {
    let said = |op: &str| simplified(&format!("Mul(float32[2], {op}(float32[2]{{2.0, 3.0}}))"), "").said;
    assert!(said("Sin").contains("whose last bits differ between runtimes"));
    assert!(!said("Neg").contains("last bits"));
}

#[test]
fn a_rounded_result_is_stored_only_where_it_decides_nothing() {
    let table = "input x: float32[2]; y = Mul(x, Sin(float32[2]{1.0, 2.0}))";
    assert_eq!(simplified(table, "").floats(), [[1f32.sin(), 2f32.sin()]]);
    let floored = format!("{table}; Floor(y)");
    stays(&floored, "Sin Mul Floor", "rounding");
    assert_eq!(simplified(&floored, "--fuse").operators(), "Mul Floor");
    // The logarithm of 1000 is within a rounding of three times that of 10. That of 999 is not.
    stays("Cast(Div(Log(float32[1]{1000.0}), 2.302585), to=7)", "Log Div Cast", "rounding");
    becomes(&[("Cast(Div(Log(float32[1]{999.0}), 2.302585), to=7)", "[2]")]);
    becomes(&[("Cast(Div(Log(float32[2]{2.0, 8.0}), 0.6931472), to=7)", "[1, 3]")]);
    stays("Sin(Mul(Exp(float32[1]{0.3}), 50000.0))", "Exp Mul Sin", "rounding");
}

#[test]
fn a_rounded_result_is_followed_through_functions() {
    let function = |op| format!("function local::F(a) {{ b = {op}(a); output b }}; input x: float32[2]");
    let graph = |op| format!("{}; local::F(Mul(x, Sin(float32[2]{{1.0, 2.0}})))", function(op));
    assert_eq!(simplified(&graph("Neg"), "").operators(), "Mul F");
    assert_eq!(simplified(&graph("Floor"), "").operators(), "Sin Mul F");
}

#[test]
fn float16_that_a_runtime_may_not_round_stays() {
    let graph =
        format!("{COUNTED}; input x: float16[2000]; Add(x, Mul(Cast(counted, to=10), Cast(3.0, to=10)))");
    stays(&graph, "Mul Add", "rounding");
    assert_eq!(simplified(&graph.replace("3.0", "2.0"), "").operators(), "Add");
}

#[test]
fn the_file_grows_only_a_little() {
    let fill = |count: u32| {
        format!("input x: float32[{count}]; Add(x, ConstantOfShape([{count}], value=float32[1]{{2.0}}))")
    };
    assert_eq!(simplified(&fill(10_000), "").operators(), "Add");
    stays(&fill(20_000), "ConstantOfShape Add", "a big fill");
    stays("input x: int64[40000]; Add(x, Range(0, 40000, 1))", "Range Add", "would grow");
    // Each fits the allowance, but not both. A second run must not fold the other.
    let both = "input x: int64[20000]; Sum(x, Range(0, 20000, 1), Range(1, 20001, 1), Trilu(int64[1, 1]{4}))";
    stays(both, "Range Range Sum", "would grow");
}

#[test]
fn a_shared_weight_is_not_stored_twice() {
    let numbers = (0..2000).map(|at| format!("{at}.5")).collect::<Vec<_>>().join(", ");
    let graph = format!(
        "weight w: float32[50, 40]{{{numbers}}}; input ids: int64[3]; MatMul(Gather(w, ids), Transpose(w))"
    );
    stays(&graph, "Gather Transpose MatMul", "stored twice");
}

#[test]
fn absent_weights_stay_and_stop_a_fusion() {
    let graph = "weight w: float32[50, 40]; input x: float32[1, 40]; MatMul(x, Transpose(w))";
    let result = written("simplify", graph, "");
    assert_eq!(result.operators(), "Transpose MatMul");
    assert!(result.said.contains("because their weights are absent"), "{}", result.said);
    for graph in [graph, "weight w: float32[40, 50]; input x: float32[1, 40]; Mul(MatMul(x, w), 2.0)"] {
        let folder = Folder::with(&[("in.onnx", graph)]);
        folder.run("simplify in.onnx -o out.onnx --fuse").assert_says(2, "cannot read the tensor `w`");
        assert_eq!(folder.names(), ["in.onnx"]);
    }
}

#[test]
fn sequences_of_known_length_become_tensors() {
    becomes(&[
        ("input x: float32[n, 5]; SequenceAt(SplitToSequence(x, 2, axis=1), -1)", "Split(x, [2, 2, 1])"),
        ("input x: float32[n, 3]; SequenceAt(SplitToSequence(x, axis=1, keepdims=0), 1)", "Gather(x, [1])"),
        (
            "input x: float32[n]; y = Relu(x)
            ConcatFromSequence(SequenceErase(SequenceInsert(SequenceConstruct(x, x), y, 0)), axis=0, new_axis=1)",
            "Concat(Unsqueeze(Relu(x), [0]), Unsqueeze(x, [0]))",
        ),
        ("input x: float32[3, n]; SequenceAt(SplitToSequence(x, 1, keepdims=0), 2)", "Gather(x, [2])"),
        ("input x: float32[n]; SequenceAt(SplitToSequence(x), 0)", "SequenceAt(SplitToSequence(x), [0])"),
    ]);
}

#[test]
fn an_expand_goes_if_its_reader_broadcasts_as_far() {
    let inputs = "input x: float32[n, 5]; input g: float32[1, 5]";
    becomes(&[
        (&format!("{inputs}; Mul(x, Expand(g, Shape(x)))"), "Mul(x, g)"),
        (&format!("{inputs}; Mul(g, Expand(g, Shape(x)))"), "Mul(g, Expand(g, Shape(x)))"),
        (
            &format!("{inputs}; Add(Expand(g, [3, 5]), Expand(Neg(g), [3, 5]))"),
            "Add(g, Expand(Neg(g), [3, 5]))",
        ),
        (&format!("{inputs}; Mul(x, Expand(g, [1, 1, 5]))"), "Mul(x, Expand(g, [1, 1, 5]))"),
        (&format!("{inputs}; input i: int64[5]; Mul(x, Cast(Expand(i, Shape(x)), to=1))"), "Mul(x, Cast(i))"),
        (
            "input x: float32[4, 3, 5]; input g: float32[5, 2]; MatMul(x, Expand(g, [4, 5, 2]))",
            "MatMul(x, g)",
        ),
        (
            "input x: float32[4, 2, 2]; input g: float32[2, 1]; MatMul(x, Expand(g, [4, 2, 2]))",
            "MatMul(x, Expand(g, [4, 2, 2]))",
        ),
    ]);
}

#[test]
fn layers_are_evaluated() {
    let (row, pair) = ("float32[1, 1, 4]{1, 3, 2, 6}", "float32[1, 1, 2]{1, 7}");
    let [zero, two] = ["float32[1]{0}", "float32[1]{2}"];
    let rows: [(String, &[f32]); 12] = [
        (format!("MaxPool({row}, kernel_shape=[2], strides=[2], pads=[1, 1])"), &[1.0, 3.0, 6.0]),
        (format!("AveragePool({row}, kernel_shape=[2], strides=[2], pads=[1, 1])"), &[1.0, 2.5, 6.0]),
        (format!("GlobalAveragePool({row})"), &[3.0]),
        (
            format!("ConvTranspose({pair}, float32[1, 1, 3]{{1, 2, 3}}, strides=[2])"),
            &[1.0, 2.0, 10.0, 14.0, 21.0],
        ),
        ("Col2Im(float32[1, 2, 2]{1, 2, 3, 4}, [3], [2])".into(), &[1.0, 5.0, 4.0]),
        (format!("BatchNormalization({pair}, {two}, {zero}, {two}, float32[1]{{4}})"), &[-1.0, 5.0]),
        (format!("InstanceNormalization({pair}, {two}, {two})"), &[0.0, 4.0]),
        (format!("RMSNormalization({pair}, float32[2]{{1, 1}})"), &[0.2, 1.4]),
        (format!("LpNormalization({pair}, p=1)"), &[0.125, 0.875]),
        ("LogSoftmax(float32[2]{3, 3})".into(), &[-std::f32::consts::LN_2; 2]),
        ("AffineGrid(float32[1, 2, 3]{1, 0, 0, 0, 1, 2}, [1, 1, 1, 2])".into(), &[-0.5, 2.0, 0.5, 2.0]),
        ("MelWeightMatrix(1, 14, 8000, 0.0, 3900.0)".into(), &[0.0, 1.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0]),
    ];
    for (graph, expected) in rows {
        let result = simplified(&format!("opset 23; {graph}"), "");
        let found = result.floats().concat();
        let is_near =
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_near && result.operators().is_empty(), "{graph}: {found:?}");
    }
}

#[test]
fn a_rounded_table_before_a_decision_points_to_fusing() {
    let table = "Resize(float32[1, 3]{0.1, 0.7, 0.3}, _, _, [1, 7], mode=\"cubic\")";
    stays(&format!("ArgMax(Add(float32[1, 7], {table}), axis=1)"), "Resize Add ArgMax", "`--fuse` stores");
}
