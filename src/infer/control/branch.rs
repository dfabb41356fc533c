//! If: the branch that the sizes pick, or else what both branches agree on.

use super::{
    boundary::Boundary,
    read, subgraph,
    trial::{self, Guard, Trial, record_conditional, require_not_taken, require_where},
    truth,
};
use crate::{
    diagnostic::{Code, NodeId},
    infer::{Role, visit::Site, walk::Walk},
    ops::{Checked, Outputs, Requirement, Stop, Trace, fail},
    symbolic::{Cond, Facts, Symbol},
    tensor::Type,
};
use std::collections::BTreeMap;

const BRANCHES: [Role; 2] = [Role::Branch(true), Role::Branch(false)];

pub(super) fn branch(walk: &mut Walk, site: &Site, trace: &mut Trace) -> Outputs {
    let (when, graphs) = read(walk, site, trace, |node| {
        let [then, otherwise] = BRANCHES.map(|role| subgraph(node, role.name(), 0, node.output_count()));
        Ok((truth(node, 0)?, [then?, otherwise?]))
    })?;
    let cases = [when, !when];
    let facts = &walk.knowledge.get_mut().facts;
    let possible = cases.map(|case| !facts.implies(!case) && facts.assuming(case).is_some());
    let first_symbol = walk.symbols.next_order();
    let mut valid = Vec::new();
    let mut failing = Vec::new();
    for at in (0..2).filter(|&at| possible[at] || !possible[1 - at]) {
        let trial = trial::run(walk, (site.id, graphs[at]), Vec::new(), cases[at], first_symbol);
        walk.out.nodes[site.id.index()].subgraphs.push((BRANCHES[at], trial.scope));
        let guard = Guard::of(&[cases[at]]);
        if trial.fails() {
            failing.push((guard, trial));
        } else {
            valid.push((guard, trial));
        }
    }
    if valid.is_empty() {
        report_failing(walk, failing.into_iter().map(|(_, trial)| trial));
        return Err(Stop::FaultInside);
    }
    if let Some((guard, trial)) = failing.pop()
        && !require_not_taken(walk, site.id, guard, trial.faults)
    {
        return Err(Stop::FaultInside);
    }
    let mut boundary = Boundary::new(first_symbol..walk.symbols.next_order());
    if let [(_, only)] = &mut valid[..] {
        // Every run that succeeds takes this branch, so all that it has found holds from here on.
        let knowledge = walk.knowledge.get_mut();
        std::mem::swap(&mut knowledge.facts, &mut only.facts);
        knowledge.requirements.append(&mut only.requirements);
        let results = walk.results(only.scope);
        return Ok(results
            .iter()
            .map(|ty| boundary.export_type(&walk.symbols, ty, [ty, ty], trace))
            .collect());
    }
    walk.out.branch_needs.extend(valid.iter().flat_map(|(_, x)| &x.requirements).filter(|x| x.certain));
    if when == Cond::Unknown {
        require_either(walk, [&valid[0].1, &valid[1].1], &boundary)?;
    }
    for at in 0..2 {
        export_requirements(walk, &valid[at], &valid[1 - at].1, &boundary, trace)?;
    }
    let [then, otherwise] = [0, 1].map(|at| walk.results(valid[at].1.scope));
    let join = |(a, b): (&Type, &Type)| match a.dtype().zip(b.dtype()).filter(|(a, b)| a != b) {
        Some((a, b)) => fail(Code::DtypeMismatch, format!("gives {a} in one branch and {b} in the other")),
        None if when == Cond::Unknown && !has_data_condition(walk, site.id) => {
            Ok(boundary.hide(&a.or_else(when, b)))
        }
        None => Ok(boundary.export_type(&walk.symbols, &a.or_else(when, b), [a, b], trace)),
    };
    then.iter().zip(&otherwise).map(join).collect()
}

/// Reports the faults of the first branch. A run may take the other, so its failing node is named too.
fn report_failing(walk: &mut Walk, mut trials: impl Iterator<Item = Trial>) {
    let mut faults = trials.next().map(|trial| trial.faults).unwrap_or_default();
    let other = trials.next().and_then(|trial| trial.faults.first()?.node);
    if let Some((first, other)) = faults.first_mut().zip(other) {
        first.message += &format!(", and the other branch fails at `{}`", walk.out.label(other));
    }
    walk.knowledge.get_mut().diagnostics.extend(faults);
}

fn has_data_condition(walk: &Walk, node: NodeId) -> bool {
    walk.out[node].inputs.iter().flatten().any(|&input| walk.out[input].from_data)
}

/// What a branch requires is needed where it is taken, and everywhere if the other needs it too.
fn export_requirements(
    walk: &mut Walk,
    (guard, trial): &(Guard, Trial),
    other: &Trial,
    boundary: &Boundary,
    trace: &mut Trace,
) -> Checked<()> {
    let needed_where = |&Requirement { condition, certain, .. }: &Requirement| {
        let must = || if other.facts.implies(condition) { Cond::True } else { guard.must };
        (certain && boundary.is_outer_cond(condition)).then(must)
    };
    // Ask the other branch's facts for all requirements first: switching between two `Facts` replays a trail.
    let guards: Vec<_> = trial.requirements.iter().map(needed_where).collect();
    for (&Requirement { condition, node, .. }, must) in trial.requirements.iter().zip(guards) {
        if must.is_some_and(|must| !require_where(walk, must, condition, node)) {
            return Err(Stop::FaultInside);
        }
        trace.unchecked |= !record_conditional(walk, guard.may, condition, node);
    }
    Ok(())
}

/// Where both branches limit a size, each in its own way, the wider limit is needed everywhere:
/// `tokens <= 16` beside `cached + tokens <= 16`.
fn require_either(walk: &mut Walk, trials: [&Trial; 2], boundary: &Boundary) -> Checked<()> {
    let [then, otherwise] = trials.map(|trial| limits(trial, boundary));
    for (symbol, &(own, own_node)) in &then {
        let Some(&(other, other_node)) = otherwise.get(symbol) else { continue };
        // Just past the wider limit, the node that sets it is the last to begin failing.
        let either = own.or(other);
        let is_other_wider =
            Facts::default().assuming(either).is_some_and(|x| x.implies(other) && !x.implies(own));
        if !require_where(walk, Cond::True, either, if is_other_wider { other_node } else { own_node }) {
            return Err(Stop::FaultInside);
        }
    }
    Ok(())
}

/// For each size that a branch limits: the range that it leaves, and the last node that narrows it.
fn limits(trial: &Trial, boundary: &Boundary) -> BTreeMap<Symbol, (Cond, NodeId)> {
    let mut limits = BTreeMap::<Symbol, (Cond, NodeId)>::new();
    for requirement in trial.requirements.iter().filter(|x| x.certain) {
        for symbol in requirement.condition.symbols().into_iter().filter(|&x| boundary.is_outer(x.into())) {
            let limit = requirement.condition.projected(|other| other == symbol);
            if limit.as_range().is_none() {
                continue;
            }
            let known = limits.entry(symbol).or_insert((limit, requirement.node));
            if !Facts::default().assuming(known.0).is_some_and(|facts| facts.implies(limit)) {
                *known = (known.0.and(limit), requirement.node);
            }
        }
    }
    limits
}
