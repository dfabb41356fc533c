//! `convert --dtype`. That the results stay near the original's is shown by `tools/halved` and the yardstick.

use crate::support::{Folder, Report, json};
use serde_json::Value;

/// `h` is a product of the input, and `w` serves for further ones.
const START: &str =
    "input x: float32[n, 2]; weight w: float32[2, 2]{0.5, -0.25, 0.75, 0.5}; h = MatMul(x, w)";

struct Converted {
    folder: Folder,
    summary: Value,
    report: Report,
}

fn convert_with(graph: &str, flags: &str) -> Converted {
    let folder = Folder::with(&[("in.onnx", graph)]);
    let summary = json(&folder.run(&format!("convert in.onnx -o out.onnx --format json {flags}")));
    let report = folder.run("infer out.onnx").report();
    assert_eq!(report.diagnostics("error"), [""; 0]);
    Converted { folder, summary, report }
}

fn halved(nodes: &str) -> Converted {
    convert_with(&format!("{START}; {nodes}"), "--dtype float16")
}

impl Converted {
    fn dtypes(&self, tensors: &str) -> String {
        let dtypes = tensors.split(' ').map(|name| self.report.tensor(name)["dtype"].as_str().unwrap());
        dtypes.collect::<Vec<_>>().join(" ")
    }

    /// Why a node stays, or `converted`.
    fn reason(&self, node: &str) -> &str {
        let mut kept = self.summary["precision"]["kept"].as_array().unwrap().iter();
        let found = kept.find(|kept| kept["nodes"].as_array().unwrap().contains(&node.into()));
        found.map_or("converted", |kept| kept["reason"].as_str().unwrap())
    }

    fn list(&self, key: &str) -> Vec<&str> {
        self.summary["precision"][key].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
    }
}

#[test]
fn a_region_has_one_cast_at_each_border() {
    let new = halved("a = Relu(h); b = Add(MatMul(x, w), a); y = MatMul(b, w)");
    assert_eq!(new.dtypes("x w h a b y"), "float32 float16 float16 float16 float16 float32");
    assert_eq!(new.summary["precision"]["casts"], 2);
}

#[test]
fn hazards_stay_between_halved_products() {
    let cases = [
        ("a = Mul(h, 1000000.0); b = Div(a, 500000.0)", "overflow"),
        ("a = Mul(Mul(h, 300.0), 300.0); b = Div(Div(a, 300.0), 300.0)", "overflow"),
        ("a = Add(Relu(h), 0.000000001); b = Div(h, a); c = Tanh(b)", "underflow"),
        ("a = Mul(h, h); b = Sqrt(a)", "squares"),
        ("a = ReduceSum(h, [0]); b = Tanh(a)", "sum"),
        ("a = Exp(h); b = Tanh(a)", "exponent"),
        ("a = Sigmoid(h); b = Log(a)", "steep"),
        ("a = Add(h, 1000.0); b = Add(a, -1000.0)", "offset"),
        ("a = Mul(h, 1.001); b = Sub(a, h)", "difference"),
        ("a = Mul(h, -1.001); b = Mul(Add(a, h), 1000.0)", "magnified"),
        ("a = LayerNormalization(h, float32[2]{1, 2}); b = Relu(a)", "normalization"),
        ("a = Cast(Shape(x), to=1); b = Mul(h, Sin(a))", "integers"),
    ];
    for (nodes, reason) in cases {
        let last = if nodes.contains("c =") { "c" } else { "b" };
        let new = halved(&format!("{nodes}; y = MatMul({last}, w)"));
        assert_eq!(
            ["h", "a", "y"].map(|node| new.reason(node)),
            ["converted", reason, "converted"],
            "{nodes}"
        );
        assert_eq!(new.dtypes("a"), "float32", "{nodes}");
    }
}

#[test]
fn a_mask_stays_wide_through_its_softmax() {
    for mask in
        ["Where(bool[n, 2], 0.0, -3.4e38)", "Where(bool[n, 2], 0.0, -10000.0)", "Identity(float32[n, 2])"]
    {
        let new = halved(&format!("m = {mask}; a = Add(h, m); p = Softmax(a); y = MatMul(p, w)"));
        assert_eq!(new.dtypes("h m a p"), "float16 float32 float32 float32", "{mask}");
        assert_eq!(new.reason("y"), "converted");
    }
}

#[test]
fn a_product_stays_if_its_weights_make_it_overflow() {
    let new = halved("y = MatMul(h, float32[2, 2]{30000, 1.5, -30000, 1})");
    assert_eq!([new.reason("h"), new.reason("y")], ["converted", "overflow"]);
}

#[test]
fn a_product_stays_if_its_operand_would_vanish() {
    for operand in ["Sigmoid(Add(h, -30.0))", "Max(Add(h, -12.0), 0.000000001)"] {
        assert_eq!(halved(&format!("y = MatMul({operand}, w)")).reason("y"), "underflow", "{operand}");
    }
}

#[test]
fn a_small_product_stays_before_a_divisor_that_crosses_zero() {
    assert_eq!(halved("y = Atan(Div(x, h))").reason("h"), "steep");
    assert_eq!(halved("y = Atan(Div(x, Relu(h)))").reason("h"), "converted");
}

const POSITIVE: &str = "float32[2, 2]{0.5, 0.25, 0.75, 0.5}";

#[test]
fn a_product_stays_if_a_root_or_a_divisor_needs_its_extremes() {
    let cases = [
        format!("m = MatMul(Mul(h, h), {POSITIVE}); y = Div(h, Sqrt(Add(m, 0.01)))"),
        format!("m = MatMul(Pow(h, 2.0), {POSITIVE}); y = Log(Max(m, 0.0000000001))"),
        format!("m = Gemm(Mul(h, h), {POSITIVE}, 1.0); y = Div(h, m)"),
        format!("m = MatMul(Softmax(h), {POSITIVE}); y = Log(m)"),
        r#"m = Einsum(h, h, equation="ij,ij->i"); y = Sqrt(m)"#.into(),
        "m = Conv(Unsqueeze(Mul(h, h), [2]), float32[1, 2, 1]{0.5, 0.25}); y = Sqrt(m)".into(),
        "m = Gemm(h, w, 0.000000001); y = Log(Abs(m))".into(),
    ];
    for nodes in cases {
        let new = halved(&nodes);
        assert_eq!([new.reason("h"), new.reason("m")], ["converted", "steep"], "{nodes}");
    }
}

#[test]
fn a_product_is_halved_before_squares_or_after_them_alone() {
    for nodes in ["y = Sqrt(ReduceMean(Pow(m, 2.0)))", "y = Div(m, ReduceL2(m))", "y = Tanh(m)"] {
        let new = halved(&format!("m = MatMul(Mul(h, h), {POSITIVE}); {nodes}"));
        assert_eq!(new.reason("m"), "converted", "{nodes}");
    }
}

#[test]
fn a_product_stays_if_it_counts_past_the_exact_integers() {
    for ones in ["Cast(bool[n, 2], to=1)", "Where(bool[n, 2], 1.0, 0.0)", "Sign(x)", "Round(Sigmoid(x))"] {
        let reason = |count: u32| {
            halved(&format!("y = MatMul({ones}, float32[2, 1]{{{count}, 1001}})")).reason("y").to_owned()
        };
        assert_eq!([reason(1000), reason(2000)], ["converted", "integers"], "{ones}");
    }
    let new = halved("m = MatMul(h, w); y = Round(Mul(m, 5000.5))");
    assert_eq!([new.reason("h"), new.reason("m")], ["converted", "choice"]);
}

#[test]
fn a_mask_stays_wide_as_an_addend_and_as_an_input() {
    for logits in ["Gemm(h, w, m)", "Add(h, Identity(m))"] {
        let graph = format!("{START}; input m: float32[n, 2]; s = {logits}; y = MatMul(Softmax(s), w)");
        for flags in ["--dtype float16", "--dtype float16 --convert-io"] {
            let new = convert_with(&graph, flags);
            assert_eq!(new.dtypes("m s"), "float32 float32", "{logits} {flags}");
            assert_eq!(
                [new.reason("h"), new.reason("s"), new.reason("y")],
                ["converted", "input", "converted"]
            );
        }
    }
    assert_eq!(halved("y = Gemm(h, w, x)").reason("y"), "converted");
}

#[test]
fn inputs_stay_wide_that_are_counted_or_may_be_tiny() {
    for nodes in ["y = Cast(k, to=7)", "y = Log(k)", "y = Add(k, -1000.0)"] {
        let graph = format!("{START}; input k: float32[2]; {nodes}; output h; output y");
        assert_eq!(
            convert_with(&graph, "--dtype float16 --convert-io").dtypes("x k"),
            "float16 float32",
            "{nodes}"
        );
    }
}

#[test]
fn a_faint_channel_stays_only_if_it_is_scaled_up() {
    let reason = |after: &str| {
        let new = halved(&format!("m = MatMul(h, float32[2, 2]{{0.5, 1e-7, -0.5, 2e-7}}); y = {after}"));
        assert_eq!(new.reason("h"), "converted");
        new.reason("m").to_owned()
    };
    let norm = |epsilon: &str| {
        let (ones, zeros) = ("float32[2]{1, 1}", "float32[2]{0, 0}");
        format!("BatchNormalization(m, {ones}, {zeros}, {zeros}, float32[2]{{1, 1e-14}}, epsilon={epsilon})")
    };
    assert_eq!(reason("Mul(Relu(m), float32[2]{1, 1e7})"), "underflow");
    assert_eq!(reason(&norm("0.00000000000000000001")), "underflow");
    assert_eq!(reason(&norm("0.00001")), "converted");
    assert_eq!(reason("MatMul(Relu(m), w)"), "converted");
}

/// A weight of 32 x 32 elements, which is large enough to be stored narrow for a wide reader.
fn matrix(element: impl Fn(usize) -> f64) -> String {
    let elements: Vec<_> = (0..1024).map(|at| format!("{:e}", element(at))).collect();
    format!("weight t: float32[32, 32]{{{}}}", elements.join(", "))
}

#[test]
fn a_table_stays_if_its_faint_rows_are_normalized() {
    let table = matrix(|at| if at < 32 { 1e-7 } else { 0.3 });
    let dtype = |epsilon: &str| {
        let norm = format!("LayerNormalization(Gather(t, int64[n]), float32[1]{{1}}, epsilon={epsilon})");
        halved(&format!("{table}; y = {norm}")).dtypes("t")
    };
    assert_eq!([dtype("0.000000000001"), dtype("0.00001")], ["float32", "float16"]);
}

#[test]
fn a_product_stays_with_its_weights_where_an_offset_may_cancel() {
    let weights = matrix(|at| if at % 3 == 0 { -0.25 } else { 0.15 });
    let means = format!("float32[32]{{{}-900}}", "1000, ".repeat(31));
    let cases = [
        format!("m = Gemm(a, t, {means})"),
        format!("m = Gemm(Add(a, 1000.0), t, {means})"),
        format!("m = MatMul(a, t); y = Add(m, {means})"),
    ];
    for nodes in cases {
        let new = halved(&format!("{weights}; input a: float32[n, 32]; {nodes}"));
        assert_eq!([new.reason("m"), &new.dtypes("t")], ["offset", "float32"], "{nodes}");
    }
}

#[test]
fn a_product_stays_if_one_channel_has_a_mean_far_from_its_spread() {
    let reason = |means: &str| {
        let statistics = format!("float32[2]{{{means}}}, float32[2]{{1, 0.0001}}");
        halved(&format!("y = BatchNormalization(h, float32[2]{{1, 1}}, float32[2]{{0, 0}}, {statistics})"))
            .reason("h")
            .to_owned()
    };
    assert_eq!([reason("8, 0"), reason("0, 8")], ["converted", "offset"]);
}

#[test]
fn a_product_stays_if_it_makes_angles_or_places_in_a_large_image() {
    assert_eq!(halved("y = Sin(h)").reason("h"), "angle");
    let reason = |width: u32| {
        let grid = "Unsqueeze(Tanh(h), [0, 1])";
        halved(&format!("y = GridSample(float32[1, 1, 4, {width}], {grid})")).reason("h").to_owned()
    };
    assert_eq!([reason(64), reason(8000)], ["converted", "choice"]);
}

#[test]
fn a_loop_stays_if_its_state_fades() {
    let body = "{ input i: int64[]; input c: bool[]; input s: float32[n, 2]
        t = MatMul(s, float32[2, 2]{0.5, 0, 0, -0.5}); output c; output t: float32[n, 2] }";
    let products = |trips: u32| {
        let new = halved(&format!("l = Loop({trips}, _, h, body={body}); y = MatMul(l, w)"));
        new.summary["precision"]["products"].clone()
    };
    assert_eq!([products(4), products(26)], [3, 1]);
}

#[test]
fn float64_stays_as_far_as_its_range_or_bits_are_needed() {
    let cases = [
        ("a = Add(Relu(x), float64[]{1e-300}); b = Log(Add(a, a))", "underflow"),
        ("a = Softmax(Mul(x, float64[]{60})); b = Log(a)", "underflow"),
        ("a = Div(Cast(int64[2], to=11), float64[]{1000}); b = Sin(Floor(a))", "integers"),
        ("a = Add(x, float64[]{1.7e9}); b = Sub(Identity(a), float64[]{1.7e9})", "offset"),
        ("a = Identity(x); b = Sub(a, float64[2])", "offset"),
    ];
    for (nodes, reason) in cases {
        let new = convert_with(&format!("input x: float64[2]; {nodes}; y = Tanh(b)"), "--dtype float32");
        assert_eq!(["a", "b", "y"].map(|node| new.reason(node)), [reason, reason, "converted"], "{nodes}");
    }
}

#[test]
fn all_that_decides_a_size_stays() {
    let new = halved(
        "s = Cast(ReduceMax(h, keepdims=0), to=7); r = Range(0, s, 1); y = MatMul(x, w); output r; output y",
    );
    assert_eq!([new.reason("h"), new.reason("y")], ["size", "converted"]);
}

#[test]
fn choices_and_tensors_without_a_bound_are_named() {
    let new = halved("t = Tanh(h); g = MatMul(t, w); y = ArgMax(g)");
    assert_eq!(new.list("unbounded"), ["x", "h"]);
    assert_eq!(new.list("choices"), ["y"]);
}

#[test]
fn a_quotient_by_its_own_norm_has_a_bound() {
    let norm = "Sqrt(Add(ReduceMean(Pow(h, 2.0), axes=[-1]), 0.000001))";
    let unbounded =
        |over: &str| halved(&format!("a = Div({over}, {norm}); y = MatMul(a, w)")).list("unbounded").len();
    assert_eq!([unbounded("h"), unbounded("Relu(h)")], [2, 4]);
}

#[test]
fn keep_takes_patterns_and_refuses_unknown_names() {
    let graph = format!("{START}; head_a = MatMul(h, w); head_b = MatMul(head_a, w)");
    let new = convert_with(&graph, "--dtype FP16 --keep head_*");
    assert_eq!(["h", "head_a", "head_b"].map(|node| new.reason(node)), ["converted", "asked", "asked"]);
    assert_eq!(new.dtypes("w"), "float32");
    new.folder.run("convert in.onnx -o no.onnx --dtype float16 --keep head").assert_says(2, "head_a");
    new.folder.run("convert in.onnx -o no.onnx --dtype int8").assert_says(2, "float16, bfloat16 and float32");
}

#[test]
fn inputs_and_outputs_are_converted_if_asked_and_safe() {
    let nodes =
        "input s: float32[2]; y = Resize(h, _, s); z = Mul(h, 1000000.0); output y: float32[?, ?]; output z";
    let new = convert_with(&format!("{START}; {nodes}"), "--dtype float16 --convert-io");
    assert_eq!(new.dtypes("x s y z"), "float16 float32 float16 float32");
    assert_eq!(new.list("kept_ports"), ["s", "z"]);
}

#[test]
fn a_converted_cache_is_extended_without_a_cast() {
    let nodes = "c = Concat(float32[m, 2], h, axis=0); y = MatMul(Mul(c, 0.5), w); output c; output y";
    let new = convert_with(&format!("{START}; {nodes}"), "--dtype float16 --convert-io");
    assert_eq!(new.summary["precision"]["casts"], 0);
}

#[test]
fn subgraphs_and_functions_are_converted() {
    let branch = "{ a = MatMul(h, w); output a: float32[n, 2] }";
    let new = halved(&format!(
        "function local::Layer(p, m) {{ r = MatMul(Relu(p), m); output r }}
         f = local::Layer(h, w); y = If(bool[], then_branch={branch}, else_branch={{ b = Exp(f); output b }})"
    ));
    assert_eq!(new.dtypes("w f y"), "float16 float16 float32");
    assert_eq!(new.summary["precision"]["products"], 3);
}

#[test]
fn the_way_back_leaves_no_cast() {
    let half = halved("a = Exp(h); y = MatMul(a, w); output y: float32[n, 2]");
    half.folder.run("convert out.onnx -o back.onnx --dtype float32").assert_says(0, "");
    let back = half.folder.run("infer back.onnx");
    assert!(!back.stdout.contains("float16") && !back.stdout.contains("Cast"), "{}", back.stdout);
}

#[test]
fn float64_narrows_with_its_loops_and_fills() {
    let body = "{ input i: int64[]; input c: bool[]; input s: float64[2]; t = Exp(s); output c; output t: float64[2] }";
    let graph = format!(
        "input x: float64[2]; z = ConstantOfShape([2], value=float64[1]{{0.5}}); l = Loop(2, _, Mul(x, z), body={body})
         big = Mul(l, float64[]{{1e300}}); output big: float64[2]"
    );
    let new = convert_with(&graph, "--dtype float32");
    assert_eq!(new.dtypes("x z l big"), "float64 float32 float32 float64");
    assert_eq!(new.reason("big"), "overflow");
}

#[test]
fn bfloat16_says_what_it_lacks() {
    let new = convert_with(START, "--dtype bfloat16");
    assert_eq!(new.dtypes("w"), "bfloat16");
    assert!(new.summary["notes"].to_string().contains("few bfloat16 kernels"));
    let old = Folder::with(&[("in.onnx", &format!("opset 11; {START}"))]);
    old.run("convert in.onnx -o out.onnx --dtype bfloat16").assert_says(1, "--opset 13");
}

#[test]
fn an_absent_weight_is_an_error_and_nothing_is_written() {
    let folder = Folder::with(&[("in.onnx", "weight w: float32[64, 64]; y = MatMul(float32[2, 64], w)")]);
    folder.run("convert in.onnx -o out.onnx --dtype float16").assert_says(2, "cannot read the tensor `w`");
    assert_eq!(folder.names(), ["in.onnx"]);
}

#[test]
fn quantized_layers_are_halved_with_their_scales_or_not_at_all() {
    let layer = |opset: i64, scale: &str, zero: &str| {
        let graph = format!(
            "opset {opset}; input q: int8[n, 2]; a = DequantizeLinear(q, 0.25)
            w = DequantizeLinear(int8[2, 2]{{1, -2, 3, 4}}, {scale}); p = MatMul(a, w)
            y = QuantizeLinear(p, 0.5, {zero}[]{{0}})"
        );
        let result = convert_with(&graph, "--dtype float16");
        [result.reason("p"), result.reason("y"), &result.dtypes("a w")].join(" ")
    };
    assert_eq!(layer(21, "0.125", "int8"), "converted converted float16 float16");
    assert_eq!(layer(21, "0.125", "int16"), "converted choice float16 float16");
    assert_eq!(layer(18, "0.125", "int8"), "quantized opset float32 float32");
    assert_eq!(layer(21, "0.00005", "int8"), "quantized outside float32 float32");
}
