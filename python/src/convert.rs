//! `convert`, whose keywords are the flags of the command.

use crate::{arguments::Keywords, rewrite::rewrite};
use onnx_shapes::Convert;
use pyo3::prelude::*;
use std::path::PathBuf;

/// Makes a model that computes the same in another form.
///
/// The keywords are the flags of `onnx-shapes convert`, and they combine. Raises `ModelError` with every
/// node that is in the way. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, ir_version=None, **keywords))]
pub fn convert<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    ir_version: Option<i64>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut how = Convert::default();
    if let Some(version) = ir_version {
        how = how.ir_version(version);
    }
    rewrite(model, output, keywords, |model, options| model.convert(options, &how))
}
