//! The refusals that depend on how much ONNX Runtime knows of shapes when it loads a model.
//!
//! The runtime infers every subgraph on loading, and refuses the model for a fault in any, even in one that
//! need not run. It knows far less than the walk, so a second walk that [knows no more](Options::as_loader)
//! tells what it finds. That walk is made only if the first shows a reason.

use super::{
    Inference, Options, Origin, Outcome, Role, Value, ValueId, Visit,
    visit::Site,
    walk::{Argument, Walk},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId, Severity},
    model::{AttributeValue, Declared, Dim, Name, NodeRef},
    ops::{
        KernelCheck, Op, Outputs, Traits,
        schema::{self, Known},
    },
    symbolic::Size,
    tensor::{DType, Tensor, Type, Values},
};
use foldhash::{HashMap, HashSet};
use std::iter::successors;

/// The errors are placed at the nodes of `inference`.
pub(super) fn refusals(inference: &Inference) -> Vec<Diagnostic> {
    let has_doubt = |node| may_hide_fault(&inference[node]) || is_split_without_count(inference, node);
    if !inference.node_ids().any(has_doubt) {
        return Vec::new();
    }
    let Some(loaded) = as_loaded(inference) else { return Vec::new() };
    let walked: HashMap<NodeRef, NodeId> =
        inference.node_ids().rev().map(|id| (inference[id].node, id)).collect();
    let failed = inference.diagnostics.iter().filter(|x| x.is_error()).filter_map(|x| x.node);
    let mut reported: HashSet<NodeRef> = failed.map(|node| inference[node].node).collect();
    let uncounted = loaded.node_ids().filter_map(|node| uncounted_split(&loaded, node));
    let mut refusals = Vec::new();
    for fault in uncounted.chain(loaded.diagnostics.iter().filter(|x| stops_loading(&loaded, x)).cloned()) {
        let Some(node) = fault.node.filter(|&node| reported.insert(loaded[node].node)) else { continue };
        let (code, position) = if !walked.contains_key(&loaded[node].node) {
            let code = if fault.code.is_of_cpu_kernel() { fault.code } else { Code::UnloadableSubgraph };
            (code, format!("at `{}` in a branch that is not taken: ", loaded.label(node)))
        } else if fault.code.is_of_schema() {
            (fault.code, String::new())
        } else {
            (Code::UnloadableSubgraph, "in a subgraph that need not run: ".into())
        };
        let message = format!("{position}{} (ONNX Runtime refuses this on loading)", fault.message);
        let nearest = enclosing(&loaded, node).find_map(|node| walked.get(&node).copied());
        refusals.push(Diagnostic::error(code, message).at(nearest));
    }
    refusals
}

/// The nodes whose first operand has sizes that the runtime knows as numbers.
pub(super) fn with_fixed_operand(inference: &Inference) -> HashSet<NodeRef> {
    let Some(loaded) = as_loaded(inference) else { return HashSet::default() };
    let is_fixed = |visit: &&Visit| {
        let shape = visit.inputs.first().and_then(|&first| loaded[first?].ty.shape());
        shape.is_some_and(|shape| shape.iter().all(|size| size.as_int().is_some()))
    };
    loaded.nodes.iter().filter(is_fixed).map(|visit| visit.node).collect()
}

/// Runs a load check in the second walk. What it finds is an error, which tells it from what only a run finds.
pub(super) fn load_check(walk: &Walk, site: &Site, check: KernelCheck) {
    let before = walk.knowledge.borrow().diagnostics.len();
    // The validation tells of a check's faults, which need no operands.
    _ = walk.inspect(site, check);
    for found in &mut walk.knowledge.borrow_mut().diagnostics[before..] {
        if is_of_load_check(found.code) {
            found.severity = Severity::Error;
        }
    }
}

fn is_of_load_check(code: Code) -> bool {
    matches!(code, Code::SchemaShape | Code::KernelRefuses)
}

/// The node, and then each node whose subgraph or function it is in.
fn enclosing(inference: &Inference, node: NodeId) -> impl Iterator<Item = NodeRef> {
    successors(Some(node), |&inner| inference[inner].parent).map(|id| inference[id].node)
}

/// Whether a diagnostic of the second walk is in a subgraph, and the runtime finds that fault too.
fn stops_loading(loaded: &Inference, fault: &Diagnostic) -> bool {
    let Some(node) = fault.node else { return false };
    enclosing(loaded, node).skip(1).any(|owner| loaded.model[owner].subgraphs().next().is_some())
        && fault.is_error()
        && (is_of_load_check(fault.code) || is_found(loaded, node, fault.code))
}

fn is_split_without_count(inference: &Inference, node: NodeId) -> bool {
    let model = &inference.model;
    inference.is(node, Op::Split)
        && inference[node].inputs.len() < 2
        && model.opsets.get(&Name::EMPTY).is_some_and(|&opset| opset >= 18)
        && model[inference[node].node].attributes.iter().all(|x| &model[x.name] != "num_outputs")
}

/// From opset 18 on, Split needs a count or sizes. ONNX's inference misses that unless it knows the axis's size.
fn uncounted_split(loaded: &Inference, node: NodeId) -> Option<Diagnostic> {
    if !is_split_without_count(loaded, node) {
        return None;
    }
    let shape = loaded[(*loaded[node].inputs.first()?)?].ty.shape()?;
    let axis = match loaded.attribute(node, "axis") {
        Some(AttributeValue::Int(axis)) => axis.checked_rem_euclid(shape.len() as i64)?,
        _ => 0,
    };
    shape.get(axis as usize)?.as_int()?;
    let message = "Split needs `num_outputs`, or the sizes as input 1, from opset 18 on";
    Some(Diagnostic::error(Code::SchemaAttribute, message).at(node))
}

fn may_hide_fault(visit: &Visit) -> bool {
    matches!(visit.subgraphs[..], [(Role::Branch(_), _)])
        || (visit.parent.is_some() && visit.outcome == Outcome::Failed)
}

/// `None` if a declared shape is false, since the runtime then forgets what it has inferred.
fn as_loaded(inference: &Inference) -> Option<Inference> {
    let options = Options { as_loader: true, ignore_labels: true, ..Options::default() };
    let loaded = Walk::new(&inference.model, &options, 0).run().ok()?;
    loaded.diagnostics.iter().all(|x| x.code != Code::DeclaredMismatch).then_some(loaded)
}

fn is_found(loaded: &Inference, node: NodeId, fault: Code) -> bool {
    let model = &loaded.model;
    let rank = loaded[node].inputs.first().and_then(|&first| Some(loaded[first?].ty.shape()?.len()));
    let any_attribute = |test: fn(&str, &AttributeValue, Option<usize>) -> bool| {
        model[loaded[node].node].attributes.iter().any(|x| test(&model[x.name], &x.value, rank))
    };
    let opset = model.opsets.get(&Name::EMPTY).copied().unwrap_or_default();
    let has_rank = |&operand: &ValueId| loaded[operand].ty.shape().is_some();
    let known = if is_informed(loaded, node) {
        Known::Elements
    } else if loaded[node].inputs.iter().flatten().all(has_rank) {
        Known::Ranks
    } else {
        Known::Nothing
    };
    let is_checked = schema::loader_finds(loaded.op_type(node), opset, fault, known)
        || (known >= Known::Ranks
            && loaded.is(node, Traits::SLIDES)
            && any_attribute(schema::loader_refuses));
    is_checked && model[loaded[node].node].domain.is_empty() && !any_attribute(schema::loader_overlooks)
}

/// Whether the node is a standard one whose operands have ranks, and elements where those decide a shape.
fn is_informed(loaded: &Inference, node: NodeId) -> bool {
    let takes_data = loaded.is(node, Traits::ELEMENTWISE)
        || loaded.is(node, [Op::Concat, Op::Gather, Op::MatMul, Op::Gemm]);
    let is_known = |(at, operand): (usize, &Option<ValueId>)| {
        let Some(operand) = *operand else { return true };
        loaded[operand].ty.as_tensor().is_some_and(|tensor| {
            // Any further list of integers may decide one, as the axes of a reduction do.
            let is_list = at > 0 && tensor.dtype == Some(DType::Int64) && !takes_data;
            let decides = is_list || loaded[node].operator.decides_shape(at);
            tensor.shape.is_some() && (!decides || tensor.elements().is_some())
        })
    };
    loaded.model[loaded[node].node].domain.is_empty() && loaded[node].inputs.iter().enumerate().all(is_known)
}

/// Walks each subgraph of a node, whether it runs or not. What goes in is as declared, and what comes out unknown.
pub(super) fn walk_subgraphs(walk: &mut Walk, site: &Site) -> Outputs {
    for attribute in site.attributes {
        if let AttributeValue::Graph(graph) = attribute.value {
            let declared =
                walk.model[graph].inputs.iter().map(|input| input.declared.to_type(&|_| Size::Unknown));
            let arguments = declared.map(|ty| Some(Argument::of(ty))).collect();
            walk.subgraph(site.id, graph, arguments);
        }
    }
    Ok(Default::default())
}

/// What the runtime surely knows of a value: the sizes that are numbers, and the elements that are stored.
pub(super) fn known_type(loaded: &Inference, value: &Value, declared: Option<&Declared>) -> Type {
    let Some(tensor) = value.ty.as_tensor() else { return Type::Unknown };
    let (is_followed, is_stored) = match value.origin {
        Origin::Input | Origin::DefaultedInput => (true, false),
        Origin::Initializer => (true, true),
        Origin::Node(node) => (
            is_informed(loaded, node)
                && schema::loader_follows(loaded.op_type(node), loaded[node].operator.traits)
                && !is_empty_slice(loaded, node, tensor),
            loaded.is(node, Op::Constant),
        ),
    };
    let has_rank = matches!(value.origin, Origin::Node(node) if gives_rank(loaded, node));
    let number = |size: &Size| size.as_int().map_or(Size::Unknown, Size::Int);
    let confirmed = |(&size, dim): (&Size, &Dim)| match *dim {
        Dim::Fixed(fixed) if size == Size::Int(fixed) => size,
        _ => Size::Unknown,
    };
    let shape = tensor.shape.as_ref().and_then(|shape| match declared {
        _ if is_followed => Some(shape.iter().map(number).collect()),
        // The runtime also knows what the file declares, as far as that is true.
        Some(Declared::Tensor(_, Some(dims))) if dims.len() == shape.len() => {
            Some(shape.iter().zip(dims).map(confirmed).collect())
        }
        _ if has_rank => Some(shape.iter().map(|_| Size::Unknown).collect()),
        _ => None,
    });
    let values = if is_stored { tensor.values.clone() } else { Values::Unknown };
    Tensor { dtype: tensor.dtype, shape, values, ..Tensor::unranked() }.into()
}

/// Whether ONNX's inference gives the ranks of a node's results, if the rule does.
fn gives_rank(loaded: &Inference, node: NodeId) -> bool {
    let has_ranks = loaded[node].inputs.iter().flatten().all(|&operand| loaded[operand].ty.shape().is_some());
    let needs_no_elements = loaded.is(
        node,
        [Op::Expand, Op::ConstantOfShape, Op::Tile, Op::Slice, Op::Pad, Op::Resize, Op::OneHot, Op::TopK],
    ) || (loaded.is(node, Op::Reshape)
        && loaded.model.opsets.get(&Name::EMPTY).is_some_and(|&opset| opset >= 14));
    loaded.is(node, [Op::Shape, Op::Size, Op::Range, Op::SequenceLength, Op::NonZero])
        || (has_ranks && needs_no_elements)
        || (is_informed(loaded, node) && !loaded.is(node, Op::Other))
}

/// A Slice can be empty at any size of its axis, which the runtime does not work out.
fn is_empty_slice(loaded: &Inference, node: NodeId, output: &Tensor) -> bool {
    loaded.is(node, Op::Slice) && output.shape.iter().flatten().any(|&size| size == Size::ZERO)
}
