//! A hash map with an undo trail, whose clones cost nothing and change on their own.
//!
//! All clones share one table, which holds the contents of the clone that was used last. Each other
//! clone is a trail of changes away from it, and using it replays that trail. Branches nest, so
//! trails are mostly short; taking turns between two clones that are far apart is what to avoid.

use foldhash::HashMap;
use std::{cell::RefCell, hash::Hash, mem, rc::Rc};

pub struct TrailMap<K, V>(Rc<Version<K, V>>);

struct Version<K, V>(RefCell<State<K, V>>);

enum State<K, V> {
    /// This version holds the shared table.
    Current(HashMap<K, V>),
    /// The contents of another version, except that this key has this value, or none.
    Differs(K, Option<V>, Rc<Version<K, V>>),
    /// Only while a version's state is being moved or dropped.
    Vacant,
}

impl<K: Copy + Eq + Hash, V> TrailMap<K, V> {
    /// Reads the value of a key. `look` must not use a clone of this map.
    #[inline]
    pub fn read<T>(&self, key: K, look: impl FnOnce(&V) -> T) -> Option<T> {
        loop {
            if let State::Current(table) = &*self.0.0.borrow() {
                return table.get(&key).map(look);
            }
            self.make_current();
        }
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V>
    where
        V: Clone,
    {
        self.read(key, V::clone)
    }

    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.read(key, |_| ()).is_some()
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.make_current();
        let is_shared = Rc::strong_count(&self.0) > 1;
        let mut state = self.0.0.borrow_mut();
        let State::Current(table) = &mut *state else { return };
        let before = table.insert(key, value);
        if is_shared {
            let next = Rc::new(Version(mem::replace(&mut *state, State::Vacant).into()));
            *state = State::Differs(key, before, next.clone());
            drop(state);
            self.0 = next;
        }
    }

    /// Moves the table to this version, reversing each change on the trail that leads to it.
    fn make_current(&self) {
        let next = |version: &Rc<Version<K, V>>| match &*version.0.borrow() {
            State::Differs(.., next) => Some(next.clone()),
            _ => None,
        };
        let mut trail: smallvec::SmallVec<[_; 8]> = std::iter::successors(next(&self.0), next).collect();
        while let Some(holder) = trail.pop() {
            let nearer = trail.last().unwrap_or(&self.0);
            let states = (holder.0.replace(State::Vacant), nearer.0.replace(State::Vacant));
            if let (State::Current(mut table), State::Differs(key, value, _)) = states {
                let undone = match value {
                    Some(value) => table.insert(key, value),
                    None => table.remove(&key),
                };
                nearer.0.replace(State::Current(table));
                holder.0.replace(State::Differs(key, undone, nearer.clone()));
            }
        }
    }
}

impl<K, V> Clone for TrailMap<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> Default for TrailMap<K, V> {
    fn default() -> Self {
        Self(Rc::new(Version(State::Current(HashMap::default()).into())))
    }
}

/// Drops the trail in a loop, since a trail can be longer than the stack is deep.
impl<K, V> Drop for Version<K, V> {
    fn drop(&mut self) {
        let mut state = self.0.replace(State::Vacant);
        while let State::Differs(.., next) = state {
            state = Rc::into_inner(next).map_or(State::Vacant, |next| next.0.replace(State::Vacant));
        }
    }
}

const MAX_RECENT: usize = 3;

/// The few most recent items under each key, most recent first.
pub struct RecentItems<K, V>(TrailMap<K, [Option<V>; MAX_RECENT]>);

impl<K: Copy + Eq + Hash, V: Copy + Eq> RecentItems<K, V> {
    pub fn get(&self, key: K) -> impl Iterator<Item = V> + use<K, V> {
        self.0.get(key).unwrap_or([None; MAX_RECENT]).into_iter().flatten()
    }

    pub fn add(&mut self, key: K, item: V) {
        let mut items = [item].into_iter().chain(self.get(key).filter(|&old| old != item));
        self.0.insert(key, std::array::from_fn(|_| items.next()));
    }
}

impl<K, V> Clone for RecentItems<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K, V> Default for RecentItems<K, V> {
    fn default() -> Self {
        Self(TrailMap::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_behave_like_copies() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut pairs = vec![(TrailMap::default(), HashMap::default())];
        for step in 0..20_000 {
            let (at, key) = (random.usize(..pairs.len()), random.u8(..12));
            match random.u8(..8) {
                0 => pairs.push(pairs[at].clone()),
                1 if pairs.len() > 4 => drop(pairs.swap_remove(at)),
                2..5 => {
                    pairs[at].0.insert(key, step);
                    pairs[at].1.insert(key, step);
                }
                _ => assert_eq!(pairs[at].0.get(key), pairs[at].1.get(&key).copied(), "step {step}"),
            }
        }
    }

    #[test]
    fn a_long_trail_is_replayed_and_dropped() {
        let before = TrailMap::default();
        let mut after = before.clone();
        (0..100_000).for_each(|key| after.insert(key, ()));
        assert!(!before.contains(7) && after.contains(7));
        drop(before);
    }
}
