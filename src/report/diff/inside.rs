//! The changes inside a model, as text. What repeats in each layer shares a line.

use super::Compared;
use crate::{
    analysis::inside::{Difference, Inside, Kind, Named},
    report::{gate::alike::and_more, terminal::counted},
};
use indexmap::IndexMap;
use itertools::Itertools;

/// Further operators of one change, and further lines, are counted.
const MAX_OPERATORS: usize = 6;
const MAX_LINES: usize = 20;

pub(super) const NOT_COMPARED: &str = "not compared";

/// What the headline says of the inside.
pub(super) fn verdict(inside: &Inside) -> String {
    match inside.is_identical() {
        Some(true) => "both compute the same".into(),
        Some(false) => format!("{} inside", counted(inside.changes.len(), "change")),
        None => "no change is found inside, but not all is compared".into(),
    }
}

fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Added => "added",
        Kind::Removed => "removed",
        Kind::Replaced => "replaced",
        Kind::Rewired => "rewired",
        Kind::Attribute => "attribute",
        Kind::Weight => "weight",
    }
}

fn operators(nodes: &[Named]) -> String {
    let more = nodes
        .len()
        .checked_sub(MAX_OPERATORS)
        .filter(|&more| more > 0)
        .map(|more| format!("and {more} more"));
    nodes.iter().take(MAX_OPERATORS).map(|node| node.op.clone()).chain(more).join(", ")
}

fn text(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or_default()
}

/// Changes with one key differ only in their names, and in the elements of large weights.
fn key(change: &Difference) -> (Kind, [String; 2], [&str; 3]) {
    let operators = [&change.old_nodes, &change.new_nodes].map(|nodes| operators(nodes));
    let details = match change.kind {
        Kind::Weight => ["", text(&change.old), text(&change.new)],
        Kind::Rewired => [text(&change.name), "", ""],
        _ => [text(&change.name), text(&change.old), text(&change.new)],
    };
    (change.kind, operators, details)
}

/// `alike` are the changes of one line, the first of which is shown.
fn sentence(alike: &[&Difference]) -> String {
    let first = alike[0];
    let (name, old, new) = (text(&first.name), text(&first.old), text(&first.new));
    let (was, is) = (operators(&first.old_nodes), operators(&first.new_nodes));
    let node = first.old_nodes.first().or(first.new_nodes.first()).map_or("", |node| node.name.as_str());
    let place = if was.is_empty() && is.is_empty() { node.to_owned() } else { format!("{was} `{node}`") };
    let sentence = match first.kind {
        Kind::Added => format!("{is} at `{node}`"),
        Kind::Removed => format!("{was} at `{node}`"),
        Kind::Replaced => format!("{was} by {is} at `{node}`"),
        Kind::Rewired => format!("{name} of {place} was {old}, is {new}"),
        Kind::Attribute => format!("`{name}` of {place} was {old}, is {new}"),
        Kind::Weight if old == new => format!("`{name}` of {place}, {old}"),
        Kind::Weight => format!("`{name}` of {place} was {old}, is {new}"),
    };
    let greatest = alike.iter().filter_map(|change| change.greatest_difference).reduce(f64::max);
    let count: u64 = alike.iter().filter_map(|change| change.changed_elements).sum();
    let difference = greatest.filter(|_| !old.ends_with('}')).map(|greatest| {
        let elements = counted(count.try_into().unwrap_or(usize::MAX), "element");
        format!(": {elements} changed, by up to {}", rounded(greatest))
    });
    format!("{sentence}{}{}", and_more(alike.len() - 1), difference.unwrap_or_default())
}

pub fn describe(change: &Difference) -> String {
    format!("{}: {}", label(change.kind), sentence(&[change]))
}

/// To three digits.
fn rounded(number: f64) -> String {
    let short: f64 = format!("{number:.2e}").parse().unwrap_or(number);
    if (1e-3..1e6).contains(&short) || short == 0.0 { short.to_string() } else { format!("{short:e}") }
}

/// Labels and texts, in graph order. The texts hold names from the models.
pub(super) fn rows(Compared { inside, in_full, .. }: &Compared) -> Vec<(&'static str, String)> {
    let mut groups = IndexMap::<_, Vec<&Difference>>::new();
    for (at, change) in inside.changes.iter().enumerate() {
        groups.entry((key(change), in_full.then_some(at))).or_default().push(change);
    }
    let shown = if *in_full { usize::MAX } else { MAX_LINES };
    let mut rows =
        groups.values().take(shown).map(|alike| (label(alike[0].kind), sentence(alike))).collect_vec();
    let left_out: usize = groups.values().skip(shown).map(Vec::len).sum();
    if left_out > 0 {
        rows.push(("and", format!("{left_out} more, which --verbose and --format json list")));
    }
    if let Some(first) = inside.not_compared.first() {
        rows.push((NOT_COMPARED, format!("{first}{}", and_more(inside.not_compared.len() - 1))));
    }
    rows
}
