//! Walks a subgraph that may not run, and decides which of its findings hold outside.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId, Severity},
    infer::{
        ScopeId,
        walk::{Argument, Walk},
    },
    model::GraphRef,
    ops::Requirement,
    symbolic::{Cond, Facts},
};
use std::{mem, ops::Range};

/// The sizes at which a subgraph runs. The two conditions differ where the data has a say.
#[derive(Clone, Copy)]
pub struct Guard {
    /// The subgraph runs only where this holds.
    pub may: Cond,
    /// The subgraph runs wherever this holds.
    pub must: Cond,
}

impl Guard {
    /// For a subgraph that runs where all of these hold, some of which may be unknown.
    pub fn of(conds: &[Cond]) -> Self {
        let all = |unknown| known_or(Cond::all(conds.iter().map(|&cond| known_or(cond, unknown))), unknown);
        Self { may: all(Cond::True), must: all(Cond::False) }
    }
}

fn known_or(cond: Cond, other: Cond) -> Cond {
    if cond == Cond::Unknown { other } else { cond }
}

/// A subgraph that has been walked, with the findings that hold only if it runs.
pub struct Trial {
    pub scope: ScopeId,
    /// What holds at the subgraph's end.
    pub facts: Facts,
    pub requirements: Vec<Requirement>,
    /// Errors that only a run of the subgraph would meet.
    pub faults: Vec<Diagnostic>,
    /// The orders of the symbols that arise in the subgraph.
    pub symbols: Range<usize>,
}

impl Trial {
    pub fn fails(&self) -> bool {
        !self.faults.is_empty()
    }
}

/// Walks a subgraph as if `assumed` held. Symbols from `first_symbol` on count as its own.
pub(super) fn run(
    walk: &mut Walk,
    (parent, graph): (NodeId, GraphRef),
    arguments: Vec<Argument>,
    assumed: Cond,
    first_symbol: usize,
) -> Trial {
    let knowledge = walk.knowledge.get_mut();
    let inside = knowledge.facts.assuming(assumed).unwrap_or_else(|| knowledge.facts.clone());
    let outside = mem::replace(&mut knowledge.facts, inside);
    let (required, reported) = (knowledge.requirements.len(), knowledge.diagnostics.len());
    let scope = walk.subgraph(parent, graph, arguments.into_iter().map(Some).collect());
    let knowledge = walk.knowledge.get_mut();
    let is_fault = |found: &mut Diagnostic| found.is_error() && !stops_loading(found.code);
    Trial {
        scope,
        facts: mem::replace(&mut knowledge.facts, outside),
        requirements: knowledge.requirements.split_off(required),
        faults: knowledge.diagnostics.extract_if(reported.., is_fault).collect(),
        symbols: first_symbol..walk.symbols.next_order(),
    }
}

/// Requires what an inner node needs, wherever the subgraph must run. Reports an error and returns `false`
/// if that contradicts the facts.
pub(super) fn require_where(walk: &mut Walk, must: Cond, condition: Cond, node: NodeId) -> bool {
    let condition = (!must).or(condition);
    if condition == Cond::Unknown || walk.knowledge.get_mut().require(condition, node) {
        return true;
    }
    let message = format!("{} fails on a branch or trip that is always taken", walk.out.op_type(node));
    let condition = (condition != Cond::False).then_some(condition);
    walk.report(Diagnostic { condition, ..Diagnostic::error(Code::ShapeMismatch, message).at(node) });
    false
}

/// Records what an inner node needs wherever the subgraph may run, as an uncertain requirement that proofs
/// have to cover. Returns whether it has a formula.
pub(super) fn record_conditional(walk: &mut Walk, may: Cond, condition: Cond, node: NodeId) -> bool {
    let knowledge = walk.knowledge.get_mut();
    if knowledge.facts.assuming(may).is_none_or(|facts| facts.implies(condition)) {
        return true;
    }
    let condition = known_or(knowledge.facts.simplify_cond((!may).or(condition)), condition);
    knowledge.requirements.push(Requirement { condition, node, certain: false });
    condition != Cond::Unknown
}

/// For a subgraph that fails whenever it runs: the sizes must keep it from running, and where
/// the data decides, that is a warning. Returns whether the model can run at all.
pub(super) fn require_not_taken(
    walk: &mut Walk,
    parent: NodeId,
    guard: Guard,
    faults: Vec<Diagnostic>,
) -> bool {
    let knowledge = walk.knowledge.get_mut();
    let node = faults.first().and_then(|fault| fault.node).unwrap_or(parent);
    if !knowledge.require(!guard.must, node) {
        knowledge.diagnostics.extend(faults);
        return false;
    }
    if !knowledge.facts.implies(!guard.may) {
        let warning = |fault: Diagnostic| Diagnostic {
            severity: Severity::Warning,
            code: Code::InvalidBranch,
            message: format!("{}, if the data makes its subgraph run", fault.message),
            ..fault
        };
        knowledge.diagnostics.extend(faults.into_iter().map(warning));
        record_conditional(walk, guard.may, Cond::False, node);
    }
    true
}

/// The lengths of the walk's lists, to roll back to after a discarded pass over a loop's body.
pub struct Checkpoint {
    values: usize,
    nodes: usize,
    branch_needs: usize,
    scopes: usize,
    symbols: usize,
    callees: usize,
    assumptions: usize,
    diagnostics: usize,
}

impl Checkpoint {
    pub(super) fn of(walk: &mut Walk) -> Self {
        let knowledge = walk.knowledge.get_mut();
        Self {
            values: walk.out.values.len(),
            nodes: walk.out.nodes.len(),
            branch_needs: walk.out.branch_needs.len(),
            scopes: walk.out.scopes.len(),
            symbols: walk.symbols.list.len(),
            callees: walk.callees.count(),
            assumptions: knowledge.assumptions.len(),
            diagnostics: knowledge.diagnostics.len(),
        }
    }

    /// Whether an error has been found since the checkpoint.
    pub(super) fn precedes_error(&self, walk: &Walk) -> bool {
        walk.knowledge.borrow().diagnostics[self.diagnostics..].iter().any(Diagnostic::is_error)
    }

    /// Forgets all that the walk has found since the checkpoint.
    pub(super) fn roll_back(&self, walk: &mut Walk) {
        walk.out.values.truncate(self.values);
        walk.out.nodes.truncate(self.nodes);
        walk.out.branch_needs.truncate(self.branch_needs);
        walk.out.scopes.truncate(self.scopes);
        walk.symbols.list.truncate(self.symbols);
        // An unknown operator is reported when it is first looked up.
        walk.callees.truncate(self.callees);
        walk.knowledge.get_mut().assumptions.truncate(self.assumptions);
        walk.knowledge.get_mut().diagnostics.truncate(self.diagnostics);
    }
}

/// Whether an error makes a model invalid even in a subgraph that does not run.
fn stops_loading(code: Code) -> bool {
    use Code::*;
    matches!(code, Cycle | UndefinedName | RedefinedName | RecursiveFunction | BadArity | DtypeMismatch)
}
