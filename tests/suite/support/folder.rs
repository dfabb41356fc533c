//! A temporary folder to run commands in.

use super::{Run, model, run_in};
use std::{fs, path::PathBuf};

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// Files that end in `.onnx` are given as graphs.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, if name.ends_with(".onnx") { model(text) } else { text.as_bytes().to_vec() });
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The arguments are split at spaces.
    pub fn run(&self, arguments: &str) -> Run {
        run_in(self.0.path(), &arguments.split(' ').collect::<Vec<_>>(), &[])
    }
}

pub fn run_with(files: &[(&str, &str)], arguments: &str) -> Run {
    Folder::with(files).run(arguments)
}
