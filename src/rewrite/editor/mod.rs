//! The one editable graph that all rewrites work on.
//!
//! Nodes refer to values by key, not by name, so a pass never thinks of names or of the order of
//! nodes. It adds nodes, changes their operands and [forwards](Editor::forward) values. Then
//! [`settle`] drops what is no longer needed and sorts the rest, and [`finish`] gives names and
//! writes the model. Each call of a function has a body of its own here; equal ones are shared again.

mod attributes;
mod changes;
mod drafts;
mod dtypes;
mod finish;
mod functions;
mod header;
mod interface;
mod listing;
mod names;
mod open;
mod ports;
mod repairs;
mod settle;
mod weights;

pub use finish::{Edited, Lineage};
pub use settle::Readers;

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Role, ValueId},
    model::{Data, Function, Info, Name, NodeRef, Rest},
    ops::{Op, OpSet, Operator, Traits},
    tensor::{Tensor, Type},
};
use attributes::Attribute;
use smallvec::SmallVec;
use std::{borrow::Cow, ops::Index};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GraphKey(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeKey(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueKey(usize);

pub type Operands = SmallVec<[Option<ValueKey>; 4]>;

pub struct Editor<'a> {
    pub inference: &'a Inference,
    /// The node that is being rewritten, and is blamed for the nodes that are added meanwhile.
    pub cause: Option<NodeId>,
    /// The first change that could not be made. [`Self::finish`] then writes nothing.
    failure: Option<String>,
    header: header::Header,
    graphs: Vec<Graph<'a>>,
    nodes: Vec<Node>,
    values: Vec<Value<'a>>,
}

pub struct Graph<'a> {
    /// In an order in which they can run. Added ones join at the next [`Editor::settle`].
    pub nodes: Vec<NodeKey>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The version of the default domain, or 0 if that is not imported.
    pub opset: i64,
    /// Whether the values have types. A branch that is never taken, for one, has none.
    pub is_inferred: bool,
    /// What the graph is to its node. `None` for the main graph, and for one that is not inferred.
    pub role: Option<Role>,
    /// The function whose body it is.
    function: Option<&'a Function>,
    takes_initializers: bool,
    stored: Vec<ValueKey>,
    rest: Rest,
}

/// An input or an output of a graph.
#[derive(Clone)]
pub struct Port {
    pub value: ValueKey,
    /// The value that had its name. The main graph's outputs keep their names.
    original: ValueKey,
    info: Info,
}

pub struct Node {
    pub graph: GraphKey,
    pub outputs: SmallVec<[Option<ValueKey>; 1]>,
    /// Its subgraphs in the order of its attributes, or the body of the function that it calls.
    pub bodies: Vec<GraphKey>,
    /// What inference found of the original node.
    pub visit: Option<NodeId>,
    pub operator: &'static Operator,
    /// The node stays even if nothing reads its outputs, since there is no telling what it does.
    pub is_pinned: bool,
    inputs: Operands,
    attributes: Vec<Attribute>,
    original: Option<NodeRef>,
    /// Whether `operator` is not that of the original.
    has_new_operator: bool,
    cause: Option<NodeId>,
}

pub struct Value<'a> {
    pub graph: GraphKey,
    pub maker: Definition,
    /// As inferred. Of the outputs of added nodes nothing is known.
    pub ty: Cow<'a, Type>,
    pub inferred: Option<ValueId>,
    name: Label,
    /// Its initializer, which an input may have too.
    data: Option<Data>,
    info: Option<Info>,
    is_listed: bool,
    forwarded: Option<ValueKey>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Definition {
    Input,
    Stored,
    Node(NodeKey),
    /// A name that nothing defines, in a subgraph that never runs.
    Nothing,
}

#[derive(Clone, Copy)]
enum Label {
    Given(Name),
    /// The stem of a fresh name.
    Fresh(&'static str),
}

impl Graph<'_> {
    pub fn is_function(&self) -> bool {
        self.function.is_some()
    }
}

impl<'a> Editor<'a> {
    pub const MAIN: GraphKey = GraphKey(0);

    /// Records a change that could not be made, so that no model is written without it.
    pub fn fail(&mut self, why: impl ToString) {
        self.failure.get_or_insert_with(|| why.to_string());
    }

    /// What a value has been forwarded to, or else itself.
    pub fn current(&self, mut value: ValueKey) -> ValueKey {
        while let Some(next) = self[value].forwarded {
            value = next;
        }
        value
    }

    /// `None` is left out.
    pub fn input(&self, node: NodeKey, at: usize) -> Option<ValueKey> {
        self[node].inputs.get(at).copied().flatten().map(|value| self.current(value))
    }

    pub fn inputs(&self, node: NodeKey) -> Operands {
        (0..self[node].inputs.len()).map(|at| self.input(node, at)).collect()
    }

    /// Its inputs, and the values from outside that its subgraphs read.
    pub fn reads(&self, node: NodeKey) -> Vec<ValueKey> {
        let mut read: Vec<_> = self.inputs(node).into_iter().flatten().collect();
        for &body in &self[node].bodies {
            let shown = self[body].outputs.iter().map(|port| self.current(port.value));
            let inner = self[body].nodes.iter().flat_map(|&inner| self.reads(inner));
            read.extend(inner.chain(shown).filter(|&value| self[value].graph != body));
        }
        read
    }

    pub fn output(&self, node: NodeKey, at: usize) -> Option<ValueKey> {
        self[node].outputs.get(at).copied().flatten()
    }

    /// The node that makes a value.
    pub fn producer(&self, value: ValueKey) -> Option<NodeKey> {
        if let Definition::Node(node) = self[value].maker { Some(node) } else { None }
    }

    pub fn tensor(&self, value: ValueKey) -> Option<&Tensor> {
        self[value].ty.as_tensor()
    }

    pub fn op(&self, node: NodeKey) -> Op {
        self[node].operator.op
    }

    /// Whether the node's operator is this one, is among these, or has one of these traits.
    pub fn is(&self, node: NodeKey, set: impl OpSet) -> bool {
        self[node].operator.is(set)
    }

    /// Whether the node gives the same results for the same operands, with all that it calls and contains.
    pub fn is_deterministic(&self, node: NodeKey) -> bool {
        let is_training = |flag| self.numbers(flag).is_none_or(|flag| flag != [0]);
        match self.op(node) {
            Op::Dropout => !self.input(node, 2).is_some_and(is_training),
            Op::Other if self[node].bodies.is_empty() => false,
            _ if self.is(node, Traits::RANDOM) => false,
            _ => self[node]
                .bodies
                .iter()
                .flat_map(|&body| &self[body].nodes)
                .all(|&x| self.is_deterministic(x)),
        }
    }

    /// The domain, the name and the overload of its operator.
    pub fn operator(&self, node: NodeKey) -> [&'a str; 3] {
        let model = &self.inference.model;
        if let Some(original) = self[node].original.filter(|_| !self[node].has_new_operator) {
            let original = &model[original];
            return [original.domain, original.op, original.overload].map(|name| &model[name]);
        }
        let (domain, op_type) = self[node].operator.domain_and_type();
        [domain, op_type, ""]
    }

    /// Its name in the original, if it had one.
    pub fn name(&self, value: ValueKey) -> Option<&'a str> {
        if let Label::Given(name) = self[value].name { Some(&self.inference.model[name]) } else { None }
    }

    /// The tensor of an initializer that cannot be overridden, or of a Constant.
    pub fn data(&self, value: ValueKey) -> Option<Data> {
        match self[value].maker {
            Definition::Stored => self[value].data.clone(),
            Definition::Node(node) if self.is(node, Op::Constant) => {
                self[node].attributes.first()?.message.data()
            }
            _ => None,
        }
    }

    pub fn is_stored(&self, value: ValueKey) -> bool {
        self[value].maker == Definition::Stored
            || self.producer(value).is_some_and(|x| self.is(x, Op::Constant))
    }

    /// The initializers of a graph, without those that can be overridden.
    pub fn initializers(&self, graph: GraphKey) -> impl Iterator<Item = ValueKey> {
        self[graph].stored.iter().copied().filter(|&value| self[value].maker == Definition::Stored)
    }

    fn add_value(&mut self, graph: GraphKey, maker: Definition, name: Label) -> ValueKey {
        let ty = Cow::Borrowed(&Type::Unknown);
        self.values.push(Value {
            graph,
            maker,
            ty,
            inferred: None,
            name,
            data: None,
            info: None,
            is_listed: false,
            forwarded: None,
        });
        ValueKey(self.values.len() - 1)
    }
}

impl<'a> Index<GraphKey> for Editor<'a> {
    type Output = Graph<'a>;
    fn index(&self, graph: GraphKey) -> &Graph<'a> {
        &self.graphs[graph.0]
    }
}

impl Index<NodeKey> for Editor<'_> {
    type Output = Node;
    fn index(&self, node: NodeKey) -> &Node {
        &self.nodes[node.0]
    }
}

impl<'a> Index<ValueKey> for Editor<'a> {
    type Output = Value<'a>;
    fn index(&self, value: ValueKey) -> &Value<'a> {
        &self.values[value.0]
    }
}
