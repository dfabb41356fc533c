//! What all commands share: help, flags, and where the output goes.

use crate::support::{Folder, infer_with, run};
use serde_json::json;
use std::process::{Command, Stdio};

const GRAPH: &str = "input x: float32[batch, max_len]; y = Relu(x)";

#[test]
fn every_help_has_an_example() {
    for command in "infer check contract diff explain show cost annotate completions".split(' ') {
        let help = run(&[command, "--help"], GRAPH).stdout;
        assert!(help.contains(&format!("\n  onnx-shapes {command} ")), "{help}");
    }
    assert!(run(&["completions", "Bash"], GRAPH).stdout.contains("--ignore-declared"));
}

#[test]
fn a_model_alone_is_inferred() {
    let folder = Folder::with(&[("m.onnx", GRAPH)]);
    folder.run("infer m.onnx -o m.json").assert_says(0, "");
    assert_eq!(folder.run("m.onnx").stdout.as_bytes(), folder.read("m.json"));
    folder.run("chek m.onnx").assert_says(2, "'check'");
}

#[test]
fn shapes_are_read_as_people_type_them() {
    for shape in ["x=1x128", "x:1x128", "x:1,128", "x:[1,128]", "x=1X128", " x = 1 x 128 ", "x=(1, 128)"] {
        assert_eq!(infer_with(GRAPH, &["--shape", shape]).outputs(), "float32[1, 128]", "{shape}");
    }
    assert_eq!(infer_with(GRAPH, &["--shape", "x=2xmax_len"]).outputs(), "float32[2, max_len]");
    run(&["infer", "-", "--dim", "Batch=1"], GRAPH).assert_says(2, "nearest: `batch`");
    run(&["infer", "-", "--dim", "batch=9..1"], GRAPH).assert_says(2, "is empty");
}

#[test]
fn pitches_are_padded_with_the_element_count() {
    let pitches = |graph| infer_with(graph, &["--pad-rank", "6"]).tensor("out")["pitches"].clone();
    assert_eq!(pitches("Relu(float32[2, 3, 4, 5])"), json!([120, 120, 60, 20, 5, 1]));
    assert_eq!(pitches("Relu(float32[])"), json!([1, 1, 1, 1, 1, 1]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_onnx-shapes"));
    command.args(["infer", "fixtures/models/gpt2.onnx"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}
