//! Turns sequences of known length into plain tensors: whatever reads one gets its items themselves.

use crate::{
    diagnostic::Code,
    infer::{Inference, infer},
    model::AttributeValue,
    ops::Op,
    rewrite::{
        driver::Declined,
        editor::{Editor, NodeKey, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
    tensor::{DType, Tensor, Type},
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// The items of the sequences that are known. Nodes that make them go again unless an item is read.
type Items = HashMap<ValueKey, Vec<ValueKey>>;

/// Exports of `unbind` give SplitToSequence a `split` of 1 beside `keepdims=0`, which only ONNX Runtime heeds then.
/// Without that operand, the specification says the same, and the items have known shapes.
pub fn with_standard_unbinds(old: &Inference) -> Result<Option<Inference>, Declined> {
    let disputed = old.diagnostics.iter().filter(|found| found.code == Code::RuntimesDiffer);
    let unbinds: HashSet<_> =
        disputed.filter_map(|found| found.node).filter(|&node| old.is(node, Op::SplitToSequence)).collect();
    if unbinds.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::open(old);
    editor.pin_all();
    for node in editor.graphs().into_iter().flat_map(|graph| editor[graph].nodes.clone()).collect_vec() {
        let is_stored = editor.input(node, 1).is_some_and(|split| editor.is_stored(split));
        if is_stored && editor[node].visit.is_some_and(|visit| unbinds.contains(&visit)) {
            editor.set_inputs(node, [editor.input(node, 0)]);
        }
    }
    Ok(Some(infer(&editor.finish()?.model, &old.options)?).filter(|new| !new.has_errors()))
}

pub fn unpack(pass: &mut Pass) {
    let mut known = Items::default();
    pass.each_node(|pass, node| {
        let output = pass.editor.output(node, 0).filter(|_| pass.is_checked(node))?;
        match pass.editor.op(node) {
            Op::SequenceAt => {
                let items = known.get(&pass.editor.input(node, 0)?)?;
                let item = *items.get(position(pass, node, 1, items.len())?)?;
                pass.editor.pass_name(output, item);
                pass.editor.forward(output, item);
            }
            Op::ConcatFromSequence => join(pass, node, known.get(&pass.editor.input(node, 0)?)?)?,
            _ if items(&pass.editor[output].ty).is_some() => {
                let items = items_made_by(pass, node, &known)?;
                known.insert(output, items);
            }
            _ => {}
        }
        Some(())
    });
}

/// Whether the node's operator is one that this pass removes.
pub fn is_unpacked(editor: &Editor, node: NodeKey) -> bool {
    editor.is(node, [Op::SequenceAt, Op::ConcatFromSequence, Op::SplitToSequence])
}

fn items(ty: &Type) -> Option<&[Type]> {
    if let Type::Sequence(sequence) = ty { sequence.items.as_deref() } else { None }
}

/// The position in an operand, counted from the front.
fn position(pass: &Pass, node: NodeKey, at: usize, length: usize) -> Option<usize> {
    let position = pass.sizes(pass.editor.input(node, at)?)?.first()?.as_int()?;
    usize::try_from(if position < 0 { position + length as i64 } else { position }).ok()
}

fn items_made_by(pass: &mut Pass, node: NodeKey, known: &Items) -> Option<Vec<ValueKey>> {
    let editor = &pass.editor;
    let given = || known.get(&editor.input(node, 0)?).cloned();
    let position_or = |at: usize, length: usize, default: usize| match editor.input(node, at) {
        Some(_) => position(pass, node, at, length),
        None => Some(default),
    };
    match editor.op(node) {
        Op::SequenceEmpty => Some(Vec::new()),
        Op::SequenceConstruct => editor.inputs(node).into_iter().collect(),
        Op::Identity => given(),
        Op::SequenceInsert => {
            let mut items = given()?;
            let at = position_or(2, items.len(), items.len()).filter(|&at| at <= items.len())?;
            items.insert(at, editor.input(node, 1)?);
            Some(items)
        }
        Op::SequenceErase => {
            let mut items = given()?;
            items.remove(
                position_or(1, items.len(), items.len().checked_sub(1)?).filter(|&at| at < items.len())?,
            );
            Some(items)
        }
        Op::SplitToSequence => split(pass, node),
        _ => None,
    }
}

fn split(pass: &mut Pass, node: NodeKey) -> Option<Vec<ValueKey>> {
    let editor = &pass.editor;
    let (whole, graph) = (editor.input(node, 0)?, editor[node].graph);
    let (rank, parts) = (editor.tensor(whole)?.rank()?, items(&editor[editor.output(node, 0)?].ty)?);
    let axis = editor.int(node, "axis").unwrap_or(0).checked_rem_euclid(rank as i64)?;
    let shapes: Vec<_> = parts.iter().map(Type::shape).collect::<Option<_>>()?;
    let count = shapes.len();
    if shapes.first()?.len() < rank {
        let pick = |at: usize| {
            let index = pass.editor.constant(graph, &Tensor::scalar(Size::of(at)))?;
            let item = pass.editor.add(graph, Op::Gather, &[whole, index]);
            Some(pass.editor.with(item, "axis", AttributeValue::Int(axis)))
        };
        return (0..count).map(pick).collect();
    }
    let lengths = shapes.iter().map(|shape| shape[axis as usize]).collect_vec();
    let numbers: Option<Vec<_>> = lengths.iter().map(|length| length.as_int()).collect();
    let is_list = |list: &ValueKey| {
        editor.tensor(*list).is_some_and(|x| x.rank() == Some(1) && x.dtype == Some(DType::Int64))
    };
    let listed = editor.input(node, 1).filter(is_list).filter(|_| editor[graph].opset >= 13);
    if numbers.is_none() && listed.is_none() && !(lengths[0].is_known() && lengths.iter().all_equal()) {
        return None;
    }
    let split = pass.editor.add_node(graph, Op::Split, &[Some(whole)], count);
    pass.editor.set_attribute(split, "axis", AttributeValue::Int(axis));
    match (numbers, listed) {
        (Some(numbers), _) => pass.editor.set_list(split, "split", &numbers),
        (None, Some(listed)) => pass.editor.set_input(split, 1, listed),
        (None, None) if pass.editor[graph].opset >= 18 => {
            pass.editor.set_attribute(split, "num_outputs", AttributeValue::Int(count as i64));
        }
        (None, None) => {}
    }
    pass.editor[split].outputs.iter().copied().collect()
}

fn join(pass: &mut Pass, node: NodeKey, items: &[ValueKey]) -> Option<()> {
    let (editor, mut parts) = (&mut pass.editor, items.to_vec());
    let rank = editor.tensor(editor.output(node, 0)?)?.rank().filter(|_| !items.is_empty())?;
    let axis = editor.int(node, "axis")?.checked_rem_euclid(rank as i64)?;
    if editor.int(node, "new_axis") == Some(1) {
        for part in &mut parts {
            *part = editor.add(editor[node].graph, Op::Unsqueeze, &[*part]);
            editor.set_list(editor.producer(*part)?, "axes", &[axis]);
        }
    }
    editor.replace(node, Op::Concat, &parts);
    editor.set_attribute(node, "axis", AttributeValue::Int(axis));
    Some(())
}
