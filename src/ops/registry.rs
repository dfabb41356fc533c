//! Finds the entry of an operator, by its name or by its [`Op`].

use super::{Op, Operator, attention, control, math, ml, nn, quantized, sequence, shape};
use foldhash::HashMap;
use std::sync::LazyLock;

/// The newest version of each standard domain whose changes the rules know.
pub const LATEST_OPSETS: &[(&str, i64)] = &[("", 29), ("ai.onnx.ml", 5)];

static FAMILIES: &[&[&[Operator]]] = &[
    shape::OPERATORS,
    math::OPERATORS,
    nn::OPERATORS,
    attention::OPERATORS,
    quantized::OPERATORS,
    sequence::OPERATORS,
    ml::OPERATORS,
    &[control::OPERATORS],
];

pub fn operators() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten().copied().flatten()
}

/// [`Operator::OTHER`] if it is not built in. The default domain is `""`.
pub fn find(domain: &str, op_type: &str) -> &'static Operator {
    static BY_NAME: LazyLock<HashMap<(&str, &str), &Operator>> =
        LazyLock::new(|| operators().map(|operator| (operator.domain_and_type(), operator)).collect());
    let by_name: &HashMap<(&str, &str), &'static Operator> = &BY_NAME;
    by_name.get(&(domain, op_type)).copied().unwrap_or(&Operator::OTHER)
}

impl Op {
    pub fn operator(self) -> &'static Operator {
        static BY_OP: LazyLock<HashMap<Op, &Operator>> =
            LazyLock::new(|| operators().map(|operator| (operator.op, operator)).collect());
        BY_OP.get(&self).copied().unwrap_or(&Operator::OTHER)
    }
}

#[cfg(test)]
mod tests {
    use super::operators;
    use crate::ops::Rule;
    use itertools::Itertools;

    #[test]
    fn every_signature_is_well_formed() {
        for operator in operators() {
            assert!(operator.versions().all(|x| operator.signature_of(x).is_some()), "{}", operator.name);
        }
    }

    #[test]
    fn no_signature_repeats_the_table() {
        for operator in operators() {
            let written =
                operator.versions().filter(|x| x.signature.is_some() && matches!(x.rule, Rule::Plain(_)));
            for version in written {
                let own = operator.signature_of(version).unwrap();
                let repeats =
                    operator.signature_in_table(version).is_some_and(|table| own.is_said_by(&table));
                assert!(!repeats, "{} {} needs no signature", operator.name, version.since);
            }
        }
    }

    #[test]
    fn each_operator_has_one_entry_with_its_versions_in_order() {
        assert_eq!(operators().map(|operator| operator.name).duplicates().collect_vec(), [""; 0]);
        for operator in operators() {
            assert!(operator.versions().is_sorted_by(|a, b| a.since < b.since), "{}", operator.name);
        }
    }
}
