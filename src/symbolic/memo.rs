//! Results of pure operations on formulas. A model asks the same few questions at every layer.

use foldhash::HashMap;
use std::{cell::RefCell, hash::Hash, thread::LocalKey};

/// A full table starts over, so that it stays small and quick.
const MAX_ENTRIES: usize = 3000;

pub type Memo<K, V> = RefCell<HashMap<K, V>>;

pub fn remembered<K: Eq + Hash, V: Copy>(memo: &'static LocalKey<Memo<K, V>>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(value) = memo.with_borrow(|memo| memo.get(&key).copied()) {
        return value;
    }
    let value = compute();
    memo.with_borrow_mut(|memo| {
        if memo.len() >= MAX_ENTRIES {
            memo.clear();
        }
        memo.insert(key, value);
    });
    value
}
