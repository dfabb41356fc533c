//! The functions that make a model. Each writes it to `output`, or returns its bytes.

use crate::{
    arguments::{Keywords, Source, by_input, options, texts, wrong_type},
    diagnostics::{Diagnostic, ModelWarning, UndecidedError, exception, raise, warn},
    report::text,
};
use onnx_shapes::{Error, Free, Freed, Severity, Simplified, Simplify};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyBytes};
use std::{collections::BTreeMap, fmt::Display, io, path::PathBuf};

/// What a rewrite changed. `str` gives the summary that the command prints.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Summary {
    text: String,
    json: String,
}

#[pymethods]
impl Summary {
    /// What the command prints with `--format json`.
    fn to_json(&self) -> &str {
        &self.json
    }

    fn __repr__(&self) -> &str {
        &self.text
    }
}

/// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
///
/// Writes it to the path `output`, or returns its bytes. The other arguments are those of `infer`.
/// Raises `ModelError`, and writes nothing, if the model is invalid or refuses the sizes.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, **keywords))]
pub fn annotate<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    keywords: Option<&Keywords>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let annotated = py.detach(|| source.load()?.annotate(&options)).map_err(exception)?;
    warn(py, &Diagnostic::all(annotated.diagnostics()))?;
    match output {
        Some(path) => py.detach(|| annotated.save(path)).map(|()| None).map_err(exception),
        None => bytes(py, |out| annotated.write(out)).map(Some),
    }
}

/// Makes a model with the same results and less shape arithmetic. With all sizes fixed, it has none.
///
/// Writes it to the path `output` and returns a `Summary`, or returns its bytes. The other arguments
/// are the flags of `onnx-shapes simplify`, and those of `infer`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, freeze_defaults=false, drop_unused_inputs=false, **keywords))]
pub fn simplify<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    freeze_defaults: bool,
    drop_unused_inputs: bool,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let how = Simplify::default().freeze_defaults(freeze_defaults).drop_unused_inputs(drop_unused_inputs);
    deliver(py, py.detach(|| source.load()?.simplify(&options, &how)).map_err(exception)?, output)
}

/// Makes the part of a model between the tensors `from_` and `to`. Each is a name or a list of names.
///
/// An end that is left out is the model's own. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, from_=None, to=None, **keywords))]
pub fn cut<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    from_: Option<&Bound<PyAny>>,
    to: Option<&Bound<PyAny>>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let ends = [texts("from_", from_)?, texts("to", to)?];
    let [from, to] = ends.each_ref().map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
    deliver(py, py.detach(|| source.load()?.cut(&options, &from, &to)).map_err(exception)?, output)
}

/// Makes a baked-in batch size dynamic, so that each sample gets the result that it got alone.
///
/// `axes={"image": {2: "height"}}` frees those axes, and not axis 0 of every input. Raises `ModelError`
/// if a node forbids it, and `UndecidedError` if that cannot be told. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, name="batch", axes=None, **keywords))]
pub fn free<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    name: &str,
    axes: Option<&Bound<PyAny>>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let mut how = Free::default().name(name);
    for (input, names) in axes.map(|axes| by_input("axes", axes)).transpose()?.unwrap_or_default() {
        let wrong = |_| wrong_type(&format!("the axes of `{input}`"), "a dict from numbers to names", &names);
        let names: BTreeMap<i64, String> = names.extract().map_err(wrong)?;
        how = names.iter().fold(how, |how, (&axis, name)| how.axis(&input, axis, name));
    }
    let is_open = |x: &onnx_shapes::Diagnostic| x.severity() != Severity::Error || x.code() == "cannot-free";
    match py.detach(|| source.load()?.free(&options, &how)) {
        Err(Error::Invalid(all)) if all.iter().all(is_open) => {
            Err(raise::<UndecidedError>(Diagnostic::all(all), None))
        }
        made => deliver(py, made.map_err(exception)?, output),
    }
}

/// A changed model with a summary.
trait Made: Display + Send + Sized {
    const DIAGNOSTICS: fn(&Self) -> Vec<onnx_shapes::Diagnostic>;
    const JSON: fn(&Self, &mut Vec<u8>) -> io::Result<()>;
    const SAVE: fn(Self, PathBuf) -> Result<(), Error>;
    const WRITE: fn(Self, &mut Vec<u8>) -> io::Result<()>;
}

macro_rules! made {
    ($($kind:ty),*) => {$(
        impl Made for $kind {
            const DIAGNOSTICS: fn(&Self) -> Vec<onnx_shapes::Diagnostic> = Self::diagnostics;
            const JSON: fn(&Self, &mut Vec<u8>) -> io::Result<()> = |made, out| made.write_json(out);
            const SAVE: fn(Self, PathBuf) -> Result<(), Error> = Self::save;
            const WRITE: fn(Self, &mut Vec<u8>) -> io::Result<()> = |made, out| made.write(out);
        }
    )*};
}

made!(Simplified, Freed);

fn deliver<M: Made>(py: Python, made: M, output: Option<PathBuf>) -> PyResult<Bound<PyAny>> {
    warn(py, &Diagnostic::all(M::DIAGNOSTICS(&made)))?;
    let summary = Summary { text: made.to_string(), json: text(|out| M::JSON(&made, out))? };
    if let Some(path) = output {
        py.detach(|| M::SAVE(made, path)).map_err(exception)?;
        return summary.into_bound_py_any(py);
    }
    // Bytes come without a summary, and its notes must not go unsaid.
    for note in summary.text.lines().filter(|line| line.starts_with("note: ")) {
        ModelWarning::issue(py, note)?;
    }
    bytes(py, |out| M::WRITE(made, out))
}

fn bytes(py: Python, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()> + Send) -> PyResult<Bound<PyAny>> {
    let mut bytes = Vec::new();
    py.detach(|| write(&mut bytes))?;
    Ok(PyBytes::new(py, &bytes).into_any())
}
