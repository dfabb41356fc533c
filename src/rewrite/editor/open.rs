//! Builds the editable graph from a model and what inference found in it.

use super::{
    Definition, Editor, Graph, GraphKey, Label, Node, NodeKey, Port, ValueKey, attributes::Attribute,
};
use crate::{
    diagnostic::{Code, NodeId},
    infer::{Inference, Origin, Outcome, Role, Scope, ValueId},
    model::{self, AttributeValue, Function, FunctionMessage, GraphParts, GraphRef, Name, NodeRef},
    ops::Operator,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::borrow::Cow;

/// A function of more bytes than this holds weights, and is not copied for each of its calls.
const MAX_COPIED: u64 = 1 << 16;

impl<'a> Editor<'a> {
    pub fn open(inference: &'a Inference) -> Self {
        Self::open_copying(inference, MAX_COPIED, false)
    }

    /// Gives the calls of large functions bodies too, for a change that must reach every node.
    pub fn open_with_all_calls(inference: &'a Inference) -> Self {
        Self::open_copying(inference, u64::MAX, false)
    }

    /// The same, and a graph in which a node fails keeps the types that are known. No node is dropped.
    pub fn open_with_faults(inference: &'a Inference) -> Self {
        let mut editor = Self::open_copying(inference, u64::MAX, true);
        editor.pin_all();
        editor
    }

    fn open_copying(inference: &'a Inference, most_copied: u64, keeps_failing: bool) -> Self {
        let model = &inference.model;
        let (nodes, values) =
            (Vec::with_capacity(inference.nodes.len()), Vec::with_capacity(inference.values.len()));
        let editor = Self {
            inference,
            cause: None,
            failure: None,
            header: Default::default(),
            graphs: Vec::new(),
            nodes,
            values,
        };
        let mut opener = Opener {
            editor,
            bindings: vec![None; model.names.count()],
            functions: editable(inference, most_copied),
            keeps_failing,
        };
        let opset = model.opsets.get(&Name::EMPTY).copied().unwrap_or(0);
        let context = Context { opset, role: None, function: None, arguments: None };
        opener.graph(model.main, model.main_parts(), Some(inference.main()), &context);
        opener.editor
    }
}

/// The functions whose calls each get a body of their own.
fn editable(inference: &Inference, most_copied: u64) -> HashMap<(Name, Name, Name), FunctionMessage> {
    let model = &inference.model;
    let key = |node: NodeRef| (model[node].domain, model[node].op, model[node].overload);
    let mut functions = model.function_messages();
    if functions.is_empty() {
        return functions;
    }
    let calls = inference.nodes.iter().map(|visit| key(visit.node)).counts();
    // A runtime may have an operator of its own in the place of such a function.
    let disputed = inference.diagnostics.iter().filter(|diagnostic| diagnostic.code == Code::RuntimesDiffer);
    let disputed: HashSet<_> = disputed.filter_map(|x| Some(key(inference[x.node?].node))).collect();
    let has_graph = |x: &model::Attribute| matches!(x.value, AttributeValue::Graph(_));
    functions.retain(|key, message| {
        (calls.get(key) == Some(&1) || message.size() <= most_copied)
            && !disputed.contains(key)
            && model.functions.get(key).is_some_and(|function| !function.defaults.iter().any(has_graph))
    });
    functions
}

struct Opener<'a> {
    editor: Editor<'a>,
    /// What each name stands for, by its index.
    bindings: Vec<Option<ValueKey>>,
    functions: HashMap<(Name, Name, Name), FunctionMessage>,
    /// Whether a graph in which a node fails counts as inferred.
    keeps_failing: bool,
}

/// What a graph inherits from the node or the call that it belongs to.
#[derive(Clone, Copy)]
struct Context<'a, 'p> {
    opset: i64,
    role: Option<Role>,
    /// The function whose body it is.
    function: Option<&'a Function>,
    /// The attributes of the call that it is in.
    arguments: Option<&'p HashMap<Name, AttributeValue>>,
}

impl<'a> Opener<'a> {
    fn graph(
        &mut self,
        reference: GraphRef,
        parts: GraphParts,
        scope: Option<&Scope>,
        context: &Context<'a, '_>,
    ) -> GraphKey {
        let inference = self.editor.inference;
        let (model, key) = (&*inference.model, GraphKey(self.editor.graphs.len()));
        let graph = &model[reference];
        let is_sound =
            |scope: &&Scope| scope.nodes.iter().all(|&node| inference[node].outcome != Outcome::Failed);
        let scope = scope.filter(|scope| self.keeps_failing || is_sound(scope));
        self.editor.graphs.push(Graph {
            nodes: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            opset: context.opset,
            is_inferred: scope.is_some(),
            role: scope.and(context.role),
            function: context.function,
            // Before IR 4, an initializer has to be an input as well.
            takes_initializers: model.ir_version >= 4 && context.arguments.is_none(),
            stored: Vec::new(),
            rest: parts.rest,
        });
        let given =
            scope.iter().flat_map(|scope| &scope.values).take(graph.inputs.len() + graph.initializers.len());
        let given: HashMap<Name, ValueId> = given.map(|&value| (inference[value].name, value)).collect();
        let mut shadowed = Vec::new();
        let mut own = HashMap::default();
        for (input, info) in graph.inputs.iter().zip(parts.inputs) {
            let inferred = given.get(&input.name).copied();
            let value = *own
                .entry(input.name)
                .or_insert_with(|| self.define(key, input.name, Definition::Input, inferred, &mut shadowed));
            self.editor.values[value.0].is_listed = true;
            self.editor.graphs[key.0].inputs.push(Port { value, original: value, info });
        }
        for (stored, data) in graph.initializers.iter().zip(parts.initializers) {
            let inferred = given.get(&stored.name).copied();
            let value = *own.entry(stored.name).or_insert_with(|| {
                self.define(key, stored.name, Definition::Stored, inferred, &mut shadowed)
            });
            if inferred.is_some_and(|value| inference[value].origin == Origin::Initializer) {
                self.editor.values[value.0].maker = Definition::Stored;
            }
            self.editor.values[value.0].data = Some(data);
            self.editor.graphs[key.0].stored.push(value);
        }
        for (at, &node) in graph.nodes.iter().enumerate() {
            let node = self.node(key, node, scope.map(|scope| scope.nodes[at]), context, &mut shadowed);
            self.editor.graphs[key.0].nodes.push(node);
        }
        for (output, info) in graph.outputs.iter().zip(parts.outputs) {
            let value = self.lookup(key, output.name);
            self.editor.graphs[key.0].outputs.push(Port { value, original: value, info });
        }
        for info in parts.value_info {
            let value = model.names.find_bytes(info.name()).ok().and_then(|name| self.bindings[name.index()]);
            if let Some(value) = value.filter(|&value| self.editor[value].graph == key) {
                self.editor.values[value.0].info = Some(info);
            }
        }
        shadowed.into_iter().rev().for_each(|(name, before): (Name, _)| self.bindings[name.index()] = before);
        key
    }

    fn node(
        &mut self,
        graph: GraphKey,
        reference: NodeRef,
        visit: Option<NodeId>,
        context: &Context<'a, '_>,
        shadowed: &mut Shadowed,
    ) -> NodeKey {
        let inference = self.editor.inference;
        let (node, found) = (&inference.model[reference], visit.map(|visit| &inference[visit]));
        let resolved = |attribute: &model::Attribute| match attribute.value {
            AttributeValue::Reference(to) => context.arguments?.get(&to).cloned(),
            ref value => Some(value.clone()),
        };
        let attributes = node.attributes.iter().zip(node.attribute_messages());
        let attributes =
            attributes.map(|(x, message)| Attribute { message, value: resolved(x) }).collect_vec();
        let scopes = || {
            found.iter().flat_map(|visit| &visit.subgraphs).map(|&(role, scope)| (role, &inference[scope]))
        };
        let mut bodies = Vec::new();
        for (own, attribute) in node.attributes.iter().zip(&attributes) {
            if let AttributeValue::Graph(inner) = own.value {
                let (role, scope) =
                    scopes().find(|(role, scope)| *role != Role::Call && scope.graph == inner).unzip();
                bodies.push(self.graph(
                    inner,
                    attribute.message.graph(),
                    scope,
                    &Context { role, function: None, ..*context },
                ));
            }
        }
        let gets_graph = attributes.iter().any(|x| matches!(x.value, Some(AttributeValue::Graph(_))));
        if let Some((_, scope)) = scopes().find(|(role, _)| *role == Role::Call && !gets_graph) {
            bodies.extend(self.call(node, &attributes, scope));
        }
        let inputs =
            node.inputs.iter().map(|&name| (!name.is_empty()).then(|| self.lookup(graph, name))).collect();
        let key = NodeKey(self.editor.nodes.len());
        let output = |(at, &name): (usize, &Name)| {
            let inferred = found.and_then(|visit| *visit.outputs.get(at)?);
            (!name.is_empty()).then(|| self.define(graph, name, Definition::Node(key), inferred, shadowed))
        };
        let outputs = node.outputs.iter().enumerate().map(output).collect();
        let editor = &mut self.editor;
        let holds_pinned = |&body: &GraphKey| {
            editor[body].is_inferred && editor[body].nodes.iter().any(|&x| editor[x].is_pinned)
        };
        let is_pinned =
            found.is_none_or(|visit| visit.outcome == Outcome::NoRule) || bodies.iter().any(holds_pinned);
        editor.nodes.push(Node {
            graph,
            outputs,
            bodies,
            visit,
            operator: found.map_or(&Operator::OTHER, |visit| visit.operator),
            is_pinned,
            inputs,
            attributes,
            original: Some(reference),
            has_new_operator: false,
            cause: visit,
        });
        key
    }

    fn call(&mut self, node: &model::Node, attributes: &[Attribute], scope: &Scope) -> Option<GraphKey> {
        let key = (node.domain, node.op, node.overload);
        let (function, parts) =
            (self.editor.inference.model.functions.get(&key)?, self.functions.get(&key)?.parts());
        let defaults = function.defaults.iter().map(|default| (default.name, default.value.clone()));
        let given =
            node.attributes.iter().zip(attributes).filter_map(|(own, x)| Some((own.name, x.value.clone()?)));
        let arguments = defaults.chain(given).collect();
        let opset = function.opsets.get(&Name::EMPTY).copied().unwrap_or(0);
        let context =
            Context { opset, role: Some(Role::Call), function: Some(function), arguments: Some(&arguments) };
        Some(self.graph(function.body, parts, Some(scope), &context))
    }

    fn define(
        &mut self,
        graph: GraphKey,
        name: Name,
        maker: Definition,
        inferred: Option<ValueId>,
        shadowed: &mut Shadowed,
    ) -> ValueKey {
        let (key, inference) =
            (self.editor.add_value(graph, maker, Label::Given(name)), self.editor.inference);
        if let Some(id) = inferred {
            let value = &mut self.editor.values[key.0];
            (value.inferred, value.ty) = (inferred, Cow::Borrowed(&inference[id].ty));
        }
        shadowed.push((name, self.bindings[name.index()].replace(key)));
        key
    }

    fn lookup(&mut self, graph: GraphKey, name: Name) -> ValueKey {
        self.bindings[name.index()]
            .unwrap_or_else(|| self.editor.add_value(graph, Definition::Nothing, Label::Given(name)))
    }
}

/// The bindings to put back when a graph ends.
type Shadowed = Vec<(Name, Option<ValueKey>)>;
