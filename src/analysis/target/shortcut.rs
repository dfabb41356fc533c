//! Most conditions compare properties with a few numbers. Those are answered without building a formula for each node.

use crate::symbolic::Size;
use smallvec::{SmallVec, smallvec};
use std::ops::RangeInclusive;

/// `A and B`, or `not (A and B)`, of one or more comparisons.
pub(super) struct Shortcut {
    comparisons: Vec<Comparison>,
    is_negated: bool,
}

/// `NAME <= 4` or `NAME not in (int8, uint8)`.
struct Comparison {
    /// Its place among the condition's properties.
    property: usize,
    values: SmallVec<[RangeInclusive<i64>; 1]>,
    is_among: bool,
}

/// What a name or a number in a condition stands for.
pub(super) enum Term {
    Number(i64),
    Property(usize),
}

impl Shortcut {
    /// `None` unless the formula has this form, as it is usually spaced.
    pub fn parse(formula: &str, term: &mut impl FnMut(&str) -> Option<Term>) -> Option<Self> {
        let negated = formula.strip_prefix("not (").and_then(|rest| rest.strip_suffix(')'));
        let parts = negated.unwrap_or(formula).split(" and ");
        let comparisons = parts.map(|part| Comparison::parse(part, term)).collect::<Option<_>>()?;
        Some(Self { comparisons, is_negated: negated.is_some() })
    }

    /// `values` are those of the condition's properties. `None` if one that is needed is no number.
    pub fn evaluate(&self, values: &[Size]) -> Option<bool> {
        for Comparison { property, values: ranges, is_among } in &self.comparisons {
            let Size::Int(value) = values[*property] else { return None };
            if ranges.iter().any(|range| range.contains(&value)) != *is_among {
                return Some(self.is_negated);
            }
        }
        Some(!self.is_negated)
    }
}

impl Comparison {
    fn parse(text: &str, term: &mut impl FnMut(&str) -> Option<Term>) -> Option<Self> {
        let (name, rest) = text.split_once(' ')?;
        let (operator, operand) = match rest.strip_prefix("not in ") {
            Some(list) => ("not in", list),
            None => rest.split_once(' ')?,
        };
        let mut term = |text: &str| match text.parse() {
            Ok(number) => Some(Term::Number(number)),
            Err(_) if text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_' || c == b'.') => term(text),
            Err(_) => None,
        };
        let Term::Property(property) = term(name)? else { return None };
        let mut number = |text: &str| match term(text.trim())? {
            Term::Number(number) => Some(number),
            Term::Property(_) => None,
        };
        let values = match operator {
            "in" | "not in" => {
                let items = operand.strip_prefix('(')?.strip_suffix(')')?.split(',');
                items.map(|item| number(item).map(|x| x..=x)).collect::<Option<_>>()?
            }
            "==" | "!=" => smallvec![number(operand).map(|x| x..=x)?],
            "<=" | ">" => smallvec![i64::MIN..=number(operand)?],
            ">=" | "<" => smallvec![number(operand)?..=i64::MAX],
            _ => return None,
        };
        Some(Self { property, values, is_among: matches!(operator, "in" | "==" | "<=" | ">=") })
    }
}
