//! `fix` and `edit`, whose keywords are the flags of the commands.

use crate::{
    arguments::{Keywords, by_input, texts, wrong_type},
    rewrite::rewrite,
};
use onnx_shapes::{Edit, Model};
use pyo3::prelude::*;
use std::path::PathBuf;

/// Repairs what `check` finds, wherever the file leaves one reading.
///
/// Raises `ModelError` with the choices if a fault can be read in two ways. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (model, /, output=None, **keywords))]
pub fn fix<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    rewrite(model, output, keywords, Model::fix)
}

/// Changes a model's inputs, outputs and metadata.
///
/// `rename`, `dtypes`, `layouts` and `metadata` are dicts of texts, such as `dtypes={"image": "uint8"}`.
/// `add_outputs` and `drop_outputs` are a name or a list of names. The rest is as for `simplify`.
#[pyfunction]
#[pyo3(signature = (
    model, /, output=None, *, rename=None, add_outputs=None, drop_outputs=None, dtypes=None, layouts=None,
    metadata=None, **keywords
))]
#[expect(clippy::too_many_arguments, reason = "Python's keywords")]
pub fn edit<'py>(
    model: &Bound<'py, PyAny>,
    output: Option<PathBuf>,
    rename: Option<&Bound<PyAny>>,
    add_outputs: Option<&Bound<PyAny>>,
    drop_outputs: Option<&Bound<PyAny>>,
    dtypes: Option<&Bound<PyAny>>,
    layouts: Option<&Bound<PyAny>>,
    metadata: Option<&Bound<PyAny>>,
    keywords: Option<&Keywords>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut how = Edit::default();
    how = pairs("rename", rename)?.iter().fold(how, |how, (old, new)| how.rename(old, new));
    how = texts("add_outputs", add_outputs)?.iter().fold(how, |how, tensor| how.add_output(tensor));
    how = texts("drop_outputs", drop_outputs)?.iter().fold(how, |how, name| how.drop_output(name));
    how = pairs("dtypes", dtypes)?.iter().fold(how, |how, (name, dtype)| how.dtype(name, dtype));
    how = pairs("layouts", layouts)?.iter().fold(how, |how, (name, layout)| how.layout(name, layout));
    how = pairs("metadata", metadata)?.iter().fold(how, |how, (key, value)| how.metadata(key, value));
    rewrite(model, output, keywords, |model, options| model.edit(options, &how))
}

fn pairs(keyword: &str, given: Option<&Bound<PyAny>>) -> PyResult<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (name, value) in given.map(|given| by_input(keyword, given)).transpose()?.unwrap_or_default() {
        let wrong = |_| wrong_type(&format!("`{name}` in `{keyword}`"), "a text", &value);
        let text: String = value.extract().map_err(wrong)?;
        pairs.push((name, text));
    }
    Ok(pairs)
}
