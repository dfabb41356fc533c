//! The functions that answer a question about a model: `contract`, `diff`, `cost`, `explain` and `show`.

use crate::{
    arguments::{Keywords, Source, options, texts},
    diagnostics::{Diagnostic, conclude, exception, warn},
    independence,
    report::text,
    sizes::size,
    targets,
};
use onnx_shapes::{Budget, Model, Report, Rows, Verdict};
use pyo3::{exceptions::PyTypeError, prelude::*, types::PyDict};

/// States a model's inputs, outputs and accepted sizes, as the text of a file for `check(contract=...)`.
///
/// The arguments are those of `infer`. With `triton=True` it is the inputs and outputs of a `config.pbtxt`.
#[pyfunction]
#[pyo3(signature = (model, /, *, triton=false, **keywords))]
pub fn contract(model: &Bound<PyAny>, triton: bool, keywords: Option<&Keywords>) -> PyResult<String> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let make = if triton { Model::triton_config } else { Model::contract };
    let contract = py.detach(|| make(&source.load()?, &options)).map_err(exception)?;
    warn(py, &Diagnostic::all(contract.diagnostics()))?;
    Ok(contract.to_string())
}

/// Tells where each size of a tensor comes from or why it is unknown, or what a node or a symbol is.
#[pyfunction]
#[pyo3(signature = (model, name, /, *, full=false, **keywords))]
pub fn explain(
    model: &Bound<PyAny>,
    name: &str,
    full: bool,
    keywords: Option<&Keywords>,
) -> PyResult<String> {
    let report = inferred(model, keywords)?;
    model.py().detach(|| report.explain(name, full)).map(|text| text.to_string()).map_err(exception)
}

/// Gives the table of nodes, shapes, strides and views, or with `html=True` the page that draws the graph.
#[pyfunction]
#[pyo3(signature = (model, /, *, html=false, name=None, op=None, fold=false, targets=None, independent=None, padding=None, mask=None, **keywords))]
#[allow(clippy::too_many_arguments, reason = "Python's keywords")]
pub fn show(
    model: &Bound<PyAny>,
    html: bool,
    name: Option<&Bound<PyAny>>,
    op: Option<&Bound<PyAny>>,
    fold: bool,
    targets: Option<&Bound<PyAny>>,
    independent: Option<&str>,
    padding: Option<&str>,
    mask: Option<&str>,
    keywords: Option<&Keywords>,
) -> PyResult<String> {
    let rows = texts("name", name)?.iter().fold(Rows::default().fold(fold), |rows, text| rows.name(text));
    let rows = texts("op", op)?.iter().fold(rows, |rows, operator| rows.op(operator));
    let report = inferred(model, keywords)?;
    if !html && (targets.is_some() || independent.or(padding).is_some()) {
        return Err(PyTypeError::new_err("`targets`, `independent` and `padding` need `html=True`"));
    }
    let demands = targets::demand(independence::demands(independent, padding, mask)?, targets)?;
    let shown = || {
        if html {
            report.html_demanding(&demands)
        } else {
            report.table(&rows).map(|table| table.to_string())
        }
    };
    model.py().detach(shown).map_err(exception)
}

/// A broken model is explained and shown too.
fn inferred(model: &Bound<PyAny>, keywords: Option<&Keywords>) -> PyResult<Report> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let report = py.detach(|| source.load()?.infer(&options)).map_err(exception)?;
    warn(py, &Diagnostic::all(report.diagnostics()))?;
    Ok(report)
}

/// Tells what changes for the callers of `old` if `new` replaces it, and where it computes something else.
///
/// Raises `ModelError` if a call that worked can break, and `UndecidedError` if that cannot be told,
/// unless `strict` is false. With `identical`, any change of what is computed raises too.
#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "Python's keywords")]
#[pyo3(signature = (old, new, /, *, strict=true, identical=false, independent=None, padding=None, mask=None, **keywords))]
pub fn diff(
    old: &Bound<PyAny>,
    new: &Bound<PyAny>,
    strict: bool,
    identical: bool,
    independent: Option<&str>,
    padding: Option<&str>,
    mask: Option<&str>,
    keywords: Option<&Keywords>,
) -> PyResult<Diff> {
    let (py, sources, options) = (old.py(), (Source::of(old)?, Source::of(new)?), options(keywords)?);
    let demands = independence::demands(independent, padding, mask)?;
    let diff = py
        .detach(|| sources.0.load()?.diff_demanding(&sources.1.load()?, &options, &demands))
        .map_err(exception)?
        .require_identical(identical);
    conclude(py, if strict { diff.verdict() } else { Verdict::Ok }, diff.diagnostics(), &diff)?;
    Ok(Diff(diff))
}

/// What `diff` found. `str` gives the summary that the command prints.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Diff(onnx_shapes::Diff);

#[pymethods]
impl Diff {
    /// `"ok"`, `"failed"` or `"undecided"`.
    #[getter]
    fn verdict(&self) -> &'static str {
        verdict_name(self.0.verdict())
    }

    /// The changes that break callers, in a sentence each.
    #[getter]
    fn breaking(&self) -> Vec<String> {
        self.0.breaking()
    }

    /// Whether the two compute the same. `None` if no change is found, but not all could be compared.
    #[getter]
    fn identical(&self) -> Option<bool> {
        self.0.is_identical()
    }

    /// The changes of what is computed, in graph order and in a sentence each.
    #[getter]
    fn changes_inside(&self) -> Vec<String> {
        self.0.changes_inside()
    }

    /// What the command prints with `--format json`.
    fn to_json(&self) -> PyResult<String> {
        text(|out| self.0.write_json(out))
    }

    /// A comment for a pull request.
    fn to_markdown(&self) -> PyResult<String> {
        text(|out| self.0.write_markdown(out))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Undecided => "undecided",
        _ => "failed",
    }
}

/// Bytes, as a number or as a text such as `8GiB`.
#[derive(FromPyObject)]
pub enum Bytes {
    Number(i64),
    Text(String),
}

/// Counts multiply-accumulates, parameters and memory.
///
/// With `memory`, it raises `ModelError` if a run does not fit and `UndecidedError` if that cannot be told,
/// unless `strict` is false. `solve` names a size, whose largest value that fits is found.
#[pyfunction]
#[pyo3(signature = (model, /, *, memory=None, solve=None, strict=true, **keywords))]
pub fn cost(
    model: &Bound<PyAny>,
    memory: Option<Bytes>,
    solve: Option<&str>,
    strict: bool,
    keywords: Option<&Keywords>,
) -> PyResult<Cost> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let budget = match memory {
        Some(Bytes::Number(bytes)) => Budget::default().memory(bytes),
        Some(Bytes::Text(text)) => Budget::default().memory(Budget::parse_bytes(&text).map_err(exception)?),
        None => Budget::default(),
    };
    let budget = solve.into_iter().fold(budget, Budget::solve);
    let cost = py.detach(|| source.load()?.cost(&options, &budget)).map_err(exception)?;
    conclude(py, if strict { cost.verdict() } else { Verdict::Ok }, cost.diagnostics(), &cost)?;
    Ok(Cost(cost))
}

/// What `cost` counted. `str` gives the summary that the command prints.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Cost(onnx_shapes::Cost);

#[pymethods]
impl Cost {
    /// An int, a formula or None for `macs`, `parameters`, `peak_activation_bytes` and the other totals.
    #[getter]
    fn totals<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let totals = PyDict::new(py);
        for (name, total) in py.detach(|| self.0.totals()) {
            totals.set_item(name, size(py, &total)?)?;
        }
        Ok(totals)
    }

    /// Whether a run fits in the memory: `"ok"`, `"failed"` or `"undecided"`.
    #[getter]
    fn verdict(&self) -> &'static str {
        verdict_name(self.0.verdict())
    }

    /// The largest value that fits, of the size that was solved for.
    #[getter]
    fn largest(&self) -> Option<i64> {
        self.0.largest()
    }

    /// What the command prints with `--format json`.
    fn to_json(&self) -> PyResult<String> {
        text(|out| self.0.write_json(out))
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
