//! Goes through a graph, and checks how its names are defined and read.

use super::{Context, Loaders, Validator, refusals::Site, scopes::Definer};
use crate::{
    base::limits::MAX_NESTING,
    diagnostic::Code,
    infer::{Scope, flaws},
    model::{Flaw, Function, Graph, GraphRef, Name, NodeRef},
    ops::schema::Kind,
};
use foldhash::{HashMap, fast::RandomState};
use hashbrown::HashTable;
use itertools::Itertools;
use smallvec::SmallVec;
use std::{cell::LazyCell, hash::BuildHasher};

pub(super) type KindList = SmallVec<[Option<Kind>; 8]>;

impl Validator<'_> {
    /// Gives the types of its outputs. `scope` is the walk's, if it has been here.
    pub(super) fn graph(
        &mut self,
        reference: GraphRef,
        scope: Option<&Scope>,
        arguments: &[Option<Kind>],
        context: Context,
    ) -> KindList {
        let (graph, inference) = (&self.model[reference], self.inference);
        // What the walk has left out is entered once, so that the work stays linear in the file.
        if usize::from(self.scopes.depth()) > 2 * MAX_NESTING
            || (scope.is_none() && self.entered.contains(&reference))
        {
            return KindList::new();
        }
        let is_first = self.entered.insert(reference);
        self.scopes.enter(context.is_subgraph);
        for (at, input) in graph.inputs.iter().enumerate() {
            let kind = arguments.get(at).copied().flatten().or(Kind::declared(&input.declared));
            self.scopes.define(input.name, kind, Definer::Input);
        }
        for value in scope.iter().flat_map(|scope| &scope.inputs).map(|&input| &inference[input]) {
            if let Some(binding) = self.scopes.get(value.name) {
                binding.kind = Kind::of(&value.ty).or(binding.kind);
            }
        }
        for stored in &graph.initializers {
            self.scopes.define(stored.name, stored.dtype.map(Kind::tensor), Definer::Stored);
        }
        let declared = LazyCell::new(|| {
            let all = graph.value_info.iter().chain(&graph.outputs);
            all.filter_map(|x| Some((x.name, Kind::declared(&x.declared)?))).collect::<HashMap<_, _>>()
        });
        let site = |at: usize| {
            let id = scope.and_then(|scope| scope.nodes.get(at)).copied();
            Site { context, node: Some(graph.nodes[at]), id }
        };
        let mut is_constant = Vec::with_capacity(graph.nodes.len());
        for (at, &reference) in graph.nodes.iter().enumerate() {
            let inputs =
                self.model[reference].inputs.iter().map(|&name| self.read(name, site(at), scope.is_some()));
            let inputs: KindList = inputs.collect();
            let (outputs, definer) = self.node(reference, site(at), &inputs);
            self.dtype_attributes(site(at), |output| declared.contains_key(&output));
            for (&name, kind) in self.model[reference].outputs.iter().zip(outputs) {
                if context.is_subgraph && self.scopes.is_outer(name) {
                    let message =
                        format!("`{}` is also defined outside this subgraph; rename one", &self.model[name]);
                    self.refuse(site(at), Loaders::all(), Code::DuplicateName, message);
                }
                self.scopes.define(name, kind.or_else(|| declared.get(&name).copied()), definer);
            }
            is_constant.push(definer == Definer::Stored);
        }
        let outputs =
            graph.outputs.iter().map(|x| self.read(x.name, context.into(), scope.is_some())).collect();
        self.declared_dtypes(graph, context, &site);
        if is_first {
            self.node_names(graph, &is_constant, &site);
            self.order(graph, context, &site);
            self.form(graph, context);
            self.declared_forms(graph, context);
            self.stored_tensors(graph, context, &site);
        }
        for (node, fault) in
            graph.flaws.iter().filter(|_| scope.is_none()).map(|x| flaws::describe(self.model, x))
        {
            self.refuse(
                Site { context, node, id: None },
                Loaders::all(),
                Code::MalformedGraph,
                fault.message,
            );
        }
        self.scopes.leave();
        outputs
    }

    /// [`Self::graph`] for a function.
    pub(super) fn body(
        &mut self,
        function: &Function,
        scope: Option<&Scope>,
        arguments: &[Option<Kind>],
        context: Context,
    ) -> KindList {
        self.calls.push(function.body);
        let outputs = self.graph(function.body, scope, arguments, context);
        self.calls.pop();
        outputs
    }

    fn read(&mut self, name: Name, site: Site, is_walked: bool) -> Option<Kind> {
        let is_outer = self.scopes.is_outer(name);
        if let Some(binding) = self.scopes.get(name) {
            binding.is_read = true;
            binding.is_read_nearby |= !is_outer;
            return binding.kind;
        }
        // The walk tells of an undefined name, but lets a function see those of its caller.
        let is_reported = is_walked
            && (site.context.function.is_none()
                || site.id.or(site.context.parent).is_some_and(|id| self.failed.contains(&id)));
        if !name.is_empty() && !is_reported && !site.node.is_some_and(|node| self.model[node].in_cycle) {
            let within = if site.context.function.is_some() { " in the function" } else { "" };
            let message = format!("nothing{within} defines `{}`", &self.model[name]);
            self.refuse(site, Loaders::all(), Code::MalformedGraph, message);
        }
        None
    }

    fn node_names<'p>(&mut self, graph: &Graph, is_constant: &[bool], site: &impl Fn(usize) -> Site<'p>) {
        let model = self.model;
        let name_of = |node: NodeRef| &model[model[node].name];
        // Nodes stand for their names, at a quarter of the room.
        let (mut met, hasher) = (HashTable::with_capacity(graph.nodes.len()), RandomState::default());
        let is_named = |&(at, &node): &(usize, &NodeRef)| !is_constant[at] && !name_of(node).is_empty();
        for (at, &node) in graph.nodes.iter().enumerate().filter(is_named) {
            let (name, hash) = (name_of(node), |&other: &NodeRef| hasher.hash_one(name_of(other)));
            let first = met.entry(hash(&node), |&other| name_of(other) == name, hash).or_insert(node);
            if *first.get() != node {
                let message = format!("two nodes are called `{name}`; rename one");
                self.refuse(site(at), Loaders::RUNTIME, Code::DuplicateName, message);
            }
        }
    }

    fn order<'p>(&mut self, graph: &Graph, context: Context, site: &impl Fn(usize) -> Site<'p>) {
        let positions = graph.nodes.iter().map(|&node| self.model[node].position);
        let Some(at) = positions.tuple_windows().position(|(first, second)| first > second) else { return };
        if !graph.flaws.iter().any(|flaw| matches!(flaw, Flaw::Cycle(_))) {
            let by = context.strict_in_functions();
            let op = &self.model[self.model[graph.nodes[at]].op];
            let message =
                format!("{op} is stored after a node that reads its output; sort the nodes topologically");
            self.refuse(site(at), by, Code::MalformedGraph, message);
        }
    }

    fn form(&mut self, graph: &Graph, context: Context) {
        let model = self.model;
        if let (Some((function, _)), false) = (context.function, context.is_subgraph) {
            for name in graph.outputs.iter().map(|output| output.name).duplicates() {
                let message = format!(
                    "the function `{}` lists the output `{}` twice",
                    &model[function.name], &model[name]
                );
                self.refuse(context, Loaders::all(), Code::DuplicateName, message);
            }
            return;
        }
        let noun = if context.is_subgraph { "a subgraph" } else { "the graph" };
        if !graph.is_named {
            self.refuse(
                context,
                context.strict(),
                Code::MalformedGraph,
                format!("{noun} has no name; give it any"),
            );
        }
        for (side, list, by) in
            [("input", &graph.inputs, context.strict()), ("output", &graph.outputs, Loaders::all())]
        {
            if let Some(at) = list.iter().position(|x| x.name.is_empty()) {
                self.refuse(context, by, Code::MalformedGraph, format!("{side} {at} of {noun} has no name"));
            }
        }
        for output in &graph.outputs {
            if self.scopes.is_outer(output.name) {
                let name = &model[output.name];
                let message = format!(
                    "a subgraph gives `{name}` from outside as its output; pass it through an Identity"
                );
                self.refuse(context, Loaders::all(), Code::MalformedGraph, message);
            }
        }
    }
}
