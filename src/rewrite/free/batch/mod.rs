//! Maps a graph over samples, as `vmap` does. Each tensor is either the same for all samples or has
//! the batch at a known [`place`].
//!
//! Most nodes let the batch pass on one of their [`lanes`], after their operands have been brought
//! there by [`moves`]. [`regroup`] follows it through reshapes, [`indices`] through lookups, and
//! [`control`] and [`loops`] into subgraphs and functions.
//!
//! An original with a batch of one is a function of one sample by definition. One with a larger
//! batch has to be shown to be a map already: the batch may then only pass where it lies, and what
//! it meets must be the same for each sample, which [`repeats`] proves. Either way a tensor that does
//! not depend on the samples keeps the value that it has in the original.

mod control;
mod indices;
mod lanes;
mod loops;
mod moves;
mod outputs;
mod place;
mod recast;
mod regroup;
mod repeats;
mod runs;
mod varying;

use super::work::{Attempt, Extent, Obstacle, Work, unclear};
use crate::{
    diagnostic::Code,
    ops::batching::Batching,
    rewrite::editor::{Editor, GraphKey, NodeKey, ValueKey},
    symbolic::Size,
    tensor::Shape,
};
use foldhash::{HashMap, HashSet};
pub use outputs::Expected;
use place::{Batched, Place};

/// Before it, broadcasting was otherwise.
const FIRST_OPSET: i64 = 7;

struct Mapper<'w, 'a> {
    work: &'w mut Work<'a>,
    /// The name of the batch, for people.
    name: &'w str,
    /// The batch of the original.
    count: i64,
    /// The batch of the new model, as the function at hand computes it.
    batch: Extent,
    batched: HashMap<ValueKey, Batched>,
    /// They depend on the samples, but come after a node that is in the way.
    lost: HashSet<ValueKey>,
    /// All that may depend on the samples. A loop has to know that before its body is walked.
    varying: HashSet<ValueKey>,
    /// What stands for the sizes of batched tensors. Rules read the old values, so these wait.
    measured: Vec<(ValueKey, ValueKey)>,
    repeating: HashMap<(ValueKey, Place), Option<bool>>,
}

/// Gives `inputs`, which have `count` samples on these axes, a batch of any size.
pub fn free(work: &mut Work, name: &str, inputs: &[(ValueKey, usize)], count: i64) -> Vec<Expected> {
    let (batched, lost, varying, measured, repeating) = Default::default();
    let batch = inputs.first().map_or(Extent::fixed(1), |&(input, axis)| work.size(input, axis));
    let mut mapper = Mapper { work, name, count, batch, batched, lost, varying, measured, repeating };
    for &(input, axis) in inputs {
        let _ = mapper.record(input, input, Place::on(axis), false);
    }
    mapper.find_varying();
    mapper.graph(Editor::MAIN);
    let expected = mapper.outputs();
    mapper.measured.into_iter().for_each(|(old, new)| work.editor.forward(old, new));
    work.editor.forget_types();
    expected
}

impl Mapper<'_, '_> {
    fn graph(&mut self, graph: GraphKey) {
        let outer = (std::mem::replace(&mut self.work.graph, graph), self.work.editor.cause);
        let (mut pending, mut kept) = (self.work.editor[graph].nodes.clone(), Vec::new());
        pending.reverse();
        while let Some(node) = pending.pop() {
            self.work.editor.cause = self.work.editor[node].visit;
            if let Some(branch) = self.sole_branch(node) {
                self.work.tell("gives way to the branch that it takes for one sample");
                pending.extend(self.work.editor.inline(node, branch).into_iter().rev());
                continue;
            }
            kept.push(node);
            if let Err(obstacle) = self.node(node) {
                self.work.refuse(node, obstacle);
                self.go_on_after(node);
            }
        }
        self.work.editor.set_nodes(graph, kept);
        (self.work.graph, self.work.editor.cause) = outer;
    }

    fn node(&mut self, node: NodeKey) -> Attempt {
        let (rule, mut operands) = (self.work.rule(node), self.work.operands(node));
        if self.is_random(node) {
            return Err(unclear("draws random numbers, so a sample has no one result to keep"));
        }
        if let Some(Batching::Converts) = rule
            && let Some(like) = operands.get_mut(1).and_then(Option::take)
        {
            self.work.editor.set_input(node, 1, self.batched.get(&like).map_or(like, |x| x.value));
        }
        let is_lost = operands.iter().flatten().any(|operand| self.lost.contains(operand));
        let first = operands.iter().flatten().find_map(|operand| self.batched.get(operand)).cloned();
        if !is_lost && first.is_none() && !self.holds_varying(node) {
            return Ok(());
        }
        if self.work.opset() < FIRST_OPSET {
            return Err(unclear(format!(
                "is of an opset before {FIRST_OPSET}; convert the model to a newer one"
            )));
        }
        match (rule, first) {
            (Some(Batching::Forbids(why)), _) => Err(Obstacle(Code::MixedSamples, why.into())),
            (None, _) if !self.is_call(node) => Err(unclear("has no rule for a batch")),
            _ if is_lost => {
                self.go_on_after(node);
                Ok(())
            }
            (None, _) => self.call(node),
            (Some(Batching::Branches), _) => self.branches(node),
            (Some(Batching::Loops), _) => self.loops(node),
            (Some(Batching::Scans), _) => self.scans(node),
            (Some(Batching::Measures), Some(operand)) => self.measure(node, &operand),
            (Some(Batching::Counts), Some(operand)) => self.count_elements(node, &operand),
            (Some(Batching::CountsItems), Some(operand)) => {
                self.work.editor.set_input(node, 0, operand.value);
                Ok(())
            }
            (Some(Batching::Regroups(_)), _) => self.regroup(node, &operands),
            (Some(Batching::Indexes(how, _)), _) => self.index(node, &operands, how),
            _ => match self.best_lane(node, &operands) {
                Ok(choice) => self.pass(node, &operands, &choice),
                Err(obstacle) => match rule {
                    Some(Batching::Recasts(how, _)) => self.recast(node, &operands, how, obstacle),
                    _ => self.along_runs(node, &operands).unwrap_or(Err(obstacle)),
                },
            },
        }
    }

    /// Lets the walk find further nodes that are in the way. Nothing is written, so any place will do.
    fn go_on_after(&mut self, node: NodeKey) {
        for output in self.work.editor[node].outputs.clone().into_iter().flatten() {
            let shape = self.work.shape(output).ok().filter(|_| self.count == 1);
            match shape.filter(|shape| shape.iter().all(|size| size.is_known())) {
                // A scale or a zero point would only put its readers in the way too.
                Some(shape) if shape.is_empty() => {}
                Some(shape) => _ = self.record(output, output, Place::usual(&shape), false),
                None => _ = self.lost.insert(output),
            }
        }
    }

    /// Notes that `value` has the original's `old` for all samples.
    fn record(&mut self, old: ValueKey, value: ValueKey, place: Place, is_dropped: bool) -> Attempt {
        let shape = self.sample_shape(old, place)?;
        self.batched.insert(old, Batched { value, place, shape, is_dropped });
        Ok(())
    }

    fn sample_shape(&self, old: ValueKey, place: Place) -> Attempt<Shape> {
        let mut shape = self.work.shape(old)?;
        if let Some(axis) = place.axis() {
            let size = shape.get_mut(axis).ok_or_else(|| unclear("has a result of an unexpected rank"))?;
            if self.count > 1 {
                *size = size.exact_div(self.count.into()).unwrap_or(Size::Unknown);
            }
        }
        Ok(shape)
    }

    fn result(&self, node: NodeKey) -> Attempt<ValueKey> {
        self.work.editor.output(node, 0).ok_or_else(|| unclear("has no result"))
    }
}
