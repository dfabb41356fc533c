//! The result of `diff`.

use super::{
    gate::{human::style, json::write},
    json::FORMAT,
    terminal::{BOLD, counted, plain, write_rows},
};
use crate::analysis::gate::{Diff, Effect, Verdict};
use itertools::Itertools;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct DiffJson<'a> {
    format: u32,
    #[serde(flatten)]
    diff: &'a Diff,
}

pub fn write_json(out: &mut impl Write, diff: &Diff) -> io::Result<()> {
    write(out, &DiffJson { format: FORMAT, diff })
}

pub fn write_human(out: &mut impl Write, old: &str, new: &str, diff: &Diff) -> io::Result<()> {
    let count = |effect| diff.changes.iter().filter(|change| change.effect == effect).count();
    let headline = match diff.verdict {
        Verdict::Ok if count(Effect::Harmless) == 0 => "no change for callers".into(),
        Verdict::Ok => "no breaking change".into(),
        Verdict::Undecided => "undecided".into(),
        _ => counted(count(Effect::Breaks), "breaking change"),
    };
    let style = style(diff.verdict);
    writeln!(out, "{BOLD}{} -> {}{BOLD:#}: {style}{headline}{style:#}", plain(old), plain(new))?;
    let mut rows = Vec::new();
    for change in &diff.changes {
        let label = match change.effect {
            Effect::Breaks => "breaks",
            Effect::Unsure => "unsure",
            Effect::Harmless => "harmless",
            Effect::Note => "note",
        };
        rows.push((label.into(), change.text.clone()));
        let flags = |shapes: &Vec<String>| shapes.iter().map(|shape| format!("--shape {shape}")).join(" ");
        rows.extend(
            change.example.iter().map(|shapes| (String::new(), format!("for example {}", flags(shapes)))),
        );
    }
    write_rows(out, &rows)
}
