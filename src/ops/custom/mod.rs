//! Shape rules that users write in TOML for their own operators. `docs/custom-operators.md` has the format.
//!
//! [`read`] checks a file and turns its formulas into sizes over placeholder symbols. [`apply`] binds
//! those symbols to what one node receives. [`suggest`] writes a rule to start from.

mod apply;
mod read;
mod suggest;

pub use suggest::suggest;

use crate::{
    symbolic::{Cond, Size, Symbol},
    tensor::DType,
};
use foldhash::HashMap;

/// The rules of any number of files.
#[derive(Default)]
pub struct Rules(HashMap<String, CustomRule>);

impl Rules {
    pub fn find(&self, domain: &str, op: &str) -> Option<&CustomRule> {
        if self.0.is_empty() { None } else { self.0.get(&qualified(domain, op)) }
    }

    /// Names a rule, the user's or ours, whose key differs from `operator` only in case or domain.
    pub fn near_miss(&self, operator: &str) -> Option<String> {
        let bare = |name: &'_ str| name.rsplit("::").next().unwrap_or_default().to_lowercase();
        let difference =
            |key: &str| if key.to_lowercase() == operator.to_lowercase() { "case" } else { "domain" };
        let (own, wanted) = (self.0.iter(), bare(operator));
        if let Some((key, rule)) =
            own.filter(|(key, _)| bare(key) == wanted).min_by_key(|&(key, _)| (difference(key), key))
        {
            return Some(format!("the rule for `{key}` at {} differs in {}", rule.location, difference(key)));
        }
        let built_in = super::registry::operators().map(|known| known.name).filter(|key| bare(key) == wanted);
        let key = built_in.min_by_key(|key| (difference(key), key.len()))?;
        Some(format!("the operator `{key}` differs in {}", difference(key)))
    }
}

/// How rules and messages name an operator.
pub fn qualified(domain: &str, op: &str) -> String {
    if matches!(domain, "" | "ai.onnx") { op.into() } else { format!("{domain}::{op}") }
}

/// One entry of a rules file, checked and parsed.
pub struct CustomRule {
    operator: String,
    /// The rule's file and line, for messages.
    location: String,
    inputs: Vec<Parsed<Pattern>>,
    /// The inputs after this many may be left out.
    required_inputs: usize,
    outputs: Vec<Pattern>,
    requires: Vec<Parsed<Cond>>,
    attributes: Vec<AttributeUse>,
    /// The output sizes that the data decides, each with its upper bound, which may be unknown.
    data_sizes: Vec<(Symbol, Size)>,
    macs: Size,
    /// Every formula above, with its text, that reads an attribute.
    formulas: Vec<Parsed<Formula>>,
}

/// A value with the text that it was parsed from, for messages.
struct Parsed<T> {
    text: String,
    value: T,
}

enum Formula {
    Size(Size),
    Cond(Cond),
}

/// An integer attribute, or one item of a list of them.
struct AttributeUse {
    symbol: Symbol,
    name: String,
    index: Option<usize>,
    default: Option<i64>,
}

/// A type as a rule writes it, such as `T[..., c, h, w]`.
enum Pattern {
    Any,
    Tensor(DTypePattern, Vec<AxisPattern>),
    Sequence(Box<Pattern>),
    Map(DTypePattern, Box<Pattern>),
    Optional(Box<Pattern>),
}

enum DTypePattern {
    Any,
    Fixed(DType),
    Variable(String),
    /// The attribute that holds the dtype's number.
    Attribute(Symbol),
}

#[derive(Clone, Copy)]
enum AxisPattern {
    Any,
    /// Any number of axes. In a formula, the symbol stands for their product.
    Many(Symbol),
    /// In an input, the first use of a name binds it.
    Name(Symbol),
    Formula(Size),
}
