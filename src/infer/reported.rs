//! The diagnostics as people get them. Analyses read [`Inference::diagnostics`], which no flag changes.

use super::{
    Inference, loader, missing_weights,
    validate::{Refusals, validate},
};
use crate::diagnostic::{Code, Diagnostic, Severity};
use foldhash::HashSet;

impl Inference {
    /// What every command but `check` shows. What a loader or a kernel refuses is a warning, unless it is denied.
    pub fn reported(&self) -> Vec<Diagnostic> {
        let mut refusals = self.refusals().diagnostics.clone();
        // These refusals say nothing about shapes, and would only be in the way.
        let is_noise = |x: &Diagnostic| match x.code {
            Code::MissingType => !x.is_error(),
            Code::DeclaredDtype => self.options.ignore_declared,
            _ => false,
        };
        refusals.retain(|x| !is_noise(x) || self.options.levels.denies(x.code));
        for refusal in &mut refusals {
            refusal.severity = Severity::Warning;
        }
        if self.options.levels.denies(Code::MissingWeights) || missing_weights::may_hide_shapes(&self.model) {
            refusals.extend(missing_weights::warning(&self.model));
        }
        self.merged(refusals)
    }

    /// What `check` shows. It has an error exactly if ONNX Runtime is known to refuse the model, on loading or
    /// on every run, or if an output contradicts its declaration. [`Code::is_of_cpu_kernel`] tells the errors
    /// that another execution provider need not share.
    pub fn reported_by_check(&self) -> Vec<Diagnostic> {
        let mut refusals = self.refusals().diagnostics.clone();
        let refused: HashSet<_> = refusals.iter().filter(|x| x.is_error()).map(|x| x.node).collect();
        let of_loader = loader::refusals(self);
        refusals.extend(of_loader.into_iter().filter(|x| !refused.contains(&x.node)));
        let is_about_node = |x: &&Diagnostic| {
            matches!(x.code, Code::UnloadableSubgraph | Code::KernelRefuses | Code::SchemaShape)
        };
        let refused: HashSet<_> = refusals.iter().filter(is_about_node).map(|x| x.node).collect();
        refusals.extend(missing_weights::warning(&self.model));
        let mut all = self.merged(refusals);
        all.retain(|x| x.code != Code::InvalidBranch || !refused.contains(&x.node));
        all.iter_mut().filter(|x| x.code == Code::ExternalData).for_each(|x| x.severity = Severity::Error);
        all
    }

    /// Whether [`Self::reported`] has an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
            || (self.options.levels.denies_any() && self.reported().iter().any(Diagnostic::is_error))
    }

    fn refusals(&self) -> &Refusals {
        self.refusals.get_or_init(|| validate(self))
    }

    /// The refusals and then the walk's diagnostics, each fault once, after `--allow` and `--deny`.
    fn merged(&self, mut refusals: Vec<Diagnostic>) -> Vec<Diagnostic> {
        // Both see a wrong dtype in a declaration. The walk's diagnostic stands where it is an error.
        let contradicted =
            self.diagnostics.iter().filter(|x| x.code == Code::DeclaredMismatch && x.is_error());
        let contradicted: HashSet<_> = contradicted.map(|x| x.node).collect();
        refusals.retain(|x| x.code != Code::DeclaredDtype || !contradicted.contains(&x.node));
        let mistyped = self.refusals().nodes_with(Code::DeclaredDtype);
        let refused: HashSet<_> = refusals.iter().map(|x| (x.code, x.node)).collect();
        let is_repeat = |x: &Diagnostic| match x.code {
            Code::DeclaredMismatch => !x.is_error() && mistyped.contains(&x.node),
            Code::KernelRefuses => true,
            Code::UnknownOperator | Code::NewerOpset => refused.contains(&(x.code, x.node)),
            _ => false,
        };
        let walked = self.diagnostics.iter().filter(|x| !is_repeat(x)).cloned();
        let with_level = |found: Diagnostic| {
            Some(Diagnostic { severity: self.options.levels.severity(found.code, found.severity)?, ..found })
        };
        refusals.into_iter().chain(walked).filter_map(with_level).collect()
    }
}
