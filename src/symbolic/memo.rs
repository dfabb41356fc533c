//! Memoization of pure operations on formulas. A model asks the same few questions at every layer, and
//! so does the search for bounds at every step.

use super::{Cond, Interval, Size, arena};
use foldhash::HashMap;
use std::{cell::RefCell, hash::Hash, sync::Arc};

/// A full table starts over, so that it stays small and quick.
const MAX_ENTRIES: usize = 800;

/// The memo tables that belong to an arena.
#[derive(Clone, Default)]
pub struct Memos {
    pub products: HashMap<(Size, Size), Option<Size>>,
    pub quotients: HashMap<(Size, Size), Size>,
    pub comparisons: HashMap<(Size, Size, Interval), Cond>,
    pub bounds: HashMap<Size, Interval>,
    pub texts: HashMap<Size, Arc<str>>,
}

/// The result of `compute`, memoized under `key` in one of the current arena's tables.
pub fn memoized<K: Eq + Hash, V: Clone>(
    memo: impl Fn(&mut Memos) -> &mut HashMap<K, V>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    if let Some(value) = arena::write(|tables| memo(&mut tables.memos).get(&key).cloned()) {
        return value;
    }
    let value = compute();
    arena::write(|tables| insert(memo(&mut tables.memos), key, value.clone()));
    value
}

/// [`memoized`] with a table of the caller's, which `compute` may use too.
pub fn memoized_in<K: Eq + Hash, V: Copy>(
    memo: &RefCell<HashMap<K, V>>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    if let Some(&value) = memo.borrow().get(&key) {
        return value;
    }
    let value = compute();
    insert(&mut memo.borrow_mut(), key, value);
    value
}

fn insert<K: Eq + Hash, V>(memo: &mut HashMap<K, V>, key: K, value: V) {
    if memo.len() >= MAX_ENTRIES {
        memo.clear();
    }
    memo.insert(key, value);
}

/// Empties a memo table. Clearing takes time by the capacity, so a large table is dropped instead.
pub fn invalidate<K, V>(memo: &mut RefCell<HashMap<K, V>>) {
    let memo = memo.get_mut();
    if memo.capacity() > MAX_ENTRIES { *memo = HashMap::default() } else { memo.clear() }
}
