//! The graphs that a node holds or calls.

use super::{Context, Loaders, Validator, graph::KindList, refusals::Site};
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
        site: Site,
        inputs: &[Option<Kind>],
        attributes: &[Attribute],
    ) -> KindList {
        if self.calls.contains(&function.body) {
            if !site.id.is_some_and(|id| self.failed.contains(&id)) {
                let context = Context { loaders: Loaders::all(), ..site.context };
                let message = format!("the function `{}` calls itself", &self.model[function.name]);
                self.refuse(Site { context, ..site }, Loaders::all(), Code::MalformedGraph, message);
            }
            return KindList::new();
        }
        self.newer_opsets(&function.opsets, site.context, "a function");
        let has = self.model[function.body].inputs.len();
        if inputs.len() > has && !site.id.is_some_and(|id| self.failed.contains(&id)) {
            let message = format!("the function `{}` has only {has} inputs", &self.model[function.name]);
            self.refuse(site, Loaders::RUNTIME, Code::SchemaArity, message);
        }
        let is_used = !matches!(site.context.function, Some((_, None)));
        let function_and_call = Some((function, is_used.then_some(attributes)));
        let context = Context {
            parent: site.id.or(site.context.parent),
            function: function_and_call,
            is_subgraph: false,
            ..site.context
        };
        self.body(function, self.walked(site, function.body), inputs, context)
    }

    /// Gives the types of the outputs, if the subgraphs are branches.
    pub(super) fn subgraphs(&mut self, node: &Node, site: Site, is_reported: bool) -> KindList {
        let (model, mut taken) = (self.model, KindList::new());
        let context = Context { parent: site.id.or(site.context.parent), is_subgraph: true, ..site.context };
        for Attribute { name, value } in &node.attributes {
            let AttributeValue::Graph(graph) = *value else { continue };
            let kinds = self.graph(graph, self.walked(site, graph), &[], context);
            if is_reported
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
                    site,
                    Loaders::all(),
                    Code::SchemaArity,
                    format!("{op} has {needs} outputs, but `{name}` has {has}"),
                );
            } else if let Some((a, b)) = pairs.into_iter().find(|(a, b)| a.unwrapped() != b.unwrapped()) {
                let message = format!("{op} gives {a} in one branch and {b} in the other; cast one");
                self.refuse(site, Loaders::all(), Code::SchemaDtype, message);
            }
            taken = kinds;
        }
        taken
    }

    fn walked(&self, site: Site, graph: GraphRef) -> Option<&'a Scope> {
        let inference = self.inference;
        inference[site.id?]
            .subgraphs
            .iter()
            .map(|&(_, scope)| &inference[scope])
            .rfind(|scope| scope.graph == graph)
    }
}
