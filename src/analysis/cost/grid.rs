//! Shorter formulas for people, by keeping to the sizes at which nothing is rounded.
//!
//! A convolutional network has a term for each resolution: `(height + 1) // 2`, `(height + 3) // 4`
//! and so on. Where `height` is a multiple of 32, they all are multiples of `height // 32`.

use super::sizes::Sizes;
use crate::symbolic::{Interval, Size, Symbol};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Few callers have sizes that are multiples of a larger step.
const MAX_STEP: i64 = 1024;
/// The most input sizes that get a step.
const MAX_SYMBOLS: usize = 8;

/// Input sizes that are taken to be multiples of a step.
#[derive(Default)]
pub struct Grid(BTreeMap<Symbol, Multiple>);

struct Multiple {
    step: i64,
    /// How many steps the size is. The symbol is named by its formula, and so prints as that.
    count: Symbol,
}

impl Grid {
    /// The grid on which `total` rounds nothing, if that shortens it by a quarter.
    pub(super) fn fitting(total: Size, sizes: &Sizes) -> Option<Self> {
        let symbols = total.symbols().into_iter().filter(|symbol| !symbol.is_derived()).collect_vec();
        let multiple = |&symbol: &Symbol| {
            let fix_others = |other: Symbol| (other != symbol).then(|| sizes.typical(other.into())).flatten();
            let step = total.substitute(&|other| fix_others(other).map(Size::Int)).period()?;
            let bounds = sizes.bounds(symbol).intersect(Interval::at_least(1)).unscale(step.into());
            let count = Symbol::free(&format!("({symbol} // {step})"), symbol.order(), bounds);
            if !(2..=MAX_STEP).contains(&step) || bounds.is_empty() {
                return None;
            }
            Some((symbol, Multiple { step, count }))
        };
        let grid = Self(symbols.iter().take(MAX_SYMBOLS).filter_map(multiple).collect());
        let short = total.substitute(&|symbol| grid.value(symbol));
        (short.is_known() && 4 * short.to_string().len() <= 3 * total.to_string().len()).then_some(grid)
    }

    /// An input size as a multiple of its step, if it has one.
    pub(super) fn value(&self, symbol: Symbol) -> Option<Size> {
        self.0.get(&symbol).map(|multiple| Size::from(multiple.count) * multiple.step)
    }

    /// Each size with its step.
    pub fn steps(&self) -> impl Iterator<Item = (Symbol, i64)> {
        self.0.iter().map(|(&symbol, multiple)| (symbol, multiple.step))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
