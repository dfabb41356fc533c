//! Going forward: the nodes that would overflow, vanish or lose precision, and the light ones after them.
//!
//! What such a node makes is *unsettled*: only an estimate says that it fits. It stays wide until a proved
//! range or a normalization settles it, or a product takes it. The model's inputs are unsettled too.

use super::{flow::Flow, offsets::Offsets, plan::Plan, reason::Reason};
use crate::{
    ops::{
        Op, Traits,
        bounds::{Bounds, Sensitivity},
    },
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::HashMap;

/// A runtime may add up this many terms in a 16-bit float.
const FEW_TERMS: f64 = 64.0;
/// The same for the terms of a Softmax, which are at most 1.
const FEW_CLASSES: f64 = 1024.0;
/// A factor within this cannot make an activation much larger.
const SMALL_FACTOR: f64 = 8.0;
/// An offset of so many times the rest costs four of its eleven bits.
const LARGE_OFFSET: f64 = 16.0;

/// For a 16-bit float.
pub fn keep_hazards(plan: &mut Plan) {
    let flow = plan.flow;
    let mut unsettled = HashMap::<ValueKey, Reason>::default();
    let mut offsets = Offsets::default();
    for &node in &flow.nodes {
        let offset = offsets.visit(plan, node);
        let hazard = misfit(plan, node)
            .or(by_operator(plan, node))
            .or(offset)
            .or(after_unsettled(plan, node, &unsettled));
        let Some(reason) = hazard else { continue };
        // An input that arrives narrow can overflow only where it is enlarged.
        let is_narrow = plan.converts_io && !plan.may_carry_mask(node);
        if !(is_narrow && reason == Reason::Unbounded && cannot_enlarge(flow, node)) {
            plan.keep(node, reason);
        }
        if flow.sensitivity(node) == Some(Sensitivity::Normalizes) {
            continue;
        }
        for result in flow.float_results(node) {
            let bounds = flow.bounds(result);
            let is_swamped = reason == Reason::Offset && bounds.range.magnitude() > 1.0;
            if is_swamped || !flow.format.is_proved_to_fit(&bounds) {
                unsettled.insert(result, reason);
            }
        }
    }
}

pub fn misfit(plan: &Plan, node: NodeKey) -> Option<Reason> {
    let (flow, slots) = (plan.flow, plan.converted.get(&node)?);
    let of = |value: ValueKey| flow.format.misfit(&flow.bounds(value)).filter(|_| flow.is_rounded(value));
    // A bias that vanishes counts only where the sum is 0, and a demand tells whether that matters.
    let is_bias = |at: usize| flow.format.is_half() && flow.is_addend(node, at);
    let operands = slots.operands.iter().filter_map(|&at| {
        of(flow.operand(node, at)?).filter(|&reason| !(reason == Reason::Vanishes && is_bias(at)))
    });
    let results = slots.results.iter().filter(|&&result| flow.is_rounded(result)).filter_map(|&result| {
        let inner = flow.bounds(result).work.peak;
        of(result).or((!flow.format.is_likely_to_fit(inner)).then_some(Reason::Overflows))
    });
    operands.chain(results).min()
}

fn by_operator(plan: &Plan, node: NodeKey) -> Option<Reason> {
    let flow = plan.flow;
    if flow.takes_half_scale(node) {
        return None;
    }
    if !flow.editor[node].bodies.is_empty() {
        return Some(Reason::Unbounded);
    }
    let Some(sensitivity) = flow.sensitivity(node) else { return Some(Reason::NoRule) };
    let result = flow.result(node)?;
    let has_more_terms = |than: f64| result.work.terms.is_some_and(|terms| terms > than);
    match sensitivity {
        Sensitivity::Product | Sensitivity::Attention(_) => {
            needs_cast_after_dequantizing(plan, node).then_some(Reason::Quantized)
        }
        Sensitivity::Sums => Some(Reason::Sums),
        Sensitivity::Averages if result.work.terms.is_none() || has_more_terms(FEW_TERMS) => {
            Some(Reason::Sums)
        }
        Sensitivity::Softmax if has_more_terms(FEW_CLASSES) => Some(Reason::Sums),
        Sensitivity::Normalizes => Some(Reason::Normalizes),
        Sensitivity::Steep => Some(Reason::Steep),
        Sensitivity::Divides if has_wild_divisor(flow, node) => Some(Reason::Steep),
        Sensitivity::Exponential => Some(Reason::Logits),
        Sensitivity::Periodic => Some(Reason::Angle),
        Sensitivity::Cancels => Some(Reason::Cancels),
        Sensitivity::Chooses => Some(Reason::Chooses),
        Sensitivity::Generates => Some(Reason::Outside),
        Sensitivity::Benign if has_more_terms(FEW_TERMS) => Some(Reason::Sums),
        _ if result.work.offset > LARGE_OFFSET => Some(Reason::Offset),
        _ => is_squaring(flow, node, &result).then_some(Reason::Squares),
    }
}

/// Whether the divisor may vanish or overflow.
pub fn has_wild_divisor(flow: &Flow, node: NodeKey) -> bool {
    flow.operand(node, 1).map(|divisor| flow.bounds(divisor)).is_none_or(|divisor| {
        least_magnitude(&divisor) < flow.format.least || !flow.format.is_proved_to_fit(&divisor)
    })
}

/// That of a constant is taken from its elements, which may have both signs.
pub fn least_magnitude(bounds: &Bounds) -> f64 {
    if bounds.varies { bounds.range.distance_from_zero() } else { bounds.typical.least }
}

/// Runtimes compute a product of two dequantized tensors in integers, unless a Cast comes between.
fn needs_cast_after_dequantizing(plan: &Plan, node: NodeKey) -> bool {
    let flow = plan.flow;
    let dequantizers = [0, 1].map(|at| {
        let producer = flow.editor.producer(flow.operand(node, at)?)?;
        flow.editor.is(producer, [Op::DequantizeLinear, Op::MsDequantizeLinear]).then_some(producer)
    });
    let [Some(left), Some(right)] = dequantizers else { return false };
    !(plan.converted.contains_key(&left) && plan.converted.contains_key(&right))
}

fn is_squaring(flow: &Flow, node: NodeKey, result: &Bounds) -> bool {
    let is_large =
        |(_, factor)| flow.bounds(factor).varies && flow.bounds(factor).range.magnitude() > SMALL_FACTOR;
    flow.multiplies(node)
        && !flow.format.is_proved_to_fit(result)
        && flow.operands(node).into_iter().all(is_large)
}

fn cannot_enlarge(flow: &Flow, node: NodeKey) -> bool {
    let editor = flow.editor;
    let is_fraction = |(_, factor)| flow.bounds(factor).range.magnitude() <= 1.0;
    editor.is(node, Traits::COPIES)
        || editor.is(node, Op::Expand)
        || (editor.is(node, Op::Mul) && flow.operands(node).into_iter().any(is_fraction))
}

fn after_unsettled(plan: &Plan, node: NodeKey, unsettled: &HashMap<ValueKey, Reason>) -> Option<Reason> {
    let flow = plan.flow;
    let reason = |operand: ValueKey| {
        let is_port = flow.editor.producer(operand).is_none() && !flow.editor.is_stored(operand);
        let is_unbounded = is_port && !flow.format.is_proved_to_fit(&flow.bounds(operand));
        unsettled.get(&operand).copied().or(is_unbounded.then_some(Reason::Unbounded))
    };
    match flow.sensitivity(node)? {
        // A mask that became infinite would make a row that is all masked NaN.
        Sensitivity::Product if plan.may_carry_mask(node) => {
            let addends = flow.float_operands(node).filter(|&(at, _)| flow.is_addend(node, at));
            let unknown = addends.filter(|&(_, addend)| flow.editor.stored_floats(addend).is_none());
            unknown.filter_map(|(_, addend)| reason(addend)).min()
        }
        Sensitivity::Product => None,
        Sensitivity::Attention(mask) => {
            reason(flow.operand(node, mask).filter(|&mask| flow.is_replaced(mask))?)
        }
        _ => flow.float_operands(node).filter_map(|(_, operand)| reason(operand)).min(),
    }
}
