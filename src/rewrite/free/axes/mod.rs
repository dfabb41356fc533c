//! Frees axes other than the batch, such as an image's height and width.
//!
//! Nothing says what the model should give at other sizes, so a constant is only rewritten where the
//! graph leaves one reading of it. The walk notes of each axis which [`Factor`]s it is made of.
//! That settles the targets of reshapes, in [`regroup`]. Other stored shapes stay [`open`] until
//! their result is joined with a tensor that moves. [`lists`] tells which sizes the model computes itself.
//!
//! Any other constant that fits an old size is an [`ambiguity`], which the user settles. [`numbers`],
//! [`positions`], [`windows`] and [`pads`] find those, and write the reading that follows the size. [`leftovers`] finds
//! those for which none can be written.

mod ambiguity;
mod bodies;
mod context;
mod counts;
mod formulas;
mod leftovers;
mod lists;
mod numbers;
mod open;
mod pads;
mod positions;
mod regroup;
mod windows;

use super::{
    decisions::Decisions,
    rewriter::{Attempt, Extent, Obstacle, Rewriter, cannot_free},
};
use crate::{
    diagnostic::Code,
    infer::Outcome,
    ops::{
        Op,
        batching::{BatchAxis, Batching, Lane, OperandLane},
    },
    rewrite::editor::{Editor, GraphKey, NodeKey, Operands, ValueKey},
    symbolic::Size,
};
use counts::{Count, Reduction, Source};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use open::OpenSize;

/// How many followed Resizes may stand in a row. Each takes another walk.
const MAX_TRIAL_WALKS: usize = 16;

/// A part of an axis, with the size that it has in the original.
#[derive(Clone, Copy, PartialEq)]
struct Factor {
    size: Size,
    /// An axis that has just this size. `None` is a part that does not move.
    source: Option<TensorAxis>,
}

/// A tensor and one of its axes.
type TensorAxis = (ValueKey, usize);

/// The parts of an axis, from the outermost to the innermost. One at least moves.
type Factors = Vec<Factor>;

struct Tracker<'w, 'a> {
    rewriter: &'w mut Rewriter<'a>,
    /// The axes that move: their size depends on a freed one.
    moving: HashMap<TensorAxis, Factors>,
    /// The axes whose size is a stored one that is not settled yet, with its position in `open`.
    pending: HashMap<TensorAxis, usize>,
    open: Vec<OpenSize>,
    /// For lists that are computed from sizes, which of their elements move.
    lists: HashMap<ValueKey, Vec<bool>>,
    /// The shape operands that have been rewritten so far.
    targets: HashMap<NodeKey, Vec<Extent>>,
    decisions: &'w Decisions,
    /// The stored sizes that nothing in the graph settles and `--follow` names, by node and position.
    followed: &'w HashSet<(NodeKey, usize)>,
    /// The freed sizes of the inputs, and their products.
    input_counts: Vec<Count>,
    reductions: HashMap<ValueKey, Vec<Reduction>>,
    readers: HashMap<ValueKey, Vec<NodeKey>>,
    /// The graphs whose values the node at hand can read.
    scopes: Vec<GraphKey>,
}

/// Frees these axes of inputs, each of which comes with its new name.
pub fn free(rewriter: &mut Rewriter, inputs: &[(TensorAxis, &str)], decisions: &Decisions) {
    // Only the end of a walk shows which stored sizes are left open, but what comes after them depends on it.
    let mut followed = HashSet::default();
    for _ in 0..if decisions.follows_any() { MAX_TRIAL_WALKS } else { 0 } {
        let mut trial = Rewriter::new(rewriter.editor.inference);
        let more = Tracker::run(&mut trial, inputs, decisions, &followed).sizes_to_follow();
        if more.is_empty() {
            break;
        }
        followed.extend(more);
    }
    Tracker::run(rewriter, inputs, decisions, &followed).report_open_sizes();
    rewriter.editor.forget_types();
}

impl<'w, 'a> Tracker<'w, 'a> {
    fn run(
        rewriter: &'w mut Rewriter<'a>,
        inputs: &[(TensorAxis, &str)],
        decisions: &'w Decisions,
        followed: &'w HashSet<(NodeKey, usize)>,
    ) -> Self {
        let mut readers: HashMap<_, Vec<_>> = HashMap::default();
        for graph in rewriter.editor.graphs() {
            for &node in &rewriter.editor[graph].nodes {
                for operand in rewriter.editor.inputs(node).into_iter().flatten() {
                    readers.entry(operand).or_default().push(node);
                }
            }
        }
        let mut tracker = Tracker {
            rewriter,
            moving: HashMap::default(),
            pending: HashMap::default(),
            open: Vec::new(),
            lists: HashMap::default(),
            targets: HashMap::default(),
            decisions,
            followed,
            input_counts: Vec::new(),
            reductions: HashMap::default(),
            readers,
            scopes: Vec::new(),
        };
        for &(axis, _) in inputs {
            tracker.mark_moving(axis);
        }
        tracker.input_counts = tracker.counts_of_inputs(inputs);
        tracker.walk(Editor::MAIN, None);
        tracker
    }
}

impl Tracker<'_, '_> {
    fn size(&self, (value, axis): TensorAxis) -> Size {
        self.rewriter
            .tensor(value)
            .shape
            .as_ref()
            .and_then(|shape| shape.get(axis).copied())
            .unwrap_or(Size::Unknown)
    }

    fn rank(&self, value: ValueKey) -> usize {
        self.rewriter.tensor(value).rank().unwrap_or(0)
    }

    /// Notes an axis that moves in a way of its own.
    fn mark_moving(&mut self, tensor_axis: TensorAxis) {
        self.moving
            .insert(tensor_axis, vec![Factor { size: self.size(tensor_axis), source: Some(tensor_axis) }]);
    }

    fn factors(&self, tensor_axis: TensorAxis) -> Option<&Factors> {
        self.moving
            .get(&tensor_axis)
            .or_else(|| self.open[self.root(*self.pending.get(&tensor_axis)?)].settled.as_ref())
    }

    fn has_freed_axis(&self, value: ValueKey) -> bool {
        (0..self.rank(value)).any(|axis| self.factors((value, axis)).is_some())
    }

    /// Inputs that share names, as the ids and the mask of a text do, give each count once.
    fn counts_of_inputs(&self, inputs: &[(TensorAxis, &str)]) -> Vec<Count> {
        let names: HashMap<TensorAxis, &str> = inputs.iter().copied().collect();
        let sorted = inputs.iter().map(|&(axis, _)| axis).sorted().collect_vec();
        let all = sorted.chunk_by(|a, b| a.0 == b.0).flat_map(|axes| self.products(axes, Source::Input));
        all.unique_by(|count| (count.axes.iter().map(|axis| names[axis]).collect_vec(), count.fixed))
            .collect()
    }

    fn walk(&mut self, graph: GraphKey, owner: Option<NodeKey>) {
        self.scopes.push(graph);
        self.rewriter.graph = graph;
        for node in self.rewriter.editor[graph].nodes.clone() {
            self.rewriter.editor.cause = self.rewriter.editor[node].visit;
            if let Err(obstacle) = self.node(node) {
                self.rewriter.refuse(node, obstacle);
            }
        }
        self.check_results(graph, owner);
    }

    fn node(&mut self, node: NodeKey) -> Attempt {
        let (operands, editor) = (self.rewriter.operands(node), &self.rewriter.editor);
        let is_unknown =
            editor[node].visit.is_some_and(|visit| editor.inference[visit].outcome == Outcome::NoRule);
        if is_unknown && operands.iter().flatten().any(|&operand| self.has_freed_axis(operand)) {
            return Err(cannot_free("has no rule, so there is no telling what it does at other sizes"));
        }
        if !editor[node].bodies.is_empty() {
            let trips = self.check_numbers(node, &operands);
            return trips.and(self.walk_bodies(node, &operands));
        }
        self.track_lists(node, &operands);
        let lanes = self.rewriter.lanes(node, |_| false).unwrap_or_default();
        self.note_reductions(node, &operands, &lanes);
        if self.rewriter.reshapes(node) {
            return self.regroup(node, &operands);
        }
        let tracked = self.track_results(node, &operands, &lanes);
        tracked.and(self.check_constants(node, &operands))
    }

    /// Notes which axes of the node's results move.
    fn track_results(&mut self, node: NodeKey, operands: &Operands, lanes: &[Lane]) -> Attempt {
        let mut outcome = Ok(());
        for (at, result) in self.rewriter.editor[node].outputs.clone().into_iter().enumerate() {
            let Some(result) = result else { continue };
            for axis in 0..self.rank(result) {
                if self.track_stored_size(node, operands, (result, axis)) {
                    continue;
                }
                match lanes
                    .iter()
                    .find(|lane| lane.padded.is_none() && lane.gives.get(at) == Some(&BatchAxis::Axis(axis)))
                {
                    Some(lane) => {
                        outcome = outcome.and(self.track_along_lane(node, operands, lane, (result, axis)))
                    }
                    None => self.track_across(node, operands, (result, axis)),
                }
            }
        }
        outcome
    }

    /// Refuses, keeps or rewrites the constants that may have been made for the old size.
    fn check_constants(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        self.check_stored_operands(node, operands)?;
        self.check_attributes(node, operands)?;
        self.check_numbers(node, operands)?;
        match self.rewriter.editor.op(node) {
            Op::Slice => self.check_slice(node, operands),
            Op::Gather
            | Op::GatherND
            | Op::GatherElements
            | Op::Scatter
            | Op::ScatterND
            | Op::ScatterElements => self.check_indices(node, operands),
            Op::Pad => self.check_pads(node, operands),
            Op::Resize | Op::Upsample => self.check_scales(node, operands),
            _ => self.check_windows(node),
        }
    }

    /// Tracks an axis that the node passes on along a lane, from all operands that have it.
    fn track_along_lane(
        &mut self,
        node: NodeKey,
        operands: &Operands,
        lane: &Lane,
        result: TensorAxis,
    ) -> Attempt {
        let member = |&(at, take): &(usize, OperandLane)| {
            let BatchAxis::Axis(axis) = take.at else { return None };
            Some(((*operands.get(at)?)?, axis.checked_sub(take.added.0)?))
        };
        let members = lane
            .takes
            .iter()
            .filter_map(member)
            .filter(|&tensor_axis| self.size(tensor_axis) != Size::ONE || self.size(result) == Size::ONE);
        let members = members.collect_vec();
        let is_stored = |&&tensor_axis: &&TensorAxis| {
            let is_open = self.moving.contains_key(&tensor_axis) || self.pending.contains_key(&tensor_axis);
            !is_open
                && self.size(tensor_axis) != Size::ONE
                && self.size(tensor_axis).as_int().is_some()
                && !self.is_fed(tensor_axis.0)
        };
        let stored = members.iter().find(is_stored).copied();
        let Some(factors) = self.join(&members, stored.is_some(), result) else { return Ok(()) };
        if factors.len() == 1 && self.has_moving_shape(node, operands) {
            self.mark_moving(result);
        } else {
            self.moving.insert(result, factors);
        }
        let Some(tensor_axis) = stored else { return Ok(()) };
        let (name, size) = (self.rewriter.name(tensor_axis.0), self.size(tensor_axis));
        Err(Obstacle(
            Code::StoredSize,
            format!("takes {name}, which is made for the size {size} on its axis {}", tensor_axis.1),
        ))
    }

    /// Tracks an axis that the node works on, as a convolution does.
    fn track_across(&mut self, node: NodeKey, operands: &Operands, result: TensorAxis) {
        let Some(first) = operands.first().copied().flatten() else { return };
        let (own, rule) = ((first, result.1), self.rewriter.rule(node));
        // A recurrent node adds an axis, and keeps the steps on the first.
        let is_aligned =
            self.rank(first) == self.rank(result.0) || (result.1 == 0 && self.size(own) == self.size(result));
        let keeps_size = is_aligned && self.size(own) == self.size(result);
        let factors = self.factors(own).filter(|_| is_aligned).cloned();
        let keeps_axes = rule.is_some_and(Batching::keeps_axes);
        let joins_moving = self.rewriter.op(node) == Op::Concat
            && operands.iter().flatten().any(|&x| self.factors((x, result.1)).is_some());
        match factors {
            _ if joins_moving || self.has_moving_shape(node, operands) => self.mark_moving(result),
            Some(factors) if keeps_size && factors.len() > 1 => _ = self.moving.insert(result, factors),
            Some(_) if keeps_axes || (keeps_size && self.size(own) != Size::ONE) => self.mark_moving(result),
            None if keeps_size => self.pending.extend(self.pending.get(&own).map(|&open| (result, open))),
            _ => {}
        }
    }

    /// Whether a value depends on the elements of the model's inputs.
    fn is_fed(&self, value: ValueKey) -> bool {
        self.rewriter.editor[value]
            .inferred
            .is_none_or(|value| self.rewriter.editor.inference[value].from_data)
    }

    /// Whether a value is data, has a freed axis, or is computed from the size of one.
    fn depends_on_inputs(&self, value: ValueKey) -> bool {
        self.is_fed(value) || self.lists.contains_key(&value) || self.has_freed_axis(value)
    }

    /// The product of these factors as the new model runs.
    fn extent(&mut self, factors: &[Factor]) -> Option<Extent> {
        factors.iter().try_fold(Extent::fixed(1), |product, factor| {
            Some(product.times(&match factor.source {
                Some((tensor, axis)) => self.rewriter.size(tensor, axis),
                None => Extent::fixed(factor.size.as_int()?),
            }))
        })
    }

    fn to_text(&self, factors: &[Factor]) -> String {
        let factor = |factor: &Factor| match factor.source {
            Some((tensor, axis)) => format!("axis {axis} of {}", self.rewriter.name(tensor)),
            None => factor.size.to_string(),
        };
        factors.iter().map(factor).join(" times ")
    }
}
