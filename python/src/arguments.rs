//! From Python's values to the library's model and options.

use onnx_shapes::{Error, Model, Options};
use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    pybacked::PyBackedBytes,
    types::{PyDict, PyMapping, PyRange, PyRangeMethods, PyString},
};
use std::path::PathBuf;

/// The keyword arguments that name sizes.
pub type Sizes<'py> = Bound<'py, PyDict>;

/// A model that can be loaded without the interpreter.
pub enum Source {
    Path(PathBuf),
    Bytes(PyBackedBytes),
}

impl Source {
    pub fn of(model: &Bound<PyAny>) -> PyResult<Self> {
        if let Ok(serialize) = model.getattr("SerializeToString") {
            return Ok(Self::Bytes(serialize.call0()?.extract()?));
        }
        let source = model.extract().map(Self::Bytes).or_else(|_| model.extract().map(Self::Path));
        source.map_err(|_| wrong_type("the model", "a path, bytes or an onnx.ModelProto", model))
    }

    pub fn load(self) -> Result<Model, Error> {
        match self {
            Self::Path(path) => Model::open(path),
            Self::Bytes(bytes) => Model::from_bytes(bytes),
        }
    }
}

pub fn options(
    sizes: Option<&Sizes>,
    shapes: Option<&Bound<PyAny>>,
    rules: Option<&Bound<PyAny>>,
) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, values) in sizes.into_iter().flatten() {
        let name = name.to_string();
        options = options.dim(&name, size_text(&name, &values)?);
    }
    if let Some(shapes) = shapes {
        let shapes = shapes.cast::<PyMapping>().map_err(|_| wrong_type("`shapes`", "a mapping", shapes))?;
        for (input, shape) in shapes.items()?.extract::<Vec<(String, Bound<PyAny>)>>()? {
            options = options.shape(&input, axes(&input, &shape)?);
        }
    }
    if let Some(rules) = rules {
        let paths = rules.extract::<PathBuf>().map(|path| vec![path]).or_else(|_| rules.extract());
        let paths = paths.map_err(|_| wrong_type("`rules`", "a path or a list of paths", rules))?;
        options = paths.into_iter().fold(options, Options::rules);
    }
    Ok(options)
}

/// The values of a size, as `--dim` takes them.
fn size_text(name: &str, values: &Bound<PyAny>) -> PyResult<String> {
    match values.cast::<PyRange>() {
        Ok(range) if range.step()? == 1 => {
            Ok(format!("{}..{}", range.start()?, range.stop()?.saturating_sub(1)))
        }
        Ok(_) => Err(PyTypeError::new_err(format!(
            "the range of `{name}` must have a step of 1; a contract can say `{name} % 16 == 0`"
        ))),
        Err(_) => word(values).ok_or_else(|| {
            let expected = "an int, a range or a text such as \"1..512\" (an input's shape goes in `shapes`)";
            wrong_type(&format!("the size `{name}`"), expected, values)
        }),
    }
}

fn axes(input: &str, shape: &Bound<PyAny>) -> PyResult<Vec<String>> {
    let place = format!("the shape of `{input}`");
    if shape.is_instance_of::<PyString>() {
        return Ok(vec![shape.to_string()]);
    }
    let items = shape.try_iter().map_err(|_| wrong_type(&place, "a sequence", shape))?;
    let axis = |item: PyResult<Bound<PyAny>>| match item? {
        open if open.is_none() => Ok("?".into()),
        axis => word(&axis)
            .ok_or_else(|| wrong_type(&format!("each axis in {place}"), "an int, a name or None", &axis)),
    };
    items.map(axis).collect()
}

/// A text, or an integer of any library. The library says whether it is a size.
fn word(value: &Bound<PyAny>) -> Option<String> {
    value.extract().ok().or_else(|| value.call_method0("__index__").ok().map(|number| number.to_string()))
}

fn wrong_type(place: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{place} must be {expected}, not {found}")),
        Err(error) => error,
    }
}
