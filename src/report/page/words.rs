//! Short texts for elements and attributes. Long lists and strings are cut.

use crate::{
    model::{AttributeValue, ModelFile},
    report::terminal::plain,
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;
use std::fmt::Display;

/// Items of a list that the panel shows.
const MAX_ITEMS: usize = 32;
const MAX_TEXT: usize = 200;

fn list(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    match items.len() {
        count if count > MAX_ITEMS => format!("[{}, … {count} in all]", items.take(MAX_ITEMS).format(", ")),
        _ => format!("[{}]", items.format(", ")),
    }
}

fn quoted(text: &str) -> String {
    let cut = if text.chars().nth(MAX_TEXT).is_some() { "…" } else { "" };
    format!("\"{}{cut}\"", plain(&text.chars().take(MAX_TEXT).collect::<String>()))
}

/// Those of a scalar or a short list, if any is known.
pub fn elements(tensor: &Tensor) -> Option<Vec<String>> {
    tensor.small_count().filter(|&count| count <= MAX_ITEMS && tensor.rank() <= Some(1))?;
    let all = tensor.elements().filter(|all| all.iter().any(|&element| element != Element::UNKNOWN))?;
    let text = |element: &Element| match *element {
        Element::Int(size) => size.to_string(),
        // Not `inf` and `NaN`, which the script would take for the names of sizes.
        Element::Float(x) if x.is_nan() => "0.0/0.0".into(),
        Element::Float(x) if x.is_infinite() => if x < 0.0 { "-∞" } else { "∞" }.into(),
        Element::Float(x) if tensor.dtype == Some(DType::Float64) => format!("{x:?}"),
        Element::Float(x) => format!("{:?}", x as f32),
        Element::Ratio(x) if x.denominator == Size::ONE => x.numerator.to_string(),
        Element::Ratio(x) => format!("({}) / ({})", x.numerator, x.denominator),
    };
    Some(all.iter().map(text).collect())
}

pub fn attribute(model: &ModelFile, value: &AttributeValue) -> String {
    match value {
        AttributeValue::Int(x) => x.to_string(),
        AttributeValue::Ints(all) => list(all.iter()),
        AttributeValue::Float(x) => format!("{x:?}"),
        AttributeValue::Floats(all) => list(all.iter().map(|x| format!("{x:?}"))),
        AttributeValue::Text(text) => quoted(text),
        AttributeValue::Texts(all) => list(all.iter().map(|text| quoted(text))),
        AttributeValue::Tensor(x) => format!("{}{}", x.dtype.map_or("?", DType::name), list(x.dims.iter())),
        AttributeValue::Graph(graph) => match model[*graph].nodes.len() {
            1 => "a graph of 1 node".into(),
            count => format!("a graph of {count} nodes"),
        },
        AttributeValue::Type(declared) => declared.to_type(&|_| Size::Unknown).to_string(),
        AttributeValue::Reference(name) => format!("the caller's {}", quoted(&model[*name])),
        AttributeValue::Other => "(not read)".into(),
    }
}
