//! Finds a loop over the batch that the exporter has written out, once for each sample of its example.
//!
//! Such a model takes a larger batch without an error, and gives nothing for the further samples. It
//! shows in an output that the input reaches only through nodes that each pick one fixed sample.

use crate::{
    analysis::flow::captured,
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, ValueId},
    model::AttributeValue,
    ops::{Op, Traits},
    symbolic::{Facts, Size},
};
use foldhash::HashMap;

/// How the samples of the batch reach a value. Where several paths meet, the greatest variant counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    /// Only through single samples, up to this position, which this node picks.
    Picked(i64, NodeId),
    Whole,
}

/// The warning for an unrolled batch, if there is one. The batch is the first axis of the first input that
/// declares that axis dynamic.
pub fn unrolled_batch(inference: &Inference) -> Option<Diagnostic> {
    let main = inference.main();
    let first_size = |value: ValueId| inference[value].ty.shape()?.first().copied();
    let is_batched =
        |&input: &ValueId| inference[input].origin == Origin::Input && inference.is_dynamic(input, 0);
    let input = main.inputs.iter().copied().find(is_batched)?;
    let batch = first_size(input)?;
    let has_batch = |size: Size| {
        size == batch || batch.as_symbol().is_some_and(|symbol| size.symbols().contains(&symbol))
    };

    let batched = main.inputs.iter().filter(|&&other| first_size(other) == Some(batch));
    let mut reach: HashMap<_, _> = batched.map(|&value| (value, Reach::Whole)).collect();
    for &node in main.nodes.iter().filter(|&&node| !inference.is(node, Traits::READS_SHAPE)) {
        let visit = &inference[node];
        let operands = visit.inputs.iter().flatten().copied().chain(captured(inference, node));
        let Some(mut way) = operands.filter_map(|operand| reach.get(&operand).copied()).max() else {
            continue;
        };
        if way == Reach::Whole
            && let Some(position) = picked_position(inference, node)
            && visit.inputs[0].and_then(first_size).is_some_and(has_batch)
        {
            way = Reach::Picked(position, node);
        }
        reach.extend(visit.outputs.iter().flatten().map(|&output| (output, way)));
    }

    // The first axis may also count tokens, of which a classifier takes the first on purpose.
    let is_image = inference[input].ty.shape()?.len() >= 4;
    main.outputs.iter().flatten().find_map(|&output| {
        let &Reach::Picked(last, node) = reach.get(&output)? else { return None };
        let is_meant_for_all = last > 0 || is_image || first_size(output).is_some_and(has_batch);
        let [input, output] = [input, output].map(|value| inference.name(value));
        let samples =
            if last == 0 { "the first sample".into() } else { format!("the first {} samples", last + 1) };
        let message = format!(
            "the export has unrolled its batch: `{output}` is made from {samples} of `{input}` alone"
        );
        (is_meant_for_all && may_exceed(inference, batch, last + 1))
            .then(|| Diagnostic::warning(Code::UnrolledBatch, message).at(node))
    })
}

fn may_exceed(inference: &Inference, batch: Size, count: i64) -> bool {
    let mut facts = Facts::default();
    let mut conditions =
        inference.requires.iter().map(|x| x.condition).chain(inference.narrowing.iter().copied());
    conditions.all(|cond| facts.learn(cond).is_ok()) && !facts.implies(batch.at_most(count))
}

/// The one position that a node takes from the first axis of its first operand, if that is fixed.
fn picked_position(inference: &Inference, node: NodeId) -> Option<i64> {
    let visit = &inference[node];
    let operand = |at: usize| visit.inputs.get(at).copied().flatten();
    let number = |at: usize| inference[operand(at)?].ty.as_tensor()?.sole_element()?.size().as_int();
    let position = number(1).filter(|position| (0..i64::MAX).contains(position))?;
    let axis = if inference.is(node, Op::Gather) {
        match inference.attribute(node, "axis") {
            None => 0,
            Some(&AttributeValue::Int(axis)) => axis,
            Some(_) => return None,
        }
    } else if inference.is(node, Op::Slice) && number(2)? == position + 1 {
        operand(3).map_or(Some(0), |_| number(3))?
    } else {
        return None;
    };
    (axis == 0).then_some(position)
}
