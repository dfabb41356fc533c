//! Partitions conditions into groups that share no symbol, and so can be solved independently.

use crate::symbolic::{Cond, Symbol};
use foldhash::HashMap;
use itertools::Itertools;

/// The connected components of the conditions, as lists of indices, ordered by their first conditions.
/// `on_symbol` is told the component of each symbol.
pub fn components(conds: &[Cond], mut on_symbol: impl FnMut(Symbol, usize)) -> Vec<Vec<usize>> {
    // A union-find over the conditions, in which the earliest of a group is its root.
    let mut parents = (0..conds.len()).collect_vec();
    let mut first_user: HashMap<Symbol, usize> = HashMap::default();
    for (index, cond) in conds.iter().enumerate() {
        cond.for_each_symbol(|symbol| {
            let earlier = find_root(&mut parents, *first_user.entry(symbol).or_insert(index));
            let own = find_root(&mut parents, index);
            parents[earlier.max(own)] = earlier.min(own);
        });
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_of = Vec::with_capacity(conds.len());
    for index in 0..conds.len() {
        let root = find_root(&mut parents, index);
        if root == index {
            group_of.push(groups.len());
            groups.push(vec![index]);
        } else {
            let group = group_of[root];
            group_of.push(group);
            groups[group].push(index);
        }
    }
    for (symbol, index) in first_user {
        on_symbol(symbol, group_of[index]);
    }
    groups
}

fn find_root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

#[derive(Default)]
pub struct Groups {
    /// Each group keeps the order in which its conditions were given.
    pub lists: Vec<Vec<Cond>>,
    list_of: HashMap<Symbol, usize>,
}

impl Groups {
    pub fn new(conds: &[Cond]) -> Self {
        let mut list_of = HashMap::default();
        let groups = components(conds, |symbol, group| {
            list_of.insert(symbol, group);
        });
        let lists = groups.into_iter().map(|group| group.into_iter().map(|at| conds[at]).collect());
        Self { lists: lists.collect(), list_of }
    }

    /// The group that has this symbol. It is empty if no condition has the symbol.
    pub fn of(&self, symbol: Symbol) -> &[Cond] {
        self.list_of.get(&symbol).map_or(&[], |&at| &self.lists[at])
    }

    /// The groups that have a symbol of `cond`.
    pub fn around(&self, cond: Cond) -> impl Iterator<Item = &[Cond]> {
        let lists = cond.symbols().into_iter().filter_map(|symbol| self.list_of.get(&symbol));
        lists.unique().map(|&at| &*self.lists[at])
    }
}
