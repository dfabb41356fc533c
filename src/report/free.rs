//! What `free` tells once the model is written.

use super::{
    gate::human::{Detail, write_interface},
    json,
    terminal::{aligned, counted, plain},
};
use crate::rewrite::free::Summary;
use itertools::Itertools;
use std::io::{self, Write};

pub fn write_json(out: impl Write, summary: &Summary) -> io::Result<()> {
    json::write_versioned(out, summary)
}

pub fn write_human(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let (nodes, outputs): (Vec<_>, Vec<_>) = summary.changes.iter().partition(|change| change.node.is_some());
    writeln!(out, "changed {}{}", counted(nodes.len(), "node"), if nodes.is_empty() { "" } else { ":" })?;
    let rows = nodes.iter().map(|x| (x.operator.iter().chain(&x.node).join(" "), x.how.join("; ")));
    aligned(rows).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
    outputs.iter().flat_map(|change| &change.how).try_for_each(|how| writeln!(out, "{}", plain(how)))?;
    writeln!(
        out,
        "the new model has {}, and the original had {}:",
        counted(summary.nodes.after as usize, "node"),
        summary.nodes.before
    )?;
    summary.checked.iter().try_for_each(|checked| write_interface(out, checked, Detail::default()))?;
    let (batch, others): (Vec<_>, Vec<_>) = summary.freed.iter().partition(|freed| freed.is_batch);
    if !others.is_empty() {
        let sizes = others.iter().map(|freed| format!("{} = {}", freed.name, freed.size)).join(", ");
        writeln!(
            out,
            "the results are the original's at {sizes}; at other sizes there is nothing to compare them with"
        )?;
    }
    for freed in batch {
        writeln!(
            out,
            "each sample gets the result that it got from the original at {} = {}",
            freed.name, freed.size
        )?;
    }
    summary.notes.iter().try_for_each(|note| writeln!(out, "note: {}", plain(note)))
}
