//! A contract as TOML.

use crate::analysis::gate::Contract;
use itertools::Itertools;
use std::io::{self, Write};

/// A TOML string in which a terminal finds nothing to act on.
fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if crate::report::terminal::plain(&c.to_string()).chars().count() > 1 => {
            format!("\\u{:04X}", u32::from(c))
        }
        _ => c.into(),
    };
    format!("\"{}\"", text.chars().map(escaped).join(""))
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare { name.into() } else { quoted(name) }
}

pub fn write(out: &mut impl Write, contract: &Contract) -> io::Result<()> {
    writeln!(out, "format = {}", contract.format)?;
    for (table, terms) in [("inputs", &contract.inputs), ("outputs", &contract.outputs)] {
        writeln!(out, "\n[{table}]")?;
        terms
            .iter()
            .try_for_each(|term| writeln!(out, "{} = {}", key(&term.name), quoted(&term.ty.to_string())))?;
    }
    if !contract.counts.is_empty() {
        writeln!(out, "\n[counts]  # how many names each `*` stands for")?;
    }
    contract.counts.iter().try_for_each(|(name, count)| writeln!(out, "{} = {count}", key(name)))?;
    if !contract.ranges.is_empty() {
        writeln!(out, "\n[sizes]  # the model must accept all of these")?;
    }
    contract.ranges.iter().try_for_each(|(name, values)| writeln!(out, "{} = \"{values}\"", key(name)))?;
    match &contract.narrowing.iter().map(|cond| quoted(&cond.to_string())).collect_vec()[..] {
        [] => {}
        [only] => writeln!(out, "where = [{only}]")?,
        several => writeln!(out, "where = [\n    {},\n]", several.join(",\n    "))?,
    }
    contract.remark.iter().try_for_each(|remark| writeln!(out, "\n# {remark}"))
}
