//! Which bytes of external data a new model needs in its folder, and copying them there.

use super::{guard::is_same, save};
use crate::model::{ModelFile, stays_inside};
use indicatif::ProgressBar;
use itertools::Itertools;
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Component, Path, PathBuf},
};

const CHUNK: usize = 1 << 20;

/// What a model uses of each data file, by the file's path from the model's folder.
pub(super) struct Usage(BTreeMap<PathBuf, Option<Vec<Range<u64>>>>);

/// The path that a model's name for a data file stands for.
fn location(name: &[u8]) -> PathBuf {
    Path::new(&*String::from_utf8_lossy(name))
        .components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

impl Usage {
    /// A file has no list of places unless each is known, and each start has one end.
    pub fn of(model: &ModelFile) -> Self {
        let by_file = model.external_parts().map(|(name, place)| (location(name), place)).into_group_map();
        let in_order = |places: Vec<Option<Range<u64>>>| {
            let places = places.into_iter().collect::<Option<Vec<_>>>()?.into_iter();
            let places = places.sorted_by_key(|place| (place.start, place.end)).dedup().collect_vec();
            places.is_sorted_by(|a, b| a.end <= b.start && a.start < b.start).then_some(places)
        };
        Self(by_file.into_iter().map(|(name, places)| (name, in_order(places))).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &PathBuf> + Clone {
        self.0.keys()
    }

    /// The places in a file, if they are much less than those that the `old` model used.
    fn thinned(&self, old: &Self, name: &Path) -> Option<&[Range<u64>]> {
        let (new, old) = (self.0.get(name)?.as_ref()?, old.0.get(name)?.as_ref()?);
        let [kept, all] = [new, old].map(|places| places.iter().map(|x| x.end - x.start).sum::<u64>());
        (kept < all - all / 10).then_some(new)
    }
}

/// A data file to be made in the new folder.
pub(super) struct Transfer {
    /// As the old model and the new one name it.
    old_name: PathBuf,
    pub name: PathBuf,
    pub from: PathBuf,
    pub to: PathBuf,
    /// Places in the old file in their order, each with its start in the new one.
    parts: Vec<(Range<u64>, u64)>,
    is_packed: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub transfers: Vec<Transfer>,
    /// The names of the files that cannot be brought there.
    pub left: Vec<PathBuf>,
}

impl Plan {
    /// A file goes along as it is. Of one that the rewrite left much of unused, as a cut does, the rest is
    /// packed into a file that is named after `target`, so that several parts can share a folder.
    pub fn new(old: &Usage, old_folder: Option<&Path>, new: &Usage, target: &Path) -> Self {
        let (mut plan, folder) = (Self::default(), target.parent().unwrap_or(target));
        let stem = target.file_name().unwrap_or_default().to_string_lossy();
        let numbered =
            (0..).map(|at| if at == 0 { format!("{stem}.data") } else { format!("{stem}.{at}.data") });
        let mut unused =
            numbered.map(PathBuf::from).filter(|name| new.0.len() == 1 || !new.0.contains_key(name));
        for old_name in new.names().cloned() {
            let (from, to) = (old_folder.map(|folder| folder.join(&old_name)), folder.join(&old_name));
            let size = |from: &Path| fs::metadata(from).ok().filter(fs::Metadata::is_file).map(|x| x.len());
            match from.and_then(|from| Some((size(&from)?, from))) {
                // A model must not be able to have any file copied to any place.
                _ if !stays_inside(&old_name) => plan.left.push(old_name),
                Some((_, from)) if is_same(&from, &to) => {}
                Some((size, from)) => {
                    let thinned = new.thinned(old, &old_name).filter(|all| all.iter().all(|x| x.end <= size));
                    let (name, parts) =
                        match thinned.and_then(|places| Some((unused.next()?, packed(places)))) {
                            Some(packed) => packed,
                            None => (old_name.clone(), vec![(0..size, 0)]),
                        };
                    let (to, is_packed) = (folder.join(&name), thinned.is_some());
                    plan.transfers.push(Transfer { old_name, name, from, to, parts, is_packed });
                }
                None if to.is_file() => {}
                None => plan.left.push(old_name),
            }
        }
        plan
    }

    /// The model that refers to the packed files, if there are any.
    pub fn relocate(&self, model: &ModelFile) -> io::Result<Option<ModelFile>> {
        let packed: BTreeMap<_, _> =
            self.transfers.iter().filter(|x| x.is_packed).map(|x| (&x.old_name, x)).collect();
        let relocation = |name: &[u8], start: u64| {
            let file = packed.get(&location(name))?;
            let (place, at) =
                &file.parts[file.parts.binary_search_by_key(&start, |part| part.0.start).ok()?];
            Some((file.name.to_str()?, *at..at + (place.end - place.start)))
        };
        (!packed.is_empty()).then(|| model.relocated(&relocation).map_err(io::Error::other)).transpose()
    }
}

/// Runtimes map large tensors from the file, and like them to start a page.
fn packed(places: &[Range<u64>]) -> Vec<(Range<u64>, u64)> {
    let mut end = 0u64;
    let put = |place: &Range<u64>| {
        let length = place.end - place.start;
        let start = end.next_multiple_of(if length >= CHUNK as u64 { 4096 } else { 64 });
        end = start + length;
        (place.clone(), start)
    };
    places.iter().map(put).collect()
}

impl Transfer {
    pub fn size(&self) -> u64 {
        self.parts.last().map_or(0, |(place, start)| start + (place.end - place.start))
    }

    /// Whether the file at the new place has just these bytes.
    pub fn is_done(&self, progress: &ProgressBar) -> io::Result<bool> {
        if !fs::metadata(&self.to).is_ok_and(|to| to.is_file() && to.len() == self.size()) {
            return Ok(false);
        }
        let mut comparison = Comparison { file: File::open(&self.to)?, buffer: Vec::new(), differs: false };
        let written = self.write(&mut comparison, progress);
        if comparison.differs { Ok(false) } else { written.map(|()| true) }
    }

    pub fn copy(&self, progress: &ProgressBar) -> io::Result<()> {
        let permissions = fs::metadata(&self.from)?.permissions();
        fs::create_dir_all(self.to.parent().unwrap_or(&self.to))?;
        save::by_rename(&self.to, Some(permissions), |out| self.write(out, progress))
    }

    fn write(&self, out: &mut dyn Write, progress: &ProgressBar) -> io::Result<()> {
        let unreadable =
            |cause: &dyn std::fmt::Display| io::Error::other(format!("{}: {cause}", self.from.display()));
        let mut file = File::open(&self.from).map_err(|error| unreadable(&error))?;
        let (mut out, mut end) = (progress.wrap_write(out), 0);
        for (place, start) in &self.parts {
            io::copy(&mut io::repeat(0).take(start - end), &mut out)?;
            file.seek(SeekFrom::Start(place.start))?;
            let length = place.end - place.start;
            let mut part = BufReader::with_capacity(length.min(CHUNK as u64) as usize, (&file).take(length));
            if io::copy(&mut part, &mut out)? < length {
                return Err(unreadable(&"it was cut short while it was being copied"));
            }
            end = start + length;
        }
        Ok(())
    }
}

/// Takes only the bytes that a file has.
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
