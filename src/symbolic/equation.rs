//! Equations: solving one for a symbol, and recognizing the kinds that need no solver.

use super::{
    Cond, Size, Symbol,
    atom::{Atom, AtomKind},
    cond::Connective,
    term::Term,
};

impl Size {
    /// Each way to write `self == 0` as `symbol == formula`, where the formula is without that symbol.
    pub(super) fn solutions(self) -> impl Iterator<Item = (Symbol, Size)> {
        let solution = move |term: Term| {
            let symbol = term.as_linear()?.as_symbol().filter(|_| term.coefficient.abs() == 1)?;
            let value = Size::from(symbol).combined(1, self, -term.coefficient);
            (value.is_known() && !value.any_symbol(&mut |other| other == symbol)).then_some((symbol, value))
        };
        self.terms().into_iter().filter_map(solution)
    }
}

impl Cond {
    /// The size `z`, if the condition is the equation `z == 0`.
    fn as_zero(self) -> Option<Size> {
        let (form, values) = self.as_leaf()?;
        Some(form - values.clip(form.bounds()).as_point()?)
    }

    /// Reads an equation as `symbol == formula`, for the newest symbol that `is_wanted` accepts.
    pub fn solved_for(self, is_wanted: impl Fn(Symbol) -> bool) -> Option<(Symbol, Size)> {
        let solutions = self.as_zero()?.solutions().filter(|&(symbol, _)| is_wanted(symbol));
        // `total = a + b` is in bounds for all `a` and `b`, and `a = total - b` is not.
        solutions.max_by_key(|&(symbol, value)| (symbol.bounds().covers(value.bounds()), symbol))
    }

    /// [`Self::solved_for`] on the condition or one of its disjuncts, where the solution is not just a number.
    pub fn formula_for(self, is_wanted: impl Fn(Symbol) -> bool) -> Option<(Symbol, Size)> {
        let mut solved = self.parts(Connective::Or).into_iter().filter_map(|x| x.solved_for(&is_wanted));
        solved.find(|(_, value)| value.as_int().is_none())
    }

    /// Whether the condition is exactly `symbol % number == 0`.
    pub(super) fn is_divisibility_of(self, symbol: Symbol) -> bool {
        let Some((form, _)) = self.as_leaf() else { return false };
        let [own @ Term { coefficient: 1, .. }, Term { product, coefficient }] = form.terms()[..] else {
            return false;
        };
        own.as_linear() == Some(symbol.into())
            && product.as_atom().map(Atom::get)
                == Some(AtomKind::Quotient(symbol.into(), Size::Int(-coefficient)))
            && self.as_zero() == Some(form)
    }

    /// The older and the newer symbol, if the condition is exactly `older == newer`.
    pub(super) fn as_equal_symbols(self) -> Option<(Symbol, Symbol)> {
        let (form, _) = self.as_leaf()?;
        let [a @ Term { coefficient: 1, .. }, b @ Term { coefficient: -1, .. }] = form.terms()[..] else {
            return None;
        };
        let symbols = (a.as_linear()?.as_symbol()?, b.as_linear()?.as_symbol()?);
        (self.as_zero()? == form).then_some(symbols)
    }
}
