//! Named sizes, and the identifiers that they are written as.

use super::{arena, atom::Atom, interval::Interval, size::Size, table::Id};
use internment::Intern;
use std::{cmp::Ordering, fmt};

/// The sort key of every symbol whose order is this or more.
pub(super) const MAX_SYMBOL_KEY: u32 = u32::MAX - 3;

/// A size that has a name and bounds but no fixed value. Symbols are ordered by their definitions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// The symbol's order, capped, so that sorting need not look into the arena.
    pub(super) sort_key: u32,
    pub(super) id: Id,
}

/// The identity of a symbol. Unlike a [`Symbol`], it can be compared across arenas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Definition {
    order: usize,
    name: Intern<str>,
    bounds: Interval,
    derived: bool,
}

impl Symbol {
    /// A size that the caller chooses. Formulas list symbols by `order`.
    pub fn free(name: &str, order: usize, bounds: Interval) -> Self {
        Self::new(Definition { order, name: name.into(), bounds, derived: false })
    }

    /// A size that arises during a run. Its `order` comes after that of every free symbol.
    pub fn derived(name: &str, order: usize, bounds: Interval) -> Self {
        Self::new(Definition { order, name: name.into(), bounds, derived: true })
    }

    fn new(definition: Definition) -> Self {
        let (id, is_new) = arena::intern(|tables| &mut tables.symbols, definition, |_| Size::Unknown);
        let symbol = Self { sort_key: definition.order.min(MAX_SYMBOL_KEY as usize) as u32, id };
        if is_new {
            let size = Atom::from(symbol).intern_as_size();
            arena::write(|tables| *tables.symbols.value_mut(id) = size);
        }
        symbol
    }

    #[inline]
    pub fn definition(self) -> Definition {
        arena::read(|tables| *tables.symbols.get(self.id).0)
    }

    pub fn name(self) -> &'static str {
        self.definition().name.as_ref()
    }

    pub fn order(self) -> usize {
        if self.sort_key < MAX_SYMBOL_KEY { self.sort_key as usize } else { self.definition().order }
    }

    #[inline]
    pub fn bounds(self) -> Interval {
        self.definition().bounds
    }

    pub fn is_derived(self) -> bool {
        self.definition().derived
    }
}

impl Ord for Symbol {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let in_full =
            || if self == other { Ordering::Equal } else { self.definition().cmp(&other.definition()) };
        self.sort_key.cmp(&other.sort_key).then_with(in_full)
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Symbol> for Size {
    #[inline]
    fn from(symbol: Symbol) -> Self {
        arena::read(|tables| *tables.symbols.get(symbol.id).1)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.definition().fmt(f)
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Python's keywords, and the names that formulas use for functions.
const RESERVED: &[&str] = &[
    "False",
    "None",
    "True",
    "and",
    "as",
    "assert",
    "async",
    "await",
    "break",
    "class",
    "continue",
    "def",
    "del",
    "elif",
    "else",
    "except",
    "finally",
    "for",
    "from",
    "global",
    "if",
    "import",
    "in",
    "is",
    "lambda",
    "nonlocal",
    "not",
    "or",
    "pass",
    "raise",
    "return",
    "try",
    "while",
    "with",
    "yield",
    "min",
    "max",
    "__debug__",
    "__builtins__",
];

/// Turns any text into a Python identifier that is free for use in formulas.
pub fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.is_empty() {
        "size".into()
    } else if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else if RESERVED.contains(&&*name) {
        name + "_"
    } else {
        name
    }
}
