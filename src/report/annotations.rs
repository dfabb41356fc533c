//! Writes annotations for GitHub Actions, within the number that it shows.

use super::terminal::plain;
use crate::diagnostic::Severity;
use itertools::Itertools;
use std::io::{self, Write};

/// GitHub keeps this many annotations of each level for a step, and drops the rest without a word.
const MAX_PER_LEVEL: usize = 10;
/// With these, a summary stays below the 64 KiB that an annotation holds.
const MAX_SUMMARY_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 240;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

pub struct Annotation {
    pub level: Level,
    pub file: String,
    pub line: Option<usize>,
    pub title: &'static str,
    pub text: String,
}

impl From<Severity> for Level {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Error,
            Severity::Warning => Self::Warning,
        }
    }
}

/// The most important come first in `all`. Where a level has too many, its last annotation lists the rest.
///
/// Every name is inside a command, so none can start a line and become a command itself.
pub fn write(out: &mut impl Write, all: &[Annotation]) -> io::Result<()> {
    for (level, command) in [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Notice, "notice")]
    {
        let own = all.iter().filter(|x| x.level == level).collect_vec();
        let (shown, rest) =
            own.split_at(if own.len() > MAX_PER_LEVEL { MAX_PER_LEVEL - 1 } else { own.len() });
        for Annotation { file, line, title, text, .. } in shown {
            let line = line.map(|line| format!(",line={line}")).unwrap_or_default();
            writeln!(
                out,
                "::{command} file={}{line},title={title}::{}",
                escape_property(file),
                escape_text(text)
            )?;
        }
        if !rest.is_empty() {
            writeln!(
                out,
                "::{command} title={} more {command}s::{}",
                rest.len(),
                escape_text(&summary(rest))
            )?;
        }
    }
    Ok(())
}

fn summary(rest: &[&Annotation]) -> String {
    let line = |x: &&Annotation| -> String {
        let start = x.text.lines().take(2).join("; ");
        format!("{}: {}: {start}", plain(&x.file), x.title).chars().take(MAX_LINE_CHARS).collect()
    };
    let mut lines = rest.iter().take(MAX_SUMMARY_LINES).map(line).collect_vec();
    if rest.len() > MAX_SUMMARY_LINES {
        lines.push(format!("and {} more, which `--format json` has", rest.len() - MAX_SUMMARY_LINES));
    }
    lines.join("\n")
}

fn escape_text(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_text(&plain(text)).replace(':', "%3A").replace(',', "%2C")
}
