//! Follows the batch into functions, and into branches that all samples take alike.

use super::{Batched, Batcher, Placement};
use crate::{
    diagnostic::Code,
    ops::Op,
    rewrite::{
        editor::{GraphKey, NodeKey, ValueKey},
        free::rewriter::{Attempt, Extent, Obstacle, cannot_free},
    },
};
use itertools::Itertools;

impl Batcher<'_, '_> {
    pub(super) fn is_call(&self, node: NodeKey) -> bool {
        matches!(self.rewriter.editor[node].bodies[..], [body] if self.rewriter.editor[body].is_function())
    }

    /// The branch of an If whose condition is known. The other has no shapes to go by.
    pub(super) fn taken_branch(&self, node: NodeKey) -> Option<GraphKey> {
        let editor = &self.rewriter.editor;
        let taken = editor[node]
            .bodies
            .iter()
            .copied()
            .filter(|&body| editor[body].is_inferred)
            .exactly_one()
            .ok()?;
        let is_decided = self.rewriter.op(node) == Op::If && editor.numbers(editor.input(node, 0)?).is_some();
        (is_decided && self.has_varying_body(node)).then_some(taken)
    }

    pub(super) fn bodies(&self, node: NodeKey) -> Attempt<Vec<GraphKey>> {
        let bodies = self.rewriter.editor[node].bodies.clone();
        let is_inferred =
            !bodies.is_empty() && bodies.iter().all(|&body| self.rewriter.editor[body].is_inferred);
        if is_inferred { Ok(bodies) } else { Err(cannot_free("has a subgraph whose shapes are unknown")) }
    }

    /// Walks a body, and gives its results. `None` if a node in it is in the way.
    pub(super) fn walk(&mut self, node: NodeKey, body: GraphKey) -> Option<Vec<ValueKey>> {
        let obstacles = self.rewriter.obstacles.len();
        self.graph(body);
        let results = self.ports(body).1;
        let is_sound =
            self.rewriter.obstacles.len() == obstacles && !results.iter().any(|x| self.blocked.contains(x));
        if !is_sound {
            self.skip_blocked(node);
        }
        is_sound.then_some(results)
    }

    /// Lets an output of a body give the samples at this placement.
    pub(super) fn set_body_output(
        &mut self,
        body: GraphKey,
        at: usize,
        old: ValueKey,
        placement: Placement,
    ) -> Attempt<Batched> {
        let outer = std::mem::replace(&mut self.rewriter.graph, body);
        let tensor = self.with_batch_at(old, placement);
        self.rewriter.graph = outer;
        let (tensor, ty) = (tensor?, self.rewriter.unranked(old));
        self.rewriter.editor.set_output(body, at, tensor.value, &ty);
        Ok(tensor)
    }

    /// Lets an input of a body take the samples at this placement.
    pub(super) fn set_body_input(
        &mut self,
        body: GraphKey,
        at: usize,
        placement: Placement,
        is_squeezed_away: bool,
    ) -> Attempt {
        let input = self.rewriter.editor[body]
            .inputs
            .get(at)
            .ok_or_else(|| cannot_free("has too many operands"))?
            .value;
        let ty = self.rewriter.unranked(input);
        self.rewriter.editor.set_input_type(body, at, &ty);
        self.record(input, input, placement, is_squeezed_away)
    }

    pub(super) fn call(&mut self, node: NodeKey) -> Attempt {
        let body = self.bodies(node)?[0];
        // A function sees no outer value, so it reads the batch from one of its inputs.
        let mut batch = None;
        for (at, operand) in self.rewriter.operands(node).into_iter().enumerate() {
            let Some(tensor) = operand.and_then(|operand| self.batched.get(&operand)).cloned() else {
                continue;
            };
            self.rewriter.editor.set_input(node, at, tensor.value);
            self.set_body_input(body, at, tensor.placement, tensor.is_squeezed_away)?;
            let size = tensor
                .placement
                .axis()
                .map_or(Some(1), |axis| tensor.shape[axis].as_int())
                .filter(|&size| size > 0);
            batch = batch.or(size.map(|size| {
                (self.rewriter.editor[body].inputs[at].value, tensor.placement.axis().unwrap_or(0), size)
            }));
        }
        let (input, axis, size) =
            batch.ok_or_else(|| cannot_free("has no operand that tells the size of the batch"))?;
        let graph = std::mem::replace(&mut self.rewriter.graph, body);
        let whole = self.rewriter.size(input, axis);
        let inner = self.rewriter.divided(whole, &Extent::fixed(size));
        self.rewriter.graph = graph;
        let outer = std::mem::replace(&mut self.batch, inner);
        let shown = self.set_call_outputs(node, body);
        self.batch = outer;
        shown
    }

    fn set_call_outputs(&mut self, node: NodeKey, body: GraphKey) -> Attempt {
        for (at, result) in self.walk(node, body).into_iter().flatten().enumerate() {
            let Some(tensor) = self.batched.get(&result).cloned() else { continue };
            self.set_body_output(body, at, result, tensor.placement)?;
            self.record_output(node, at, tensor.placement, tensor.is_squeezed_away)?;
        }
        Ok(())
    }

    pub(super) fn record_output(
        &mut self,
        node: NodeKey,
        at: usize,
        placement: Placement,
        is_squeezed_away: bool,
    ) -> Attempt {
        self.rewriter
            .editor
            .output(node, at)
            .map_or(Ok(()), |output| self.record(output, output, placement, is_squeezed_away))
    }

    pub(super) fn require_shared(&self, value: Option<ValueKey>, what: &str) -> Attempt {
        match value.filter(|value| self.batched.contains_key(value)) {
            Some(value) => Err(Obstacle(
                Code::MixedSamples,
                format!("{what} {}, which differs between samples", self.rewriter.name(value)),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn branches(&mut self, node: NodeKey) -> Attempt {
        self.require_shared(self.rewriter.editor.input(node, 0), "chooses its branch by")?;
        let bodies = self.bodies(node)?;
        let results = bodies.iter().map(|&body| self.walk(node, body)).collect_vec();
        let Some(results) = results.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
        for at in 0..results.iter().map(Vec::len).min().unwrap_or(0) {
            let Some(first) = results.iter().find_map(|own| self.batched.get(&own[at])).cloned() else {
                continue;
            };
            let fits = |own: &Vec<ValueKey>| match self.batched.get(&own[at]) {
                Some(other) if other.placement == first.placement => true,
                _ => self
                    .rewriter
                    .shape(own[at])
                    .is_ok_and(|shape| first.placement.unit_axis(&shape).is_some()),
            };
            let placement = if self.old_batch > 1 || results.iter().all(fits) {
                first.placement
            } else {
                Placement::Front
            };
            for (&body, own) in bodies.iter().zip(&results) {
                self.set_body_output(body, at, own[at], placement)?;
            }
            self.record_output(node, at, placement, first.is_squeezed_away)?;
        }
        Ok(())
    }
}
