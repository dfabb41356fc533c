//! Arithmetic, weights and memory.

use super::{Diagnostic, Error, Model, Options, Report, Size, Verdict};
use crate::{
    analysis::cost::{self, Fit, Outcome},
    infer,
    report::cost::{write_fit, write_human, write_json},
    symbolic,
};
use std::{fmt, io};

/// The memory that [`Model::cost`] holds a run against. By default there is no limit.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Budget {
    memory: Option<i64>,
    solve: Option<String>,
}

impl Budget {
    /// Tells whether weights, inputs, outputs and activations fit in so many bytes, like `--memory`.
    pub fn memory(self, bytes: i64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Finds the largest value of this size that fits, like `--solve`.
    pub fn solve(self, size: &str) -> Self {
        Self { solve: Some(size.into()), ..self }
    }

    /// Reads an amount such as `8GiB`, `1.5GB` or `4096`.
    pub fn parse_bytes(text: &str) -> Result<i64, Error> {
        let bytes = parse_size::parse_size(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
        bytes.ok_or_else(|| Error::usage("expected a number of bytes, such as 8GiB, 1.5GB or 4096"))
    }
}

/// What [`Model::cost`] counted. `Display` gives the summary that the command prints.
pub struct Cost {
    report: Report,
    fit: Option<Fit>,
}

impl Model {
    /// Counts what a run takes. A model with errors gives [`Error::Invalid`].
    pub fn cost(&self, options: &Options, budget: &Budget) -> Result<Cost, Error> {
        if budget.solve.is_some() && budget.memory.is_none() {
            return Err(Error::usage("a size can only be solved for with a limit on the memory"));
        }
        self.run(|arena| {
            let options = infer::Options { count_work: true, ..options.read()? };
            let inference = infer::infer(&self.file, &options).map_err(|error| self.blame(error))?;
            if inference.has_errors() {
                return Err(Error::Invalid(Diagnostic::all(&inference)));
            }
            let fit =
                budget.memory.map(|bytes| cost::fit(&inference, &options, bytes, budget.solve.as_deref()));
            let fit = fit.transpose().map_err(|error| self.blame(error))?;
            Ok(Cost { report: Report { inference, arena: arena.clone(), model: self.name.clone() }, fit })
        })
    }
}

impl Cost {
    /// Each total by its key in the JSON: `macs`, `parameters`, `peak_activation_bytes` and more.
    /// One of which a part could not be counted is unknown.
    pub fn totals(&self) -> Vec<(&'static str, Size)> {
        self.report.read(|inference| {
            let size = |total: &cost::Total| {
                let largest = total.largest_of.iter().copied().reduce(symbolic::Size::max);
                largest
                    .filter(|_| total.is_whole())
                    .map_or(Size::Unknown, |x| Size::of(x, &self.report.arena))
            };
            cost::cost(inference).totals().map(|(name, total)| (name, size(total))).into()
        })
    }

    /// Whether a run fits in the budget's memory. Without a limit it does.
    pub fn verdict(&self) -> Verdict {
        match self.fit.as_ref().map(|fit| &fit.outcome) {
            Some(Outcome::TooLarge) => Verdict::Failed,
            Some(Outcome::Undecided(_)) => Verdict::Undecided,
            _ => Verdict::Ok,
        }
    }

    /// The largest value that fits, of the size that was solved for.
    pub fn largest(&self) -> Option<i64> {
        if let Outcome::Largest(value, _) = self.fit.as_ref()?.outcome { Some(value) } else { None }
    }

    /// The warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.report.diagnostics()
    }

    /// Writes what `onnx-shapes cost --format json` prints.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        let json = self.report.read(|inference| {
            let mut json = Vec::new();
            write_json(&mut json, inference, &cost::cost(inference), self.fit.as_ref()).map(|()| json)
        });
        out.write_all(&json?)
    }

    /// Writes the summary with its colours.
    pub(crate) fn write_styled(&self, out: &mut Vec<u8>) -> io::Result<()> {
        self.report.read(|inference| match &self.fit {
            Some(fit) => write_fit(out, inference, fit),
            None => write_human(out, inference, &cost::brief_cost(inference)),
        })
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| self.write_styled(out))
    }
}

impl fmt::Debug for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cost").field("verdict", &self.verdict()).finish_non_exhaustive()
    }
}
