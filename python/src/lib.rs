//! The Python module: it converts arguments, calls the library and converts the results.
//! `onnx_shapes/_native.pyi` has the types, and `.ci/wheel` checks that it matches.

mod arguments;
mod diagnostics;
mod report;
mod sizes;

use arguments::{Sizes, Source, options};
use diagnostics::{Diagnostic, ModelError, UndecidedError, exception, raise, warn};
use onnx_shapes::{Demands, Verdict};
use pyo3::{prelude::*, types::PyBytes};
use report::{Check, Report};
use std::{ffi::OsString, path::PathBuf};

/// Infers the dtype, shape and strides of every tensor.
///
/// `model` is a path, bytes or an `onnx.ModelProto`. Each further keyword fixes a named size
/// (`batch=1`) or gives its range (`tokens="1..512"`). Raises `ModelError` if the model is invalid
/// or refuses the sizes, unless `strict` is false.
#[pyfunction]
#[pyo3(signature = (model, /, *, strict=true, shapes=None, rules=None, ignore_declared=false, **sizes))]
fn infer(
    model: &Bound<PyAny>,
    strict: bool,
    shapes: Option<&Bound<PyAny>>,
    rules: Option<&Bound<PyAny>>,
    ignore_declared: bool,
    sizes: Option<&Sizes>,
) -> PyResult<Report> {
    let (py, source) = (model.py(), Source::of(model)?);
    let options = options(sizes, shapes, rules)?.ignore_declared(ignore_declared);
    let report = py.detach(|| source.load()?.infer(&options)).map_err(exception)?;
    let diagnostics = Diagnostic::all(report.diagnostics());
    if strict && report.has_errors() {
        return Err(raise::<ModelError>(diagnostics, None));
    }
    warn(py, &diagnostics)?;
    Report::new(py, report, diagnostics)
}

/// Checks a model, and proves the ranges and the contract that are given.
///
/// The arguments are those of `infer`, and the flags of `onnx-shapes check`. Raises `ModelError` if
/// the check fails, and `UndecidedError` if something can be neither proved nor refuted.
#[pyfunction]
#[pyo3(signature = (
    model, /, *, contract=None, complete=false, deny_warnings=false,
    shapes=None, rules=None, ignore_declared=false, **sizes
))]
#[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
fn check(
    model: &Bound<PyAny>,
    contract: Option<PathBuf>,
    complete: bool,
    deny_warnings: bool,
    shapes: Option<&Bound<PyAny>>,
    rules: Option<&Bound<PyAny>>,
    ignore_declared: bool,
    sizes: Option<&Sizes>,
) -> PyResult<Check> {
    let (py, source) = (model.py(), Source::of(model)?);
    let options = options(sizes, shapes, rules)?.ignore_declared(ignore_declared);
    let demands = Demands::default().complete(complete).deny_warnings(deny_warnings);
    let demands = contract.into_iter().fold(demands, Demands::contract);
    let check = py.detach(|| source.load()?.check(&options, &demands)).map_err(exception)?;
    let diagnostics = Diagnostic::all(check.diagnostics());
    match check.verdict() {
        Verdict::Ok => warn(py, &diagnostics).map(|()| Check { check, diagnostics }),
        Verdict::Undecided => Err(raise::<UndecidedError>(diagnostics, Some(check.to_string()))),
        _ => Err(raise::<ModelError>(diagnostics, Some(check.to_string()))),
    }
}

/// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
///
/// Writes it to the path `output`, or returns its bytes. The other arguments are those of `infer`.
/// Raises `ModelError`, and writes nothing, if the model is invalid or refuses the sizes.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, shapes=None, rules=None, ignore_declared=false, **sizes))]
fn annotate<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    shapes: Option<&Bound<PyAny>>,
    rules: Option<&Bound<PyAny>>,
    ignore_declared: bool,
    sizes: Option<&Sizes>,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let (py, source) = (model.py(), Source::of(model)?);
    let options = options(sizes, shapes, rules)?.ignore_declared(ignore_declared);
    let annotated = py.detach(|| source.load()?.annotate(&options)).map_err(exception)?;
    warn(py, &Diagnostic::all(annotated.diagnostics()))?;
    if let Some(path) = output {
        return py.detach(|| annotated.save(path)).map(|()| None).map_err(exception);
    }
    let mut bytes = Vec::new();
    py.detach(|| annotated.write(&mut bytes))?;
    Ok(Some(PyBytes::new(py, &bytes)))
}

/// Runs a command line, whose first item is the program's name, and gives the exit code.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| onnx_shapes::cli::run(arguments))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::{
        annotate, check,
        diagnostics::{Diagnostic, Error, ModelError, ModelWarning, UndecidedError, UsageError},
        infer,
        report::{Check, Report, Tensor},
        run_command,
        sizes::{Condition, Formula},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
