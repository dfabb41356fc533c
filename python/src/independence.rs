//! The demands on batching and padding, and their answers.

use crate::questions::verdict_name;
use onnx_shapes::Demands;
use pyo3::{exceptions::PyTypeError, prelude::*};

pub fn demands(independent: Option<&str>, padding: Option<&str>, mask: Option<&str>) -> PyResult<Demands> {
    let demands = independent.into_iter().fold(Demands::default(), Demands::independent);
    match (padding, mask) {
        (Some(size), Some(mask)) => Ok(demands.padding(size, mask)),
        (None, None) => Ok(demands),
        _ => {
            Err(PyTypeError::new_err("`padding` and `mask` go together: a size, and the input that masks it"))
        }
    }
}

/// Whether batching or padding along one size changes a result.
#[pyclass(frozen, get_all, module = "onnx_shapes")]
#[derive(Debug)]
pub struct Independence {
    size: String,
    /// The mask, if the question was about padding.
    mask: Option<String>,
    /// `ok`, `undecided` or `failed`.
    verdict: &'static str,
    /// The first node that breaks the demand, or that no rule sees through.
    node: Option<String>,
    reason: Option<String>,
    /// The outputs that the node reaches.
    outputs: Vec<String>,
    /// What a proof assumes.
    assumes: Vec<String>,
}

#[pymethods]
impl Independence {
    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

impl From<onnx_shapes::Independence> for Independence {
    fn from(answer: onnx_shapes::Independence) -> Self {
        let verdict = verdict_name(answer.verdict);
        let onnx_shapes::Independence { size, mask, node, reason, outputs, assumes, .. } = answer;
        Self { size, mask, verdict, node, reason, outputs, assumes }
    }
}
