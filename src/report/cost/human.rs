//! The result of `cost` for a terminal.

use super::named_sizes;
use crate::{
    analysis::{
        choice::numbers,
        cost::{Cost, Fit, Limit, Outcome, Peak, Run, TYPICAL_SIZE, Total, cost},
    },
    infer::Inference,
    report::terminal::{BAD, BOLD, DOUBTFUL, GOOD, plain},
    symbolic::Size,
};
use indicatif::{BinaryBytes, HumanCount};
use itertools::Itertools;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// The most lines of a list that people are shown.
const MAX_ROWS: usize = 10;
const MAX_PEAKS: usize = 3;

pub fn write_human(out: &mut impl Write, inference: &Inference, cost: &Cost) -> io::Result<()> {
    if !cost.grid.is_empty() {
        let multiples =
            cost.grid.steps().map(|(symbol, step)| format!("{symbol} % {step} == 0")).join(" and ");
        writeln!(out, "Where {multiples}. For all sizes, use --format json.\n")?;
    }
    write_totals(out, inference, cost, None)?;
    let total_macs = cost.macs.as_int();
    let operators = cost.operators.iter().map(|x| (x.name.clone(), x.nodes.to_string(), x.macs));
    write_table(out, ["operator", "nodes"], operators, total_macs)?;
    let nodes =
        cost.nodes.iter().map(|x| (inference.label(x.node).into(), inference.op_type(x.node).into(), x.macs));
    write_table(out, ["costliest nodes", "operator"], nodes.take(MAX_ROWS), total_macs)?;
    if total_macs.is_none() {
        writeln!(
            out,
            "\nFormulas are ranked with each variable at {TYPICAL_SIZE}. For numbers, use --dim or --shape."
        )?;
    }
    Ok(())
}

/// The answer, and the figures of the run that it is about. Without one, they are the formulas of `general`.
pub fn write_fit(out: &mut impl Write, general: &Inference, fit: &Fit) -> io::Result<()> {
    let memory = BinaryBytes(fit.memory.unsigned_abs());
    let (style, answer) = match (fit.outcome, fit.solved.as_deref()) {
        (Outcome::Largest(size, limit), name) => {
            let name = name.unwrap_or_default();
            (
                GOOD,
                match limit {
                    Limit::Memory => format!("{name} = {size} is the largest that fits in {memory}"),
                    Limit::Model => format!("{name} = {size} fits in {memory}, and the model takes no more"),
                    Limit::Range => format!("{name} = {size}, the end of its range, fits in {memory}"),
                },
            )
        }
        (Outcome::Fits, Some(name)) => (GOOD, format!("{memory} sets no limit to {name}")),
        (Outcome::Fits, None) => (GOOD, format!("it fits in {memory}")),
        (Outcome::TooLarge, Some(name)) => (BAD, format!("not even the least {name} fits in {memory}")),
        (Outcome::TooLarge, None) => (BAD, format!("it does not fit in {memory}")),
        (Outcome::Undecided(why), _) => (DOUBTFUL, format!("cannot tell what fits in {memory}: {why}")),
    };
    writeln!(out, "{style}{answer}{style:#}")?;
    let Some(Run { inference, cost, max_bytes }) = &fit.run else {
        writeln!(out)?;
        return write_totals(out, general, &cost(general), None);
    };
    let sizes = named_sizes(&numbers(inference));
    if !sizes.is_empty() {
        writeln!(out, "at {sizes}")?;
    }
    writeln!(out)?;
    write_totals(out, inference, cost, *max_bytes)
}

/// `max_bytes` bounds a total that depends on the data.
fn write_totals(
    out: &mut impl Write,
    inference: &Inference,
    cost: &Cost,
    max_bytes: Option<i64>,
) -> io::Result<()> {
    let text =
        |total: &Total, is_bytes| total.largest_of.iter().map(|&size| amount(size, is_bytes)).join(", ");
    let peak = |total, peaks: &[Peak]| match peaks {
        [] => text(total, true),
        _ => peak_lines(inference, peaks).join("\n    "),
    };
    let (unpacked, cache) = (&cost.unpacked_parameters, &cost.kv_cache_bytes_per_token);
    let stored = if cost.parameters.as_int() == unpacked.as_int() {
        String::new()
    } else {
        format!(", stored as {} elements with their scales", text(&cost.parameters, false))
    };
    let sum = match (cost.total_bytes.as_int(), max_bytes.filter(|_| cost.total_bytes.is_whole())) {
        (Some(sum), _) => amount(sum.into(), true),
        (None, Some(most)) => format!("at most {}, the sum of", amount(most.into(), true)),
        (None, None) => "the sum of".into(),
    };
    let rows = [
        ("multiply-accumulates", &cost.macs, text(&cost.macs, false)),
        ("parameters", unpacked, text(unpacked, false) + &stored),
        (
            "peak activation bytes",
            &cost.peak_activation_bytes,
            peak(&cost.peak_activation_bytes, &cost.peaks),
        ),
        ("key-value cache bytes", cache, text(cache, true) + " for each token"),
        ("total bytes", &cost.total_bytes, sum),
        ("  weights", &cost.parameter_bytes, text(&cost.parameter_bytes, true)),
        ("  inputs", &cost.input_bytes, text(&cost.input_bytes, true)),
        ("  outputs", &cost.output_bytes, text(&cost.output_bytes, true)),
        ("  other activations", &cost.peak_inner_bytes, peak(&cost.peak_inner_bytes, &cost.inner_peaks)),
    ];
    let has_cache = cache.as_int() != Some(0) || !cache.is_whole();
    for (label, total, text) in rows.iter().filter(|row| has_cache || !std::ptr::eq(row.1, cache)) {
        let bound = if total.is_whole() { String::new() } else { format!("{DOUBTFUL}at least{DOUBTFUL:#} ") };
        writeln!(out, "{BOLD}{label:21}{BOLD:#}  {bound}{text}")?;
    }
    // The gaps of the other totals are among these.
    let gaps = [("multiply-accumulates", &cost.macs), ("parameters", unpacked), ("bytes", &cost.total_bytes)];
    let gaps = gaps.into_iter().flat_map(|(label, total)| {
        let gaps = total.gaps.iter().map(move |(reason, gap)| match gap.count - 1 {
            0 => format!("{label} of {}: {reason}", gap.first),
            more => format!("{label} of {} and {more} more: {reason}", gap.first),
        });
        shortened(gaps, MAX_ROWS)
    });
    write_list(out, "not counted", gaps.collect())?;
    write_list(out, "notes", shortened(cost.notes.iter().cloned(), MAX_ROWS).collect())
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
        let at = peak.node.map(|node| format!(", at {}", plain(&inference.label(node))));
        amount(peak.bytes, true) + &at.unwrap_or_default()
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
    total_macs: Option<i64>,
) -> io::Result<()> {
    const HEADING: &str = "multiply-accumulates";
    let work = |macs: Size| match macs.as_int().zip(total_macs) {
        Some((macs, total_macs)) => {
            let count = HumanCount(macs.unsigned_abs()).to_string();
            let share = 100.0 * macs as f64 / total_macs as f64;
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
