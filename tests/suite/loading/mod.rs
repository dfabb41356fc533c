//! What `onnx.checker` and ONNX Runtime refuse. Who refuses each model was seen by loading its like.

mod domains;
mod file;
mod kernels;
mod levels;
mod operators;
mod subgraphs;

use crate::support::{
    model,
    rows::check_rows,
    run_in,
    wire::{Message, fields, message, with_in_graph},
};
use std::path::Path;

/// The exit code of `check`, and each diagnostic as `severity[code]: message`.
fn told(model: &[u8], flags: &[&str]) -> String {
    let run = run_in(Path::new("."), &[&["check", "-", "--format", "json"], flags].concat(), model);
    let report = crate::support::json(&run);
    let line = |x: &serde_json::Value| {
        let [severity, code, message] = ["severity", "code", "message"].map(|key| x[key].as_str().unwrap());
        format!(" {severity}[{code}]: {message}")
    };
    format!(
        "{}{}",
        run.exit,
        report["models"][0]["diagnostics"].as_array().unwrap().iter().map(line).collect::<String>()
    )
}

/// `..` in the pattern stands for any text. There is one diagnostic for each `]: ` in it.
fn fits(actual: &str, pattern: &str) -> bool {
    let mut rest = actual;
    let found = |part| rest.split_once(part).map(|(_, after)| rest = after).is_some();
    actual[..1] == pattern[..1]
        && actual.matches("]: ").count() == pattern.matches("]: ").count()
        && pattern.split("..").all(found)
}

#[track_caller]
fn checks(rows: &[(&str, &str)]) {
    check_rows(rows, |graph| told(&model(graph), &[]), fits);
}

#[track_caller]
fn checks_bytes(model: impl AsRef<[u8]>, pattern: &str) {
    let actual = told(model.as_ref(), &[]);
    assert!(fits(&actual, pattern), "{actual}");
}

const RELU: &str = "input x: float32[2]; y = Relu(x)";

/// [`RELU`] with one more node, from `x` to `z`.
fn with_node(op: &str, more: Message) -> Vec<u8> {
    with_in_graph(model(RELU), message().bytes(1, more.bytes(1, "x").bytes(2, "z").bytes(4, op)))
}
