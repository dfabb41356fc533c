//! What rules find besides their outputs: requirements, assumptions and diagnostics.

use crate::{
    diagnostic::{Diagnostic, NodeId},
    symbolic::{Cond, Facts},
};

#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    pub condition: Cond,
    pub node: NodeId,
    /// If not, it is needed only when data sends the run down some branch or loop trip. Such a
    /// requirement may be false on a run that succeeds, but a proof has to cover it.
    pub certain: bool,
}

/// Something that is taken on trust.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub text: String,
    /// Where it is a formula.
    pub condition: Option<Cond>,
    pub node: Option<NodeId>,
}

#[derive(Default)]
pub struct Knowledge {
    /// What follows from the certain requirements so far, and from being in the current branch.
    pub facts: Facts,
    pub requirements: Vec<Requirement>,
    pub assumptions: Vec<Assumption>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Knowledge {
    /// Records what a node needs, unless that already holds. Returns whether it can hold.
    pub fn require(&mut self, cond: Cond, node: NodeId) -> bool {
        let cond = self.facts.simplify_cond(cond);
        if let Some(truth) = cond.as_bool() {
            return truth;
        }
        let (mut facts, before) = (None::<Facts>, self.requirements.len());
        for part in cond.conjuncts() {
            let known = facts.as_ref().unwrap_or(&self.facts);
            if known.implies(part) {
                continue;
            }
            let condition = known.simplify_cond(part);
            facts = known.assuming(condition);
            if facts.is_none() {
                self.requirements.truncate(before);
                return false;
            }
            self.requirements.push(Requirement { condition, node, certain: true });
        }
        if let Some(facts) = facts {
            self.facts = facts;
        }
        true
    }
}
