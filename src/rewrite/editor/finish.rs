//! Writes the edited graph as a model, and tells where each of its nodes comes from.

use super::{
    Definition, Editor, GraphKey, Label, NodeKey, ValueKey,
    names::{Namespace, Text},
};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Role, Scope, UsageError},
    model::{
        AttributeMessage, AttributeValue, FunctionMessage, GraphDraft, GraphMessage, GraphRef, ModelFile,
        Name, NodeDraft,
    },
    rewrite::driver::Declined,
};
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use itertools::Itertools;
use smallvec::SmallVec;
use std::{cell::Cell, sync::Arc};

type FunctionKey = (Name, Name, Name);

pub struct Edited {
    pub model: Arc<ModelFile>,
    nodes: Vec<Written>,
}

/// Where a node of the new model comes from.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    /// The node of the old model whose outputs it makes.
    pub same: Option<NodeId>,
    /// That one, or the node for whose sake it was added.
    pub cause: Option<NodeId>,
}

#[derive(Default)]
struct Written {
    lineage: Lineage,
    bodies: Vec<Vec<Written>>,
}

impl Edited {
    /// For each node of an inference of the new model.
    pub fn lineage(&self, new: &Inference) -> Vec<Lineage> {
        let mut all = vec![Lineage::default(); new.nodes.len()];
        let mut scopes: Vec<(&Scope, &[Written])> = vec![(new.main(), &self.nodes)];
        while let Some((scope, written)) = scopes.pop() {
            for (&node, written) in scope.nodes.iter().zip(written) {
                all[node.index()] = written.lineage;
                for &(role, inner) in &new[node].subgraphs {
                    let at =
                        new.model[new[node].node].subgraphs().position(|graph| graph == new[inner].graph);
                    let body = at.or((role == Role::Call).then_some(0)).and_then(|at| written.bodies.get(at));
                    scopes.extend(body.map(|body| (&new[inner], &body[..])));
                }
            }
        }
        all
    }
}

impl Editor<'_> {
    pub fn finish(mut self) -> Result<Edited, Declined> {
        self.settle();
        let model = &self.inference.model;
        if let Some(hidden) = model.hidden_references() {
            return Err(UsageError(format!("the model has {hidden}, which cannot be rewritten")).into());
        }
        if let Some(why) = &self.failure {
            return Err(Declined::unverified(why));
        }
        let (whole, messages) = (self.unedited_functions(), model.function_messages());
        if let Some(function) = whole.first().filter(|_| !self.header.imports.is_empty()) {
            let name = &model[function.1];
            return Err(Declined::unverified(format!("the function `{name}` cannot be given other opsets")));
        }
        let mut writer = Writer {
            editor: &self,
            names: vec![None; self.values.len()],
            functions: whole.iter().filter_map(|key| messages.get(key).cloned()).collect(),
            named: whole.into_iter().collect(),
            versions: HashMap::default(),
            out_of_scope: Cell::new(None),
            function_names: Namespace::new(&model.names),
        };
        let (main, nodes) = writer.graph(Self::MAIN, &mut Namespace::new(&model.names));
        if let Some(value) = writer.out_of_scope.get() {
            let name = self.name(value).map_or("a new tensor".into(), |name| format!("`{name}`"));
            return Err(Declined::unverified(format!("{name} would be read outside of its graph")));
        }
        let model = self.header.write(model.with_graphs(&main, &writer.functions)?)?;
        Ok(Edited { model: model.into(), nodes })
    }

    /// The functions that a call without a body of its own reaches.
    fn unedited_functions(&self) -> IndexSet<FunctionKey> {
        let model = &self.inference.model;
        let (mut found, mut graphs) = (IndexSet::new(), Vec::<GraphRef>::new());
        let mut reach = |node: &crate::model::Node, graphs: &mut Vec<GraphRef>| {
            let function = model.functions.get(&(node.domain, node.op, node.overload));
            if let Some(function) = function.filter(|function| found.insert(function.key())) {
                let graph = |x: &crate::model::Attribute| {
                    if let AttributeValue::Graph(x) = x.value { Some(x) } else { None }
                };
                graphs.extend(function.defaults.iter().filter_map(graph).chain([function.body]));
            }
        };
        for &node in self.graphs().iter().flat_map(|&graph| &self[graph].nodes) {
            if self[node].bodies.iter().all(|&body| self[body].function.is_none()) {
                self[node].original.into_iter().for_each(|original| reach(&model[original], &mut graphs));
            }
        }
        while let Some(graph) = graphs.pop() {
            for node in model[graph].nodes.iter().map(|&node| &model[node]) {
                reach(node, &mut graphs);
                graphs.extend(node.subgraphs());
            }
        }
        found
    }
}

struct Writer<'e, 'a> {
    editor: &'e Editor<'a>,
    /// By value.
    names: Vec<Option<Text>>,
    functions: Vec<FunctionMessage>,
    /// The functions whose own name is in use.
    named: HashSet<FunctionKey>,
    /// The name under which each body of a function is written.
    versions: HashMap<(FunctionKey, GraphMessage), Text>,
    function_names: Namespace<'a>,
    /// A value that is read where it has no name. The result is then not used.
    out_of_scope: Cell<Option<ValueKey>>,
}

impl<'a> Writer<'_, 'a> {
    fn graph(&mut self, key: GraphKey, space: &mut Namespace<'a>) -> (GraphMessage, Vec<Written>) {
        let (editor, graph, mark) = (self.editor, &self.editor[key], space.mark());
        let made = || graph.nodes.iter().flat_map(|&node| editor[node].outputs.iter().flatten().copied());
        let ports = graph.inputs.iter().chain(&graph.outputs).filter(|port| editor[port.value].graph == key);
        let others = graph.stored.iter().copied().chain(made()).map(|value| (value, value));
        for (value, namesake) in ports.map(|port| (port.value, port.original)).chain(others) {
            self.names[value.0].get_or_insert_with(|| space.take(editor[namesake].name));
        }
        let (mut draft, mut written) = (GraphDraft::new(graph.function.is_some()), Vec::new());
        for value in graph.stored.iter().copied().chain(made()) {
            if let Label::Given(old) = editor[value].name {
                draft.rename(editor.inference.model.names.bytes(old), self.name(value));
            }
        }
        let inputs: HashSet<ValueKey> = graph.inputs.iter().map(|port| port.value).collect();
        for (value, data) in
            graph.stored.iter().filter_map(|&value| Some((value, editor[value].data.as_ref()?)))
        {
            if graph.takes_initializers || inputs.contains(&value) {
                draft.initializer(self.name(value), data);
                continue;
            }
            let (outputs, attributes) = (&[self.name(value)], &[AttributeMessage::value(data)]);
            draft.node(&NodeDraft {
                name: b"",
                op: b"Constant",
                inputs: &[],
                outputs,
                attributes,
                original: None,
            });
            written.push(Written::default());
        }
        let labels = self.labels(&graph.nodes);
        written.extend(
            graph.nodes.iter().zip(labels).map(|(&node, label)| self.node(node, &label, &mut draft, space)),
        );
        graph.inputs.iter().for_each(|port| draft.input(self.name(port.value), &port.info));
        graph.outputs.iter().for_each(|port| draft.output(self.name(port.value), &port.info));
        let shown: HashSet<_> = graph.outputs.iter().map(|x| x.value).collect();
        for value in graph.stored.iter().copied().chain(made()).filter(|value| !shown.contains(value)) {
            editor[value].info.iter().for_each(|info| draft.value_info(self.name(value), info));
        }
        space.release(mark);
        for value in
            graph.inputs.iter().map(|port| port.value).chain(graph.stored.iter().copied()).chain(made())
        {
            self.names[value.0] = None;
        }
        (draft.finish(&graph.rest), written)
    }

    /// The names of a graph's nodes. Runtimes refuse two of one name.
    fn labels(&self, nodes: &[NodeKey]) -> Vec<Vec<u8>> {
        let (editor, model) = (self.editor, &self.editor.inference.model);
        let own = |node: NodeKey| match editor[node].original {
            Some(original)
                if !matches!(editor.output(node, 0).map(|x| editor[x].name), Some(Label::Fresh(_))) =>
            {
                Some(model.names.bytes(model[original].name))
            }
            _ => None,
        };
        let mut taken: HashSet<Vec<u8>> =
            nodes.iter().filter_map(|&node| own(node)).map(<[u8]>::to_vec).collect();
        let mut given = HashSet::default();
        let label = |&node: &NodeKey| match own(node) {
            Some(name) if name.is_empty() || given.insert(name) => name.to_vec(),
            name => {
                let output = editor[node].outputs.iter().flatten().next().map_or(&b""[..], |&x| self.name(x));
                let mut label = name.map_or_else(|| output.to_vec(), |name| [name, output].join(&b'/'));
                while !taken.insert(label.clone()) {
                    label.push(b'_');
                }
                label
            }
        };
        nodes.iter().map(label).collect()
    }

    fn node(
        &mut self,
        key: NodeKey,
        name: &[u8],
        draft: &mut GraphDraft,
        space: &mut Namespace<'a>,
    ) -> Written {
        let (editor, node, model) = (self.editor, &self.editor[key], &self.editor.inference.model);
        let original = node.original.map(|original| &model[original]);
        let (mut attributes, mut bodies, mut callee) = (editor.attribute_messages(key), Vec::new(), None);
        let is_own_graph =
            |x: &super::Attribute| matches!(x.value, Some(AttributeValue::Graph(_))) && x.message.has_graph();
        let mut places = node.attributes.iter().positions(is_own_graph);
        for &body in &node.bodies {
            let (message, written) = match editor[body].function {
                Some(_) => self.graph(body, &mut Namespace::new(&model.names)),
                None => self.graph(body, space),
            };
            match (editor[body].function, places.next()) {
                (Some(function), _) => callee = Some(self.function(function.key(), message)),
                (None, Some(at)) => attributes[at] = attributes[at].with_graph(&message),
                // A subgraph whose attribute was removed is no longer part of the node.
                (None, None) => {}
            }
            bodies.push(written);
        }
        let names = |values: &[Option<ValueKey>]| -> SmallVec<[&[u8]; 6]> {
            values.iter().map(|value| value.map_or(&b""[..], |value| self.name(value))).collect()
        };
        let new_op = node.has_new_operator.then(|| node.operator.domain_and_type().1.as_bytes());
        let op = callee.as_deref().or(new_op).or(original.map(|x| model.names.bytes(x.op)));
        let (inputs, outputs) = (&names(&node.inputs), &names(&node.outputs));
        let domain = node.has_new_operator.then(|| node.operator.domain_and_type().0.as_bytes());
        let op = op.unwrap_or_default();
        draft.node_in_domain(
            &NodeDraft { name, op, inputs, outputs, attributes: &attributes, original },
            domain,
        );
        Written { lineage: Lineage { same: node.visit, cause: node.cause }, bodies }
    }

    /// The name of the function that has this body.
    fn function(&mut self, key: FunctionKey, body: GraphMessage) -> Text {
        let version = self.versions.entry((key, body.clone())).or_insert_with(|| {
            let own = Text::from(self.editor.inference.model.names.bytes(key.1));
            let mut name = own.clone();
            if !self.named.insert(key) {
                while name == own {
                    name = self.function_names.take(Label::Given(key.1));
                }
            }
            self.functions.push(body.into_function(&name));
            name
        });
        version.clone()
    }

    fn name(&self, value: ValueKey) -> &[u8] {
        match (&self.names[value.0], &self.editor[value]) {
            (Some(name), _) => name,
            (None, &super::Value { maker: Definition::Nothing, name: Label::Given(name), .. }) => {
                self.editor.inference.model.names.bytes(name)
            }
            _ => {
                self.out_of_scope.set(Some(value));
                b""
            }
        }
    }
}
