//! The one way to write a changed model to a file. A model names its external data relative to its
//! own folder, so a copy in another folder takes that data along.

use super::{
    guard::{Inputs, Overwritten},
    save,
    weights::{Plan, Usage},
};
use crate::model::Rewritten;
use indicatif::ProgressBar;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum NotSaved {
    #[error(transparent)]
    Overwritten(#[from] Overwritten),
    #[error(
        "the model's weights are in {}, but the copy would look for them at {}, which has other contents; \
         move that away, or write to another folder",
        from.display(), to.display()
    )]
    Taken { from: PathBuf, to: PathBuf },
    #[error("cannot write {}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// What became of the files of external data, by the names that the model has for them.
#[derive(Default)]
pub struct Weights {
    pub copied: Vec<PathBuf>,
    /// Those that the copy may not find: they are absent, or a stream has no folder.
    pub left: Vec<PathBuf>,
}

impl Weights {
    /// For a model that goes to a stream.
    pub fn left_behind(rewritten: &Rewritten) -> Self {
        Self { copied: Vec::new(), left: Usage::of(&rewritten.model).names().cloned().collect() }
    }
}

/// Writes the model and the weights that it lacks there, or nothing. `target` may be the old model.
/// `progress` counts the bytes of weights that are compared or copied.
pub fn save(
    inputs: &Inputs,
    rewritten: Rewritten,
    target: &Path,
    progress: &ProgressBar,
) -> Result<Weights, NotSaved> {
    inputs.protect_all_but_model(target)?;
    save::refuse_folder(target).map_err(failed(target))?;
    if save::is_stream(target) {
        save::replace(target, |out| rewritten.write(out)).map_err(failed(target))?;
        return Ok(Weights::left_behind(&rewritten));
    }
    // Folders are made for the weights, but a mistyped one for the model is not.
    fs::metadata(target.with_file_name(".")).map_err(failed(target))?;
    let plan = Plan::new(&inputs.weights, inputs.folder(), &Usage::of(&rewritten.model), target);
    let relocated = plan.relocate(&rewritten.model).map_err(failed(target))?;
    let rewritten = relocated.map_or(rewritten, |model| Rewritten::new(model.into()));
    progress.set_length(plan.transfers.iter().map(|file| file.size()).sum());
    let (present, absent): (Vec<_>, Vec<_>) =
        plan.transfers.into_iter().partition(|file| file.to.symlink_metadata().is_ok());
    for file in present {
        if !file.is_done(progress).map_err(failed(&file.to))? {
            return Err(NotSaved::Taken { from: file.from, to: file.to });
        }
    }
    let mut made = Made::default();
    for file in &absent {
        file.copy(progress).map_err(failed(&file.to))?;
        made.0.push(&file.to);
    }
    save::replace(target, |out| rewritten.write(out)).map_err(failed(target))?;
    made.0.clear();
    Ok(Weights { copied: absent.iter().map(|file| file.name.clone()).collect(), left: plan.left })
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> NotSaved {
    |source| NotSaved::Io { path: path.into(), source }
}

/// Files that are removed again unless the model gets written.
#[derive(Default)]
struct Made<'a>(Vec<&'a Path>);

impl Drop for Made<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
