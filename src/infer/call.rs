//! Calls of the model's own functions. A body is walked anew for each call.

use super::{Role, visit::Site, walk::Walk};
use crate::{
    diagnostic::Code,
    model::{Attribute, AttributeValue, Function, ModelFile, Name, Node},
    ops::{Outputs, fail},
};
use std::borrow::Cow;

struct Frame<'a> {
    function: &'a Function,
    /// The caller's attributes.
    attributes: Vec<Attribute>,
}

/// The function calls that the walk is in, innermost last.
#[derive(Default)]
pub(super) struct CallStack<'a>(Vec<Frame<'a>>);

impl<'a> CallStack<'a> {
    /// The version of a domain that is in force. A domain that is not imported has its latest version.
    pub fn opset(&self, model: &ModelFile, domain: Name) -> i64 {
        let own = self.0.last().and_then(|frame| frame.function.opsets.get(&domain));
        own.or_else(|| model.opsets.get(&domain)).copied().unwrap_or(i64::MAX)
    }

    /// A node's attributes, with references replaced by the caller's value or the default.
    pub fn resolved_attributes(&self, node: &'a Node) -> Cow<'a, [Attribute]> {
        let Some(frame) = self.0.last() else { return Cow::Borrowed(&node.attributes) };
        resolve(node, frame.function, &frame.attributes).into()
    }
}

/// The attributes of a function's node, in a call that has the `given` ones.
pub(super) fn resolve(node: &Node, function: &Function, given: &[Attribute]) -> Vec<Attribute> {
    let resolve = |attribute: &Attribute| {
        let AttributeValue::Reference(to) = attribute.value else { return Some(attribute.clone()) };
        let given = given.iter().chain(&function.defaults).find(|given| given.name == to)?;
        Some(Attribute { name: attribute.name, value: given.value.clone() })
    };
    node.attributes.iter().filter_map(resolve).collect()
}

/// Infers a call by walking the function's body with the node's inputs and attributes.
pub(super) fn call<'a>(walk: &mut Walk<'a>, site: &Site, function: &'a Function) -> Outputs {
    let (name, body) = (&walk.model[function.name], &walk.model[function.body]);
    if walk.calls.0.iter().any(|frame| std::ptr::eq(frame.function, function)) {
        return fail(Code::RecursiveFunction, format!("the function `{name}` calls itself"));
    }
    let visit = &walk.out[site.id];
    if visit.inputs.len() > body.inputs.len() || walk.model[visit.node].outputs.len() > body.outputs.len() {
        let (inputs, outputs) = (body.inputs.len(), body.outputs.len());
        let message = format!("the function `{name}` has only {inputs} inputs and {outputs} outputs");
        return fail(Code::BadArity, message);
    }
    let work = walk.budget.expansion(function.body);
    walk.check_limits(site, work)?;
    let arguments =
        walk.out[site.id].inputs.iter().map(|input| input.map(|value| walk.argument(value))).collect();
    walk.calls.0.push(Frame { function, attributes: site.attributes.to_vec() });
    let scope = walk.subgraph(site.id, function.body, arguments);
    walk.calls.0.pop();
    walk.out.nodes[site.id.index()].subgraphs.push((Role::Call, scope));
    Ok(walk.results(scope).into())
}
