//! What `annotate` tells people once the model is written.

use super::terminal::{counted, plain};
use crate::rewrite::annotate::Annotation;
use itertools::Itertools;
use std::io::{self, Write};

/// Names that a note lists before it leaves out the rest.
const MAX_NAMES: usize = 3;

/// `unchecked` are the files of external data that the copy may not find.
pub fn write_summary(out: &mut impl Write, annotation: &Annotation, unchecked: &[String]) -> io::Result<()> {
    let (inference, coverage) = (&annotation.inference, &annotation.coverage);
    let all = counted(coverage.inferred + coverage.incomplete.len(), "tensor");
    if coverage.incomplete.is_empty() {
        writeln!(out, "stored the types of {all}")?;
    } else {
        writeln!(out, "stored the whole types of {} of {all}", coverage.inferred)?;
        let names = listed(coverage.incomplete.iter().map(|&value| inference.name(value)));
        writeln!(out, "note: not fully inferred: {names}; `onnx-shapes explain` tells why")?;
    }
    if coverage.kept > 0 {
        writeln!(
            out,
            "note: for {} of them, the gaps are filled from what the file declares",
            coverage.kept
        )?;
    }
    if annotation.narrowed().next().is_some() {
        let names = listed(annotation.narrowed().map(|symbol| symbol.name()));
        writeln!(out, "note: a model cannot record a range, and the types hold only in that of {names}")?;
    }
    for assumption in inference.assumptions.iter().take(MAX_NAMES) {
        writeln!(out, "note: the types assume that {}", plain(&assumption.text))?;
    }
    if let Some(more @ 1..) = inference.assumptions.len().checked_sub(MAX_NAMES) {
        writeln!(out, "note: `onnx-shapes infer` lists {}", counted(more, "more assumption"))?;
    }
    if !unchecked.is_empty() {
        let names = listed(unchecked.iter().map(String::as_str));
        writeln!(out, "note: the weights are external, and must be put beside the copy: {names}")?;
    }
    Ok(())
}

fn listed<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = names.by_ref().take(MAX_NAMES).map(|name| format!("`{}`", plain(name))).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
