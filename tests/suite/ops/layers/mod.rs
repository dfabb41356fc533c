//! The rules for the layers of neural networks, one file for each file of rules.

mod conv;
mod loss;
mod normalize;
mod packed;
mod pixels;
mod pool;
mod products;
mod qlinear;
mod quantize;
mod recurrent;
mod regions;
mod resize;
mod signal;

use crate::support::{error, infer};

/// In `expected`, `~` stands for a size that has no formula and so got a symbol such as `resize0`.
#[track_caller]
fn gives(graph: &str, expected: &str) {
    let report = infer(graph);
    let symbols = report.json["symbols"].as_object().unwrap().iter();
    let derived = symbols.filter(|(_, symbol)| symbol["node"].is_string());
    assert_eq!(derived.fold(report.outputs(), |types, (name, _)| types.replace(name, "~")), expected);
}

#[track_caller]
fn needs(graph: &str, expected: &str) {
    assert_eq!(crate::support::requires(graph), expected);
}

/// The graph's one error must have `part` in its code or message.
#[track_caller]
fn refuses(graph: &str, part: &str) {
    let error = error(graph);
    assert!(error.contains(part), "{error}");
}

fn runtimes_differ(graph: &str) -> bool {
    let report = infer(graph);
    report.assert_ok();
    report.diagnostics("warning").iter().any(|warning| warning.starts_with("runtimes-differ"))
}
