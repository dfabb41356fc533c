//! Puts boxes into layers, and gives each long link a lane through the layers that it passes.
//!
//! A layout library does this too, but without bounds: a mask that a thousand nodes read costs it
//! a thousand long wires. Here all links from one box share a lane, a layer has only so much room,
//! and a link that finds none is left to be named in its box.

use itertools::Itertools;
use std::collections::BTreeSet;

const MAX_BOXES: usize = 32;
const MAX_LANES: usize = 16;
/// Layers by which one link may lengthen a lane.
const MAX_SPAN: usize = 120;

/// From a box to a later one.
pub type Link = (usize, usize);

pub struct Layers {
    /// The layer of each box. No layer is empty.
    pub layer: Vec<usize>,
    /// For each box, the last layer that its lane passes, or else its own.
    pub reach: Vec<usize>,
}

impl Layers {
    pub fn of(boxes: usize, links: &[Link]) -> Self {
        let layer = assign(boxes, links);
        let (mut reach, mut lanes) = (layer.clone(), vec![0; boxes]);
        // Short links are the ones that show the structure, so they are served first.
        for &(from, to) in links.iter().sorted_by_key(|&&(from, to)| layer[to] - layer[from]) {
            let passed = reach[from] + 1..layer[to];
            if passed.len() <= MAX_SPAN && passed.clone().all(|at| lanes[at] < MAX_LANES) {
                for at in passed {
                    lanes[at] += 1;
                    reach[from] = at;
                }
            }
        }
        Self { layer, reach }
    }

    pub fn has_wire(&self, (from, to): Link) -> bool {
        self.layer[to] <= self.reach[from] + 1
    }
}

/// Each box goes as high as it can, and then sinks to just above its first reader.
fn assign(boxes: usize, links: &[Link]) -> Vec<usize> {
    let mut readers = vec![Vec::new(); boxes];
    links.iter().for_each(|&(from, to)| readers[from].push(to));
    let mut room = Room { held: vec![0; boxes], open: (0..boxes).collect() };
    let mut layer = vec![0; boxes];
    for at in 0..boxes {
        layer[at] = room.open.range(layer[at]..).next().copied().unwrap_or(layer[at]);
        room.enter(layer[at]);
        for &reader in &readers[at] {
            layer[reader] = layer[reader].max(layer[at] + 1);
        }
    }
    for at in (0..boxes).rev() {
        let Some(limit) = readers[at].iter().map(|&reader| layer[reader]).min() else { continue };
        room.leave(layer[at]);
        layer[at] = room.open.range(..limit).next_back().copied().unwrap_or(layer[at]);
        room.enter(layer[at]);
    }
    let used = layer.iter().copied().sorted_unstable().dedup().collect_vec();
    layer.iter().map(|own| used.partition_point(|other| other < own)).collect()
}

/// How many boxes each layer holds, and which layers can take another.
struct Room {
    held: Vec<usize>,
    open: BTreeSet<usize>,
}

impl Room {
    fn enter(&mut self, layer: usize) {
        self.held[layer] += 1;
        if self.held[layer] == MAX_BOXES {
            self.open.remove(&layer);
        }
    }

    fn leave(&mut self, layer: usize) {
        self.held[layer] -= 1;
        self.open.insert(layer);
    }
}
