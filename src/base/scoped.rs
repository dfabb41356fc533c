//! A map that forgets the entries of a subgraph when the subgraph ends.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::{borrow::Borrow, hash::Hash};

/// A key keeps its first value. Take a [`Self::mark`] on entering a subgraph, and [`Self::forget_since`] it on leaving.
pub struct Scoped<K, V>(IndexMap<K, V, RandomState>);

impl<K, V> Default for Scoped<K, V> {
    fn default() -> Self {
        Self(IndexMap::default())
    }
}

impl<K: Hash + Eq, V: Copy> Scoped<K, V> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.get(key).copied()
    }

    /// Inserts the value unless the key has one, and returns the key's value.
    pub fn or_insert(&mut self, key: K, value: V) -> V {
        *self.0.entry(key).or_insert(value)
    }

    /// The keys, oldest first.
    pub fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }

    pub fn mark(&self) -> usize {
        self.0.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.0.truncate(mark);
    }
}
