//! Opens rules, contracts and profiles by path.

use crate::{
    analysis::{gate::Contract, target::Profile},
    base::toml_file::{TomlError, TomlFile},
    ops::custom::Rules,
};
use std::{fs::File, path::Path};

impl TomlFile {
    pub fn open(path: &Path) -> Result<Self, TomlError> {
        let name = path.display().to_string();
        Self::read(&name, File::open(path).map_err(|cause| TomlError::of(&name, cause))?)
    }
}

impl Rules {
    pub fn read(&mut self, path: &Path) -> Result<(), TomlError> {
        self.add(TomlFile::open(path)?)
    }
}

impl Profile {
    pub fn read(path: &Path) -> Result<Self, TomlError> {
        Self::parse(&TomlFile::open(path)?)
    }
}

impl Contract {
    pub fn read(path: &Path) -> Result<Self, TomlError> {
        Self::parse(TomlFile::open(path)?)
    }
}
