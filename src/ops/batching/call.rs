//! What a batching rule sees of a node.

use crate::{
    model::AttributeValue,
    ops::Op,
    symbolic::Size,
    tensor::{Element, Tensor},
};
use std::borrow::Cow;

/// A node of the original, with the shapes that it has there.
pub struct Call<'a> {
    pub op: Op,
    /// `None` is left out.
    pub operands: Vec<Option<Argument<'a>>>,
    /// The shape of its first result.
    pub result: Option<&'a [Size]>,
    /// Which of its results are not left out.
    pub results: Vec<bool>,
    pub attributes: &'a dyn Fn(&str) -> Option<AttributeValue>,
    /// Of the default domain.
    pub opset: i64,
}

#[derive(Clone, Copy)]
pub struct Argument<'a> {
    /// For a sequence, what its items have in common.
    pub tensor: &'a Tensor,
    /// Whether it depends on the samples.
    pub varies: bool,
}

impl Call<'_> {
    fn operand(&self, at: usize) -> Option<Argument<'_>> {
        *self.operands.get(at)?
    }

    pub fn has(&self, at: usize) -> bool {
        self.operand(at).is_some()
    }

    pub fn varies(&self, at: usize) -> bool {
        self.operand(at).is_some_and(|operand| operand.varies)
    }

    pub fn shape(&self, at: usize) -> Option<&[Size]> {
        self.operand(at)?.tensor.shape.as_deref()
    }

    pub fn rank(&self, at: usize) -> Option<usize> {
        self.shape(at).map(<[Size]>::len)
    }

    /// Whether it is left out or has one element.
    pub fn is_single(&self, at: usize) -> bool {
        self.operand(at).is_none_or(|operand| operand.tensor.count() == Size::ONE)
    }

    pub fn elements(&self, at: usize) -> Option<Cow<'_, [Element]>> {
        self.operand(at)?.tensor.elements_or_unknown()
    }

    pub fn numbers(&self, at: usize) -> Option<Vec<i64>> {
        self.elements(at)?.iter().map(|element| element.size().as_int()).collect()
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        if let Some(AttributeValue::Int(value)) = (self.attributes)(name) { value } else { default }
    }

    pub fn ints(&self, name: &str) -> Option<Vec<i64>> {
        if let AttributeValue::Ints(values) = (self.attributes)(name)? { Some(values.to_vec()) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<String> {
        if let AttributeValue::Text(text) = (self.attributes)(name)? { Some(text.to_string()) } else { None }
    }

    /// The attribute `name` as an axis of the first operand.
    pub fn axis(&self, name: &str, default: i64) -> Option<usize> {
        from_front(self.int(name, default), self.rank(0)?)
    }

    /// Axes that an operand lists, or else the attribute `axes`. The inner `None` is neither.
    pub fn axes(&self, at: usize, rank: usize) -> Option<Option<Vec<usize>>> {
        let listed = if self.has(at) { Some(self.numbers(at)?) } else { self.ints("axes") };
        let Some(listed) = listed else { return Some(None) };
        listed.into_iter().map(|axis| from_front(axis, rank)).collect::<Option<_>>().map(Some)
    }
}

pub fn from_front(axis: i64, rank: usize) -> Option<usize> {
    let axis = if axis < 0 { axis.checked_add(rank as i64)? } else { axis };
    usize::try_from(axis).ok().filter(|&axis| axis < rank)
}
