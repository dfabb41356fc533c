//! Reading a node's attributes. An attribute of the wrong kind is an error.

use super::node::{Checked, Node, fail};
use crate::{
    diagnostic::Code,
    model::{Attribute, AttributeValue, GraphRef},
    tensor::{DType, Tensor},
};
use std::slice;

macro_rules! getter {
    ($method:ident, $result:ty, $kind:literal, $($pattern:pat => $value:expr),+) => {
        pub fn $method(&self, name: &str) -> Checked<Option<$result>> {
            match self.attribute(name) {
                None => Ok(None),
                $(Some($pattern) => Ok(Some($value)),)+
                Some(_) => fail(Code::BadAttribute, format!("needs {} as attribute `{name}`", $kind)),
            }
        }
    };
}

impl<'a> Node<'a> {
    pub fn attribute(&self, name: &str) -> Option<&'a AttributeValue> {
        let has_name = |attribute: &&Attribute| self.model.names.bytes(attribute.name) == name.as_bytes();
        self.attributes.iter().find(has_name).map(|found| &found.value)
    }

    getter!(int, i64, "an integer", AttributeValue::Int(value) => *value);
    getter!(float, f32, "a float", AttributeValue::Float(value) => *value);
    getter!(text, &'a str, "a string", AttributeValue::Text(text) => text);
    getter!(graph, GraphRef, "a graph", AttributeValue::Graph(graph) => *graph);
    getter!(ints, &'a [i64], "integers",
        AttributeValue::Ints(values) => values, AttributeValue::Int(value) => slice::from_ref(value));
    getter!(floats, &'a [f32], "floats",
        AttributeValue::Floats(values) => values, AttributeValue::Ints(_) => &[]);
    getter!(texts, &'a [String], "strings",
        AttributeValue::Texts(values) => values, AttributeValue::Ints(_) => &[]);

    /// A tensor attribute, with its elements if it is small.
    pub fn stored(&self, name: &str) -> Checked<Option<Tensor>> {
        match self.attribute(name) {
            None => Ok(None),
            Some(AttributeValue::Tensor(stored)) => Ok(Some(stored.tensor())),
            Some(_) => fail(Code::BadAttribute, format!("needs a tensor as attribute `{name}`")),
        }
    }

    /// An attribute that has no default: `node.needs("axis", Node::int)?`.
    pub fn needs<T>(&self, name: &str, read: impl Fn(&Self, &str) -> Checked<Option<T>>) -> Checked<T> {
        read(self, name)?
            .map_or_else(|| fail(Code::BadAttribute, format!("lacks the attribute `{name}`")), Ok)
    }

    pub fn int_or(&self, name: &str, default: i64) -> Checked<i64> {
        Ok(self.int(name)?.unwrap_or(default))
    }

    pub fn flag(&self, name: &str, default: bool) -> Checked<bool> {
        Ok(self.int(name)?.map_or(default, |value| value != 0))
    }

    /// [`Self::flag`] where ONNX Runtime takes only 1 as true. The specification names only 0 and 1.
    pub fn flag_is_one(&self, name: &str, default: bool) -> Checked<bool> {
        let value = self.int_or(name, default.into())?;
        if !matches!(value, 0 | 1) {
            let message = format!(
                "has `{name}` {value}, which ONNX Runtime takes as false, and others may not; use 0 or 1"
            );
            self.warn(Code::RuntimesDiffer, message);
        }
        Ok(value == 1)
    }

    /// An integer attribute of at least 1. Without a default, the attribute is required.
    pub fn positive(&self, name: &str, default: Option<i64>) -> Checked<i64> {
        match default.map_or_else(|| self.needs(name, Self::int), |default| self.int_or(name, default))? {
            value @ 1.. => Ok(value),
            value => fail(Code::BadAttribute, format!("needs `{name}` of at least 1, but has {value}")),
        }
    }

    /// A string attribute that is one of `options`, the first being the default.
    pub fn choice(&self, name: &str, options: &[&'static str]) -> Checked<&'static str> {
        let given = self.text(name)?.filter(|text| !text.is_empty());
        match options.iter().find(|&&option| given.is_none_or(|text| text == option)) {
            Some(option) => Ok(option),
            None => {
                let (given, options) = (given.unwrap_or_default(), options.join(", "));
                fail(Code::BadAttribute, format!("has `{name}` \"{given}\", which is none of {options}"))
            }
        }
    }

    /// An attribute that gives a dtype by its ONNX code. 0 stands for none.
    pub fn dtype(&self, name: &str) -> Checked<Option<DType>> {
        match self.int(name)? {
            None | Some(0) => Ok(None),
            Some(code) => match DType::from_code(code) {
                None => fail(Code::BadAttribute, format!("has `{name}` {code}, which is no dtype")),
                dtype => Ok(dtype),
            },
        }
    }
}
