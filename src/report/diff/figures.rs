//! The figures of a review as text, which each format lays out in its own way.

use crate::{
    analysis::review::{Amount, Figures, Review},
    report::cost::named_sizes,
};
use indicatif::{BinaryBytes, HumanCount};
use itertools::Itertools;

const MAX_OPERATORS: usize = 24;
const MAX_OPSETS: usize = 12;

pub(super) const HEADING: [&str; 4] = ["", "old", "new", "change"];

/// The rows under [`HEADING`]. Only the first cell can hold a name from a model.
pub(super) fn table(Review { old, new }: &Review) -> Vec<[String; 4]> {
    // Some exporters import every domain that they know. An operator's name starts with its own.
    let is_used = |domain: &&String| {
        let prefix = format!("{domain}::");
        *domain == "ai.onnx"
            || old.operators.keys().chain(new.operators.keys()).any(|op| op.starts_with(&prefix))
    };
    let domains = old.opsets.keys().merge(new.opsets.keys()).dedup().filter(is_used).take(MAX_OPSETS);
    let opsets = domains.map(|domain| {
        let [old, new] = [old, new].map(|x| x.opsets.get(domain).map_or("none".into(), i64::to_string));
        let change = if old == new { "" } else { "changed" };
        [format!("opset {domain}"), old, new, change.into()]
    });
    let nodes = |x: &Figures| Amount::Exactly(x.nodes.try_into().unwrap_or(i64::MAX));
    let amounts = [
        ("nodes", nodes(old), nodes(new)),
        ("parameters", old.unpacked_parameters, new.unpacked_parameters),
        ("parameter bytes", old.parameter_bytes, new.parameter_bytes),
        ("multiply-accumulates", old.macs, new.macs),
        ("peak activation bytes", old.peak_activation_bytes, new.peak_activation_bytes),
    ];
    let row = |(label, old, new): (&str, Amount, Amount)| {
        let is_bytes = label.ends_with("bytes");
        [label.into(), amount(old, is_bytes), amount(new, is_bytes), change(old, new)]
    };
    opsets.chain(amounts.map(row)).collect()
}

fn amount(amount: Amount, is_bytes: bool) -> String {
    let (bound, count) = match amount {
        Amount::Exactly(count) => ("", count.unsigned_abs()),
        Amount::AtLeast(count) => ("at least ", count.unsigned_abs()),
        Amount::AtMost(count) => ("at most ", count.unsigned_abs()),
        Amount::Unknown => return "unknown".into(),
    };
    if is_bytes { format!("{bound}{}", BinaryBytes(count)) } else { format!("{bound}{}", HumanCount(count)) }
}

fn change(old: Amount, new: Amount) -> String {
    match (old, new) {
        (Amount::Exactly(old @ 1..), Amount::Exactly(new)) if old != new => {
            format!("{:+.1}%", 100.0 * (new as f64 / old as f64 - 1.0))
        }
        _ => String::new(),
    }
}

/// What follows the table, as labels and texts. The texts hold names from the models.
pub(super) fn remarks(review: &Review) -> Vec<(&'static str, String)> {
    let (old, new) = (named_sizes(&review.old.sizes), named_sizes(&review.new.sizes));
    let sizes = if old == new {
        vec![("counted at", old)]
    } else {
        vec![("old counted at", old), ("new counted at", new)]
    };
    let operators = [
        ("new operators", operators(review.added_operators())),
        ("operators gone", operators(review.removed_operators())),
    ];
    sizes.into_iter().chain(operators).filter(|(_, text)| !text.is_empty()).collect()
}

fn operators<'a>(all: impl Iterator<Item = (&'a str, usize)>) -> String {
    let all = all.map(|(name, count)| format!("{name} ({count})")).collect_vec();
    let more =
        all.len().checked_sub(MAX_OPERATORS).filter(|&more| more > 0).map(|more| format!("and {more} more"));
    all.into_iter().take(MAX_OPERATORS).chain(more).join(", ")
}
