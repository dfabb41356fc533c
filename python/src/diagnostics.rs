//! Diagnostics, and the exceptions and warnings that carry them.

use onnx_shapes::{Severity, Verdict};
use pyo3::{
    PyTypeInfo, create_exception,
    exceptions::{PyException, PyUserWarning},
    prelude::*,
};

create_exception!(onnx_shapes, Error, PyException, "The base of the exceptions. It has `diagnostics`.");
create_exception!(
    onnx_shapes,
    ModelError,
    Error,
    "The model is invalid, refuses the sizes or breaks the contract."
);
create_exception!(
    onnx_shapes,
    UndecidedError,
    Error,
    "A check could neither prove nor refute what was asked."
);
create_exception!(onnx_shapes, UsageError, Error, "The bytes are no model, or an argument does not fit it.");
create_exception!(onnx_shapes, ModelWarning, PyUserWarning, "Worth a look, but the model may well run.");

/// An error or a warning. `str` gives the whole text, with operands and hints.
// Plain data, so that an exception can be pickled and leave a worker process.
#[pyclass(module = "onnx_shapes", frozen, eq, hash)]
#[derive(Clone, PartialEq, Hash)]
pub struct Diagnostic {
    /// `"error"` or `"warning"`.
    #[pyo3(get)]
    severity: String,
    /// The kind, such as `"shape-mismatch"`.
    #[pyo3(get)]
    code: String,
    /// One line for people, whose wording may change.
    #[pyo3(get)]
    message: String,
    /// The node that it is about.
    #[pyo3(get)]
    node: Option<String>,
    /// Whether `fix` writes a model without it. Only those of `check` are marked.
    #[pyo3(get)]
    fixable: bool,
    text: String,
}

type State = (String, String, String, Option<String>, bool, String);

#[pymethods]
impl Diagnostic {
    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self) -> String {
        format!("<Diagnostic {}>", self.text.lines().next().unwrap_or_default())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (State,))> {
        let Self { severity, code, message, node, fixable, text } = self.clone();
        Ok((py.get_type::<Self>().getattr("_restore")?, ((severity, code, message, node, fixable, text),)))
    }

    #[classmethod]
    fn _restore(_class: &Bound<pyo3::types::PyType>, state: State) -> Self {
        let (severity, code, message, node, fixable, text) = state;
        Self { severity, code, message, node, fixable, text }
    }
}

impl Diagnostic {
    pub fn all(diagnostics: Vec<onnx_shapes::Diagnostic>) -> Vec<Self> {
        let convert = |diagnostic: &onnx_shapes::Diagnostic| Self {
            severity: if diagnostic.severity() == Severity::Error { "error" } else { "warning" }.into(),
            code: diagnostic.code().into(),
            message: diagnostic.message().into(),
            node: diagnostic.node().map(String::from),
            fixable: diagnostic.is_fixable(),
            text: diagnostic.to_string(),
        };
        diagnostics.iter().map(convert).collect()
    }
}

/// An exception whose message is the text of the diagnostics, and then the summary.
pub fn raise<Kind: PyTypeInfo>(diagnostics: Vec<Diagnostic>, summary: Option<String>) -> PyErr {
    let texts: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.text.clone()).chain(summary).collect();
    let error = PyErr::new::<Kind, _>(texts.join("\n"));
    Python::attach(|py| error.value(py).setattr("diagnostics", diagnostics)).err().unwrap_or(error)
}

pub fn exception(error: onnx_shapes::Error) -> PyErr {
    match error {
        onnx_shapes::Error::Invalid(diagnostics) => raise::<ModelError>(Diagnostic::all(diagnostics), None),
        onnx_shapes::Error::Undecided(diagnostics) => {
            raise::<UndecidedError>(Diagnostic::all(diagnostics), None)
        }
        // The kind picks the class, such as FileNotFoundError.
        onnx_shapes::Error::Io { path, source, .. } => {
            std::io::Error::new(source.kind(), format!("{}: {source}", path.display())).into()
        }
        other => raise::<UsageError>(Vec::new(), Some(other.to_string())),
    }
}

/// Raises for a verdict that is not ok, with the summary, and else issues the warnings.
pub fn conclude(
    py: Python,
    verdict: Verdict,
    diagnostics: Vec<onnx_shapes::Diagnostic>,
    summary: &impl ToString,
) -> PyResult<()> {
    let diagnostics = Diagnostic::all(diagnostics);
    match verdict {
        Verdict::Ok => warn(py, &diagnostics),
        Verdict::Undecided => Err(raise::<UndecidedError>(diagnostics, Some(summary.to_string()))),
        _ => Err(raise::<ModelError>(diagnostics, Some(summary.to_string()))),
    }
}

/// Issues each warning among the diagnostics through Python's `warnings`.
pub fn warn(py: Python, diagnostics: &[Diagnostic]) -> PyResult<()> {
    let mut warnings = diagnostics.iter().filter(|diagnostic| diagnostic.severity == "warning");
    warnings.try_for_each(|warning| ModelWarning::issue(py, &warning.text))
}

impl ModelWarning {
    pub fn issue(py: Python, text: &str) -> PyResult<()> {
        py.import("warnings")?.call_method1("warn", (text, py.get_type::<Self>())).map(drop)
    }
}
