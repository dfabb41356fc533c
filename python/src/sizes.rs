//! Formulas and conditions. Both compare equal to their text, so that a test can spell out a shape.

use crate::{arguments::Sizes, diagnostics::exception};
use onnx_shapes::Size;
use pyo3::{IntoPyObjectExt, prelude::*, types::PyString};

/// A size in terms of named sizes. `str` gives it in Python's syntax.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Formula(onnx_shapes::Formula);

/// Something that must hold for the model to run. `str` gives it in Python's syntax.
#[pyclass(module = "onnx_shapes", frozen)]
pub struct Condition(pub onnx_shapes::Condition);

#[pymethods]
impl Formula {
    /// The names of the sizes in it.
    #[getter]
    fn symbols(&self) -> Vec<&str> {
        self.0.symbols()
    }

    /// The value at these sizes. Names that the formula does not have are ignored.
    #[pyo3(signature = (**sizes))]
    fn evaluate(&self, sizes: Option<&Sizes>) -> PyResult<i64> {
        self.0.evaluate(&values(sizes)?).map_err(exception)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> bool {
        has_text::<Self>(other, &self.__repr__())
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        PyString::new(py, &self.__repr__()).hash()
    }
}

#[pymethods]
impl Condition {
    /// The first node that needs it.
    #[getter]
    fn node(&self) -> &str {
        self.0.node()
    }

    /// The names of the sizes in it.
    #[getter]
    fn symbols(&self) -> Vec<&str> {
        self.0.symbols()
    }

    /// Whether it holds at these sizes. Names that it does not have are ignored.
    #[pyo3(signature = (**sizes))]
    fn evaluate(&self, sizes: Option<&Sizes>) -> PyResult<bool> {
        self.0.evaluate(&values(sizes)?).map_err(exception)
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    fn __eq__(&self, other: &Bound<PyAny>) -> bool {
        has_text::<Self>(other, &self.__repr__())
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        PyString::new(py, &self.__repr__()).hash()
    }
}

fn has_text<Class: pyo3::PyTypeInfo>(value: &Bound<PyAny>, text: &str) -> bool {
    (value.is_instance_of::<Class>() || value.is_instance_of::<PyString>()) && value.to_string() == text
}

pub fn values(sizes: Option<&Sizes>) -> PyResult<Vec<(String, i64)>> {
    sizes.map_or(Ok(Vec::new()), |sizes| sizes.items().extract())
}

/// An int, a formula or None.
pub fn size<'py>(py: Python<'py>, size: &Size) -> PyResult<Bound<'py, PyAny>> {
    match size {
        Size::Fixed(value) => value.into_bound_py_any(py),
        Size::Formula(formula) => Formula(formula.clone()).into_bound_py_any(py),
        _ => py.None().into_bound_py_any(py),
    }
}
