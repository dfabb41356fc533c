//! What rules find besides their outputs: requirements, assumptions and diagnostics.

use crate::{
    diagnostic::{Diagnostic, NodeId},
    symbolic::{Cond, Facts},
};

/// A condition on sizes that a node needs in order to run.
#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    pub condition: Cond,
    pub node: NodeId,
    /// Whether every run needs the condition. If not, it is needed only when data sends the run down some
    /// branch or loop trip. Such a requirement may be false on a run that succeeds, but a proof has to cover it.
    pub certain: bool,
}

/// Something that inference relies on and the model does not enforce. Reports list these.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub text: String,
    /// The assumption as a formula, if it is about sizes.
    pub condition: Option<Cond>,
    pub node: Option<NodeId>,
}

/// The findings of all rules so far in a walk.
#[derive(Default)]
pub struct Knowledge {
    /// What follows from the certain requirements so far, and from being in the current branch.
    pub facts: Facts,
    pub requirements: Vec<Requirement>,
    pub assumptions: Vec<Assumption>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Knowledge {
    /// Records what a node needs, unless the facts imply it. Returns `false` if it contradicts them.
    pub fn require(&mut self, cond: Cond, node: NodeId) -> bool {
        let cond = self.facts.simplify_cond(cond);
        if let Some(truth) = cond.as_bool() {
            return truth;
        }
        let facts_before = self.facts.clone();
        let count_before = self.requirements.len();
        for part in cond.conjuncts() {
            if self.facts.implies(part) {
                continue;
            }
            let condition = self.facts.simplify_cond(part);
            if self.facts.learn(condition).is_err() {
                self.facts = facts_before;
                self.requirements.truncate(count_before);
                return false;
            }
            self.requirements.push(Requirement { condition, node, certain: true });
        }
        true
    }
}
