//! The figures that `diff` gives a reviewer, and its formats for pull requests.

use super::*;
use crate::support::Folder;
use serde_json::json;

const OLD: &str =
    "opset 17; input x: float32[batch, tokens, 64]; weight w: float32[64, 16]; y = Relu(MatMul(x, w))";
const NEW: &str = "opset 21; opset com.microsoft 1; input x: float32[b, t, 64]; weight table: float32[100]
    weight w: uint8[16, 2, 16]; weight scales: float32[32]
    positions = Unsqueeze(Gather(table, Range(0, Gather(Shape(x), 1), 1)), [1])
    y = Add(com.microsoft::MatMulNBits(x, w, scales, K=64, N=16, bits=4, block_size=32), positions)";

fn diff(old: &str, new: &str, flags: &str) -> Run {
    run_with(&[("old.onnx", old), ("new.onnx", new)], &format!("diff old.onnx new.onnx {flags}"))
}

#[test]
fn both_are_counted_at_a_call_that_both_accept() {
    let report = json(&diff(OLD, NEW, "--format json"));
    let both = |key: &str| json!([report["old"][key], report["new"][key]]);
    assert_eq!(both("sizes"), json!([{"batch": 1, "tokens": 100}, {"b": 1, "t": 100}]));
    assert_eq!(both("macs"), json!([102_400, 102_400]));
    assert_eq!(both("unpacked_parameters"), json!([1024, 1128]));
    assert_eq!(report["removed_operators"], json!(["MatMul", "Relu"]));
    assert_eq!(report["new"]["opsets"]["com.microsoft"], 1);

    let report = json(&diff(OLD, NEW, "--format json --shape x=4x10x64"));
    let cost = json(&run(&["cost", "-", "--format=json", "--shape=x=4x10x64"], NEW));
    for key in ["macs", "parameters", "parameter_bytes", "peak_activation_bytes"] {
        assert_eq!(report["new"][key], cost[key]);
    }
}

#[test]
fn a_figure_that_is_not_exact_says_so() {
    let report = json(&diff(CUSTOM, "input x: float32[n, 4]; y = NonZero(x)", "--format json"));
    let peak = |side: &str, bound: &str| {
        json!([report[side]["peak_activation_bytes"], report[side][bound]["peak_activation_bytes"]])
    };
    assert_eq!((peak("old", "at_least"), peak("new", "at_most")), (json!([null, 16]), json!([null, 80])));
    let text = diff(OLD, BROKEN, "--format markdown").stdout;
    assert!(text.contains("| multiply-accumulates | 131,072 | unknown |  |"), "{text}");
}

#[test]
fn a_comment() {
    insta::assert_snapshot!(screen(&diff(OLD, NEW, "--format markdown")));
}

#[test]
fn annotations() {
    insta::assert_snapshot!(screen(&diff(OLD, NEW, "--format github")));
}

#[test]
fn the_layers_of_a_decoder_share_a_line() {
    let decoder = |dtype| {
        let layer = |at| {
            format!("input past{at}: {dtype}[n, 4]; present{at} = Cast(past{at}, to=1); output present{at}")
        };
        (0..12).map(layer).collect::<Vec<_>>().join("\n")
    };
    let text = diff(&decoder("float32"), &decoder("float16"), "--format human").stdout;
    assert!(
        text.contains(
            "12 breaking changes\n  breaks  input `past*` was float32[n, 4], is float16[n, 4] (12 times)\n"
        ),
        "{text}"
    );
    assert!(diff(&decoder("float32"), &decoder("float16"), "--verbose").stdout.contains("`past11`"));
    assert_eq!(
        json(&diff(&decoder("float32"), &decoder("float16"), "--format json"))["changes"]
            .as_array()
            .unwrap()
            .len(),
        12
    );
}

#[test]
fn a_value_applies_to_the_models_that_have_the_input() {
    let old = "input x: float32[n]; input k: int64[1]; weight k: int64[1]{2}; y = Tile(x, k)";
    let run = diff(old, "input x: float32[n]; y = Tile(x, [2])", "--value k=2");
    assert!(run.exit == 1 && run.stdout.contains("input `k` is removed"), "{}", screen(&run));
}

#[test]
fn names_stay_text() {
    let name = "a` @team <img src=x> | [c](d)\n::error::b";
    let placeholder = "q".repeat(name.len());
    let mut bytes = model(&format!("input x: float32[n, 4]; {placeholder} = com.acme::{placeholder}(x)"));
    while let Some(at) = bytes.windows(name.len()).position(|window| window == placeholder.as_bytes()) {
        bytes[at..at + name.len()].copy_from_slice(name.as_bytes());
    }
    let folder = Folder::with(&[("old.onnx", "input x: float32[n, 4]; y = Relu(x)")]);
    folder.write("new.onnx", bytes);
    let comment = folder.run("diff old.onnx new.onnx --format markdown").stdout;
    let prose =
        comment.split("```").step_by(2).flat_map(|part| part.split("``").step_by(2)).collect::<String>();
    assert!(comment.contains("@team") && !prose.contains("@team") && !prose.contains("<img"), "{comment}");
    let annotations = folder.run("diff old.onnx new.onnx --format github").stdout;
    assert!(annotations.lines().all(|line| line.contains(" file=new.onnx,")), "{annotations}");
}
