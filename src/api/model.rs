//! A model, and the three things that can be done with it.

use super::{Annotated, Check, Demands, Diagnostic, Error, Options, Report, output::Output};
use crate::{
    analysis::gate::{self, Contract},
    base::limits::STACK_BYTES,
    infer::{UsageError, infer},
    model::{LoadError, ModelFile},
    report::gate::Named,
    rewrite::annotate::annotate,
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
        let options = options.read()?;
        self.run(|| Ok(Report { inference: infer(&self.file, &options)? }))
    }

    /// Looks for errors, and proves the ranges and the contract. See [`Check::verdict`] for the outcome.
    pub fn check(&self, options: &Options, demands: &Demands) -> Result<Check, Error> {
        let (options, &Demands { ref contract, complete, deny_warnings }) = (options.read()?, demands);
        let contract = contract.as_deref().map(Contract::read).transpose().map_err(Error::usage)?;
        let demands = gate::Demands { contract: contract.as_ref(), complete, deny_warnings };
        let checked = self.run(|| gate::check(&self.file, &options, demands))?;
        Ok(Check(Named { file: self.name.clone(), checked }))
    }

    /// Stores the inferred shapes in a copy of the model. With all sizes fixed, the copy is static.
    pub fn annotate(self, options: &Options) -> Result<Annotated, Error> {
        let read = options.read()?;
        let annotation = self.run(|| annotate(&self.file, &read))?;
        let diagnostics = Diagnostic::all(&annotation.inference);
        match annotation.rewritten {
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

    fn run<T: Send>(&self, work: impl FnOnce() -> Result<T, UsageError> + Send) -> Result<T, Error> {
        with_stack(work).map_err(|error| Error::usage(format!("{}: {error}", self.name)))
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
