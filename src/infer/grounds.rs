//! What the results of an inference rest on: the facts that nodes enforce, and the assumptions.

use super::{Inference, Origin, ValueId};
use crate::{
    diagnostic::NodeId,
    ops::{Assumption, Op, Requirement},
    symbolic::Facts,
};

/// The requirements and assumptions that were in force when a value was inferred. Each names its node.
pub struct Grounds<'a> {
    pub facts: Vec<&'a Requirement>,
    pub assumptions: Vec<&'a Assumption>,
}

impl Inference {
    /// What holds on every run that succeeds.
    pub fn facts(&self) -> Facts {
        let mut facts = Facts::default();
        for requirement in self.requirements.iter().filter(|requirement| requirement.certain) {
            if facts.learn(requirement.condition).is_err() {
                return Facts::default();
            }
        }
        facts
    }

    /// What a value's formulas may depend on. They are simplified by all facts so far, also by those of
    /// unrelated nodes, and so can be wrong once one of those nodes is gone.
    pub fn grounds(&self, value: ValueId) -> Grounds<'_> {
        let is_output = self.main().outputs.contains(&Some(value));
        let is_before = |node: Option<NodeId>| match self[value].origin {
            Origin::Node(own) => {
                is_output || node.is_none_or(|node| node <= own || self.is_within(node, own))
            }
            _ => node.is_none(),
        };
        Grounds {
            facts: self.requirements.iter().filter(|x| x.certain && is_before(Some(x.node))).collect(),
            assumptions: self.assumptions.iter().filter(|x| is_before(x.node)).collect(),
        }
    }

    pub fn producer(&self, value: ValueId) -> Option<NodeId> {
        if let Origin::Node(node) = self[value].origin { Some(node) } else { None }
    }

    /// Whether the value is an initializer that cannot be overridden, or the output of a Constant.
    pub fn is_stored(&self, value: ValueId) -> bool {
        self[value].origin == Origin::Initializer
            || self.producer(value).is_some_and(|node| self.is(node, Op::Constant))
    }

    /// Whether a node is in a subgraph or the function of `outer`, at any depth.
    pub fn is_within(&self, node: NodeId, outer: NodeId) -> bool {
        std::iter::successors(self[node].parent, |&parent| self[parent].parent).any(|parent| parent == outer)
    }
}
