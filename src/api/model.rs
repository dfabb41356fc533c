//! A model, and the three things that can be done with it.

use super::{Annotated, Check, Demands, Diagnostic, Error, Options, Report, output::Output};
use crate::{
    analysis::gate::{self, Contract},
    base::limits::STACK_BYTES,
    infer::{UsageError, infer},
    model::{LoadError, ModelFile},
    report::gate::Named,
    rewrite::annotate::annotate,
    symbolic::Arena,
};
use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

/// An ONNX model. Its weights are not read, and files of external data may be absent.
pub struct Model {
    /// For messages.
    name: String,
    pub(super) path: Option<PathBuf>,
    pub(super) file: Arc<ModelFile>,
}

impl Model {
    /// Maps a file into memory. It must not be changed in place while the model or a [`Report`] lives.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Ok(Self { path: Some(path.into()), ..Self::load(path, || ModelFile::open(path))? })
    }

    /// Takes the contents of an `.onnx` file, without copying them.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self, Error> {
        Self::load(Path::new("<bytes>"), || ModelFile::from_bytes(bytes::Bytes::from_owner(bytes)))
    }

    /// Infers every tensor. A fault in the model is no `Err`, but one of [`Report::diagnostics`].
    pub fn infer(&self, options: &Options) -> Result<Report, Error> {
        self.run(|arena| {
            let inference = infer(&self.file, &options.read()?).map_err(|error| self.blame(error))?;
            Ok(Report { inference, arena: arena.clone() })
        })
    }

    /// Looks for errors, and proves the ranges and the contract. See [`Check::verdict`] for the outcome.
    pub fn check(&self, options: &Options, demands: &Demands) -> Result<Check, Error> {
        let &Demands { ref contract, complete, deny_warnings } = demands;
        let checked = self.run(|_| {
            let options = options.read()?;
            let contract = contract.as_deref().map(Contract::read).transpose().map_err(Error::usage)?;
            let demands = gate::Demands { contract: contract.as_ref(), complete, deny_warnings };
            gate::check(&self.file, &options, demands).map_err(|error| self.blame(error))
        })?;
        Ok(Check(Named { file: self.name.clone(), checked }))
    }

    /// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
    pub fn annotate(self, options: &Options) -> Result<Annotated, Error> {
        let (rewritten, diagnostics) = self.run(|_| {
            let annotation = annotate(&self.file, &options.read()?).map_err(|error| self.blame(error))?;
            Ok((annotation.rewritten, Diagnostic::all(&annotation.inference)))
        })?;
        match rewritten {
            Some(rewritten) => Ok(Annotated { output: Output::new(&self, options, rewritten), diagnostics }),
            None => Err(Error::Invalid(diagnostics)),
        }
    }

    fn load(path: &Path, load: impl FnOnce() -> Result<ModelFile, LoadError> + Send) -> Result<Self, Error> {
        let name = path.display().to_string();
        match with_stack(load) {
            Ok(file) => Ok(Self { name, path: None, file: file.into() }),
            Err(LoadError::Io(source)) => Err(Error::Io { path: path.into(), source }),
            Err(error) => Err(Error::usage(format!("{name}: {error}"))),
        }
    }

    /// Does one call's work in an arena of its own. All that makes or looks at a formula belongs in
    /// `work`, reading the options included, and a result that has formulas must keep the arena.
    fn run<T: Send>(&self, work: impl FnOnce(&Arena) -> Result<T, Error> + Send) -> Result<T, Error> {
        let arena = Arena::default();
        with_stack(|| arena.enter(|| work(&arena)))
    }

    fn blame(&self, error: UsageError) -> Error {
        Error::usage(format!("{}: {error}", self.name))
    }
}

/// The caller's stack may be too small for graphs that nest deeply.
fn with_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name).finish_non_exhaustive()
    }
}
