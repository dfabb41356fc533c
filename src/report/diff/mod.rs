//! The result of `diff`: what changed for callers, and the figures that a reviewer asks for next.

mod figures;
pub mod github;
pub mod human;
pub mod json;
pub mod markdown;

use super::terminal::counted;
use crate::{
    analysis::gate::{Diff, Effect, Verdict},
    base::pattern::matches,
};
use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;

/// The names of the two files, and how they differ.
pub struct Compared {
    pub old: String,
    pub new: String,
    pub diff: Diff,
}

/// A change, or several that differ only in the numbers in a name.
struct Line {
    effect: Effect,
    text: String,
    /// A call that shows it, as flags, unless an earlier line has the same.
    example: Option<String>,
}

fn label(effect: Effect) -> &'static str {
    match effect {
        Effect::Breaks => "breaks",
        Effect::Unsure => "unsure",
        Effect::Harmless => "harmless",
        Effect::Note => "note",
    }
}

fn headline(diff: &Diff) -> String {
    let count = |effect| diff.changes.iter().filter(|change| change.effect == effect).count();
    match diff.verdict {
        Verdict::Ok if count(Effect::Harmless) == 0 => "no change for callers".into(),
        Verdict::Ok => "no breaking change".into(),
        Verdict::Undecided => "undecided".into(),
        _ => counted(count(Effect::Breaks), "breaking change"),
    }
}

/// A decoder has the same change in each of its layers.
fn lines(diff: &Diff) -> Vec<Line> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for change in &diff.changes {
        let mut parts = change.text.splitn(3, '`').map(String::from).collect_vec();
        if let Some(name) = parts.get_mut(1) {
            *name = starred(name);
        }
        alike.entry((label(change.effect), parts.join("`"))).or_default().push(change);
    }
    let mut shown = HashSet::default();
    let lines = alike.into_iter().map(|((_, text), changes)| Line {
        effect: changes[0].effect,
        text: match changes.len() {
            1 => changes[0].text.clone(),
            count => format!("{text} ({count} times)"),
        },
        example: changes[0].example.as_deref().map(flags).filter(|flags| shown.insert(flags.clone())),
    });
    lines.collect()
}

/// The name with a `*` for each number in it.
fn starred(name: &str) -> String {
    let chars = name.chars().map(|c| if c.is_ascii_digit() { '*' } else { c });
    chars.dedup_by(|&a, &b| a == '*' && b == '*').collect()
}

/// Inputs that differ only in a number share a flag, if they all have the same shape.
fn flags(shapes: &[String]) -> String {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for (name, shape) in shapes.iter().filter_map(|given| given.rsplit_once('=')) {
        alike.entry(starred(name)).or_default().push((name, shape));
    }
    let names = alike.values().flatten().map(|&(name, _)| name).collect_vec();
    let flags = alike.iter().flat_map(|(pattern, inputs)| {
        let is_shared = inputs.len() > 2
            && inputs.iter().map(|(_, shape)| shape).all_equal()
            && names.iter().filter(|name| matches(pattern, name)).count() == inputs.len();
        match is_shared {
            true => vec![format!("--shape '{pattern}={}'", inputs[0].1)],
            false => inputs.iter().map(|(name, shape)| format!("--shape {name}={shape}")).collect(),
        }
    });
    flags.format(" ").to_string()
}
