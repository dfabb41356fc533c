//! A model names its external data relative to its own folder, so a copy elsewhere may lose it.

use crate::model::{ModelFile, Stored, stays_inside};
use same_file::is_same_file;
use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Broken {
    #[error("{} holds the model's weights, and would be overwritten", .0.display())]
    Overwritten(PathBuf),
    #[error(
        "the model's weights are in {}, but the copy would look for them at {}, {found}; \
         write it beside the model, or copy the weights first",
        from.display(), to.display()
    )]
    Lost { from: PathBuf, to: PathBuf, found: &'static str },
}

/// Checks that a copy at `target` finds the weights that the model finds. Gives the files for which
/// that cannot be checked, because they are absent or a stream has no folder.
pub fn check(model: &ModelFile, target: Option<&Path>) -> Result<Vec<String>, Broken> {
    let names: BTreeSet<_> = model.stored().flat_map(Stored::external_files).collect();
    let mut unchecked = Vec::new();
    for name in names.into_iter().map(String::from_utf8_lossy) {
        let Some(target) = target.filter(|_| stays_inside(Path::new(&*name))) else {
            unchecked.push(name.into());
            continue;
        };
        let from = model.folder.as_ref().map(|folder| folder.join(&*name)).filter(|path| path.is_file());
        let to = target.parent().unwrap_or(target).join(&*name);
        let is_target = |path: &Path| path == target || (target.is_file() && is_same(path, target));
        if is_target(&to) || from.as_deref().is_some_and(is_target) {
            return Err(Broken::Overwritten(target.into()));
        }
        match from {
            Some(from) if !to.is_file() => {
                return Err(Broken::Lost { from, to, found: "where there is no file" });
            }
            Some(from) if !is_same(&from, &to) && !is_copy(&from, &to).unwrap_or(false) => {
                return Err(Broken::Lost { from, to, found: "which has other contents" });
            }
            None if !to.is_file() => unchecked.push(name.into()),
            _ => {}
        }
    }
    Ok(unchecked)
}

fn is_same(a: &Path, b: &Path) -> bool {
    a.is_file() && is_same_file(a, b).unwrap_or(false)
}

fn is_copy(a: &Path, b: &Path) -> io::Result<bool> {
    let (a, b) = (File::open(a)?, File::open(b)?);
    if a.metadata()?.len() != b.metadata()?.len() {
        return Ok(false);
    }
    let [mut a, mut b] = [a, b].map(|file| BufReader::with_capacity(1 << 20, file));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
