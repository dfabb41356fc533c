//! Which of the faults that `check` finds in a file a given reader of it minds.

use super::{Inference, validate::Loaders};
use crate::diagnostic::{Code, Diagnostic, Severity};

#[derive(Clone, Copy)]
pub enum Reader {
    /// The newest ONNX Runtime on the CPU, for which [`Inference::reported_by_check`] is made.
    NewestRuntime,
    /// A release of it on the CPU, whose kernels and opsets a profile tells.
    RuntimeRelease,
    /// ONNX Runtime with another provider's kernels.
    Provider,
    /// `onnx.checker`.
    Checker,
    /// A reader of its own, which is taken to refuse what both the checker and the runtime do.
    Other,
}

impl Inference {
    /// The severity that one of [`Self::reported_by_check`] has for this reader. `None` if it is no matter there.
    pub fn severity_for(&self, reader: Reader, found: &Diagnostic) -> Option<Severity> {
        let by = self.refusals.get().and_then(|all| all.loaders.get(&found.message)).copied();
        let is_of_newest = matches!(found.code, Code::NoKernel | Code::NewerOpset);
        match reader {
            Reader::RuntimeRelease if is_of_newest => None,
            Reader::NewestRuntime | Reader::RuntimeRelease => Some(found.severity),
            _ if found.code.is_of_cpu_kernel() => None,
            Reader::Checker | Reader::Other if is_of_newest && by.is_some() => None,
            Reader::Checker if by == Some(Loaders::CHECKER) => Some(Severity::Error),
            Reader::Checker | Reader::Other if by == Some(Loaders::RUNTIME) => Some(Severity::Warning),
            _ => Some(found.severity),
        }
    }
}
