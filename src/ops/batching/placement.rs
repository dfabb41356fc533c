//! Where a tensor has its samples, and where they are after a reshape.

use super::BatchAxis;
use crate::{symbolic::Size, tensor::Shape};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// On an axis of its own, before those of a sample.
    Front,
    /// Merged into an axis of a sample, whose factors are now `outer`, the batch, and the rest.
    /// Mostly a sample has size 1 there, so that the axis is just the batch.
    On { axis: usize, outer: i64 },
}

impl Placement {
    pub fn on(axis: usize) -> Self {
        Self::On { axis, outer: 1 }
    }

    pub fn at(at: BatchAxis, outer: i64) -> Self {
        if let BatchAxis::Axis(axis) = at { Self::On { axis, outer } } else { Self::Front }
    }

    /// A placement for the batch where nothing else decides.
    pub fn default_for(shape: &[Size]) -> Self {
        if shape.first() == Some(&Size::ONE) { Self::on(0) } else { Self::Front }
    }

    pub fn axis(self) -> Option<usize> {
        if let Self::On { axis, .. } = self { Some(axis) } else { None }
    }

    pub fn outer(self) -> i64 {
        if let Self::On { outer, .. } = self { outer } else { 1 }
    }

    /// The axis of a sample that the batch is on, if that has size 1.
    pub fn unit_axis(self, shape: &[Size]) -> Option<usize> {
        self.axis().filter(|&axis| shape.get(axis) == Some(&Size::ONE))
    }

    /// How many axes of a size other than 1 come before the batch, and how much of the next one.
    /// Tensors that agree on this have their elements in the same order.
    pub fn position(self, shape: &[Size]) -> (usize, i64) {
        let Self::On { axis, outer } = self else { return (0, 1) };
        let before = shape.iter().take(axis).filter(|&&size| size != Size::ONE).count();
        if outer > 1 && shape.get(axis) == Some(&outer.into()) { (before + 1, 1) } else { (before, outer) }
    }

    /// The shape of a batch of these samples.
    pub fn batch_shape(self, shape: &[Size], batch: Size) -> Shape {
        let sizes = shape
            .iter()
            .enumerate()
            .map(|(axis, &size)| if self.axis() == Some(axis) { size * batch } else { size });
        (self == Self::Front).then_some(batch).into_iter().chain(sizes).collect()
    }

    /// The shape of a batch of these samples, for people.
    pub fn to_text(self, shape: &[Size], batch: &str) -> String {
        let size = |(axis, size): (usize, &Size)| match size.to_string() {
            text if self.axis() != Some(axis) => text,
            text if text == "1" => batch.into(),
            text if text.contains(' ') => format!("{batch}*({text})"),
            text => format!("{batch}*{text}"),
        };
        let front = (self == Self::Front).then(|| batch.into());
        format!("[{}]", front.into_iter().chain(shape.iter().enumerate().map(size)).format(", "))
    }

    /// The placements at which `count` samples lie after their tensor is regrouped, from first to last.
    pub fn regrouped(self, from: &[Size], to: &[Size], count: i64) -> Vec<Self> {
        let before = from.iter().take(self.axis().unwrap_or(0)).product::<Size>() * self.outer();
        let placement = |axis: usize| {
            let outer = before.exact_div(to[..axis].iter().product())?.as_int().filter(|&outer| outer > 0)?;
            let needed = outer.checked_mul(count)?;
            (needed == 1 || to[axis].exact_div(needed.into()).is_some()).then_some(Self::On { axis, outer })
        };
        (0..to.len()).filter_map(placement).collect()
    }
}
