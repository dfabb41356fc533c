//! Errors and warnings about a model.

use crate::{analysis::gate::Finding, infer::Inference, report::terminal::write_finding};
use std::fmt;

/// An error or a warning. `Display` gives the whole text, with operands and hints, as the command prints it.
#[derive(Clone)]
pub struct Diagnostic(pub(crate) Finding);

/// Whether a diagnostic fails the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// Worth a look, but the model may well run.
    Warning,
    /// The model is invalid, refuses the sizes or breaks the contract.
    Error,
}

impl Diagnostic {
    pub(super) fn all(inference: &Inference) -> Vec<Self> {
        Finding::all(inference, &inference.reported()).into_iter().map(Self).collect()
    }

    /// Whether the diagnostic fails the model.
    pub fn severity(&self) -> Severity {
        if self.0.is_error() { Severity::Error } else { Severity::Warning }
    }

    /// The kind, such as `shape-mismatch`. Codes are stable, and more may come.
    pub fn code(&self) -> &'static str {
        self.0.code.name()
    }

    /// One line for people, whose wording may change. Names from the model are not escaped.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether [`Model::fix`](super::Model::fix) writes a model without it. Only those of a check are marked.
    pub fn is_fixable(&self) -> bool {
        self.0.fixable
    }

    /// The node that it is about.
    pub fn node(&self) -> Option<&str> {
        self.0.node.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        super::show(f, |out| write_finding(out, &self.0, None))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Diagnostic");
        fields.field("code", &self.code()).field("message", &self.message()).finish_non_exhaustive()
    }
}
