//! `convert`, whose keywords are the flags of the command.

use crate::{
    arguments::{Keywords, texts},
    diagnostics::{UsageError, raise},
    rewrite::rewrite,
};
use onnx_shapes::{Convert, Weights};
use pyo3::prelude::*;
use std::path::PathBuf;

/// Makes a model that computes the same in another form.
///
/// The keywords are the flags of `onnx-shapes convert`, and they combine. Raises `ModelError` with every
/// node that is in the way. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, *, target=None, partial=false, opset=None, dtype=None, keep=None, convert_io=false, ir_version=None, weights=None, **keywords))]
#[allow(clippy::too_many_arguments, reason = "each is a keyword in Python")]
pub fn convert<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    target: Option<PathBuf>,
    partial: bool,
    opset: Option<i64>,
    dtype: Option<&str>,
    keep: Option<&Bound<PyAny>>,
    convert_io: bool,
    ir_version: Option<i64>,
    weights: Option<&str>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut how = Convert::default().partial(partial);
    if let Some(target) = target {
        how = how.target(target.to_string_lossy());
    }
    if let Some(version) = opset {
        how = how.opset(version);
    }
    if let Some(name) = dtype {
        how = how.dtype(name);
    }
    how = texts("keep", keep)?.into_iter().fold(how, Convert::keep).convert_io(convert_io);
    if let Some(place) = weights {
        how = how.weights(match &*place.trim().to_lowercase() {
            "inline" => Weights::Inline,
            "external" => Weights::External,
            _ => {
                return Err(raise::<UsageError>(
                    Vec::new(),
                    Some(format!("`weights` is `inline` or `external`, not `{place}`")),
                ));
            }
        });
    }
    if let Some(version) = ir_version {
        how = how.ir_version(version);
    }
    rewrite(model, output, keywords, |model, options| model.convert(options, &how))
}
