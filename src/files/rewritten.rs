//! The one way to write a changed model to a file. A model names its external data relative to its
//! own folder, so a copy in another folder takes that data along.

use super::{
    guard::{Inputs, Overwritten, is_same, locations},
    save,
};
use crate::model::{Rewritten, stays_inside};
use indicatif::ProgressBar;
use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

const CHUNK: usize = 1 << 20;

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
        Self { copied: Vec::new(), left: locations(&rewritten.model) }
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
    let folder = target.parent().unwrap_or(target);
    // Folders are made for the weights, but a mistyped one for the model is not.
    fs::metadata(folder.join(".")).map_err(failed(target))?;
    let (moves, left) = plan(locations(&rewritten.model), inputs.folder(), folder);
    progress.set_length(moves.iter().map(|file| file.bytes).sum());
    let (present, absent): (Vec<_>, Vec<_>) =
        moves.into_iter().partition(|file| file.to.symlink_metadata().is_ok());
    present.into_iter().try_for_each(|file| file.compare(progress))?;
    let mut made = Made::default();
    for file in &absent {
        file.copy(progress).map_err(failed(&file.to))?;
        made.0.push(&file.to);
    }
    save::replace(target, |out| rewritten.write(out)).map_err(failed(target))?;
    made.0.clear();
    Ok(Weights { copied: absent.iter().map(|file| file.name.clone()).collect(), left })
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

/// A data file that the new model looks for in another place than the old one.
struct Move {
    name: PathBuf,
    from: PathBuf,
    to: PathBuf,
    bytes: u64,
}

/// The files that must be in the new folder, and the names of those that cannot be brought there.
fn plan(names: Vec<PathBuf>, old_folder: Option<&Path>, new_folder: &Path) -> (Vec<Move>, Vec<PathBuf>) {
    let (mut moves, mut left) = (Vec::new(), Vec::new());
    for name in names {
        let to = new_folder.join(&name);
        let from = old_folder.map(|folder| folder.join(&name));
        let found =
            from.and_then(|from| Some((fs::metadata(&from).ok().filter(fs::Metadata::is_file)?, from)));
        match found {
            // A model must not be able to have any file copied to any place.
            _ if !stays_inside(&name) => left.push(name),
            Some((_, from)) if is_same(&from, &to) => {}
            Some((metadata, from)) => moves.push(Move { name, from, to, bytes: metadata.len() }),
            None if to.is_file() => {}
            None => left.push(name),
        }
    }
    (moves, left)
}

impl Move {
    fn compare(self, progress: &ProgressBar) -> Result<(), NotSaved> {
        let may_be_equal = fs::metadata(&self.to).is_ok_and(|to| to.is_file() && to.len() == self.bytes);
        if may_be_equal && self.is_copied(progress).map_err(failed(&self.to))? {
            return Ok(());
        }
        Err(NotSaved::Taken { from: self.from, to: self.to })
    }

    fn is_copied(&self, progress: &ProgressBar) -> io::Result<bool> {
        let mut from = BufReader::with_capacity(CHUNK, progress.wrap_read(self.open()?));
        let mut to = BufReader::with_capacity(CHUNK, File::open(&self.to)?);
        loop {
            let (left, right) = (from.fill_buf()?, to.fill_buf()?);
            let length = left.len().min(right.len());
            if length == 0 || left[..length] != right[..length] {
                return Ok(left.is_empty() && right.is_empty());
            }
            from.consume(length);
            to.consume(length);
        }
    }

    fn copy(&self, progress: &ProgressBar) -> io::Result<()> {
        let from = self.open()?;
        let permissions = from.metadata()?.permissions();
        fs::create_dir_all(self.to.parent().unwrap_or(&self.to))?;
        let mut from = BufReader::with_capacity(CHUNK, progress.wrap_read(from));
        save::by_rename(&self.to, Some(permissions), |out| io::copy(&mut from, out).map(drop))
    }

    fn open(&self) -> io::Result<File> {
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", self.from.display()));
        File::open(&self.from).map_err(named)
    }
}
