//! Every kind of value that a graph can carry, and what two of them have in common.

use super::{DType, Element, Layout, Tensor, Values};
use crate::symbolic::{Cond, Size};
use itertools::Itertools;
use std::{fmt, sync::Arc};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Unknown,
    Tensor(Tensor),
    Sequence(Arc<Sequence>),
    /// The dtype of the keys and the type of the values.
    Map(Option<DType>, Arc<Type>),
    Optional(Arc<Optional>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    pub length: Size,
    /// What all items have in common. A size that varies among them is unknown.
    pub element: Type,
    /// Each item, where the length is a small number.
    pub items: Option<Vec<Type>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Optional {
    pub element: Type,
    pub present: Option<bool>,
}

impl Type {
    pub fn as_tensor(&self) -> Option<&Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub fn dtype(&self) -> Option<DType> {
        self.as_tensor()?.dtype
    }

    pub fn shape(&self) -> Option<&[Size]> {
        self.as_tensor()?.shape.as_deref()
    }

    /// The type of a new value that is `self` where `when` holds and `other` elsewhere.
    /// With [`Cond::Unknown`], that is what both agree on.
    pub fn or_else(&self, when: Cond, other: &Self) -> Self {
        self.merge(other, &|a, b| when.select(a, b))
    }

    /// What both agree on, with `pick` giving each size and integer element from theirs.
    pub fn merge(&self, other: &Self, pick: &dyn Fn(Size, Size) -> Size) -> Self {
        let present = |element: &Self| Self::from(Optional { element: element.clone(), present: Some(true) });
        match (self, other) {
            (Self::Tensor(a), Self::Tensor(b)) => a.merge(b, pick).into(),
            (Self::Sequence(a), Self::Sequence(b)) => a.merge(b, pick).into(),
            (Self::Map(key, a), Self::Map(other_key, b)) => {
                Self::Map(key.filter(|_| key == other_key), a.merge(b, pick).into())
            }
            (Self::Optional(a), Self::Optional(b)) => {
                let present = a.present.filter(|_| a.present == b.present);
                Optional { element: a.element.merge(&b.element, pick), present }.into()
            }
            (Self::Optional(_), Self::Tensor(_) | Self::Sequence(_)) => self.merge(&present(other), pick),
            (Self::Tensor(_) | Self::Sequence(_), Self::Optional(_)) => present(self).merge(other, pick),
            _ => Self::Unknown,
        }
    }

    /// A new value of this type, with every size and integer element changed.
    pub fn map_sizes(&self, change: &impl Fn(Size) -> Size) -> Self {
        match self {
            Self::Unknown => Self::Unknown,
            Self::Tensor(tensor) => tensor.map_sizes(change).into(),
            Self::Map(key, value) => Self::Map(*key, value.map_sizes(change).into()),
            Self::Optional(inner) => Optional { element: inner.element.map_sizes(change), ..**inner }.into(),
            Self::Sequence(inner) => Self::from(Sequence {
                length: change(inner.length),
                element: inner.element.map_sizes(change),
                items: inner.items.as_ref().map(|items| items.iter().map(|x| x.map_sizes(change)).collect()),
            }),
        }
    }
}

impl Tensor {
    fn merge(&self, other: &Self, pick: &dyn Fn(Size, Size) -> Size) -> Self {
        let shapes = self.shape.as_ref().zip(other.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
        let shape = shapes.map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| pick(a, b)).collect());
        let merged = Self { shape, ..Self::unranked() }.of(self.dtype.filter(|_| self.dtype == other.dtype));
        match (self.elements(), other.elements()) {
            (Some(a), Some(b)) if self.shape == other.shape => {
                merged.with_elements(a.iter().zip(b.iter()).map(|pair| match pair {
                    (&Element::Int(a), &Element::Int(b)) => Element::Int(pick(a, b)),
                    (a, b) if a == b => *a,
                    _ => Element::UNKNOWN,
                }))
            }
            _ => merged,
        }
    }

    fn map_sizes(&self, change: &impl Fn(Size) -> Size) -> Self {
        let shape = self.shape.as_ref().map(|shape| shape.iter().map(|&size| change(size)).collect());
        let changed = Self { shape, dtype: self.dtype, layout: Layout::Own, values: Values::Unknown };
        let is_unchanged = |size: Size| change(size) == size;
        match &self.values {
            Values::Each(elements) => changed.with_elements(elements.iter().map(|&element| match element {
                Element::Int(size) => Element::Int(change(size)),
                Element::Ratio(x) if !is_unchanged(x.numerator) || !is_unchanged(x.denominator) => {
                    Element::UNKNOWN
                }
                _ => element,
            })),
            Values::Ramp(ramp)
                if is_unchanged(ramp.offset) && ramp.strides.iter().all(|&step| is_unchanged(step)) =>
            {
                changed.with_values(self.values.clone())
            }
            _ => changed,
        }
    }
}

impl Sequence {
    fn merge(&self, other: &Self, pick: &dyn Fn(Size, Size) -> Size) -> Self {
        // An empty sequence says nothing about the shapes of items.
        let element = match (self.length, other.length) {
            (Size::ZERO, _) => other.element.clone(),
            (_, Size::ZERO) => self.element.clone(),
            _ => self.element.merge(&other.element, pick),
        };
        let items = self.items.as_ref().zip(other.items.as_ref()).filter(|(a, b)| a.len() == b.len());
        let items = items.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a.merge(b, pick)).collect());
        Self { length: pick(self.length, other.length), element, items }
    }
}

impl From<Tensor> for Type {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Sequence> for Type {
    fn from(sequence: Sequence) -> Self {
        Self::Sequence(sequence.into())
    }
}

impl From<Optional> for Type {
    fn from(optional: Optional) -> Self {
        Self::Optional(optional.into())
    }
}

/// The notation of the terminal, contracts and rules: `float32[batch, 3]`. `?` is anything unknown
/// and `[...]` an unknown rank.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("?"),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Sequence(sequence) => write!(f, "sequence({})", sequence.element),
            Self::Map(key, value) => write!(f, "map({}, {value})", key.map_or("?", DType::name)),
            Self::Optional(optional) => write!(f, "optional({})", optional.element),
        }
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let dtype = self.dtype.map_or("?", DType::name);
        match &self.shape {
            Some(shape) => write!(f, "{dtype}[{}]", shape.iter().format(", ")),
            None => write!(f, "{dtype}[...]"),
        }
    }
}
