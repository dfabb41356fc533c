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
/// Those, and the options that all functions share.
pub type Keywords<'py> = Bound<'py, PyDict>;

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

/// Any keyword that is no option is a size.
pub fn options(keywords: Option<&Keywords>) -> PyResult<Options> {
    keywords.into_iter().flatten().try_fold(Options::default(), |options, (name, value)| {
        let name = name.to_string();
        Ok(match &*name {
            "shapes" | "values" | "rules" | "allow" | "deny" if value.is_none() => options,
            "shapes" => by_input(&name, &value)?.into_iter().try_fold(options, |all, (input, shape)| {
                axes(&input, &shape).map(|x| all.shape(&input, x))
            })?,
            // A size may have this name, too.
            "values" if size_text(&name, &value).is_err() => by_input(&name, &value)?
                .into_iter()
                .try_fold(options, |all, (input, x)| elements(&x).map(|x| all.value(&input, x)))?,
            "rules" => paths(&name, &value)?.into_iter().fold(options, Options::rules),
            "allow" => texts(&name, Some(&value))?.iter().fold(options, |all, code| all.allow(code)),
            "deny" => texts(&name, Some(&value))?.iter().fold(options, |all, code| all.deny(code)),
            "ignore_declared" => options.ignore_declared(
                value.extract().map_err(|_| wrong_type("`ignore_declared`", "a bool", &value))?,
            ),
            _ => options.dim(&name, size_text(&name, &value)?),
        })
    })
}

pub fn by_input<'py>(keyword: &str, value: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    let mapping =
        value.cast::<PyMapping>().map_err(|_| wrong_type(&format!("`{keyword}`"), "a mapping", value))?;
    mapping.items()?.extract()
}

/// One text, or any number of them.
pub fn texts(keyword: &str, value: Option<&Bound<PyAny>>) -> PyResult<Vec<String>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    let texts = value.extract::<String>().map(|text| vec![text]);
    let texts = texts.or_else(|_| value.try_iter()?.map(|item| item?.extract()).collect::<PyResult<_>>());
    texts.map_err(|_| wrong_type(&format!("`{keyword}`"), "a text or a list of texts", value))
}

/// One path, or a list of them.
pub fn paths(keyword: &str, value: &Bound<PyAny>) -> PyResult<Vec<PathBuf>> {
    let paths = value.extract::<PathBuf>().map(|path| vec![path]).or_else(|_| value.extract());
    paths.map_err(|_| wrong_type(&format!("`{keyword}`"), "a path or a list of paths", value))
}

/// The elements of an input, as `--value` takes them. The library says whether they fit.
fn elements(value: &Bound<PyAny>) -> PyResult<String> {
    let plain = if value.hasattr("tolist")? { value.call_method0("tolist")? } else { value.clone() };
    if plain.is_instance_of::<PyString>() {
        return plain.extract();
    }
    Ok(match plain.try_iter() {
        Ok(items) => {
            let items = items.map(|item| Ok(elements(&item?)?.trim_matches(['[', ']']).to_owned()));
            format!("[{}]", items.collect::<PyResult<Vec<_>>>()?.join(", "))
        }
        Err(_) => plain.to_string().to_lowercase(),
    })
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

pub fn wrong_type(place: &str, expected: &str, value: &Bound<PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{place} must be {expected}, not {found}")),
        Err(error) => error,
    }
}
