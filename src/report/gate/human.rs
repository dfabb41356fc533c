//! Results for people.

use super::{
    Named,
    alike::{self, and_more},
    ports,
};
use crate::{
    analysis::gate::{Checked, Condition, Explanation, Interface, Unchecked, Verdict},
    diagnostic::Code,
    report::{
        targets,
        terminal::{BAD, BOLD, DOUBTFUL, GOOD, aligned, counted, plain, write_rows},
    },
};
use anstyle::Style;
use itertools::Itertools;
use std::io::{self, Write};

const MAX_ASSUMPTIONS: usize = 4;
/// Conditions that are longer than this together get a line each.
const MAX_LINE: usize = 96;
/// A longer chain of `explain` loses its middle.
const MAX_STEPS: usize = 12;

/// How much to show.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    /// Names the node that needs each condition, and lists every assumption and every unchecked node.
    pub why: bool,
    /// Shows each of the things that differ only in a number.
    pub verbose: bool,
}

type Rows = Vec<(String, String)>;

pub(in crate::report) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ok => GOOD,
        Verdict::Undecided => DOUBTFUL,
        Verdict::Failed | Verdict::Unusable => BAD,
    }
}

pub(in crate::report) fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "ok",
        Verdict::Undecided => "undecided",
        Verdict::Failed => "failed",
        Verdict::Unusable => "not checked",
    }
}

/// What follows the verdict: `, 1 warning, 118 of 118 tensors known`.
pub(super) fn tally(checked: &Checked, detail: Detail) -> String {
    let Some(Interface { known, tensors, .. }) = checked.interface else { return String::new() };
    let shown = alike::findings(&checked.diagnostics, detail.verbose);
    let decided = shown.iter().filter(|x| !matches!(x.code, Code::Undecided | Code::Incomplete));
    let (errors, warnings): (Vec<_>, Vec<_>) = decided.partition(|finding| finding.is_error());
    let counts =
        [(errors.len(), "error"), (warnings.len(), "warning")].into_iter().filter(|&(count, _)| count > 0);
    let counts = counts.map(|(count, noun)| format!(", {}", counted(count, noun))).join("");
    format!("{counts}, {known} of {} known", counted(tensors, "tensor"))
}

/// The interface and the sizes.
pub fn write_check(out: &mut impl Write, Named { file, checked }: &Named, detail: Detail) -> io::Result<()> {
    let (style, word) = (style(checked.verdict), word(checked.verdict));
    writeln!(out, "{BOLD}{}{BOLD:#}: {style}{word}{style:#}{}", plain(file), tally(checked, detail))?;
    write_interface(out, checked, detail)?;
    fix_advice(file, checked, detail).iter().try_for_each(|advice| writeln!(out, "{}", plain(advice)))
}

/// `2 fixable with: onnx-shapes fix model.onnx -o model.fixed.onnx`
fn fix_advice(file: &str, checked: &Checked, detail: Detail) -> Option<String> {
    let count = alike::findings(&checked.diagnostics, detail.verbose).iter().filter(|x| x.fixable).count();
    let fixed = match file.strip_suffix(".onnx") {
        Some(stem) => format!("{stem}.fixed.onnx"),
        None => "fixed.onnx".into(),
    };
    let [file, fixed] = [file, &fixed].map(shell_word);
    (count > 0).then(|| format!("{count} fixable with: onnx-shapes fix {file} -o {fixed}"))
}

/// A path as it can be pasted into a shell.
fn shell_word(path: &str) -> String {
    let start = if path.starts_with('-') && path != "-" { "./" } else { "" };
    if path.chars().all(|c| c.is_alphanumeric() || "-_./+".contains(c)) {
        format!("{start}{path}")
    } else {
        format!("'{start}{}'", path.replace('\'', r"'\''"))
    }
}

pub fn write_interface(out: &mut impl Write, checked: &Checked, detail: Detail) -> io::Result<()> {
    let ports = checked.interface.iter().flat_map(|interface| ports::rows(interface, detail.verbose));
    write_rows(out, &ports.chain(sizes(checked, detail)).collect_vec())
}

/// The accepted sizes, and what was proved or refuted.
pub(super) fn sizes(checked: &Checked, detail: Detail) -> Rows {
    let Detail { why, verbose } = detail;
    let mut rows = Rows::new();
    let mut add = |label: &str, lines: Vec<String>| {
        rows.extend(
            lines.into_iter().enumerate().map(|(at, line)| (if at == 0 { label } else { "" }.into(), line)),
        );
    };
    if let Some(Interface { accepts: Some(accepts), unchecked, value_limits, .. }) = &checked.interface {
        add("accepts", accepted(accepts, unchecked.len(), detail));
        add("values", one_line_or_many(value_limits, verbose));
        add("unchecked", if why { unchecked_nodes(unchecked, verbose) } else { Vec::new() });
    }
    add("proved", one_line_or_many(&checked.proved, verbose));
    add("given", one_line_or_many(&checked.given, verbose));
    if let Some(refused) = &checked.refuses {
        let node = refused.node.as_ref().map(|node| format!(" at {node}")).unwrap_or_default();
        let remark = if refused.smallest { "the smallest that fails" } else { "smaller sizes may fail too" };
        add("refuses", vec![format!("{}{node} ({remark})", refused.sizes)]);
    }
    for summary in &checked.targets {
        add("target", targets::lines(summary));
    }
    let key = |(at, text): &(usize, &String)| (verbose.then_some(*at), alike::without_quoted_numbers(text));
    let assumes = alike::counted_by(checked.assumes.iter().enumerate(), key);
    let shown =
        if why || verbose || assumes.len() <= MAX_ASSUMPTIONS + 1 { usize::MAX } else { MAX_ASSUMPTIONS };
    let more =
        assumes.len().checked_sub(shown).map(|more| format!("and {more} more; `check --why` lists them"));
    let lines = assumes.iter().take(shown).map(|((_, text), more)| format!("{text}{}", and_more(*more)));
    add("assumes", lines.chain(more).collect());
    rows
}

fn accepted(accepts: &[Condition], unchecked_nodes: usize, Detail { why, verbose }: Detail) -> Vec<String> {
    let row = |(x, more): (&Condition, _)| (x.condition.clone(), format!("for {}{}", x.node, and_more(more)));
    let mut lines = match why {
        true => aligned(
            alike::conditions(accepts.iter().collect(), |x| &x.condition, verbose).into_iter().map(row),
        ),
        false => one_line_or_many(&accepts.iter().map(|x| x.condition.clone()).collect_vec(), verbose),
    };
    let advice = if why { "" } else { "; `check --why` tells more" };
    let unchecked = format!("{} cannot be fully checked{advice}", counted(unchecked_nodes, "node"));
    match (lines.is_empty(), unchecked_nodes) {
        (true, 0) => lines.push("all sizes that fit the inputs' shapes".into()),
        (true, _) => lines.push(format!("no limit is known, but {unchecked}")),
        (false, 0) => {}
        (false, _) => lines.push(format!("and perhaps less: {unchecked}")),
    }
    lines
}

/// Nodes of one operator that are unchecked for a like reason share a line.
fn unchecked_nodes(nodes: &[Unchecked], verbose: bool) -> Vec<String> {
    let key = |(at, node): &(usize, &Unchecked)| {
        let reason = alike::without_numbers_in_sizes(&node.reason, |_, _| true);
        (verbose.then_some(*at), node.op.clone(), reason.split('`').step_by(2).join(""))
    };
    let line = |((_, x), more): ((_, &Unchecked), _)| {
        format!("{} at {}{}: {}", x.op, x.node, and_more(more), x.reason)
    };
    alike::counted_by(nodes.iter().enumerate(), key).into_iter().map(line).collect()
}

fn one_line_or_many(items: &[String], verbose: bool) -> Vec<String> {
    let shown = alike::conditions(items.iter().collect(), |item| item, verbose);
    let lines = shown.iter().map(|(item, more)| format!("{item}{}", and_more(*more))).collect_vec();
    let line = lines.join(", ");
    if items.is_empty() || line.len() > MAX_LINE || shown.len() < items.len() { lines } else { vec![line] }
}

/// `3 models: 2 ok, 1 failed`
pub fn write_summary(out: &mut impl Write, models: &[Named]) -> io::Result<()> {
    let verdicts = models.iter().map(|model| model.checked.verdict).sorted().dedup_with_count();
    let counts = verdicts.map(|(count, verdict)| format!("{count} {}", word(verdict))).join(", ");
    writeln!(out, "{}: {counts}", counted(models.len(), "model"))
}

/// `in_full` keeps the middle of long chains.
pub fn write_explanations(out: &mut impl Write, all: &[Explanation], in_full: bool) -> io::Result<()> {
    all.iter().try_for_each(|explanation| write_explanation(out, explanation, in_full))
}

fn write_explanation(out: &mut impl Write, explanation: &Explanation, in_full: bool) -> io::Result<()> {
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
    write_rows(
        out,
        &explanation.facts.iter().cloned().chain(labels.into_iter().zip(aligned(cells))).collect_vec(),
    )
}
