//! The functions that make a model. Each writes it to `output`, or returns its bytes.

use crate::{
    arguments::{Keywords, Source, by_input, options, texts, wrong_type},
    diagnostics::{Diagnostic, ModelWarning, exception, warn},
    report::text,
};
use onnx_shapes::{Error, Free, Model, Options, Rewritten, Simplify};
use pyo3::{IntoPyObjectExt, prelude::*, types::PyBytes};
use std::{collections::BTreeMap, path::PathBuf};

/// What a rewrite changed. `str` gives the summary that the command prints.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Summary(onnx_shapes::Summary);

#[pymethods]
impl Summary {
    /// What a user should know besides the change that was asked for, in a sentence each.
    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.notes()
    }

    /// What the command prints with `--format json`.
    fn to_json(&self) -> PyResult<String> {
        text(|out| self.0.write_json(out))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

/// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
///
/// Writes it to the path `output` and returns a `Summary`, or returns its bytes. The other arguments are those of `infer`.
/// Raises `ModelError`, and writes nothing, if the model is invalid or refuses the sizes.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, **keywords))]
pub fn annotate<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    rewrite(model, output, keywords, Model::annotate)
}

/// Makes a model with the same results and less shape arithmetic. With all sizes fixed, it has none.
///
/// Writes it to the path `output` and returns a `Summary`, or returns its bytes. The other arguments
/// are the flags of `onnx-shapes simplify`, and those of `infer`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, fuse=false, freeze_defaults=false, drop_unused_inputs=false, **keywords))]
pub fn simplify<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    fuse: bool,
    freeze_defaults: bool,
    drop_unused_inputs: bool,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let how = Simplify::default()
        .fuse(fuse)
        .freeze_defaults(freeze_defaults)
        .drop_unused_inputs(drop_unused_inputs);
    rewrite(model, output, keywords, |model, options| model.simplify(options, &how))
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
    let ends = [texts("from_", from_)?, texts("to", to)?];
    let [from, to] = ends.each_ref().map(|names| names.iter().map(String::as_str).collect::<Vec<_>>());
    rewrite(model, output, keywords, |model, options| model.cut(options, &from, &to))
}

/// Makes a baked-in batch size dynamic, so that each sample gets the result that it got alone.
///
/// `axes={"image": {2: "height"}}` frees those axes, and not axis 0 of every input. `keep` and `follow`
/// name the nodes whose constants stay, or are computed from those axes. Raises `ModelError`
/// if a node forbids it, and `UndecidedError` if that cannot be told. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, name="batch", axes=None, keep=None, follow=None, **keywords))]
pub fn free<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    name: &str,
    axes: Option<&Bound<PyAny>>,
    keep: Option<&Bound<PyAny>>,
    follow: Option<&Bound<PyAny>>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut how = Free::default().name(name);
    how = texts("keep", keep)?.iter().fold(how, |how, node| how.keep(node));
    how = texts("follow", follow)?.iter().fold(how, |how, node| how.follow(node));
    for (input, names) in axes.map(|axes| by_input("axes", axes)).transpose()?.unwrap_or_default() {
        let wrong = |_| wrong_type(&format!("the axes of `{input}`"), "a dict from numbers to names", &names);
        let names: BTreeMap<i64, String> = names.extract().map_err(wrong)?;
        how = names.iter().fold(how, |how, (&axis, name)| how.axis(&input, axis, name));
    }
    rewrite(model, output, keywords, |model, options| model.free(options, &how))
}

/// Opens the model, lets `make` rewrite it, and writes or returns the result.
pub fn rewrite<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    keywords: Option<&Keywords>,
    make: impl FnOnce(&Model, &Options) -> Result<Rewritten, Error> + Send,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let made = py.detach(|| make(&source.load()?, &options)).map_err(exception)?;
    warn(py, &Diagnostic::all(made.diagnostics()))?;
    let summary = made.summary();
    if let Some(path) = output {
        py.detach(|| made.save(path)).map_err(exception)?;
        return Summary(summary).into_bound_py_any(py);
    }
    // Bytes come without a summary, and its notes must not go unsaid.
    for note in summary.notes() {
        ModelWarning::issue(py, &format!("note: {note}"))?;
    }
    let mut bytes = Vec::new();
    py.detach(|| made.write(&mut bytes))?;
    Ok(PyBytes::new(py, &bytes).into_any())
}
