//! Input sizes are assumed to be at least 1, unless the model is built around an empty tensor.
//!
//! Most mismatches vanish at size 0: `[n, 6]` reshapes to `[n, 5]` there. That does not make such a
//! model work, so only a node that has a fixed size of 0 to match gets a second chance.

use super::{Inference, Options, walk::Walk};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::AttributeValue,
    symbolic::Size,
    tensor::{Element, Type},
};

/// The inference for input sizes from 0, if that mends all the errors of the usual one.
pub(super) fn reconsider(usual: &Inference, options: &Options) -> Option<Inference> {
    let first = usual.diagnostics.iter().find(|diagnostic| diagnostic.is_error() && !options.conservative)?;
    let node = first.node.filter(|&node| first.code == Code::ShapeMismatch && has_fixed_zero(usual, node))?;
    let mut lifted = Walk::new(&usual.model, options, 0).run().ok().filter(|lifted| !lifted.has_errors())?;
    let at = lifted.nodes.iter().position(|visit| visit.node == usual[node].node).map(NodeId::at);
    let message = format!("{}, unless an input is empty", first.message);
    lifted.diagnostics.push(Diagnostic::warning(Code::OnlyEmpty, message).at(at));
    Some(lifted)
}

fn has_fixed_zero(inference: &Inference, node: NodeId) -> bool {
    let model = &inference.model;
    let zeros_are_sizes = model[inference[node].node].attributes.iter().any(|attribute| {
        &model[attribute.name] == "allowzero" && matches!(attribute.value, AttributeValue::Int(1))
    });
    let lists_zero = |ty: &Type| Some(ty.as_tensor()?.elements()?.contains(&Element::Int(Size::ZERO)));
    inference[node].inputs.iter().flatten().map(|&input| &inference[input].ty).any(|ty| {
        // A scalar that decides a size is a count.
        let is_count = ty.shape() == Some(&[]);
        ty.shape().is_some_and(|shape| shape.contains(&Size::ZERO))
            || ((zeros_are_sizes || is_count) && lists_zero(ty) == Some(true))
    })
}
