//! Results of pure operations on formulas. A model asks the same few questions at every layer, and
//! so does the search for bounds at every step.

use foldhash::HashMap;
use std::{cell::RefCell, hash::Hash, thread::LocalKey};

/// A full table starts over, so that it stays small and quick.
const MAX_ENTRIES: usize = 800;

pub type Memo<K, V> = RefCell<HashMap<K, V>>;

pub fn remembered<K: Eq + Hash, V: Copy>(
    memo: &'static LocalKey<Memo<K, V>>,
    key: K,
    compute: impl FnOnce() -> V,
) -> V {
    memo.with(|memo| remembered_in(memo, key, compute))
}

/// `compute` may use the same table.
pub fn remembered_in<K: Eq + Hash, V: Copy>(memo: &Memo<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(&value) = memo.borrow().get(&key) {
        return value;
    }
    let (value, mut memo) = (compute(), memo.borrow_mut());
    if memo.len() >= MAX_ENTRIES {
        memo.clear();
    }
    memo.insert(key, value);
    value
}
