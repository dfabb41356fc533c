//! Reshapes an operand that sets an operator up, such as a list of axes or a bias, to the rank that it takes.
//!
//! Axes of size 1 say nothing there. Which rank is wanted is asked of the operator's own
//! rule and kernel checks, so this knows nothing that `check` does not.

use super::round::{Repaired, Round};
use crate::{
    diagnostic::Code,
    infer::Outcome,
    model::Attribute,
    ops::{self, Op, Operand, Rule, Stop},
    rewrite::editor::{Editor, NodeKey, ValueKey},
    symbolic::Size,
    tensor::{Tensor, Type},
};
use itertools::Itertools;
use std::cell::RefCell;

/// The combinations of forms that are tried for one node.
const MAX_TRIALS: usize = 256;

/// After the first, these take only single numbers, and lists with one for each channel, sample or position.
const TAKE_LISTS: [Op; 11] = [
    Op::BatchNormalization,
    Op::InstanceNormalization,
    Op::GroupNormalization,
    Op::QuantizeLinear,
    Op::DequantizeLinear,
    Op::CumSum,
    Op::Trilu,
    Op::Dropout,
    Op::OneHot,
    Op::Compress,
    Op::ReverseSequence,
];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    AsItIs,
    Scalar,
    List,
}

pub fn repair(round: &mut Round) -> Repaired {
    let (mut editor, failing) = (round.editor(), round.places(|_| true));
    for node in editor.every_node() {
        let is_failing = editor.stored_node(node).is_some_and(|(stored, _)| failing.contains(&Some(stored)))
            || editor[node].visit.is_some_and(|visit| round.source[visit].outcome == Outcome::Failed);
        let Some(opset) = round.opset(&editor, node).filter(|_| is_failing) else { continue };
        let inputs = editor.inputs(node);
        let choices =
            inputs.iter().enumerate().map(|(at, &value)| forms(&editor, node, at, value)).collect_vec();
        let all_changed = choices.iter().filter_map(|forms| forms.last().copied()).collect_vec();
        // The node as it is comes first, and is refused only if its operands are at fault.
        let trials = choices.into_iter().multi_cartesian_product().take(MAX_TRIALS).chain([all_changed]);
        let mut trials = trials.sorted_by_key(|forms| forms.iter().filter(|&&x| x != Form::AsItIs).count());
        let Some(forms) = trials.find(|forms| is_taken(&editor, node, opset, forms)) else { continue };
        for (at, (value, form)) in inputs.into_iter().zip(forms).enumerate() {
            if let Some(value) = value.filter(|_| form != Form::AsItIs) {
                let reshaped = reshape(&mut editor, node, value, form);
                editor.set_input(node, at, reshaped);
                let noun = if form == Form::Scalar { "scalar" } else { "list" };
                round.made_at(&editor, node, format!("reshaped input {at} to a {noun}"));
            }
        }
    }
    round.finish(editor)
}

/// The forms that keep an operand's elements, and cannot change the result's shape by broadcasting.
fn forms(editor: &Editor, node: NodeKey, at: usize, value: Option<ValueKey>) -> Vec<Form> {
    let operator = editor[node].operator;
    let is_scalar = value.and_then(|value| editor[value].ty.shape()).is_some_and(<[_]>::is_empty);
    let is_setting = match operator.op {
        // A scalar and a list both fit, and mean different things.
        Op::SplitToSequence => false,
        Op::Concat => is_scalar,
        Op::Conv | Op::ConvTranspose => at == 2,
        Op::NonMaxSuppression => at >= 2,
        _ => {
            operator.decides_shape(at)
                || operator.moved_attributes().iter().any(|&(_, position, _)| position == at)
                || (at > 0 && operator.is(TAKE_LISTS))
        }
    };
    let mut forms = vec![Form::AsItIs];
    if let Some(shape) = value.filter(|_| is_setting).and_then(|value| editor[value].ty.shape()) {
        let long_axes = shape.iter().filter(|&&size| size != Size::ONE).count();
        if long_axes == 0 && !shape.is_empty() {
            forms.push(Form::Scalar);
        }
        if long_axes <= 1 && shape.len() != 1 {
            forms.push(Form::List);
        }
    }
    forms
}

/// The operand in a form, with its elements only if a loader knows them.
fn in_form(editor: &Editor, value: ValueKey, form: Form) -> Type {
    let Some(tensor) = editor.tensor(value) else { return Type::clone(&editor[value].ty) };
    let new = match form {
        Form::AsItIs => tensor.like(),
        Form::Scalar => Tensor::new([]),
        Form::List => Tensor::new([tensor.count()]),
    };
    let new = new.of(tensor.dtype);
    match tensor.elements().filter(|_| editor.is_stored(value)) {
        Some(elements) => new.with_elements(elements.iter().copied()).into(),
        None => new.into(),
    }
}

fn is_taken(editor: &Editor, node: NodeKey, opset: i64, forms: &[Form]) -> bool {
    let operator = editor[node].operator;
    let (Some(id), Some((_, stored)), Some(version)) =
        (editor[node].visit, editor.stored_node(node), operator.version(opset))
    else {
        return false;
    };
    let (Rule::Plain(rule), Some(signature)) = (version.rule, operator.signature_of(version)) else {
        return false;
    };
    let inputs = editor.inputs(node);
    let types =
        inputs.iter().zip(forms).map(|(value, &form)| value.map(|x| in_form(editor, x, form))).collect_vec();
    let mut operands =
        types.iter().map(|ty| ty.as_ref().map(|ty| Operand { ty, from_data: true })).collect_vec();
    while matches!(operands.last(), Some(None)) {
        operands.pop();
    }
    let model = &editor.inference.model;
    let resolved = |x: &Attribute| {
        Some(Attribute { name: x.name, value: editor.attribute(node, &model[x.name])?.clone() })
    };
    let attributes = stored.attributes.iter().filter_map(resolved).collect_vec();
    let knowledge = RefCell::default();
    let trial = ops::Node {
        model,
        id,
        opset,
        inputs: &operands,
        outputs: stored.outputs.len(),
        attributes: &attributes,
        knowledge: &knowledge,
        trace: RefCell::default(),
        counts_work: false,
        is_conservative: false,
    };
    if signature.check(&trial).is_err() || matches!(rule(&trial), Err(Stop::Fault(_))) {
        return false;
    }
    let mut checks = operator.load_check.into_iter().chain(operator.run_check);
    if checks.any(|check| matches!(check(&trial), Err(Stop::Fault(_)))) {
        return false;
    }
    let is_refused = knowledge
        .borrow()
        .diagnostics
        .iter()
        .any(|x| matches!(x.code, Code::KernelRefuses | Code::SchemaShape));
    !is_refused
}

fn reshape(editor: &mut Editor, node: NodeKey, value: ValueKey, form: Form) -> ValueKey {
    let (graph, reshaped) = (editor[node].graph, in_form(editor, value, form));
    if let Some(constant) = reshaped.as_tensor().and_then(|tensor| editor.constant(graph, tensor)) {
        return constant;
    }
    let target = editor.ints(graph, if form == Form::Scalar { &[] } else { &[-1] });
    editor.add(graph, Op::Reshape, &[value, target])
}
