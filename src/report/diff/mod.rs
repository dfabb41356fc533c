//! The result of `diff`: what changed for callers and inside, and the figures that a reviewer asks for next.

mod figures;
pub mod github;
pub mod human;
pub mod inside;
pub mod json;
pub mod markdown;

use super::terminal::counted;
use crate::{
    analysis::{
        gate::{Diff, Effect, Verdict},
        inside::Inside,
    },
    base::pattern::{Family, families},
};
use foldhash::HashSet;
use itertools::Itertools;

/// The names of the two files, and how they differ.
pub struct Compared {
    pub old: String,
    pub new: String,
    pub diff: Diff,
    pub inside: Inside,
    /// Whether a change inside fails the comparison.
    pub must_be_identical: bool,
    /// Whether each change gets a line of its own.
    pub in_full: bool,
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

impl Compared {
    pub fn verdict(&self) -> Verdict {
        let of_inside = match self.inside.is_identical() {
            Some(false) if self.must_be_identical => Verdict::Failed,
            None if self.must_be_identical => Verdict::Undecided,
            _ => Verdict::Ok,
        };
        self.diff.verdict.max(of_inside)
    }
}

fn headline(Compared { diff, inside, .. }: &Compared) -> String {
    let count = |effect| diff.changes.iter().filter(|change| change.effect == effect).count();
    let interface = match diff.verdict {
        Verdict::Ok if count(Effect::Harmless) == 0 => "same interface",
        Verdict::Ok => "compatible interface",
        Verdict::Undecided => return "undecided".into(),
        _ => return counted(count(Effect::Breaks), "breaking change"),
    };
    format!("{interface}; {}", inside::verdict(inside))
}

/// A decoder has the same change in each of its layers.
fn lines(Compared { diff, in_full, .. }: &Compared) -> Vec<Line> {
    // A change to an input or output has its name in backticks.
    let parts = diff
        .changes
        .iter()
        .map(|x| x.text.splitn(3, '`').collect_tuple().unwrap_or((x.text.as_str(), "", "")));
    let parts = parts.collect_vec();
    let kind = |at: usize| (label(diff.changes[at].effect), parts[at].0, parts[at].2, in_full.then_some(at));
    let mut shown = HashSet::default();
    let line = |Family { pattern, members, .. }| {
        let (first, (before, _, after)) = (&diff.changes[members[0]], parts[members[0]]);
        Line {
            effect: first.effect,
            text: match members.len() {
                1 => first.text.clone(),
                count => format!("{before}`{pattern}`{after} ({count} times)"),
            },
            example: first.example.as_deref().map(flags).filter(|flags| shown.insert(flags.clone())),
        }
    };
    families(&parts.iter().map(|part| part.1).collect_vec(), kind).into_iter().map(line).collect()
}

/// Inputs that differ only in a number share a flag, if they all have the same shape.
fn flags(call: &[String]) -> String {
    let (names, shapes): (Vec<_>, Vec<_>) = call.iter().filter_map(|given| given.rsplit_once('=')).unzip();
    let flags =
        families(&names, |at| shapes[at]).into_iter().flat_map(|Family { pattern, members, is_exact }| {
            if is_exact && members.len() > 2 {
                vec![format!("--shape '{pattern}={}'", shapes[members[0]])]
            } else {
                members.iter().map(|&at| format!("--shape {}={}", names[at], shapes[at])).collect()
            }
        });
    flags.format(" ").to_string()
}
