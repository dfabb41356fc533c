//! What addition and multiplication cannot take apart, and products of such atoms.

use super::{
    arena, bounds,
    cond::Cond,
    size::Size,
    summary::Summary,
    symbol::{LAST_RANK, Symbol},
    term::Term,
};
use smallvec::SmallVec;
use std::{cmp::Ordering, sync::Arc};

/// The ranks after those of symbols, which tell the table that a place is in.
const COMPOUND: u32 = LAST_RANK + 1;
const SEVERAL: u32 = LAST_RANK + 2;
const NONE: u32 = LAST_RANK + 3;

/// Stands for an [`AtomKind`], and is ordered like it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    rank: u32,
    place: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum AtomKind {
    Symbol(Symbol),
    /// Floor division. A constant divisor is at least 2.
    Quotient(Size, Size),
    /// The least or greatest of two or more operands, in order.
    Extreme(Side, Arc<[Size]>),
    /// The first size where the condition holds, else the second.
    Choice(Cond, Size, Size),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Side {
    Min,
    Max,
}

impl Atom {
    fn new(kind: AtomKind) -> Self {
        if let AtomKind::Symbol(symbol) = kind {
            return symbol.into();
        }
        let (place, is_new) = arena::intern(|x| &mut x.atoms, kind, |kind| (kind.summarize(), Size::Unknown));
        let atom = Self { rank: COMPOUND, place };
        if is_new {
            let size = atom.intern_as_size();
            arena::write(|tables| tables.atoms[place as usize].1 = size);
        }
        atom
    }

    /// Done once for each atom. Its table then has the result.
    pub(super) fn intern_as_size(self) -> Size {
        Size::interned(&[Term { product: self.into(), coefficient: 1 }], 0)
    }

    #[inline]
    pub fn get(self) -> AtomKind {
        match self.as_symbol() {
            Some(symbol) => AtomKind::Symbol(symbol),
            None => arena::read(|tables| arena::entry(&tables.atoms, self.place).0.clone()),
        }
    }

    #[inline]
    pub fn as_symbol(self) -> Option<Symbol> {
        (self.rank <= LAST_RANK).then_some(Symbol { rank: self.rank, place: self.place })
    }

    #[inline]
    pub fn summary(self) -> Summary {
        match self.as_symbol() {
            Some(symbol) => Summary { bounds: symbol.bounds(), weight: 1, symbols: Some((symbol, symbol)) },
            None => arena::read(|tables| arena::entry(&tables.atoms, self.place).1.0),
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
            Self::Choice(cond, a, b) => Summary::of(bounds, [cond.summary(), a.summary(), b.summary()]),
        }
    }
}

impl Ord for Atom {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let by_kind = || if self == other { Ordering::Equal } else { self.get().cmp(&other.get()) };
        self.rank.cmp(&other.rank).then_with(by_kind)
    }
}

impl PartialOrd for Atom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Symbol> for Atom {
    fn from(Symbol { rank, place }: Symbol) -> Self {
        Self { rank, place }
    }
}

impl From<Atom> for Size {
    #[inline]
    fn from(atom: Atom) -> Self {
        match atom.as_symbol() {
            Some(symbol) => symbol.into(),
            None => arena::read(|tables| arena::entry(&tables.atoms, atom.place).1.1),
        }
    }
}

impl From<AtomKind> for Size {
    fn from(kind: AtomKind) -> Self {
        Atom::new(kind).into()
    }
}

/// In order, and repeated for powers.
pub type Atoms = SmallVec<[Atom; 4]>;

/// Stands for a list of [`Atoms`], and is ordered like it. Most have one, and take no room in the arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product(Atom);

impl Product {
    /// The product of no atoms.
    pub const ONE: Self = Self(Atom { rank: NONE, place: 0 });

    pub fn of(atoms: Atoms) -> Self {
        match atoms[..] {
            [] => Self::ONE,
            [only] => Self(only),
            _ => Self(Atom { rank: SEVERAL, place: arena::intern(|x| &mut x.products, atoms, |_| ()).0 }),
        }
    }

    #[inline]
    pub fn atoms(self) -> Atoms {
        match self.0.rank {
            NONE => Atoms::new(),
            SEVERAL => arena::read(|x| Atoms::from_slice(arena::entry(&x.products, self.0.place).0)),
            _ => Atoms::from_buf_and_len([self.0; 4], 1),
        }
    }

    #[inline]
    pub fn as_atom(self) -> Option<Atom> {
        (self.0.rank <= COMPOUND).then_some(self.0)
    }

    pub fn has_several(self) -> bool {
        self.0.rank == SEVERAL
    }

    pub fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::ONE, product) | (product, Self::ONE) => product,
            _ => Self::of(itertools::merge(self.atoms(), other.atoms()).collect()),
        }
    }

    /// The quotient, if there is one.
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

    /// By falling degree. Multiplying both by a third keeps this order, which long division relies on.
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
