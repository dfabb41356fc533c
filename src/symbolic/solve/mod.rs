//! Questions about many conditions at once: their shortest form, and the sizes that meet them all.

mod groups;
mod search;
mod shorten;
mod split;
#[cfg(test)]
mod tests;

pub use groups::Groups;
pub use search::{Answer, Point, Solver, lowest};
pub use shorten::shorten;

use super::{Cond, Interval, Ranges, Size, Symbol};

impl Cond {
    /// The symbol and its values, if the condition says no more than that.
    pub fn as_range(self) -> Option<(Symbol, Ranges)> {
        let (form, values) = self.as_leaf()?;
        form.as_symbol().map(|symbol| (symbol, values.clip(symbol.bounds())))
    }

    /// Reads an equation as `symbol == formula`, for the newest symbol that `is_wanted`.
    pub fn solved_for(self, is_wanted: impl Fn(Symbol) -> bool) -> Option<(Symbol, Size)> {
        let (form, values) = self.as_leaf()?;
        let zero = form - values.clip(form.bounds()).as_point()?;
        let solutions = zero.terms().into_iter().filter_map(|term| {
            let symbol = term.as_linear()?.as_symbol()?;
            let value = Size::from(symbol) - zero * term.coefficient;
            (is_wanted(symbol) && value.is_known() && !value.symbols().contains(&symbol))
                .then_some((symbol, value))
        });
        // `total = a + b` is in bounds for all `a` and `b`, and `a = total - b` is not.
        solutions.max_by_key(|&(symbol, value)| (symbol.bounds().covers(value.bounds()), symbol))
    }

    /// [`Self::solved_for`] the condition or one of its alternatives, where that gives more than a number.
    pub fn formula_for(self, is_wanted: impl Fn(Symbol) -> bool) -> Option<(Symbol, Size)> {
        let mut solved =
            self.parts(super::cond::Joint::Or).into_iter().filter_map(|x| x.solved_for(&is_wanted));
        solved.find(|(_, value)| value.as_int().is_none())
    }

    /// Whether it only says that a sum of products, which grows with its symbols, stays below a limit.
    pub fn is_ceiling(self) -> bool {
        self.as_leaf().is_some_and(|(form, values)| {
            matches!(values.parts(), [only] if only.lo == Interval::ALL.lo)
                && form.terms().iter().all(|term| term.coefficient > 0)
        })
    }
}
