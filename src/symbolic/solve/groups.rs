//! Sorts conditions into groups that share no symbol, and so can be solved apart.

use crate::symbolic::{Cond, Symbol};
use foldhash::HashMap;
use itertools::Itertools;

#[derive(Default)]
pub struct Groups {
    /// Each group keeps the order in which its conditions were given.
    pub lists: Vec<Vec<Cond>>,
    list_of: HashMap<Symbol, usize>,
}

impl Groups {
    pub fn new(conds: &[Cond]) -> Self {
        let symbols = conds.iter().map(|cond| cond.symbols()).collect_vec();
        let mut users: HashMap<Symbol, Vec<usize>> = HashMap::default();
        for (at, own) in symbols.iter().enumerate() {
            own.iter().for_each(|&symbol| users.entry(symbol).or_default().push(at));
        }
        let (mut groups, mut placed) = (Self::default(), vec![false; conds.len()]);
        for first in 0..conds.len() {
            let (mut members, mut pending) = (Vec::new(), vec![first]);
            while let Some(at) = pending.pop() {
                if std::mem::replace(&mut placed[at], true) {
                    continue;
                }
                members.push(at);
                for &symbol in &symbols[at] {
                    groups.list_of.insert(symbol, groups.lists.len());
                    pending.extend(users.remove(&symbol).into_iter().flatten());
                }
            }
            if !members.is_empty() {
                groups.lists.push(members.into_iter().sorted().map(|at| conds[at]).collect());
            }
        }
        groups
    }

    /// The groups that have a symbol of `cond`.
    pub fn around(&self, cond: Cond) -> impl Iterator<Item = &[Cond]> {
        let lists = cond.symbols().into_iter().filter_map(|symbol| self.list_of.get(&symbol));
        lists.unique().map(|&at| &*self.lists[at])
    }
}
