//! What every pass works with: the graph, the facts that it may use, and the nodes that it must leave.

use super::editor::{Editor, GraphKey, NodeKey, ValueKey};
use crate::{
    diagnostic::NodeId,
    infer::Outcome,
    symbolic::{Cond, Facts, Size},
    tensor::{Element, Shape},
};
use foldhash::HashSet;

/// Before this opset, broadcasting and the operands of Reshape were otherwise.
pub const FIRST_OPSET: i64 = 7;

pub struct Pass<'a> {
    pub editor: Editor<'a>,
    /// A pass may use a fact even to remove the node that enforces it. [`super::compare`] finds
    /// that out, and the node is among the `kept` the next time.
    pub facts: &'a Facts,
    pub kept: &'a HashSet<NodeId>,
    /// Nodes that went, but whose work another node does.
    pub absorbed: HashSet<NodeId>,
}

impl<'a> Pass<'a> {
    pub fn new(editor: Editor<'a>, facts: &'a Facts, kept: &'a HashSet<NodeId>) -> Self {
        Self { editor, facts, kept, absorbed: HashSet::default() }
    }

    pub fn can_edit(&self, graph: GraphKey) -> bool {
        self.editor[graph].is_inferred && self.editor[graph].opset >= FIRST_OPSET
    }

    /// Lets `step` see each node that may be changed, a graph's nodes before those in its subgraphs.
    pub fn each_node(&mut self, mut step: impl FnMut(&mut Self, NodeKey) -> Option<()>) {
        for graph in self.editor.graphs() {
            for node in self.editor[graph].nodes.clone() {
                if self.can_edit(graph) && self.may_change(node) {
                    self.editor.cause = self.editor[node].visit;
                    step(self, node);
                }
            }
        }
    }

    pub fn may_change(&self, node: NodeKey) -> bool {
        !self.editor[node].is_pinned
            && self.editor[node].visit.is_none_or(|visit| !self.kept.contains(&visit))
    }

    /// Whether the requirements state all that can make the node fail.
    pub fn is_checked(&self, node: NodeKey) -> bool {
        self.editor[node].visit.is_some_and(|visit| self.editor.inference[visit].outcome == Outcome::Checked)
    }

    pub fn absorb(&mut self, node: NodeKey) {
        self.absorbed.extend(self.editor[node].visit);
    }

    pub fn proves(&self, cond: Cond) -> bool {
        self.facts.implies(cond)
    }

    pub fn is_same(&self, a: Size, b: Size) -> bool {
        a.is_known() && (a == b || self.facts.simplify(a) == self.facts.simplify(b))
    }

    pub fn has_same_shape(&self, a: ValueKey, b: ValueKey) -> bool {
        let shapes = self.editor[a].ty.shape().zip(self.editor[b].ty.shape());
        shapes.is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.is_same(a, b)))
    }

    /// The shape of a tensor, if every size is known.
    pub fn shape(&self, value: ValueKey) -> Option<Shape> {
        self.editor[value].ty.shape()?.iter().map(|&size| self.known(size)).collect()
    }

    /// The elements of a small tensor of integers, if they are all known.
    pub fn sizes(&self, value: ValueKey) -> Option<Shape> {
        let elements = self.editor.tensor(value)?.elements()?;
        elements.iter().map(|&element| self.known(Element::size(element))).collect()
    }

    fn known(&self, size: Size) -> Option<Size> {
        size.is_known().then(|| self.facts.simplify(size))
    }
}
