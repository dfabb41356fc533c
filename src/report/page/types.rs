//! The distinct types of the values, each with its layout and elements.

use super::{table::Table, words};
use crate::{
    infer::{Basis, Value},
    symbolic::Size,
    tensor::{DType, Layout, Shape, Tensor},
};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Types(Table<Key, Type>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Ranked(Option<DType>, Shape, Layout, Option<Vec<String>>),
    Other(String),
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
struct Type {
    /// The dtype, or else the whole of a type that has no shape.
    name: String,
    shape: Option<Vec<String>>,
    strides: Option<Vec<String>>,
    /// Unless it is 0.
    offset: Option<String>,
    elements: Option<Vec<String>>,
}

impl Types {
    pub fn place(&mut self, value: &Value) -> usize {
        let ranked = value.ty.as_tensor().and_then(|tensor| Some((tensor, tensor.shape.as_ref()?)));
        let Some((tensor, shape)) = ranked else {
            let name = value.ty.to_string();
            return self.0.place(Key::Other(name.clone()), |_| Type { name, ..Type::default() });
        };
        let layout = if value.basis == Basis::Fault { Layout::Unknown } else { tensor.layout.clone() };
        let key = Key::Ranked(tensor.dtype, shape.clone(), layout.clone(), words::elements(tensor));
        self.0.place(key, |_| Type::of(&Tensor { layout, ..tensor.clone() }))
    }
}

impl Type {
    fn of(tensor: &Tensor) -> Self {
        let texts = |sizes: &Shape| sizes.iter().map(Size::to_string).collect();
        let layout = tensor.strided();
        Self {
            name: tensor.dtype.map_or("?", DType::name).into(),
            shape: tensor.shape.as_ref().map(texts),
            strides: layout.as_ref().map(|layout| texts(&layout.strides)),
            offset: layout.filter(|layout| layout.offset != Size::ZERO).map(|x| x.offset.to_string()),
            elements: words::elements(tensor),
        }
    }
}
