//! Questions about many conditions at once: their shortest form, and the sizes that meet them all.
//!
//! [`shorten`] gives the list that reports show. [`search`] finds sizes or proves that there are none, and
//! [`premises`] prepares its questions for a proof.

mod groups;
mod premises;
mod project;
mod search;
mod shorten;
mod single;
mod split;
#[cfg(test)]
mod tests;

pub use groups::Groups;
pub use premises::Premises;
pub use search::{Answer, Point, Solver, lowest};
pub use shorten::shorten;

use super::{Cond, Interval, Ranges, Symbol};

impl Cond {
    /// The symbol and its values, if the condition says no more than that.
    pub fn as_range(self) -> Option<(Symbol, Ranges)> {
        let (form, values) = self.as_leaf()?;
        form.as_symbol().map(|symbol| (symbol, values.clip(symbol.bounds())))
    }

    /// Whether the condition is an upper limit on a sum with positive coefficients, such as `past + tokens <= 512`.
    pub fn is_ceiling(self) -> bool {
        self.as_leaf().is_some_and(|(form, values)| {
            matches!(values.parts(), [only] if only.lo == Interval::ALL.lo)
                && form.terms().iter().all(|term| term.coefficient > 0)
        })
    }
}
