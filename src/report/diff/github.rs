//! Workflow commands, which GitHub Actions shows as annotations on the new model.

use super::{Compared, figures, headline, label, lines};
use crate::{
    analysis::gate::Effect,
    report::{
        gate::{
            full_text,
            github::{escape_property, escape_text},
        },
        terminal::plain,
    },
};
use itertools::Itertools;
use std::io::{self, Write};

/// Every name is inside a command, so none can start a line and become a command itself.
pub fn write(out: &mut impl Write, compared: &Compared) -> io::Result<()> {
    let Compared { old, new, diff, .. } = compared;
    let file = escape_property(new);
    let mut annotate = |level: &str, title: &str, text: &str| {
        writeln!(out, "::{level} file={file},title={title}::{}", escape_text(text))
    };
    for line in lines(compared) {
        let level = match line.effect {
            Effect::Breaks => "error",
            Effect::Unsure => "warning",
            Effect::Harmless | Effect::Note => "notice",
        };
        let example =
            line.example.map(|flags| format!("\nfor example {}", plain(&flags))).unwrap_or_default();
        annotate(level, label(line.effect), &(plain(&line.text) + &example))?;
    }
    for finding in &diff.diagnostics {
        annotate(&finding.severity.to_string(), finding.code.name(), &full_text(finding))?;
    }
    let table =
        figures::table(&diff.review).into_iter().map(|[label, old, new, change]| match change.is_empty() {
            true => format!("{label}: {old} -> {new}"),
            false => format!("{label}: {old} -> {new} ({change})"),
        });
    let remarks = figures::remarks(&diff.review).into_iter().map(|(label, text)| format!("{label}: {text}"));
    let summary = [format!("{old} -> {new}: {}", headline(diff))].into_iter().chain(table).chain(remarks);
    annotate("notice", "onnx-shapes diff", &summary.map(|line| plain(&line)).join("\n"))
}
