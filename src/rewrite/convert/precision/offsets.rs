//! Going forward: the tensors in which a large constant swamps the part that varies.
//!
//! Rounding such a tensor costs the bits that are left once the constant is taken away again, so all its readers stay.

use super::{flow::Flow, plan::Plan, reason::Reason};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::HashMap;
use itertools::{Itertools, izip};

/// An offset of so many times the rest costs half the bits of float16.
const LARGE_IN_HALF: f64 = 64.0;
/// The same for float32.
const LARGE_IN_FLOAT: f64 = 4096.0;

/// For each swamped tensor, how many times larger than the rest its offset is.
#[derive(Default)]
pub struct Offsets(HashMap<ValueKey, f64>);

impl Offsets {
    /// Gives a reason if the node makes or reads a swamped tensor. Nodes must come in the order in which they run.
    pub fn visit(&mut self, plan: &mut Plan, node: NodeKey) -> Option<Reason> {
        let flow = plan.flow;
        let large = if flow.format.is_half() { LARGE_IN_HALF } else { LARGE_IN_FLOAT };
        let own = own_offset(flow, node);
        if own > large && takes_offset_away(flow, node) {
            keep_product_before(plan, node);
        }
        let is_reader = flow.feeders(node).into_iter().any(|value| flow.noted(&self.0, value).is_some());
        for result in flow.float_results(node).filter(|&result| flow.is_rounded(result)) {
            let offset = if is_reader { self.passed_on(flow, node, result).max(own) } else { own };
            // A BatchNormalization takes its offset away.
            if offset > large && !flow.editor.is(node, Op::BatchNormalization) {
                self.0.insert(result, offset);
            }
        }
        (own > large || is_reader).then_some(Reason::Offset)
    }

    fn passed_on(&self, flow: &Flow, node: NodeKey, result: ValueKey) -> f64 {
        let size = |value: ValueKey| flow.bounds(value).typical.rms;
        let offset = |value: ValueKey| flow.noted(&self.0, value).unwrap_or(1.0);
        let mut varying = flow.feeders_of(node, result);
        varying.retain(|&value| flow.is_replaced(value) && flow.bounds(value).varies);
        let offsets = || varying.iter().map(|&value| offset(value));
        // A 16-bit float is worth one product. Its result may be swamped only if nothing in it cancels.
        let is_passing_product = flow.is_product(node) && !flow.format.is_half();
        if flow.editor.is(node, Op::Sub) && varying.len() == 2 && offsets().all(|offset| offset > 1.0) {
            0.0
        } else if flow.adds(node) {
            size(result) / varying.iter().map(|&term| size(term) / offset(term)).fold(0.0, f64::max)
        } else if flow.multiplies(node) || flow.editor.is(node, Op::Div) || is_passing_product {
            offsets().reduce(f64::min).unwrap_or(0.0)
        } else if flow.is_smooth(node) || !flow.editor[node].bodies.is_empty() {
            offsets().fold(0.0, f64::max)
        } else {
            0.0
        }
    }
}

fn own_offset(flow: &Flow, node: NodeKey) -> f64 {
    let Some(result) = flow.result(node) else { return 0.0 };
    if flow.editor.is(node, Op::BatchNormalization) {
        return trained_offset(flow, node).unwrap_or(result.work.offset);
    }
    if flow.format.is_half() || !flow.adds(node) {
        return result.work.offset;
    }
    // Under a mask that varies, float64 still tells logits apart. A 16-bit float leaves that to the Softmax's demand.
    let terms = flow.float_operands(node).map(|(_, term)| flow.bounds(term)).filter(|term| term.varies);
    let sizes = terms.map(|term| term.typical.rms).filter(|&size| size > 0.0).minmax().into_option();
    sizes.map_or(0.0, |(least, greatest)| greatest / least).max(result.work.offset)
}

/// How many times larger than its results the means are that a BatchNormalization takes away, channel by channel.
fn trained_offset(flow: &Flow, node: NodeKey) -> Option<f64> {
    // A weight that cannot be read has failed the bounds already.
    let read = |at: usize| {
        let weight = flow.editor.stored_floats(flow.operand(node, at)?)?.ok()?;
        weight.chunks().ok()?.next_chunk().ok()??.floats()
    };
    let epsilon = match flow.editor.attribute(node, "epsilon") {
        Some(&AttributeValue::Float(epsilon)) => epsilon.into(),
        _ => 1e-5,
    };
    let (mut means, mut results) = (0.0, 0.0);
    for (scale, bias, mean, variance) in izip!(read(1)?, read(2)?, read(3)?, read(4)?) {
        means += (scale * mean).powi(2) / (variance + epsilon);
        results += scale * scale + bias * bias;
    }
    Some((means / results).sqrt())
}

/// A large constant that differs by channel, and is no mask, is there to cancel a mean that the estimate lacks.
fn takes_offset_away(flow: &Flow, node: NodeKey) -> bool {
    let is_mean = |(_, term)| {
        let term = flow.bounds(term);
        let is_mask = term.range.hi == 0.0 || !flow.format.is_proved_to_fit(&term);
        !term.varies && term.range.lo < term.range.hi && !is_mask
    };
    flow.editor.is(node, Op::BatchNormalization)
        || (flow.adds(node) && flow.float_operands(node).any(is_mean))
}

/// Keeps the product with weights that the node reads, with the copies and biases between them.
fn keep_product_before(plan: &mut Plan, node: NodeKey) {
    let flow = plan.flow;
    let before = |node: NodeKey| {
        let varying = flow.float_operands(node).filter(|&(_, operand)| flow.bounds(operand).varies);
        varying.exactly_one().ok().map(|(_, operand)| flow.editor.producer(operand))
    };
    let mut path = Vec::new();
    let mut next = before(node).flatten();
    while let Some(node) = next {
        let Some(earlier) = before(node) else { return };
        path.push(node);
        if flow.sensitivity(node) == Some(Sensitivity::Product) {
            path.iter().for_each(|&node| plan.keep(node, Reason::Offset));
            return;
        }
        next = earlier.filter(|_| flow.editor.is(node, Traits::COPIES) || flow.is_heavy(node));
    }
}
