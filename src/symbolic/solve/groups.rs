//! Sorts conditions into groups that share no symbol, and so can be solved apart.

use crate::symbolic::{Cond, Symbol};
use foldhash::HashMap;
use itertools::Itertools;

/// The places of each group's conditions. Groups are in the order of their first conditions, and
/// `note` is told the group of each symbol.
pub fn connect(conds: &[Cond], mut note: impl FnMut(Symbol, usize)) -> Vec<Vec<usize>> {
    // A union-find over the conditions, in which the earliest of a group is its root.
    let mut parents = (0..conds.len()).collect_vec();
    let root = |parents: &mut [usize], mut at: usize| {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    };
    let mut first_user: HashMap<Symbol, usize> = HashMap::default();
    for (at, cond) in conds.iter().enumerate() {
        cond.any_symbol(&mut |symbol| {
            let (a, b) =
                (root(&mut parents, *first_user.entry(symbol).or_insert(at)), root(&mut parents, at));
            parents[a.max(b)] = a.min(b);
            false
        });
    }
    let (mut groups, mut group_of) = (Vec::<Vec<usize>>::new(), Vec::with_capacity(conds.len()));
    for at in 0..conds.len() {
        let group = group_of.get(root(&mut parents, at)).copied().unwrap_or(groups.len());
        groups.resize_with(groups.len().max(group + 1), Vec::new);
        groups[group].push(at);
        group_of.push(group);
    }
    first_user.into_iter().for_each(|(symbol, at)| note(symbol, group_of[at]));
    groups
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
        let groups = connect(conds, |symbol, group| _ = list_of.insert(symbol, group));
        let lists = groups.into_iter().map(|group| group.into_iter().map(|at| conds[at]).collect());
        Self { lists: lists.collect(), list_of }
    }

    /// The group that has this symbol, or none.
    pub fn of(&self, symbol: Symbol) -> &[Cond] {
        self.list_of.get(&symbol).map_or(&[], |&at| &self.lists[at])
    }

    /// The groups that have a symbol of `cond`.
    pub fn around(&self, cond: Cond) -> impl Iterator<Item = &[Cond]> {
        let lists = cond.symbols().into_iter().filter_map(|symbol| self.list_of.get(&symbol));
        lists.unique().map(|&at| &*self.lists[at])
    }
}
