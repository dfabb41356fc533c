//! Why nothing is written.

use crate::{
    analysis::gate::Finding,
    diagnostic::{Code, Diagnostic, Severity},
    infer::{Inference, UsageError},
    model::LoadError,
};

pub enum Declined {
    Usage(UsageError),
    /// The model is invalid, refuses the sizes, or has a node that forbids the change.
    Forbidden(Vec<Finding>),
    /// What a node does, or that the result keeps the promise, cannot be shown.
    Undecided(Vec<Finding>),
}

impl Declined {
    /// For errors that are placed at the nodes of `inference`. Their codes tell whether it is undecided.
    pub fn by(inference: &Inference, errors: &[Diagnostic]) -> Self {
        let findings = Finding::all(inference, errors);
        if errors.iter().all(|error| error.code.is_undecided()) {
            Self::Undecided(findings)
        } else {
            Self::Forbidden(findings)
        }
    }

    /// For a model whose inference has errors.
    pub fn invalid(inference: &Inference) -> Self {
        let mut errors = inference.reported();
        errors.retain(Diagnostic::is_error);
        Self::Forbidden(Finding::all(inference, &errors))
    }

    /// For a result that the editor cannot write, or that fails the guard.
    pub fn unverified(why: impl Into<String>) -> Self {
        Self::Undecided(vec![Finding::new(Severity::Error, Code::Unverified, why)])
    }

    /// Puts the warnings about the original first.
    pub(super) fn after(self, warnings: Vec<Finding>) -> Self {
        match self {
            Self::Usage(error) => Self::Usage(error),
            Self::Forbidden(errors) => Self::Forbidden([warnings, errors].concat()),
            Self::Undecided(errors) => Self::Undecided([warnings, errors].concat()),
        }
    }
}

impl From<UsageError> for Declined {
    fn from(error: UsageError) -> Self {
        Self::Usage(error)
    }
}

impl From<LoadError> for Declined {
    fn from(error: LoadError) -> Self {
        Self::Usage(UsageError(error.to_string()))
    }
}
