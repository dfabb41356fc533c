//! How a value of the large run stands to the same value of the small run.

use super::{fill::Fill, leak::Leak};
use crate::{diagnostic::NodeId, symbolic::Size, tensor::Shape};
use std::rc::Rc;

/// A tensor with more places than this is not followed.
const MAX_PLACES: usize = 4;

#[derive(Clone)]
pub enum State {
    /// The small run's tensor is a part of the large run's, or all of it.
    Separated(Rc<Separated>),
    /// A short list of known formulas in the size, as exports compute their shapes with.
    Measured,
    /// The elements of a tensor that was apart in this shape, regrouped so that no axis has the size.
    Folded(Rc<Separated>, Rc<Shape>, NodeId),
    Leaks(Leak),
    Unknown(Cause),
}

/// Why a value is not proved.
#[derive(Clone, Copy, PartialEq)]
pub struct Cause {
    pub node: Option<NodeId>,
    /// The rest of a sentence, after the node's operator, or else the words "the model".
    pub reason: &'static str,
    /// The later node past which the dependence is not shown to go.
    pub lost_at: Option<NodeId>,
}

/// Where the samples or the positions lie: the axis has the factors `outer`, `length` and the rest.
#[derive(Clone, Copy, PartialEq)]
pub struct TrackedAxis {
    pub axis: usize,
    pub outer: Size,
    /// The batch, or a size that grows with the padding. The real positions come first.
    pub length: Size,
    /// Whether the tensor only repeats itself along it.
    pub is_uniform: bool,
}

/// A part of a tensor, by whether it is real or padding at each place. In a batch, the other samples are padding.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    /// A bit for each place, which is set for padding.
    Padded(usize),
    /// The real elements that are equally far from the last real position at all places: a query's own key.
    Diagonal,
}

#[derive(Clone, PartialEq)]
pub struct Separated {
    pub places: Vec<TrackedAxis>,
    /// By the bits of a region.
    fills: Vec<Fill>,
    diagonal: Fill,
}

impl Cause {
    pub fn new(node: impl Into<Option<NodeId>>, reason: &'static str) -> Self {
        Self { node: node.into(), reason, lost_at: None }
    }
}

impl TrackedAxis {
    pub fn whole(axis: usize, length: Size) -> Self {
        Self { axis, outer: Size::ONE, length, is_uniform: false }
    }

    pub fn on(self, axis: usize) -> Self {
        Self { axis, ..self }
    }

    pub fn varying(self) -> Self {
        Self { is_uniform: false, ..self }
    }

    /// Whether the axis has no other factors.
    pub fn is_whole(self, shape: &[Size]) -> bool {
        shape.get(self.axis) == Some(&self.length)
    }

    /// Whether both split an axis of one size in the same way.
    pub fn matches(self, other: Self) -> bool {
        self.outer == other.outer && self.length == other.length
    }
}

impl Region {
    pub const REAL: Self = Self::Padded(0);

    pub fn is_padded_at(self, place: usize) -> bool {
        matches!(self, Self::Padded(bits) if bits >> place & 1 == 1)
    }

    /// The same region of a tensor that has only the first `count` places.
    pub fn of_first(self, count: usize) -> Self {
        match self {
            Self::Padded(bits) => Self::Padded(bits & ((1 << count) - 1)),
            Self::Diagonal => self,
        }
    }
}

impl Separated {
    /// A tensor that both runs have alike.
    pub fn same(fill: Fill) -> Self {
        Self { places: Vec::new(), fills: vec![fill], diagonal: fill }
    }

    pub fn new(places: Vec<TrackedAxis>, fill: impl Fn(Region) -> Fill) -> Option<Self> {
        if places.len() > MAX_PLACES {
            return None;
        }
        let fills: Vec<Fill> = (0..1 << places.len()).map(|bits| fill(Region::Padded(bits))).collect();
        let is_settled = places.is_empty() || matches!(fills[0], Fill::Exact(_));
        let diagonal = if is_settled { fills[0] } else { fill(Region::Diagonal) };
        Some(Self { places, fills, diagonal })
    }

    pub fn fill(&self, region: Region) -> Fill {
        match region {
            Region::Padded(bits) => self.fills[bits],
            Region::Diagonal => self.diagonal,
        }
    }

    pub fn real(&self) -> Fill {
        self.fills[0]
    }

    /// What holds of all elements.
    pub fn anywhere(&self) -> Fill {
        self.fills.iter().copied().reduce(Fill::or).unwrap_or(Fill::Wild)
    }

    /// The same elements, with each place moved.
    pub fn moved(&self, to: impl Fn(TrackedAxis) -> Option<TrackedAxis>) -> Option<Self> {
        let places = self.places.iter().map(|&place| to(place)).collect::<Option<_>>()?;
        Some(Self { places, ..self.clone() })
    }

    /// What holds of a tensor that is this one or the other, in both runs alike.
    pub fn or(&self, other: &Self) -> Option<Self> {
        if self.places.len() != other.places.len() {
            return None;
        }
        let mut places = self.places.clone();
        for (place, &theirs) in places.iter_mut().zip(&other.places) {
            if place.axis != theirs.axis || !place.matches(theirs) {
                return None;
            }
            place.is_uniform &= theirs.is_uniform;
        }
        Self::new(places, |region| self.fill(region).or(other.fill(region)))
    }
}

impl State {
    pub fn apart(&self) -> Option<&Separated> {
        if let Self::Separated(apart) = self { Some(apart) } else { None }
    }

    /// Whether both runs have the same value.
    pub fn is_same(&self) -> bool {
        self.apart().is_some_and(|apart| apart.places.is_empty())
    }
}

impl From<Separated> for State {
    fn from(apart: Separated) -> Self {
        Self::Separated(apart.into())
    }
}
