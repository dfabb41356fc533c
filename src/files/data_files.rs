//! Which data files a new model needs in its folder, and whether they may be written there.

use super::{
    folder::Folder,
    guard::{Inputs, is_same},
    rewritten::NotSaved,
};
use crate::model::{ModelFile, OwnDataFile, Rewritten, Source, Usage, copy_range, path_of};
use indicatif::ProgressBar;
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

/// More data files than this are packed into one, since all stay open until the model is written.
const MAX_COPIES: usize = 64;

/// A data file that the new model needs in its folder.
pub(super) struct DataFile {
    /// The path from that folder.
    pub name: PathBuf,
    content: Content,
}

enum Content {
    /// All of a data file of the old model.
    Copy(Arc<dyn Source>),
    Own(OwnDataFile),
}

/// The model as it is to be written, and the data files to be written with it.
pub(super) struct Plan {
    pub model: Rewritten,
    pub files: Vec<DataFile>,
    /// The names of the data files that the model uses and that cannot be brought along.
    pub left: Vec<PathBuf>,
}

/// The path that a model is written to, and its folder.
pub(super) struct Destination<'a> {
    pub inputs: &'a Inputs,
    pub target: &'a Path,
    pub folder: Folder,
}

impl Destination<'_> {
    /// The path of a data file, in the terms in which the target was given.
    pub fn path(&self, name: &Path) -> PathBuf {
        self.target.with_file_name(name)
    }

    /// A data file goes along as it is, or is shared where the new model can read the old one. If that cannot
    /// be, or if a rewrite left much of it unused, its tensors are packed into a file of the model's own.
    pub fn plan(&self, model: Rewritten) -> Result<Plan, NotSaved> {
        let usage = Usage::of(&model.model);
        let is_thinned =
            |name| model.model.data_faults.is_empty() && usage.is_thinned(&self.inputs.weights, name);
        let open = |name: &Path| model.model.open_data_file(&name.to_string_lossy());
        let (mut left, mut shared, mut copied) = (Vec::new(), Vec::new(), Vec::new());
        let mut repacked = BTreeSet::new();
        for name in usage.names() {
            let path = self.path(name);
            let is_old_file =
                self.inputs.folder.as_ref().is_some_and(|old| is_same(&old.path.join(name), &path));
            if open(name).is_none() {
                if path.is_file() && !is_old_file {
                    return Err(NotSaved::Foreign { name: name.clone(), path });
                }
                left.push(name.clone());
            } else if is_old_file && self.folder.resolve(name).is_ok() {
                shared.push(name);
            } else if is_thinned(name) || !self.folder.can_hold(name) {
                repacked.insert(name);
            } else {
                copied.push(name);
            }
        }
        if copied.len() > MAX_COPIES {
            repacked.extend(copied.drain(..));
        }
        if model.has_weights_to_move() {
            // The rest of an old file joins the new weights, so that the result does not need both.
            repacked.extend(shared.into_iter().filter(|name| is_thinned(name)));
        }
        let mut files = Vec::new();
        for name in copied {
            let source =
                open(name).ok_or_else(|| NotSaved::io(&self.path(name))(io::ErrorKind::NotFound.into()))?;
            files.push(DataFile { name: name.clone(), content: Content::Copy(source) });
        }
        let own = model.own_data_file(&|location| repacked.contains(&path_of(location)));
        let own = own.map_err(NotSaved::io(self.target))?;
        if own.is_empty() {
            return Ok(Plan { model: Rewritten::new(model.model), files, left });
        }
        let name = self.own_name(|name| usage.names().any(|used| used == name && !repacked.contains(used)));
        let model = own.referring_model(&model.model, &name).map_err(NotSaved::io(self.target))?;
        files.push(DataFile { name: name.into(), content: Content::Own(own) });
        Ok(Plan { model, files, left })
    }

    /// `model.onnx.data`, or `model.onnx.1.data` and so on if that name is in use or the call reads that file.
    fn own_name(&self, is_in_use: impl Fn(&Path) -> bool) -> String {
        let stem = self.target.file_name().unwrap_or_default().to_string_lossy();
        let is_in_place = self.inputs.is_model(self.target);
        let (mut name, mut number) = (format!("{stem}.data"), 0);
        loop {
            let path = self.path(name.as_ref());
            // A model that is rewritten in place leaves its old data files, which must not stop the next run.
            let is_taken = self.inputs.contains(&path) || (is_in_place && path.symlink_metadata().is_ok());
            if !is_taken && !is_in_use(name.as_ref()) {
                return name;
            }
            number += 1;
            name = format!("{stem}.{number}.data");
        }
    }

    /// Whether a file belongs to the model that the target replaces, and to no other model in the folder.
    pub fn may_replace(&self, path: &Path) -> bool {
        let uses_it = |model: &Path| {
            let usage = ModelFile::open(model).map(|model| Usage::of(&model));
            usage.is_ok_and(|usage| usage.names().any(|name| is_same(&self.path(name), path)))
        };
        if self.inputs.contains(path) || !self.target.is_file() || !uses_it(self.target) {
            return false;
        }
        let Ok(entries) = fs::read_dir(&self.folder.path) else { return false };
        let is_model = |other: &Path| {
            let is_onnx = other.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"));
            other.is_file() && (is_onnx || other.extension() == self.target.extension())
        };
        let others = entries.flatten().map(|entry| entry.path());
        !others
            .filter(|other| other.file_name() != self.target.file_name())
            .any(|x| is_model(&x) && uses_it(&x))
    }
}

impl DataFile {
    pub fn size(&self) -> u64 {
        match &self.content {
            Content::Copy(source) => source.size(),
            Content::Own(own) => own.size(),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.content {
            Content::Copy(source) => {
                copy_range(&**source, &self.name.to_string_lossy(), 0..source.size(), out)
            }
            Content::Own(own) => own.write(out),
        }
    }

    /// Whether `path` is a regular file with just these bytes.
    pub fn is_at(&self, path: &Path, progress: &ProgressBar) -> io::Result<bool> {
        if !path.symlink_metadata().is_ok_and(|old| old.is_file() && old.len() == self.size()) {
            return Ok(false);
        }
        let mut comparison = Comparison { file: File::open(path)?, buffer: Vec::new(), differs: false };
        let start = progress.position();
        let written = self.write(&mut progress.wrap_write(&mut comparison));
        if comparison.differs {
            progress.set_position(start);
            return Ok(false);
        }
        written.map(|()| true)
    }
}

/// A writer that takes only the bytes that a file has.
struct Comparison {
    file: File,
    buffer: Vec<u8>,
    differs: bool,
}

impl Write for Comparison {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.resize(bytes.len(), 0);
        self.file.read_exact(&mut self.buffer)?;
        self.differs = self.buffer != bytes;
        if self.differs { Err(io::ErrorKind::InvalidData.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
