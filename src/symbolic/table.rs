//! The arena's interning tables, and the check that an id is used in the table that issued it.

use indexmap::{Equivalent, IndexMap};
use std::hash::Hash;

/// Refers to an entry of a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id {
    index: u32,
    stamp: Stamp,
}

impl Id {
    /// For a handle that needs no entry.
    pub const UNUSED: Self = Self {
        index: 0,
        stamp: Stamp {
            #[cfg(debug_assertions)]
            serial: 0,
        },
    };

    pub fn index(self) -> u32 {
        self.index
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
#[derive(Clone)]
pub struct Table<K, V>(IndexMap<K, (V, Stamp), foldhash::fast::RandomState>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<K: Eq + Hash, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, id: Id) -> (&K, &V) {
        match self.0.get_index(id.index as usize) {
            Some((key, (value, stamp))) if *stamp == id.stamp => (key, value),
            _ => panic!("a formula is used outside its arena"),
        }
    }

    /// For an id that [`Self::insert`] has just returned.
    pub fn value_mut(&mut self, id: Id) -> &mut V {
        &mut self.0[id.index as usize].0
    }

    #[inline]
    pub fn find(&self, key: &(impl Equivalent<K> + Hash + ?Sized)) -> Option<(Id, &V)> {
        let (index, _, (value, stamp)) = self.0.get_full(key)?;
        Some((Id { index: index as u32, stamp: *stamp }, value))
    }

    /// Adds an entry, unless the key has one.
    pub fn insert(&mut self, key: K, value: V) -> Id {
        let entry = self.0.entry(key);
        // An entry takes dozens of bytes, so memory ends long before 32 bits do.
        let index = entry.index() as u32;
        Id { index, stamp: entry.or_insert_with(|| (value, Stamp::fresh())).1 }
    }
}
