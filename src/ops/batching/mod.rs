//! How each operator takes a batch axis, for `free`.
//!
//! Most rules list a node's [`Lane`]s: the axes along which it treats every position alike and
//! apart from the others. A batch can ride on any of them. An operator that has no rule here is
//! declined, and so is a node none of whose lanes fits, so a gap never gives a wrong model.

mod attention;
mod call;
mod indexing;
mod lane;
mod math;
mod nn;
mod placement;
mod shape;

pub use call::{Argument, Call, from_front};
pub use lane::{At, Edit, Item, Lane, Take};
pub use placement::Placement;
pub(super) use {attention::*, indexing::*, lane::*, math::*, nn::*, shape::*};

/// `None` if a rank or an operand that the lanes depend on is unknown.
pub type Lanes = fn(&Call) -> Option<Vec<Lane>>;

#[derive(Clone, Copy)]
pub enum Batching {
    Lanes(Lanes),
    /// It keeps the order of the elements, so the batch can be followed off its lanes too.
    Regroups(Lanes),
    /// Off its lanes, it repeats its first operand.
    Repeats(Lanes),
    /// Its second operand lists places in its first.
    Indexes(#[allow(dead_code, reason = "passes go by the operator")] Indexing, Lanes),
    /// Off its lanes, each size of its result follows from the same axis of its first operand.
    Windows(Lanes),
    /// The same, and a window that covers an axis may be meant as a mean of all of it.
    Averages(Lanes),
    /// The same, or its fourth operand lists those sizes.
    Resizes(Lanes),
    /// Where no lane fits, other nodes can do its work.
    Recasts(Recast, Lanes),
    /// Off its lanes, it puts its operands one after the other.
    Joins(Lanes),
    /// Off its lanes, its results are its first operand's parts, one after the other.
    Parts(Lanes),
    /// It takes nothing but a dtype from its second operand.
    Converts,
    /// All elements of its result are the same.
    Fills,
    /// It lists the sizes of its operand.
    Measures,
    /// It counts the elements of its operand.
    Counts,
    /// It counts the items of a sequence, which are as many for each sample.
    CountsItems,
    /// No batch can pass it, for this reason.
    Forbids(&'static str),
    Branches,
    Loops,
    Scans,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Indexing {
    /// It reads positions on one axis.
    Axis,
    /// It reads at coordinates.
    Read,
    /// It writes at coordinates.
    Write,
}

#[derive(Clone, Copy)]
pub enum Recast {
    /// Its further operands are a least and a greatest value.
    Bounds,
    /// It is `alpha * A * B + beta * C`.
    Product,
    /// Its second result has flat positions in its operand.
    Positions,
}

impl Batching {
    /// Whether each axis of its result stems from the same one of its first operand.
    pub fn keeps_axes(self) -> bool {
        matches!(
            self,
            Self::Recasts(Recast::Positions, _)
                | Self::Windows(_)
                | Self::Averages(_)
                | Self::Resizes(_)
                | Self::Joins(_)
                | Self::Parts(_)
                | Self::Repeats(_)
        )
    }

    pub fn lanes(self) -> Option<Lanes> {
        match self {
            Self::Lanes(rule)
            | Self::Regroups(rule)
            | Self::Repeats(rule)
            | Self::Indexes(_, rule)
            | Self::Recasts(_, rule)
            | Self::Averages(rule)
            | Self::Resizes(rule)
            | Self::Joins(rule)
            | Self::Parts(rule)
            | Self::Windows(rule) => Some(rule),
            Self::Converts => Some(|call| lane::before_last(call, 0, &[0])),
            _ => None,
        }
    }
}
