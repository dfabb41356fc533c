//! The result of a check.

use super::{Diagnostic, Independence, TargetResult};
use crate::{
    analysis::gate,
    report::gate::{Named, human, json},
};
use std::{fmt, io};

/// What [`Model::check`](super::Model::check) found. `Display` gives the summary that the command prints.
#[must_use = "a model that fails the check is no `Err`; look at the verdict"]
pub struct Check(pub(crate) Named);

/// The outcome of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// There is no error, and every range and the contract are proved.
    Ok,
    /// Something was neither proved nor refuted.
    Undecided,
    /// The model is invalid, refuses the sizes or breaks the contract.
    Failed,
}

impl From<gate::Verdict> for Verdict {
    fn from(verdict: gate::Verdict) -> Self {
        match verdict {
            gate::Verdict::Ok => Self::Ok,
            gate::Verdict::Undecided => Self::Undecided,
            gate::Verdict::Failed | gate::Verdict::Unusable => Self::Failed,
        }
    }
}

impl Check {
    /// Whether the model passed.
    pub fn verdict(&self) -> Verdict {
        self.0.checked.verdict.into()
    }

    /// The errors and warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.checked.diagnostics.iter().cloned().map(Diagnostic).collect()
    }

    /// What tables ask of the elements of inputs, such as `input_ids < 30522`.
    pub fn value_limits(&self) -> Vec<String> {
        self.0.checked.interface.iter().flat_map(|interface| interface.value_limits.clone()).collect()
    }

    /// What each target that was demanded makes of the model.
    pub fn targets(&self) -> Vec<TargetResult> {
        self.0.checked.targets.iter().map(TargetResult::from).collect()
    }

    /// The answer to each demand on batching and padding.
    pub fn independence(&self) -> Vec<Independence> {
        self.0.checked.independence.iter().map(Independence::from).collect()
    }

    /// Writes what `onnx-shapes check --format json` prints.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        json::write_check(&mut out, self.0.checked.verdict, std::slice::from_ref(&self.0))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| human::write_check(out, &self.0, human::Detail::default()))
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Check").field("verdict", &self.verdict()).finish_non_exhaustive()
    }
}
