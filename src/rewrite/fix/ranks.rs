//! Reshapes an operand that sets an operator up, such as a list of axes or a bias, to the rank that it takes.
//!
//! Axes of size 1 say nothing there. Which rank is wanted is found by [`trial`].

use super::{
    round::{Repaired, Round},
    trial,
};
use crate::{
    ops::Op,
    rewrite::editor::{Editor, NodeKey, ValueKey},
    symbolic::Size,
    tensor::{Shape, Type},
};
use itertools::Itertools;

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
    let mut editor = round.editor();
    for node in editor.every_node() {
        let Some(opset) = round.opset(&editor, node).filter(|_| round.is_suspect(&editor, node)) else {
            continue;
        };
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

fn in_form(editor: &Editor, value: ValueKey, form: Form) -> Type {
    let shape = match (form, editor.tensor(value)) {
        (Form::Scalar, _) => Some(Shape::new()),
        (Form::List, Some(tensor)) => Some([tensor.count()].into_iter().collect()),
        _ => None,
    };
    trial::as_loaded(editor, value, shape)
}

fn is_taken(editor: &Editor, node: NodeKey, opset: i64, forms: &[Form]) -> bool {
    let inputs = editor.inputs(node).into_iter().zip(forms);
    let types = inputs.map(|(value, &form)| Some(in_form(editor, value?, form))).collect_vec();
    trial::passes(editor, node, opset, &types)
}

fn reshape(editor: &mut Editor, node: NodeKey, value: ValueKey, form: Form) -> ValueKey {
    let (graph, reshaped) = (editor[node].graph, in_form(editor, value, form));
    if let Some(constant) = reshaped.as_tensor().and_then(|tensor| editor.constant(graph, tensor)) {
        return constant;
    }
    let target = editor.ints(graph, if form == Form::Scalar { &[] } else { &[-1] });
    editor.add(graph, Op::Reshape, &[value, target])
}
