//! Bounds on formulas, from their symbols' bounds and from known ranges of other formulas.
//!
//! Adding up the terms' bounds forgets that terms move together: it cannot show `n - n // 2 >= 0`.
//! So the search also replaces one atom at a time by formulas that enclose it.

use super::{
    atom::{Atom, AtomKind, Extremum, Product},
    interval::{INFINITY, Interval},
    memo::{invalidate, memoized, memoized_in},
    ranges::Ranges,
    size::Size,
    symbol::Symbol,
    term::Term,
    trail::{RecentItems, TrailMap},
};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::cell::{Cell, RefCell};

/// How many replacements one search may try.
const FUEL: u32 = 24;
/// How many known ranges one sum is held against. The longest forms come first.
const MAX_RELATED: usize = 16;

/// The values that some forms are known to take.
#[derive(Default)]
pub struct KnownRanges {
    ranges: TrailMap<Size, Ranges>,
    /// Forms of several terms, under each of their products.
    related: RecentItems<Product, Size>,
    /// The symbols in any of the forms.
    mentioned: TrailMap<Symbol, ()>,
    /// The bounds that were computed since the last new range.
    cache: RefCell<HashMap<Size, Interval>>,
}

impl Clone for KnownRanges {
    fn clone(&self) -> Self {
        let Self { ranges, related, mentioned, .. } = self;
        Self {
            ranges: ranges.clone(),
            related: related.clone(),
            mentioned: mentioned.clone(),
            cache: RefCell::default(),
        }
    }
}

impl KnownRanges {
    pub fn set(&mut self, form: Size, values: Ranges) {
        self.ranges.insert(form, values);
        invalidate(&mut self.cache);
        form.for_each_symbol(|symbol| {
            if !self.mentioned.contains(symbol) {
                self.mentioned.insert(symbol, ());
            }
        });
        if form.has_several_terms() {
            for term in &form.terms() {
                self.related.add(term.product, form);
            }
        }
    }

    /// The values that a form can take.
    pub fn values(&self, form: Size) -> Ranges {
        let bounds = self.bounds(form);
        self.ranges.read(form, |values| values.clip(bounds)).unwrap_or(bounds.into())
    }

    pub fn bounds(&self, size: Size) -> Interval {
        if !self.may_concern(size) {
            return size.bounds();
        }
        memoized_in(&self.cache, size, || {
            Search { known: Some(self), fuel: Cell::new(FUEL) }.bounds(size, true)
        })
    }

    /// Whether any known range has a symbol of this size. If not, the ranges say nothing about it.
    pub fn may_concern(&self, size: Size) -> bool {
        size.any_symbol(&mut |symbol| self.mentioned.contains(symbol))
    }

    /// Whether a known range has the atom alone, or as a term.
    pub fn has_term(&self, atom: Atom) -> bool {
        self.ranges.contains(atom.into()) || self.related.get(atom.into()).next().is_some()
    }

    /// The bounds that a known range gives directly, for a size that is a multiple of its form plus a constant.
    fn hull(&self, size: Size) -> Interval {
        let Some((form, scale, offset)) = size.as_existing_form() else { return Interval::ALL };
        let hull = self.ranges.read(form, Ranges::hull).flatten();
        let scaled =
            |hull| if form == size { hull } else { hull * Interval::point(scale) + Interval::point(offset) };
        hull.map_or(Interval::ALL, scaled)
    }
}

impl Size {
    /// Bounds that hold whatever else is known.
    pub fn bounds(self) -> Interval {
        if !self.has_several_terms() {
            return self.rough_bounds();
        }
        memoized(
            |memos| &mut memos.bounds,
            self,
            || Search { known: None, fuel: Cell::new(FUEL) }.bounds(self, false),
        )
    }
}

/// Interval arithmetic on a sum, term by term.
fn termwise(terms: &[Term], constant: i64, of_atom: impl Fn(Atom) -> Interval) -> Interval {
    terms.iter().fold(Interval::point(constant), |total, term| {
        let coefficient = Interval::point(term.coefficient);
        total
            + match term.as_linear() {
                Some(atom) => coefficient * of_atom(atom),
                None => {
                    term.product.atoms().iter().fold(coefficient, |product, &atom| product * of_atom(atom))
                }
            }
    })
}

/// The bounds of an atom, given those of its operands.
pub fn of_atom(atom: &AtomKind, of_size: impl Fn(Size) -> Interval) -> Interval {
    match atom {
        AtomKind::Symbol(symbol) => symbol.bounds(),
        AtomKind::Quotient(a, b) => match (of_size(*a), of_size(*b)) {
            (_, b) if b.lo < 0 || b.hi < 1 => Interval::ALL,
            (a, b) => a.floor_div(b.lo.max(1)).hull(a.floor_div(b.hi)),
        },
        AtomKind::Extreme(extremum, operands) => extreme(*extremum, operands.iter().map(|&x| of_size(x))),
        AtomKind::Conditional(_, a, b) => of_size(*a).hull(of_size(*b)),
    }
}

fn extreme(extremum: Extremum, operands: impl Iterator<Item = Interval>) -> Interval {
    let pick = if extremum == Extremum::Min { i128::min } else { i128::max };
    let combine = |a: Interval, b: Interval| Interval { lo: pick(a.lo, b.lo), hi: pick(a.hi, b.hi) };
    operands.reduce(combine).unwrap_or(Interval::ALL)
}

/// One search for the bounds of a size.
struct Search<'a> {
    known: Option<&'a KnownRanges>,
    fuel: Cell<u32>,
}

impl Search<'_> {
    fn bounds(&self, size: Size, use_related: bool) -> Interval {
        let mut best = size.rough_bounds();
        if let (Some(known), Size::Formula(_)) = (self.known, size) {
            if size.as_symbol().is_some() {
                return best.intersect(known.hull(size));
            }
            let terms = termwise(&size.terms(), size.constant(), |atom| self.of_atom(known, atom));
            best = best.intersect(terms).intersect(known.hull(size));
        }
        if !size.has_several_terms() || !self.spend() {
            return best;
        }
        if use_related && let Some(known) = self.known {
            best = best.intersect(self.via_known_forms(known, size));
        }
        best.intersect(self.via_heaviest_atom(size, use_related).unwrap_or(Interval::ALL))
    }

    /// Takes one unit of fuel. Returns whether there was any.
    fn spend(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    fn of_atom(&self, known: &KnownRanges, atom: Atom) -> Interval {
        if let Some(symbol) = atom.as_symbol() {
            return symbol.bounds().intersect(known.hull(symbol.into()));
        }
        let inner = of_atom(&atom.get(), |size| self.bounds(size, false));
        inner.intersect(atom.summary().bounds).intersect(known.hull(atom.into()))
    }

    /// Writes the size as a multiple of a form with a known range, plus a rest.
    fn via_known_forms(&self, known: &KnownRanges, size: Size) -> Interval {
        // A long sum meets the same form under each of its terms.
        let mut multiples = SmallVec::<[(Size, i64); 8]>::new();
        for term in &size.terms() {
            for form in known.related.get(term.product) {
                let own = form.coefficient_of(term.product).filter(|own| term.coefficient % own == 0);
                let multiple = own.map(|own| (form, term.coefficient / own));
                multiples.extend(multiple.filter(|multiple| !multiples.contains(multiple)));
            }
        }
        if multiples.len() > MAX_RELATED {
            multiples.sort_by_key(|(form, _)| std::cmp::Reverse(form.weight()));
        }
        let mut best = Interval::ALL;
        for &(form, times) in multiples.iter().take(MAX_RELATED) {
            let search = Search { known: self.known, fuel: Cell::new(2) };
            let rest = search.bounds(size.combined(1, form, -times), false);
            best = best.intersect(known.hull(form) * Interval::point(times) + rest);
        }
        best
    }

    /// Writes the size as `atom * factor + rest` for its heaviest atom, and encloses that atom.
    fn via_heaviest_atom(&self, size: Size, use_related: bool) -> Option<Interval> {
        let compound = size.atoms().filter(|atom| atom.as_symbol().is_none());
        let in_product =
            || size.terms().first().filter(|term| term.product.has_several()).map(|t| t.product.atoms()[0]);
        let atom = compound.max_by_key(|atom| atom.summary().weight).or_else(in_product)?;
        let (factor, rest) = size.split_on(atom);
        let bounds = |size: Size| self.bounds(size, use_related);
        let at = |value: Size| bounds(rest.plus_product(value, factor));
        let sign = || match self.bounds(factor, false) {
            Interval { lo: 0.., .. } => Some(1),
            Interval { hi: ..=0, .. } => Some(-1),
            _ => None,
        };
        match atom.get() {
            AtomKind::Conditional(_, a, b) => Some(at(a).hull(at(b))),
            AtomKind::Extreme(extremum, ref operands) => {
                Some(extreme(extremum.scaled(sign()?), operands.iter().map(|&operand| at(operand))))
            }
            // `d * (a // d)` is between `a - (d - 1)` and `a`.
            AtomKind::Quotient(a, Size::Int(d)) if factor.as_int().is_some() => {
                let slack = Interval::new(1 - i128::from(d), 0) * factor.rough_bounds();
                Some((bounds(a.combined(factor.constant(), rest, d)) + slack).unscale(d.into()))
            }
            AtomKind::Quotient(a, d) if self.bounds(d, false).lo >= 0 => match factor.exact_div(d) {
                Some(times) => Some(bounds(a * times + rest).hull(bounds((a - d + 1) * times + rest))),
                None => self.between_ends(atom, sign()?, at),
            },
            _ => self.between_ends(atom, sign()?, at),
        }
    }

    /// Bounds of a size that rises (`sign` 1) or falls (-1) with the atom.
    fn between_ends(&self, atom: Atom, sign: i64, at: impl Fn(Size) -> Interval) -> Option<Interval> {
        let ends = self.bounds(atom.into(), false);
        let (low, high) = (ends.least(), ends.greatest());
        let (low, high) = if sign > 0 { (low, high) } else { (high, low) };
        let lo = low.map_or(-INFINITY, |end| at(end.into()).lo);
        Some(Interval { lo, hi: high.map_or(INFINITY, |end| at(end.into()).hi) })
    }
}

impl Size {
    /// Bounds from each term alone. They are looser than [`Self::bounds`], and cost nothing.
    pub fn rough_bounds(self) -> Interval {
        match self {
            Self::Formula(sum) if sum.constant == 0 => sum.summary().bounds,
            _ => self.summary().bounds,
        }
    }

    /// Rough bounds for when each atom is 0 or 1. They are huge only if a constant in the formula is.
    pub fn at_small_sizes(self) -> Interval {
        termwise(&self.terms(), self.constant(), |_| Interval::new(0, 1))
    }
}
