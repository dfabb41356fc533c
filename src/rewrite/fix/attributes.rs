//! Repairs attributes: repeated or mistyped ones, those that became operands, and those that cannot matter.

use super::round::{Repaired, Round};
use crate::{
    model::{AttributeMessage, AttributeValue, Data},
    ops::{
        self, Op, Operator,
        schema::{AttributeFit, Schema, is_inert, numbers},
    },
    rewrite::editor::{Editor, NodeKey},
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;

pub fn repair(round: &mut Round) -> Repaired {
    let mut editor = round.editor();
    for node in editor.every_node() {
        // The values are read anew in the next round.
        if !repair_form(round, &mut editor, node) {
            repair_against_schema(round, &mut editor, node);
        }
    }
    round.finish(editor)
}

fn name_of(message: &AttributeMessage) -> String {
    String::from_utf8_lossy(message.name()).into_owned()
}

/// What holds for any operator. Says whether the node's attributes are not yet to be read.
fn repair_form(round: &mut Round, editor: &mut Editor, node: NodeKey) -> bool {
    let repeated = editor.drop_repeated_attributes(node);
    for message in &repeated {
        round.made_at(editor, node, format!("removed the copy of `{}`", name_of(message)));
    }
    let restated = editor.restate_attribute_kinds(node);
    for message in &restated {
        round.made_at(editor, node, format!("`{}` now states the type of its value", name_of(message)));
    }
    let twice = editor.attribute_messages(node).iter().map(name_of).duplicates().next();
    if let Some(name) = &twice {
        round.leave(editor, node, format!("either value of `{name}` may be meant; remove the other"));
    }
    twice.is_some() || !restated.is_empty()
}

fn repair_against_schema<'a>(round: &mut Round<'a>, editor: &mut Editor<'a>, node: NodeKey) {
    let Some((schema, opset)) = round.schema(editor, node) else { return };
    let [domain, op_type, _] = editor.operator(node);
    let operator = ops::find(domain, op_type);
    if operator.is(Op::Split) && opset >= 18 && round.is_suspect(editor, node) {
        count_parts(round, editor, node);
    }
    for (message, value) in editor.attribute_entries(node) {
        let (name, Some(value)) = (name_of(&message), value) else { continue };
        let mut fit = schema.attribute_fit(&name, &value);
        // One of another version needs its right type before the node can be converted.
        if matches!(fit, AttributeFit::Unknown) && operator.operand_for(&name, opset).is_none() {
            let mut others =
                Schema::history(operator.name).map(|version| version.attribute_fit(&name, &value));
            let known = others.find(|fit| !matches!(fit, AttributeFit::Unknown));
            fit = known.filter(|fit| matches!(fit, AttributeFit::Converts(_))).unwrap_or(fit);
        }
        match fit {
            AttributeFit::Fits if operator.is(Op::ConstantOfShape) => {
                list_fill_value(round, editor, node, &value)
            }
            AttributeFit::Fits => {}
            AttributeFit::Converts(converted) => {
                editor.set_attribute(node, &name, converted);
                round.made_at(editor, node, format!("`{name}` has the same value in the right type"));
            }
            AttributeFit::NeedsTensor => match as_tensor(operator.op, &value) {
                Some(data) => {
                    editor.set_tensor_attribute(node, &name, &data);
                    round.made_at(editor, node, format!("`{name}` has the same value in a tensor"));
                }
                None => round.leave(editor, node, mistyped(&name)),
            },
            AttributeFit::Mistyped => round.leave(editor, node, mistyped(&name)),
            AttributeFit::Unknown => match operator.operand_for(&name, opset) {
                Some(at) => match move_to_operand(editor, node, operator, (&name, &value), at) {
                    Ok(how) => round.made_at(editor, node, how),
                    Err(choices) => round.leave(editor, node, choices),
                },
                None if is_inert(operator.name, &name, &value) => {
                    editor.remove_attribute(node, &name);
                    round.made_at(editor, node, format!("removed `{name}`, which cannot matter"));
                }
                None => {
                    let choices = format!(
                        "`{name}` may have been meant to change the result; remove it if it was not, \
                         or else say the same with the operator's own attributes or with further nodes"
                    );
                    round.leave(editor, node, choices);
                }
            },
        }
    }
}

fn mistyped(name: &str) -> String {
    format!("no value of the right type says the same; set `{name}` anew, or remove it")
}

/// Up to opset 17, a Split without sizes makes as many equal parts as it has outputs.
fn count_parts(round: &mut Round, editor: &mut Editor, split: NodeKey) {
    let tells_parts = |name| editor.attribute(split, name).is_some();
    if editor.input(split, 1).is_none() && !tells_parts("num_outputs") && !tells_parts("split") {
        editor.set_attribute(split, "num_outputs", AttributeValue::Int(editor[split].outputs.len() as i64));
        round.made_at(editor, split, "`num_outputs` now counts its outputs");
    }
}

/// ConstantOfShape takes its one element in a list.
fn list_fill_value(round: &mut Round, editor: &mut Editor, node: NodeKey, value: &AttributeValue) {
    let AttributeValue::Tensor(stored) = value else { return };
    let tensor = stored.tensor();
    let Some(element) = tensor.sole_element().filter(|_| stored.dims.len() != 1) else { return };
    if let Some(data) = Data::of(&Tensor::new([Size::ONE]).of(tensor.dtype).with_elements([element])) {
        editor.set_tensor_attribute(node, "value", &data);
        round.made_at(editor, node, "reshaped `value` to a list");
    }
}

/// The dtypes are those of a Constant's `value_float` and `value_int`.
fn as_tensor(op: Op, value: &AttributeValue) -> Option<Data> {
    let (dtype, is_list) = match value {
        AttributeValue::Float(_) => (DType::Float32, false),
        AttributeValue::Floats(_) => (DType::Float32, true),
        AttributeValue::Int(_) => (DType::Int64, false),
        AttributeValue::Ints(_) => (DType::Int64, true),
        _ => return None,
    };
    let elements = numbers(value)?;
    let shape = (is_list || op != Op::Constant).then(|| Size::of(elements.len()));
    Data::of(&Tensor::new(shape).of(dtype).with_elements(elements))
}

/// Gives what was done, or the choices.
fn move_to_operand(
    editor: &mut Editor,
    node: NodeKey,
    operator: &Operator,
    (name, value): (&str, &AttributeValue),
    at: usize,
) -> Result<String, String> {
    let data = editor.input(node, 0).and_then(|data| editor[data].ty.dtype());
    let unclear =
        || format!("`{name}` is input {at} at this opset, and its value does not tell that input's");
    let tensor = as_operand(operator.op, value, data).ok_or_else(unclear)?;
    let how = if let Some(operand) = editor.input(node, at) {
        let given = editor.tensor(operand).filter(|_| editor.is_stored(operand)).and_then(Tensor::elements);
        if given != tensor.elements() {
            return Err(format!("`{name}` and input {at} may differ, and either may be meant; remove one"));
        }
        format!("removed `{name}`, which input {at} repeats")
    } else {
        let constant = editor.constant(editor[node].graph, &tensor).ok_or_else(unclear)?;
        editor.set_input(node, at, constant);
        format!("the attribute `{name}` became input {at}")
    };
    editor.remove_attribute(node, name);
    Ok(how)
}

/// `data` is the dtype of the node's first operand.
fn as_operand(op: Op, value: &AttributeValue, data: Option<DType>) -> Option<Tensor> {
    let elements = numbers(value)?;
    let is_list = matches!(value, AttributeValue::Ints(_) | AttributeValue::Floats(_));
    let (dtype, is_scalar) = match op {
        Op::Clip => (data?, true),
        Op::Pad if !is_list => (data?, true),
        Op::Dropout => (DType::Float32, true),
        Op::Upsample => (DType::Float32, false),
        Op::DFT => (DType::Int64, true),
        _ => (DType::Int64, false),
    };
    // Runtimes differ on whether an empty list of axes is one that is left out.
    if elements.is_empty() || (is_scalar && elements.len() > 1) {
        return None;
    }
    // A kernel rounds a float attribute to its data's dtype too.
    let convert = |element: Element| match element.as_float().and_then(|float| dtype.round(float)) {
        Some(rounded) => Some(Element::Float(rounded)),
        None => element.exactly_as(dtype),
    };
    let elements: Vec<_> = elements.into_iter().map(convert).collect::<Option<_>>()?;
    let shape = (!is_scalar).then(|| Size::of(elements.len()));
    Some(Tensor::new(shape).of(dtype).with_elements(elements))
}
