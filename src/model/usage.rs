//! Which bytes of which data files a model uses.

use super::ModelFile;
use itertools::Itertools;
use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Component, Path, PathBuf},
};

/// The bytes that a model uses of each data file, by the file's path from the model's folder.
/// `None` is a number that cannot be told.
pub struct Usage(BTreeMap<PathBuf, Option<u64>>);

/// The path that a model's name for a data file stands for.
pub fn path_of(location: &[u8]) -> PathBuf {
    Path::new(&*String::from_utf8_lossy(location))
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

impl Usage {
    pub fn of(model: &ModelFile) -> Self {
        let named = model.external_ranges().filter(|(location, _)| !location.is_empty());
        let by_file = named.map(|(location, range)| (path_of(location), range)).into_group_map();
        let total = |ranges: Vec<Option<Range<u64>>>| {
            ranges
                .iter()
                .unique()
                .try_fold(0, |sum: u64, range| sum.checked_add(range.as_ref().map(|x| x.end - x.start)?))
        };
        Self(by_file.into_iter().map(|(name, ranges)| (name, total(ranges))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.0.keys()
    }

    /// Whether over a tenth of what the `old` model used of a file is unused now.
    pub fn is_thinned(&self, old: &Self, name: &Path) -> bool {
        match (self.0.get(name), old.0.get(name)) {
            (Some(&Some(kept)), Some(&Some(all))) => kept < all - all / 10,
            _ => false,
        }
    }
}
