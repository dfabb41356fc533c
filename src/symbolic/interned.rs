//! Shared, immutable formula nodes that remember a summary of what is below them.
//!
//! Nodes live as long as the process. That makes formulas `Copy` and `Send`, and inferring the
//! same model again adds nothing.

use super::{interval::Interval, symbol::Symbol};
use internment::Intern;
use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    sync::OnceLock,
};

/// What is asked about a formula too often to walk it each time.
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
        for child in children {
            whole.weight = whole.weight.saturating_add(child.weight);
            whole.symbols = match (whole.symbols, child.symbols) {
                (Some((a, b)), Some((c, d))) if (a, b) != (c, d) => Some((a.min(c), b.max(d))),
                (ours, theirs) => ours.or(theirs),
            };
        }
        whole
    }

    /// The symbol, if there is exactly one.
    pub fn sole_symbol(&self) -> Option<Symbol> {
        self.symbols.filter(|(first, last)| first == last).map(|(first, _)| first)
    }

    pub fn newest_symbol(&self) -> Option<Symbol> {
        self.symbols.map(|(_, last)| last)
    }
}

pub trait Node: Eq + Hash + Ord + Send + Sync + 'static {
    fn summarize(&self) -> Summary;
}

struct Entry<T> {
    node: T,
    summary: OnceLock<Summary>,
    text: OnceLock<Box<str>>,
}

impl<T: Node> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl<T: Node> Eq for Entry<T> {}

impl<T: Node> Hash for Entry<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.node.hash(state);
    }
}

/// A pointer to the one copy of a node.
#[derive(PartialEq, Eq, Hash)]
pub struct Interned<T: Node>(Intern<Entry<T>>);

impl<T: Node> Interned<T> {
    pub fn new(node: T) -> Self {
        Self(Intern::new(Entry { node, summary: OnceLock::new(), text: OnceLock::new() }))
    }

    pub fn get(self) -> &'static T {
        &self.0.as_ref().node
    }

    pub fn summary(self) -> &'static Summary {
        let entry = self.0.as_ref();
        entry.summary.get_or_init(|| entry.node.summarize())
    }

    /// Its text, printed once: a report repeats a few formulas thousands of times.
    pub fn text(self, print: impl FnOnce() -> String) -> &'static str {
        self.0.as_ref().text.get_or_init(|| print().into())
    }
}

impl<T: Node> Clone for Interned<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Node> Copy for Interned<T> {}

impl<T: Node> Ord for Interned<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.get().cmp(other.get()) }
    }
}

impl<T: Node> PartialOrd for Interned<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Node + fmt::Debug> fmt::Debug for Interned<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(f)
    }
}
