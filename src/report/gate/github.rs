//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Named, alike, annotation, human, place};
use crate::{analysis::gate::Verdict, report::terminal::plain};
use itertools::Itertools;
use std::io::{self, Write};

pub(in crate::report) fn escape_text(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub(in crate::report) fn escape_property(text: &str) -> String {
    escape_text(&plain(text)).replace(':', "%3A").replace(',', "%2C")
}

/// Every name is inside a command, so none can start a line and become a command itself.
pub fn write(out: &mut impl Write, models: &[Named], detail: human::Detail) -> io::Result<()> {
    for model in models {
        let checked = &model.checked;
        for finding in &alike::findings(&checked.diagnostics, detail.verbose) {
            let (file, line) = place(model, finding);
            let (file, line) =
                (escape_property(file), line.map(|line| format!(",line={line}")).unwrap_or_default());
            let text = escape_text(&annotation(model, finding));
            writeln!(out, "::{} file={file}{line},title={}::{text}", finding.severity, finding.code.name())?;
        }
        if checked.verdict == Verdict::Ok {
            let headline = format!("{}{}", human::word(checked.verdict), human::tally(checked, detail));
            let rows = human::sizes(checked, detail)
                .into_iter()
                .map(|(label, text)| plain(&format!("{label} {text}")));
            let text = escape_text(&[headline].into_iter().chain(rows).join("\n"));
            writeln!(out, "::notice file={},title=onnx-shapes::{text}", escape_property(&model.file))?;
        }
    }
    human::write_summary(out, models)
}
