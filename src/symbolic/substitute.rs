//! Evaluating formulas, and substituting numbers or formulas for their symbols.
//!
//! The callbacks are `dyn`, since these recursive functions would else be compiled anew for each caller.

use super::{
    atom::{Atom, AtomKind, Extremum},
    cond::{Cond, CondKind, Connective},
    piecewise::extreme,
    size::Size,
    symbol::Symbol,
    term::{Term, Terms},
};
use num_integer::Integer;
use smallvec::SmallVec;
use std::collections::BTreeSet;

impl Size {
    /// The value for given symbols. `None` if one is missing, on overflow or on a division by 0.
    pub fn evaluate(self, value_of: &dyn Fn(Symbol) -> Option<i64>) -> Option<i64> {
        self.wide_value(value_of)?.try_into().ok()
    }

    /// Replaces the symbols for which `replacement` has a size within their bounds.
    pub fn substitute(self, replacement: &dyn Fn(Symbol) -> Option<Size>) -> Self {
        if !self.any_symbol(&mut |symbol| replacement(symbol).is_some()) {
            return self;
        }
        self.map_atoms(&|atom| match atom.get() {
            AtomKind::Symbol(symbol) => replacement(symbol).unwrap_or_else(|| atom.into()),
            AtomKind::Quotient(a, b) => a.substitute(replacement).floor_div(b.substitute(replacement)),
            AtomKind::Extreme(extremum, operands) => {
                let operands: Vec<_> = operands.iter().map(|x| x.substitute(replacement)).collect();
                extreme(extremum, &operands, &Size::bounds)
            }
            AtomKind::Conditional(cond, a, b) => {
                cond.substitute(replacement).select(a.substitute(replacement), b.substitute(replacement))
            }
        })
    }

    /// Substitutes `value` for `symbol`, which is a size that consists of one symbol.
    pub fn with(self, symbol: Self, value: Self) -> Self {
        self.substitute(&|other| (symbol.as_symbol() == Some(other)).then_some(value))
    }

    /// The symbols that occur in the formula.
    pub fn symbols(self) -> BTreeSet<Symbol> {
        // Sorting once is quicker than inserting each.
        let mut all = Vec::new();
        self.for_each_symbol(|symbol| all.push(symbol));
        all.into_iter().collect()
    }

    /// Visits each occurrence of a symbol.
    pub(super) fn for_each_symbol(self, mut visit: impl FnMut(Symbol)) {
        self.any_symbol(&mut |symbol| {
            visit(symbol);
            false
        });
    }

    /// Whether any symbol in the formula passes the test.
    pub(super) fn any_symbol(self, test: &mut dyn FnMut(Symbol) -> bool) -> bool {
        let Self::Formula(sum) = self else { return false };
        if let Some(symbol) = sum.read(|_, contents| contents.sole_symbol()) {
            return test(symbol);
        }
        self.atoms().any(|atom| match atom.get() {
            AtomKind::Symbol(symbol) => test(symbol),
            AtomKind::Quotient(a, b) => a.any_symbol(test) || b.any_symbol(test),
            AtomKind::Extreme(_, operands) => operands.iter().any(|x| x.any_symbol(test)),
            AtomKind::Conditional(cond, a, b) => {
                cond.any_symbol(test) || a.any_symbol(test) || b.any_symbol(test)
            }
        })
    }

    /// The formula with each outermost atom replaced by what `change` gives for it.
    pub(super) fn map_atoms(self, change: &dyn Fn(Atom) -> Self) -> Self {
        if let Some(atom) = self.as_atom() {
            return change(atom);
        }
        let (mut terms, mut constant, mut has_changed) = (Terms::new(), Self::Int(self.constant()), false);
        for &term in &self.terms() {
            let atoms = term.product.atoms();
            let changed: SmallVec<[Self; 4]> = atoms.iter().map(|&atom| change(atom)).collect();
            if atoms.iter().zip(&changed).all(|(&atom, &size)| size == atom.into()) {
                terms.push(term);
                continue;
            }
            has_changed = true;
            let product = changed.iter().product::<Self>();
            let scaled = |part: &Term| Some(part.with(part.coefficient.checked_mul(term.coefficient)?));
            let parts: Option<Terms> = product.terms().iter().map(scaled).collect();
            let Some(parts) = parts.filter(|_| product.is_known()) else { return Self::Unknown };
            terms.extend_from_slice(&parts);
            constant = constant + Self::Int(product.constant()) * term.coefficient;
        }
        if !has_changed {
            return self;
        }
        match constant {
            Self::Int(constant) => Self::from_terms(terms, constant),
            _ => Self::Unknown,
        }
    }

    /// [`Self::evaluate`] in 128 bits, so that intermediate results may exceed 64.
    fn wide_value(self, value_of: &dyn Fn(Symbol) -> Option<i64>) -> Option<i128> {
        let of_atom = |atom: Atom| match atom.get() {
            AtomKind::Symbol(symbol) => value_of(symbol).map(i128::from),
            AtomKind::Quotient(a, b) => {
                let (a, b) = (a.wide_value(value_of)?, b.wide_value(value_of)?);
                a.checked_div(b).map(|_| Integer::div_floor(&a, &b))
            }
            AtomKind::Extreme(extremum, operands) => {
                let pick = if extremum == Extremum::Min { i128::min } else { i128::max };
                let values = operands.iter().map(|operand| operand.wide_value(value_of));
                values.reduce(|a, b| Some(pick(a?, b?)))?
            }
            AtomKind::Conditional(cond, a, b) => {
                if cond.evaluate(value_of)? { a } else { b }.wide_value(value_of)
            }
        };
        if !self.is_known() {
            return None;
        }
        let constant = i128::from(self.constant());
        self.terms().iter().try_fold(constant, |total, term| {
            let times = |product: i128, &atom| product.checked_mul(of_atom(atom)?);
            total.checked_add(term.product.atoms().iter().try_fold(term.coefficient.into(), times)?)
        })
    }
}

impl Cond {
    /// The truth for given symbols, if the parts that can be evaluated decide it.
    pub fn evaluate(self, value_of: &dyn Fn(Symbol) -> Option<i64>) -> Option<bool> {
        match self.kind() {
            None => self.as_bool(),
            Some(CondKind::Within(form, values)) => Some(values.contains(form.wide_value(value_of)?)),
            Some(CondKind::Joined(connective, parts)) => {
                let absorbing = connective == Connective::Or;
                let mut result = Some(!absorbing);
                for part in parts.iter() {
                    match part.evaluate(value_of) {
                        Some(truth) if truth == absorbing => return Some(absorbing),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
        }
    }

    /// Replaces the symbols for which `replacement` has a size within their bounds.
    pub fn substitute(self, replacement: &dyn Fn(Symbol) -> Option<Size>) -> Self {
        match self.kind() {
            None => self,
            Some(CondKind::Within(form, values)) => match form.substitute(replacement) {
                same if same == form => self,
                other => other.within(&values),
            },
            Some(CondKind::Joined(connective, parts)) => {
                Self::join(connective, parts.iter().map(|part| part.substitute(replacement)))
            }
        }
    }

    /// Substitutes `value` for `symbol`, which is a size that consists of one symbol.
    pub fn with(self, symbol: Size, value: Size) -> Self {
        self.substitute(&|other| (symbol.as_symbol() == Some(other)).then_some(value))
    }

    /// The symbols that occur in the formula.
    pub fn symbols(self) -> BTreeSet<Symbol> {
        let mut all = Vec::new();
        self.for_each_symbol(|symbol| all.push(symbol));
        all.into_iter().collect()
    }

    /// Visits each occurrence of a symbol.
    pub(super) fn for_each_symbol(self, mut visit: impl FnMut(Symbol)) {
        self.any_symbol(&mut |symbol| {
            visit(symbol);
            false
        });
    }

    /// Whether any symbol in the formula passes the test.
    pub(super) fn any_symbol(self, test: &mut dyn FnMut(Symbol) -> bool) -> bool {
        match self.kind() {
            None => false,
            Some(CondKind::Within(form, _)) => form.any_symbol(test),
            Some(CondKind::Joined(_, parts)) => parts.iter().any(|part| part.any_symbol(test)),
        }
    }
}
