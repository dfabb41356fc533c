//! Removes redundant assumptions from a report's list.
//!
//! Only the symbols' bounds and other assumptions may prove one. A later requirement may not: it can
//! rest on the assumption itself, as `n <= 512` does once `n` has passed through an int32.

use super::knowledge::Assumption;
use crate::symbolic::{Cond, Facts, Size};
use itertools::Itertools;

/// How many assumptions are tried with [`holds_by_ranges`], which is slow.
const MAX_SPLIT: usize = 64;

impl Assumption {
    /// An equivalent list without duplicates, and without assumptions that others imply.
    pub fn without_repeats(all: Vec<Self>) -> Vec<Self> {
        let parts = all.into_iter().unique_by(|x| (x.text.clone(), x.condition)).flat_map(Self::parts);
        let parts = parts.unique_by(|x| (x.text.clone(), x.condition)).collect_vec();
        // Of several upper limits on one symbol, the lowest implies the others.
        let ceiling = |x: &Self| {
            let (symbol, values) = x.condition.filter(|cond| cond.is_ceiling())?.as_range()?;
            Some((symbol, values.hull()?.hi))
        };
        let lowest = parts.iter().filter_map(ceiling).into_grouping_map().min();
        let mut limits = Facts::default();
        for (&symbol, &most) in lowest.iter().sorted() {
            // An upper limit that could not hold was never assumed.
            _ = limits.learn(Size::from(symbol).at_most(most.try_into().unwrap_or(i64::MAX)));
        }
        let mut splits = 0..MAX_SPLIT;
        let is_needed = |x: &Self| match (ceiling(x), x.condition) {
            (Some((symbol, most)), _) => lowest[&symbol] == most,
            (None, Some(cond)) => {
                !(limits.implies(cond) || splits.next().is_some() && holds_by_ranges(cond, &limits))
            }
            (None, None) => true,
        };
        parts.into_iter().filter(is_needed).collect()
    }

    /// One assumption for each conjunct of the condition.
    fn parts(self) -> Vec<Self> {
        match self.condition.map(Cond::conjuncts) {
            Some(parts) => {
                parts.into_iter().map(|part| Self { condition: Some(part), ..self.clone() }).collect()
            }
            None => vec![self],
        }
    }
}

/// Tries to prove a condition on one symbol separately between each two powers of two.
///
/// Interval arithmetic treats each mention of a symbol as independent, and so finds no limit to
/// `n // ((n + 3) // 4)`. Over a narrow range that loses little. The highest range goes first, as it is
/// the likeliest to fail.
fn holds_by_ranges(cond: Cond, limits: &Facts) -> bool {
    let Some(size) = cond.sole_symbol().map(Size::from) else { return false };
    let ranges =
        (8..63).rev().map(|bits| size.at_least(1i64 << bits).and(size.at_most(i64::MAX >> (62 - bits))));
    let mut ranges = ranges.chain([size.less_than(1 << 8)]);
    ranges.all(|range| limits.assuming(range).is_none_or(|facts| facts.implies(cond)))
}
