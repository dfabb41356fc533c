//! Results for people.

use super::Named;
use crate::{
    analysis::gate::{Checked, Condition, Explanation, Interface, Port, Verdict},
    diagnostic::Code,
    report::terminal::{BAD, BOLD, DOUBTFUL, GOOD, aligned, counted, plain, write_rows},
};
use anstyle::Style;
use itertools::Itertools;
use std::io::{self, Write};

/// More inputs with defaults than this are weights, and are only counted.
const MAX_DEFAULTED: usize = 6;
const MAX_ASSUMPTIONS: usize = 4;
/// Conditions that are longer than this together get a line each.
const MAX_LINE: usize = 96;
/// A longer chain of `explain` loses its middle.
const MAX_STEPS: usize = 12;

type Rows = Vec<(String, String)>;

pub(in crate::report) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ok => GOOD,
        Verdict::Undecided => DOUBTFUL,
        Verdict::Failed | Verdict::Unusable => BAD,
    }
}

pub(super) fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Undecided => "undecided",
        Verdict::Failed => "failed",
        Verdict::Unusable => "not checked",
    }
}

/// What follows the verdict: `, 1 warning, 118 of 118 tensors known`.
pub(super) fn tally(checked: &Checked) -> String {
    let Some(Interface { known, tensors, .. }) = checked.interface else { return String::new() };
    let decided =
        checked.diagnostics.iter().filter(|x| !matches!(x.code, Code::Undecided | Code::Incomplete));
    let (errors, warnings): (Vec<_>, Vec<_>) = decided.partition(|finding| finding.is_error());
    let counts =
        [(errors.len(), "error"), (warnings.len(), "warning")].into_iter().filter(|&(count, _)| count > 0);
    let counts = counts.map(|(count, noun)| format!(", {}", counted(count, noun))).join("");
    format!("{counts}, {known} of {} known", counted(tensors, "tensor"))
}

/// The interface and the sizes. `why` names the node that needs each condition.
pub fn write_check(out: &mut impl Write, Named { file, checked }: &Named, why: bool) -> io::Result<()> {
    let (style, word) = (style(checked.verdict), word(checked.verdict));
    writeln!(out, "{BOLD}{}{BOLD:#}: {style}{word}{style:#}{}", plain(file), tally(checked))?;
    let ports = checked.interface.iter().flat_map(ports);
    write_rows(out, &ports.chain(sizes(checked, why)).collect_vec())
}

fn ports(interface: &Interface) -> Rows {
    let defaulted = interface.inputs.iter().filter(|port| port.has_default).count();
    let inputs = interface.inputs.iter().filter(|port| !port.has_default || defaulted <= MAX_DEFAULTED);
    let ports =
        inputs.map(|port| ("input", port)).chain(interface.outputs.iter().map(|port| ("output", port)));
    let (labels, ports): (Vec<&str>, Vec<&Port>) = ports.unzip();
    let texts = aligned(ports.iter().map(|port| {
        let remarks =
            [(port.has_default, "  (has a default)"), (port.declared, "  (as declared, not inferred)")];
        (port.name.clone(), port.ty.clone() + &remarks.iter().filter(|x| x.0).map(|x| x.1).join(""))
    }));
    let mut rows: Rows = labels.iter().map(|&label| label.into()).zip(texts).collect();
    if defaulted > MAX_DEFAULTED {
        let at = interface.inputs.len() - defaulted;
        rows.insert(at, ("input".into(), format!("and {defaulted} more that have defaults")));
    }
    rows
}

/// The accepted sizes, and what was proved or refuted.
pub(super) fn sizes(checked: &Checked, why: bool) -> Rows {
    let mut rows = Rows::new();
    let mut add = |label: &str, lines: Vec<String>| {
        rows.extend(
            lines.into_iter().enumerate().map(|(at, line)| (if at == 0 { label } else { "" }.into(), line)),
        );
    };
    if let Some(Interface { accepts: Some(accepts), unchecked_nodes, .. }) = &checked.interface {
        add("accepts", accepted(accepts, *unchecked_nodes, why));
    }
    add("proved", one_line_or_many(checked.proved.clone()));
    add("given", one_line_or_many(checked.given.clone()));
    if let Some(refused) = &checked.refuses {
        let node = refused.node.as_ref().map(|node| format!(" at {node}")).unwrap_or_default();
        let remark = if refused.smallest { "the smallest that fails" } else { "smaller sizes may fail too" };
        add("refuses", vec![format!("{}{node} ({remark})", refused.sizes)]);
    }
    let shown =
        if why || checked.assumes.len() <= MAX_ASSUMPTIONS + 1 { usize::MAX } else { MAX_ASSUMPTIONS };
    let more =
        checked.assumes.len().checked_sub(shown).map(|more| format!("and {more} more; --why lists them"));
    add("assumes", checked.assumes.iter().take(shown).cloned().chain(more).collect());
    rows
}

fn accepted(accepts: &[Condition], unchecked_nodes: usize, why: bool) -> Vec<String> {
    let mut lines = match why {
        true => aligned(accepts.iter().map(|x| (x.condition.clone(), format!("for {}", x.node)))),
        false => one_line_or_many(accepts.iter().map(|x| x.condition.clone()).collect()),
    };
    let unchecked = counted(unchecked_nodes, "node");
    match (lines.is_empty(), unchecked_nodes) {
        (true, 0) => lines.push("all sizes that fit the inputs' shapes".into()),
        (true, _) => lines.push(format!("no limit is known, but {unchecked} cannot be fully checked")),
        (false, 0) => {}
        (false, _) => lines.push(format!("and perhaps less: {unchecked} cannot be fully checked")),
    }
    lines
}

fn one_line_or_many(items: Vec<String>) -> Vec<String> {
    let line = items.join(", ");
    if items.is_empty() || line.len() > MAX_LINE { items } else { vec![line] }
}

/// `3 models: 2 ok, 1 failed`
pub fn write_summary(out: &mut impl Write, models: &[Named]) -> io::Result<()> {
    let verdicts = models.iter().map(|model| model.checked.verdict).sorted().dedup_with_count();
    let counts = verdicts.map(|(count, verdict)| format!("{count} {}", word(verdict))).join(", ");
    writeln!(out, "{}: {counts}", counted(models.len(), "model"))
}

/// `in_full` keeps the middle of long chains.
pub fn write_explanation(out: &mut impl Write, explanation: &Explanation, in_full: bool) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}: {}", plain(&explanation.name), plain(&explanation.ty))?;
    explanation.remark.iter().try_for_each(|remark| writeln!(out, "  {}", plain(remark)))?;
    let (mut labels, mut cells) = (Vec::new(), Vec::new());
    for (axis, steps) in explanation.axes.iter().enumerate() {
        let mut rows = steps.iter().map(|step| (step.size.clone(), step.text.clone())).collect_vec();
        if !in_full && rows.len() > MAX_STEPS + 1 {
            let gap = ("...".into(), format!("{} more steps; --full lists them", rows.len() - MAX_STEPS));
            rows.splice(MAX_STEPS / 2..rows.len() - MAX_STEPS / 2, [gap]);
        }
        labels.extend((0..rows.len()).map(|at| if at == 0 { format!("axis {axis}") } else { String::new() }));
        cells.extend(rows);
    }
    write_rows(out, &labels.into_iter().zip(aligned(cells)).collect_vec())
}
