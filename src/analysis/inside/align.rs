//! Matches the nodes of two lists, keeping their order, in time that is near to linear.
//!
//! Where the lists part, they meet again at the nearest place where a few nodes in a row look alike. Between
//! those places the same is done for single nodes, by their operators alone.

use super::flat::{Flat, Item, Operand};
use foldhash::{HashMap, fast::FixedState};
use std::hash::BuildHasher;

/// So many nodes in a row must look alike for the lists to meet again.
const RUN: usize = 3;

/// What two nodes must share to be matched. A function goes by its body, and not by its name.
fn operator<'a>(flat: &Flat<'a>, item: &Item) -> (&'a str, &'a str) {
    let model = flat.model;
    match item.node.map(|node| &model[node]) {
        Some(node) if item.function.is_none() => (&model[node.domain], &model[node.op]),
        _ => ("", ""),
    }
}

/// The operator, and the kinds of the operands with the shapes of weights.
fn look(flat: &Flat, item: &Item) -> u64 {
    let hasher = FixedState::default();
    item.operands.iter().fold(hasher.hash_one(operator(flat, item)), |hash, operand| {
        let dims = if let Operand::Weight(at) = operand { flat.weights[*at].elements.dims() } else { &[] };
        hasher.hash_one((hash, std::mem::discriminant(operand), dims))
    })
}

/// The matched places, ascending. The last pair is that of the outputs.
pub fn pairs(old: &Flat, new: &Flat) -> Vec<(usize, usize)> {
    let [ours, theirs] = [old, new].map(|flat| {
        let nodes = &flat.nodes[..flat.nodes.len() - 1];
        nodes.iter().map(|item| (operator(flat, item), look(flat, item))).collect::<Vec<_>>()
    });
    let (end, mut next, mut all) = ((ours.len(), theirs.len()), (0, 0), Vec::new());
    for (a, b) in align(&ours, &theirs, RUN).into_iter().chain([end]) {
        if next.0 < a && next.1 < b {
            let [left, right] = [&ours[next.0..a], &theirs[next.1..b]]
                .map(|looks| looks.iter().map(|&(operator, _)| operator).collect::<Vec<_>>());
            let between = align(&left, &right, 1);
            all.extend(between.into_iter().map(|(x, y)| (next.0 + x, next.1 + y)));
        }
        all.push((a, b));
        next = (a + 1, b + 1);
    }
    all
}

fn align<T: std::hash::Hash + Eq>(old: &[T], new: &[T], run: usize) -> Vec<(usize, usize)> {
    let places = std::cell::LazyCell::new(|| {
        let mut places = HashMap::<&[T], Vec<usize>>::default();
        for (at, window) in new.windows(run).enumerate() {
            places.entry(window).or_default().push(at);
        }
        places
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
            let Some(places) = places.get(window) else { continue };
            let Some(&at) = places.get(places.partition_point(|&at| at < b)) else { continue };
            if best.is_none_or(|(x, y)| skipped + (at - b) < x + y) {
                best = Some((skipped, at - b));
            }
        }
        let Some((x, y)) = best else { break };
        (a, b) = (a + x, b + y);
    }
    pairs
}
