//! What a writing command tells once the model is written.

use super::{
    gate::human::{Detail, write_interface},
    json,
    terminal::{aligned, counted, listed, plain},
};
use crate::rewrite::summary::{Change, Computed, Summary};
use itertools::Itertools;
use std::io::{self, Write};

/// The note for external weights that did not go along.
pub const WEIGHTS_LEFT: &str = "the weights are external, and must be put beside the copy";
/// Further operators share a line.
const MAX_OPERATORS: usize = 12;
/// Further lines of one kind are counted.
const MAX_LINES: usize = 4;

pub fn write_json(out: impl Write, summary: &Summary) -> io::Result<()> {
    json::write_versioned(out, summary)
}

pub fn write_human(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    write_changes(out, summary)?;
    let has_changed = summary.operators.values().any(|count| count.before != count.after);
    if has_changed || summary.is_simplified {
        write_table(out, summary)?;
    }
    if let Some(before) = &summary.before {
        writeln!(out, "before:")?;
        write_interface(out, before, Detail::default())?;
        writeln!(out, "after:")?;
    }
    if let Some(checked) = &summary.check {
        write_interface(out, checked, Detail::default())?;
    }
    if summary.is_simplified {
        write_dynamic(out, summary)?;
    }
    for line in &summary.outcome {
        writeln!(out, "{}", plain(line))?;
    }
    let [widened, interface, assumed, others] = notes(summary);
    write_lines(out, "note: ", widened.into_iter())?;
    write_lines(out, "note: ", interface.into_iter())?;
    write_lines(out, "note: ", assumed.into_iter())?;
    others.iter().try_for_each(|note| writeln!(out, "note: {}", plain(note)))
}

/// The notes as sentences, by kind.
pub fn notes(summary: &Summary) -> [Vec<String>; 4] {
    let widened = summary.widened.iter().map(|x| {
        format!("the model now accepts more sizes: only the dead node `{}` needed {}", x.node, x.condition)
    });
    let lists = [
        (&summary.added_inputs, "the part needs further inputs"),
        (&summary.dropped_inputs, "dropped the inputs"),
        (&summary.dropped_outputs, "left out the outputs"),
    ];
    let interface =
        lists.iter().filter(|x| !x.0.is_empty()).map(|(list, note)| format!("{note}: {}", names(list)));
    let assumed = summary.assumptions.iter().map(|text| format!("assumes that {text}"));
    [widened.collect(), interface.collect(), assumed.collect(), summary.notes.clone()]
}

fn names(names: &[String]) -> String {
    listed(names.iter().map(String::as_str))
}

fn write_changes(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let (nodes, others): (Vec<_>, Vec<_>) = summary.changes.iter().partition(|change| change.node.is_some());
    if !nodes.is_empty() || !summary.freed.is_empty() {
        writeln!(out, "changed {}{}", counted(nodes.len(), "node"), if nodes.is_empty() { "" } else { ":" })?;
    }
    let rows = nodes.iter().map(|x| (x.operator.iter().chain(&x.node).join(" "), x.how.join("; ")));
    for line in aligned(rows) {
        writeln!(out, "  {line}")?;
    }
    others.iter().flat_map(|change| &change.how).try_for_each(|how| writeln!(out, "{}", plain(how)))
}

fn write_dynamic(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    match (
        &summary.dynamic_sizes[..],
        summary.computed_operands.is_empty() && summary.constant_work.is_empty(),
    ) {
        ([], true) => {
            writeln!(out, "static: every size is fixed, and every operand that decides a shape is stored")?
        }
        ([], false) => writeln!(out, "every input size is fixed")?,
        (sizes, _) => writeln!(out, "still dynamic: {}; --dim or --shape fixes a size", names(sizes))?,
    }
    let line = |what: &str, group: &Computed| {
        let count = counted(group.nodes.len(), "node");
        format!("{what} at {count}, because {}: {}", group.reason, names(&group.nodes))
    };
    write_lines(out, "  ", summary.computed_operands.iter().map(|group| line("computed shapes", group)))?;
    write_lines(out, "  ", summary.constant_work.iter().map(|group| line("constant work", group)))
}

fn write_table(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let changed =
        summary.operators.iter().filter(|(_, count)| count.before != count.after && summary.is_simplified);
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
