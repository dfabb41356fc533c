//! `targets`, and what `check` tells of each.

use crate::{arguments::paths, diagnostics::exception, questions::verdict_name};
use onnx_shapes::{Demands, Target};
use pyo3::prelude::*;

/// Adds what the keyword `targets` names.
pub fn demand(demands: Demands, given: Option<&Bound<PyAny>>) -> PyResult<Demands> {
    let named = given.map_or(Ok(Vec::new()), |value| paths("targets", value))?;
    Ok(named.iter().map(|target| target.to_string_lossy()).fold(demands, Demands::target))
}

/// Lists the names that `check(targets=...)` takes.
#[pyfunction]
pub fn targets() -> Vec<&'static str> {
    Target::names().collect()
}

/// Gives a target's profile as TOML. A path is read and validated.
#[pyfunction]
#[pyo3(signature = (target, /))]
pub fn profile(target: std::path::PathBuf) -> PyResult<String> {
    Target::new(&target.to_string_lossy()).map(|target| target.to_string()).map_err(exception)
}

/// What one target makes of a model.
#[pyclass(frozen, get_all, module = "onnx_shapes")]
#[derive(Debug)]
pub struct TargetResult {
    name: String,
    /// `ok`, `undecided` or `failed`.
    verdict: &'static str,
    /// Whether the profile comes from running the target, and not from its documentation.
    measured: bool,
    /// How many nodes it refuses, or leaves to the CPU.
    refused: usize,
    /// How many nodes the profile does not settle.
    undecided: usize,
    /// Into how many parts the nodes that it takes fall, if it leaves the others to the CPU.
    pieces: Option<usize>,
}

#[pymethods]
impl TargetResult {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

impl From<onnx_shapes::TargetResult> for TargetResult {
    fn from(result: onnx_shapes::TargetResult) -> Self {
        let verdict = verdict_name(result.verdict);
        let onnx_shapes::TargetResult { name, is_measured, refused, undecided, pieces, .. } = result;
        Self { name, verdict, measured: is_measured, refused, undecided, pieces }
    }
}
