//! What a bounds rule sees of a node.

use super::{Bounds, Range, Scale, value::Envelope};
use crate::{
    model::AttributeValue,
    symbolic::{Facts, Size},
    tensor::Tensor,
};

/// What estimates take for a size that is not fixed.
pub const ASSUMED_SIZE: f64 = 4096.0;

pub struct Call<'a> {
    /// `None` is left out.
    pub operands: &'a [Option<Operand<'a>>],
    /// The position of the result that is asked for.
    pub result: usize,
    pub attributes: &'a dyn Fn(&str) -> Option<AttributeValue>,
    /// Of the default domain.
    pub opset: i64,
    pub facts: &'a Facts,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    /// Operands with one id are the same tensor.
    pub id: usize,
    pub tensor: &'a Tensor,
    pub bounds: Bounds,
}

/// A number of elements.
#[derive(Clone, Copy)]
pub(super) struct Count {
    pub range: Range,
    pub typical: f64,
}

impl Count {
    pub fn fixed(self) -> Option<f64> {
        (self.range.lo == self.range.hi).then_some(self.range.lo)
    }
}

impl<'a> Call<'a> {
    fn operand(&self, at: usize) -> Option<&Operand<'a>> {
        self.operands.get(at)?.as_ref()
    }

    pub(super) fn optional(&self, at: usize) -> Option<Bounds> {
        self.operand(at).map(|operand| operand.bounds)
    }

    pub(super) fn bounds(&self, at: usize) -> Bounds {
        self.optional(at).unwrap_or(Bounds::unbounded(Scale::normal(1.0)))
    }

    pub(super) fn or_zero(&self, at: usize) -> Bounds {
        self.optional(at).unwrap_or(Bounds::constant(0.0))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Bounds> {
        self.operands.iter().flatten().map(|operand| operand.bounds)
    }

    pub(super) fn id(&self, at: usize) -> Option<usize> {
        self.operand(at).map(|operand| operand.id)
    }

    /// The envelope of the operand's absolute values to this power, around the operand itself.
    pub(super) fn envelope_of(&self, at: usize, power: f64) -> Option<Envelope> {
        Some(Envelope { of: self.id(at)?, power, factor: 1.0 })
    }

    /// An operand that is not negative is its own envelope, if it has no other.
    pub(super) fn enveloped(&self, at: usize) -> Bounds {
        let x = self.bounds(at);
        let own = self.envelope_of(at, 1.0).filter(|_| x.range.lo >= 0.0);
        Bounds { envelope: x.lower_envelope().or(own), slices: None, ..x }
    }

    pub(super) fn shape(&self, at: usize) -> Option<&'a [Size]> {
        self.operand(at)?.tensor.shape.as_deref()
    }

    /// The size of an operand's axis, which counts from the back if it is negative.
    pub(super) fn size(&self, at: usize, axis: i64) -> Size {
        let sizes = self.sizes_from(at, axis);
        sizes.and_then(|sizes| sizes.first().copied()).unwrap_or(Size::Unknown)
    }

    /// The number of an operand's elements on this axis and those after it.
    pub(super) fn size_from(&self, at: usize, axis: i64) -> Size {
        self.sizes_from(at, axis).map_or(Size::Unknown, |sizes| sizes.iter().product())
    }

    fn sizes_from(&self, at: usize, axis: i64) -> Option<&'a [Size]> {
        let shape = self.shape(at)?;
        let axis = if axis < 0 { axis + shape.len() as i64 } else { axis };
        shape.get(usize::try_from(axis).ok()?..)
    }

    pub(super) fn count(&self, size: Size) -> Count {
        let range = Range::of_size(size, self.facts).clamp(Range::NOT_NEGATIVE);
        Count { range, typical: ASSUMED_SIZE.max(range.lo).min(range.hi) }
    }

    pub(super) fn numbers(&self, at: usize) -> Option<Vec<i64>> {
        self.operand(at)?.tensor.elements()?.iter().map(|element| element.size().as_int()).collect()
    }

    pub(super) fn has_attribute(&self, name: &str) -> bool {
        (self.attributes)(name).is_some()
    }

    pub(super) fn int(&self, name: &str, default: i64) -> i64 {
        if let Some(AttributeValue::Int(value)) = (self.attributes)(name) { value } else { default }
    }

    pub(super) fn float(&self, name: &str, default: f64) -> f64 {
        if let Some(AttributeValue::Float(value)) = (self.attributes)(name) { value.into() } else { default }
    }

    pub(super) fn ints(&self, name: &str) -> Option<Vec<i64>> {
        if let AttributeValue::Ints(values) = (self.attributes)(name)? { Some(values.to_vec()) } else { None }
    }

    pub(super) fn text(&self, name: &str) -> String {
        if let Some(AttributeValue::Text(text)) = (self.attributes)(name) {
            text.to_string()
        } else {
            String::new()
        }
    }
}

impl Range {
    pub fn of_size(size: Size, facts: &Facts) -> Self {
        if !size.is_known() {
            return Self::ALL;
        }
        let interval = facts.bounds(size);
        let lo = interval.least().map_or(f64::NEG_INFINITY, |lo| lo as f64);
        Self::new(lo, interval.greatest().map_or(f64::INFINITY, |hi| hi as f64))
    }
}
