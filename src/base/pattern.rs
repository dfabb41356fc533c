//! Names of inputs and outputs in which `*` matches any text.

use foldhash::HashSet;

pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    let after =
        |inside| middle.split('*').try_fold(inside, |left: &str, part| Some(left.split_once(part)?.1));
    inside.and_then(after).is_some()
}

/// For each key, the places of the names that it stands for. An exact name wins both ways: a key that
/// is a name is no pattern, and a name that is a key is left out of the patterns.
pub fn assign(keys: &[&str], names: &[&str]) -> Vec<Vec<usize>> {
    let places: foldhash::HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let exact: HashSet<&str> = keys.iter().copied().collect();
    let meant = |key: &&str| match places.get(key) {
        Some(&at) => vec![at],
        None if !key.contains('*') => Vec::new(),
        None => {
            (0..names.len()).filter(|&at| matches(key, names[at]) && !exact.contains(names[at])).collect()
        }
    };
    keys.iter().map(meant).collect()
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
