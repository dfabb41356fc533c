//! Case splits for the search. The cases of one split cover every solution.

use super::{Point, lowest};
use crate::symbolic::{
    Cond, Interval, Size, Symbol,
    atom::{Atom, AtomKind, Extremum},
    cond::{CondKind, Connective},
    equal::EqualSymbols,
    piecewise::extreme,
};
use std::collections::{BTreeMap, BTreeSet};

/// An unbounded range is cut no further out than this.
const FARTHEST_CUT: i128 = 1 << 40;
/// The most remainders that one cut may have.
const MAX_REMAINDERS: i64 = 64;

#[derive(Default)]
pub(super) struct Case {
    /// Formulas that take the place of symbols.
    symbols: BTreeMap<Symbol, Size>,
    /// An atom, and the value that it has in this case.
    atom: Option<(Atom, Size)>,
    /// A condition that `added` takes the place of.
    dropped: Option<Cond>,
    added: Vec<Cond>,
}

impl Case {
    fn setting(symbol: Symbol, value: Size) -> Self {
        Self { symbols: [(symbol, value)].into(), ..Self::default() }
    }

    pub fn apply(&self, conds: &[Cond]) -> Vec<Cond> {
        let kept = conds.iter().filter(|&&cond| Some(cond) != self.dropped);
        kept.map(|&cond| self.apply_to(cond)).chain(self.added.iter().copied()).collect()
    }

    pub fn apply_to(&self, cond: Cond) -> Cond {
        match self.atom.zip(cond.as_leaf()) {
            Some(((atom, value), (form, values))) => replaced(form, atom, value).within(&values),
            None => cond.substitute(&|symbol| self.symbols.get(&symbol).copied()),
        }
    }

    /// Turns a solution of the case into one of the conditions that it was made from.
    pub fn restore(&self, mut point: Point) -> Option<Point> {
        let used: BTreeSet<Symbol> = self.symbols.values().flat_map(|value| value.symbols()).collect();
        for symbol in used {
            point.entry(symbol).or_insert(lowest(symbol));
        }
        let value_of = |value: &Size| value.evaluate(&|symbol| point.get(&symbol).copied());
        let values: Point =
            self.symbols.iter().map(|(&x, value)| Some((x, value_of(value)?))).collect::<Option<_>>()?;
        // A stand-in has the order of the symbol that it stands in for.
        let orders: BTreeSet<_> = values.keys().map(|symbol| (symbol.order(), symbol.name())).collect();
        point.retain(|symbol, _| !orders.contains(&(symbol.order(), symbol.name())));
        point.extend(values);
        Some(point)
    }
}

/// A symbol that stands in for `symbol` with narrower bounds, by which formulas then simplify.
fn stand_in(symbol: Symbol, bounds: Interval) -> Size {
    bounds.as_point().map_or_else(|| Symbol::free(symbol.name(), symbol.order(), bounds).into(), Size::Int)
}

/// Moves ranges of single symbols into their bounds.
pub(super) fn narrowed(conds: &[Cond]) -> Option<Case> {
    let narrower = conds.iter().filter_map(|cond| {
        let (symbol, values) = cond.as_range()?;
        values.hull().filter(|&hull| hull != symbol.bounds()).map(|hull| (symbol, stand_in(symbol, hull)))
    });
    Some(Case { symbols: narrower.collect(), ..Case::default() }).filter(|case| !case.symbols.is_empty())
}

/// Writes each set of equal symbols as one of them, all in one step.
pub(super) fn merged(conds: &[Cond]) -> Option<Case> {
    let pairs: Vec<_> = conds.iter().filter_map(|cond| cond.as_equal_symbols()).collect();
    if pairs.len() < 2 {
        return None;
    }
    let mut equal = EqualSymbols::default();
    for &(older, newer) in &pairs {
        equal.define(newer, older.into());
    }
    let defined = |symbol| Some((symbol, equal.definition(symbol)?));
    let symbols: BTreeMap<_, _> = pairs.iter().flat_map(|&(a, b)| [a, b]).filter_map(defined).collect();
    let added = symbols.iter().map(|(symbol, value)| value.within(&symbol.bounds().into())).collect();
    Some(Case { symbols, added, ..Case::default() })
}

/// Removes a symbol that an equation gives.
pub(super) fn eliminated(conds: &[Cond]) -> Option<Case> {
    let (symbol, value) = conds.iter().find_map(|cond| cond.solved_for(|_| true))?;
    Some(Case { added: vec![value.within(&symbol.bounds().into())], ..Case::setting(symbol, value) })
}

/// One case for each part of an `or`.
pub(super) fn alternatives(conds: &[Cond]) -> Option<Vec<Case>> {
    conds.iter().find_map(|&cond| {
        let CondKind::Joined(Connective::Or, parts) = cond.kind()? else { return None };
        let case = |&part| Case { dropped: Some(cond), added: vec![part], ..Case::default() };
        Some(parts.iter().map(case).collect())
    })
}

/// One case for each value that a `min`, `max` or conditional can take.
pub(super) fn pieces(conds: &[Cond]) -> Option<Vec<Case>> {
    find_atom(conds, &|atom| {
        let case = |when, value| Case { atom: Some((atom, value)), added: vec![when], ..Case::default() };
        match atom.get() {
            AtomKind::Conditional(when, a, b) => Some(vec![case(when, a), case(!when, b)]),
            AtomKind::Extreme(extremum, operands) => {
                let beats =
                    |a: Size, b: Size| if extremum == Extremum::Min { a.at_most(b) } else { a.at_least(b) };
                let wins = |&a: &Size| case(Cond::all(operands.iter().map(|&b| beats(a, b))), a);
                Some(operands.iter().map(wins).collect())
            }
            _ => None,
        }
    })
}

/// Writes a symbol that is divided as `factor*k + r`, with one case for each `r`.
pub(super) fn remainders(conds: &[Cond]) -> Option<Vec<Case>> {
    find_atom(conds, &|atom| {
        let AtomKind::Quotient(numerator, Size::Int(divisor)) = atom.get() else { return None };
        let factor = (2..=MAX_REMAINDERS).find(|factor| divisor % factor == 0)?;
        let term = numerator.terms().into_iter().find(|term| term.coefficient % factor != 0)?;
        let symbol = term.product.atoms().first()?.as_symbol()?;
        let case = |remainder: i64| {
            let bounds = (symbol.bounds() + Interval::point(-remainder)).unscale(factor.into());
            (!bounds.is_empty()).then(|| Case::setting(symbol, stand_in(symbol, bounds) * factor + remainder))
        };
        Some((0..factor).filter_map(case).collect())
    })
}

/// Bisects the narrowest range. An unbounded range is split into a first stretch and the rest.
pub(super) fn halves(symbols: &BTreeSet<Symbol>) -> Option<Vec<Case>> {
    let width =
        |bounds: Interval| (bounds.greatest().map_or(i128::MAX, |_| bounds.hi - bounds.lo), bounds.lo);
    let &symbol = symbols.iter().min_by_key(|symbol| width(symbol.bounds()))?;
    let Interval { lo, hi } = symbol.bounds();
    symbol.bounds().least()?;
    let cut = match symbol.bounds().greatest() {
        Some(_) => lo + (hi - lo) / 2,
        None => Some(lo + 3 * lo.abs() + 7).filter(|&cut| cut < FARTHEST_CUT)?,
    };
    let parts = [Interval::new(lo, cut), Interval::new(cut + 1, hi)].into_iter().filter(|x| !x.is_empty());
    Some(parts.map(|part| Case::setting(symbol, stand_in(symbol, part))).collect())
}

/// The first answer that `pick` has for an atom of a comparison, innermost first.
fn find_atom<T>(conds: &[Cond], pick: &impl Fn(Atom) -> Option<T>) -> Option<T> {
    fn inside<T>(size: Size, pick: &impl Fn(Atom) -> Option<T>) -> Option<T> {
        size.atoms().find_map(|atom| match atom.get() {
            AtomKind::Quotient(a, b) => inside(a, pick).or_else(|| inside(b, pick)).or_else(|| pick(atom)),
            _ => pick(atom),
        })
    }
    conds.iter().find_map(|cond| inside(cond.as_leaf()?.0, pick))
}

/// The size with `value` in the place of the atom `old`, outside of conditionals.
fn replaced(size: Size, old: Atom, value: Size) -> Size {
    let inner = |size: Size| replaced(size, old, value);
    size.map_atoms(&|atom| match atom.get() {
        _ if atom == old => value,
        AtomKind::Quotient(a, b) => inner(a).floor_div(inner(b)),
        AtomKind::Extreme(extremum, operands) => {
            extreme(extremum, &operands.iter().copied().map(inner).collect::<Vec<_>>(), &Size::bounds)
        }
        AtomKind::Symbol(_) | AtomKind::Conditional(..) => atom.into(),
    })
}
