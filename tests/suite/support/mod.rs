//! Builds a model from a few lines of text, runs the command on it and reads the report.
//!
//! ```text
//! opset 13                          # or `opset com.microsoft 1`; `ir 3` sets the IR version
//! input x: float32[n, 3]            # `?` is an open size, `[...]` an unknown rank
//! input s: sequence(float32[2])     # also `optional(..)` and `map(int64, ..)`
//! weight w: float32[3, 4]           # its data is in a file that is absent
//! weight k: int64[2]{4, -1}
//! y = MatMul(x, w)                  # a node is named after its first output
//! a, _, c = com.acme::Cut(Relu(y), _, [1, 2], axis=-1, mode="fast", body={ ... })
//! declare a: float32[n, 4]          # value_info
//! output c: float32[n, ?]           # the type may be left out
//! function local::Twice(x, scale=2) { y = Add(x, x); output y }   # `axis=@scale` refers to it
//! ```
//!
//! Statements end at a line's end or a `;`. An operand is a name, `_` for none, a call, a literal
//! (`3`, `1.5`, `true`, `[1, 2]`, `int32[2]{1, 2}`), or a type, which makes a new input. A bare call
//! defines `out`. Without an `output` statement, the last node's outputs are the graph's.

mod folder;
pub mod rows;
mod text;
pub mod wire;

pub use folder::{Folder, run_with};
use serde_json::Value;
use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};
pub use text::model;

pub struct Run {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn report(&self) -> Report {
        Report { exit: self.exit, json: json(self) }
    }

    /// It exits with this code, and standard error has this text.
    #[track_caller]
    pub fn assert_says(&self, exit: i32, part: &str) {
        assert!(
            self.exit == exit && self.stderr.contains(part),
            "not `{part}`, exit {exit}: {}",
            screen(self)
        );
    }
}

/// Runs the command in `folder`, with these bytes on standard input.
pub fn run_in(folder: &Path, arguments: &[&str], stdin: &[u8]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_onnx-shapes"));
    command.args(arguments).current_dir(folder).env_remove("CLICOLOR_FORCE");
    // The text form leaves the weights and the outputs' types out, and uses any dtype. `--deny` still shows these.
    if arguments.first() == Some(&"check") {
        command.arg("--allow=missing-weights,missing-type,no-kernel");
    }
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The command may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(stdin);
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { exit: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs the command in the repository's root, with the model on standard input.
pub fn run(arguments: &[&str], graph: &str) -> Run {
    run_in(Path::new(env!("CARGO_MANIFEST_DIR")), arguments, &model(graph))
}

pub fn json(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("no JSON: {}", run.stderr))
}

/// All that a person sees.
pub fn screen(run: &Run) -> String {
    format!("{}{}exit {}", run.stderr, run.stdout, run.exit)
}

pub struct Report {
    pub exit: i32,
    pub json: Value,
}

pub fn infer(graph: &str) -> Report {
    infer_with(graph, &[])
}

pub fn infer_with(graph: &str, flags: &[&str]) -> Report {
    run(&[&["infer", "-"], flags].concat(), graph).report()
}

/// The types of a graph's outputs, joined by `, `. The graph must have no error.
#[track_caller]
pub fn types(graph: &str) -> String {
    infer(graph).outputs()
}

/// What a graph without errors requires, joined by `; `.
#[track_caller]
pub fn requires(graph: &str) -> String {
    let report = infer(graph);
    report.assert_ok();
    report.requires()
}

/// The one error of a graph, as `code: message`.
#[track_caller]
pub fn error(graph: &str) -> String {
    let report = infer(graph);
    let errors = report.diagnostics("error");
    assert_eq!((report.exit, errors.len()), (1, 1), "{errors:?}");
    errors[0].clone()
}

fn word(value: &Value) -> String {
    match value {
        Value::Null => "?".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn list(values: &Value, describe: impl Fn(&Value) -> String) -> Vec<String> {
    values.as_array().map_or(vec!["...".into()], |values| values.iter().map(describe).collect())
}

fn describe(ty: &Value) -> String {
    match ty["kind"].as_str() {
        Some("map") => format!("map({}, {})", word(&ty["key"]), describe(&ty["element"])),
        Some(kind) => format!("{kind}({})", describe(&ty["element"])),
        None => format!("{}[{}]", word(&ty["dtype"]), list(&ty["shape"], word).join(", ")),
    }
}

impl Report {
    #[track_caller]
    pub fn assert_ok(&self) {
        assert_eq!(self.exit, 0, "{:?}", self.diagnostics("error"));
    }

    pub fn tensor(&self, name: &str) -> &Value {
        &self.json["graph"]["tensors"][name]
    }

    /// `float32[n, 3]`
    pub fn ty(&self, name: &str) -> String {
        describe(self.tensor(name))
    }

    #[track_caller]
    pub fn outputs(&self) -> String {
        self.assert_ok();
        list(&self.json["graph"]["outputs"], |name| self.ty(&word(name))).join(", ")
    }

    /// `[3, 1] + 0`, followed by ` of x` for a view.
    pub fn layout(&self, name: &str) -> String {
        let tensor = self.tensor(name);
        let owner = tensor["view_of"].as_str().map(|owner| format!(" of {owner}")).unwrap_or_default();
        format!("[{}] + {}{owner}", list(&tensor["strides"], word).join(", "), word(&tensor["offset"]))
    }

    pub fn requires(&self) -> String {
        list(&self.json["requires"], |requirement| word(&requirement["condition"])).join("; ")
    }

    /// `code: message` for each of this severity.
    pub fn diagnostics(&self, severity: &str) -> Vec<String> {
        let all = self.json["diagnostics"].as_array().unwrap().iter();
        all.filter(|x| x["severity"] == severity)
            .map(|x| format!("{}: {}", word(&x["code"]), word(&x["message"])))
            .collect()
    }
}
