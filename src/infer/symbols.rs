//! Gives each symbol a name of its own, and remembers where it comes from.

use super::{Source, SymbolInfo};
use crate::symbolic::{Interval, Size, Symbol, identifier};
use foldhash::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Symbols {
    pub list: Vec<SymbolInfo>,
    taken: HashSet<String>,
    /// The next number to try after each stem.
    counters: HashMap<String, usize>,
    /// Never decreases, so that no symbol of a discarded pass over a loop's body is made again.
    next_order: usize,
}

impl Symbols {
    /// An identifier made from `text` that no other symbol has.
    pub fn claim(&mut self, text: &str) -> String {
        let name = identifier(text);
        if self.taken.insert(name.clone()) { name } else { self.numbered(name + "_", 2) }
    }

    fn numbered(&mut self, stem: String, first: usize) -> String {
        let counter = self.counters.entry(stem.clone()).or_insert(first);
        loop {
            let name = format!("{stem}{counter}");
            *counter += 1;
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// An input size, under a name that has been claimed.
    pub fn free(&mut self, name: &str, bounds: Interval, source: Source) -> Size {
        self.add(Symbol::free(name, self.next_order, bounds), source)
    }

    /// A size that arises at a node, named after its operator: `nonzero0`.
    pub fn derived(&mut self, op: &str, bounds: Interval, source: Source) -> Size {
        let name = self.numbered(identifier(&op.to_lowercase()), 0);
        self.add(Symbol::derived(&name, self.next_order, bounds), source)
    }

    /// The order that the next symbol gets. All symbols so far have a lower one.
    pub fn next_order(&self) -> usize {
        self.next_order
    }

    pub fn is_lost(&self, symbol: Symbol) -> bool {
        let at = self.list.binary_search_by_key(&symbol.order(), |info| info.symbol.order());
        at.is_ok_and(|at| matches!(self.list[at].source, Source::Lost { .. }))
    }

    fn add(&mut self, symbol: Symbol, source: Source) -> Size {
        self.next_order += 1;
        self.list.push(SymbolInfo { symbol, source });
        symbol.into()
    }
}
