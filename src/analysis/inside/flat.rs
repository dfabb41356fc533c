//! A model as one list of nodes, in an order that depends on its wiring alone.
//!
//! The order is that of a search from the outputs, through each node's operands in turn. The outputs of a
//! node's subgraphs, or of the function that it calls, count as further operands. What no output needs is left
//! out, and so is what computes nothing: a Constant is a weight, and an Identity is its operand.

use super::{Named, weights::Elements};
use crate::{
    base::limits::MAX_NESTING,
    model::{
        Attribute, AttributeValue, Declaration, Function, GraphRef, ModelFile, Name, Node, NodeRef, Opsets,
    },
    ops::{
        self, Op, Operator,
        custom::qualified,
        schema::{Kind, Schema},
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::cell::OnceCell;

pub struct Flat<'a> {
    pub model: &'a ModelFile,
    /// The last stands for the model's outputs.
    pub nodes: Vec<Item<'a>>,
    pub weights: Vec<Constant<'a>>,
    /// Why a part of the model is not in the list.
    pub gap: Option<&'static str>,
    /// The names of the inputs that only this model has, and of the outputs in the order of the last node's operands.
    renamed: Vec<&'a str>,
    outputs: Vec<&'a str>,
    fingerprints: OnceCell<Vec<Option<u64>>>,
}

pub struct Item<'a> {
    /// `None` for the model's outputs.
    pub node: Option<NodeRef>,
    pub operator: &'static Operator,
    /// The function that it calls, whose name does not count.
    pub function: Option<&'a Function>,
    pub opset: Option<i64>,
    /// The number of subgraphs around it, in its function or in the model.
    pub depth: usize,
    /// Its inputs, then its tensors in attributes and the outputs of its graphs.
    pub operands: Vec<Operand<'a>>,
    inputs: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand<'a> {
    LeftOut,
    Undefined(&'a str),
    Input(Port<'a>, Option<Kind>),
    /// An input of a subgraph or a function, by the depth of that and its position.
    Parameter(usize, usize),
    Weight(usize),
    /// An output of the node at this place in the list.
    Result(usize, usize),
}

/// An input of the model. One that the other model has under no such name goes by its position among those.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Port<'a> {
    Named(&'a str),
    Renamed(usize),
}

pub struct Constant<'a> {
    pub name: &'a str,
    pub elements: Elements<'a>,
    /// The input that may override it.
    pub input: Option<Port<'a>>,
}

/// The nodes as they are stored, before they are put in order.
struct Builder<'a> {
    flat: Flat<'a>,
    /// The names in force, outermost graph first.
    scopes: Vec<HashMap<Name, Operand<'a>>>,
    /// The outputs of each function. One that is being entered has none yet.
    bodies: HashMap<GraphRef, Vec<Operand<'a>>>,
    depth: usize,
}

/// The inputs that a caller can feed. Before IR version 4, one with an initializer is a constant.
fn fed_inputs(model: &ModelFile) -> impl Iterator<Item = &Declaration> {
    let main = &model[model.main];
    let constants = main.initializers.iter().filter(|_| model.ir_version < 4).map(|stored| stored.name);
    let constants: HashSet<Name> = constants.collect();
    main.inputs.iter().filter(move |input| !constants.contains(&input.name))
}

impl<'a> Flat<'a> {
    pub fn of(model: &'a ModelFile, other: &ModelFile) -> Self {
        let (nodes, weights, renamed, outputs, fingerprints) = Default::default();
        let flat =
            Self { model, nodes, weights, gap: model.hidden_references(), renamed, outputs, fingerprints };
        let mut builder = Builder { flat, scopes: Vec::new(), bodies: HashMap::default(), depth: 0 };
        let (main, theirs) = (&model[model.main], &other[other.main]);
        let shared: HashSet<&str> = fed_inputs(other).map(|input| &other[input.name]).collect();
        let stored: HashSet<Name> = main.initializers.iter().map(|stored| stored.name).collect();
        let (mut inputs, renamed) = (HashMap::default(), &mut builder.flat.renamed);
        for input in fed_inputs(model) {
            let (name, kind) = (&model[input.name], Kind::declared(&input.declared));
            if shared.contains(name) {
                inputs.insert(input.name, Operand::Input(Port::Named(name), kind));
            } else if !stored.contains(&input.name) {
                inputs.insert(input.name, Operand::Input(Port::Renamed(renamed.len()), kind));
                renamed.push(name);
            }
        }
        let outputs = builder.graph(model.main, inputs, &model.opsets);
        // Outputs that both models have are compared by name, and the others by position.
        let shared: HashSet<&str> = theirs.outputs.iter().map(|output| &other[output.name]).collect();
        let named = main.outputs.iter().map(|output| &model[output.name]).zip(outputs);
        let sorted =
            named.sorted_by_key(|&(name, _)| (!shared.contains(name), shared.contains(name).then_some(name)));
        let (outputs, operands) = sorted.unzip();
        let mut flat = Self { outputs, ..builder.flat };
        flat.nodes.push(Item {
            node: None,
            operator: &Operator::OTHER,
            function: None,
            opset: None,
            depth: 0,
            inputs: 0,
            operands,
        });
        flat.put_in_order();
        flat
    }

    fn put_in_order(&mut self) {
        let (mut places, mut order) = (vec![None; self.nodes.len()], Vec::new());
        // A search with a stack of its own: a chain can be 100,000 nodes long. Operands precede their nodes.
        let mut stack = vec![(self.nodes.len() - 1, 0)];
        while let Some((node, next)) = stack.pop() {
            let Some(&operand) = self.nodes[node].operands.get(next) else {
                places[node] = Some(order.len());
                order.push(node);
                continue;
            };
            stack.push((node, next + 1));
            if let Operand::Result(maker, _) = operand
                && places[maker].is_none()
            {
                stack.push((maker, 0));
            }
        }
        let mut stored = self.nodes.drain(..).map(Some).collect_vec();
        self.nodes = order.into_iter().filter_map(|node| stored[node].take()).collect();
        for operand in self.nodes.iter_mut().flat_map(|item| &mut item.operands) {
            if let Operand::Result(maker, _) = operand {
                *maker = places[*maker].unwrap_or_default();
            }
        }
    }

    /// One for each weight that can be read.
    pub fn fingerprints(&self) -> &[Option<u64>] {
        self.fingerprints
            .get_or_init(|| self.weights.iter().map(|x| x.elements.fingerprint(self.model)).collect())
    }

    pub fn named(&self, at: usize) -> Named {
        let Some(node) = self.nodes[at].node else {
            return Named { name: "the outputs".into(), op: String::new() };
        };
        let (model, stored) = (self.model, &self.model[node]);
        Named { name: model.label(node).into(), op: qualified(&model[stored.domain], &model[stored.op]) }
    }

    pub fn describe(&self, operand: &Operand) -> String {
        match *operand {
            Operand::LeftOut => "left out".into(),
            Operand::Undefined(name) => format!("the undefined `{name}`"),
            Operand::Input(port, kind) => {
                let kind = kind.map(|kind| format!(" of {kind}")).unwrap_or_default();
                match port {
                    Port::Named(name) => format!("the input `{name}`{kind}"),
                    Port::Renamed(at) => format!("the input `{}`{kind}", self.renamed[at]),
                }
            }
            Operand::Parameter(0, at) => format!("input {at} of its function"),
            Operand::Parameter(depth, at) => format!("input {at} of the subgraph at depth {depth}"),
            Operand::Weight(at) => match self.weights[at] {
                Constant { name, input: Some(_), .. } => format!("the input `{name}` with a default"),
                Constant { name, .. } => format!("the weight `{name}`"),
            },
            Operand::Result(node, 0) => format!("from `{}`", self.named(node).name),
            Operand::Result(node, at) => format!("output {at} of `{}`", self.named(node).name),
        }
    }

    /// What an operand is to its node.
    pub fn role(&self, item: &Item, at: usize) -> String {
        match at.checked_sub(item.inputs) {
            None => format!("input {at}"),
            Some(_) if item.node.is_none() => format!("`{}`", self.outputs[at]),
            Some(inner) => format!("inner result {inner}"),
        }
    }
}

impl<'a> Builder<'a> {
    fn find(&self, name: Name) -> Operand<'a> {
        let model = self.flat.model;
        if name.is_empty() {
            return Operand::LeftOut;
        }
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(&name));
        found.copied().unwrap_or(Operand::Undefined(&model[name]))
    }

    fn add_weight(&mut self, name: Name, elements: Elements<'a>, input: Option<Port<'a>>) -> Operand<'a> {
        let model = self.flat.model;
        self.flat.weights.push(Constant { name: &model[name], elements, input });
        Operand::Weight(self.flat.weights.len() - 1)
    }

    /// Gives the graph's outputs.
    fn graph(
        &mut self,
        graph: GraphRef,
        mut names: HashMap<Name, Operand<'a>>,
        opsets: &Opsets,
    ) -> Vec<Operand<'a>> {
        let model = self.flat.model;
        let graph = &model[graph];
        if self.depth > 2 * MAX_NESTING || !graph.flaws.is_empty() {
            self.flat.gap = Some("a graph that is wired wrongly, or nested too deeply");
            return vec![Operand::LeftOut; graph.outputs.len()];
        }
        for stored in &graph.initializers {
            let input =
                if let Some(&Operand::Input(port, _)) = names.get(&stored.name) { Some(port) } else { None };
            names.insert(stored.name, self.add_weight(stored.name, Elements::Stored(stored), input));
        }
        self.scopes.push(names);
        self.depth += 1;
        for &reference in &graph.nodes {
            let node = &model[reference];
            let first = self.passed_on(node);
            let at = if first.is_some() { 0 } else { self.add_node(reference, opsets) };
            for (position, &name) in node.outputs.iter().enumerate() {
                if let Some(scope) = self.scopes.last_mut() {
                    scope.insert(name, first.unwrap_or(Operand::Result(at, position)));
                }
            }
        }
        let outputs = graph.outputs.iter().map(|output| self.find(output.name)).collect();
        self.depth -= 1;
        self.scopes.pop();
        outputs
    }

    /// The result of a node that computes nothing.
    fn passed_on(&mut self, node: &'a Node) -> Option<Operand<'a>> {
        let model = self.flat.model;
        match (ops::find(&model[node.domain], &model[node.op]).op, &node.inputs[..], &node.attributes[..]) {
            (Op::Identity, &[input], _) => Some(self.find(input)),
            (Op::Constant, [], [Attribute { value, .. }]) => {
                Some(self.add_weight(*node.outputs.first()?, Elements::of_attribute(value)?, None))
            }
            _ => None,
        }
    }

    fn parameters(&self, graph: GraphRef) -> HashMap<Name, Operand<'a>> {
        let graph = &self.flat.model[graph];
        let stored: HashSet<Name> = graph.initializers.iter().map(|stored| stored.name).collect();
        let fed = graph.inputs.iter().filter(|input| !stored.contains(&input.name));
        fed.enumerate().map(|(at, input)| (input.name, Operand::Parameter(self.scopes.len(), at))).collect()
    }

    fn add_node(&mut self, reference: NodeRef, opsets: &Opsets) -> usize {
        let model = self.flat.model;
        let node = &model[reference];
        let mut operands = node.inputs.iter().map(|&name| self.find(name)).collect_vec();
        while operands.last() == Some(&Operand::LeftOut) {
            operands.pop();
        }
        let (inputs, opset) = (operands.len(), opsets.get(&node.domain).copied());
        let (domain, op) = (&model[node.domain], &model[node.op]);
        // ONNX Runtime runs its own operator in the place of a function of that name.
        let is_built_in = || Schema::find(&qualified(domain, op), opset.unwrap_or(0)).is_some();
        let function = model.functions.get(&(node.domain, node.op, node.overload)).filter(|_| !is_built_in());
        for Attribute { name, value } in super::attributes::in_force(model, node, function) {
            match value {
                AttributeValue::Tensor(stored) => {
                    operands.push(self.add_weight(*name, Elements::Stored(stored), None))
                }
                &AttributeValue::Graph(graph) => {
                    let parameters = self.parameters(graph);
                    operands.extend(self.graph(graph, parameters, opsets));
                }
                _ => {}
            }
        }
        if let Some(function) = function {
            operands.extend(self.body(function));
        }
        let (operator, depth) = (ops::find(domain, op), self.scopes.len().saturating_sub(1));
        self.flat.nodes.push(Item {
            node: Some(reference),
            operator,
            function,
            opset,
            depth,
            operands,
            inputs,
        });
        self.flat.nodes.len() - 1
    }

    fn body(&mut self, function: &'a Function) -> Vec<Operand<'a>> {
        if let Some(outputs) = self.bodies.get(&function.body) {
            return outputs.clone();
        }
        self.bodies.insert(function.body, Vec::new());
        let outer = std::mem::take(&mut self.scopes);
        let parameters = self.parameters(function.body);
        let outputs = self.graph(function.body, parameters, &function.opsets);
        self.scopes = outer;
        self.bodies.insert(function.body, outputs.clone());
        outputs
    }
}
