//! Going forward from float64 to float32: the nodes that need the range or the bits, and those after them.
//!
//! A tiny number or a large integer goes on in all that is computed from it, until a node settles it.

use super::{flow::Flow, hazards::misfit, offsets::Offsets, plan::Plan, reason::Reason};
use crate::{
    ops::{Op, Traits, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::HashMap;

/// A number within this keeps half the bits of float32 for its fraction.
const SMALL_NUMBER: f64 = 4096.0;

pub fn keep_doubles(plan: &mut Plan) {
    let flow = plan.flow;
    let mut unsettled = HashMap::<ValueKey, Reason>::default();
    let mut offsets = Offsets::default();
    for &node in &flow.nodes {
        let inherited = flow.feeders(node).into_iter().filter_map(|value| flow.noted(&unsettled, value));
        let is_mixing = flow.is_product(node) && flow.has_signed_weights(node);
        let inherited = inherited.filter(|&reason| !(is_mixing && reason == Reason::Vanishes));
        let own = flow.float_results(node).filter_map(|result| extreme(flow, node, result));
        let reasons: Vec<_> = misfit(plan, node).into_iter().chain(own).chain(inherited).collect();
        let other = offsets.visit(plan, node).or(subtracts_inputs(flow, node).then_some(Reason::Offset));
        let Some(reason) = reasons.iter().copied().min().or(other) else { continue };
        plan.keep(node, reason);
        for result in flow.float_results(node).filter(|&result| flow.is_rounded(result)) {
            let lasting = reasons.iter().copied().filter(|&reason| lasts(flow, node, result, reason));
            unsettled.extend(lasting.min().map(|reason| (result, reason)));
        }
    }
}

/// Why some elements of a result may not fit, though most do.
fn extreme(flow: &Flow, node: NodeKey, result: ValueKey) -> Option<Reason> {
    let (bounds, editor) = (flow.bounds(result), flow.editor);
    // Unlike a size, an integer in the data may be a time or an id.
    let is_from_data = editor[result].inferred.is_some_and(|id| editor.inference[id].from_data);
    if !flow.is_rounded(result) {
        None
    } else if bounds.is_integer && is_from_data && bounds.range.magnitude() > flow.format.exact_integers() {
        Some(Reason::LosesIntegers)
    } else {
        (editor.is(node, [Op::Exp, Op::Softmax, Op::Sigmoid]) && bounds.typical.least < flow.format.least)
            .then_some(Reason::Vanishes)
    }
}

/// Two inputs of float64 may be times or coordinates, which differ only in their last bits.
fn subtracts_inputs(flow: &Flow, node: NodeKey) -> bool {
    let copied = |&value: &ValueKey| {
        flow.editor
            .producer(value)
            .filter(|&x| flow.editor.is(x, Traits::COPIES))
            .and_then(|x| flow.operand(x, 0))
    };
    let is_input = |(_, operand)| {
        let origin = std::iter::successors(Some(operand), copied).last();
        origin.is_some_and(|origin| flow.is_fed(origin) && flow.is_rounded(origin))
    };
    flow.editor.is(node, Op::Sub) && flow.operands(node).into_iter().all(is_input)
}

fn lasts(flow: &Flow, node: NodeKey, result: ValueKey, reason: Reason) -> bool {
    let bounds = flow.bounds(result);
    let rescales = flow.editor.is(node, Op::Log) || flow.sensitivity(node) == Some(Sensitivity::Normalizes);
    match reason {
        Reason::Vanishes => !rescales && bounds.range.distance_from_zero() < flow.format.least,
        Reason::LosesIntegers => !rescales && bounds.range.magnitude() > SMALL_NUMBER,
        _ => false,
    }
}
