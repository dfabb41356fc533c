//! Text for a terminal. Styles are always written; the stream drops them where they do not belong.

pub use crate::base::words::{counted, listed, plain};

use super::gate::alike;
use crate::{analysis::gate::Finding, diagnostic::Severity};
use anstyle::{AnsiColor, Style};
use std::io::{self, Write};

pub const BOLD: Style = Style::new().bold();
const LABEL: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// A longer cell does not widen its column.
const MAX_COLUMN: usize = 56;

/// Two columns as one text for each row, with the second column aligned.
pub fn aligned(rows: impl IntoIterator<Item = (String, String)>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().map(|(left, right)| (plain(&left), plain(&right))).collect();
    let width = rows.iter().map(|(left, _)| left.chars().count()).filter(|&width| width <= MAX_COLUMN).max();
    rows.iter().map(|(left, right)| format!("{left:0$}  {right}", width.unwrap_or(0))).collect()
}

/// Indented lines, each with a label. Labels are not escaped, so they must not come from a model.
pub fn write_rows(out: &mut impl Write, rows: &[(String, String)]) -> io::Result<()> {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    rows.iter()
        .try_for_each(|(label, text)| writeln!(out, "  {LABEL}{label:width$}{LABEL:#}  {}", plain(text)))
}

/// A fault that is repeated is shown once, unless `verbose`.
pub fn write_findings(
    out: &mut impl Write,
    all: &[Finding],
    model: Option<&str>,
    verbose: bool,
) -> io::Result<()> {
    alike::findings(all, verbose).iter().try_for_each(|finding| write_finding(out, finding, model))
}

/// `model` names the file, for when there are several.
pub fn write_finding(out: &mut impl Write, finding: &Finding, model: Option<&str>) -> io::Result<()> {
    let style = if finding.severity == Severity::Error { BAD } else { DOUBTFUL };
    let (severity, code, message) = (finding.severity, finding.code.name(), plain(&finding.message));
    writeln!(out, "{style}{severity}[{code}]{style:#}: {BOLD}{message}{BOLD:#}")?;
    let model = model.map(|model| ("model".into(), model.into()));
    write_rows(out, &model.into_iter().chain(details(finding)).collect::<Vec<_>>())
}

/// What follows a finding's message, as labels and texts.
pub fn details(finding: &Finding) -> Vec<(String, String)> {
    let row = |label: &str, text: Option<String>| text.map(|text| (label.to_owned(), text));
    let operands = aligned(finding.operands.iter().map(|operand| {
        let elements = operand.elements.as_ref().map(|elements| format!(" = {elements}")).unwrap_or_default();
        (format!("{}{elements}", operand.ty), operand.origin.clone())
    }));
    let line = finding.contract.as_ref().map(|at| format!("{}:{}", at.file, at.line));
    let at = finding.node.clone().or(line);
    let more = finding.repeats;
    let location = [
        row("and", (more > 0 && at.is_none()).then(|| format!("{more} more like it"))),
        row("at", at.map(|at| at + &alike::and_more(more))),
        row("inside", Some(finding.within.join(" > ")).filter(|path| !path.is_empty())),
        row("module", finding.module.clone()),
        row("source", finding.source.clone()),
    ];
    let advice = [
        row("when", (!finding.sizes.is_empty()).then(|| finding.sizes.to_string())),
        // A declaration's message has its condition.
        row("needs", finding.condition.clone().filter(|_| finding.is_error())),
        row("cause", finding.cause.as_ref().map(|cause| cause.text.clone())),
        row("hint", finding.hint.clone()),
        row("fix", finding.fixable.then(|| "`onnx-shapes fix` repairs it".into())),
    ];
    let operands = finding.operands.iter().map(|operand| operand.role.clone()).zip(operands);
    location.into_iter().flatten().chain(operands).chain(advice.into_iter().flatten()).collect()
}
