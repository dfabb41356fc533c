//! Names of inputs and outputs in which `*` matches any text.

use foldhash::HashSet;
use indexmap::IndexMap;
use std::hash::Hash;

pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    let Some(mut inside) = inside else { return false };
    for part in middle.split('*') {
        let Some((_, after)) = inside.split_once(part) else { return false };
        inside = after;
    }
    true
}

/// For each key, the indices of the names that it stands for. An exact name wins both ways: a key that
/// is a name is no pattern, and a name that is a key is left out of the patterns.
pub fn assign(keys: &[&str], names: &[&str]) -> Vec<Vec<usize>> {
    let indices: foldhash::HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let exact: HashSet<&str> = keys.iter().copied().collect();
    let matching = |key: &&str| match indices.get(key) {
        Some(&at) => vec![at],
        None if !key.contains('*') => Vec::new(),
        None => {
            (0..names.len()).filter(|&at| matches(key, names[at]) && !exact.contains(names[at])).collect()
        }
    };
    keys.iter().map(matching).collect()
}

/// Names that differ only in numbers.
pub struct Family {
    /// The names with `*` where they differ, or the name itself if there is only one.
    pub pattern: String,
    /// The indices of the names.
    pub members: Vec<usize>,
    /// Whether the pattern stands for no other name.
    pub is_exact: bool,
}

/// Sorts names into families whose members have the same `kind`, in the order of their first members.
pub fn families<K: Hash + Eq>(names: &[&str], kind: impl Fn(usize) -> K) -> Vec<Family> {
    let mut groups: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (at, name) in names.iter().enumerate() {
        let words: Vec<_> = runs(name).map(|(run, is_number)| (!is_number).then_some(run)).collect();
        let stands_alone = words.len() < 2 || name.contains('*');
        groups.entry((words, kind(at), stands_alone.then_some(at))).or_default().push(at);
    }
    let family = |members: Vec<usize>| {
        let mut parts: Vec<&str> = runs(names[members[0]]).map(|(run, _)| run).collect();
        for &member in &members[1..] {
            for (part, (run, _)) in parts.iter_mut().zip(runs(names[member])) {
                if *part != run {
                    *part = "*";
                }
            }
        }
        let pattern = parts.concat();
        let is_exact = members.len() == 1
            || names.iter().filter(|name| matches(&pattern, name)).count() == members.len();
        Family { pattern, members, is_exact }
    };
    groups.into_values().map(family).collect()
}

/// The runs of digits and of other characters, and whether each is a number.
pub fn runs(mut text: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let is_number = text.chars().next()?.is_ascii_digit();
        let run;
        (run, text) =
            text.split_at(text.find(|c: char| c.is_ascii_digit() != is_number).unwrap_or(text.len()));
        Some((run, is_number))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_matches_any_text() {
        for pattern in ["*", "past.*", "*.key", "past.*.key", "p*.1*2.*y", "past.12.key*", "past.12.key"] {
            assert!(matches(pattern, "past.12.key"), "{pattern}");
        }
        for pattern in ["", "past", "*.value", "past.12*2.key", "*2*1*", "past.??.key"] {
            assert!(!matches(pattern, "past.12.key"), "{pattern}");
        }
    }

    #[test]
    fn an_exact_name_wins() {
        assert_eq!(assign(&["a*", "a1", "b*"], &["a0", "a1", "b*", "b0"]), [[0], [1], [2]]);
    }
}
