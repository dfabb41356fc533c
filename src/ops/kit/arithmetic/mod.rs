//! Follows elements through elementwise operators, which is how exporters compute shapes.
//!
//! Small tensors go element by element ([`integer`], [`float`]). Of large index tensors only a linear
//! ramp or the least and greatest element is kept ([`trend`]).

pub mod float;
pub mod integer;
mod trend;

pub use trend::{map_monotone, uniform};

use crate::ops::prelude::*;
use crate::tensor::View;
use std::borrow::Cow;

/// An elementwise operation on two operands.
#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// With the divisor's sign.
    Mod,
    /// With the dividend's sign.
    Fmod,
    Pow,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    Xor,
}

impl Binary {
    /// The comparison of two integers, if this is one.
    fn compare(self, a: Size, b: Size) -> Option<Cond> {
        Some(match self {
            Self::Equal => a.equals(b),
            Self::Less => a.less_than(b),
            Self::LessOrEqual => a.at_most(b),
            Self::Greater => b.less_than(a),
            Self::GreaterOrEqual => a.at_least(b),
            _ => return None,
        })
    }
}

/// The condition under which a bool element is true.
pub fn truth(element: Size) -> Cond {
    !element.equals(0)
}

impl Node<'_> {
    /// A condition as a bool element.
    pub fn bit(&self, cond: Cond) -> Size {
        self.simplify_cond(cond).select(1, 0)
    }
}

/// `result`, which has the broadcast shape, with what is known of `a <operation> b`.
pub fn combine(node: &Node, operation: Binary, a: &Tensor, b: &Tensor, result: Tensor) -> Tensor {
    let Some(dtype) = a.dtype.filter(|_| a.values != Values::Unknown || b.values != Values::Unknown) else {
        return result;
    };
    match (spread(a, &result), spread(b, &result)) {
        (Some(left), Some(right)) => result.with_elements(left.iter().zip(right.iter()).map(|(&x, &y)| {
            if dtype.is_float() {
                float::binary(node, operation, x, y, dtype).unwrap_or(Element::UNKNOWN)
            } else {
                Element::Int(integer::binary(node, operation, x.size(), y.size(), dtype))
            }
        })),
        _ if dtype.is_float() => result,
        _ => {
            let values = trend::combine(node, operation, a, b, &result).unwrap_or(Values::Unknown);
            result.with_values(values)
        }
    }
}

/// An operand's elements, broadcast to the shape of a small `result`.
pub fn spread<'a>(operand: &'a Tensor, result: &Tensor) -> Option<Cow<'a, [Element]>> {
    let count = result.small_count()?;
    match operand.elements_or_unknown()? {
        elements if elements.len() == count => Some(elements),
        elements if elements.len() == 1 => Some(vec![elements[0]; count].into()),
        _ => Some(stretched(operand, result)?.elements_or_unknown()?.into_owned().into()),
    }
}

/// An operand, broadcast to the shape of `result`.
pub fn stretched(operand: &Tensor, result: &Tensor) -> Option<Tensor> {
    let mut view = View::of(operand)?;
    view.broadcast(result.shape.as_ref()?);
    Some(view.copy())
}

/// A new tensor of the same shape, with each known element changed.
pub fn map(tensor: &Tensor, change: impl Fn(Element) -> Option<Element>) -> Tensor {
    match tensor.elements() {
        Some(elements) => {
            tensor.like().with_elements(elements.iter().map(|&x| change(x).unwrap_or(Element::UNKNOWN)))
        }
        None => tensor.like(),
    }
}
