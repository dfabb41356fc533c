//! Named sizes.

use super::interval::Interval;
use internment::Intern;
use std::fmt;

/// A size that has a name and bounds but no fixed value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(Intern<Definition>);

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Definition {
    order: usize,
    name: Box<str>,
    bounds: Interval,
    derived: bool,
}

impl Symbol {
    /// A size that the caller chooses. Formulas list symbols by `order`.
    pub fn free(name: &str, order: usize, bounds: Interval) -> Self {
        Self(Intern::new(Definition { order, name: name.into(), bounds, derived: false }))
    }

    /// A size that arises during a run. Its `order` comes after that of every free symbol.
    pub fn derived(name: &str, order: usize, bounds: Interval) -> Self {
        Self(Intern::new(Definition { order, name: name.into(), bounds, derived: true }))
    }

    pub fn name(self) -> &'static str {
        &self.0.as_ref().name
    }

    pub fn order(self) -> usize {
        self.0.order
    }

    pub fn bounds(self) -> Interval {
        self.0.bounds
    }

    pub fn is_derived(self) -> bool {
        self.0.derived
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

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
