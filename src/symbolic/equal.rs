//! Which symbols are equal, and the formula that each equals: a union-find that can be undone.
//!
//! The smaller class always joins the larger, so any symbol is a few steps from its root.

use super::{Size, Symbol, trail::TrailMap};

#[derive(Clone, Default)]
pub struct EqualSymbols(TrailMap<Symbol, Link>);

#[derive(Clone, Copy)]
enum Link {
    To(Symbol),
    Root(Class),
}

#[derive(Clone, Copy)]
struct Class {
    members: u32,
    /// One of the members, or a formula in other symbols.
    value: Size,
}

impl EqualSymbols {
    /// The formula that replaces the symbol, unless that is the symbol itself.
    pub fn definition(&self, symbol: Symbol) -> Option<Size> {
        self.find(symbol).1.map(|class| class.value).filter(|&value| value != symbol.into())
    }

    /// From now on the symbol, and all that equal it, are written as `value`.
    pub fn define(&mut self, symbol: Symbol, value: Size) {
        let (root, class) = self.find(symbol);
        let members = class.map_or(1, |class| class.members);
        let Some((other, theirs)) = value.as_symbol().map(|other| self.find(other)) else {
            return self.0.insert(root, Link::Root(Class { members, value }));
        };
        if other != root {
            let theirs = theirs.unwrap_or(Class { members: 1, value });
            let (small, large) = if members > theirs.members { (other, root) } else { (root, other) };
            self.0.insert(small, Link::To(large));
            self.0.insert(large, Link::Root(Class { members: members + theirs.members, ..theirs }));
        }
    }

    /// The root of the symbol's class, and the class unless the symbol is alone and undefined.
    fn find(&self, mut symbol: Symbol) -> (Symbol, Option<Class>) {
        loop {
            match self.0.get(symbol) {
                Some(Link::To(parent)) => symbol = parent,
                Some(Link::Root(class)) => return (symbol, Some(class)),
                None => return (symbol, None),
            }
        }
    }
}
