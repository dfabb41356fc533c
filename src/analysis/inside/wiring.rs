//! Matches nodes by what they read. That finds those which an alignment loses because their order changed, as
//! when the operands of an Add change places.

use super::{
    align::{Pair, operator},
    attributes,
    flat::{Flat, Item, Operand},
};
use crate::ops::Traits;
use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;
use std::hash::BuildHasher;

/// The matched places, ascending in the old list. A node without a twin keeps its partner in `aligned`.
pub fn pairs(old: &Flat, new: &Flat, aligned: &[Pair]) -> Vec<Pair> {
    let aligned: HashMap<usize, usize> = aligned.iter().copied().collect();
    let keys = new.nodes.iter().map(|item| key(new, item, Some)).collect_vec();
    let mut twins = keys.iter().copied().zip(0..keys.len()).rev().into_group_map();
    let (mut partners, mut is_taken) = (Vec::new(), vec![false; keys.len()]);
    for (at, item) in old.nodes.iter().enumerate() {
        let own = key(old, item, |maker| partners[maker]);
        let usual = aligned.get(&at).copied().filter(|&other| !is_taken[other]);
        let twin = || {
            let all = twins.get_mut(&own).filter(|_| own.is_some())?;
            std::iter::from_fn(|| all.pop()).find(|&other| !is_taken[other])
        };
        let partner = usual.filter(|&other| keys[other] == own).or_else(twin).or(usual);
        if let Some(other) = partner {
            is_taken[other] = true;
        }
        partners.push(partner);
    }
    let found = partners.into_iter().enumerate().filter_map(|(at, partner)| Some((at, partner?)));
    found.filter(|&(a, b)| operator(old, &old.nodes[a]) == operator(new, &new.nodes[b])).collect()
}

/// A hash of what a node computes. `place` gives the new place of a node that it reads.
fn key(flat: &Flat, item: &Item, place: impl Fn(usize) -> Option<usize>) -> Option<u64> {
    let hasher = FixedState::default();
    let hash = |operand: &Operand| match *operand {
        Operand::Result(maker, at) => Some(hasher.hash_one((place(maker)?, at))),
        Operand::Weight(at) => {
            Some(hasher.hash_one((flat.weights[at].elements.dims(), flat.fingerprints()[at])))
        }
        Operand::Input(port, _) => Some(hasher.hash_one(port)),
        Operand::Parameter(depth, at) => Some(hasher.hash_one(("parameter", depth, at))),
        Operand::LeftOut | Operand::Undefined(_) => Some(0),
    };
    let mut operands: Vec<_> = item.operands.iter().map(hash).collect::<Option<_>>()?;
    if item.operator.is(Traits::COMMUTATIVE) {
        operands.sort_unstable();
    }
    let settings = attributes::fingerprint(flat.model, &flat.model[item.node?]);
    Some(hasher.hash_one((operator(flat, item), settings, operands)))
}
