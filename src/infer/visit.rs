//! Infers one node: finds its rule, applies it, and defines its outputs.

use super::{
    Basis, Outcome, Visit,
    bindings::Binding,
    call::call,
    callees::Callee,
    control,
    declared::Declarations,
    duplicates::Computation,
    loader,
    outputs::NodeOutputs,
    walk::{TOO_MUCH_WORK, Walk},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Attribute, Name, NodeRef},
    ops::{Assumption, Checked, Node, Operator, Outputs, Rule, Signature, Stop, Trace, custom, unknown},
    tensor::Type,
};
use smallvec::SmallVec;

/// The node that is being inferred. Its inputs are looked up, and its attributes no longer refer to a caller's.
pub(super) struct Site<'s> {
    pub id: NodeId,
    pub opset: i64,
    pub attributes: &'s [Attribute],
}

/// How many diagnostics and assumptions there were before a node. Those after are the node's or its subgraphs'.
#[derive(Clone, Copy)]
struct MessageCounts {
    diagnostics: usize,
    assumptions: usize,
}

pub(super) fn visit(walk: &mut Walk, reference: NodeRef, declarations: &Declarations) -> NodeId {
    let node = &walk.model[reference];
    let id = NodeId::at(walk.out.nodes.len());
    let has_inputs = add_visit(walk, reference, id);
    let attributes = walk.calls.resolved_attributes(node);
    let site = Site { id, opset: walk.calls.opset(walk.model, node.domain), attributes: &attributes };
    let knowledge = walk.knowledge.get_mut();
    let before =
        MessageCounts { diagnostics: knowledge.diagnostics.len(), assumptions: knowledge.assumptions.len() };

    let (callee, is_new) = walk.callees.of(node, site.opset);
    match *callee {
        Callee::Operator(.., operator) => walk.out.nodes[id.index()].operator = operator,
        Callee::Unknown if is_new => warn_of_unknown_operator(walk, &site),
        _ => {}
    }
    let within_budget = charge(walk, &site);
    if walk.callees.hides_function(node, site.opset) {
        warn_of_hidden_function(walk, id, &callee);
    }

    let mut trace = Trace::default();
    let (mut outcome, types) = if has_inputs {
        let mut result = within_budget.and_then(|()| apply_callee(walk, &site, &callee, &mut trace));
        if result.is_ok() && walk.options.conservative && runtimes_differ(walk, id, before) {
            result = unknown("runtimes differ on it");
        }
        outcome_of(walk, &site, &callee, result, &trace)
    } else {
        (Outcome::Failed, SmallVec::new())
    };
    finish_messages(walk, id, &callee, before);

    let (mut basis, reads_data) = basis_of_inputs(walk, id);
    if outcome == Outcome::Failed {
        basis = Basis::Fault;
    } else if basis == Basis::Fault {
        outcome = Outcome::AfterFault;
    }
    let from_data =
        reads_data || trace.is_random || outcome == Outcome::NoRule || matches!(*callee, Callee::Custom(_));
    let visit = &mut walk.out.nodes[id.index()];
    visit.outcome = outcome;
    visit.broadcast = trace.broadcast;
    visit.macs = trace.macs;
    note_defaults(walk, id, &trace.read);

    // A node that repeats an earlier computation takes over the symbols for its data-dependent sizes.
    let may_repeat =
        matches!(*callee, Callee::Operator(..)) && !trace.is_random && !trace.data_sizes.is_empty();
    let computation = if may_repeat { Computation::of(&walk.out, id, &attributes) } else { None };
    let mut data_sizes = match computation.as_ref().and_then(|computation| walk.decided.remove(computation)) {
        Some(earlier) if earlier.len() == trace.data_sizes.len() => earlier,
        _ => vec![None; trace.data_sizes.len()],
    };
    let outputs = NodeOutputs { walk, id, trace: &trace, data_sizes: &mut data_sizes };
    outputs.define(types, basis, from_data, declarations);
    if let Some(computation) = computation {
        walk.decided.insert(computation, data_sizes);
    }
    id
}

fn apply_callee<'a>(walk: &mut Walk<'a>, site: &Site, callee: &Callee<'a>, trace: &mut Trace) -> Outputs {
    let outputs;
    (outputs, *trace) = match callee {
        Callee::Operator(rule, signature, _) => apply(walk, site, *rule, signature),
        Callee::Custom(rule) => walk.inspect(site, |node| rule.apply(node)),
        Callee::Function(function) => return call(walk, site, function),
        Callee::Unknown => return Ok(SmallVec::new()),
    };
    outputs
}

/// Whether the node has been warned of as one on which runtimes differ.
fn runtimes_differ(walk: &Walk, id: NodeId, before: MessageCounts) -> bool {
    let diagnostics = &walk.knowledge.borrow().diagnostics[before.diagnostics..];
    diagnostics.iter().any(|found| found.code == Code::RuntimesDiffer && found.node == Some(id))
}

/// The outcome that a rule's result stands for, and the types of the outputs. Reports the rule's error, if any.
fn outcome_of(
    walk: &Walk,
    site: &Site,
    callee: &Callee,
    result: Outputs,
    trace: &Trace,
) -> (Outcome, SmallVec<[Type; 1]>) {
    let missed = trace.missed.and_then(|input| walk.out[site.id].inputs.get(input).copied().flatten());
    // In the main graph a kernel's refusal refutes a proof. Elsewhere it must at least keep one from passing.
    let is_unchecked =
        trace.unchecked || (trace.kernel_refuses && (walk.options.conservative || !walk.parents.is_empty()));
    match result {
        Ok(types) if matches!(callee, Callee::Unknown) => (Outcome::NoRule, types),
        Ok(types) if is_unchecked => (Outcome::Unchecked(missed), types),
        Ok(types) => (Outcome::Checked, types),
        Err(Stop::Unknown(reason)) => (Outcome::Unknown(reason, missed), dtypes_alone(walk, site, callee)),
        Err(Stop::FaultInside) => (Outcome::Failed, SmallVec::new()),
        Err(Stop::Fault(error)) => {
            walk.report(error.at(site.id));
            (Outcome::Failed, SmallVec::new())
        }
    }
}

fn warn_of_hidden_function(walk: &Walk, id: NodeId, callee: &Callee) {
    let mut message = String::from(
        "is both an operator of ONNX Runtime, which runs that, and a function of the model, which others may run",
    );
    // `finish_messages` names the operator only where a rule applies.
    if matches!(callee, Callee::Function(_)) {
        message = format!("{} {message}", walk.out.op_type(id));
    }
    walk.report(Diagnostic::warning(Code::RuntimesDiffer, message).at(id));
}

/// Adds the node's visit, with its inputs looked up. Returns whether they are all defined.
fn add_visit(walk: &mut Walk, reference: NodeRef, id: NodeId) -> bool {
    let node = &walk.model[reference];
    let mut undefined = None;
    let input = |&name: &Name| match walk.bindings.get(name) {
        Binding::Value(value) => Some(value),
        Binding::Absent => None,
        Binding::Undefined => {
            undefined.get_or_insert(name);
            None
        }
    };
    let mut inputs: SmallVec<_> = node.inputs.iter().map(input).collect();
    while inputs.last() == Some(&None) {
        inputs.pop();
    }
    walk.out.nodes.push(Visit {
        node: reference,
        parent: walk.parents.last().copied(),
        inputs,
        outputs: SmallVec::new(),
        subgraphs: Vec::new(),
        outcome: Outcome::Checked,
        operator: &Operator::OTHER,
        broadcast: None,
        macs: None,
    });
    if let Some(name) = undefined.filter(|_| !node.in_cycle) {
        let message =
            format!("{} reads `{}`, which nothing defines", &walk.model[node.op], &walk.model[name]);
        walk.report(Diagnostic::error(Code::UndefinedName, message).at(id));
    }
    undefined.is_none() && !node.in_cycle
}

/// Charges the budget for reading the node. Gives up if the budget is used up.
fn charge(walk: &mut Walk, site: &Site) -> Checked<()> {
    if !walk.budget.affords(0) {
        return Err(walk.give_up(site, TOO_MUCH_WORK));
    }
    let operands = walk.out[site.id].inputs.iter().map(|input| input.map(|value| &walk.out[value].ty));
    walk.budget.spend_on_node(site.attributes, operands);
    Ok(())
}

/// Puts the operator's name before the messages of the node's rule, and charges the budget for them.
fn finish_messages(walk: &mut Walk, id: NodeId, callee: &Callee, before: MessageCounts) {
    let knowledge = walk.knowledge.get_mut();
    let has_rule = matches!(callee, Callee::Operator(..) | Callee::Custom(_));
    for own in knowledge.diagnostics[before.diagnostics..].iter_mut().filter(|x| x.node == Some(id)) {
        if (has_rule && own.code != Code::UndefinedName) || own.code == Code::LimitReached {
            own.message = format!("{} {}", walk.out.op_type(id), own.message);
        }
        walk.budget.spend_on_message(&own.message);
    }
    for own in knowledge.assumptions[before.assumptions..].iter().filter(|x| x.node == Some(id)) {
        walk.budget.spend_on_message(&own.text);
    }
}

fn warn_of_unknown_operator(walk: &Walk, site: &Site) {
    let node = &walk.model[walk.out[site.id].node];
    let name = custom::qualified(&walk.model[node.domain], &walk.model[node.op]);
    let (rule, _) = walk.inspect(site, |node| custom::suggest(&name, node));
    let near = walk.options.rules.near_miss(&name).map(|near| format!("{near}; ")).unwrap_or_default();
    let message = format!(
        "there is no rule for the operator `{name}`, so its outputs are unknown; {near}\
             fill in this one and pass it with --rules: {rule}"
    );
    walk.report(Diagnostic::warning(Code::UnknownOperator, message).at(site.id));
}

fn apply(walk: &mut Walk, site: &Site, rule: Rule, signature: &Signature) -> (Outputs, Trace) {
    let &Operator { load_check, run_check, .. } = walk.out[site.id].operator;
    if let Some(check) = load_check.filter(|_| walk.options.as_loader) {
        loader::load_check(walk, site, check);
    }
    let control = match rule {
        Rule::Control(control) => control,
        Rule::Plain(rule) => {
            return walk.inspect(site, |node| {
                let bindings = signature.check(node)?;
                let result = rule(node);
                if let Some(check) = run_check.filter(|_| !matches!(result, Err(Stop::Fault(_)))) {
                    // A check gives up only on what the rule has found unknown too.
                    _ = check(node);
                }
                let mut types = result?;
                if types.len() != node.output_count() {
                    types.resize(node.output_count(), Type::Unknown);
                }
                for (at, ty) in types.iter_mut().enumerate() {
                    signature.complete(&bindings, at, ty);
                }
                Ok(types)
            });
        }
    };
    let (checked, mut trace) = walk.inspect(site, |node| signature.check(node));
    let outputs = checked.and_then(|_| control::apply(walk, control, site, &mut trace));
    (outputs, trace)
}

/// The outputs of a rule that gave up still have the dtypes of its signature.
fn dtypes_alone(walk: &Walk, site: &Site, callee: &Callee) -> SmallVec<[Type; 1]> {
    let Callee::Operator(_, signature, _) = callee else { return SmallVec::new() };
    let complete = |node: &Node| {
        let bindings = signature.check(node).unwrap_or_default();
        let mut types = SmallVec::from_elem(Type::Unknown, node.output_count());
        for (at, ty) in types.iter_mut().enumerate() {
            signature.complete(&bindings, at, ty);
        }
        types
    };
    walk.inspect(site, complete).0
}

/// What the node's outputs rest on, and whether any of that depends on the data.
fn basis_of_inputs(walk: &Walk, id: NodeId) -> (Basis, bool) {
    walk.out.sources(id).fold((Basis::Inferred, false), |(basis, from_data), value| {
        (basis.max(value.basis.passed_on()), from_data || value.from_data)
    })
}

/// Lists the assumption that inputs keep their default values, where those decided something.
fn note_defaults(walk: &mut Walk, id: NodeId, read: &[usize]) {
    let operands = read.iter().filter_map(|&input| *walk.out[id].inputs.get(input)?);
    for &name in operands.filter_map(|value| walk.out[value].defaults.as_deref()).flatten() {
        let text = format!("the input `{}` keeps the value of its initializer", &walk.model[name]);
        walk.knowledge.borrow_mut().assumptions.push(Assumption { text, condition: None, node: Some(id) });
    }
}
