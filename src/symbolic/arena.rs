//! The arena that interns formulas: each distinct formula is stored once, and is referred to by an [`Id`].
//!
//! That makes a formula a small `Copy` value, but one that means something only in its own arena.
//! Debug builds panic when a formula is used in another; release builds do not pay for the check.
//!
//! Every thread starts with an empty arena that lasts as long as the thread. A library call makes a
//! new one current instead, and hands it to its result, so that the formulas go when the result goes.

use super::{
    atom::{AtomKind, Atoms},
    cond::CondKind,
    interval::Interval,
    memo::Memos,
    size::Size,
    summary::{Contents, PackedSummary},
    symbol::Definition,
    table::{Id, Table},
    term::Term,
};

use smallvec::SmallVec;
use std::{
    cell::RefCell,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// Up to this many formulas, copying an arena costs less than a second thread saves.
const MAX_CHEAP_FORK: usize = 10_000;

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

    /// A copy of the arena. The formulas made so far are valid in both, and later ones only in their own.
    pub fn fork(&self) -> Self {
        Self(Mutex::new(self.lock().clone()).into())
    }

    /// A fork of the current arena, in which another thread can use this one's formulas.
    pub fn fork_current() -> Self {
        Self(Mutex::new(read(Tables::clone)).into())
    }

    /// [`Self::fork_current`], unless the copy would cost more than a thread saves.
    pub fn fork_current_if_small() -> Option<Self> {
        read(|tables| tables.sums.len() + tables.conds.len() < MAX_CHEAP_FORK).then(Self::fork_current)
    }

    /// The tables only grow, so they are still consistent after a panic.
    fn lock(&self) -> MutexGuard<'_, Tables> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Holds the tables that were current before [`Arena::enter`], and restores them when dropped.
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

#[derive(Clone, Default)]
pub struct Tables {
    /// Each symbol, with the size that consists of just that symbol.
    pub symbols: Table<Definition, Size>,
    /// Each atom that is no symbol, with the size that consists of just that atom.
    pub atoms: Table<AtomKind, (PackedSummary, Size)>,
    /// Products of two or more atoms.
    pub products: Table<Atoms, ()>,
    pub sums: Table<SmallVec<[Term; 2]>, PackedSummary>,
    pub conds: Table<CondKind, Contents>,
    pub intervals: Table<Interval, ()>,
    pub memos: Memos,
}

/// Reads the current arena. `look` must not make formulas.
#[inline]
pub(super) fn read<T>(look: impl FnOnce(&Tables) -> T) -> T {
    CURRENT.with_borrow(look)
}

/// Changes the current arena. `change` must neither make nor read formulas.
#[inline]
pub(super) fn write<T>(change: impl FnOnce(&mut Tables) -> T) -> T {
    CURRENT.with_borrow_mut(change)
}

/// The id of `key` in a table, and whether it was added just now. `value` is called only for a new key.
pub(super) fn intern<K: Eq + std::hash::Hash, V>(
    table: impl Fn(&mut Tables) -> &mut Table<K, V>,
    key: K,
    value: impl FnOnce(&K) -> V,
) -> (Id, bool) {
    if let Some(id) = write(|tables| table(tables).find(&key).map(|(id, _)| id)) {
        return (id, false);
    }
    let value = value(&key);
    (write(|tables| table(tables).insert(key, value)), true)
}
