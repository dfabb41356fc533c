//! Two nodes that do the same to the same values are one.

use crate::{
    base::scoped::Scoped,
    model::AttributeMessage,
    ops::{Op, Traits},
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
            match pass.editor[body].is_function() {
                true => merge(pass, body, &mut Scoped::default()),
                false => merge(pass, body, seen),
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
            let pairs = editor[node].outputs.clone().into_iter().zip(editor[first].outputs.clone());
            pairs
                .filter_map(|(own, first)| own.zip(first))
                .for_each(|(own, first)| pass.editor.forward(own, first));
            pass.absorb(node);
        }
    }
}

/// Whether it gives the same each time.
fn is_repeatable(pass: &Pass, node: NodeKey) -> bool {
    let editor = &pass.editor;
    let is_inside = |&body: &GraphKey| {
        editor[body].is_function() && editor[body].nodes.iter().all(|&x| is_repeatable(pass, x))
    };
    match editor[node].bodies[..] {
        [] => !editor.is(node, [Op::Other, Op::Dropout]) && !editor.is(node, Traits::RANDOM),
        _ => editor[node].bodies.iter().all(is_inside),
    }
}
