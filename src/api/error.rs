//! The one error type of the library.

use super::Diagnostic;
use crate::report::terminal::plain;
use itertools::Itertools;
use std::{fmt::Display, io, path::PathBuf};

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model cannot be opened or written.
    #[error("cannot access {}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The bytes are no model, a contract or rules file is at fault, or an argument does not fit.
    #[error("{0}")]
    Usage(String),
    /// The model has errors, or nodes that forbid it, so it cannot be rewritten. Other calls give diagnostics in their result.
    #[error("{}", .0.iter().format("\n"))]
    Invalid(Vec<Diagnostic>),
    /// What a node does, or that the new model keeps the promise, cannot be shown, so none is made.
    #[error("{}", .0.iter().format("\n"))]
    Undecided(Vec<Diagnostic>),
}

impl Error {
    /// The message may quote a model's names, and will likely be printed.
    pub(super) fn usage(message: impl Display) -> Self {
        Self::Usage(plain(&message.to_string()))
    }
}
