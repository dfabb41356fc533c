//! The graphs that a node holds or calls.

use super::{Loaders, Place, Validator, graph::KindList, refusals::Spot};
use crate::{
    diagnostic::Code,
    infer::{Role, Scope},
    model::{Attribute, AttributeValue, Function, GraphRef, Node},
    ops::schema::Kind,
};

impl<'a> Validator<'a> {
    pub(super) fn call(
        &mut self,
        function: &Function,
        spot: Spot,
        inputs: &[Option<Kind>],
        attributes: &[Attribute],
    ) -> KindList {
        if self.calls.contains(&function.body) {
            if !spot.id.is_some_and(|id| self.failed.contains(&id)) {
                let place = Place { loaders: Loaders::all(), ..spot.place };
                let message = format!("the function `{}` calls itself", &self.model[function.name]);
                self.refuse(Spot { place, ..spot }, Loaders::all(), Code::MalformedGraph, message);
            }
            return KindList::new();
        }
        let has = self.model[function.body].inputs.len();
        if inputs.len() > has && !spot.id.is_some_and(|id| self.failed.contains(&id)) {
            let message = format!("the function `{}` has only {has} inputs", &self.model[function.name]);
            self.refuse(spot, Loaders::RUNTIME, Code::SchemaArity, message);
        }
        let is_used = !matches!(spot.place.function, Some((_, None)));
        let function_and_call = Some((function, is_used.then_some(attributes)));
        let place = Place {
            parent: spot.id.or(spot.place.parent),
            function: function_and_call,
            is_subgraph: false,
            ..spot.place
        };
        self.body(function, self.walked(spot, function.body), inputs, place)
    }

    /// Gives the types of the outputs, if the subgraphs are branches.
    pub(super) fn subgraphs(&mut self, node: &Node, spot: Spot, is_told: bool) -> KindList {
        let (model, mut taken) = (self.model, KindList::new());
        let place = Place { parent: spot.id.or(spot.place.parent), is_subgraph: true, ..spot.place };
        for Attribute { name, value } in &node.attributes {
            let AttributeValue::Graph(graph) = *value else { continue };
            let kinds = self.graph(graph, self.walked(spot, graph), &[], place);
            if is_told
                || !node.domain.is_empty()
                || [true, false].iter().all(|&x| Role::Branch(x).name() != &model[*name])
            {
                continue;
            }
            let (op, name, has, needs) =
                (&model[node.op], &model[*name], model[graph].outputs.len(), node.outputs.len());
            let pairs = taken.iter().zip(&kinds).filter_map(|(a, b)| a.zip(*b));
            if has != needs {
                self.refuse(
                    spot,
                    Loaders::all(),
                    Code::SchemaArity,
                    format!("{op} has {needs} outputs, but `{name}` has {has}"),
                );
            } else if let Some((a, b)) = pairs.into_iter().find(|(a, b)| a.unwrapped() != b.unwrapped()) {
                let message = format!("{op} gives {a} in one branch and {b} in the other; cast one");
                self.refuse(spot, Loaders::all(), Code::SchemaDtype, message);
            }
            taken = kinds;
        }
        taken
    }

    fn walked(&self, spot: Spot, graph: GraphRef) -> Option<&'a Scope> {
        let inference = self.inference;
        inference[spot.id?]
            .subgraphs
            .iter()
            .map(|&(_, scope)| &inference[scope])
            .rfind(|scope| scope.graph == graph)
    }
}
