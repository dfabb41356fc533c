//! Finds the rule for a domain, an operator and an opset version.

use super::{
    Signature, Traits, attention,
    kit::node::{Node, Outputs},
    math, ml, nn, quantized,
    schema::Schema,
    sequence, shape,
};

/// The newest version of each standard domain whose changes the rules know.
pub const LATEST_OPSETS: &[(&str, i64)] = &[("", 29), ("ai.onnx.ml", 5)];

const FAMILIES: &[&[&[Operator]]] = &[
    shape::OPERATORS,
    math::OPERATORS,
    nn::OPERATORS,
    attention::OPERATORS,
    quantized::OPERATORS,
    sequence::OPERATORS,
    ml::OPERATORS,
    &[CONTROL],
];

const CONTROL: &[Operator] = &[
    control("If", 1, "bool -> _+", Control::If),
    control("Loop", 1, "int64?, bool?, _* -> _+", Control::Loop),
    control("Scan", 8, "int64?, _+ -> _+", Control::Scan),
    control("Scan", 9, "_+ -> _+", Control::Scan),
    control("SequenceMap", 17, "_+ -> _+", Control::SequenceMap),
];

/// One version of an operator. It holds until the next one that is listed.
pub struct Operator {
    /// `Add` in the default domain, else `com.microsoft::Gelu`.
    pub name: &'static str,
    pub since: i64,
    /// See [`Signature`]. `None` is what the table of schemas says.
    signature: Option<&'static str>,
    pub rule: Rule,
}

#[derive(Clone, Copy)]
pub enum Rule {
    Plain(fn(&Node) -> Outputs),
    /// It has subgraphs, so the walk takes care of it.
    Control(Control),
}

#[derive(Clone, Copy)]
pub enum Control {
    If,
    Loop,
    Scan,
    SequenceMap,
}

impl Operator {
    pub fn traits(&self) -> Traits {
        Traits::of(self.name)
    }

    pub fn signature(&self) -> Option<Signature> {
        self.signature.map_or_else(|| self.signature_in_table(), Signature::parse)
    }

    fn signature_in_table(&self) -> Option<Signature> {
        let later = operators().filter(|other| other.since > self.since && other.name == self.name);
        let until = later.map(|other| other.since).min().unwrap_or(i64::MAX);
        Schema::ends(self.name, self.since..until)
            .map(|[oldest, newest]| Signature::spanning(&oldest, &newest))
    }
}

pub const fn op(name: &'static str, since: i64, rule: fn(&Node) -> Outputs) -> Operator {
    Operator { name, since, signature: None, rule: Rule::Plain(rule) }
}

/// For an operator that the table lacks, or whose rule takes more or less than the table says.
pub const fn signed(
    name: &'static str,
    since: i64,
    signature: &'static str,
    rule: fn(&Node) -> Outputs,
) -> Operator {
    Operator { name, since, signature: Some(signature), rule: Rule::Plain(rule) }
}

const fn control(name: &'static str, since: i64, signature: &'static str, kind: Control) -> Operator {
    Operator { name, since, signature: Some(signature), rule: Rule::Control(kind) }
}

pub fn operators() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten().copied().flatten()
}

/// The version in force at `opset`. Optimizers write operators into models of older opsets, and
/// those get the first version.
pub fn find(domain: &str, op: &str, opset: i64) -> Option<&'static Operator> {
    let name = if domain.is_empty() { op.into() } else { format!("{domain}::{op}") };
    let versions = operators().filter(|operator| operator.name == name);
    versions.max_by_key(|operator| if operator.since <= opset { operator.since } else { -operator.since })
}

#[cfg(test)]
mod tests {
    use super::{Rule, operators};
    use itertools::Itertools;

    #[test]
    fn every_signature_is_well_formed() {
        for operator in operators() {
            assert!(operator.signature().is_some(), "{}", operator.name);
        }
    }

    #[test]
    fn no_signature_repeats_the_table() {
        let written = operators().filter(|x| x.signature.is_some() && matches!(x.rule, Rule::Plain(_)));
        let repeats = written.filter(|x| {
            x.signature_in_table().is_some_and(|table| x.signature().unwrap().is_said_by(&table))
        });
        assert_eq!(repeats.map(|x| (x.name, x.since)).collect_vec(), [], "use `op` for these");
    }

    #[test]
    fn no_version_is_listed_twice() {
        assert_eq!(operators().map(|op| (op.name, op.since)).duplicates().collect_vec(), []);
    }
}
