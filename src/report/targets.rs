//! The list of targets, and what `check` tells of each.

use super::{
    gate::human::word,
    terminal::{aligned, counted},
};
use crate::analysis::{
    gate::{TargetSummary, Verdict},
    target::Profile,
};
use itertools::Itertools;
use std::io::{self, Write};

const NOT_MEASURED: &str = "from documentation, not measured";

/// The releases of one runtime share a line.
pub fn write_list(out: &mut impl Write, profiles: &[Profile]) -> io::Result<()> {
    let family = |profile: &Profile| profile.name.split(':').next().unwrap_or_default().to_owned();
    let mut rows = Vec::new();
    for releases in profiles.chunk_by(|a, b| family(a) == family(b)) {
        let (newest, name) = (&releases[0], family(&releases[0]));
        let basis = if newest.source.is_measured() { "measured with" } else { "not measured; read in" };
        let default = if newest.is_default { " (the default)" } else { "" };
        rows.push((name.clone(), format!("{}{default}", newest.title)));
        rows.push((String::new(), format!("  {basis} {}", newest.source.text())));
        if let [_, .., oldest] = releases {
            let from = oldest.name.rsplit(':').next().unwrap_or_default();
            rows.push((
                format!("{name}:VERSION"),
                format!("each earlier release from {from} on, measured likewise"),
            ));
        }
    }
    aligned(rows).iter().try_for_each(|line| writeln!(out, "{line}"))
}

/// `qnn: failed, leaves 1 of 84 nodes to the CPU, and the rest falls into 2 pieces`, and what that rests on.
pub(super) fn lines(summary: &TargetSummary) -> Vec<String> {
    let TargetSummary { name, refused, undecided, .. } = summary;
    let mut parts = vec![word(summary.verdict).to_owned()];
    if let Some(nodes) = summary.nodes.map(|count| counted(count, "node")) {
        match summary.pieces {
            _ if *refused == 0 && *undecided > 0 => {}
            _ if *refused == 0 => {
                let all =
                    if summary.nodes == Some(1) { "its one node".into() } else { format!("all {nodes}") };
                parts.push(match summary.verdict {
                    Verdict::Ok => format!("takes {all}"),
                    _ => format!("would take {all} once the file is mended"),
                });
            }
            Some(0) => parts.push(format!("leaves all of {nodes} to the CPU")),
            Some(pieces) => parts.push(format!(
                "leaves {refused} of {nodes} to the CPU, and the rest falls into {}",
                counted(pieces, "piece")
            )),
            None => parts.push(format!("refuses {refused} of {nodes}")),
        }
        if *undecided > 0 {
            parts.push(format!("nothing is known of {undecided} of {nodes}"));
        }
    }
    let caveat = if summary.measured { String::new() } else { format!(" ({NOT_MEASURED})") };
    let mut lines = vec![format!("{name}: {}{caveat}", parts.join(", "))];
    if !summary.given.is_empty() {
        let limits = summary.given.iter().join(", ");
        lines.push(format!(
            "  given {limits}, which is checked only at the least of each size without a range"
        ));
    }
    lines
}
