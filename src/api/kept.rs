//! A formula that has left the call that made it.

use crate::symbolic::{Arena, Cond, Size, Symbol};
use std::{collections::BTreeSet, fmt};

/// It keeps its arena alive, and so can outlive its report and go to any thread.
#[derive(Clone)]
pub(super) struct Kept<T> {
    formula: T,
    arena: Arena,
}

pub(super) trait Symbolic: Copy + fmt::Display {
    fn symbols(self) -> BTreeSet<Symbol>;
}

impl Symbolic for Size {
    fn symbols(self) -> BTreeSet<Symbol> {
        self.symbols()
    }
}

impl Symbolic for Cond {
    fn symbols(self) -> BTreeSet<Symbol> {
        self.symbols()
    }
}

impl<T: Symbolic> Kept<T> {
    pub fn new(formula: T, arena: &Arena) -> Self {
        Self { formula, arena: arena.clone() }
    }

    pub fn read<U>(&self, look: impl FnOnce(T) -> U) -> U {
        self.arena.enter(|| look(self.formula))
    }

    pub fn names(&self) -> Vec<&str> {
        self.read(|formula| formula.symbols().into_iter().map(Symbol::name).collect())
    }
}

/// Formulas of different reports are equal if they read the same and their symbols mean the same.
impl<T: Symbolic> PartialEq for Kept<T> {
    fn eq(&self, other: &Self) -> bool {
        let meaning = |formula: T| {
            (formula.to_string(), formula.symbols().into_iter().map(Symbol::definition).collect::<Vec<_>>())
        };
        self.read(meaning) == other.read(meaning)
    }
}

impl<T: Symbolic> Eq for Kept<T> {}

impl<T: Symbolic> fmt::Display for Kept<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.read(|formula| formula.to_string()))
    }
}

impl<T: Symbolic> fmt::Debug for Kept<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
