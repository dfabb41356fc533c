//! A model, and inferring and checking it.

use super::{Check, Demands, Error, Options, Report, stack::with_stack};
use crate::{
    analysis::gate,
    infer::{self, UsageError, Vocabulary, infer},
    model::{LoadError, ModelFile, Source},
    report::gate::Named,
    rewrite::fix::mark_fixable,
    symbolic::Arena,
};
use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// An ONNX model. Its weights are not read, and files of external data may be absent.
/// A clone shares its memory.
#[derive(Clone)]
pub struct Model {
    /// For messages.
    pub(super) name: String,
    pub(super) path: Option<PathBuf>,
    pub(super) file: Arc<ModelFile>,
    /// Kept here and not in `file`, so that a [`Report`] does not hold it open.
    _source: Arc<dyn Source>,
}

impl Model {
    /// Reads all of a file but its weights. It stays open while the model or a changed copy of it
    /// lives, and must not be changed in place meanwhile.
    #[cfg(not(target_family = "wasm"))]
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
            Ok(Report { inference, arena: arena.clone(), model: self.name.clone() })
        })
    }

    /// Looks for errors, and proves the ranges and the contract. See [`Check::verdict`] for the outcome.
    pub fn check(&self, options: &Options, demands: &Demands) -> Result<Check, Error> {
        self.run_check(options, demands, |options, demands| gate::check(&self.file, options, demands))
    }

    /// [`Self::check`] with options that are meant for several models, so that this one may lack a name in
    /// them. Also gives the names that it has.
    pub(crate) fn check_among_others(
        &self,
        options: &Options,
        demands: &Demands,
    ) -> (Result<Check, Error>, Option<Vocabulary>) {
        let mut names = None;
        let check = self.run_check(options, demands, |options, demands| {
            let names = names.insert(Vocabulary::of(&self.file, options));
            gate::check_among_others(&self.file, names, options, demands)
        });
        (check, names)
    }

    fn run_check(
        &self,
        options: &Options,
        demands: &Demands,
        check: impl FnOnce(&infer::Options, gate::Demands) -> Result<gate::Checked, UsageError> + Send,
    ) -> Result<Check, Error> {
        let &Demands { scan_weights, complete, deny_warnings, .. } = demands;
        let checked = self.run(|_| {
            let options = options.read()?;
            let contract = demands.read_contract()?;
            let targets = &super::targets::read_profiles(&demands.targets)?;
            let questions = &demands.questions;
            let demands = gate::Demands {
                contract: contract.as_ref(),
                targets,
                questions,
                scan_weights,
                complete,
                deny_warnings,
            };
            let mut checked = check(&options, demands).map_err(|error| self.blame(error))?;
            mark_fixable(&self.file, &options, &mut checked.diagnostics);
            Ok(checked)
        })?;
        Ok(Check(Named { file: self.name.clone(), checked }))
    }

    /// Reads all of standard input.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn from_standard_input() -> Result<Self, Error> {
        let read = || {
            let mut bytes = Vec::new();
            std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map_err(LoadError::Io)?;
            ModelFile::from_bytes(bytes.into())
        };
        // Standard input may be redirected from a file, which no output may replace.
        Ok(Self { path: Some("/dev/stdin".into()), ..Self::load(Path::new("standard input"), read)? })
    }

    /// The files behind a result for this model, which no output may replace.
    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn inputs(&self, options: &Options) -> crate::files::guard::Inputs {
        crate::files::guard::Inputs::new(self.path.as_deref(), &self.file, options.files())
    }

    pub(super) fn load(
        path: &Path,
        load: impl FnOnce() -> Result<ModelFile, LoadError> + Send,
    ) -> Result<Self, Error> {
        let name = path.display().to_string();
        match with_stack(load) {
            Ok(mut file) => Ok(Self { name, path: None, _source: file.take_source(), file: file.into() }),
            Err(LoadError::Io(source)) => Err(Error::Io { path: path.into(), source }),
            Err(error) => Err(Error::usage(format!("{name}: {error}"))),
        }
    }

    /// Does one call's work in an arena of its own. All that makes or looks at a formula belongs in
    /// `work`, reading the options included, and a result that has formulas must keep the arena.
    pub(super) fn run<T: Send>(
        &self,
        work: impl FnOnce(&Arena) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let arena = Arena::default();
        with_stack(|| arena.enter(|| work(&arena)))
    }

    pub(super) fn blame(&self, error: UsageError) -> Error {
        Error::usage(format!("{}: {error}", self.name))
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("name", &self.name).finish_non_exhaustive()
    }
}
