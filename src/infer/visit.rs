//! One node: find its rule, and apply it.

use super::{
    Basis, Outcome, Role, Value, ValueId, Visit,
    declared::Declarations,
    duplicates::Computation,
    walk::{Binding, Walk},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Attribute, Function, Name, NodeRef},
    ops::{
        self, Assumption, Node, Operand, Outputs, Rule, Signature, Stop, Trace, Traits,
        custom::{self, CustomRule},
    },
    symbolic::Size,
    tensor::Type,
};
use smallvec::SmallVec;
use std::{cell::RefCell, rc::Rc};

pub(super) enum Callee<'a> {
    Operator(Rule, Signature, Traits),
    Function(&'a Function),
    Custom(&'a CustomRule),
    Unknown,
}

/// A node whose inputs are looked up, and whose attributes no longer refer to a caller's.
pub(super) struct Site<'s> {
    pub id: NodeId,
    pub opset: i64,
    pub attributes: &'s [Attribute],
}

impl<'a> Walk<'a> {
    pub(super) fn visit(&mut self, reference: NodeRef, declarations: &Declarations) -> NodeId {
        let (node, id) = (&self.model[reference], NodeId(self.out.nodes.len()));
        self.visits_left = self.visits_left.saturating_sub(1);
        let wired = self.begin(reference, id);
        let attributes = self.resolved_attributes(node);
        let site = Site { id, opset: self.opset(node.domain), attributes: &attributes };
        let reported = self.knowledge.borrow().diagnostics.len();
        let callee = self.callee(node, &site);
        if let Callee::Operator(.., traits) = *callee {
            self.out.nodes[id.0].traits = traits;
        }
        let (result, trace) = match &*callee {
            _ if !wired => (Ok(SmallVec::new()), Trace::default()),
            Callee::Operator(rule, signature, _) => self.apply(&site, *rule, signature),
            Callee::Function(function) => (self.call(&site, function), Trace::default()),
            Callee::Custom(rule) => self.inspect(&site, |node| rule.apply(node)),
            Callee::Unknown => (Ok(SmallVec::new()), Trace::default()),
        };
        let missed = trace.missed.and_then(|input| self.out[id].inputs.get(input).copied().flatten());
        let (mut outcome, types) = match result {
            Ok(types) if !wired => (Outcome::Failed, types),
            Ok(types) if matches!(*callee, Callee::Unknown) => (Outcome::NoRule, types),
            Ok(types) => (if trace.unchecked { Outcome::Unchecked(missed) } else { Outcome::Checked }, types),
            Err(Stop::Unknown(reason)) => {
                (Outcome::Unknown(reason, missed), self.dtypes_alone(&site, &callee))
            }
            Err(Stop::FaultInside) => (Outcome::Failed, SmallVec::new()),
            Err(Stop::Fault(fault)) => {
                self.report(fault.at(id));
                (Outcome::Failed, SmallVec::new())
            }
        };
        // Messages of rules continue the operator's name.
        if let Callee::Operator(..) | Callee::Custom(_) = *callee {
            let diagnostics = &mut self.knowledge.get_mut().diagnostics[reported..];
            let own = diagnostics.iter_mut().filter(|x| x.node == Some(id) && x.code != Code::UndefinedName);
            own.for_each(|x| x.message = format!("{} {}", &self.model[node.op], x.message));
        }
        let (basis, reads_data) = self.basis_of_inputs(id);
        if outcome != Outcome::Failed && basis == Basis::Fault {
            outcome = Outcome::AfterFault;
        }
        let basis = if outcome == Outcome::Failed { Basis::Fault } else { basis };
        let from_data = reads_data
            || trace.is_random
            || outcome == Outcome::NoRule
            || matches!(*callee, Callee::Custom(_));
        let visit = &mut self.out.nodes[id.0];
        (visit.outcome, visit.broadcast, visit.macs) = (outcome, trace.broadcast, trace.macs);
        self.note_defaults(id, &trace.read);
        let may_be_duplicate =
            matches!(*callee, Callee::Operator(..)) && !trace.is_random && !trace.data_sizes.is_empty();
        let computation = may_be_duplicate.then(|| Computation::of(&self.out, id, &attributes)).flatten();
        let of_duplicate = computation.as_ref().and_then(|computation| self.decided.remove(computation));
        let count = trace.data_sizes.len();
        let mut data_sizes =
            of_duplicate.filter(|sizes| sizes.len() == count).unwrap_or_else(|| vec![None; count]);
        self.define_outputs(id, types, (basis, from_data), &trace, declarations, &mut data_sizes);
        if let Some(computation) = computation {
            self.decided.insert(computation, data_sizes);
        }
        id
    }

    /// Adds the node with its inputs. Returns whether they are all defined.
    fn begin(&mut self, reference: NodeRef, id: NodeId) -> bool {
        let node = &self.model[reference];
        let mut undefined = None;
        let input = |&name: &Name| match self.lookup(name) {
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
        self.out.nodes.push(Visit {
            node: reference,
            parent: self.parents.last().copied(),
            inputs,
            outputs: SmallVec::new(),
            subgraphs: Vec::new(),
            outcome: Outcome::Checked,
            traits: Traits::empty(),
            broadcast: None,
            macs: None,
            trips: Size::Unknown,
        });
        if let Some(name) = undefined.filter(|_| !node.in_cycle) {
            let message =
                format!("{} reads `{}`, which nothing defines", &self.model[node.op], &self.model[name]);
            self.report(Diagnostic::error(Code::UndefinedName, message).at(id));
        }
        undefined.is_none() && !node.in_cycle
    }

    fn callee(&mut self, node: &crate::model::Node, site: &Site) -> Rc<Callee<'a>> {
        let Site { id, opset, .. } = *site;
        let key = (node.domain, node.op, node.overload, opset);
        if let Some(callee) = self.callees.get(&key) {
            return callee.clone();
        }
        let (domain, op) = (&self.model[node.domain], &self.model[node.op]);
        let built_in = || {
            let operator = ops::find(domain, op, opset)?;
            Some(Callee::Operator(operator.rule, Signature::parse(operator.signature)?, operator.traits()))
        };
        let custom = || self.options.rules.find(domain, op).map(Callee::Custom);
        let known = self.function(node).map(Callee::Function).or_else(custom).or_else(built_in);
        let callee = known.unwrap_or_else(|| {
            let name = custom::qualified(domain, op);
            let (rule, _) = self.inspect(site, |node| custom::suggest(&name, node));
            let message = format!(
                "there is no rule for the operator `{name}`, so its outputs are unknown; \
                 fill in this one and pass it with --rules: {rule}"
            );
            self.report(Diagnostic::warning(Code::UnknownOperator, message).at(id));
            Callee::Unknown
        });
        self.callees.entry(key).or_insert(callee.into()).clone()
    }

    /// Whether the user's rules have the node's operator.
    pub(super) fn is_custom(&self, id: NodeId) -> bool {
        let node = &self.model[self.out[id].node];
        self.options.rules.find(&self.model[node.domain], &self.model[node.op]).is_some()
    }

    /// Lets `look` see the node as a rule does.
    pub(super) fn inspect<T>(&self, site: &Site, look: impl FnOnce(&Node) -> T) -> (T, Trace) {
        let visit = &self.out[site.id];
        let operand =
            |value: ValueId| Operand { ty: &self.out[value].ty, from_data: self.out[value].from_data };
        let inputs: SmallVec<[_; 6]> = visit.inputs.iter().map(|input| input.map(operand)).collect();
        let outputs = &self.model[visit.node].outputs;
        let node = Node {
            model: self.model,
            id: site.id,
            opset: site.opset,
            inputs: &inputs,
            outputs: outputs.len(),
            attributes: site.attributes,
            knowledge: &self.knowledge,
            trace: RefCell::default(),
            counts_work: self.options.count_work,
        };
        (look(&node), node.trace.into_inner())
    }

    fn apply(&mut self, site: &Site, rule: Rule, signature: &Signature) -> (Outputs, Trace) {
        let control = match rule {
            Rule::Control(control) => control,
            Rule::Plain(rule) => {
                return self.inspect(site, |node| {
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
        let (checked, mut trace) = self.inspect(site, |node| signature.check(node));
        let outputs = checked.and_then(|_| self.control(control, site, &mut trace));
        (outputs, trace)
    }

    /// The outputs of a rule that gave up still have the dtypes of its signature.
    fn dtypes_alone(&self, site: &Site, callee: &Callee) -> SmallVec<[Type; 1]> {
        let Callee::Operator(_, signature, _) = callee else { return SmallVec::new() };
        let complete = |node: &Node| {
            let bindings = signature.check(node).unwrap_or_default();
            let mut types = SmallVec::from_elem(Type::Unknown, node.output_count());
            types.iter_mut().enumerate().for_each(|(at, ty)| signature.complete(&bindings, at, ty));
            types
        };
        self.inspect(site, complete).0
    }

    /// What the node's outputs rest on, and whether any of that depends on the data.
    fn basis_of_inputs(&self, id: NodeId) -> (Basis, bool) {
        self.sources(id).fold((Basis::Inferred, false), |(basis, from_data), value| {
            (basis.max(value.basis.passed_on()), from_data || value.from_data)
        })
    }

    /// What a node's outputs are made from: its inputs, and the outputs of its subgraphs.
    pub(super) fn sources(&self, id: NodeId) -> impl Iterator<Item = &Value> {
        let inner = self.out[id].subgraphs.iter().flat_map(|&(_, scope)| &self.out[scope].outputs);
        let inner = inner.flatten().map(|&value| &self.out[value]);
        // A fault in a branch that need not be taken stays there.
        let escapes =
            move |value: &&Value| value.basis != Basis::Fault || self.out[id].subgraphs[0].0 == Role::Call;
        self.out[id].inputs.iter().flatten().map(|&value| &self.out[value]).chain(inner.filter(escapes))
    }

    /// Lists the assumption that inputs keep their default values, where those decided something.
    fn note_defaults(&mut self, id: NodeId, read: &[usize]) {
        let operands = read.iter().filter_map(|&input| *self.out[id].inputs.get(input)?);
        for &name in operands.filter_map(|value| self.out[value].defaults.as_deref()).flatten() {
            let text = format!("the input `{}` keeps the value of its initializer", &self.model[name]);
            self.knowledge.borrow_mut().assumptions.push(Assumption {
                text,
                condition: None,
                node: Some(id),
            });
        }
    }
}
