//! The faults that keep a model from loading although they are in a subgraph that need not run.
//!
//! ONNX Runtime infers every subgraph on loading, and refuses the model for a fault in any. It knows far
//! less than the walk, so a second walk that [knows no more](Options::as_loader) tells what it finds.

use super::{
    Inference, Options, Origin, Outcome, Role, Value, ValueId, Visit,
    visit::Site,
    walk::{Argument, Walk},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{AttributeValue, Declared, Dim, Name, NodeRef},
    ops::{Op, Outputs, Traits, schema},
    symbolic::Size,
    tensor::{DType, Tensor, Type, Values},
};
use foldhash::{HashMap, HashSet};
use std::iter::successors;

/// The errors are placed at the nodes of `inference`.
pub(super) fn unloadable_subgraphs(inference: &Inference) -> Vec<Diagnostic> {
    let Some(seen) = inference.nodes.iter().any(may_hide_fault).then(|| as_loaded(inference)).flatten()
    else {
        return Vec::new();
    };
    let walked: HashMap<NodeRef, NodeId> =
        inference.nodes.iter().enumerate().rev().map(|(at, visit)| (visit.node, NodeId::at(at))).collect();
    let failed = inference.diagnostics.iter().filter(|x| x.is_error()).filter_map(|x| x.node);
    let mut told: HashSet<NodeRef> = failed.map(|node| inference[node].node).collect();
    let refusal = |fault: &Diagnostic| {
        let node = fault.node.filter(|&node| fault.is_error() && is_found(&seen, node, fault.code))?;
        let around = || successors(Some(node), |&inner| seen[inner].parent).map(|x| seen[x].node);
        let is_nested = around().skip(1).any(|owner| seen.model[owner].subgraphs().next().is_some());
        (is_nested && told.insert(seen[node].node)).then_some(())?;
        let place = match walked.contains_key(&seen[node].node) {
            true => "in a subgraph that need not run".into(),
            false => format!("at `{}` in a branch that is not taken", seen.label(node)),
        };
        let message = format!("{place}: {} (ONNX Runtime refuses this on loading)", fault.message);
        let nearest = around().find_map(|node| walked.get(&node).copied());
        Some(Diagnostic::error(Code::UnloadableSubgraph, message).at(nearest))
    };
    seen.diagnostics.iter().filter_map(refusal).collect()
}

fn may_hide_fault(visit: &Visit) -> bool {
    matches!(visit.subgraphs[..], [(Role::Branch(_), _)])
        || (visit.parent.is_some() && visit.outcome == Outcome::Failed)
}

/// `None` if a declared shape is false, since the runtime then forgets what it has inferred.
fn as_loaded(inference: &Inference) -> Option<Inference> {
    let options = Options { as_loader: true, ignore_labels: true, ..Options::default() };
    let seen = Walk::new(&inference.model, &options, 0).run().ok()?;
    seen.diagnostics.iter().all(|x| x.code != Code::DeclaredMismatch).then_some(seen)
}

fn is_found(seen: &Inference, node: NodeId, fault: Code) -> bool {
    let model = &seen.model;
    let rank = seen[node].inputs.first().and_then(|&first| Some(seen[first?].ty.shape()?.len()));
    let any_attribute = |test: fn(&str, &AttributeValue, Option<usize>) -> bool| {
        model[seen[node].node].attributes.iter().any(|x| test(&model[x.name], &x.value, rank))
    };
    let opset = model.opsets.get(&Name::EMPTY).copied().unwrap_or_default();
    let is_checked = schema::loader_finds(seen.op_type(node), opset, fault)
        || (seen.is(node, Traits::SLIDES) && any_attribute(schema::loader_refuses));
    is_checked
        && (is_informed(seen, node) || seen.is(node, [Op::Cast, Op::CastLike]))
        && !any_attribute(schema::loader_overlooks)
}

/// Whether it is a standard node whose operands have ranks, and elements where those decide a shape.
fn is_informed(seen: &Inference, node: NodeId) -> bool {
    let takes_data =
        seen.is(node, Traits::ELEMENTWISE) || seen.is(node, [Op::Concat, Op::Gather, Op::MatMul, Op::Gemm]);
    let is_known = |(at, operand): (usize, &Option<ValueId>)| {
        let Some(operand) = *operand else { return true };
        seen[operand].ty.as_tensor().is_some_and(|tensor| {
            // Any further list of integers may decide one, as the axes of a reduction do.
            let is_list = at > 0 && tensor.dtype == Some(DType::Int64) && !takes_data;
            let decides = is_list || seen[node].operator.decides_shape(at);
            tensor.shape.is_some() && (!decides || tensor.elements().is_some())
        })
    };
    seen.model[seen[node].node].domain.is_empty() && seen[node].inputs.iter().enumerate().all(is_known)
}

/// Walks each subgraph of a node, whether it runs or not. Nothing is known of what goes in or comes out.
pub(super) fn walk_subgraphs(walk: &mut Walk, site: &Site) -> Outputs {
    for attribute in site.attributes {
        if let AttributeValue::Graph(graph) = attribute.value {
            let arguments = vec![Some(Argument::of(Type::Unknown)); walk.model[graph].inputs.len()];
            walk.subgraph(site.id, graph, arguments);
        }
    }
    Ok(Default::default())
}

/// What the runtime surely knows of a value: the sizes that are numbers, and the elements that are stored.
pub(super) fn known_type(seen: &Inference, value: &Value, declared: Option<&Declared>) -> Type {
    let Some(tensor) = value.ty.as_tensor() else { return Type::Unknown };
    let (is_followed, is_stored) = match value.origin {
        Origin::Input | Origin::DefaultedInput => (true, false),
        Origin::Initializer => (true, true),
        Origin::Node(node) => (
            is_informed(seen, node) && schema::loader_follows(seen.op_type(node), seen[node].operator.traits),
            seen.is(node, Op::Constant),
        ),
    };
    let number = |size: &Size| size.as_int().map_or(Size::Unknown, Size::Int);
    let confirmed = |(&size, dim): (&Size, &Dim)| match *dim {
        Dim::Fixed(fixed) if size == Size::Int(fixed) => size,
        _ => Size::Unknown,
    };
    let shape = tensor.shape.as_ref().and_then(|shape| match declared {
        _ if is_followed => Some(shape.iter().map(number).collect()),
        // It also knows what the file declares, as far as that is true.
        Some(Declared::Tensor(_, Some(dims))) if dims.len() == shape.len() => {
            Some(shape.iter().zip(dims).map(confirmed).collect())
        }
        _ => None,
    });
    let values = if is_stored { tensor.values.clone() } else { Values::Unknown };
    Tensor { dtype: tensor.dtype, shape, values, ..Tensor::unranked() }.into()
}
