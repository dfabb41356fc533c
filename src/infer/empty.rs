//! Input sizes are assumed to be at least 1, unless the model only works with an empty tensor.
//!
//! Most mismatches vanish at size 0: `[n, 6]` reshapes to `[n, 5]` there. That does not make such a
//! model work, so inference is retried only if the failing node has a fixed size of 0 to match.

use super::{Inference, Options, walk::Walk};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::AttributeValue,
    symbolic::Size,
    tensor::{Element, Type},
};

/// The inference for input sizes from 0, if that mends all the errors of the `usual` one.
pub(super) fn retry_with_empty_inputs(usual: &Inference, options: &Options) -> Option<Inference> {
    if options.conservative {
        return None;
    }
    let error = usual.diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
    let node = error.node?;
    if error.code != Code::ShapeMismatch || !has_fixed_zero(usual, node) {
        return None;
    }
    let mut retried = Walk::new(&usual.model, options, 0).run().ok()?;
    if retried.has_errors() {
        return None;
    }
    let same_node = retried.node_ids().find(|&id| retried[id].node == usual[node].node);
    let message = format!("{}, unless an input is empty", error.message);
    retried.diagnostics.push(Diagnostic::warning(Code::OnlyEmpty, message).at(same_node));
    Some(retried)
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
