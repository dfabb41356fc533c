//! Calls of the model's own functions. A body is walked anew for each call.

use super::{
    Role,
    visit::Site,
    walk::{Argument, Walk},
};
use crate::{
    base::limits::MAX_NESTING,
    diagnostic::{Code, Diagnostic},
    model::{Attribute, AttributeValue, Function, GraphRef, Name, Node},
    ops::{Checked, Outputs, Stop, fail},
    tensor::Type,
};
use std::borrow::Cow;

pub(super) struct Frame<'a> {
    function: &'a Function,
    /// The caller's attributes.
    attributes: Vec<Attribute>,
}

impl<'a> Walk<'a> {
    pub(super) fn function(&self, node: &Node) -> Option<&'a Function> {
        self.model.functions.get(&(node.domain, node.op, node.overload))
    }

    /// The version of a domain that is in force. Without an import, it is the latest.
    pub(super) fn opset(&self, domain: Name) -> i64 {
        let own = self.calls.last().and_then(|frame| frame.function.opsets.get(&domain));
        own.or_else(|| self.model.opsets.get(&domain)).copied().unwrap_or(i64::MAX)
    }

    /// A node's attributes, with references replaced by the caller's value or the default.
    pub(super) fn resolved_attributes(&self, node: &'a Node) -> Cow<'a, [Attribute]> {
        let Some(frame) = self.calls.last() else { return Cow::Borrowed(&node.attributes) };
        let resolve = |attribute: &Attribute| {
            let AttributeValue::Reference(to) = attribute.value else { return Some(attribute.clone()) };
            let given =
                frame.attributes.iter().chain(&frame.function.defaults).find(|given| given.name == to)?;
            Some(Attribute { name: attribute.name, value: given.value.clone() })
        };
        node.attributes.iter().filter_map(resolve).collect()
    }

    pub(super) fn call(&mut self, site: &Site, function: &'a Function) -> Outputs {
        let (name, body) = (&self.model[function.name], &self.model[function.body]);
        if self.calls.iter().any(|frame| std::ptr::eq(frame.function, function)) {
            return fail(Code::RecursiveFunction, format!("the function `{name}` calls itself"));
        }
        let visit = &self.out[site.id];
        if visit.inputs.len() > body.inputs.len() || self.model[visit.node].outputs.len() > body.outputs.len()
        {
            let (inputs, outputs) = (body.inputs.len(), body.outputs.len());
            let message = format!("the function `{name}` has only {inputs} inputs and {outputs} outputs");
            return fail(Code::BadArity, message);
        }
        let nodes = self.expanded_nodes(function.body, 0);
        self.check_limits(site, nodes)?;
        let arguments =
            self.out[site.id].inputs.iter().map(|input| input.map(|value| self.argument(value))).collect();
        self.calls.push(Frame { function, attributes: site.attributes.to_vec() });
        let scope = self.subgraph(site.id, function.body, arguments);
        self.calls.pop();
        self.out.nodes[site.id.0].subgraphs.push((Role::Call, scope));
        let output = |value: &Option<_>| value.map_or(Type::Unknown, |value| self.argument(value).ty);
        Ok(self.out[scope].outputs.iter().map(output).collect())
    }

    /// A value as it is on the other side of a subgraph's border, where it is a new tensor.
    pub(super) fn argument(&self, value: super::ValueId) -> Argument {
        let ty = match &self.out[value].ty {
            Type::Tensor(tensor) => tensor.copy().into(),
            other => other.clone(),
        };
        Argument { ty, from_data: self.out[value].from_data, source: Some(value) }
    }

    /// The nodes that a graph has once its calls are expanded. A recursive call counts as one.
    fn expanded_nodes(&mut self, graph: GraphRef, depth: usize) -> usize {
        if let Some(&count) = self.expansions.get(&graph).or((depth > MAX_NESTING).then_some(&0)) {
            return count;
        }
        self.expansions.insert(graph, 0);
        let model = self.model;
        let mut count = model[graph].nodes.len();
        for node in model[graph].nodes.iter().map(|&node| &model[node]) {
            for inner in node.subgraphs().chain(self.function(node).map(|function| function.body)) {
                count = count.saturating_add(self.expanded_nodes(inner, depth + 1));
            }
        }
        self.expansions.insert(graph, count);
        count
    }

    /// Gives up on a subgraph that is nested too deep, or whose `nodes` come after too many others.
    pub(super) fn check_limits(&self, site: &Site, nodes: usize) -> Checked<()> {
        let reason = match self.parents.len() {
            MAX_NESTING.. => "calls and subgraphs are nested past the limit",
            _ if self.visits_left <= nodes => "calls and loops expand past the limit",
            _ => return Ok(()),
        };
        if self.knowledge.borrow().diagnostics.iter().rev().all(|earlier| earlier.code != Code::LimitReached)
        {
            self.report(
                Diagnostic::warning(Code::LimitReached, format!("is not followed: {reason}")).at(site.id),
            );
        }
        Err(Stop::Unknown(reason))
    }
}
