//! A comment for a pull request, in GitHub's Markdown.
//!
//! Escapes do not stop GitHub from making links and mentions of a text, so whatever may hold a name
//! from a model goes into a code span or block.

use super::{Compared, figures, headline, inside, label, lines};
use crate::report::{gate::full_text, terminal::plain};
use itertools::Itertools;
use std::io::{self, Write};

/// With these, a comment stays below GitHub's limit of 65,536 characters.
const MAX_CHANGES: usize = 40;
const MAX_INSIDE: usize = 12;
const MAX_FINDINGS: usize = 3;
const MAX_FINDING_LINES: usize = 16;
const MAX_CHARS: usize = 300;

pub fn write(out: &mut impl Write, compared: &Compared) -> io::Result<()> {
    let Compared { old, new, diff, .. } = compared;
    writeln!(out, "### {} → {}: {}\n", code(old), code(new), headline(compared))?;
    let lines = lines(compared);
    for line in lines.iter().take(MAX_CHANGES) {
        let example = line.example.as_ref().map(|flags| format!(", for example {}", code(flags)));
        writeln!(
            out,
            "- **{}**: {}{}",
            label(line.effect),
            sentence(&line.text),
            example.unwrap_or_default()
        )?;
    }
    if lines.len() > MAX_CHANGES {
        writeln!(out, "- and {} more, which `--format json` has", lines.len() - MAX_CHANGES)?;
    }
    if !lines.is_empty() {
        writeln!(out)?;
    }
    let inside = inside::rows(compared);
    for (label, text) in inside.iter().take(MAX_INSIDE) {
        writeln!(out, "- **{label}**: {}", code(text))?;
    }
    if inside.len() > MAX_INSIDE {
        writeln!(out, "- and more inside, which `--format json` has")?;
    }
    if !inside.is_empty() {
        writeln!(out)?;
    }
    for finding in diff.diagnostics.iter().take(MAX_FINDINGS) {
        let text = format!("{}[{}]: {}", finding.severity, finding.code.name(), full_text(finding));
        // Each line starts with a label of ours, so none can close the block.
        writeln!(
            out,
            "```text\n{}\n```\n",
            text.lines().take(MAX_FINDING_LINES).map(shortened).join("\n  ")
        )?;
    }

    writeln!(out, "| {} |\n|---|--:|--:|--:|", figures::HEADING.join(" | "))?;
    for [label, old, new, change] in figures::table(&diff.review) {
        // A bar ends a cell even inside a code span.
        let label = label
            .strip_prefix("opset ")
            .map_or(label.clone(), |domain| format!("opset {}", code(&domain.replace('|', "¦"))));
        writeln!(out, "| {label} | {old} | {new} | {change} |")?;
    }
    let remarks = figures::remarks(&diff.review);
    if !remarks.is_empty() {
        writeln!(out)?;
    }
    remarks.iter().try_for_each(|(label, text)| writeln!(out, "- {label}: {}", code(text)))
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A code span, whose fence is longer than any run of backticks in it.
fn code(text: &str) -> String {
    let text = shortened(&plain(text));
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A change has its name in backticks, and around it our own words, types and formulas. One that has
/// anything else, as after a backtick in a name, is shown as code in full.
fn sentence(text: &str) -> String {
    let (before, name, after) = match text.split('`').collect_vec()[..] {
        [words] => (words, None, ""),
        [before, name, after] => (before, Some(name), after),
        _ => return code(text),
    };
    let is_inert = |c: char| c.is_ascii_alphanumeric() || " _,;:[]()+-*/%<>=!?".contains(c);
    if ![before, after].iter().all(|words| words.chars().all(is_inert) && !words.contains("://")) {
        return code(text);
    }
    let escaped = |words: &str| {
        let each = |c: char| "_*[]<>".contains(c).then_some('\\').into_iter().chain([c]);
        shortened(words).chars().flat_map(each).collect::<String>()
    };
    [escaped(before), name.map(code).unwrap_or_default(), escaped(after)].concat()
}
