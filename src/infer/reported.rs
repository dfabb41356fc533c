//! The diagnostics as people get them. Analyses read [`Inference::diagnostics`], which no flag changes.

use super::Inference;
use crate::diagnostic::Diagnostic;

impl Inference {
    /// What every command but `check` shows, after `--allow` and `--deny`.
    pub fn reported(&self) -> Vec<Diagnostic> {
        let level = |found: Diagnostic| {
            Some(Diagnostic { severity: self.levels.severity(found.code, found.severity)?, ..found })
        };
        self.diagnostics.iter().cloned().filter_map(level).collect()
    }

    /// Whether [`Self::reported`] has an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
            || (self.levels.denies_any() && self.reported().iter().any(Diagnostic::is_error))
    }
}
