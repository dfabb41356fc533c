//! The normal form of a size: a constant plus integer multiples of products of atoms.
//!
//! [`term`](super::term) keeps a sum in that form. A remainder `a % b` is stored as `a - b*(a // b)`.

use super::{
    atom::{Atom, Atoms, Product},
    interval::Interval,
    memo::memoized,
    summary::Summary,
    symbol::Symbol,
    term::{Sum, Term, Terms},
};
use std::{iter, ops};

/// The most nodes that a formula may have. It keeps the time per operator bounded.
pub const MAX_WEIGHT: u32 = 400;

/// An integer, a formula in symbols, or unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    Formula(Sum),
    Int(i64),
    Unknown,
}

// Sizes are most of an inference's memory. Debug builds add the arena's check to them.
#[cfg(not(debug_assertions))]
const _: () = assert!(size_of::<Size>() == 16);

impl Size {
    pub const ZERO: Self = Self::Int(0);
    pub const ONE: Self = Self::Int(1);

    #[inline]
    pub fn as_int(self) -> Option<i64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    pub fn as_symbol(self) -> Option<Symbol> {
        self.as_atom()?.as_symbol()
    }

    #[inline]
    pub fn is_known(self) -> bool {
        self != Self::Unknown
    }

    /// The number of nodes in the formula's tree. Of two sizes with the same value, the lighter one reads better.
    #[inline]
    pub fn weight(self) -> u32 {
        if let Self::Formula(sum) = self { sum.weight.into() } else { 1 }
    }

    /// The symbol with the highest order. Derived symbols sort last, so this is one if the formula has any.
    pub fn newest_symbol(self) -> Option<Symbol> {
        if let Self::Formula(sum) = self { sum.read(|_, contents| contents.newest_symbol()) } else { None }
    }

    pub(super) fn summary(self) -> Summary {
        match self {
            Self::Formula(sum) => {
                let terms = sum.summary();
                Summary { bounds: terms.bounds + Interval::point(sum.constant), ..terms }
            }
            Self::Int(value) => Summary::of(Interval::point(value), []),
            Self::Unknown => Summary::of(Interval::ALL, []),
        }
    }

    #[inline]
    pub(super) fn terms(self) -> Terms {
        if let Self::Formula(sum) = self {
            sum.read(|terms, _| Terms::from_slice(terms))
        } else {
            Terms::new()
        }
    }

    pub(super) fn has_several_terms(self) -> bool {
        matches!(self, Self::Formula(sum) if sum.has_several_terms)
    }

    pub(super) fn constant(self) -> i64 {
        match self {
            Self::Formula(sum) => sum.constant,
            _ => self.as_int().unwrap_or(0),
        }
    }

    /// The atoms of all terms, with repeats.
    pub(super) fn atoms(self) -> smallvec::IntoIter<[Atom; 4]> {
        let mut atoms = Atoms::new();
        let add = |term: &Term| match term.as_linear() {
            Some(atom) => atoms.push(atom),
            None => atoms.extend_from_slice(&term.product.atoms()),
        };
        if let Self::Formula(sum) = self {
            sum.read(|terms, _| terms.iter().for_each(add));
        }
        atoms.into_iter()
    }

    #[inline]
    pub(super) fn as_atom(self) -> Option<Atom> {
        match self {
            Self::Formula(sum @ Sum { constant: 0, has_several_terms: false, is_unscaled: true, .. }) => {
                sum.read(|terms, _| terms[0].as_linear())
            }
            _ => None,
        }
    }

    /// `(factor, rest)` such that this is `atom * factor + rest`, and no term of `rest` has the atom.
    pub(super) fn split_on(self, atom: Atom) -> (Self, Self) {
        let (mut with, mut without) = (Terms::new(), Terms::new());
        for &term in &self.terms() {
            match term.product.over(atom.into()) {
                Some(product) => with.push(Term { product, ..term }),
                None => without.push(term),
            }
        }
        (Self::from_terms(with, 0), Self::from_normal_terms(&without, self.constant()))
    }

    /// The terms, followed by the constant as a term without atoms unless it is 0.
    pub(super) fn all_terms(self) -> Terms {
        let mut terms = self.terms();
        if self.constant() != 0 {
            terms.push(Term { product: Product::ONE, coefficient: self.constant() });
        }
        terms
    }

    #[inline]
    fn plus(self, other: Self, sign: i64) -> Option<Self> {
        let constant = match sign {
            1 => self.constant().checked_add(other.constant())?,
            _ => self.constant().checked_sub(other.constant())?,
        };
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (_, Self::Int(_)) => Some(self.with_constant(constant)),
            (Self::Int(_), _) if sign == 1 => Some(other.with_constant(constant)),
            (Self::Formula(a), Self::Formula(b)) if sign == -1 && a.id == b.id => Some(Self::Int(constant)),
            _ => Some(self.terms_plus(other, sign, constant)),
        }
    }

    fn terms_plus(self, other: Self, sign: i64, constant: i64) -> Self {
        let mut terms = self.terms();
        for term in &other.terms() {
            terms.push(term.with(sign * term.coefficient));
        }
        Self::from_terms(terms, constant)
    }

    /// The linear combination `self*ours + other*theirs`, in one step so that the two multiples are not interned.
    pub(super) fn combined(self, ours: i64, other: Self, theirs: i64) -> Self {
        let scaled = |size: Self, factor: i64| {
            if !size.is_known() {
                return None;
            }
            let mut terms = size.terms();
            for term in &mut terms {
                term.coefficient = term.coefficient.checked_mul(factor)?;
            }
            Some((terms, size.constant().checked_mul(factor)?))
        };
        let sum = || {
            let ((mut terms, a), (more, b)) = (scaled(self, ours)?, scaled(other, theirs)?);
            terms.extend_from_slice(&more);
            Some(Self::from_terms(terms, a.checked_add(b)?))
        };
        sum().unwrap_or(Self::Unknown)
    }

    /// `self + other*factor`.
    pub(super) fn plus_product(self, other: Self, factor: Self) -> Self {
        match (other, factor) {
            (size, Self::Int(factor)) | (Self::Int(factor), size) if factor != 0 => {
                self.combined(1, size, factor)
            }
            _ => self + other * factor,
        }
    }

    #[inline]
    fn times(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.checked_mul(b).map(Self::Int),
            (Self::ZERO, _) | (_, Self::ZERO) => Some(Self::ZERO),
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::ONE, size) | (size, Self::ONE) => Some(size),
            (Self::Int(factor), size) | (size, Self::Int(factor)) => size.scaled(factor),
            _ => memoized(|memos| &mut memos.products, (self, other), || self.multiplied_out(other)),
        }
    }

    fn scaled(self, factor: i64) -> Option<Self> {
        let mut terms = self.terms();
        for term in &mut terms {
            term.coefficient = term.coefficient.checked_mul(factor)?;
        }
        Some(Self::from_normal_terms(&terms, self.constant().checked_mul(factor)?))
    }

    fn multiplied_out(self, other: Self) -> Option<Self> {
        if self.terms().len() * other.terms().len() > MAX_WEIGHT as usize {
            return None;
        }
        let (mut terms, others) = (Terms::new(), other.all_terms());
        for a in &self.all_terms() {
            for b in &others {
                let coefficient = a.coefficient.checked_mul(b.coefficient)?;
                terms.push(Term { product: a.product.times(b.product), coefficient });
            }
        }
        Some(Self::from_terms(terms, 0))
    }
}

impl From<i64> for Size {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl Size {
    /// A count, such as a rank or a length.
    pub fn of(count: usize) -> Self {
        count.try_into().map_or(Self::Unknown, Self::Int)
    }
}

impl<T: Into<Size>> ops::Add<T> for Size {
    type Output = Self;
    fn add(self, other: T) -> Self {
        self.plus(other.into(), 1).unwrap_or(Self::Unknown)
    }
}

impl<T: Into<Size>> ops::Sub<T> for Size {
    type Output = Self;
    fn sub(self, other: T) -> Self {
        self.plus(other.into(), -1).unwrap_or(Self::Unknown)
    }
}

impl<T: Into<Size>> ops::Mul<T> for Size {
    type Output = Self;
    fn mul(self, other: T) -> Self {
        self.times(other.into()).unwrap_or(Self::Unknown)
    }
}

impl ops::Neg for Size {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<T: std::borrow::Borrow<Size>> iter::Sum<T> for Size {
    fn sum<I: Iterator<Item = T>>(sizes: I) -> Self {
        // All at once, or each partial sum would stay in the arena.
        let (mut terms, mut constant) = (Terms::new(), Self::ZERO);
        for size in sizes.map(|size| *size.borrow()) {
            if let Self::Formula(sum) = size {
                sum.read(|own, _| terms.extend_from_slice(own));
            }
            constant = constant + if size.is_known() { size.constant().into() } else { size };
        }
        constant.as_int().map_or(Self::Unknown, |constant| Self::from_terms(terms, constant))
    }
}

impl<T: std::borrow::Borrow<Size>> iter::Product<T> for Size {
    fn product<I: Iterator<Item = T>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, |total, size| total * *size.borrow())
    }
}

impl Size {
    /// The one size that all of `sizes` are, or unknown if they differ.
    pub fn common(sizes: &[Self]) -> Self {
        itertools::Itertools::all_equal_value(&mut sizes.iter().copied()).unwrap_or(Self::Unknown)
    }

    /// Of two sizes with the same value, the one that reads better: known, in older symbols, and shorter.
    pub fn or_plainer(self, other: Self) -> Self {
        let age = |size: Self| size.newest_symbol().filter(|symbol| symbol.is_derived());
        let key = |size: Self| (!size.is_known(), age(size), size.weight());
        if self != other && key(other) < key(self) { other } else { self }
    }
}
