//! Matches the nodes of two lists, keeping their order, in time that is near to linear.
//!
//! Layers look alike, so nodes that read a weight which both models have are matched first. Between those, where
//! the lists part, they meet again at the nearest position where a few nodes in a row look alike. Between those
//! positions the same is done for single nodes, by their operators alone.

use super::flat::{Flat, Item, Operand};
use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;
use std::{
    hash::{BuildHasher, Hash},
    iter::successors,
};

/// So many nodes in a row must look alike for the lists to meet again.
const RUN: usize = 3;

/// What two nodes must share to be matched. A function goes by its body, and not by its name.
pub fn operator<'a>(flat: &Flat<'a>, item: &Item) -> (&'a str, &'a str) {
    let model = flat.model;
    match item.node.map(|node| &model[node]) {
        Some(node) if item.function.is_none() => (&model[node.domain], &model[node.op]),
        _ => ("", ""),
    }
}

/// The operator, and the kinds of the operands with the shapes of weights.
fn signature(flat: &Flat, item: &Item) -> u64 {
    let hasher = FixedState::default();
    item.operands.iter().fold(hasher.hash_one(operator(flat, item)), |hash, operand| {
        let dims = if let Operand::Weight(at) = operand { flat.weights[*at].elements.dims() } else { &[] };
        hasher.hash_one((hash, std::mem::discriminant(operand), dims))
    })
}

pub type Pair = (usize, usize);

/// The matched positions, ascending. The last pair is that of the outputs.
pub fn pairs(old: &Flat, new: &Flat) -> Vec<Pair> {
    let [ours, theirs] =
        [old, new].map(|flat| flat.nodes.iter().map(|item| operator(flat, item)).collect_vec());
    if ours == theirs {
        return (0..ours.len()).map(|at| (at, at)).collect();
    }
    let [our_signatures, their_signatures] =
        [old, new].map(|flat| flat.nodes.iter().map(|x| signature(flat, x)).collect_vec());
    let mut pairs = anchors(old, new);
    pairs.retain(|&(a, b)| ours[a] == theirs[b]);
    pairs = longest_ascending(&pairs);
    pairs.push((ours.len() - 1, theirs.len() - 1));
    fill(&fill(&pairs, &our_signatures, &their_signatures, RUN), &ours, &theirs, 1)
}

/// The nodes that alone read a weight which both models have, by the old positions.
fn anchors(old: &Flat, new: &Flat) -> Vec<Pair> {
    let [ours, theirs] = [old, new].map(|flat| {
        let telling = |at: usize| flat.fingerprints()[at].filter(|_| flat.weights[at].elements.is_large());
        let mut readers = HashMap::default();
        for (at, item) in flat.nodes.iter().enumerate().filter(|(_, item)| item.node.is_some()) {
            let weight =
                |operand: &Operand| if let Operand::Weight(x) = operand { telling(*x) } else { None };
            for fingerprint in item.operands.iter().filter_map(weight) {
                readers.entry(fingerprint).and_modify(|reader| *reader = None).or_insert(Some(at));
            }
        }
        readers
    });
    let shared = ours.iter().filter_map(|(fingerprint, &reader)| reader.zip(*theirs.get(fingerprint)?));
    shared.sorted().dedup_by(|a, b| a.0 == b.0).collect()
}

/// The most pairs whose new positions ascend too, found by patience sorting.
fn longest_ascending(pairs: &[Pair]) -> Vec<Pair> {
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(at) } else { ends[length] = at }
    }
    let mut longest = successors(ends.last().copied(), |&at| before[at]).map(|at| pairs[at]).collect_vec();
    longest.reverse();
    longest
}

/// The pairs, and those that are found before each of them.
fn fill<T: Hash + Eq>(pairs: &[Pair], old: &[T], new: &[T], run: usize) -> Vec<Pair> {
    let (mut next, mut all) = ((0, 0), Vec::new());
    for &(a, b) in pairs {
        let between = align(&old[next.0..a], &new[next.1..b], run);
        all.extend(between.into_iter().map(|(x, y)| (next.0 + x, next.1 + y)));
        all.push((a, b));
        next = (a + 1, b + 1);
    }
    all
}

fn align<T: Hash + Eq>(old: &[T], new: &[T], run: usize) -> Vec<Pair> {
    let positions = std::cell::LazyCell::new(|| {
        let mut positions = HashMap::<&[T], Vec<usize>>::default();
        for (at, window) in new.windows(run).enumerate() {
            positions.entry(window).or_default().push(at);
        }
        positions
    });
    let (mut a, mut b, mut pairs) = (0, 0, Vec::new());
    while a < old.len() && b < new.len() {
        if old[a] == new[b] {
            pairs.push((a, b));
            (a, b) = (a + 1, b + 1);
            continue;
        }
        // The search goes no further than the nodes that it then passes over, which keeps the time linear.
        let mut best: Option<(usize, usize)> = None;
        for (skipped, window) in old[a..].windows(run).enumerate() {
            if best.is_some_and(|(x, y)| skipped >= x + y) {
                break;
            }
            let Some(positions) = positions.get(window) else { continue };
            let Some(&at) = positions.get(positions.partition_point(|&at| at < b)) else { continue };
            if best.is_none_or(|(x, y)| skipped + (at - b) < x + y) {
                best = Some((skipped, at - b));
            }
        }
        let Some((x, y)) = best else { break };
        (a, b) = (a + x, b + y);
    }
    pairs
}
