//! Puts together what differs only in a number, so that a model of many layers fits a screen.

use crate::{analysis::gate::Finding, base::pattern::runs};
use indexmap::IndexMap;
use std::hash::Hash;

/// Lines are left alone unless more than this many are alike.
const MAX_ALIKE: usize = 3;

/// The first item with each key, and how many more have it.
pub fn counted_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(T, usize)> {
    let mut groups: IndexMap<K, (T, usize)> = IndexMap::new();
    for item in items {
        groups.entry(key(&item)).and_modify(|(_, more)| *more += 1).or_insert((item, 0));
    }
    groups.into_values().collect()
}

/// `, and 11 more like it`
pub fn and_more(more: usize) -> String {
    if more == 0 { String::new() } else { format!(", and {more} more like it") }
}

/// One fault is one finding: those that have one cause, or whose messages differ only in numbered names.
pub fn findings(all: &[Finding], verbose: bool) -> Vec<Finding> {
    let key = |finding: &&Finding| match &finding.cause {
        Some(cause) => (finding.is_error(), None, cause.text.clone()),
        None => (finding.is_error(), Some(finding.code), without_quoted_numbers(&finding.message)),
    };
    let counted = |(first, repeats): (&Finding, _)| Finding { repeats, ..first.clone() };
    if verbose { all.to_vec() } else { counted_by(all, key).into_iter().map(counted).collect() }
}

/// The text with `*` for each number in a name between backquotes.
pub fn without_quoted_numbers(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, part) in text.split('`').enumerate() {
        if at % 2 == 0 {
            out += part;
        } else {
            out.extend(runs(part).map(|(run, is_number)| if is_number { "*" } else { run }));
        }
    }
    out
}

/// The text with `*` for each number in the name of a size that `is_wanted`, except the axis in `x_dim2`.
pub fn without_numbers_in_sizes(text: &str, is_wanted: impl Fn(&str, &str) -> bool) -> String {
    let mut out = String::new();
    for word in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        for (at, (run, is_number)) in runs(word).enumerate() {
            let is_hidden = is_number && at > 0 && !out.ends_with("_dim") && is_wanted(word, run);
            out += if is_hidden { "*" } else { run };
        }
    }
    out
}

/// Keeps the first of many conditions that differ only in numbered sizes, with the count of the rest.
pub fn conditions<T>(all: Vec<T>, text: impl Fn(&T) -> &str, verbose: bool) -> Vec<(T, usize)> {
    let key = |item: &T| without_numbers_in_sizes(text(item), |_, _| true);
    let counts = itertools::Itertools::counts(all.iter().map(key));
    let own_key = |(at, item): &(usize, T)| {
        let key = key(item);
        ((verbose || counts[&key] <= MAX_ALIKE).then_some(*at), key)
    };
    counted_by(all.into_iter().enumerate(), own_key)
        .into_iter()
        .map(|((_, item), more)| (item, more))
        .collect()
}
