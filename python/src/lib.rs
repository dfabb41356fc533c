//! The Python module: it converts arguments, calls the library and converts the results.
//! `onnx_shapes/_native.pyi` has the types, and `.ci/wheel` checks that it matches.

mod arguments;
mod convert;
mod diagnostics;
mod edit;
mod independence;
mod questions;
mod report;
mod rewrite;
mod sizes;
mod targets;

use arguments::{Keywords, Source, options};
use diagnostics::{Diagnostic, ModelError, conclude, exception, raise, warn};
use onnx_shapes::Demands;
use pyo3::prelude::*;
use report::{Check, Report};
use std::{ffi::OsString, path::PathBuf};

/// Infers the dtype, shape and strides of every tensor.
///
/// `model` is a path, bytes or an `onnx.ModelProto`. The keywords `shapes`, `values`, `rules`, `allow`,
/// `deny` and `ignore_declared` are the command's flags. Any other fixes a named size (`batch=1`), gives
/// its range (`tokens="1..512"`) or makes it a formula (`total="past + tokens"`). Raises `ModelError`
/// if the model is invalid or refuses the sizes, unless `strict` is false.
#[pyfunction]
#[pyo3(signature = (model, /, *, strict=true, **keywords))]
fn infer(model: &Bound<PyAny>, strict: bool, keywords: Option<&Keywords>) -> PyResult<Report> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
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
#[pyo3(signature = (model, /, *, contract=None, targets=None, independent=None, padding=None, mask=None, scan_weights=false, complete=false, deny_warnings=false, **keywords))]
#[allow(clippy::too_many_arguments, reason = "Python's keywords")]
fn check(
    model: &Bound<PyAny>,
    contract: Option<PathBuf>,
    targets: Option<&Bound<PyAny>>,
    independent: Option<&str>,
    padding: Option<&str>,
    mask: Option<&str>,
    scan_weights: bool,
    complete: bool,
    deny_warnings: bool,
    keywords: Option<&Keywords>,
) -> PyResult<Check> {
    let (py, source, options) = (model.py(), Source::of(model)?, options(keywords)?);
    let demands = independence::demands(independent, padding, mask)?
        .scan_weights(scan_weights)
        .complete(complete)
        .deny_warnings(deny_warnings);
    let demands = contract.into_iter().fold(demands, Demands::contract);
    let demands = targets::demand(demands, targets)?;
    let check = py.detach(|| source.load()?.check(&options, &demands)).map_err(exception)?;
    conclude(py, check.verdict(), check.diagnostics(), &check)?;
    Ok(Check { diagnostics: Diagnostic::all(check.diagnostics()), check })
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
        check,
        convert::convert,
        diagnostics::{Diagnostic, Error, ModelError, ModelWarning, UndecidedError, UsageError},
        edit::{edit, fix},
        independence::Independence,
        infer,
        questions::{Cost, Diff, contract, cost, diff, explain, show},
        report::{Check, Report, Tensor},
        rewrite::{Summary, annotate, cut, free, simplify},
        run_command,
        sizes::{Condition, Formula},
        targets::{TargetResult, profile, targets},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
