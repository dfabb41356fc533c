//! The names in a model, each stored once.

use foldhash::{HashMap, fast::RandomState};
use std::fmt::Write;
use string_interner::{StringInterner, backend::StringBackend};

/// The number of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);

impl Name {
    pub const EMPTY: Self = Self(0);

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    /// Its place in a list of [`Names::count`] entries.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl string_interner::Symbol for Name {
    fn try_from_usize(index: usize) -> Option<Self> {
        index.try_into().ok().map(Self)
    }

    fn to_usize(self) -> usize {
        self.index()
    }
}

pub struct Names {
    texts: StringInterner<StringBackend<Name>, RandomState>,
    /// The bytes of the names that are not UTF-8.
    undecodable: HashMap<Name, Vec<u8>>,
}

impl Names {
    pub(super) fn with_capacity(count: usize) -> Self {
        let mut texts = StringInterner::with_capacity(count);
        texts.get_or_intern("");
        Self { texts, undecodable: HashMap::default() }
    }

    /// Bytes that are not UTF-8 are written as `\xff`, so that different names stay different.
    pub(super) fn add(&mut self, bytes: &[u8]) -> Name {
        if bytes.is_empty() {
            return Name::EMPTY;
        }
        if let Ok(text) = str::from_utf8(bytes) {
            return self.texts.get_or_intern(text);
        }
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            let _ = write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii());
        }
        let name = self.texts.get_or_intern(text);
        self.undecodable.insert(name, bytes.to_vec());
        name
    }

    pub fn text(&self, name: Name) -> &str {
        self.texts.resolve(name).unwrap_or_default()
    }

    /// The name as the file has it.
    pub fn bytes(&self, name: Name) -> &[u8] {
        self.undecodable.get(&name).map_or(self.text(name).as_bytes(), Vec::as_slice)
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.texts.get(text)
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }
}
