//! Follows the batch into functions, and into subgraphs that all samples run alike.

use super::{Batched, Mapper, Place};
use crate::{
    diagnostic::Code,
    model::{AttributeValue, Declared, NewType},
    ops::{
        Traits,
        batching::{Batching, from_front},
    },
    rewrite::{
        editor::{Editor, GraphKey, NodeKey, ValueKey},
        free::work::{Attempt, Extent, Obstacle, unclear},
    },
    tensor::Type,
};
use itertools::Itertools;

impl Mapper<'_, '_> {
    pub(super) fn find_varying(&mut self) {
        self.varying.extend(self.batched.keys());
        let has_bodies = self.work.editor.graphs().len() > 1;
        while has_bodies && self.mark(Editor::MAIN) {}
    }

    /// Says whether it found more that varies. It may mark too much, which only costs an Expand.
    fn mark(&mut self, graph: GraphKey) -> bool {
        let before = self.varying.len();
        for node in self.work.editor[graph].nodes.clone() {
            let (operands, rule) = (self.work.operands(node), self.work.rule(node));
            let read = if matches!(rule, Some(Batching::Converts)) { 1 } else { operands.len() };
            let outputs = self.work.editor[node].outputs.clone();
            for body in self.work.editor[node].bodies.clone() {
                let (inputs, results) = self.ports(body);
                // A loop's first result is its condition, which is its body's second input.
                let skipped = usize::from(matches!(rule, Some(Batching::Loops)));
                let carried = self.carried(node, inputs.len());
                self.follow(operands.iter().copied(), inputs.iter().copied().map(Some));
                self.mark(body);
                self.follow(
                    results.iter().copied().map(Some),
                    inputs.iter().skip(skipped).take(carried + skipped).copied().map(Some),
                );
                self.follow(results.iter().skip(skipped).copied().map(Some), outputs.iter().copied());
            }
            let reads = operands.iter().take(read).flatten().any(|operand| self.varying.contains(operand));
            if reads && !self.work.editor.is(node, Traits::READS_SHAPE) && !self.is_call(node) {
                self.varying.extend(outputs.iter().flatten());
            }
        }
        self.varying.len() > before
    }

    fn follow(
        &mut self,
        from: impl Iterator<Item = Option<ValueKey>>,
        to: impl Iterator<Item = Option<ValueKey>>,
    ) {
        let reached = from.zip(to).filter(|(from, _)| from.is_some_and(|from| self.varying.contains(&from)));
        self.varying.extend(reached.filter_map(|(_, to)| to).collect_vec());
    }

    /// How many values go from each trip to the next.
    fn carried(&self, node: NodeKey, inputs: usize) -> usize {
        let scanned = self.work.editor.int(node, "num_scan_inputs").and_then(|count| count.try_into().ok());
        match self.work.rule(node) {
            Some(Batching::Loops) => inputs.saturating_sub(2),
            Some(Batching::Scans) => inputs.saturating_sub(scanned.unwrap_or(0)),
            _ => 0,
        }
    }

    fn ports(&self, graph: GraphKey) -> (Vec<ValueKey>, Vec<ValueKey>) {
        let editor = &self.work.editor;
        [&editor[graph].inputs, &editor[graph].outputs]
            .map(|ports| ports.iter().map(|x| editor.current(x.value)).collect())
            .into()
    }

    /// Whether one of its subgraphs reads a value that depends on the samples, or is random.
    pub(super) fn holds_varying(&self, node: NodeKey) -> bool {
        let (editor, varies) =
            (&self.work.editor, |x: &ValueKey| self.varying.contains(x) || self.batched.contains_key(x));
        let reads = |&inner: &NodeKey| {
            editor.is(inner, Traits::RANDOM)
                || editor.inputs(inner).iter().flatten().any(varies)
                || self.holds_varying(inner)
        };
        editor[node]
            .bodies
            .iter()
            .any(|&body| editor[body].nodes.iter().any(reads) || self.ports(body).1.iter().any(varies))
    }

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

    fn bodies(&self, node: NodeKey) -> Attempt<Vec<GraphKey>> {
        let bodies = self.work.editor[node].bodies.clone();
        let is_inferred = !bodies.is_empty() && bodies.iter().all(|&body| self.work.editor[body].is_inferred);
        is_inferred.then_some(bodies).ok_or_else(|| unclear("has a subgraph whose shapes are unknown"))
    }

    /// Walks a body, and gives its results. `None` if a node in it is in the way.
    fn walk(&mut self, node: NodeKey, body: GraphKey) -> Option<Vec<ValueKey>> {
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

    /// The type of a value whose shape changes. The last inference gives it one again.
    fn unranked(&self, old: ValueKey) -> NewType {
        let tensor = Declared::Tensor(self.work.tensor(old).dtype, None);
        if let Type::Sequence(_) = *self.work.editor[old].ty {
            Declared::Sequence(tensor.into())
        } else {
            tensor
        }
    }

    /// Lets an output of a body show the samples at this place.
    fn show(&mut self, body: GraphKey, at: usize, old: ValueKey, place: Place) -> Attempt<Batched> {
        let outer = std::mem::replace(&mut self.work.graph, body);
        let tensor = self.brought(old, place);
        self.work.graph = outer;
        let (tensor, ty) = (tensor?, self.unranked(old));
        self.work.editor.set_output(body, at, tensor.value, &ty);
        Ok(tensor)
    }

    /// Lets an input of a body take the samples at this place.
    fn take(&mut self, body: GraphKey, at: usize, place: Place, is_dropped: bool) -> Attempt {
        let input =
            self.work.editor[body].inputs.get(at).ok_or_else(|| unclear("has too many operands"))?.value;
        let ty = self.unranked(input);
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

    fn give_output(&mut self, node: NodeKey, at: usize, place: Place, is_dropped: bool) -> Attempt {
        self.work
            .editor
            .output(node, at)
            .map_or(Ok(()), |output| self.record(output, output, place, is_dropped))
    }

    fn needs_shared(&self, value: Option<ValueKey>, what: &str) -> Attempt {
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

    pub(super) fn loops(&mut self, node: NodeKey) -> Attempt {
        (0..2)
            .try_for_each(|at| self.needs_shared(self.work.editor.input(node, at), "counts its trips by"))?;
        let body = self.bodies(node)?[0];
        let states = self.enter_states(node, body, 2)?;
        let Some(results) = self.walk(node, body) else { return Ok(()) };
        self.needs_shared(results.first().copied(), "ends on")?;
        self.leave(node, body, &results, 1, &states)
    }

    pub(super) fn scans(&mut self, node: NodeKey) -> Attempt {
        let (body, operands) = (self.bodies(node)?[0], self.work.operands(node));
        let listed = |name| self.work.editor.listed(node, name, usize::MAX).flatten().unwrap_or_default();
        let (mut axes, stacks_first) =
            (listed("scan_input_axes"), listed("scan_output_axes").iter().all(|&axis| axis == 0));
        if self.work.opset() < 9 || !stacks_first {
            return Err(unclear("has no rule for a batch in this form"));
        }
        let states = self.enter_states(node, body, 0)?;
        axes.resize(operands.len().saturating_sub(states.len()), 0);
        for (at, listed) in (states.len()..).zip(&mut axes) {
            let Some(mut tensor) = operands[at].and_then(|operand| self.batched.get(&operand)).cloned()
            else {
                continue;
            };
            let scanned = from_front(*listed, tensor.shape.len()).unwrap_or(0);
            let place = match tensor.place {
                Place::On { axis, outer } if axis != scanned => {
                    Place::On { axis: axis - usize::from(axis > scanned), outer }
                }
                _ if self.count > 1 => return Err(self.mixes()),
                _ => {
                    (tensor, *listed) = (self.moved(&tensor, Place::Front)?, scanned as i64 + 1);
                    self.work.tell(format!("operand {at} gets the batch in front"));
                    Place::Front
                }
            };
            self.work.editor.set_input(node, at, tensor.value);
            self.take(body, at, place, tensor.is_dropped)?;
        }
        self.work.editor.set_attribute(node, "scan_input_axes", AttributeValue::Ints(axes.into()));
        self.walk(node, body).map_or(Ok(()), |results| self.leave(node, body, &results, 0, &states))
    }

    /// Gives the place of each carried value that has or gets a batch. They are the operands from `first` on.
    fn enter_states(&mut self, node: NodeKey, body: GraphKey, first: usize) -> Attempt<Vec<Option<Place>>> {
        let (inputs, mut places) = (self.ports(body).0, Vec::new());
        for at in (first..).take(self.carried(node, inputs.len())) {
            let start = self.work.editor.input(node, at).ok_or_else(|| unclear("lacks an operand"))?;
            let tensor = self.batched.get(&start).cloned();
            if tensor.is_none() && !self.varying.contains(&inputs[at]) {
                places.push(None);
                continue;
            }
            // The shape may change from trip to trip, but the body's input has what all trips agree on.
            let (shape, own) = (self.work.shape(inputs[at])?, tensor.as_ref().map(|tensor| tensor.place));
            let is_steady = |place: &Place| {
                place.axis().is_none_or(|axis| shape.get(axis).is_some_and(|size| size.as_int().is_some()))
            };
            let place = match own.filter(is_steady) {
                Some(place) => place,
                None if self.count == 1 => Place::usual(&shape),
                None => Place::on(
                    shape.iter().position(|&size| size == self.count.into()).ok_or_else(|| self.mixes())?,
                ),
            };
            if own != Some(place) {
                self.work.tell(format!(
                    "{} starts as {}",
                    self.work.name(start),
                    place.written(&self.sample_shape(start, place)?, self.name)
                ));
            }
            let value = self.brought(start, place)?.value;
            self.work.editor.set_input(node, at, value);
            self.take(body, at, place, tensor.is_some_and(|tensor| tensor.is_dropped))?;
            places.push(Some(place));
        }
        Ok(places)
    }

    /// The body's results from `first` on are the carried values, and then those that are stacked.
    fn leave(
        &mut self,
        node: NodeKey,
        body: GraphKey,
        results: &[ValueKey],
        first: usize,
        states: &[Option<Place>],
    ) -> Attempt {
        for (at, &result) in results.iter().skip(first).enumerate() {
            let tensor = self.batched.get(&result).cloned();
            let is_dropped = tensor.as_ref().is_some_and(|tensor| tensor.is_dropped);
            let place = match (states.get(at), tensor) {
                (Some(&Some(place)), _) => place,
                (None, Some(tensor)) => tensor.place,
                (Some(None), Some(_)) => {
                    return Err(unclear("carries a value that comes to depend on the samples"));
                }
                (_, None) => continue,
            };
            self.show(body, first + at, result, place)?;
            match (place, self.work.editor.output(node, at)) {
                _ if at < states.len() => self.give_output(node, at, place, is_dropped)?,
                (Place::On { axis, outer }, _) => {
                    self.give_output(node, at, Place::On { axis: axis + 1, outer }, is_dropped)?
                }
                (Place::Front, Some(stack)) => {
                    let rank = self.work.shape(stack)?.len();
                    let turned = self.transposed(stack, [1, 0].into_iter().chain(2..=rank));
                    self.work.tell(format!("{} gets the batch in front", self.work.name(stack)));
                    self.record(stack, turned, Place::Front, is_dropped)?;
                }
                (Place::Front, None) => {}
            }
        }
        Ok(())
    }
}
