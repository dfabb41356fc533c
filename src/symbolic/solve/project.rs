//! Projection: eliminates symbols from a condition, keeping what it implies for the others.

use super::lowest;
use crate::symbolic::{
    Cond, Interval, Ranges, Size, Symbol,
    cond::{CondKind, Connective},
};

/// A condition on more symbols than this is not taken apart.
const MAX_REMOVED: usize = 8;

impl Cond {
    /// Existential elimination: a condition without `symbol` that holds wherever this one does for some value
    /// of the symbol from `least` to `most`, either of which may be unknown. The result may be weaker than that.
    pub fn for_some(self, symbol: Symbol, [least, most]: [Size; 2]) -> Self {
        if !self.symbols().contains(&symbol) {
            return or_true(self);
        }
        let weaker = match self.kind() {
            Some(CondKind::Joined(connective, parts)) => {
                Some(Self::join(connective, parts.iter().map(|part| part.for_some(symbol, [least, most]))))
            }
            Some(CondKind::Within(form, values)) => reaches(form, &values, symbol, [least, most]),
            None => None,
        };
        weaker.map_or(Self::True, or_true)
    }

    /// Eliminates each symbol that is not kept, by [`Self::for_some`] over its bounds.
    pub fn projected(self, is_kept: impl Fn(Symbol) -> bool) -> Self {
        let others: Vec<Symbol> = self.symbols().into_iter().filter(|&symbol| !is_kept(symbol)).collect();
        let remove = |cond: Self, symbol: Symbol| {
            let most = symbol.bounds().greatest().map_or(Size::Unknown, Size::Int);
            cond.for_some(symbol, [symbol.bounds().least().map_or(Size::Unknown, Size::Int), most])
        };
        if others.len() > MAX_REMOVED { Self::True } else { others.into_iter().fold(self, remove) }
    }

    /// Whether [`Self::projected`] loses nothing. That is so where the eliminated symbols are plain summands,
    /// and thus can give the sum any value between its ends.
    pub fn projects_exactly(self, is_kept: impl Fn(Symbol) -> bool) -> bool {
        let (kept, others): (Vec<Symbol>, Vec<Symbol>) =
            self.symbols().into_iter().partition(|&x| is_kept(x));
        let is_summand = |form: Size, symbol: Symbol| {
            Size::from(symbol).as_atom().map(|atom| form.split_on(atom)).is_some_and(|(factor, rest)| {
                matches!(factor.as_int(), Some(1 | -1)) && !rest.symbols().contains(&symbol)
            })
        };
        let is_sum = self.as_leaf().is_some_and(|(form, values)| {
            values.parts().len() == 1 && others.iter().all(|&symbol| is_summand(form, symbol))
        });
        kept.is_empty() || others.is_empty() || (is_sum && others.len() <= MAX_REMOVED)
    }

    /// Whether the condition leaves a product of sizes only single values, as `height * width == 256` does.
    pub fn pins_a_product(self) -> bool {
        let pins = |part: Self| {
            part.as_leaf().is_some_and(|(form, values)| {
                let is_few = |run: &Interval| run.as_point().is_some();
                form.terms().iter().all(|term| term.coefficient > 0)
                    && form.terms().iter().any(|term| term.as_linear().is_none())
                    && values.clip(form.bounds()).parts().iter().all(is_few)
            })
        };
        // Beside a product of 196, broadcasting lets the few sizes through at which it is 1.
        let is_bounded = |part: Self| {
            let has_end = |limit: Self| {
                limit.as_range().is_some_and(|(_, x)| x.hull().and_then(Interval::greatest).is_some())
            };
            part.conjuncts().into_iter().all(has_end)
        };
        let parts = self.parts(Connective::Or);
        parts.iter().any(|&part| pins(part)) && parts.iter().all(|&part| pins(part) || is_bounded(part))
    }

    /// Whether the condition is an upper limit that still holds with each symbol 2 above its least value.
    pub fn is_roomy_ceiling(self) -> bool {
        self.is_ceiling() && self.evaluate(&|symbol| lowest(symbol).checked_add(2)) == Some(true)
    }
}

/// The condition that a form, linear in `symbol`, meets the hull of `values` for some symbol between `ends`.
fn reaches(form: Size, values: &Ranges, symbol: Symbol, mut ends: [Size; 2]) -> Option<Cond> {
    let (factor, rest) = form.split_on(Size::from(symbol).as_atom()?);
    let slope = factor.bounds();
    if [factor, rest].iter().any(|part| part.symbols().contains(&symbol)) || (slope.lo < 0 && slope.hi > 0) {
        return None;
    }
    if slope.lo < 0 {
        ends.reverse();
    }
    let ([low, high], hull) = (ends.map(|end| factor * end + rest), values.hull()?);
    let low_enough = or_true(low.within(&Interval::at_most(hull.hi).into()));
    Some(low_enough.and(or_true(high.within(&Interval::at_least(hull.lo).into()))))
}

fn or_true(cond: Cond) -> Cond {
    if cond == Cond::Unknown { Cond::True } else { cond }
}
