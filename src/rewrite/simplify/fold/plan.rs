//! Chooses the constants to store.
//!
//! A plan starts from those that the rest of the model reads. Where one must not be stored, or its group of connected
//! constants grows too much, its node stays and the operands are stored in its place.

use super::{SMALL, program::Slot, reasons::Reason, region::Region};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::collections::BinaryHeap;

/// The least that a node takes in a file.
const NODE_BYTES: i64 = 32;

pub struct Plan {
    /// The computed constants that become stored ones.
    pub stored: Vec<Slot>,
    /// Those whose nodes stay.
    pub staying: Vec<(Slot, Reason)>,
    pub growth: i64,
}

impl Plan {
    /// No group grows by more than `allowed` bytes.
    pub fn of(region: &Region, allowed: i64) -> Self {
        let mut objections = objections(region);
        let weights = weights(region);
        let doubled = doubled_weights(region, &weights, &Choice::new(region, &objections));
        for slot in (0..weights.len()).filter(|&slot| region.program.is_computed(slot)) {
            if weights[slot].is_some_and(|weight| doubled.contains(&weight)) {
                objections[slot].get_or_insert(Reason::Shared);
            }
        }
        let (mut choice, credits) = (Choice::new(region, &objections), credits(region));
        let growth = groups(region).iter().map(|group| choice.limit(group, allowed, &credits)).sum();
        let stored = (0..weights.len()).filter(|&slot| choice.stores(slot)).collect();
        let staying = choice.staying.iter().enumerate().filter_map(|(slot, &reason)| Some((slot, reason?)));
        Self { stored, staying: staying.collect(), growth }
    }
}

/// For each constant, why it cannot be stored.
fn objections(region: &Region) -> Vec<Option<Reason>> {
    let (constants, program) = (&region.constants, &region.program);
    let mut all = Vec::<Option<Reason>>::with_capacity(constants.len());
    for (slot, constant) in constants.iter().enumerate() {
        all.push(constant.failure.or_else(|| program.operands(slot).find_map(|operand| all[operand])));
    }
    // A node that stays for its rounding must get the very operands that it got before.
    let mut feeds_doubt = vec![false; constants.len()];
    for (slot, constant) in constants.iter().enumerate().rev() {
        all[slot] = all[slot].or(constant.objection);
        if constant.is_inexact && (constant.is_sensitive || feeds_doubt[slot]) {
            all[slot].get_or_insert(Reason::Rounding);
        }
        if matches!(all[slot], Some(Reason::Rounding | Reason::NoSureResult)) {
            program.operands(slot).for_each(|operand| feeds_doubt[operand] = true);
        }
    }
    all
}

/// For each constant, the stored weight that it is, or is a changed copy of.
fn weights(region: &Region) -> Vec<Option<Slot>> {
    let bytes = |slot: Slot| region.constants[slot].bytes;
    let mut all = Vec::<Option<Slot>>::with_capacity(region.constants.len());
    for slot in 0..region.constants.len() {
        all.push(if region.program.is_computed(slot) {
            let largest = region.program.operands(slot).filter_map(|x| all[x]).max_by_key(|&x| bytes(x));
            largest.filter(|&weight| 4 * bytes(slot) >= 3 * bytes(weight))
        } else {
            (bytes(slot) > SMALL).then_some(slot)
        });
    }
    all
}

/// The weights that this choice would store more than once.
fn doubled_weights(region: &Region, weights: &[Option<Slot>], choice: &Choice) -> HashSet<Slot> {
    let in_file = (0..region.constants.len()).filter(|&x| choice.is_needed[x] && choice.staying[x].is_none());
    in_file.filter_map(|slot| weights[slot]).duplicates().collect()
}

/// For each constant, its share of the stored bytes that it is computed from.
fn credits(region: &Region) -> Vec<i64> {
    let mut all = Vec::<i64>::with_capacity(region.constants.len());
    for (slot, constant) in region.constants.iter().enumerate() {
        let share = |operand: Slot| all[operand] / i64::from(region.constants[operand].readers.max(1));
        let is_computed = region.program.is_computed(slot);
        all.push(if is_computed {
            region.program.operands(slot).map(share).sum()
        } else {
            constant.bytes as i64
        });
    }
    all
}

/// The sets of constants that are computed from one another. Small tensors with many readers join none.
fn groups(region: &Region) -> Vec<Vec<Slot>> {
    let joins = |slot: Slot| {
        let constant = &region.constants[slot];
        region.program.is_computed(slot) || constant.readers == 1 || constant.bytes > SMALL
    };
    let mut leaders = (0..region.constants.len()).collect_vec();
    let leader = |leaders: &mut [Slot], mut slot: Slot| {
        while leaders[slot] != slot {
            leaders[slot] = leaders[leaders[slot]];
            slot = leaders[slot];
        }
        slot
    };
    for slot in 0..leaders.len() {
        for operand in region.program.operands(slot).filter(|&operand| joins(operand)) {
            let (own, other) = (leader(&mut leaders, slot), leader(&mut leaders, operand));
            leaders[own] = other;
        }
    }
    let mut groups = HashMap::<Slot, Vec<Slot>>::default();
    for slot in (0..leaders.len()).filter(|&slot| joins(slot)) {
        groups.entry(leader(&mut leaders, slot)).or_default().push(slot);
    }
    groups.into_values().collect()
}

/// Which constants the new model has, be they stored or computed.
struct Choice<'r> {
    region: &'r Region,
    objections: &'r [Option<Reason>],
    is_needed: Vec<bool>,
    staying: Vec<Option<Reason>>,
}

impl<'r> Choice<'r> {
    fn new(region: &'r Region, objections: &'r [Option<Reason>]) -> Self {
        let count = region.constants.len();
        let mut choice =
            Self { region, objections, is_needed: vec![false; count], staying: vec![None; count] };
        choice.need((0..count).filter(|&slot| region.constants[slot].is_read_outside).collect());
        choice
    }

    fn stores(&self, slot: Slot) -> bool {
        self.is_needed[slot] && self.staying[slot].is_none() && self.region.program.is_computed(slot)
    }

    /// Gives all that were not needed before.
    fn need(&mut self, mut pending: Vec<Slot>) -> Vec<Slot> {
        let mut added = Vec::new();
        while let Some(slot) = pending.pop() {
            if !std::mem::replace(&mut self.is_needed[slot], true) {
                added.push(slot);
                self.staying[slot] = self.objections[slot];
                pending
                    .extend(self.region.program.operands(slot).filter(|_| self.objections[slot].is_some()));
            }
        }
        added
    }

    /// What a constant takes in the original file.
    fn old_bytes(&self, slot: Slot) -> i64 {
        if self.region.program.is_computed(slot) {
            NODE_BYTES
        } else {
            self.region.constants[slot].bytes as i64
        }
    }

    fn new_bytes(&self, slot: Slot) -> i64 {
        match (self.is_needed[slot], self.staying[slot]) {
            (false, _) => 0,
            (true, Some(_)) => NODE_BYTES,
            (true, None) => self.region.constants[slot].bytes as i64,
        }
    }

    /// Lets the nodes that grow most stay, until the group grows by no more than is allowed. Gives its growth.
    fn limit(&mut self, group: &[Slot], allowed: i64, credits: &[i64]) -> i64 {
        let region = self.region;
        let by_excess = |slot: Slot| (region.constants[slot].bytes as i64 - credits[slot], slot);
        let mut growth = group.iter().map(|&slot| self.new_bytes(slot) - self.old_bytes(slot)).sum();
        let mut stored: BinaryHeap<_> =
            group.iter().copied().filter(|&x| self.stores(x)).map(by_excess).collect();
        while growth > allowed
            && let Some((_, slot)) = stored.pop()
        {
            growth += NODE_BYTES - self.new_bytes(slot);
            self.staying[slot] = Some(Reason::Growth);
            for added in self.need(region.program.operands(slot).collect()) {
                if group.binary_search(&added).is_ok() {
                    growth += self.new_bytes(added);
                }
                if self.stores(added) {
                    stored.push(by_excess(added));
                }
            }
        }
        growth
    }
}
