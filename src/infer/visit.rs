//! One node: find its rule, and apply it.

use super::{
    Basis, Outcome, Visit,
    bindings::Binding,
    call::call,
    callees::Callee,
    control,
    declared::Declarations,
    duplicates::Computation,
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

/// A node whose inputs are looked up, and whose attributes no longer refer to a caller's.
pub(super) struct Site<'s> {
    pub id: NodeId,
    pub opset: i64,
    pub attributes: &'s [Attribute],
}

pub(super) fn visit(walk: &mut Walk, reference: NodeRef, declarations: &Declarations) -> NodeId {
    let (node, id) = (&walk.model[reference], NodeId::at(walk.out.nodes.len()));
    let wired = begin(walk, reference, id);
    let attributes = walk.calls.resolved_attributes(node);
    let site = Site { id, opset: walk.calls.opset(walk.model, node.domain), attributes: &attributes };
    let knowledge = walk.knowledge.get_mut();
    let told = (knowledge.diagnostics.len(), knowledge.assumptions.len());
    let (callee, is_new) = walk.callees.of(node, site.opset);
    match *callee {
        Callee::Operator(.., operator) => walk.out.nodes[id.index()].operator = operator,
        Callee::Unknown if is_new => warn_of_unknown_operator(walk, &site),
        _ => {}
    }
    let afforded = charge(walk, &site);
    if walk.callees.hides_function(node, site.opset) {
        let named = if matches!(*callee, Callee::Function(_)) {
            format!("{} ", &walk.model[node.op])
        } else {
            String::new()
        };
        let message = "is both an operator of ONNX Runtime, which runs that, and a function of the model, which others may run";
        walk.report(Diagnostic::warning(Code::RuntimesDiffer, named + message).at(id));
    }
    let (result, trace) = match &*callee {
        _ if !wired => (Ok(SmallVec::new()), Trace::default()),
        _ if afforded.is_err() => (afforded.map(|()| SmallVec::new()), Trace::default()),
        Callee::Operator(rule, signature, _) => apply(walk, &site, *rule, signature),
        Callee::Function(function) => (call(walk, &site, function), Trace::default()),
        Callee::Custom(rule) => walk.inspect(&site, |node| rule.apply(node)),
        Callee::Unknown => (Ok(SmallVec::new()), Trace::default()),
    };
    let is_disputed = |found: &Diagnostic| found.code == Code::RuntimesDiffer && found.node == Some(id);
    let is_disputed =
        walk.options.conservative && walk.knowledge.borrow().diagnostics[told.0..].iter().any(is_disputed);
    let result =
        result.and_then(|types| if is_disputed { unknown("runtimes differ on it") } else { Ok(types) });
    let missed = trace.missed.and_then(|input| walk.out[id].inputs.get(input).copied().flatten());
    let (mut outcome, types) = match result {
        Ok(types) if !wired => (Outcome::Failed, types),
        Ok(types) if matches!(*callee, Callee::Unknown) => (Outcome::NoRule, types),
        Ok(types) => (if trace.unchecked { Outcome::Unchecked(missed) } else { Outcome::Checked }, types),
        Err(Stop::Unknown(reason)) => (Outcome::Unknown(reason, missed), dtypes_alone(walk, &site, &callee)),
        Err(Stop::FaultInside) => (Outcome::Failed, SmallVec::new()),
        Err(Stop::Fault(fault)) => {
            walk.report(fault.at(id));
            (Outcome::Failed, SmallVec::new())
        }
    };
    finish_messages(walk, id, &callee, told);
    let (basis, reads_data) = basis_of_inputs(walk, id);
    if outcome != Outcome::Failed && basis == Basis::Fault {
        outcome = Outcome::AfterFault;
    }
    let basis = if outcome == Outcome::Failed { Basis::Fault } else { basis };
    let from_data =
        reads_data || trace.is_random || outcome == Outcome::NoRule || matches!(*callee, Callee::Custom(_));
    let visit = &mut walk.out.nodes[id.index()];
    (visit.outcome, visit.broadcast, visit.macs) = (outcome, trace.broadcast, trace.macs);
    note_defaults(walk, id, &trace.read);
    let may_be_duplicate =
        matches!(*callee, Callee::Operator(..)) && !trace.is_random && !trace.data_sizes.is_empty();
    let computation = may_be_duplicate.then(|| Computation::of(&walk.out, id, &attributes)).flatten();
    let of_duplicate = computation.as_ref().and_then(|computation| walk.decided.remove(computation));
    let count = trace.data_sizes.len();
    let mut data_sizes =
        of_duplicate.filter(|sizes| sizes.len() == count).unwrap_or_else(|| vec![None; count]);
    NodeOutputs { walk, id, trace: &trace, data_sizes: &mut data_sizes }.define(
        types,
        (basis, from_data),
        declarations,
    );
    if let Some(computation) = computation {
        walk.decided.insert(computation, data_sizes);
    }
    id
}

/// Adds the node with its inputs. Returns whether they are all defined.
fn begin(walk: &mut Walk, reference: NodeRef, id: NodeId) -> bool {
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

/// Pays for reading the node, unless the budget is used up.
fn charge(walk: &mut Walk, site: &Site) -> Checked<()> {
    if !walk.budget.affords(0) {
        return Err(walk.give_up(site, TOO_MUCH_WORK));
    }
    let operands = walk.out[site.id].inputs.iter().map(|input| input.map(|value| &walk.out[value].ty));
    walk.budget.spend_on_node(site.attributes, operands);
    Ok(())
}

/// Goes through the node's own diagnostics and assumptions, which start at these places.
fn finish_messages(walk: &mut Walk, id: NodeId, callee: &Callee, (reported, assumed): (usize, usize)) {
    let (knowledge, has_rule) =
        (walk.knowledge.get_mut(), matches!(callee, Callee::Operator(..) | Callee::Custom(_)));
    for own in knowledge.diagnostics[reported..].iter_mut().filter(|x| x.node == Some(id)) {
        // Messages of rules continue the operator's name.
        if (has_rule && own.code != Code::UndefinedName) || own.code == Code::LimitReached {
            own.message = format!("{} {}", walk.out.op_type(id), own.message);
        }
        walk.budget.spend_on_message(&own.message);
    }
    let assumptions = knowledge.assumptions[assumed..].iter().filter(|x| x.node == Some(id));
    assumptions.for_each(|own| walk.budget.spend_on_message(&own.text));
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
    let control = match rule {
        Rule::Control(control) => control,
        Rule::Plain(rule) => {
            return walk.inspect(site, |node| {
                let bindings = signature.check(node)?;
                let mut types = rule(node)?;
                if types.len() != node.output_count() {
                    types.resize(node.output_count(), Type::Unknown);
                }
                types.iter_mut().enumerate().for_each(|(at, ty)| signature.complete(&bindings, at, ty));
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
        types.iter_mut().enumerate().for_each(|(at, ty)| signature.complete(&bindings, at, ty));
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
