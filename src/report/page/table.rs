//! A list without repeats. A model of many layers has few distinct types, formulas and operators.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use std::hash::Hash;

/// A table is serialized as the list of its rows.
pub struct Table<Key, Row>(IndexMap<Key, Row, foldhash::fast::RandomState>);

impl<Key: Hash + Eq, Row> Table<Key, Row> {
    /// The place of the row with this key, which is made if it is new.
    pub fn place(&mut self, key: Key, make: impl FnOnce(&Key) -> Row) -> usize {
        let entry = self.0.entry(key);
        let place = entry.index();
        entry.or_insert_with_key(make);
        place
    }
}

impl<Key, Row> Default for Table<Key, Row> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<Key, Row: Serialize> Serialize for Table<Key, Row> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.values())
    }
}
