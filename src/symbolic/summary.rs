//! Properties of a formula that are asked for too often to recompute, and so are stored with it.

use super::{interval::Interval, symbol::Symbol};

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

    /// The symbol, if there is exactly one.
    pub fn sole_symbol(&self) -> Option<Symbol> {
        self.symbols.filter(|(first, last)| first == last).map(|(first, _)| first)
    }

    pub fn newest_symbol(&self) -> Option<Symbol> {
        self.symbols.map(|(_, last)| last)
    }
}

/// The [`Summary`] of a condition, which has no bounds.
#[derive(Clone, Copy)]
pub struct CondSummary {
    weight: u32,
    symbols: Option<(Symbol, Symbol)>,
}

impl From<Summary> for CondSummary {
    fn from(Summary { weight, symbols, .. }: Summary) -> Self {
        Self { weight, symbols }
    }
}

impl From<CondSummary> for Summary {
    fn from(CondSummary { weight, symbols }: CondSummary) -> Self {
        Self { bounds: Interval::ALL, weight, symbols }
    }
}
