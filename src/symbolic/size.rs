//! The normal form of a size: a constant plus integer multiples of products of atoms.
//!
//! Terms are ordered by falling degree and then by their atoms. No coefficient is 0, no product is
//! empty and no two terms share a product. A remainder `a % b` is stored as `a - b*(a // b)`.

use super::{
    bounds,
    cond::Cond,
    interned::{Interned, Node, Summary},
    interval::Interval,
    memo::{Memo, remembered},
    symbol::Symbol,
};
use smallvec::{SmallVec, smallvec};
use std::{cmp::Ordering, iter, ops};

/// The most nodes that a formula may have. It keeps the time per operator bounded.
pub const MAX_WEIGHT: u32 = 400;

thread_local! {
    static ATOMS: Memo<Atom, Size> = Memo::default();
    static SUMS: Memo<(Size, Size, i64), Size> = Memo::default();
    static PRODUCTS: Memo<(Size, Size), Option<Size>> = Memo::default();
    static SPLITS: Memo<(Size, Atom), (Size, Size)> = Memo::default();
}

/// An integer, a formula in symbols, or unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    Formula(Interned<Sum>),
    Int(i64),
    Unknown,
}

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sum {
    terms: SmallVec<[Term; 1]>,
    constant: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub atoms: Product,
    pub coefficient: i64,
}

/// Atoms in order, repeated for powers.
pub type Product = SmallVec<[Atom; 2]>;
pub type Terms = SmallVec<[Term; 4]>;
pub type Atom = Interned<AtomKind>;

/// What addition and multiplication cannot take apart.
#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AtomKind {
    Symbol(Symbol),
    /// Floor division. A constant divisor is at least 2.
    Quotient(Size, Size),
    /// The least or greatest of two or more operands, in order.
    Extreme(Side, Box<[Size]>),
    /// The first size where the condition holds, else the second.
    Choice(Cond, Size, Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Min,
    Max,
}

impl Size {
    pub const ZERO: Self = Self::Int(0);
    pub const ONE: Self = Self::Int(1);

    pub fn as_int(self) -> Option<i64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    pub fn as_symbol(self) -> Option<Symbol> {
        if let AtomKind::Symbol(symbol) = self.as_atom()?.get() { Some(*symbol) } else { None }
    }

    pub fn is_known(self) -> bool {
        self != Self::Unknown
    }

    /// How long the formula is. Of two sizes with the same value, the lighter one reads better.
    pub fn weight(self) -> u32 {
        self.summary().weight
    }

    /// The symbol with the highest order. It is derived if any symbol in the formula is.
    pub fn newest_symbol(self) -> Option<Symbol> {
        if let Self::Formula(sum) = self { sum.summary().newest_symbol() } else { None }
    }

    pub(super) fn summary(self) -> Summary {
        match self {
            Self::Formula(sum) => *sum.summary(),
            Self::Int(value) => Summary::of(Interval::point(value), []),
            Self::Unknown => Summary::of(Interval::ALL, []),
        }
    }

    pub(super) fn terms(self) -> &'static [Term] {
        if let Self::Formula(sum) = self { &sum.get().terms } else { &[] }
    }

    pub(super) fn constant(self) -> i64 {
        match self {
            Self::Formula(sum) => sum.get().constant,
            _ => self.as_int().unwrap_or(0),
        }
    }

    /// The atoms of all terms, with repeats.
    pub(super) fn atoms(self) -> impl Iterator<Item = Atom> {
        self.terms().iter().flat_map(|term| term.atoms.iter().copied())
    }

    pub(super) fn as_atom(self) -> Option<Atom> {
        match self.terms() {
            [term] if term.coefficient == 1 && self.constant() == 0 => term.as_linear(),
            _ => None,
        }
    }

    /// `(factor, rest)` such that this is `atom * factor + rest`, and no term of `rest` has the atom.
    pub(super) fn split_on(self, atom: Atom) -> (Self, Self) {
        remembered(&SPLITS, (self, atom), || {
            let (mut with, mut without) = (Terms::new(), Terms::new());
            for mut term in self.terms().iter().cloned() {
                match term.atoms.iter().position(|&other| other == atom) {
                    Some(at) => {
                        term.atoms.remove(at);
                        with.push(term);
                    }
                    None => without.push(term),
                }
            }
            (Self::from_terms(with, 0), Self::from_terms(without, self.constant()))
        })
    }

    /// The normal form of any terms.
    pub(super) fn from_terms(mut terms: Terms, mut constant: i64) -> Self {
        if terms.is_empty() {
            return Self::Int(constant);
        }
        terms.sort_unstable_by(|a, b| product_order(&a.atoms, &b.atoms));
        let mut merged = SmallVec::<[Term; 1]>::new();
        for term in terms {
            let total = match merged.last_mut() {
                _ if term.atoms.is_empty() => &mut constant,
                Some(last) if last.atoms == term.atoms => &mut last.coefficient,
                _ => {
                    merged.push(term);
                    continue;
                }
            };
            let Some(sum) = total.checked_add(term.coefficient) else { return Self::Unknown };
            *total = sum;
        }
        merged.retain(|term| term.coefficient != 0);
        if merged.is_empty() {
            return Self::Int(constant);
        }
        // Without `i64::MIN`, a coefficient can always be negated.
        if merged.iter().any(|term| term.coefficient == i64::MIN) {
            return Self::Unknown;
        }
        let sum = Interned::new(Sum { terms: merged, constant });
        if sum.summary().weight > MAX_WEIGHT { Self::Unknown } else { Self::Formula(sum) }
    }

    /// The terms, followed by the constant as a term without atoms unless it is 0.
    pub(super) fn all_terms(self) -> impl Iterator<Item = Term> + Clone {
        let constant = Term { atoms: Product::new(), coefficient: self.constant() };
        self.terms().iter().cloned().chain((constant.coefficient != 0).then_some(constant))
    }

    fn plus(self, other: Self, sign: i64) -> Option<Self> {
        let constant = match sign {
            1 => self.constant().checked_add(other.constant())?,
            _ => self.constant().checked_sub(other.constant())?,
        };
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::Int(_), Self::Int(_)) => Some(Self::Int(constant)),
            (_, Self::ZERO) => Some(self),
            (Self::ZERO, _) if sign == 1 => Some(other),
            _ if sign == -1 && self == other => Some(Self::ZERO),
            _ => Some(remembered(&SUMS, (self, other, sign), || {
                let signed = other.terms().iter().map(|term| term.with(sign * term.coefficient));
                Self::from_terms(self.terms().iter().cloned().chain(signed).collect(), constant)
            })),
        }
    }

    fn times(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.checked_mul(b).map(Self::Int),
            (Self::ZERO, _) | (_, Self::ZERO) => Some(Self::ZERO),
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::ONE, size) | (size, Self::ONE) => Some(size),
            _ if self.terms().len() * other.terms().len() > MAX_WEIGHT as usize => None,
            _ => remembered(&PRODUCTS, (self, other), || {
                let mut terms = Terms::new();
                for (a, b) in itertools::iproduct!(self.all_terms(), other.all_terms()) {
                    let atoms = itertools::merge(a.atoms, b.atoms).collect();
                    terms.push(Term { atoms, coefficient: a.coefficient.checked_mul(b.coefficient)? });
                }
                Some(Self::from_terms(terms, 0))
            }),
        }
    }
}

/// Multiplying both products by a third keeps this order, which long division relies on.
fn product_order(a: &Product, b: &Product) -> Ordering {
    b.len().cmp(&a.len()).then_with(|| a.cmp(b))
}

impl Term {
    /// The atom of a term of degree one.
    pub fn as_linear(&self) -> Option<Atom> {
        if let [atom] = self.atoms[..] { Some(atom) } else { None }
    }

    /// The same product with another coefficient.
    pub fn with(&self, coefficient: i64) -> Self {
        Self { atoms: Product::from_slice(&self.atoms), coefficient }
    }
}

impl Node for Sum {
    fn summarize(&self) -> Summary {
        let bounds = bounds::termwise(&self.terms, self.constant, |atom| atom.summary().bounds);
        let atoms = self.terms.iter().flat_map(|term| &term.atoms).map(|atom| *atom.summary());
        Summary::of(bounds, atoms)
    }
}

impl Node for AtomKind {
    fn summarize(&self) -> Summary {
        let bounds = bounds::of_atom(self, Size::bounds);
        match self {
            Self::Symbol(symbol) => Summary { bounds, weight: 1, symbols: Some((*symbol, *symbol)) },
            Self::Quotient(a, b) => Summary::of(bounds, [a.summary(), b.summary()]),
            Self::Extreme(_, operands) => Summary::of(bounds, operands.iter().map(|x| x.summary())),
            Self::Choice(cond, a, b) => Summary::of(bounds, [cond.summary(), a.summary(), b.summary()]),
        }
    }
}

impl From<Term> for Size {
    fn from(term: Term) -> Self {
        Self::from_terms(smallvec![term], 0)
    }
}

impl From<Atom> for Size {
    fn from(atom: Atom) -> Self {
        remembered(&ATOMS, atom, || Term { atoms: smallvec![atom], coefficient: 1 }.into())
    }
}

impl From<AtomKind> for Size {
    fn from(kind: AtomKind) -> Self {
        Atom::new(kind).into()
    }
}

impl From<Symbol> for Size {
    fn from(symbol: Symbol) -> Self {
        AtomKind::Symbol(symbol).into()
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
        sizes.fold(Self::ZERO, |total, size| total + *size.borrow())
    }
}

impl<T: std::borrow::Borrow<Size>> iter::Product<T> for Size {
    fn product<I: Iterator<Item = T>>(sizes: I) -> Self {
        sizes.fold(Self::ONE, |total, size| total * *size.borrow())
    }
}

impl Size {
    /// The size that all are, or else unknown.
    pub fn common(sizes: &[Self]) -> Self {
        itertools::Itertools::all_equal_value(&mut sizes.iter().copied()).unwrap_or(Self::Unknown)
    }

    /// Of two sizes with the same value, the one that says more: known, older and shorter.
    pub fn or_plainer(self, other: Self) -> Self {
        let age = |size: Self| size.newest_symbol().filter(|symbol| symbol.is_derived());
        let rank = |size: Self| (!size.is_known(), age(size), size.weight());
        if self != other && rank(other) < rank(self) { other } else { self }
    }
}
