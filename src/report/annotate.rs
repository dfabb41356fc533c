//! What `annotate` tells people once the model is written.

use super::terminal::{counted, listed, plain};
use crate::rewrite::annotate::Annotation;
use std::io::{self, Write};

/// Assumptions that are told before the rest is left out.
const MAX_ASSUMPTIONS: usize = 3;

pub fn write_summary(out: &mut impl Write, annotation: &Annotation) -> io::Result<()> {
    let (inference, coverage) = (&annotation.inference, &annotation.coverage);
    let all = counted(coverage.inferred + coverage.incomplete.len() + coverage.withheld, "tensor");
    if coverage.incomplete.is_empty() && coverage.withheld == 0 {
        writeln!(out, "stored the types of {all}")?;
    } else {
        writeln!(out, "stored the whole types of {} of {all}", coverage.inferred)?;
    }
    for note in &annotation.notes {
        writeln!(out, "note: {}", plain(note))?;
    }
    if !coverage.incomplete.is_empty() {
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
    for assumption in inference.assumptions.iter().take(MAX_ASSUMPTIONS) {
        writeln!(out, "note: the types assume that {}", plain(&assumption.text))?;
    }
    if let Some(more @ 1..) = inference.assumptions.len().checked_sub(MAX_ASSUMPTIONS) {
        writeln!(out, "note: `onnx-shapes infer` lists {}", counted(more, "more assumption"))?;
    }
    Ok(())
}
