//! What `infer` and `check` return.

use crate::{
    arguments::Sizes,
    diagnostics::{Diagnostic, UsageError, exception, raise},
    sizes::{Condition, size, values},
};
use onnx_shapes::Size;
use pyo3::{
    prelude::*,
    types::{IntoPyDict, PyDict, PyTuple},
};
use std::io;

/// What `infer` found in the main graph. It holds on every run on which the model succeeds.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Report {
    report: onnx_shapes::Report,
    /// The graph's inputs, by name.
    #[pyo3(get)]
    inputs: Py<PyDict>,
    /// The graph's outputs, by name.
    #[pyo3(get)]
    outputs: Py<PyDict>,
    /// Inputs, initializers and node outputs, by name and in graph order.
    #[pyo3(get)]
    tensors: Py<PyDict>,
    /// The errors and warnings.
    #[pyo3(get)]
    diagnostics: Vec<Diagnostic>,
}

impl Report {
    pub fn new(py: Python, report: onnx_shapes::Report, diagnostics: Vec<Diagnostic>) -> PyResult<Self> {
        let (inputs, outputs) = (by_name(py, report.inputs())?, by_name(py, report.outputs())?);
        let tensors = by_name(py, report.tensors())?;
        Ok(Self { report, inputs, outputs, tensors, diagnostics })
    }
}

fn by_name(py: Python, tensors: impl Iterator<Item = onnx_shapes::Tensor>) -> PyResult<Py<PyDict>> {
    Ok(tensors.map(|tensor| (tensor.name.clone(), Tensor(tensor))).into_py_dict(py)?.unbind())
}

#[pymethods]
impl Report {
    /// What must hold for the model to run.
    #[getter]
    fn requires(&self) -> Vec<Condition> {
        self.report.requires().map(Condition).collect()
    }

    /// What the report takes on trust, in words.
    #[getter]
    fn assumptions(&self) -> Vec<String> {
        self.report.assumptions().collect()
    }

    /// What `onnx-shapes infer` prints.
    fn to_json(&self) -> PyResult<String> {
        text(|out| self.report.write_json(out))
    }

    fn __repr__(&self, py: Python) -> String {
        format!("<Report of {} tensors, outputs {}>", self.tensors.bind(py).len(), self.outputs)
    }
}

/// A value of the graph. None is unknown, or does not apply to a sequence, map or optional.
/// `str` gives its type: `float32[batch, 3]`.
#[pyclass(module = "onnx_shapes", frozen, eq)]
#[derive(PartialEq)]
pub struct Tensor(onnx_shapes::Tensor);

#[pymethods]
impl Tensor {
    /// Its name in the file.
    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    /// The lower-case ONNX name, except for `float32` and `float64`.
    #[getter]
    fn dtype(&self) -> Option<&str> {
        self.0.dtype
    }

    /// An int, a formula or None for each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.shape.as_ref().map(|shape| tuple(py, shape)).transpose()
    }

    /// In elements.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.0.strides.as_ref().map(|strides| tuple(py, strides)).transpose()
    }

    /// In elements, from the start of the owner's memory.
    #[getter]
    fn offset<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.offset.as_ref().map(|offset| size(py, offset)).transpose()
    }

    /// The name of the tensor that owns the memory, if this is a view.
    #[getter]
    fn view_of(&self) -> Option<&str> {
        self.0.view_of.as_deref()
    }

    /// Whether its type rests on what the file declares, because inference knew nothing.
    #[getter]
    fn declared(&self) -> bool {
        self.0.declared
    }

    /// Its shape as numbers, at these sizes.
    #[pyo3(signature = (**sizes))]
    fn shape_at<'py>(&self, py: Python<'py>, sizes: Option<&Sizes>) -> PyResult<Bound<'py, PyTuple>> {
        let no_shape = || raise::<UsageError>(Vec::new(), Some(format!("`{}` has no known shape", self.0)));
        let (shape, values) = (self.0.shape.as_ref().ok_or_else(no_shape)?, values(sizes)?);
        let numbers: Result<Vec<_>, _> = shape.iter().map(|size| size.evaluate(&values)).collect();
        PyTuple::new(py, numbers.map_err(exception)?)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

fn tuple<'py>(py: Python<'py>, sizes: &[Size]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, sizes.iter().map(|item| size(py, item)).collect::<PyResult<Vec<_>>>()?)
}

/// A check that passed. `str` gives the summary that `onnx-shapes check` prints.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Check {
    pub check: onnx_shapes::Check,
    /// The warnings.
    #[pyo3(get)]
    pub diagnostics: Vec<Diagnostic>,
}

#[pymethods]
impl Check {
    /// What tables ask of the elements of inputs, such as `input_ids < 30522`.
    #[getter]
    fn value_limits(&self) -> Vec<String> {
        self.check.value_limits()
    }

    /// What each of the `targets` makes of the model.
    #[getter]
    fn targets(&self) -> Vec<crate::targets::TargetResult> {
        self.check.targets().into_iter().map(Into::into).collect()
    }

    /// The answers to `independent` and `padding`.
    #[getter]
    fn independence(&self) -> Vec<crate::independence::Independence> {
        self.check.independence().into_iter().map(Into::into).collect()
    }

    /// What `onnx-shapes check --format json` prints.
    fn to_json(&self) -> PyResult<String> {
        text(|out| self.check.write_json(out))
    }

    fn __repr__(&self) -> String {
        self.check.to_string()
    }
}

pub fn text(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> PyResult<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
