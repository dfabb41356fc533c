//! Errors and warnings about a model.

mod code;
mod levels;

pub use code::Code;
pub use levels::Levels;

use crate::symbolic::Cond;
use std::fmt;

/// Whether a diagnostic fails the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Worth a look, but the model may well run.
    Warning,
    /// The model is invalid, or refuses the sizes.
    Error,
}

crate::base::index::index_type! {
    /// The number of a node in an inferred graph. A function's nodes get one for each call.
    NodeId
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub node: Option<NodeId>,
    /// The message may quote names from the model, so whatever shows it must escape it.
    pub message: String,
    /// What would have to hold, where that is a formula which earlier requirements rule out.
    pub condition: Option<Cond>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, node: None, message: message.into(), condition: None }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn at(self, node: impl Into<Option<NodeId>>) -> Self {
        Self { node: node.into(), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}
