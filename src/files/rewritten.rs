//! The one way to write a changed model to a file. A model names its external data relative to its
//! own folder, so a copy in another folder takes that data along.

use super::{
    data_files::{Destination, Plan},
    folder::Folder,
    guard::{Inputs, Overwritten},
    save,
};
use crate::model::{Rewritten, Usage};
use atomic_write_file::AtomicWriteFile;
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
        "the new model would look for its weights at {}, which has other contents; \
         move that away, or write to another folder",
        path.display()
    )]
    Taken { path: PathBuf },
    #[error(
        "the model's data file `{}` is not at hand, and the new model would take {} for it, which may be \
         another model's; give the model by its path with its weights beside it, or write to another folder",
        name.display(), path.display()
    )]
    Foreign { name: PathBuf, path: PathBuf },
    #[error("cannot write {}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl NotSaved {
    pub(super) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.into(), source }
    }
}

/// What became of the data files, by the names that the model has for them.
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
/// `progress` counts the bytes that are written, or compared with a file that is already there.
pub fn save(
    inputs: &Inputs,
    rewritten: Rewritten,
    target: &Path,
    progress: &ProgressBar,
) -> Result<Weights, NotSaved> {
    inputs.protect_all_but_model(target)?;
    save::refuse_folder(target).map_err(NotSaved::io(target))?;
    if save::is_stream(target) {
        save::replace(target, inputs, |out| rewritten.write(out)).map_err(NotSaved::io(target))?;
        return Ok(Weights::left_behind(&rewritten));
    }
    // Folders are made for the weights, but a mistyped one for the model is not.
    let folder = Folder::of_output(target).map_err(NotSaved::io(target))?;
    let destination = Destination { inputs, target, folder };
    let Plan { model, files, left } = destination.plan(rewritten)?;
    progress.set_length(model.size() + files.iter().map(|file| file.size()).sum::<u64>());

    let (mut needed, mut replaces_data) = (Vec::new(), false);
    for file in files {
        let path = destination.path(&file.name);
        if path.symlink_metadata().is_ok() {
            if file.is_at(&path, progress).map_err(NotSaved::io(&path))? {
                continue;
            }
            if !destination.may_replace(&path) {
                return Err(NotSaved::Taken { path });
            }
            replaces_data = true;
        }
        needed.push((path, file));
    }

    // All files are written whole before any gets its name, so that a failure or a kill leaves none behind.
    let sources = inputs.sources();
    let mut undo = Undo::default();
    let mut staged: Vec<(&Path, AtomicWriteFile)> = Vec::new();
    for (path, file) in &needed {
        undo.create_folders_for(path).map_err(NotSaved::io(path))?;
        let written = save::stage(path, &sources, |out| file.write(&mut progress.wrap_write(out)));
        staged.push((path, written.map_err(NotSaved::io(path))?));
    }
    let written = save::stage(target, &sources, |out| model.write(&mut progress.wrap_write(out)));
    staged.push((target, written.map_err(NotSaved::io(target))?));
    if replaces_data {
        // The old model must at no time be seen with the new weights.
        fs::remove_file(target).map_err(NotSaved::io(target))?;
    }
    for (path, file) in staged {
        file.commit().map_err(NotSaved::io(path))?;
        undo.files.push(path.into());
    }
    undo.keep_all();
    Ok(Weights { copied: needed.into_iter().map(|(_, file)| file.name).collect(), left })
}

/// The files and folders that are removed again unless the model gets written.
#[derive(Default)]
struct Undo {
    files: Vec<PathBuf>,
    /// The outermost first.
    folders: Vec<PathBuf>,
}

impl Undo {
    fn create_folders_for(&mut self, file: &Path) -> io::Result<()> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let missing: Vec<&Path> = file.ancestors().skip(1).take_while(is_missing).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            self.folders.push(folder.into());
        }
        Ok(())
    }

    fn keep_all(&mut self) {
        self.files.clear();
        self.folders.clear();
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        for file in &self.files {
            let _ = fs::remove_file(file);
        }
        for folder in self.folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}
