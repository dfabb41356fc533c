//! Properties of a formula that are asked for too often to recompute, and so are stored with it.

use super::{arena::Tables, interval::Interval, symbol::Symbol, table::Id};

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// Loose bounds that need no facts.
    pub bounds: Interval,
    /// The number of nodes, were the formula written out as a tree.
    pub weight: u32,
    /// The formula's first and last symbol, by their order.
    pub symbols: Option<(Symbol, Symbol)>,
}

impl Summary {
    /// The summary of a node with these bounds and children.
    pub fn of(bounds: Interval, children: impl IntoIterator<Item = Summary>) -> Self {
        let mut whole = Self { bounds, weight: 1, symbols: None };
        for child in children {
            whole.add_child(&child);
        }
        whole
    }

    pub fn add_child(&mut self, child: &Self) {
        self.weight = self.weight.saturating_add(child.weight);
        self.symbols = match (self.symbols, child.symbols) {
            (Some((a, b)), Some((c, d))) if (a, b) != (c, d) => Some((a.min(c), b.max(d))),
            (ours, theirs) => ours.or(theirs),
        };
    }

    pub fn pack(self, tables: &mut Tables) -> PackedSummary {
        PackedSummary { bounds: tables.intervals.insert(self.bounds, ()), contents: self.contents() }
    }

    pub fn contents(self) -> Contents {
        Contents { weight: self.weight, symbols: self.symbols }
    }
}

/// The part of a [`Summary`] that conditions have too.
#[derive(Clone, Copy)]
pub struct Contents {
    pub weight: u32,
    symbols: Option<(Symbol, Symbol)>,
}

impl Contents {
    /// Of `True`, `False` and `Unknown`.
    pub const CONSTANT: Self = Self { weight: 1, symbols: None };

    /// The symbol, if there is exactly one.
    #[inline]
    pub fn sole_symbol(self) -> Option<Symbol> {
        self.symbols.filter(|(first, last)| first == last).map(|(first, _)| first)
    }

    #[inline]
    pub fn newest_symbol(self) -> Option<Symbol> {
        self.symbols.map(|(_, last)| last)
    }

    #[inline]
    pub fn with_bounds(self, bounds: Interval) -> Summary {
        Summary { bounds, weight: self.weight, symbols: self.symbols }
    }
}

/// A [`Summary`] as the arena stores it, in 24 bytes in place of 64. Few bounds are distinct, so they are interned.
#[derive(Clone, Copy)]
pub struct PackedSummary {
    bounds: Id,
    pub contents: Contents,
}

impl PackedSummary {
    #[inline]
    pub fn unpack(self, tables: &Tables) -> Summary {
        self.contents.with_bounds(*tables.intervals.get(self.bounds).0)
    }
}
