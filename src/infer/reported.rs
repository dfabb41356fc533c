//! The diagnostics as people get them. Analyses read [`Inference::diagnostics`], which no flag changes.

use super::{Inference, loader, validate::validate};
use crate::diagnostic::{Code, Diagnostic, Severity};
use foldhash::HashSet;

impl Inference {
    /// What every command but `check` shows. An invalid schema is a warning, unless it is denied.
    pub fn reported(&self) -> Vec<Diagnostic> {
        // These say nothing about shapes, and would only be in the way.
        let is_for_check = |x: &Diagnostic| {
            let is_formality = matches!(x.code, Code::MissingType | Code::NoKernel | Code::NewerOpset);
            (is_formality && !x.is_error()) || (x.code == Code::DeclaredDtype && self.options.ignore_declared)
        };
        let mut refusals = self.refusals();
        refusals.retain(|x| !is_for_check(x) || self.options.levels.denies(x.code));
        refusals.iter_mut().for_each(|x| x.severity = Severity::Warning);
        self.merged(refusals)
    }

    /// What `check` shows. What both `onnx.checker` and ONNX Runtime refuse is an error.
    pub fn reported_by_check(&self) -> Vec<Diagnostic> {
        let subgraphs = loader::unloadable_subgraphs(self);
        let refused: HashSet<_> = subgraphs.iter().map(|x| x.node).collect();
        let mut all = self.merged([self.refusals(), subgraphs].concat());
        all.retain(|x| x.code != Code::InvalidBranch || !refused.contains(&x.node));
        all.iter_mut().filter(|x| x.code == Code::ExternalData).for_each(|x| x.severity = Severity::Error);
        all
    }

    /// Whether [`Self::reported`] has an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
            || (self.options.levels.denies_any() && self.reported().iter().any(Diagnostic::is_error))
    }

    fn refusals(&self) -> Vec<Diagnostic> {
        self.refusals.get_or_init(|| validate(self)).diagnostics(&self.options.levels)
    }

    /// The refusals and then the walk's diagnostics, after `--allow` and `--deny`.
    fn merged(&self, refusals: Vec<Diagnostic>) -> Vec<Diagnostic> {
        // Both see a wrong dtype in a declaration. The walk's word stands where it is an error.
        let is_stale = |x: &&Diagnostic| x.code == Code::DeclaredMismatch;
        let failed: HashSet<_> =
            self.diagnostics.iter().filter(is_stale).filter(|x| x.is_error()).map(|x| x.node).collect();
        let mistyped = self.refusals.get().map(|all| all.nodes_with(Code::DeclaredDtype)).unwrap_or_default();
        let refusals =
            refusals.into_iter().filter(|x| x.code != Code::DeclaredDtype || !failed.contains(&x.node));
        let walked =
            self.diagnostics.iter().filter(|x| !is_stale(x) || x.is_error() || !mistyped.contains(&x.node));
        let level = |found: Diagnostic| {
            Some(Diagnostic { severity: self.options.levels.severity(found.code, found.severity)?, ..found })
        };
        refusals.chain(walked.cloned()).filter_map(level).collect()
    }
}
