//! The arena's interning tables, and the check that an id is used in the table that issued it.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use std::{
    borrow::Borrow,
    hash::{BuildHasher, Hash},
    num::NonZeroU32,
};

/// Refers to an entry of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    /// The entry's index plus 1, so that an `Option` of an id takes no more room.
    number: NonZeroU32,
    stamp: Stamp,
}

impl Id {
    /// For a handle that needs no entry.
    pub const UNUSED: Self = Self {
        number: NonZeroU32::MAX,
        stamp: Stamp {
            #[cfg(debug_assertions)]
            serial: 0,
        },
    };

    #[inline]
    fn new(index: u32, stamp: Stamp) -> Self {
        Self { number: NonZeroU32::MIN.saturating_add(index), stamp }
    }

    #[inline]
    pub fn index(self) -> u32 {
        self.number.get() - 1
    }
}

/// In debug builds, a serial number that no other entry of any arena has. A fork keeps the stamps of
/// the entries that it copies, so their ids stay valid in it. In release builds a stamp is empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Stamp {
    #[cfg(debug_assertions)]
    serial: u32,
}

impl Stamp {
    #[cfg(debug_assertions)]
    fn fresh() -> Self {
        use std::sync::atomic::{AtomicU32, Ordering};
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self { serial: NEXT.fetch_add(1, Ordering::Relaxed) }
    }

    #[cfg(not(debug_assertions))]
    fn fresh() -> Self {
        Self {}
    }
}

/// Distinct keys, each with a value. Entries are never removed.
///
/// Unlike an `IndexMap`, it stores no hashes and has 32-bit indices, which saves 12 bytes for each formula.
#[derive(Clone)]
pub struct Table<K, V> {
    entries: Vec<(K, V, Stamp)>,
    by_key: HashTable<u32>,
    hasher: RandomState,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Vec::new(), by_key: HashTable::new(), hasher: RandomState::default() }
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, id: Id) -> (&K, &V) {
        match self.entries.get(id.index() as usize) {
            Some((key, value, stamp)) if *stamp == id.stamp => (key, value),
            _ => panic!("a formula is used outside its arena"),
        }
    }

    /// For an id that [`Self::insert`] has just returned.
    pub fn value_mut(&mut self, id: Id) -> &mut V {
        &mut self.entries[id.index() as usize].1
    }

    #[inline]
    pub fn find<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<(Id, &V)>
    where
        K: Borrow<Q>,
    {
        let is_key = |&index: &u32| self.entries[index as usize].0.borrow() == key;
        let &index = self.by_key.find(self.hasher.hash_one(key), is_key)?;
        let (_, value, stamp) = &self.entries[index as usize];
        Some((Id::new(index, *stamp), value))
    }

    /// Adds an entry, unless the key has one.
    pub fn insert(&mut self, key: K, value: V) -> Id {
        let Self { entries, by_key, hasher } = self;
        let key_at = |index: &u32| &entries[*index as usize].0;
        let slot = by_key.entry(
            hasher.hash_one(&key),
            |index| *key_at(index) == key,
            |index| hasher.hash_one(key_at(index)),
        );
        // An entry takes dozens of bytes, so memory ends long before 32 bits do.
        let index = *slot.or_insert(entries.len() as u32).get();
        if index as usize == entries.len() {
            entries.push((key, value, Stamp::fresh()));
        }
        Id::new(index, entries[index as usize].2)
    }
}
