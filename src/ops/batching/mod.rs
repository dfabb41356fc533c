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
pub use lane::{BatchAxis, Edit, Item, Lane, OperandLane};
pub use placement::Placement;
pub(super) use {attention::*, indexing::*, lane::*, math::*, nn::*, shape::*};

/// `None` if a rank or an operand that the lanes depend on is unknown.
pub type Lanes = fn(&Call) -> Option<Vec<Lane>>;

/// How the batch passes an operator: along one of its [`Lanes`], or else as the variant says.
#[derive(Clone, Copy)]
pub enum Batching {
    /// Only along a lane.
    Lanes(Lanes),
    /// Like Reshape, keeps the order of the elements, so the batch can be followed into any shape.
    Regroups(Lanes),
    /// Like Tile, repeats the first operand.
    Repeats(Lanes),
    /// Like Pad or a pool: each size of the result follows from the same axis of the first operand.
    Windows(Lanes),
    /// As `Windows`, and a window that covers an axis may be meant as a mean of all of it.
    Averages(Lanes),
    /// As `Windows`, unless the fourth operand lists the result's sizes.
    Resizes(Lanes),
    /// Where no lane fits, other nodes can do the operator's work.
    Recasts(Decomposition, Lanes),
    /// Like Concat, puts the operands one after the other.
    Joins(Lanes),
    /// Like Split, gives the first operand's parts, one after the other.
    Parts(Lanes),
    /// Like CastLike, takes nothing but a dtype from the second operand.
    Converts,
    /// All elements of the result are the same.
    Fills,
    /// Like Shape, lists the sizes of the operand.
    Measures,
    /// Like Size, counts the elements of the operand.
    Counts,
    /// Counts the items of a sequence, which are as many for each sample.
    CountsItems,
    /// No batch can pass, for this reason.
    Forbids(&'static str),
    Branches,
    Loops,
    Scans,
}

#[derive(Clone, Copy)]
pub enum Decomposition {
    /// The further operands are a least and a greatest value, as in Clip.
    Bounds,
    /// `alpha * A * B + beta * C`.
    Product,
    /// The second result has flat positions in the operand, as in MaxPool.
    Positions,
}

impl Batching {
    /// Whether each axis of the result stems from the same one of the first operand.
    pub fn keeps_axes(self) -> bool {
        matches!(
            self,
            Self::Recasts(Decomposition::Positions, _)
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
