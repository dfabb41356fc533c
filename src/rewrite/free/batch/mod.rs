//! Maps a graph over samples, as `vmap` does. Each tensor is either the same for all samples or has
//! the batch at a known [`Placement`].
//!
//! Most nodes let the batch pass on one of their [`lanes`], after [`moves`] has brought their operands
//! there. [`regroup`] follows the batch through reshapes, [`indices`] through lookups, and
//! [`control`] and [`loops`] into subgraphs and functions. [`decompose`] spells out nodes that have no lane.
//!
//! An original with a batch of one is a function of one sample by definition. One with a larger
//! batch has to be shown to be a map already: the batch may then only pass where it lies, and what
//! it meets must be the same for each sample, which [`repeats`] proves. Either way a tensor that does
//! not depend on the samples keeps the value that it has in the original.

mod control;
mod decompose;
mod indices;
mod lanes;
mod loops;
mod moves;
mod outputs;
mod regroup;
mod repeats;
mod stacks;
mod varying;

use super::rewriter::{Attempt, Extent, Obstacle, Rewriter, cannot_free};
use crate::{
    diagnostic::Code,
    ops::{
        Op,
        batching::{Batching, Placement},
    },
    rewrite::editor::{Editor, GraphKey, NodeKey, Operands, ValueKey},
    rewrite::pass::FIRST_OPSET,
    symbolic::Size,
    tensor::Shape,
};
use foldhash::{HashMap, HashSet};
pub use outputs::Expected;

/// A tensor that depends on the samples.
#[derive(Clone)]
struct Batched {
    /// The value of the new model that holds all samples.
    value: ValueKey,
    placement: Placement,
    /// The shape of one sample.
    shape: Shape,
    /// The original has squeezed its batch axis away. That only matters to the shape of an output.
    is_squeezed_away: bool,
}

struct Batcher<'w, 'a> {
    rewriter: &'w mut Rewriter<'a>,
    /// The name of the batch, for people.
    name: &'w str,
    /// The batch of the original.
    old_batch: i64,
    /// The batch of the new model, as the function at hand computes it.
    batch: Extent,
    /// By the value of the original.
    batched: HashMap<ValueKey, Batched>,
    /// Values that depend on the samples, but come after a node that is in the way.
    blocked: HashSet<ValueKey>,
    /// All values that may depend on the samples. A loop has to know that before its body is walked.
    varying: HashSet<ValueKey>,
    /// Results of Shape and Size, with their replacements. Rules read the old values, so these are applied last.
    size_replacements: Vec<(ValueKey, ValueKey)>,
    /// What [`Self::repeats`] has found so far.
    repeating: HashMap<(ValueKey, Placement), Option<bool>>,
}

/// Gives `inputs`, which have `old_batch` samples on these axes, a batch of any size.
pub fn free(
    rewriter: &mut Rewriter,
    name: &str,
    inputs: &[(ValueKey, usize)],
    old_batch: i64,
) -> Vec<Expected> {
    let batch = inputs.first().map_or(Extent::fixed(1), |&(input, axis)| rewriter.size(input, axis));
    let mut batcher = Batcher {
        rewriter,
        name,
        old_batch,
        batch,
        batched: HashMap::default(),
        blocked: HashSet::default(),
        varying: HashSet::default(),
        size_replacements: Vec::new(),
        repeating: HashMap::default(),
    };
    for &(input, axis) in inputs {
        let _ = batcher.record(input, input, Placement::on(axis), false);
    }
    batcher.find_varying();
    batcher.graph(Editor::MAIN);
    let expected = batcher.outputs();
    for (old, new) in batcher.size_replacements {
        rewriter.editor.forward(old, new);
    }
    rewriter.editor.forget_types();
    expected
}

impl Batcher<'_, '_> {
    fn graph(&mut self, graph: GraphKey) {
        let outer_graph = std::mem::replace(&mut self.rewriter.graph, graph);
        let outer_cause = self.rewriter.editor.cause;
        let mut kept = Vec::new();
        let mut pending = self.rewriter.editor[graph].nodes.clone();
        pending.reverse();
        while let Some(node) = pending.pop() {
            self.rewriter.editor.cause = self.rewriter.editor[node].visit;
            if let Some(branch) = self.taken_branch(node) {
                self.rewriter.note_change("gives way to the branch that it takes for one sample");
                pending.extend(self.rewriter.editor.inline(node, branch).into_iter().rev());
                continue;
            }
            kept.push(node);
            if let Err(obstacle) = self.node(node) {
                self.rewriter.refuse(node, obstacle);
                self.skip_blocked(node);
            }
        }
        self.rewriter.editor.set_nodes(graph, kept);
        self.rewriter.graph = outer_graph;
        self.rewriter.editor.cause = outer_cause;
    }

    fn node(&mut self, node: NodeKey) -> Attempt {
        let (rule, mut operands) = (self.rewriter.rule(node), self.rewriter.operands(node));
        if self.is_random(node) {
            return Err(cannot_free("draws random numbers, so a sample has no one result to keep"));
        }
        // CastLike reads only the dtype of its second operand.
        if self.rewriter.op(node) == Op::CastLike
            && let Some(like) = operands.get_mut(1).and_then(Option::take)
        {
            self.rewriter.editor.set_input(node, 1, self.batched.get(&like).map_or(like, |x| x.value));
        }
        let is_blocked = operands.iter().flatten().any(|operand| self.blocked.contains(operand));
        let first = operands.iter().flatten().find_map(|operand| self.batched.get(operand)).cloned();
        if !is_blocked && first.is_none() && !self.has_varying_body(node) {
            return Ok(());
        }
        if self.rewriter.opset() < FIRST_OPSET {
            return Err(cannot_free(format!(
                "is of an opset before {FIRST_OPSET}; convert the model to a newer one"
            )));
        }
        if let Some(Batching::Forbids(why)) = rule {
            return Err(Obstacle(Code::MixedSamples, why.into()));
        }
        if rule.is_none() && !self.is_call(node) {
            return Err(cannot_free("has no rule for a batch"));
        }
        if is_blocked {
            self.skip_blocked(node);
            return Ok(());
        }
        match (self.rewriter.op(node), first) {
            (Op::Other, _) => self.call(node),
            (Op::If, _) => self.branches(node),
            (Op::Loop, _) => self.loops(node),
            (Op::Scan, _) => self.scans(node),
            (Op::Shape, Some(operand)) => self.replace_shape(node, &operand),
            (Op::Size, Some(operand)) => self.replace_size(node, &operand),
            // Each sample has as many items.
            (Op::SequenceLength, Some(operand)) => {
                self.rewriter.editor.set_input(node, 0, operand.value);
                Ok(())
            }
            _ if self.rewriter.reshapes(node) => self.regroup(node, &operands),
            _ => match self.best_lane(node, &operands) {
                Ok(choice) => self.take_lane(node, &operands, &choice),
                Err(obstacle) => self.without_lane(node, &operands, obstacle),
            },
        }
    }

    /// Rewrites a node that no lane fits, or gives back the obstacle.
    fn without_lane(&mut self, node: NodeKey, operands: &Operands, obstacle: Obstacle) -> Attempt {
        match self.rewriter.op(node) {
            Op::Gather | Op::GatherND | Op::ScatterND => self.index(node, operands, obstacle),
            Op::Clip | Op::Gemm | Op::MaxPool => self.decompose(node, operands, obstacle),
            _ => self.on_stacked_batches(node, operands).unwrap_or(Err(obstacle)),
        }
    }

    /// Lets the walk find further nodes that are in the way. Nothing is written, so any placement will do.
    fn skip_blocked(&mut self, node: NodeKey) {
        for output in self.rewriter.editor[node].outputs.clone().into_iter().flatten() {
            let shape = self.rewriter.shape(output).ok().filter(|_| self.old_batch == 1);
            let Some(shape) = shape.filter(|shape| shape.iter().all(|size| size.is_known())) else {
                self.blocked.insert(output);
                continue;
            };
            // A scale or a zero point would only put its readers in the way too.
            if !shape.is_empty() {
                let placement = Placement::default_for(&shape);
                self.batched
                    .insert(output, Batched { value: output, placement, shape, is_squeezed_away: false });
            }
        }
    }

    /// Notes that `value` holds all samples of the original's value `old`.
    fn record(
        &mut self,
        old: ValueKey,
        value: ValueKey,
        placement: Placement,
        is_squeezed_away: bool,
    ) -> Attempt {
        let shape = self.sample_shape(old, placement)?;
        self.batched.insert(old, Batched { value, placement, shape, is_squeezed_away });
        Ok(())
    }

    fn sample_shape(&self, old: ValueKey, placement: Placement) -> Attempt<Shape> {
        let mut shape = self.rewriter.shape(old)?;
        if let Some(axis) = placement.axis() {
            let size =
                shape.get_mut(axis).ok_or_else(|| cannot_free("has a result of an unexpected rank"))?;
            if self.old_batch > 1 {
                *size = size.exact_div(self.old_batch.into()).unwrap_or(Size::Unknown);
            }
        }
        Ok(shape)
    }

    fn result(&self, node: NodeKey) -> Attempt<ValueKey> {
        self.rewriter.editor.output(node, 0).ok_or_else(|| cannot_free("has no result"))
    }
}
