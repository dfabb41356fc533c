//! Where formulas are stored. Each distinct one is stored once, and is known by its place.
//!
//! That makes a formula a small `Copy` value, but one that means something only in its own arena.
//! Every thread starts with an empty arena that lasts as long as the thread. A library call makes a
//! new one current instead, and hands it to its result, so that the formulas go when the result goes.

use super::{
    atom::{AtomKind, Atoms},
    cond::Logic,
    memo::Memos,
    size::Size,
    summary::{Extent, Summary},
    symbol::Definition,
    term::Term,
};
use indexmap::IndexMap;
use smallvec::SmallVec;
use std::{
    cell::RefCell,
    hash::Hash,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

const SMALL: usize = 10_000;

thread_local!(static CURRENT: RefCell<Tables> = RefCell::default());

/// The owner of a set of formulas. Its clones share them.
#[derive(Clone, Default)]
pub struct Arena(Arc<Mutex<Tables>>);

impl Arena {
    /// Runs `work` with this arena as the thread's current one. Other threads that enter it wait
    /// meanwhile, and `work` must not enter it again.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut entered = Entered(self.lock());
        entered.swap();
        work()
    }

    /// Another arena in which the formulas so far mean the same.
    pub fn fork(&self) -> Self {
        Self(Mutex::new(self.lock().clone()).into())
    }

    /// A fork of the current arena, in which another thread can use this one's formulas.
    pub fn fork_current() -> Self {
        Self(Mutex::new(read(Tables::clone)).into())
    }

    /// The same, unless it has so many formulas that the copy would cost more than a thread saves.
    pub fn fork_current_if_small() -> Option<Self> {
        read(|tables| tables.sums.len() + tables.conds.len() < SMALL).then(Self::fork_current)
    }

    /// The tables only grow, so a panic leaves them of use.
    fn lock(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Holds the tables that were current before, and puts them back.
struct Entered<'a>(MutexGuard<'a, Tables>);

impl Entered<'_> {
    fn swap(&mut self) {
        write(|current| std::mem::swap(current, &mut self.0));
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.swap();
    }
}

type Table<K, V> = IndexMap<K, V, foldhash::fast::RandomState>;

#[derive(Clone, Default)]
pub(super) struct Tables {
    /// Each with the size that is just this symbol.
    pub symbols: Table<Definition, Size>,
    /// All but symbols, each with the size that is just this atom.
    pub atoms: Table<AtomKind, (Summary, Size)>,
    /// Of two or more atoms.
    pub products: Table<Atoms, ()>,
    pub sums: Table<SmallVec<[Term; 2]>, Summary>,
    pub conds: Table<Logic, Extent>,
    pub memos: Memos,
}

/// `look` must not make formulas.
#[inline]
pub(super) fn read<T>(look: impl FnOnce(&Tables) -> T) -> T {
    CURRENT.with_borrow(look)
}

/// `change` must neither make formulas nor look into any.
#[inline]
pub(super) fn write<T>(change: impl FnOnce(&mut Tables) -> T) -> T {
    CURRENT.with_borrow_mut(change)
}

#[inline]
pub(super) fn entry<K, V>(table: &Table<K, V>, place: u32) -> (&K, &V) {
    table.get_index(place as usize).expect("a formula is used in the arena that it was made in")
}

/// The place of a key, which is added if it is new. Only then is its `value` asked for.
pub(super) fn intern<K: Eq + Hash, V>(
    table: impl Fn(&mut Tables) -> &mut Table<K, V>,
    key: K,
    value: impl FnOnce(&K) -> V,
) -> (u32, bool) {
    // An entry takes dozens of bytes, so memory ends long before 32 bits do.
    if let Some(place) = write(|tables| table(tables).get_index_of(&key)) {
        return (place as u32, false);
    }
    let value = value(&key);
    (write(|tables| table(tables).insert_full(key, value).0) as u32, true)
}
