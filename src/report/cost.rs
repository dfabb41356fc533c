//! The result of `cost`, for people and as JSON. A partial total never stands where a whole one would.

use super::{
    json::{FORMAT, write_value},
    terminal::{BOLD, DOUBTFUL, plain},
};
use crate::{
    analysis::cost::{Cost, Peak, TYPICAL_SIZE, Total},
    infer::Inference,
    symbolic::Size,
};
use indexmap::IndexMap;
use indicatif::{BinaryBytes, HumanCount};
use itertools::Itertools;
use serde::Serialize;
use std::{
    borrow::Cow,
    io::{self, Write},
};
use unicode_width::UnicodeWidthStr;

/// The most nodes, and the most lines of any other list, that people are shown.
const MAX_ROWS: usize = 10;
const MAX_PEAKS: usize = 3;

/// Each total with its JSON key and its label.
fn totals(cost: &Cost) -> [(&'static str, &'static str, &Total); 4] {
    [
        ("macs", "multiply-accumulates", &cost.macs),
        ("parameters", "parameters", &cost.parameters),
        ("parameter_bytes", "parameter bytes", &cost.parameter_bytes),
        ("peak_activation_bytes", "peak activation bytes", &cost.peak_activation_bytes),
    ]
}

fn formula(total: &Total) -> String {
    match &total.largest_of[..] {
        [only] => only.to_string(),
        several => format!("max({})", several.iter().format(", ")),
    }
}

#[derive(Serialize)]
struct CostJson<'a> {
    format: u32,
    /// Null where something was not counted.
    #[serde(flatten)]
    totals: IndexMap<&'static str, Option<serde_json::Value>>,
    peak_node: Option<Cow<'a, str>>,
    /// What was counted of each total that is null.
    at_least: IndexMap<&'static str, serde_json::Value>,
    not_counted: Vec<GapJson<'a>>,
    notes: &'a [String],
    operators: Vec<OperatorJson<'a>>,
    nodes: Vec<NodeJson<'a>>,
}

#[derive(Serialize)]
struct GapJson<'a> {
    total: &'static str,
    reason: &'a str,
    first: &'a str,
    count: usize,
}

#[derive(Serialize)]
struct OperatorJson<'a> {
    op: &'a str,
    nodes: usize,
    macs: Size,
}

#[derive(Serialize)]
struct NodeJson<'a> {
    name: Cow<'a, str>,
    op: &'a str,
    macs: Size,
}

pub fn write_json(out: &mut impl Write, inference: &Inference, cost: &Cost) -> io::Result<()> {
    let value = |total: &Total| total.as_int().map_or_else(|| formula(total).into(), Into::into);
    let totals = totals(cost).map(|(key, _, total)| (key, total));
    let gaps = totals.iter().flat_map(|&(key, total)| {
        total.gaps.iter().map(move |(reason, gap)| GapJson {
            total: key,
            reason,
            first: &gap.first,
            count: gap.count,
        })
    });
    let operators = cost.operators.iter().map(|x| OperatorJson { op: &x.name, nodes: x.nodes, macs: x.macs });
    let nodes = cost.nodes.iter().map(|x| NodeJson {
        name: inference.label(x.node),
        op: inference.op(x.node),
        macs: x.macs,
    });
    let json = CostJson {
        format: FORMAT,
        totals: totals.iter().map(|&(key, total)| (key, total.is_whole().then(|| value(total)))).collect(),
        peak_node: cost.peaks.iter().exactly_one().ok().and_then(|peak| Some(inference.label(peak.node?))),
        at_least: totals
            .iter()
            .filter(|x| !x.1.is_whole())
            .map(|&(key, total)| (key, value(total)))
            .collect(),
        not_counted: gaps.collect(),
        notes: &cost.notes,
        operators: operators.collect(),
        nodes: nodes.collect(),
    };
    write_value(out, &json)
}

pub fn write_human(out: &mut impl Write, inference: &Inference, cost: &Cost) -> io::Result<()> {
    if !cost.grid.is_empty() {
        let multiples =
            cost.grid.steps().map(|(symbol, step)| format!("{symbol} % {step} == 0")).join(" and ");
        writeln!(out, "Where {multiples}. For all sizes, use --format json.\n")?;
    }
    for (key, label, total) in totals(cost) {
        let bound = if total.is_whole() { String::new() } else { format!("{DOUBTFUL}at least{DOUBTFUL:#} ") };
        let lines = match (key, &total.largest_of[..]) {
            ("peak_activation_bytes", _) if !cost.peaks.is_empty() => peak_lines(inference, &cost.peaks),
            (_, sizes) => sizes.iter().map(|&size| amount(size, key.ends_with("bytes"))).collect(),
        };
        writeln!(out, "{BOLD}{label:21}{BOLD:#}  {bound}{}", lines.join("\n  "))?;
    }
    let gaps = totals(cost).into_iter().flat_map(|(_, label, total)| {
        let gaps = total.gaps.iter().map(move |(reason, gap)| match gap.count - 1 {
            0 => format!("{label} of {}: {reason}", gap.first),
            more => format!("{label} of {} and {more} more: {reason}", gap.first),
        });
        shortened(gaps, MAX_ROWS)
    });
    write_list(out, "not counted", gaps.collect())?;
    write_list(out, "notes", shortened(cost.notes.iter().cloned(), MAX_ROWS).collect())?;
    let whole = cost.macs.as_int();
    let operators = cost.operators.iter().map(|x| (x.name.clone(), x.nodes.to_string(), x.macs));
    write_table(out, ["operator", "nodes"], operators, whole)?;
    let nodes =
        cost.nodes.iter().map(|x| (inference.label(x.node).into(), inference.op(x.node).into(), x.macs));
    write_table(out, ["costliest nodes", "operator"], nodes.take(MAX_ROWS), whole)?;
    if whole.is_none() {
        writeln!(
            out,
            "\nFormulas are ranked with each variable at {TYPICAL_SIZE}. For numbers, use --dim or --shape."
        )?;
    }
    Ok(())
}

fn amount(size: Size, is_bytes: bool) -> String {
    match size.as_int().map(i64::unsigned_abs) {
        Some(count @ 1024..) if is_bytes => format!("{} ({})", HumanCount(count), BinaryBytes(count)),
        Some(count) => HumanCount(count).to_string(),
        None => size.to_string(),
    }
}

fn peak_lines(inference: &Inference, peaks: &[Peak]) -> Vec<String> {
    let line = |peak: &Peak| {
        let place = peak.node.map(|node| format!(", at {}", plain(&inference.label(node))));
        amount(peak.bytes, true) + &place.unwrap_or_default()
    };
    let heading = (peaks.len() > 1).then(|| "the largest of".into());
    heading.into_iter().chain(shortened(peaks.iter().map(line), MAX_PEAKS)).collect()
}

fn shortened(lines: impl ExactSizeIterator<Item = String>, most: usize) -> impl Iterator<Item = String> {
    let more = lines.len().checked_sub(most).filter(|&more| more > 0);
    lines.take(most).chain(more.map(|more| format!("and {more} more, which --format json has")))
}

fn write_list(out: &mut impl Write, title: &str, lines: Vec<String>) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
    }
    lines.iter().try_for_each(|line| writeln!(out, "  {}", plain(line)))
}

/// Two columns of text and the multiply-accumulates, with their share if they are numbers.
fn write_table(
    out: &mut impl Write,
    [first, second]: [&str; 2],
    rows: impl Iterator<Item = (String, String, Size)>,
    whole: Option<i64>,
) -> io::Result<()> {
    const HEADING: &str = "multiply-accumulates";
    let work = |macs: Size| match macs.as_int().zip(whole) {
        Some((macs, whole)) => {
            let (count, share) =
                (HumanCount(macs.unsigned_abs()).to_string(), 100.0 * macs as f64 / whole as f64);
            format!("{count:>0$}  {share:5.1}%", HEADING.len())
        }
        None => macs.to_string(),
    };
    let rows = rows.map(|(a, b, macs)| [plain(&a), plain(&b), work(macs)]).collect_vec();
    if rows.is_empty() {
        return Ok(());
    }
    let heading = [first, second, HEADING].map(String::from);
    let widths = [0, 1].map(|at| rows.iter().chain([&heading]).map(|row| row[at].width()).max().unwrap_or(0));
    let line = |row: &[String; 3]| {
        let [a, b] = [0, 1].map(|at| row[at].clone() + &" ".repeat(widths[at] - row[at].width()));
        format!("{a}  {b}  {}", row[2])
    };
    writeln!(out, "\n{BOLD}{}{BOLD:#}", line(&heading))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))
}
