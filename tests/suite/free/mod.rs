//! `free`. These tests read what it says and writes. `tools/freed` runs the results.

mod axes;
mod batch;
mod constants;
mod flags;
mod several;

use crate::support::{Folder, Run, screen};

/// What a run printed, and the types of the outputs of the model that it wrote.
struct Freed {
    said: String,
    outputs: String,
    requires: String,
}

fn attempt(graph: &str, flags: &str) -> (Folder, Run) {
    let folder = Folder::with(&[("m.onnx", graph)]);
    let run = folder.run(format!("free m.onnx -o new.onnx {flags}").trim());
    (folder, run)
}

#[track_caller]
fn freed_with(graph: &str, flags: &str) -> Freed {
    let (folder, run) = attempt(graph, flags);
    assert_eq!(run.exit, 0, "{}", screen(&run));
    let report = folder.run("infer new.onnx --ignore-declared").report();
    Freed { said: run.stdout, outputs: report.outputs(), requires: report.requires() }
}

/// The new model takes any batch and has these outputs, and this was said of it.
#[track_caller]
fn frees(graph: &str, outputs: &str, said: &str) {
    freed_with(graph, "").is(outputs, "", said);
}

impl Freed {
    #[track_caller]
    fn is(&self, outputs: &str, requires: &str, said: &str) {
        assert_eq!((&*self.outputs, &*self.requires), (outputs, requires), "{}", self.said);
        assert!(self.said.contains(said), "not `{said}`: {}", self.said);
    }
}

/// Nothing is written. Gives what is said.
#[track_caller]
fn refuses(graph: &str, flags: &str, exit: i32, why: &str) -> String {
    let (folder, run) = attempt(graph, flags);
    run.assert_says(exit, why);
    assert_eq!(folder.names(), ["m.onnx"]);
    run.stderr
}
