//! The elements of a small input as they are typed: `3`, `[1, 2]`, `true`.

use crate::{
    base::limits::MAX_ELEMENTS,
    infer::UsageError,
    symbolic::{Interval, Size},
    tensor::{DType, Element, Type},
};
use itertools::Itertools;
use serde_json::Value;
use std::fmt;

#[derive(Clone, PartialEq)]
pub struct Literal {
    /// The shape that the nesting of the lists gives.
    shape: Vec<i64>,
    /// Numbers and bools, in row-major order.
    elements: Vec<Value>,
}

impl Literal {
    /// Python's `True` and tuples, and a list without brackets, are read too.
    pub(in crate::infer) fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace('(', "[").replace(",)", "]").replace(')', "]");
        let json = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&format!("[{text}]")));
        Self::of(&json.ok().filter(|_| !text.is_empty())?)
    }

    fn of(json: &Value) -> Option<Self> {
        let Value::Array(items) = json else {
            let is_element = json.is_number() || json.is_boolean();
            return is_element.then(|| Self { shape: Vec::new(), elements: vec![json.clone()] });
        };
        let items: Vec<Self> = items.iter().map(Self::of).collect::<Option<_>>()?;
        let inner = items.first().map_or(&[][..], |item| &item.shape);
        let shape = [&[items.len().try_into().ok()?], inner].concat();
        let is_even = items.iter().all(|item| item.shape == inner);
        is_even.then(|| Self { shape, elements: items.into_iter().flat_map(|item| item.elements).collect() })
    }

    pub(super) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The literal's shape as the input `name`, whose axes may have these sizes. A flat list fills any shape
    /// that leaves it no choice.
    pub(super) fn shape_among(&self, axes: &[Interval], name: &str) -> Result<Vec<i64>, UsageError> {
        let count = self.elements.len();
        if count > MAX_ELEMENTS {
            return Err(UsageError(format!("the value of `{name}` has more than {MAX_ELEMENTS} elements")));
        }
        let numbers = axes.iter().filter_map(|axis| axis.as_point());
        let (open, fixed) = (axes.len() - numbers.clone().count(), numbers.fold(1, i64::saturating_mul));
        let rest = (count as i64).checked_div(fixed).unwrap_or(0);
        let filled = axes.iter().map(|axis| axis.as_point().unwrap_or(rest)).collect_vec();
        let shape = if self.rank() < 2 && self.rank() != axes.len() { filled } else { self.shape.clone() };
        let fits = shape.len() == axes.len()
            && shape.iter().zip(axes).all(|(&size, axis)| axis.covers(Interval::point(size)))
            && shape.iter().copied().fold(1, i64::saturating_mul) == count as i64
            && (shape == self.shape || open <= 1 || rest == 1);
        let axes =
            axes.iter().map(|axis| axis.as_point().map_or("?".into(), |size| size.to_string())).join(", ");
        if !fits {
            return Err(UsageError(format!(
                "the input `{name}` has the shape [{axes}], which the value {self} does not fill"
            )));
        }
        Ok(shape)
    }

    /// The type of the input `name`, with these elements.
    pub(super) fn fill(&self, ty: &Type, name: &str) -> Result<Type, UsageError> {
        let elements = |dtype| self.elements.iter().map(|x| element(x, dtype)).collect::<Option<Vec<_>>>();
        match ty.as_tensor().zip(ty.dtype().and_then(elements)) {
            Some((tensor, elements)) => Ok(tensor.clone().with_elements(elements).into()),
            None => Err(UsageError(format!("the input `{name}` is {ty}, so its value cannot be {self}"))),
        }
    }
}

fn element(json: &Value, dtype: DType) -> Option<Element> {
    if dtype.is_float() {
        return dtype.round(json.as_f64()?).map(Element::Float);
    }
    let number = json.as_i64().or(json.as_bool().map(i64::from))?;
    dtype.range()?.covers(Interval::point(number)).then_some(Element::Int(Size::Int(number)))
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = self.elements.iter().format(", ");
        if self.shape.is_empty() { list.fmt(f) } else { write!(f, "[{list}]") }
    }
}
