//! Tries a node with other operands or at another opset. It asks the operator's own rule and kernel checks, so
//! a repair knows nothing that `check` does not.

use crate::{
    diagnostic::Code,
    model::Attribute,
    ops::{self, Operand, Rule, Stop},
    rewrite::editor::{Editor, NodeKey, ValueKey},
    tensor::{Shape, Tensor, Type},
};
use itertools::Itertools;
use std::cell::RefCell;

/// An operand's type, perhaps in another shape. It has its elements only if a loader knows them.
pub fn as_loaded(editor: &Editor, value: ValueKey, shape: Option<Shape>) -> Type {
    let Some(tensor) = editor.tensor(value) else { return Type::clone(&editor[value].ty) };
    let new = shape.map_or_else(|| tensor.like(), Tensor::new).of(tensor.dtype);
    match tensor.elements().filter(|_| editor.is_stored(value)) {
        Some(elements) => new.with_elements(elements.iter().copied()).into(),
        None => new.into(),
    }
}

/// [`passes`] with the node's own operands.
pub fn passes_at(editor: &Editor, node: NodeKey, opset: i64) -> bool {
    let types = editor.inputs(node).into_iter().map(|value| Some(as_loaded(editor, value?, None)));
    passes(editor, node, opset, &types.collect_vec())
}

/// Whether no fault is found in the node, with operands of these types. One that cannot be tried passes.
pub fn passes(editor: &Editor, node: NodeKey, opset: i64, types: &[Option<Type>]) -> bool {
    finds_fault(editor, node, opset, types) != Some(true)
}

fn finds_fault(editor: &Editor, node: NodeKey, opset: i64, types: &[Option<Type>]) -> Option<bool> {
    let (model, operator, (_, stored)) =
        (&editor.inference.model, editor[node].operator, editor.stored_node(node)?);
    let version = operator.version(opset)?;
    let Rule::Plain(rule) = version.rule else { return None };
    let mut operands =
        types.iter().map(|ty| Some(Operand { ty: ty.as_ref()?, from_data: true })).collect_vec();
    while matches!(operands.last(), Some(None)) {
        operands.pop();
    }
    let resolved = |x: &Attribute| {
        Some(Attribute { name: x.name, value: editor.attribute(node, &model[x.name])?.clone() })
    };
    let (attributes, knowledge) =
        (stored.attributes.iter().filter_map(resolved).collect_vec(), RefCell::default());
    let trial = ops::Node {
        model,
        id: editor[node].visit?,
        opset,
        inputs: &operands,
        outputs: stored.outputs.len(),
        attributes: &attributes,
        knowledge: &knowledge,
        trace: RefCell::default(),
        counts_work: false,
        is_conservative: false,
    };
    let mut checks = operator.load_check.into_iter().chain(operator.run_check);
    let fails = operator.signature_of(version)?.check(&trial).is_err()
        || matches!(rule(&trial), Err(Stop::Fault(_)))
        || checks.any(|check| matches!(check(&trial), Err(Stop::Fault(_))));
    let found = &knowledge.borrow().diagnostics;
    Some(fails || found.iter().any(|x| matches!(x.code, Code::KernelRefuses | Code::SchemaShape)))
}
