//! Going forward: channels of a weight that are too small for the narrow float, and are scaled up later.
//!
//! Trained models have many dead channels, whose loss costs nothing. So a faint channel counts only where
//! the factors after it come to so much that its rounding errors show.

use super::{flow::Flow, hazards::least_magnitude, plan::Plan, reason::Reason};
use crate::{
    ops::{Op, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::{HashMap, HashSet};

/// A slice that is so many times under the least normal number has lost three bits.
const FAINT: f64 = 8.0;
/// This brings the error of a subnormal float16 up to that of a number near 1.
const LARGE_GAIN: f64 = 8192.0;

#[derive(Clone, Copy)]
struct Faint {
    /// By how much the channel was enlarged so far.
    gain: f64,
    /// Whether rows were picked from a table, so that a product has no other channels to mix in.
    is_looked_up: bool,
}

/// Keeps the nodes from each faint weight to where it is scaled up, and gives those weights.
pub fn keep_faint(plan: &mut Plan) -> Vec<ValueKey> {
    let flow = plan.flow;
    let is_faint = |&value: &ValueKey| {
        flow.editor.is_stored(value) && flow.bounds(value).faintest_slice < flow.format.least / FAINT
    };
    let weights = flow.values.iter().copied().filter(is_faint);
    let mut faint: HashMap<_, _> =
        weights.map(|weight| (weight, Faint { gain: 1.0, is_looked_up: false })).collect();
    let mut scaled_up = Vec::new();
    for &node in &flow.nodes {
        for (at, operand) in flow.feeders(node).into_iter().enumerate() {
            let Some(channel) = flow.noted(&faint, operand) else { continue };
            let gain = channel.gain * gain_of(flow, node, at);
            if gain >= LARGE_GAIN {
                plan.keep(node, Reason::Vanishes);
                scaled_up.push(operand);
            } else if stays_faint(flow, node, at, channel, &faint) {
                let is_lookup =
                    flow.editor.is(node, [Op::Gather, Op::GatherND]) && !flow.bounds(operand).varies;
                for result in flow.float_results(node) {
                    let known = faint.entry(result).or_insert(Faint { gain, is_looked_up: false });
                    known.gain = known.gain.max(gain);
                    known.is_looked_up |= channel.is_looked_up || is_lookup;
                }
            }
        }
    }
    keep_makers(plan, scaled_up, &faint)
}

fn keep_makers(
    plan: &mut Plan,
    mut pending: Vec<ValueKey>,
    faint: &HashMap<ValueKey, Faint>,
) -> Vec<ValueKey> {
    let flow = plan.flow;
    let (mut seen, mut weights) = (HashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if flow.noted(faint, value).is_none() || !seen.insert(value) {
            continue;
        }
        match flow.maker(value) {
            Some(node) => {
                plan.keep(node, Reason::Vanishes);
                pending.extend(flow.feeders_of(node, value));
            }
            None => weights.push(value),
        }
    }
    weights
}

/// The greatest factor by which the node may enlarge a tiny channel of this operand.
fn gain_of(flow: &Flow, node: NodeKey, at: usize) -> f64 {
    let own = flow.result(node).and_then(|result| result.work.gain);
    let other = flow.operand(node, 1 - at.min(1)).map(|other| flow.bounds(other));
    match (flow.sensitivity(node), other) {
        (Some(Sensitivity::Normalizes), _) if at == 0 => own.unwrap_or(f64::INFINITY),
        (Some(Sensitivity::Divides), Some(divisor)) if at == 0 => least_magnitude(&divisor).recip(),
        (_, Some(factor)) if at < 2 && (flow.multiplies(node) || flow.is_product(node)) => {
            let is_inverse_norm = factor.envelope.is_some_and(|envelope| envelope.power < 0.0);
            if is_inverse_norm || !factor.varies { factor.range.magnitude() } else { factor.typical.rms }
        }
        _ => own.filter(|_| at == 0).unwrap_or(1.0),
    }
}

fn stays_faint(
    flow: &Flow,
    node: NodeKey,
    at: usize,
    channel: Faint,
    faint: &HashMap<ValueKey, Faint>,
) -> bool {
    let may_be_tiny = |(_, term)| {
        let bounds = flow.bounds(term);
        flow.noted(faint, term).is_some() || (!bounds.varies && bounds.typical.least < flow.format.least)
    };
    if flow.adds(node) {
        return flow.float_operands(node).all(may_be_tiny);
    }
    if flow.is_product(node) {
        let is_weight = flow.operand(node, at).is_some_and(|operand| !flow.bounds(operand).varies);
        return !flow.is_addend(node, at) && (is_weight || channel.is_looked_up);
    }
    if flow.sensitivity(node) == Some(Sensitivity::Normalizes) || flow.editor.is(node, Op::BatchNormalization)
    {
        // The second operand is the scale.
        return at < 2;
    }
    !flow.editor[node].bodies.is_empty() || (flow.is_smooth(node) && !flow.squares(node))
}
