//! What the results of an inference rest on: the facts that nodes enforce.

use super::{Inference, Origin, ValueId};
use crate::{
    diagnostic::NodeId,
    ops::{Op, Requirement},
    symbolic::Facts,
};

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

    /// The requirements that were in force when a value was inferred.
    ///
    /// A formula is simplified by all facts so far, also by those of nodes that it does not come from.
    /// So it can be wrong once one of these nodes is gone.
    pub fn facts_behind(&self, value: ValueId) -> impl Iterator<Item = &Requirement> {
        let is_output = self.main().outputs.contains(&Some(value));
        let is_before = move |node: NodeId| {
            self.producer(value).is_some_and(|own| is_output || node <= own || self.is_within(node, own))
        };
        self.requirements.iter().filter(move |x| x.certain && is_before(x.node))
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
