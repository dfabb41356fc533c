//! Bytes to a graph and back. The only place that knows protobuf.
//!
//! Nodes and graphs live in flat lists and refer to each other, and to names, by number.
//!
//! A [`ModelFile`] never changes. These make another from it, and [`Rewritten`] writes that:
//!
//! | to change | see |
//! |---|---|
//! | nodes, graphs and functions | [`parts`], [`attribute`], [`assemble`] |
//! | declared types | [`retype`] |
//! | the IR version, opset imports and metadata | [`header`] |
//! | the names of tensors and sizes | [`rename`] |
//! | the elements of a weight | [`weight`] |
//! | the file that weights are in | [`placement`] |

mod annotations;
mod assemble;
mod attribute;
mod data;
mod decode;
mod error;
mod external;
mod fields;
mod header;
mod names;
mod oddities;
mod order;
mod outline;
mod parts;
mod placement;
mod proto;
mod read;
mod rename;
mod repair;
mod retype;
mod source;
mod splice;
mod stored;
mod tensors;
#[cfg(test)]
pub mod tests;
mod types;
mod usage;
mod weight;
mod write;

pub use assemble::{GraphDraft, GraphMessage, NodeDraft};
pub use attribute::AttributeMessage;
pub use data::Data;
pub use error::LoadError;
pub use external::{OUTSIDE_FOLDER, Opener, is_plain_relative};
pub use header::{HeaderEdit, Import};
pub use names::{Name, Names};
pub use parts::{FunctionMessage, GraphParts, Info, Rest};
pub use placement::{OwnDataFile, Placement};
pub use rename::NewNames;
pub use retype::GraphEdit;
pub use source::{Source, copy_range};
pub use stored::{DataFault, Stored};
pub use types::NewType;
pub use usage::{Usage, path_of};
pub use weight::{Weight, WeightError};
pub use write::{Piece, Rewritten};

use crate::{
    base::index::index_type,
    symbolic::Size,
    tensor::{DType, Optional, Sequence, Tensor, Type},
};
use bytes::Bytes;
use smallvec::SmallVec;
use std::{ops::Index, sync::Arc};

/// A decoded file. Its weights are read only on demand.
pub struct ModelFile {
    /// The file without its weights. See [`outline`].
    outline: Bytes,
    source: Arc<dyn Source>,
    data_files: Arc<external::DataFiles>,
    /// The weights that rewrites made, by the ids in their marks.
    new_weights: foldhash::HashMap<u64, Weight>,
    /// The tensors that inference has no use for: those in lists of an attribute, and in graphs for training.
    other_tensors: Vec<Stored>,
    /// Why data files that the model uses were not read. A file that is merely absent is no fault.
    pub data_faults: Vec<String>,
    pub names: Names,
    pub ir_version: i64,
    pub oddities: oddities::Oddities,
    pub opsets: Opsets,
    pub main: GraphRef,
    /// The functions, by domain, name and overload.
    pub functions: foldhash::HashMap<(Name, Name, Name), Function>,
    pub graphs: Vec<Graph>,
    pub nodes: Vec<Node>,
}

/// The version that is imported for each domain. The default domain's name is empty.
pub type Opsets = foldhash::HashMap<Name, i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GraphRef(usize);

index_type!(NodeRef);

#[derive(Default)]
pub struct Graph {
    /// Each node comes after those that it reads from, cycles aside.
    pub nodes: Vec<NodeRef>,
    pub inputs: Vec<Declaration>,
    pub outputs: Vec<Declaration>,
    pub value_info: Vec<Declaration>,
    pub initializers: Vec<Stored>,
    /// The names that the graph reads and does not define.
    pub captured: Vec<Name>,
    pub flaws: Vec<Flaw>,
    pub is_named: bool,
}

/// A fault in how a graph is wired.
pub enum Flaw {
    /// Each node reads from the next, and the last from the first.
    Cycle(Vec<NodeRef>),
    /// A name and its two definitions. `None` is an input or an initializer.
    Redefined(Name, Option<NodeRef>, Option<NodeRef>),
}

pub struct Function {
    pub name: Name,
    pub domain: Name,
    pub overload: Name,
    pub opsets: Opsets,
    pub defaults: Vec<Attribute>,
    pub body: GraphRef,
}

#[derive(Default)]
pub struct Node {
    pub name: Name,
    pub op: Name,
    pub domain: Name,
    pub overload: Name,
    /// An empty name is an input or output that is left out.
    pub inputs: SmallVec<[Name; 4]>,
    pub outputs: SmallVec<[Name; 2]>,
    pub attributes: Vec<Attribute>,
    /// The node's index among the nodes of its graph in the file.
    pub position: usize,
    pub in_cycle: bool,
    /// The name of an attribute whose stated kind is missing or wrong, if there is one.
    pub mistyped_attribute: Name,
    /// Whether the mistyped attribute has no value of its stated kind.
    pub has_unreadable_attribute: bool,
    /// Whether the file writes the node's default domain as `ai.onnx`.
    pub spells_out_domain: bool,
    bytes: Bytes,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Name,
    pub value: AttributeValue,
}

#[derive(Clone)]
pub enum AttributeValue {
    Int(i64),
    Ints(Arc<[i64]>),
    Float(f32),
    Floats(Arc<[f32]>),
    Text(Arc<str>),
    Texts(Arc<[String]>),
    Tensor(Arc<Stored>),
    Graph(GraphRef),
    Type(Arc<Declared>),
    /// Stands for this attribute of the function's caller.
    Reference(Name),
    /// A kind that no operator uses for shapes.
    Other,
}

/// A name with the type that the file states for it.
pub struct Declaration {
    pub name: Name,
    pub declared: Declared,
}

/// A type as the file declares it. `N` is the type of the names of sizes.
#[derive(Clone, Debug, PartialEq)]
pub enum Declared<N = Name> {
    Nothing,
    Tensor(Option<DType>, Option<Vec<Dim<N>>>),
    Sequence(Box<Self>),
    Map(Option<DType>, Box<Self>),
    Optional(Box<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dim<N = Name> {
    Fixed(i64),
    Named(N),
    /// Left out, negative or `?`.
    Open,
}

impl Declared {
    /// The axes of a tensor, also if it is optional.
    pub fn dims(&self) -> Option<&[Dim]> {
        match self {
            Self::Tensor(_, dims) => dims.as_deref(),
            Self::Optional(inner) => inner.dims(),
            _ => None,
        }
    }

    /// The declared type, given what its size names stand for.
    pub fn to_type(&self, named: &impl Fn(Name) -> Size) -> Type {
        let size = |dim: &Dim| match *dim {
            Dim::Fixed(size) => Size::Int(size),
            Dim::Named(name) => named(name),
            Dim::Open => Size::Unknown,
        };
        match self {
            Self::Nothing => Type::Unknown,
            Self::Tensor(dtype, None) => Tensor::unranked().of(*dtype).into(),
            Self::Tensor(dtype, Some(dims)) => Tensor::new(dims.iter().map(size)).of(*dtype).into(),
            Self::Sequence(of) => {
                Sequence { length: Size::Unknown, element: of.to_type(named), items: None }.into()
            }
            Self::Map(key, value) => Type::Map(*key, value.to_type(named).into()),
            Self::Optional(of) => Optional { element: of.to_type(named), present: None }.into(),
        }
    }
}

impl<N> Declared<N> {
    /// The same type with each axis changed.
    pub fn map_dims<M>(&self, change: &impl Fn(&Dim<N>) -> Dim<M>) -> Declared<M> {
        match self {
            Self::Nothing => Declared::Nothing,
            Self::Tensor(dtype, dims) => {
                Declared::Tensor(*dtype, dims.as_ref().map(|dims| dims.iter().map(change).collect()))
            }
            Self::Sequence(of) => Declared::Sequence(of.map_dims(change).into()),
            Self::Map(key, value) => Declared::Map(*key, value.map_dims(change).into()),
            Self::Optional(of) => Declared::Optional(of.map_dims(change).into()),
        }
    }
}

impl Graph {
    /// The inputs that get a node's `count` arguments. Old files list initializers among them, anywhere.
    pub fn fed_inputs(&self, count: usize) -> Vec<&Declaration> {
        let mut spare = self.inputs.len().saturating_sub(count);
        let stored = std::cell::LazyCell::new(|| {
            self.initializers.iter().map(|x| x.name).collect::<foldhash::HashSet<_>>()
        });
        let mut fed = Vec::new();
        for input in self.inputs.iter().rev() {
            if spare > 0 && stored.contains(&input.name) {
                spare -= 1;
            } else {
                fed.push(input);
            }
        }
        fed.reverse();
        fed
    }
}

impl Node {
    pub fn subgraphs(&self) -> impl Iterator<Item = GraphRef> {
        self.attributes.iter().filter_map(|attribute| match attribute.value {
            AttributeValue::Graph(graph) => Some(graph),
            _ => None,
        })
    }
}

impl ModelFile {
    /// The initializers of every graph, and the tensors in attributes.
    pub fn stored(&self) -> impl Iterator<Item = &Stored> {
        let defaults = self.functions.values().flat_map(|function| &function.defaults);
        let attributes = self.nodes.iter().flat_map(|node| &node.attributes).chain(defaults);
        let tensors = attributes.filter_map(|attribute| match &attribute.value {
            AttributeValue::Tensor(stored) => Some(&**stored),
            _ => None,
        });
        self.graphs.iter().flat_map(|graph| &graph.initializers).chain(tensors).chain(&self.other_tensors)
    }

    /// An attribute as the file has it. In a function, that may be a reference to the caller's.
    pub fn attribute<'a>(&self, node: &'a Node, name: &str) -> Option<&'a AttributeValue> {
        node.attributes.iter().find(|x| &self[x.name] == name).map(|x| &x.value)
    }

    /// A node's name, or `OpType#index` if it has none.
    pub fn label(&self, node: NodeRef) -> std::borrow::Cow<'_, str> {
        let Node { name, op, position, .. } = self[node];
        if name.is_empty() { format!("{}#{position}", &self[op]).into() } else { self[name].into() }
    }
}

impl Index<NodeRef> for ModelFile {
    type Output = Node;
    fn index(&self, node: NodeRef) -> &Node {
        &self.nodes[node.index()]
    }
}

impl Index<GraphRef> for ModelFile {
    type Output = Graph;
    fn index(&self, graph: GraphRef) -> &Graph {
        &self.graphs[graph.0]
    }
}

impl Index<Name> for ModelFile {
    type Output = str;
    fn index(&self, name: Name) -> &str {
        self.names.text(name)
    }
}
