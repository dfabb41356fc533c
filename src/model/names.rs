//! The names in a model, each stored once.

use foldhash::{HashMap, fast::RandomState};
use hashbrown::HashTable;
use std::{fmt::Write, hash::BuildHasher, ops::Range};

/// The number of a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(u32);

impl Name {
    pub const EMPTY: Self = Self(0);

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// The name's index into a list of [`Names::count`] entries.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names are found by their bytes, so that each is checked for UTF-8 only once.
pub struct Names {
    texts: Texts,
    by_bytes: HashTable<Name>,
    hasher: RandomState,
}

struct Texts {
    joined: String,
    /// Where each name starts in `joined`, and where the last one ends.
    starts: Vec<usize>,
    /// The bytes of the names that are not UTF-8.
    undecodable: HashMap<Name, Vec<u8>>,
}

impl Texts {
    /// Bytes that are not UTF-8 are written as `\xff`, so that different names stay different.
    fn push(&mut self, bytes: &[u8]) -> Name {
        // A file holds under 2 GiB of names, and each takes a byte or more.
        let name = Name((self.starts.len() - 1) as u32);
        match str::from_utf8(bytes) {
            Ok(text) => self.joined.push_str(text),
            Err(_) => {
                for chunk in bytes.utf8_chunks() {
                    let _ = write!(self.joined, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
                }
                self.undecodable.insert(name, bytes.to_vec());
            }
        }
        self.starts.push(self.joined.len());
        name
    }

    #[inline]
    fn span(&self, name: Name) -> Range<usize> {
        self.starts[name.index()]..self.starts[name.index() + 1]
    }

    #[inline]
    fn text(&self, name: Name) -> &str {
        &self.joined[self.span(name)]
    }

    #[inline]
    fn bytes(&self, name: Name) -> &[u8] {
        self.undecodable.get(&name).map_or(&self.joined.as_bytes()[self.span(name)], Vec::as_slice)
    }
}

impl Names {
    pub(super) fn with_capacity(count: usize) -> Self {
        // Room that is not used costs nothing, while growing copies.
        let (joined, mut starts) = (String::with_capacity(96 * count), Vec::with_capacity(3 * count));
        starts.extend([0, 0]);
        let texts = Texts { joined, starts, undecodable: HashMap::default() };
        Self { texts, by_bytes: HashTable::with_capacity(count), hasher: RandomState::default() }
    }

    pub fn add(&mut self, bytes: &[u8]) -> Name {
        self.find_bytes(bytes).unwrap_or_else(|hash| {
            let Self { texts, by_bytes, hasher } = self;
            let name = texts.push(bytes);
            by_bytes.insert_unique(hash, name, |&name| hasher.hash_one(texts.bytes(name)));
            name
        })
    }

    /// Adds a text that nothing refers to, such as a node's name. The result equals no other name.
    pub(super) fn add_label(&mut self, bytes: &[u8]) -> Name {
        if bytes.is_empty() { Name::EMPTY } else { self.texts.push(bytes) }
    }

    #[inline]
    pub fn text(&self, name: Name) -> &str {
        self.texts.text(name)
    }

    /// The name as the file has it.
    #[inline]
    pub fn bytes(&self, name: Name) -> &[u8] {
        self.texts.bytes(name)
    }

    /// [`Self::text`] as bytes, which spares the checks for character boundaries.
    #[inline]
    pub fn text_bytes(&self, name: Name) -> &[u8] {
        &self.texts.joined.as_bytes()[self.texts.span(name)]
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.find_bytes(text.as_bytes()).ok()
    }

    /// The name with these bytes. The error is their hash, for adding them.
    #[inline]
    pub fn find_bytes(&self, bytes: &[u8]) -> Result<Name, u64> {
        if bytes.is_empty() {
            return Ok(Name::EMPTY);
        }
        let hash = self.hasher.hash_one(bytes);
        self.by_bytes.find(hash, |&name| self.texts.bytes(name) == bytes).copied().ok_or(hash)
    }

    /// All texts in a row, for a question that is asked once of them all.
    pub fn joined(&self) -> &str {
        &self.texts.joined
    }

    pub fn count(&self) -> usize {
        self.texts.starts.len() - 1
    }
}
