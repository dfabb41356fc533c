//! What the nodes of `convert --opset` compute, as `simplify` evaluates them, and at which sizes they run.

use super::{Written, written};
use crate::support::{Folder, screen, wire::fields};
use half::f16;

/// The converted model, simplified with these flags.
#[track_caller]
fn evaluated(graph: &str, opset: i64, flags: &str) -> Written {
    let folder = Folder::with(&[("in.onnx", graph)]);
    let run = folder.run(&format!("convert in.onnx -o old.onnx --opset {opset}"));
    assert_eq!(run.exit, 0, "{}", screen(&run));
    let simplifying = folder.run(format!("simplify old.onnx -o out.onnx --fuse {flags}").trim());
    assert_eq!(simplifying.exit, 0, "{}", screen(&simplifying));
    Written { folder, said: screen(&run) }
}

#[track_caller]
fn gives_floats(graph: &str, opset: i64, expected: &[f32]) {
    assert_eq!(evaluated(graph, opset, "").floats(), [expected], "{graph}");
}

#[test]
fn a_slice_takes_the_largest_integer_as_its_end() {
    let sliced = |step: i64| {
        let graph = format!("opset 13; input e: int64[1]; Slice([5, 6, 7], [1], e, [0], [{step}])");
        evaluated(&graph, 9, "--value e=[9223372036854775807]").program()
    };
    assert_eq!([sliced(1), sliced(-1)], ["[6, 7]", "[6, 5]"]);
}

#[test]
fn nan_is_ranked_as_onnx_runtime_ranks_it() {
    let list = "Div(float32[4]{3, 0, 1, 0}, float32[4]{1, 0, 1, 0})";
    let smallest = format!("opset 11; a, b = TopK({list}, [2], largest=0); output b");
    assert_eq!(evaluated(&smallest, 10, "").program(), "[2, 0]");
    let last = format!("opset 13; ArgMax({list}, select_last_index=1)");
    assert_eq!(evaluated(&last, 11, "").program(), "[0]");
}

#[test]
fn the_ends_of_the_floats_stay() {
    gives_floats("opset 20; Gelu(float32[1]{3e38})", 13, &[3e38]);
    let clipped = |opset: i64| format!("opset {opset}; Cast(Clip(Cast(float32[1]{{1e9}}, to=10)), to=1)");
    for (from, to, greatest) in [(7, 13, f16::INFINITY), (13, 11, f16::MAX)] {
        let bounded = written("convert", &clipped(from), &format!("--opset {to}")).graph();
        let bounds = fields(&bounded, 5).into_iter().flat_map(|x| fields(x, 9)).filter(|raw| raw.len() == 2);
        assert_eq!(bounds.collect::<Vec<_>>(), [-greatest, greatest].map(f16::to_le_bytes));
    }
}

#[test]
fn a_departure_of_onnx_runtime_is_followed_and_told() {
    let graph = "opset 23; k = Identity(float32[1, 1, 2, 1]{0, 0}); p = Identity(float32[1, 1, 2, 1]{0, 0})
        y, a, b = Attention(float32[1, 1, 1, 1]{0}, k, float32[1, 1, 2, 1]{4, 8}, _, p, p, is_causal=1); output y";
    let result = evaluated(graph, 22, "");
    assert_eq!(result.floats(), [[3.0]]);
    assert!(result.said.contains("with one query and a past sees all new keys"), "{}", result.said);
    let grid = "opset 20; AffineGrid(float32[1, 2, 3]{1, 0, 0, 0, 1, 0}, [1, 1, 1, 2], align_corners=1)";
    gives_floats(grid, 19, &[-1.0, 1.0, 1.0, 1.0]);
    gives_floats("opset 7; y, m = Dropout(float32[2]{1, 2}); output m", 13, &[0.0, 0.0]);
}

#[test]
fn statistics_for_each_element_are_not_taken_for_channels() {
    let graph =
        "opset 7; one = Identity(float32[2, 2]{1, 1, 1, 1}); mean = Identity(float32[2, 2]{1, 2, 3, 4})
        BatchNormalization(float32[1, 2, 2]{0, 0, 0, 0}, one, one, mean, one, spatial=0, epsilon=0.0)";
    gives_floats(graph, 9, &[0.0, -1.0, -2.0, -3.0]);
}

#[test]
fn boxes_and_resizes_with_half_pixels_are_spelt_out() {
    let boxes = "opset 16; RoiAlign(float32[1, 1, 2, 2]{0, 4, 8, 12}, float32[1, 4]{0.5, 0.5, 1, 1}, [0], sampling_ratio=1)";
    gives_floats(boxes, 13, &[3.0]);
    let resize = "opset 13; input z: int64[2]; Resize(float32[1, 2]{0, 4}, _, _, z, mode=\"linear\")";
    assert_eq!(evaluated(resize, 10, "--value z=[1,4]").floats(), [[0.0, 1.0, 3.0, 4.0]]);
}

#[test]
fn dynamic_sizes_are_no_obstacle() {
    for (graph, opset) in [
        ("opset 23; input k: float32[n, 2, t, 8]; Attention(float32[n, 4, s, 8], k, k, float32[s, u])", 24),
        ("opset 16; GridSample(float32[n, 2, h, w], float32[n, 7, 7, 2])", 13),
        ("opset 23; input c: float32[m, 4]; RotaryEmbedding(float32[n, 2, s, 8], c, c, int64[k, s])", 22),
        ("opset 23; input c: float32[n, s, e]; RotaryEmbedding(float32[n, 2, s, d], c, c)", 22),
        ("opset 13; GatherND(float32[n, m, k], int64[n, b, 1], batch_dims=1)", 11),
        ("opset 19; AveragePool(float32[n, 2, h], kernel_shape=[3], dilations=[2])", 18),
        ("opset 21; GroupNormalization(float32[n, c, h], float32[c], float32[c], num_groups=2)", 18),
        ("opset 11; Softmax(float32[...])", 13),
        ("opset 13; Constant(value_strings=[\"a\", \"b\"])", 11),
    ] {
        let said = written("convert", graph, &format!("--opset {opset}")).said;
        assert!(said.contains(&format!("became {opset}")), "{said}");
    }
}

#[test]
fn a_range_excuses_a_failure_outside_it() {
    let graph = "opset 19; pool = AveragePool(float32[n, 2, h], kernel_shape=[3], dilations=[2], strides=[2]); Relu(pool)";
    let folder = Folder::with(&[("in.onnx", graph)]);
    for flags in ["", " --dim h=1..9"] {
        let run = folder.run(&format!("convert in.onnx -o out.onnx --opset 18{flags}"));
        run.assert_says(3, "at    pool");
        run.assert_says(3, "`--dim h=5..`");
    }
    let said = written("convert", graph, "--opset 18 --dim h=5..").said;
    assert!(
        said.contains("outside the given sizes the new model may fail") && !said.contains("holds"),
        "{said}"
    );
}
