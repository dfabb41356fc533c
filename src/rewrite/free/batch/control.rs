//! Follows the batch into functions, and into branches that all samples take alike.

use super::{Batched, Mapper, Place};
use crate::{
    diagnostic::Code,
    ops::batching::Batching,
    rewrite::{
        editor::{GraphKey, NodeKey, ValueKey},
        free::work::{Attempt, Extent, Obstacle, unclear},
    },
};
use itertools::Itertools;

impl Mapper<'_, '_> {
    pub(super) fn is_call(&self, node: NodeKey) -> bool {
        matches!(self.work.editor[node].bodies[..], [body] if self.work.editor[body].is_function())
    }

    /// The branch of an If whose condition is known. The other has no shapes to go by.
    pub(super) fn sole_branch(&self, node: NodeKey) -> Option<GraphKey> {
        let editor = &self.work.editor;
        let taken = editor[node]
            .bodies
            .iter()
            .copied()
            .filter(|&body| editor[body].is_inferred)
            .exactly_one()
            .ok()?;
        let is_decided = matches!(self.work.rule(node), Some(Batching::Branches))
            && editor.numbers(editor.input(node, 0)?).is_some();
        (is_decided && self.holds_varying(node)).then_some(taken)
    }

    pub(super) fn bodies(&self, node: NodeKey) -> Attempt<Vec<GraphKey>> {
        let bodies = self.work.editor[node].bodies.clone();
        let is_inferred = !bodies.is_empty() && bodies.iter().all(|&body| self.work.editor[body].is_inferred);
        is_inferred.then_some(bodies).ok_or_else(|| unclear("has a subgraph whose shapes are unknown"))
    }

    /// Walks a body, and gives its results. `None` if a node in it is in the way.
    pub(super) fn walk(&mut self, node: NodeKey, body: GraphKey) -> Option<Vec<ValueKey>> {
        let obstacles = self.work.obstacles.len();
        self.graph(body);
        let results = self.ports(body).1;
        let is_sound =
            self.work.obstacles.len() == obstacles && !results.iter().any(|x| self.lost.contains(x));
        if !is_sound {
            self.go_on_after(node);
        }
        is_sound.then_some(results)
    }

    /// Lets an output of a body show the samples at this place.
    pub(super) fn show(
        &mut self,
        body: GraphKey,
        at: usize,
        old: ValueKey,
        place: Place,
    ) -> Attempt<Batched> {
        let outer = std::mem::replace(&mut self.work.graph, body);
        let tensor = self.brought(old, place);
        self.work.graph = outer;
        let (tensor, ty) = (tensor?, self.work.unranked(old));
        self.work.editor.set_output(body, at, tensor.value, &ty);
        Ok(tensor)
    }

    /// Lets an input of a body take the samples at this place.
    pub(super) fn take(&mut self, body: GraphKey, at: usize, place: Place, is_dropped: bool) -> Attempt {
        let input =
            self.work.editor[body].inputs.get(at).ok_or_else(|| unclear("has too many operands"))?.value;
        let ty = self.work.unranked(input);
        self.work.editor.set_input_type(body, at, &ty);
        self.record(input, input, place, is_dropped)
    }

    pub(super) fn call(&mut self, node: NodeKey) -> Attempt {
        let (body, mut batch) = (self.bodies(node)?[0], None);
        for (at, operand) in self.work.operands(node).into_iter().enumerate() {
            let Some(tensor) = operand.and_then(|operand| self.batched.get(&operand)).cloned() else {
                continue;
            };
            self.work.editor.set_input(node, at, tensor.value);
            self.take(body, at, tensor.place, tensor.is_dropped)?;
            let size = tensor
                .place
                .axis()
                .map_or(Some(1), |axis| tensor.shape[axis].as_int())
                .filter(|&size| size > 0);
            batch = batch.or(size.map(|size| {
                (self.work.editor[body].inputs[at].value, tensor.place.axis().unwrap_or(0), size)
            }));
        }
        let (input, axis, size) =
            batch.ok_or_else(|| unclear("has no operand that tells the size of the batch"))?;
        let graph = std::mem::replace(&mut self.work.graph, body);
        let whole = self.work.size(input, axis);
        let inner = self.work.divided(whole, &Extent::fixed(size));
        self.work.graph = graph;
        let outer = std::mem::replace(&mut self.batch, inner);
        let shown = self.show_results(node, body);
        self.batch = outer;
        shown
    }

    fn show_results(&mut self, node: NodeKey, body: GraphKey) -> Attempt {
        for (at, result) in self.walk(node, body).into_iter().flatten().enumerate() {
            let Some(tensor) = self.batched.get(&result).cloned() else { continue };
            self.show(body, at, result, tensor.place)?;
            self.give_output(node, at, tensor.place, tensor.is_dropped)?;
        }
        Ok(())
    }

    pub(super) fn give_output(
        &mut self,
        node: NodeKey,
        at: usize,
        place: Place,
        is_dropped: bool,
    ) -> Attempt {
        self.work
            .editor
            .output(node, at)
            .map_or(Ok(()), |output| self.record(output, output, place, is_dropped))
    }

    pub(super) fn needs_shared(&self, value: Option<ValueKey>, what: &str) -> Attempt {
        match value.filter(|value| self.batched.contains_key(value)) {
            Some(value) => Err(Obstacle(
                Code::MixedSamples,
                format!("{what} {}, which differs between samples", self.work.name(value)),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn branches(&mut self, node: NodeKey) -> Attempt {
        self.needs_shared(self.work.editor.input(node, 0), "chooses its branch by")?;
        let bodies = self.bodies(node)?;
        let results = bodies.iter().map(|&body| self.walk(node, body)).collect_vec();
        let Some(results) = results.into_iter().collect::<Option<Vec<_>>>() else { return Ok(()) };
        for at in 0..results.iter().map(Vec::len).min().unwrap_or(0) {
            let Some(first) = results.iter().find_map(|own| self.batched.get(&own[at])).cloned() else {
                continue;
            };
            let fits = |own: &Vec<ValueKey>| match self.batched.get(&own[at]) {
                Some(other) if other.place == first.place => true,
                _ => self.work.shape(own[at]).is_ok_and(|shape| first.place.unit_axis(&shape).is_some()),
            };
            let place = if self.count > 1 || results.iter().all(fits) { first.place } else { Place::Front };
            bodies
                .iter()
                .zip(&results)
                .try_for_each(|(&body, own)| self.show(body, at, own[at], place).map(drop))?;
            self.give_output(node, at, place, first.is_dropped)?;
        }
        Ok(())
    }
}
