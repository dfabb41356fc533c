//! Two nodes that do the same to the same values are one.

use crate::{
    base::scoped::Scoped,
    model::AttributeMessage,
    ops::Op,
    rewrite::{
        editor::{GraphKey, NodeKey, Operands, ValueKey},
        pass::Pass,
    },
};
use smallvec::SmallVec;

/// All that a node's outputs depend on, and which of them it gives.
#[derive(PartialEq, Eq, Hash)]
pub struct Computation<'a> {
    operator: [&'a str; 3],
    inputs: Operands,
    attributes: Vec<AttributeMessage>,
    outputs: SmallVec<[bool; 4]>,
}

pub fn merge<'a>(pass: &mut Pass<'a>, graph: GraphKey, seen: &mut Scoped<Computation<'a>, NodeKey>) {
    for node in pass.editor[graph].nodes.clone() {
        for body in pass.editor[node].bodies.clone() {
            let mark = seen.mark();
            if pass.editor[body].is_function() {
                merge(pass, body, &mut Scoped::default());
            } else {
                merge(pass, body, seen);
            }
            seen.forget_since(mark);
        }
        let editor = &pass.editor;
        if !pass.can_edit(graph) || editor.is(node, Op::Constant) || !is_repeatable(pass, node) {
            continue;
        }
        let outputs = editor[node].outputs.iter().map(Option::is_some).collect();
        let (operator, inputs, attributes) =
            (editor.operator(node), editor.inputs(node), editor.attribute_messages(node));
        let first = seen.or_insert(Computation { operator, inputs, attributes, outputs }, node);
        // An output needs an Identity to keep its name. That would only come back, and older ones take only tensors.
        let is_shown = |&value: &ValueKey| editor[graph].outputs.iter().any(|port| port.value == value);
        let shows_container =
            || editor[node].outputs.iter().flatten().any(|x| editor[*x].ty.dtype().is_none() && is_shown(x));
        if first != node && !editor.is(node, Op::Identity) && !shows_container() {
            for (own, first) in
                pass.editor[node].outputs.clone().into_iter().zip(pass.editor[first].outputs.clone())
            {
                if let (Some(own), Some(first)) = (own, first) {
                    pass.editor.forward(own, first);
                }
            }
            pass.absorb(node);
        }
    }
}

/// Whether the node's results follow from its operands alone. A subgraph may read other values too.
fn is_repeatable(pass: &Pass, node: NodeKey) -> bool {
    let editor = &pass.editor;
    editor.is_deterministic(node) && editor[node].bodies.iter().all(|&body| editor[body].is_function())
}
