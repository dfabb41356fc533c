//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Named, alike, human, place, text_with_model};
use crate::{
    analysis::gate::{Finding, Verdict},
    diagnostic::Code,
    report::{
        annotations::{self, Annotation, Level},
        terminal::plain,
    },
};
use foldhash::HashSet;
use itertools::Itertools;
use std::io::{self, Write};

pub fn write(out: &mut impl Write, models: &[Named], detail: human::Detail) -> io::Result<()> {
    let mut all = findings_by_importance(models, detail);
    let passed = models.iter().filter(|model| model.checked.verdict == Verdict::Ok);
    all.extend(passed.map(|model| notice_of_pass(model, detail)));
    annotations::write(out, &all)?;
    human::write_summary(out, models)
}

/// GitHub shows few annotations. So causes come before what follows from them, each fault comes before
/// its repeats in other models, and each model's first finding before any model's second.
fn findings_by_importance(models: &[Named], detail: human::Detail) -> Vec<Annotation> {
    let mut messages = HashSet::default();
    let mut ranked = Vec::new();
    for model in models {
        let mut findings = alike::findings(&model.checked.diagnostics, detail.verbose);
        findings.sort_by_key(|finding| finding.cause.is_none());
        for (position, finding) in findings.iter().enumerate() {
            let is_consequence = matches!(finding.code, Code::Undecided | Code::Incomplete);
            let is_repeat = !messages.insert(finding.message.clone());
            ranked.push(((is_consequence, is_repeat, position), annotation(model, finding)));
        }
    }
    ranked.into_iter().sorted_by_key(|&(rank, _)| rank).map(|(_, annotation)| annotation).collect()
}

fn annotation(model: &Named, finding: &Finding) -> Annotation {
    let (file, line) = place(model, finding);
    let text = text_with_model(model, finding);
    Annotation { level: finding.severity.into(), file: file.into(), line, title: finding.code.name(), text }
}

fn notice_of_pass(Named { file, checked }: &Named, detail: human::Detail) -> Annotation {
    let headline = format!("{}{}", human::word(checked.verdict), human::tally(checked, detail));
    let rows =
        human::sizes(checked, detail).into_iter().map(|(label, text)| plain(&format!("{label} {text}")));
    let text = [headline].into_iter().chain(rows).join("\n");
    Annotation { level: Level::Notice, file: file.clone(), line: None, title: "onnx-shapes", text }
}
