//! Text for a terminal.

use crate::{diagnostic::Diagnostic, infer::Inference};
use std::io::{self, Write};

/// Makes control characters visible, so that a name from a model cannot steer the terminal.
pub fn plain(text: &str) -> String {
    let is_hidden =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub fn write_diagnostic(
    out: &mut impl Write,
    inference: &Inference,
    diagnostic: &Diagnostic,
) -> io::Result<()> {
    writeln!(out, "{}[{}]: {}", diagnostic.severity, diagnostic.code.name(), plain(&diagnostic.message))?;
    diagnostic.node.map_or(Ok(()), |node| writeln!(out, "  at {}", plain(&inference.label(node))))
}
