//! What `--allow` and `--deny` do to a diagnostic.
//!
//! The flags change what is shown and the exit code, and never what is inferred or proved.

use super::{Code, Severity};
use itertools::Itertools;

/// The codes that the caller has silenced, and those that fail the model. Denying wins.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    allowed: Vec<Code>,
    denied: Vec<Code>,
}

impl Levels {
    pub fn allowing(code: Code) -> Self {
        Self { allowed: vec![code], denied: Vec::new() }
    }

    /// Takes a code, or several with commas between them. The error is for people.
    pub fn allow(&mut self, names: &str) -> Result<(), String> {
        for code in codes(names)? {
            if !code.can_be_allowed() {
                return Err(format!(
                    "`{}` cannot be allowed, since nothing is proved past it; \
                     only warnings and errors of the schema can",
                    code.name()
                ));
            }
            self.allowed.push(code);
        }
        Ok(())
    }

    /// Takes the same as [`Self::allow`].
    pub fn deny(&mut self, names: &str) -> Result<(), String> {
        codes(names).map(|codes| self.denied.extend(codes))
    }

    pub fn allows(&self, code: Code) -> bool {
        self.allowed.contains(&code) && !self.denies(code)
    }

    pub fn denies(&self, code: Code) -> bool {
        self.denied.contains(&code)
    }

    pub fn denies_any(&self) -> bool {
        !self.denied.is_empty()
    }

    /// `None` if the diagnostic is silenced.
    pub fn severity(&self, code: Code, usual: Severity) -> Option<Severity> {
        if self.denies(code) {
            return Some(Severity::Error);
        }
        let can_be_lifted = usual == Severity::Warning
            || code.is_of_schema()
            || matches!(code, Code::MissingSize | Code::TargetDynamic | Code::NanWeight);
        if can_be_lifted && self.allowed.contains(&code) { None } else { Some(usual) }
    }
}

fn codes(names: &str) -> Result<Vec<Code>, String> {
    let code = |typed: &str| {
        let name = typed.trim().to_lowercase().replace('_', "-");
        Code::ALL.iter().copied().find(|code| code.name() == name).ok_or_else(|| {
            let distance = |known: &&str| (!known.contains(&name), strsim::levenshtein(&name, known));
            let nearest = Code::ALL.iter().map(|code| code.name()).sorted_by_key(distance).take(3);
            format!("there is no code `{}`; nearest: `{}`", typed.trim(), nearest.format("`, `"))
        })
    };
    names.split(',').map(code).collect()
}

impl Code {
    /// Whether only ONNX Runtime's kernels on the CPU refuse such a model. The standard has no part in it.
    pub fn is_of_cpu_kernel(self) -> bool {
        matches!(self, Self::NoKernel | Self::KernelRefuses)
    }

    /// Whether the code is about what a loader or a kernel refuses. Inference goes on past such a fault.
    pub fn is_of_schema(self) -> bool {
        use Code::*;
        self.is_of_cpu_kernel()
            || matches!(
                self,
                ExternalData
                    | IrVersion
                    | MissingImport
                    | SchemaOperator
                    | SchemaAttribute
                    | SchemaArity
                    | SchemaDtype
                    | SchemaShape
                    | DeclaredDtype
                    | MissingType
                    | DuplicateName
                    | MalformedTensor
                    | MalformedGraph
                    | UnloadableSubgraph
                    | RuntimeOperator
                    | NewerOpset
                    | UnknownOperator
            )
    }

    /// Whether an error of this kind leaves a question open, where others answer it with no.
    pub fn is_undecided(self) -> bool {
        matches!(self, Self::Undecided | Self::Incomplete | Self::CannotFree | Self::Unverified)
    }

    /// Whether it names a node that keeps a command from writing a model.
    pub fn is_obstacle(self) -> bool {
        matches!(self, Self::MixedSamples | Self::StoredSize | Self::CannotFree | Self::CannotConvert)
    }

    fn can_be_allowed(self) -> bool {
        use Code::*;
        !matches!(
            self,
            ShapeMismatch
                | RankMismatch
                | DtypeMismatch
                | IndexOutOfRange
                | BadAxis
                | BadAttribute
                | BadValue
                | BadArity
                | Cycle
                | UndefinedName
                | RedefinedName
                | RecursiveFunction
                | InputMismatch
                | NoSizeFits
                | Undecided
                | Incomplete
                | Unusable
                | TargetRefuses
                | TargetLimit
                | Unverified
                | CannotConvert
        )
    }
}
