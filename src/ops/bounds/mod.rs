//! How large the elements of each operator's results can be, and how it takes a loss of precision.
//!
//! An entry names a [`Rule`], which gives the [`Bounds`] of a result from those of the operands, and its
//! [`Sensitivity`]. `analysis::bounds` carries the bounds through a graph. There, an operator that only copies
//! its first operand needs no rule, and the results of any other without one have no bound.

mod arithmetic;
mod call;
mod copies;
mod functions;
mod products;
mod range;
mod sums;
mod value;

pub use arithmetic::*;
pub use call::{ASSUMED_SIZE, Call, Operand};
pub use copies::*;
pub use functions::*;
pub use products::*;
pub use range::Range;
pub use sums::*;
pub use value::{Bounds, Norms, Scale};

/// Gives the bounds of the result [`Call::result`].
pub type Rule = fn(&Call) -> Bounds;

/// What rounding to a narrow float does to an operator, beyond what the bounds of its tensors tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensitivity {
    /// The result is about as precise as the operands.
    Benign,
    /// A product of matrices or a convolution, whose kernels accumulate in a wider float.
    Product,
    /// A product with a Softmax inside, to whose logits this operand is added.
    Attention(usize),
    /// Adds up many terms.
    Sums,
    /// Adds up terms and divides by their number, which may be small.
    Averages,
    /// Divides by a root of summed squares.
    Normalizes,
    /// Somewhere, a small change of the operand is a large change of the result, as for Log near 0.
    Steep,
    /// Steep where the second operand is near 0.
    Divides,
    /// Nearly equal operands leave only their rounding errors.
    Cancels,
    /// The operand's absolute error is the result's relative one.
    Exponential,
    /// Exponential along an axis, with results of at most 1.
    Softmax,
    /// The operand is an angle, so its absolute error counts.
    Periodic,
    /// The result jumps, as that of a comparison, ArgMax or Floor does.
    Chooses,
    /// Makes floats from attributes or integers, so a narrow float would save nothing.
    Generates,
}
