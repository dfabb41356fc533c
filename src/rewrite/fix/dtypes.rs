//! Casts operands whose dtype does not reach a result, such as indices, where that loses nothing.
//!
//! An operand whose dtype is the result's needs a Cast back too, which [`super::versions`] adds.

use super::round::{Repaired, Round};
use crate::{
    diagnostic::Code,
    model::AttributeValue,
    ops::{
        self, Op,
        schema::{Kind, Schema},
    },
    rewrite::editor::{Editor, NodeKey, ValueKey},
    tensor::{DType, Tensor, Type},
};
use itertools::Itertools;

/// The dtypes that are tried after the operands' own.
const COMMON: [DType; 5] = [DType::Int64, DType::Int32, DType::Float32, DType::Float64, DType::Bool];

#[derive(Clone, Copy)]
pub struct Operand {
    at: usize,
    value: ValueKey,
    dtype: DType,
}

/// The node's tensors of known dtype, in groups that must share one, each with its type variable.
pub fn groups(editor: &Editor, node: NodeKey, schema: &Schema) -> Vec<(usize, Vec<Operand>)> {
    let mut groups: Vec<(usize, Vec<Operand>)> = Vec::new();
    for (at, value) in editor.inputs(node).into_iter().enumerate() {
        let Some((value, slot)) = value.zip(schema.input(at).filter(|slot| slot.is_tied)) else { continue };
        let Some(dtype) = editor.tensor(value).and_then(|tensor| tensor.dtype) else { continue };
        let operand = Operand { at, value, dtype };
        match groups.iter_mut().find(|(variable, _)| *variable == slot.variable) {
            Some((_, group)) => group.push(operand),
            None => groups.push((slot.variable, vec![operand])),
        }
    }
    groups
}

pub fn agree(group: &[Operand]) -> bool {
    group.iter().map(|operand| operand.dtype).all_equal()
}

/// Whether the version takes the dtypes of a group, and ONNX Runtime has a kernel for them.
pub fn is_served(schema: &Schema, opset: i64, variable: usize, group: &[Operand]) -> bool {
    group.iter().all(|operand| serves(schema, opset, variable, operand.at, operand.dtype))
}

fn serves(schema: &Schema, opset: i64, variable: usize, at: usize, dtype: DType) -> bool {
    let kind = Kind::tensor(dtype);
    schema.takes(at, kind) && (!schema.has_kernels(opset) || schema.has_kernel(opset, variable, kind))
}

pub fn repair(round: &mut Round) -> Repaired {
    let needs_kernels = round.has(Code::NoKernel);
    let mut editor = round.editor();
    for node in editor.every_node() {
        let Some((schema, opset)) = round.schema(&editor, node) else { continue };
        follow_dtypes(&mut editor, node, &schema);
        for (variable, group) in groups(&editor, node, &schema) {
            let is_taken = group.iter().all(|x| schema.takes(x.at, Kind::tensor(x.dtype)));
            let lacks_kernel = needs_kernels && !is_served(&schema, opset, variable, &group);
            if agree(&group) && is_taken && !lacks_kernel {
                continue;
            }
            let serves_all =
                |dtype: DType| group.iter().all(|x| serves(&schema, opset, variable, x.at, dtype));
            let goal = if schema.passes_on(variable) {
                dtype_of_data(&editor, node, &group)
            } else {
                let mut candidates = group.iter().map(|operand| operand.dtype).chain(COMMON);
                candidates.find(|&dtype| serves_all(dtype) && group.iter().all(|x| fits(&editor, x, dtype)))
            };
            match goal {
                Some(goal) => cast(round, &mut editor, node, &group, goal),
                None if agree(&group) => {}
                None => {
                    let dtypes = group.iter().map(|operand| operand.dtype).unique().join(" or in ");
                    let choices = format!(
                        "it may compute in {dtypes}, with other results; cast to the one that is meant"
                    );
                    round.leave(&editor, node, choices);
                }
            }
        }
    }
    round.finish(editor)
}

/// Inference knows nothing after a fault. The schema still tells most dtypes, so that one round repairs all layers.
fn follow_dtypes(editor: &mut Editor, node: NodeKey, schema: &Schema) {
    let groups = groups(editor, node, schema);
    for at in 0..editor[node].outputs.len() {
        let Some((output, slot)) = editor.output(node, at).zip(schema.output(at)) else { continue };
        let tied = groups
            .iter()
            .find(|(variable, group)| *variable == slot.variable && slot.is_tied && agree(group));
        let chosen = editor.int(node, "to").filter(|_| editor.is(node, Op::Cast)).and_then(DType::from_code);
        let dtype = schema.sole_dtype(slot.variable).or(chosen).or(tied.map(|(_, group)| group[0].dtype));
        if dtype.is_some() && *editor[output].ty == Type::Unknown {
            editor.set_type(output, Tensor::unranked().of(dtype).into());
        }
    }
}

/// The dtype of the first operand, if the others only set the operator up, as Clip's limits do, and fit it.
fn dtype_of_data(editor: &Editor, node: NodeKey, group: &[Operand]) -> Option<DType> {
    let [domain, name, _] = editor.operator(node);
    let moved = ops::find(domain, name).moved_attributes();
    let (data, others) = group.split_first().filter(|(data, _)| data.at == 0 && !agree(group))?;
    let is_setting = |operand: &Operand| moved.iter().any(|&(_, at, _)| at == operand.at);
    others.iter().all(|x| is_setting(x) && fits(editor, x, data.dtype)).then_some(data.dtype)
}

fn cast(round: &mut Round, editor: &mut Editor, node: NodeKey, group: &[Operand], goal: DType) {
    for &Operand { at, value, dtype } in group.iter().filter(|operand| operand.dtype != goal) {
        let cast = editor.add(editor[node].graph, Op::Cast, &[value]);
        editor.with(cast, "to", AttributeValue::Int(goal as i64));
        editor.set_input(node, at, cast);
        round.made_at(editor, node, format!("cast input {at} from {dtype} to {goal}"));
    }
}

/// Whether a Cast keeps every value that the operand can have.
fn fits(editor: &Editor, operand: &Operand, goal: DType) -> bool {
    let stored = editor.tensor(operand.value).filter(|_| editor.is_stored(operand.value));
    let elements = stored.and_then(|tensor| tensor.elements());
    goal.holds(operand.dtype) || elements.is_some_and(|all| all.iter().all(|&x| x.exactly_as(goal).is_some()))
}
