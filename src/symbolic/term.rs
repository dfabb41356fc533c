//! Sums of terms, and how any terms are brought into the normal form of a [`Size`].
//!
//! Terms are ordered by falling degree and then by their atoms. No coefficient is 0, no product is
//! empty and no two terms share a product.

use super::{
    arena,
    atom::{Atom, Product},
    interval::Interval,
    size::{MAX_WEIGHT, Size},
    summary::{Contents, Summary},
    table::Id,
};
use num_integer::Integer;
use smallvec::SmallVec;
use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub product: Product,
    pub coefficient: i64,
}

pub type Terms = SmallVec<[Term; 4]>;

impl Term {
    /// The atom of a term of degree one.
    pub fn as_linear(&self) -> Option<Atom> {
        self.product.as_atom()
    }

    /// The same product with another coefficient.
    pub fn with(&self, coefficient: i64) -> Self {
        Self { product: self.product, coefficient }
    }
}

/// One or more terms, which are in the arena, and a constant, which is not: `n + 1` takes no room.
#[derive(Clone, Copy)]
pub struct Sum {
    pub(super) constant: i64,
    pub(super) id: Id,
    pub(super) weight: u16,
    pub(super) has_several_terms: bool,
    /// The coefficients share no factor, and the first is positive.
    pub(super) is_unscaled: bool,
}

impl Sum {
    /// Reads the sum's terms in the arena. `look` must not make formulas.
    #[inline]
    pub(super) fn read<T>(self, look: impl FnOnce(&[Term], Contents) -> T) -> T {
        arena::read(|tables| {
            let (terms, summary) = tables.sums.get(self.id);
            look(terms, summary.contents)
        })
    }

    /// The summary of the terms, without the constant.
    #[inline]
    pub(super) fn summary(self) -> Summary {
        arena::read(|tables| tables.sums.get(self.id).1.unpack(tables))
    }
}

impl PartialEq for Sum {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.constant) == (other.id, other.constant)
    }
}

impl Eq for Sum {}

impl Hash for Sum {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_i64(self.constant.rotate_left(32) ^ i64::from(self.id.index()));
    }
}

impl Ord for Sum {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_terms = if self.id == other.id {
            Ordering::Equal
        } else {
            self.read(|ours, _| other.read(|theirs, _| ours.cmp(theirs)))
        };
        by_terms.then(self.constant.cmp(&other.constant))
    }
}

impl PartialOrd for Sum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Size {
    /// Brings terms into normal form: sorts them, adds up like terms, and drops those that cancel.
    pub(super) fn from_terms(mut terms: Terms, mut constant: i64) -> Self {
        let terms = terms.as_mut_slice();
        terms.sort_by(|a, b| a.product.cmp_as_terms(b.product));
        let (mut kept, mut next) = (0, 0);
        while let Some(&Term { product, .. }) = terms.get(next) {
            let mut coefficient = if product == Product::ONE { constant } else { 0 };
            while let Some(like) = terms.get(next).filter(|term| term.product == product) {
                let Some(sum) = coefficient.checked_add(like.coefficient) else { return Self::Unknown };
                coefficient = sum;
                next += 1;
            }
            if product == Product::ONE {
                constant = coefficient;
            } else if coefficient != 0 {
                terms[kept] = Term { product, coefficient };
                kept += 1;
            }
        }
        Self::from_normal_terms(&terms[..kept], constant)
    }

    /// [`Self::from_terms`] for terms that are in normal form already.
    pub(super) fn from_normal_terms(terms: &[Term], constant: i64) -> Self {
        match terms {
            [] => Self::Int(constant),
            [Term { product, coefficient: 1 }] if !product.has_several() => {
                product.as_atom().map_or(Self::Unknown, |atom| Self::from(atom).with_constant(constant))
            }
            // Without `i64::MIN`, a coefficient can always be negated.
            _ if terms.iter().any(|term| term.coefficient == i64::MIN) => Self::Unknown,
            _ if terms.len() >= MAX_WEIGHT as usize => Self::Unknown,
            _ => Self::interned(terms, constant),
        }
    }

    pub(super) fn interned(terms: &[Term], constant: i64) -> Self {
        let add = || {
            let summary = summarize(terms);
            let id = arena::write(|tables| {
                let packed = summary.pack(tables);
                tables.sums.insert(SmallVec::from_slice(terms), packed)
            });
            Self::from_entry(id, terms, summary.weight)
        };
        Self::look_up(terms).unwrap_or_else(add).with_constant(constant)
    }

    /// The sum of these terms, which are in normal form, if the arena has it already.
    pub(super) fn existing(terms: &[Term]) -> Option<Self> {
        match terms {
            [Term { product, coefficient: 1 }] if !product.has_several() => product.as_atom().map(Self::from),
            _ => Self::look_up(terms),
        }
    }

    fn look_up(terms: &[Term]) -> Option<Self> {
        arena::read(|tables| {
            tables.sums.find(terms).map(|(id, summary)| Self::from_entry(id, terms, summary.contents.weight))
        })
    }

    fn from_entry(id: Id, terms: &[Term], weight: u32) -> Self {
        if weight > MAX_WEIGHT {
            return Self::Unknown;
        }
        Self::Formula(Sum {
            constant: 0,
            id,
            weight: weight as u16,
            has_several_terms: terms.len() > 1,
            is_unscaled: scale_of(terms) == 1,
        })
    }

    pub(super) fn coefficient_of(self, product: Product) -> Option<i64> {
        let Self::Formula(sum) = self else { return None };
        sum.read(|terms, _| terms.iter().find(|term| term.product == product).map(|term| term.coefficient))
    }

    /// The same terms with another constant.
    #[inline]
    pub(super) fn with_constant(self, constant: i64) -> Self {
        match self {
            Self::Formula(sum) => Self::Formula(Sum { constant, ..sum }),
            Self::Int(_) => Self::Int(constant),
            Self::Unknown => self,
        }
    }
}

/// The greatest common divisor of the coefficients, with the sign of the first.
pub fn scale_of(terms: &[Term]) -> i64 {
    let gcd = |shared: i64, term: &Term| if shared == 1 { 1 } else { term.coefficient.gcd(&shared) };
    terms.iter().fold(0, gcd) * terms.first().map_or(1, |first| first.coefficient.signum())
}

fn summarize(terms: &[Term]) -> Summary {
    let mut whole = Summary::of(Interval::point(0), []);
    for term in terms {
        let mut bounds = Interval::point(term.coefficient);
        for atom in term.product.atoms().iter().map(|atom| atom.summary()) {
            bounds = bounds * atom.bounds;
            whole.add_child(&atom);
        }
        whole.bounds = whole.bounds + bounds;
    }
    whole
}

impl From<Term> for Size {
    fn from(term: Term) -> Self {
        Self::from_terms(Terms::from_slice(&[term]), 0)
    }
}
