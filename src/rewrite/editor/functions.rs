//! Puts the bodies of functions in the place of their calls.

use super::{Definition, Editor, GraphKey, Label, NodeKey, ValueKey};
use crate::{
    model::{AttributeValue, Name, NodeRef},
    ops::Op,
};
use foldhash::{HashMap, HashSet};

#[derive(Default)]
struct Inliner {
    /// The names of the values outside of functions, which keep them.
    outer_names: HashSet<Name>,
    /// The initializer that took the place of each Constant, so that all calls share its weights.
    constants: HashMap<NodeRef, ValueKey>,
    /// The inputs of bodies that their calls leave out.
    absent: HashSet<ValueKey>,
}

impl Editor<'_> {
    /// The calls that have no body of their own here, and so cannot be changed or inlined.
    pub fn closed_calls(&self) -> Vec<NodeKey> {
        let model = &self.inference.model;
        let is_closed = |&node: &NodeKey| {
            let original = self[node].original.filter(|_| !self[node].has_new_operator).map(|x| &model[x]);
            let is_call =
                original.is_some_and(|x| model.functions.contains_key(&(x.domain, x.op, x.overload)));
            is_call && self.called_body(node).is_none()
        };
        self.graphs()
            .into_iter()
            .flat_map(|graph| self[graph].nodes.iter().copied())
            .filter(is_closed)
            .collect()
    }

    fn called_body(&self, node: NodeKey) -> Option<GraphKey> {
        self[node].bodies.iter().copied().find(|&body| self[body].is_function())
    }

    /// Inlines all calls but the [closed](Self::closed_calls) ones. The model must import what the functions do.
    pub fn inline_functions(&mut self) {
        let mut inliner = Inliner::default();
        let (mut graphs, mut outer) = (vec![Self::MAIN], HashSet::default());
        while let Some(graph) = graphs.pop() {
            outer.insert(graph);
            let bodies = self[graph].nodes.iter().flat_map(|&node| &self[node].bodies);
            graphs.extend(bodies.filter(|&&body| !self[body].is_function()));
        }
        for value in self.values.iter().filter(|value| outer.contains(&value.graph)) {
            if let Label::Given(name) = value.name {
                inliner.outer_names.insert(name);
            }
        }
        self.inline_within(Self::MAIN, false, &mut inliner);
    }

    fn inline_within(&mut self, graph: GraphKey, is_in_function: bool, inliner: &mut Inliner) {
        let mut listed = Vec::new();
        for node in self[graph].nodes.clone() {
            if is_in_function {
                self.bind_to_call(node, inliner);
            }
            if let Some(body) = self.called_body(node) {
                listed.extend(self.inline_call(node, body, inliner));
                continue;
            }
            for body in self[node].bodies.clone() {
                self.inline_within(body, is_in_function, inliner);
            }
            listed.push(node);
        }
        self.graphs[graph.0].nodes = listed;
        self.graphs[graph.0].takes_initializers = self[Self::MAIN].takes_initializers;
    }

    fn inline_call(&mut self, call: NodeKey, body: GraphKey, inliner: &mut Inliner) -> Vec<NodeKey> {
        for (at, port) in self[body].inputs.clone().into_iter().enumerate() {
            match self.input(call, at) {
                Some(argument) => self.forward(port.value, argument),
                None => _ = inliner.absent.insert(port.value),
            }
        }
        self.inline_within(body, true, inliner);
        for (outer, port) in self[call].outputs.clone().into_iter().zip(self[body].outputs.clone()) {
            let inner = self.current(port.value);
            let is_inside = self[inner].graph == body && matches!(self[inner].maker, Definition::Node(_));
            if let Some(outer) = outer.filter(|_| is_inside) {
                self.values[inner.0].name = Label::Fresh("output");
                self.supersede(outer, inner);
            }
        }
        self.set_pinned(call, false);
        self.inline(call, body)
    }

    /// Makes a node of a function's body independent of the call that it is in.
    fn bind_to_call(&mut self, node: NodeKey, inliner: &mut Inliner) {
        let inputs = self.inputs(node).into_iter().map(|input| input.filter(|x| !inliner.absent.contains(x)));
        self.set_inputs(node, inputs.collect::<Vec<_>>());
        let stem = Some(self[node].operator.domain_and_type().1)
            .filter(|stem| !stem.is_empty())
            .unwrap_or("inlined");
        for value in self[node].outputs.clone().into_iter().flatten() {
            let value = &mut self.values[value.0];
            value.info = None;
            if matches!(value.name, Label::Given(name) if inliner.outer_names.contains(&name)) {
                value.name = Label::Fresh(stem);
            }
        }
        let Some(original) = self[node].original else { return };
        let model = self.inference.model.clone();
        let references =
            model[original].attributes.iter().filter(|x| matches!(x.value, AttributeValue::Reference(_)));
        let mut has_references = false;
        for name in references.map(|attribute| &model[attribute.name]) {
            has_references = true;
            match self.attribute(node, name).cloned() {
                Some(value) => self.set_attribute(node, name, value),
                None => self.remove_attribute(node, name),
            }
        }
        if self.is(node, Op::Constant) && !has_references {
            self.share_constant(node, original, inliner);
        }
    }

    fn share_constant(&mut self, node: NodeKey, original: NodeRef, inliner: &mut Inliner) {
        let Some(output) = self.output(node, 0) else { return };
        let Some((data, tensor)) = self.data(output).zip(self.tensor(output).cloned()) else { return };
        let shared =
            *inliner.constants.entry(original).or_insert_with(|| self.store(Self::MAIN, data, tensor));
        self.set_pinned(node, false);
        self.forward(output, shared);
    }
}
