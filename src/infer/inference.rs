//! The inferred graph. Values, nodes and scopes live in flat lists and refer to each other by number.

use super::validate::Refusals;
use crate::{
    base::index::index_type,
    diagnostic::{Diagnostic, NodeId},
    model::{AttributeValue, Declared, Dim, GraphRef, ModelFile, Name, NodeRef},
    ops::{Assumption, Broadcast, Op, OpSet, Operator, Requirement},
    symbolic::{Cond, Size, Symbol},
    tensor::Type,
};
use smallvec::SmallVec;
use std::{
    borrow::Cow,
    ops::Index,
    sync::{Arc, OnceLock},
};

pub struct Inference {
    pub model: Arc<ModelFile>,
    pub values: Vec<Value>,
    /// In the order of the walk: a node comes before those of its subgraphs.
    pub nodes: Vec<Visit>,
    /// The graphs that were walked. The main graph is the last.
    pub scopes: Vec<Scope>,
    /// Sorted by their order, so the input sizes come first.
    pub symbols: Vec<SymbolInfo>,
    /// Named input sizes that the options fixed, with what they stand for.
    pub fixed: Vec<(String, Size)>,
    /// Named input sizes that the options gave a range, with what they stand for.
    pub ranged: Vec<(String, Size)>,
    /// What the options say beyond the bounds of the symbols, as with a range for a formula.
    pub narrowing: Vec<Cond>,
    /// What the nodes need, in walk order. Each is simplified by the certain ones before it.
    pub requirements: Vec<Requirement>,
    /// The certain requirements in their shortest form, as reports show them.
    pub requires: Vec<Requirement>,
    /// What the nodes in the branches of an If need when they run. A need that both branches have stands once
    /// among the requirements, so only these tell where each branch fails.
    pub branch_needs: Vec<Requirement>,
    pub assumptions: Vec<Assumption>,
    /// The walk's own diagnostics. Reports show [`Self::reported`], which adds validation.
    pub diagnostics: Vec<Diagnostic>,
    /// Found when they are first shown, since most inferences serve a proof.
    pub(super) refusals: OnceLock<Refusals>,
    /// The options that the model was inferred with.
    pub options: super::Options,
}

index_type!(ValueId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub usize);

/// The main graph, a subgraph, or a function's body in one call.
pub struct Scope {
    pub graph: GraphRef,
    /// Without the initializers that old files list as inputs.
    pub inputs: Vec<ValueId>,
    /// `None` is a name that nothing defines.
    pub outputs: Vec<Option<ValueId>>,
    /// Inputs, initializers and node outputs, in graph order.
    pub values: Vec<ValueId>,
    pub nodes: Vec<NodeId>,
    /// For a loop's body, how often the loop runs it.
    pub trips: Size,
}

pub struct Value {
    pub name: Name,
    pub ty: Type,
    pub origin: Origin,
    /// The value that owns the memory, if this is a view.
    pub view_of: Option<ValueId>,
    pub basis: Basis,
    /// Whether the value's elements depend on the data that is fed.
    pub from_data: bool,
    /// The overridable inputs whose default values the known elements depend on.
    pub defaults: Option<Arc<[Name]>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Of the main graph or of a subgraph.
    Input,
    /// An input with an initializer, which the caller may leave out.
    DefaultedInput,
    Initializer,
    Node(NodeId),
}

/// What a value's type is based on, from most to least reliable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Basis {
    Inferred,
    /// Inferred from a value that is only declared.
    FromDeclared,
    /// Taken from the file, because inference knew nothing.
    Declared,
    /// The value comes after a node that fails.
    Fault,
}

/// A node as the walk met it. A node in a function has one visit for each call.
pub struct Visit {
    pub node: NodeRef,
    /// The node whose subgraph or function contains this one.
    pub parent: Option<NodeId>,
    /// `None` is left out, or undefined.
    pub inputs: SmallVec<[Option<ValueId>; 4]>,
    pub outputs: SmallVec<[Option<ValueId>; 4]>,
    /// The subgraphs that were walked. A branch that is never taken is not among them.
    pub subgraphs: Vec<(Role, ScopeId)>,
    pub outcome: Outcome,
    /// [`Operator::OTHER`] for a call of a function, and for a custom or unknown operator.
    pub operator: &'static Operator,
    pub broadcast: Option<Broadcast>,
    /// Multiply-accumulates of one run of the node, if the options ask for them and it has any.
    pub macs: Option<Size>,
}

/// What a subgraph is to its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Runs once, if the condition has this truth.
    Branch(bool),
    /// Runs once for each trip.
    LoopBody,
    /// The body of a function, in one call.
    Call,
}

impl Role {
    /// The attribute that holds the subgraph, or `function`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Branch(true) => "then_branch",
            Self::Branch(false) => "else_branch",
            Self::LoopBody => "body",
            Self::Call => "function",
        }
    }
}

/// How far the node's rule got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The node runs wherever the requirements hold.
    Checked,
    /// The node has outputs, but a check met an unknown size. The value is an operand whose elements
    /// were wanted and not known.
    Unchecked(Option<ValueId>),
    /// The rule gave up, for this reason and perhaps for lack of this operand's elements.
    Unknown(&'static str, Option<ValueId>),
    NoRule,
    Failed,
    AfterFault,
}

pub struct SymbolInfo {
    pub symbol: Symbol,
    pub source: Source,
}

/// Where a symbol comes from.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// An input size: the first axis that has it, and its name in the file.
    Input { input: Name, axis: usize, name: Option<Name> },
    /// A size that the data decides. It is at most `most`, which may be unknown.
    Data { node: NodeId, most: Size },
    /// A size that may well have a formula, which inference did not find.
    Lost { node: NodeId, reason: &'static str },
}

impl Source {
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Input { .. } => None,
            Self::Data { node, .. } | Self::Lost { node, .. } => Some(node),
        }
    }
}

impl Inference {
    pub fn main(&self) -> &Scope {
        &self.scopes[self.scopes.len() - 1]
    }

    pub fn node_ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len()).map(NodeId::at)
    }

    pub fn value_ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + Clone + use<> {
        (0..self.values.len()).map(ValueId::at)
    }

    /// A node's name, or `OpType#index` if it has none.
    pub fn label(&self, node: NodeId) -> Cow<'_, str> {
        self.model.label(self[node].node)
    }

    pub fn op(&self, node: NodeId) -> Op {
        self[node].operator.op
    }

    /// The operator's name as the file has it, without the domain.
    pub fn op_type(&self, node: NodeId) -> &str {
        &self.model[self.model[self[node].node].op]
    }

    /// See [`ModelFile::attribute`].
    pub fn attribute(&self, node: NodeId, name: &str) -> Option<&AttributeValue> {
        self.model.attribute(&self.model[self[node].node], name)
    }

    /// Whether the node's operator is this one, is among these, or has one of these traits.
    pub fn is(&self, node: NodeId, set: impl OpSet) -> bool {
        self[node].operator.is(set)
    }

    #[inline]
    pub fn name(&self, value: ValueId) -> &str {
        &self.model[self[value].name]
    }

    /// What a node's outputs are made from: its inputs, and the outputs of its subgraphs.
    pub(super) fn sources(&self, id: NodeId) -> impl Iterator<Item = &Value> {
        let inner = self[id].subgraphs.iter().flat_map(|&(_, scope)| &self[scope].outputs);
        let inner = inner.flatten().map(|&value| &self[value]);
        // A fault in a branch that need not be taken stays there.
        let escapes =
            move |value: &&Value| value.basis != Basis::Fault || self[id].subgraphs[0].0 == Role::Call;
        self[id].inputs.iter().flatten().map(|&value| &self[value]).chain(inner.filter(escapes))
    }

    /// Whether the file leaves this axis of an input of the main graph open, whatever the options say.
    pub fn is_dynamic(&self, input: ValueId, axis: usize) -> bool {
        let declaration = self.model[self.model.main].inputs.iter().find(|x| x.name == self[input].name);
        let Some(Declared::Tensor(_, Some(dims))) = declaration.map(|x| &x.declared) else { return false };
        dims.get(axis).is_some_and(|dim| !matches!(dim, Dim::Fixed(_)))
    }

    pub fn source(&self, symbol: Symbol) -> Option<Source> {
        let at = self.symbols.binary_search_by_key(&symbol.order(), |info| info.symbol.order()).ok()?;
        Some(self.symbols[at].source)
    }

    /// Whether a type's dtype and rank are known, and each size is a formula in input and data-dependent sizes.
    pub fn is_known(&self, ty: &Type) -> bool {
        let is_lost = |symbol| matches!(self.source(symbol), Some(Source::Lost { .. }));
        let is_formula = |size: &Size| {
            let derived = size.newest_symbol().is_some_and(Symbol::is_derived);
            size.is_known() && !(derived && size.symbols().into_iter().any(is_lost))
        };
        match ty {
            Type::Unknown => false,
            Type::Tensor(tensor) => {
                tensor.dtype.is_some()
                    && tensor.shape.as_ref().is_some_and(|shape| shape.iter().all(is_formula))
            }
            // The items of a container may differ in shape.
            Type::Sequence(_) | Type::Map(..) | Type::Optional(_) => true,
        }
    }
}

impl Index<ValueId> for Inference {
    type Output = Value;
    #[inline]
    fn index(&self, value: ValueId) -> &Value {
        &self.values[value.index()]
    }
}

impl Index<NodeId> for Inference {
    type Output = Visit;
    #[inline]
    fn index(&self, node: NodeId) -> &Visit {
        &self.nodes[node.index()]
    }
}

impl Index<ScopeId> for Inference {
    type Output = Scope;
    #[inline]
    fn index(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope.0]
    }
}
