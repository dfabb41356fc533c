//! Atoms, the factors that a polynomial cannot take apart (symbols, floor divisions, `min`, `max` and
//! conditionals), and products of atoms.

use super::{
    arena, bounds,
    cond::Cond,
    size::Size,
    summary::Summary,
    symbol::{MAX_SYMBOL_KEY, Symbol},
    table::Id,
    term::Term,
};
use smallvec::SmallVec;
use std::{cmp::Ordering, sync::Arc};

// Symbols sort first. The keys after theirs also tell which table an id refers to.
const COMPOUND_KEY: u32 = MAX_SYMBOL_KEY + 1;
const PRODUCT_KEY: u32 = MAX_SYMBOL_KEY + 2;
const EMPTY_PRODUCT_KEY: u32 = MAX_SYMBOL_KEY + 3;

/// An interned [`AtomKind`], and ordered like it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    sort_key: u32,
    id: Id,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AtomKind {
    Symbol(Symbol),
    /// Floor division. A constant divisor is at least 2.
    Quotient(Size, Size),
    /// The least or greatest of two or more operands, in order.
    Extreme(Extremum, Arc<[Size]>),
    /// The first size where the condition holds, else the second.
    Conditional(Cond, Size, Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Extremum {
    Min,
    Max,
}

impl Atom {
    fn new(kind: AtomKind) -> Self {
        if let AtomKind::Symbol(symbol) = kind {
            return symbol.into();
        }
        let (id, is_new) = arena::intern(
            |tables| &mut tables.atoms,
            kind,
            |kind| {
                let summary = kind.summarize();
                (arena::write(|tables| summary.pack(tables)), Size::Unknown)
            },
        );
        let atom = Self { sort_key: COMPOUND_KEY, id };
        if is_new {
            let size = atom.intern_as_size();
            arena::write(|tables| tables.atoms.value_mut(id).1 = size);
        }
        atom
    }

    /// Interns the size that consists of just this atom. Called once, when the atom is new.
    pub(super) fn intern_as_size(self) -> Size {
        Size::interned(&[Term { product: self.into(), coefficient: 1 }], 0)
    }

    #[inline]
    pub fn get(self) -> AtomKind {
        match self.as_symbol() {
            Some(symbol) => AtomKind::Symbol(symbol),
            None => arena::read(|tables| tables.atoms.get(self.id).0.clone()),
        }
    }

    #[inline]
    pub fn as_symbol(self) -> Option<Symbol> {
        (self.sort_key <= MAX_SYMBOL_KEY).then_some(Symbol { sort_key: self.sort_key, id: self.id })
    }

    #[inline]
    pub fn summary(self) -> Summary {
        match self.as_symbol() {
            Some(symbol) => Summary { bounds: symbol.bounds(), weight: 1, symbols: Some((symbol, symbol)) },
            None => arena::read(|tables| tables.atoms.get(self.id).1.0.unpack(tables)),
        }
    }
}

impl AtomKind {
    fn summarize(&self) -> Summary {
        let bounds = bounds::of_atom(self, Size::bounds);
        match self {
            Self::Symbol(symbol) => Atom::from(*symbol).summary(),
            Self::Quotient(a, b) => Summary::of(bounds, [a.summary(), b.summary()]),
            Self::Extreme(_, operands) => Summary::of(bounds, operands.iter().map(|x| x.summary())),
            Self::Conditional(cond, a, b) => Summary::of(bounds, [cond.summary(), a.summary(), b.summary()]),
        }
    }
}

impl Ord for Atom {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_kind = || if self == other { Ordering::Equal } else { self.get().cmp(&other.get()) };
        self.sort_key.cmp(&other.sort_key).then_with(by_kind)
    }
}

impl PartialOrd for Atom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Symbol> for Atom {
    fn from(Symbol { sort_key, id }: Symbol) -> Self {
        Self { sort_key, id }
    }
}

impl From<Atom> for Size {
    #[inline]
    fn from(atom: Atom) -> Self {
        match atom.as_symbol() {
            Some(symbol) => symbol.into(),
            None => arena::read(|tables| tables.atoms.get(atom.id).1.1),
        }
    }
}

impl From<AtomKind> for Size {
    fn from(kind: AtomKind) -> Self {
        Atom::new(kind).into()
    }
}

/// The factors of a product, sorted, and repeated for powers.
pub type Atoms = SmallVec<[Atom; 4]>;

/// An interned list of [`Atoms`], and ordered like it. A product of one atom takes no room in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product(Atom);

impl Product {
    /// The product of no atoms.
    pub const ONE: Self = Self(Atom { sort_key: EMPTY_PRODUCT_KEY, id: Id::UNUSED });

    pub fn of(atoms: Atoms) -> Self {
        match atoms[..] {
            [] => Self::ONE,
            [only] => Self(only),
            _ => {
                Self(Atom { sort_key: PRODUCT_KEY, id: arena::intern(|x| &mut x.products, atoms, |_| ()).0 })
            }
        }
    }

    #[inline]
    pub fn atoms(self) -> Atoms {
        match self.0.sort_key {
            EMPTY_PRODUCT_KEY => Atoms::new(),
            PRODUCT_KEY => arena::read(|x| Atoms::from_slice(x.products.get(self.0.id).0)),
            _ => Atoms::from_buf_and_len([self.0; 4], 1),
        }
    }

    #[inline]
    pub fn as_atom(self) -> Option<Atom> {
        (self.0.sort_key <= COMPOUND_KEY).then_some(self.0)
    }

    pub fn has_several(self) -> bool {
        self.0.sort_key == PRODUCT_KEY
    }

    pub fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::ONE, product) | (product, Self::ONE) => product,
            _ => Self::of(itertools::merge(self.atoms(), other.atoms()).collect()),
        }
    }

    /// `self / divisor`, if all of the divisor's atoms are among these.
    pub fn over(self, divisor: Self) -> Option<Self> {
        match divisor {
            Self::ONE => Some(self),
            _ if self == divisor => Some(Self::ONE),
            _ if !self.has_several() => None,
            _ => {
                let mut atoms = self.atoms();
                for atom in divisor.atoms() {
                    atoms.remove(atoms.iter().position(|&other| other == atom)?);
                }
                Some(Self::of(atoms))
            }
        }
    }

    /// The order of terms in a sum: by falling degree. Multiplying two products by a third keeps their
    /// order, which long division relies on.
    #[inline]
    pub fn cmp_as_terms(self, other: Self) -> Ordering {
        if let Some((a, b)) = self.as_atom().zip(other.as_atom()) {
            return a.cmp(&b);
        }
        let (a, b) = (self.atoms(), other.atoms());
        b.len().cmp(&a.len()).then_with(|| a.cmp(&b))
    }
}

impl Ord for Product {
    fn cmp(&self, other: &Self) -> Ordering {
        self.atoms().cmp(&other.atoms())
    }
}

impl PartialOrd for Product {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Atom> for Product {
    fn from(atom: Atom) -> Self {
        Self(atom)
    }
}
