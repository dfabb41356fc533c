//! What is asked about a formula too often to walk it each time, and so is stored with it.

use super::{interval::Interval, symbol::Symbol};

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// Loose bounds that need no facts.
    pub bounds: Interval,
    /// The number of nodes, were the formula written out as a tree.
    pub weight: u32,
    /// The first and the last symbol in it, by their order.
    pub symbols: Option<(Symbol, Symbol)>,
}

impl Summary {
    /// The summary of a node with these bounds and children.
    pub fn of(bounds: Interval, children: impl IntoIterator<Item = Summary>) -> Self {
        let mut whole = Self { bounds, weight: 1, symbols: None };
        children.into_iter().for_each(|child| whole.add_child(&child));
        whole
    }

    pub fn add_child(&mut self, child: &Self) {
        self.weight = self.weight.saturating_add(child.weight);
        self.symbols = match (self.symbols, child.symbols) {
            (Some((a, b)), Some((c, d))) if (a, b) != (c, d) => Some((a.min(c), b.max(d))),
            (ours, theirs) => ours.or(theirs),
        };
    }

    /// The symbol, if there is exactly one.
    pub fn sole_symbol(&self) -> Option<Symbol> {
        self.symbols.filter(|(first, last)| first == last).map(|(first, _)| first)
    }

    pub fn newest_symbol(&self) -> Option<Symbol> {
        self.symbols.map(|(_, last)| last)
    }
}

/// A summary without bounds, which a condition does not have.
#[derive(Clone, Copy)]
pub struct Extent {
    weight: u32,
    symbols: Option<(Symbol, Symbol)>,
}

impl From<Summary> for Extent {
    fn from(Summary { weight, symbols, .. }: Summary) -> Self {
        Self { weight, symbols }
    }
}

impl From<Extent> for Summary {
    fn from(Extent { weight, symbols }: Extent) -> Self {
        Self { bounds: Interval::ALL, weight, symbols }
    }
}
