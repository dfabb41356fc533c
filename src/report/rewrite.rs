//! What `simplify` and `cut` tell once the model is written.

use super::{
    json,
    terminal::{aligned, counted, listed, plain},
};
use crate::rewrite::summary::{Change, Summary};
use itertools::Itertools;
use std::io::{self, Write};

/// The note for external weights that did not go along.
pub const WEIGHTS_LEFT: &str = "the weights are external, and must be put beside the copy";
/// Further operators share a line.
const MAX_OPERATORS: usize = 12;
/// Further lines of one kind are counted.
const MAX_LINES: usize = 4;
const MAX_PORTS: usize = 12;

pub fn write_json(out: impl Write, summary: &Summary) -> io::Result<()> {
    json::write_versioned(out, summary)
}

pub fn write_human(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    write_table(out, summary)?;
    if summary.interface.is_empty() { write_dynamic(out, summary) } else { write_interface(out, summary) }?;
    let widened = summary.widened.iter().map(|x| {
        format!("the model now accepts more sizes: only the dead node `{}` needed {}", x.node, x.condition)
    });
    write_lines(out, "note: ", widened)?;
    if !summary.valid_only_for.is_empty() {
        let given = plain(&summary.valid_only_for.join(", "));
        writeln!(
            out,
            "note: the file cannot record it, but the results are the original's only for {given}"
        )?;
    }
    for (list, note) in [
        (&summary.added_inputs, "the part needs further inputs"),
        (&summary.dropped_inputs, "dropped the inputs"),
        (&summary.dropped_outputs, "left out the outputs that do not come after the cut"),
    ] {
        if !list.is_empty() {
            writeln!(out, "note: {note}: {}", names(list))?;
        }
    }
    let assumed =
        summary.assumptions.iter().map(|x| format!("assumes that {x}, which holds for sizes under 10^9"));
    write_lines(out, "note: ", assumed)?;
    write_lines(out, "note: ", summary.notes.iter().cloned())
}

fn names(names: &[String]) -> String {
    listed(names.iter().map(String::as_str))
}

fn write_interface(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let ports = summary
        .interface
        .iter()
        .map(|port| (format!("{:6}  {}", port.side, plain(&port.name)), plain(&port.r#type)));
    let lines = aligned(ports);
    lines.iter().take(MAX_PORTS).try_for_each(|line| writeln!(out, "{line}"))?;
    write_count(out, "", lines.len().saturating_sub(MAX_PORTS))
}

fn write_dynamic(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    match (&summary.dynamic_sizes[..], summary.computed_operands.is_empty()) {
        ([], true) => {
            writeln!(out, "static: every size is fixed, and every operand that decides a shape is stored")?
        }
        ([], false) => writeln!(out, "every input size is fixed")?,
        (sizes, _) => writeln!(out, "still dynamic: {}; --dim or --shape fixes a size", names(sizes))?,
    }
    let computed = summary.computed_operands.iter().map(|group| {
        format!(
            "computed shapes at {}, because {}: {}",
            counted(group.nodes.len(), "node"),
            group.reason,
            names(&group.nodes)
        )
    });
    write_lines(out, "  ", computed)
}

fn write_table(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let changed = summary
        .operators
        .iter()
        .filter(|(_, count)| count.before != count.after && summary.interface.is_empty());
    let changed = changed
        .sorted_by_key(|(_, count)| std::cmp::Reverse(count.before.abs_diff(count.after)))
        .collect_vec();
    let (shown, rest) = changed.split_at(changed.len().min(MAX_OPERATORS));
    let mut rows = vec![("nodes".to_owned(), summary.nodes)];
    rows.extend(shown.iter().map(|&(name, &count)| (format!("  {}", plain(name)), count)));
    if !rest.is_empty() {
        let (before, after) =
            rest.iter().fold((0, 0), |(a, b), (_, count)| (a + count.before, b + count.after));
        rows.push((format!("  {} more", rest.len()), Change { before, after }));
    }
    rows.push(("bytes".into(), summary.bytes));
    rows.extend(
        (summary.external_bytes.before > 0).then(|| ("external bytes".into(), summary.external_bytes)),
    );
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let digits = rows.iter().map(|(_, x)| x.before.max(x.after).to_string().len()).max().unwrap_or(0).max(6);
    writeln!(out, "{:width$}  {:>digits$}  {:>digits$}", "", "before", "after")?;
    rows.iter()
        .try_for_each(|(name, x)| writeln!(out, "{name:width$}  {:>digits$}  {:>digits$}", x.before, x.after))
}

fn write_lines(out: &mut impl Write, lead: &str, mut lines: impl Iterator<Item = String>) -> io::Result<()> {
    lines.by_ref().take(MAX_LINES).try_for_each(|line| writeln!(out, "{lead}{}", plain(&line)))?;
    write_count(out, lead, lines.count())
}

fn write_count(out: &mut impl Write, lead: &str, left_out: usize) -> io::Result<()> {
    match left_out {
        0 => Ok(()),
        more => writeln!(out, "{lead}and {more} more, which --format json lists"),
    }
}
