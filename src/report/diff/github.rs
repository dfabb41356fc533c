//! Workflow commands, which GitHub Actions shows as annotations on the new model.

use super::{Compared, figures, headline, inside, label, lines};
use crate::{
    analysis::gate::Effect,
    report::{
        annotations::{self, Annotation, Level},
        gate::full_text,
        terminal::plain,
    },
};
use itertools::Itertools;
use std::io::{self, Write};

pub fn write(out: &mut impl Write, compared: &Compared) -> io::Result<()> {
    let annotation =
        |level, title, text| Annotation { level, file: compared.new.clone(), line: None, title, text };
    let mut all = vec![annotation(Level::Notice, "onnx-shapes diff", summary(compared))];
    // A diagnostic is the cause of a change, so it comes first.
    for finding in &compared.diff.diagnostics {
        all.push(annotation(finding.severity.into(), finding.code.name(), full_text(finding)));
    }
    for line in lines(compared) {
        let level = match line.effect {
            Effect::Breaks => Level::Error,
            Effect::Unsure => Level::Warning,
            Effect::Harmless | Effect::Note => Level::Notice,
        };
        let example =
            line.example.map(|flags| format!("\nfor example {}", plain(&flags))).unwrap_or_default();
        all.push(annotation(level, label(line.effect), plain(&line.text) + &example));
    }
    let level = if compared.must_be_identical { Level::Error } else { Level::Notice };
    for (label, text) in inside::rows(compared) {
        let level =
            if label == inside::NOT_COMPARED && compared.must_be_identical { Level::Warning } else { level };
        all.push(annotation(level, label, plain(&text)));
    }
    annotations::write(out, &all)
}

fn summary(compared: &Compared) -> String {
    let Compared { old, new, diff, .. } = compared;
    let mut lines = vec![format!("{old} -> {new}: {}", headline(compared))];
    for [label, old, new, change] in figures::table(&diff.review) {
        let change = if change.is_empty() { change } else { format!(" ({change})") };
        lines.push(format!("{label}: {old} -> {new}{change}"));
    }
    lines.extend(figures::remarks(&diff.review).into_iter().map(|(label, text)| format!("{label}: {text}")));
    lines.iter().map(|line| plain(line)).join("\n")
}
