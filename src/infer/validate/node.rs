//! One node: its operands and attributes, and the graphs that it holds or calls.

use super::{
    Loaders, Place, Validator, graph::KindList, refusals::Spot, scopes::Definer, versions::Operator,
};
use crate::{
    diagnostic::Code,
    infer::{Role, Scope, call, callees::function_of},
    model::{Attribute, AttributeValue, Function, GraphRef, Name, Node, NodeRef},
    ops::schema::{self, Kind, Standing, Usage},
};
use smallvec::SmallVec;
use std::borrow::Cow;

impl<'a> Validator<'a> {
    /// Gives a type, if it can, for each output.
    pub(super) fn node(
        &mut self,
        reference: NodeRef,
        spot: Spot,
        inputs: &[Option<Kind>],
    ) -> (KindList, Definer) {
        let (node, inference) = (&self.model[reference], self.inference);
        let walked = |at: usize| Kind::of(&inference[(*inference[spot.id?].outputs.get(at)?)?].ty);
        let mut outputs: KindList = (0..node.outputs.len()).map(walked).collect();
        let attributes = resolved(node, spot.place);
        let operator = self.operator(node, spot);
        let is_told = spot.id.is_some_and(|id| !self.failed.is_empty() && self.failed.contains(&id));
        let is_sound = !is_told && self.node_form(node, spot);
        let schema = operator.as_ref().and_then(|operator| operator.schema.as_ref());
        let is_built_in = schema.is_some_and(|schema| schema.runtime == Standing::Known);
        let inner = match function_of(self.model, node).filter(|_| !is_built_in) {
            Some(function) => self.call(function, spot, inputs, &attributes),
            None => {
                if let Some(operator) = operator.as_ref().filter(|_| is_sound) {
                    let usage = (node, &attributes[..], inputs);
                    self.conform(operator, usage, &mut outputs, spot);
                }
                self.subgraphs(node, spot, is_told)
            }
        };
        outputs.iter_mut().zip(inner).for_each(|(kind, inner)| *kind = kind.or(inner));
        let definer = match operator {
            Some(operator) if operator.is_constant => Definer::Stored,
            _ if node.subgraphs().next().is_some() => Definer::Control,
            _ => Definer::Node,
        };
        (outputs, definer)
    }

    /// What holds for any operator. Returns whether it does.
    fn node_form(&mut self, node: &Node, spot: Spot) -> bool {
        let (model, op) = (self.model, &self.model[node.op]);
        let mut names: SmallVec<[Name; 8]> = node.attributes.iter().map(|attribute| attribute.name).collect();
        names.sort_unstable_by_key(|name| name.index());
        let (code, message) = if node.op.is_empty() {
            (Code::MalformedGraph, "a node has no operator".into())
        } else if names.first() == Some(&Name::EMPTY) {
            (Code::SchemaAttribute, format!("{op} has an attribute with no name"))
        } else if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            (Code::SchemaAttribute, format!("{op} has the attribute `{}` twice; remove one", &model[pair[0]]))
        } else if !node.mistyped_attribute.is_empty() {
            let name = &model[node.mistyped_attribute];
            (
                Code::SchemaAttribute,
                format!("{op} has an attribute `{name}` whose `type` is missing or does not fit its value"),
            )
        } else {
            return true;
        };
        self.refuse(spot, Loaders::all(), code, message);
        false
    }

    fn conform(
        &mut self,
        operator: &Operator,
        (node, attributes, inputs): (&Node, &[Attribute], &[Option<Kind>]),
        outputs: &mut KindList,
        spot: Spot,
    ) {
        let is_stored = operator.is_constant && !spot.place.is_subgraph;
        let judges = if is_stored { Loaders::CHECKER } else { Loaders::all() };
        if let Some((by, code, message)) = &operator.refusal {
            self.refuse(spot, *by & judges, *code, message.clone());
        }
        let Some(schema) = operator.schema.as_ref().filter(|x| x.runtime != Standing::Deprecated) else {
            return;
        };
        let Operator { name, opset, .. } = operator;
        let usage = Usage { model: self.model, node, name, schema, opset: *opset, attributes };
        let conforms = usage.attributes().and_then(|()| usage.counts()).and_then(|()| {
            let mut bound = usage.inputs(inputs)?;
            for (at, kind) in outputs.iter_mut().enumerate().filter(|&(at, _)| !node.outputs[at].is_empty()) {
                *kind = kind.or_else(|| usage.implied_output(at, &bound));
                kind.map_or(Ok(()), |kind| usage.output(at, kind, &mut bound))?;
            }
            Ok(bound)
        });
        match conforms.map(|bound| usage.missing_kernel(&bound)) {
            Err((code, message)) => {
                let by =
                    if schema.checker == Standing::Overlooked { judges - Loaders::CHECKER } else { judges };
                self.refuse(spot, by, code, format!("{name} {message}"));
            }
            // An opset that is too new has been told of.
            Ok(Some(what)) if schema::runtime_opset(&self.model[node.domain]).is_none_or(|x| *opset <= x) => {
                let message = format!(
                    "ONNX Runtime {} has no kernel on the CPU for {name} {what}",
                    schema::runtime_version()
                );
                self.refuse(spot, Loaders::RUNTIME, Code::NoKernel, message);
            }
            Ok(_) => {}
        }
    }

    fn call(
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
    fn subgraphs(&mut self, node: &Node, spot: Spot, is_told: bool) -> KindList {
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

/// With references replaced by what the call or the default gives. In an unused function they stay.
fn resolved<'n>(node: &'n Node, place: Place) -> Cow<'n, [Attribute]> {
    match place.function {
        Some((function, Some(given))) => call::resolve(node, function, given).into(),
        _ => Cow::Borrowed(&node.attributes),
    }
}
