//! Frees axes other than the batch, such as an image's height and width.
//!
//! Nothing says what the model should give at other sizes, so a constant is only rewritten where the
//! graph leaves one reading of it. The walk notes of each axis which [`Factor`]s it is made of.
//! That settles the targets of reshapes, in [`regroup`]. Other stored shapes stay [`open`] until
//! their result is joined with a tensor that moves. [`lists`] tells which sizes the model computes itself,
//! and [`positions`] which stored ones may be meant for the old size alone.

mod lists;
mod open;
mod positions;
mod regroup;

use super::work::{Attempt, Extent, Obstacle, Work, unclear};
use crate::{
    diagnostic::Code,
    infer::Outcome,
    ops::batching::{At, Batching, Lane},
    rewrite::editor::{Editor, NodeKey, Operands, ValueKey},
    symbolic::Size,
};
use foldhash::HashMap;
use itertools::Itertools;
use open::Open;

/// A part of an axis, with the size that it has in the original.
#[derive(Clone, Copy, PartialEq)]
struct Factor {
    size: Size,
    /// A tensor that has it as a whole axis. `None` is a part that stays as it is.
    source: Option<Place>,
}

/// A tensor and one of its axes.
type Place = (ValueKey, usize);

/// From the outermost to the innermost. One at least moves with the freed sizes.
type Factors = Vec<Factor>;

struct Tracker<'w, 'a> {
    work: &'w mut Work<'a>,
    moving: HashMap<Place, Factors>,
    /// Axes that have the size of one of `open`.
    pending: HashMap<Place, usize>,
    open: Vec<Open>,
    /// For lists that are computed from sizes, which of their elements move.
    lists: HashMap<ValueKey, Vec<bool>>,
    /// The shape operands that have been rewritten so far.
    targets: HashMap<NodeKey, Vec<Extent>>,
}

pub fn free(work: &mut Work, inputs: &[Place]) {
    let (moving, pending, open, lists, targets) = Default::default();
    let mut tracker = Tracker { work, moving, pending, open, lists, targets };
    inputs.iter().for_each(|&place| tracker.start(place));
    for node in tracker.work.editor[Editor::MAIN].nodes.clone() {
        tracker.work.editor.cause = tracker.work.editor[node].visit;
        tracker.node(node).unwrap_or_else(|obstacle| tracker.work.refuse(node, obstacle));
    }
    tracker.refuse_undecided();
    work.editor.forget_types();
}

fn two_readings(why: String) -> Obstacle {
    Obstacle(Code::StoredSize, why)
}

impl Tracker<'_, '_> {
    fn size(&self, (value, axis): Place) -> Size {
        self.work
            .tensor(value)
            .shape
            .as_ref()
            .and_then(|shape| shape.get(axis).copied())
            .unwrap_or(Size::Unknown)
    }

    fn rank(&self, value: ValueKey) -> usize {
        self.work.tensor(value).rank().unwrap_or(0)
    }

    /// Notes an axis that moves in a way of its own.
    fn start(&mut self, place: Place) {
        self.moving.insert(place, vec![Factor { size: self.size(place), source: Some(place) }]);
    }

    fn factors(&self, place: Place) -> Option<&Factors> {
        self.moving.get(&place).or_else(|| self.open[self.root(*self.pending.get(&place)?)].settled.as_ref())
    }

    fn moves(&self, value: ValueKey) -> bool {
        (0..self.rank(value)).any(|axis| self.factors((value, axis)).is_some())
    }

    fn node(&mut self, node: NodeKey) -> Attempt {
        let (operands, rule) = (self.work.operands(node), self.work.rule(node));
        let is_unknown = self.work.editor[node]
            .visit
            .is_some_and(|x| self.work.editor.inference[x].outcome == Outcome::NoRule);
        if is_unknown && operands.iter().flatten().any(|&operand| self.moves(operand)) {
            return Err(unclear("has no rule, so there is no telling what it does at other sizes"));
        }
        self.follow_lists(node, &operands);
        if let Some(Batching::Regroups(_)) = rule {
            return self.regroup(node, &operands);
        }
        let lanes = self.work.lanes(node, |_| false).unwrap_or_default();
        let results = self.work.editor[node].outputs.clone().into_iter().enumerate();
        let mut outcome = self.check_bounds(node, &operands).and(self.check_places(node, &operands));
        for (at, result) in results.filter_map(|(at, result)| Some((at, result?))) {
            for axis in 0..self.rank(result) {
                if self.take_target(node, &operands, (result, axis)) {
                    continue;
                }
                match lanes
                    .iter()
                    .find(|lane| lane.padded.is_none() && lane.gives.get(at) == Some(&At::Axis(axis)))
                {
                    Some(lane) => outcome = outcome.and(self.along(node, &operands, lane, (result, axis))),
                    None => self.across(node, &operands, (result, axis)),
                }
            }
        }
        outcome
    }

    /// An axis that the node passes on, from all its operands that have it.
    fn along(&mut self, node: NodeKey, operands: &Operands, lane: &Lane, result: Place) -> Attempt {
        let member = |&(at, take): &(usize, crate::ops::batching::Take)| {
            let At::Axis(axis) = take.at else { return None };
            Some(((*operands.get(at)?)?, axis.checked_sub(take.added.0)?))
        };
        let members = lane
            .takes
            .iter()
            .filter_map(member)
            .filter(|&place| self.size(place) != Size::ONE || self.size(result) == Size::ONE);
        let members = members.collect_vec();
        let is_stored = |&&place: &&Place| {
            let is_open = self.moving.contains_key(&place) || self.pending.contains_key(&place);
            !is_open
                && self.size(place) != Size::ONE
                && self.size(place).as_int().is_some()
                && !self.is_fed(place.0)
        };
        let stored = members.iter().find(is_stored).copied();
        let Some(factors) = self.join(&members, stored.is_some(), result) else { return Ok(()) };
        match factors.len() == 1 && self.has_moving_shape(node, operands) {
            true => self.start(result),
            false => _ = self.moving.insert(result, factors),
        }
        stored.map_or(Ok(()), |place| {
            let (name, size) = (self.work.name(place.0), self.size(place));
            Err(Obstacle(
                Code::StoredSize,
                format!("takes {name}, which is made for the size {size} on its axis {}", place.1),
            ))
        })
    }

    /// An axis that the node works on.
    fn across(&mut self, node: NodeKey, operands: &Operands, result: Place) {
        let Some(first) = operands.first().copied().flatten() else { return };
        let (own, rule) = ((first, result.1), self.work.rule(node));
        // A recurrent node adds an axis, and keeps the steps on the first.
        let is_aligned =
            self.rank(first) == self.rank(result.0) || (result.1 == 0 && self.size(own) == self.size(result));
        let keeps_size = is_aligned && self.size(own) == self.size(result);
        let factors = self.factors(own).filter(|_| is_aligned).cloned();
        let is_windowed = rule.is_some_and(Batching::keeps_axes);
        let joins_moving = matches!(rule, Some(Batching::Joins(_)))
            && operands.iter().flatten().any(|&x| self.factors((x, result.1)).is_some());
        match factors {
            _ if joins_moving || self.has_moving_shape(node, operands) => self.start(result),
            Some(factors) if keeps_size && factors.len() > 1 => _ = self.moving.insert(result, factors),
            Some(_) if is_windowed || (keeps_size && self.size(own) != Size::ONE) => self.start(result),
            None if keeps_size => self.pending.extend(self.pending.get(&own).map(|&open| (result, open))),
            _ => {}
        }
    }

    fn is_fed(&self, value: ValueKey) -> bool {
        self.work.editor[value].inferred.is_none_or(|value| self.work.editor.inference[value].from_data)
    }

    /// The size of such an axis as the new model runs.
    fn extent(&mut self, factors: &[Factor]) -> Option<Extent> {
        factors.iter().try_fold(Extent::fixed(1), |product, factor| {
            Some(product.times(&match factor.source {
                Some((tensor, axis)) => self.work.size(tensor, axis),
                None => Extent::fixed(factor.size.as_int()?),
            }))
        })
    }

    /// Changes one element of the list that is a node's operand `at`.
    fn rewrite(&mut self, node: NodeKey, at: usize, position: usize, extent: Extent) -> Option<()> {
        let old = self.work.editor.input(node, at)?;
        let mut target = match self.targets.remove(&node) {
            Some(target) => target,
            None => (0..self.work.tensor(old).small_count()?).map(|at| self.work.element(old, at)).collect(),
        };
        *target.get_mut(position)? = extent;
        let list = self.work.list(&target);
        self.work.editor.set_input(node, at, list);
        self.targets.insert(node, target);
        Some(())
    }

    fn written(&self, factors: &[Factor]) -> String {
        let factor = |factor: &Factor| match factor.source {
            Some((tensor, axis)) => format!("axis {axis} of {}", self.work.name(tensor)),
            None => factor.size.to_string(),
        };
        factors.iter().map(factor).join(" times ")
    }
}
