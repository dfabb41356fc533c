//! Going backward: the nodes whose results a sensitive operator needs unrounded.
//!
//! A demand keeps every light node on its way. It ends at a heavy node whose results are small enough for
//! their rounding not to matter. Nothing is small enough where a size is decided.
//!
//! A root, a logarithm or a quotient also needs its operand right where that is *near zero*, or huge. A sum of
//! squares or of probabilities is so by nature, and a product that makes it stays too.

use super::{
    flow::Flow,
    hazards::{has_wild_divisor, least_magnitude},
    plan::Plan,
    reason::Reason,
};
use crate::{
    ops::{Op, Traits, bounds::Sensitivity},
    rewrite::editor::{NodeKey, ValueKey},
};
use foldhash::HashMap;

/// In float16, an angle of this size is off by about 0.01.
const LARGE_ANGLE: f64 = 40.0;
/// An exponent of this size is off by about 0.05.
const LARGE_EXPONENT: f64 = 200.0;
/// Smaller logits lose too little in a light node to matter.
const SMALL_LOGITS: f64 = 16.0;
const LARGE_FACTOR: f64 = 32.0;

#[derive(Clone, Copy)]
pub struct Demand {
    reason: Reason,
    /// The value may be rounded by a heavy node if its root mean square is under this.
    pub limit: f64,
    /// Whether any rounding may be magnified without bound, so that what is cheap to keep is kept too.
    is_singular: bool,
    /// Whether elements far from the usual size count as much as the others.
    pub is_near_zero: bool,
}

impl Demand {
    fn new(reason: Reason, limit: f64) -> Self {
        Self { reason, limit, is_singular: limit == 0.0, is_near_zero: false }
    }

    fn covers(self, other: Self) -> bool {
        self.limit <= 2.0 * other.limit
            && (self.is_singular || !other.is_singular)
            && (self.is_near_zero || !other.is_near_zero)
    }
}

/// Gives the strictest demand on each value.
pub fn keep_demanded(plan: &mut Plan, faint_weights: &[ValueKey]) -> HashMap<ValueKey, Demand> {
    let flow = plan.flow;
    let mut pending: Vec<_> =
        faint_weights.iter().map(|&weight| (weight, Demand::new(Reason::Vanishes, 0.0))).collect();
    for &node in &flow.nodes {
        for (at, operand) in flow.operands(node) {
            if let Some(demand) = demand_of(plan, node, at, operand) {
                if demand.reason == Reason::DecidesSize && plan.converts_operand(node, at) {
                    plan.keep(node, Reason::DecidesSize);
                }
                pending.push((operand, demand));
            }
        }
    }
    // The strictest are taken first, so that a value is seldom visited twice.
    pending.sort_by(|a, b| b.1.limit.total_cmp(&a.1.limit));
    let mut met = HashMap::<ValueKey, Demand>::default();
    while let Some((value, demand)) = pending.pop() {
        let is_met = met.get(&value).is_some_and(|earlier| earlier.covers(demand));
        if is_met || (demand.limit > 0.0 && !flow.is_replaced(value)) {
            continue;
        }
        let demand = met.get(&value).map_or(demand, |earlier| Demand {
            limit: demand.limit.min(earlier.limit),
            is_singular: demand.is_singular || earlier.is_singular,
            is_near_zero: demand.is_near_zero || earlier.is_near_zero,
            ..demand
        });
        met.insert(value, demand);
        let Some(node) = flow.maker(value) else { continue };
        let is_small = flow.bounds(value).typical.rms < demand.limit;
        let is_worth_rounding = flow.is_heavy(node)
            && !(demand.is_singular && flow.has_few_weights(node))
            && !(demand.is_near_zero && (!flow.has_signed_weights(node) || has_epsilon(flow, node)));
        if flow.editor.is(node, Traits::READS_SHAPE) || (is_small && is_worth_rounding) {
            continue;
        }
        plan.keep(node, demand.reason);
        pending.extend(
            flow.feeders_of(node, value).into_iter().map(|x| (x, passed_on(flow, node, value, x, demand))),
        );
    }
    met
}

fn demand_of(plan: &Plan, node: NodeKey, at: usize, operand: ValueKey) -> Option<Demand> {
    let (flow, bounds) = (plan.flow, plan.flow.bounds(operand));
    let exactly = |reason| Some(Demand::new(reason, 0.0));
    let counts_trips = flow.editor.is(node, Op::Loop) && at == 0;
    if flow.editor[node].operator.decides_shape(at) || counts_trips {
        // Widening keeps only the arithmetic on sizes, whose rounding the model may rely on.
        let is_from_data =
            flow.editor[operand].inferred.is_some_and(|id| flow.editor.inference[id].from_data);
        return exactly(Reason::DecidesSize).filter(|_| plan.rounds || !is_from_data);
    }
    if !flow.is_replaced(operand) {
        return None;
    }
    let kept = plan.kept.get(&node).copied();
    let needs_weights =
        |reason: Reason| reason == Reason::Asked || (flow.is_product(node) && reason.is_about_rounding());
    if let Some(reason) = kept.filter(|&reason| needs_weights(reason) && !bounds.varies) {
        return exactly(reason);
    }
    if !flow.is_rounded(operand) || !flow.editor[node].bodies.is_empty() {
        return None;
    }
    if let Some(unit) = unit_of(flow, node, at) {
        // From this size on, a rounding error is no near tie but a good part of a unit.
        let limit = if bounds.varies { unit * flow.format.exact_integers() / 4.0 } else { 0.0 };
        return Some(Demand { is_singular: false, ..Demand::new(Reason::Chooses, limit) });
    }
    let before_offset =
        (kept == Some(Reason::Offset) && bounds.varies).then(|| Demand::new(Reason::Offset, f64::INFINITY));
    if !flow.format.is_half() {
        return before_offset;
    }
    by_operator(plan, node, at, operand).or(before_offset)
}

/// The step in which the node counts an operand: 1 for a rounding, and a pixel for a grid from -1 to 1.
fn unit_of(flow: &Flow, node: NodeKey, at: usize) -> Option<f64> {
    if !(flow.editor.is(node, Op::GridSample) && at == 1) {
        return flow.rounds_to_integers(node).then_some(1.0);
    }
    let image = flow.editor.tensor(flow.operand(node, 0)?)?.shape.as_ref()?;
    Some(2.0 / image.iter().skip(2).filter_map(|size| size.as_int()).max()? as f64)
}

fn by_operator(plan: &Plan, node: NodeKey, at: usize, operand: ValueKey) -> Option<Demand> {
    let (flow, bounds) = (plan.flow, plan.flow.bounds(operand));
    let is_tame = least_magnitude(&bounds) >= flow.format.least;
    let (reason, limit) = match flow.sensitivity(node) {
        _ if plan.takes_either(node) && !flow.editor.is(node, Op::Cast) => return None,
        _ if flow.takes_half_scale(node) && plan.converted.contains_key(&node) => return None,
        None if bounds.varies => return None,
        None => (Reason::NoRule, 0.0),
        Some(Sensitivity::Chooses) if !bounds.varies => (Reason::Chooses, 0.0),
        Some(Sensitivity::Chooses) => (Reason::Chooses, f64::INFINITY),
        Some(Sensitivity::Steep) if !bounds.varies && !is_tame => (Reason::Steep, 0.0),
        Some(Sensitivity::Steep) => (Reason::Steep, f64::INFINITY),
        Some(Sensitivity::Divides) if at == 1 && has_wild_divisor(flow, node) => {
            (Reason::Steep, if bounds.varies { f64::INFINITY } else { 0.0 })
        }
        Some(Sensitivity::Cancels) => (Reason::Cancels, f64::INFINITY),
        Some(Sensitivity::Normalizes) => (Reason::Normalizes, f64::INFINITY),
        Some(Sensitivity::Periodic) => (Reason::Angle, LARGE_ANGLE),
        Some(Sensitivity::Exponential) => (Reason::Logits, LARGE_EXPONENT),
        Some(Sensitivity::Softmax) if bounds.typical.rms > SMALL_LOGITS => (Reason::Logits, LARGE_EXPONENT),
        Some(_) if bounds.varies && magnifies(flow, node, at) => (Reason::Magnified, f64::INFINITY),
        Some(_) => return None,
    };
    let crosses_zero = !bounds.likely.has_one_sign();
    let is_pole = flow.sensitivity(node) == Some(Sensitivity::Divides) && at == 1 && crosses_zero;
    // An angle may come from an input that is a time or a coordinate, and far from the estimate.
    let is_singular = is_pole || reason == Reason::Angle;
    let is_exponent = flow.editor.is(node, Op::Pow) && at == 1;
    let is_near_zero = reason == Reason::Steep && bounds.varies && !is_exponent && !flow.squares(node);
    Some(Demand { reason, limit, is_singular, is_near_zero })
}

fn has_epsilon(flow: &Flow, node: NodeKey) -> bool {
    let vanishes = |addend| flow.format.misfit(&flow.bounds(addend)) == Some(Reason::Vanishes);
    flow.float_operands(node).any(|(at, addend)| flow.is_addend(node, at) && vanishes(addend))
}

/// Whether the node's results are tiny or huge only where its operands are, and to the same power.
fn passes_extremes(flow: &Flow, node: NodeKey) -> bool {
    let is_signed = |(_, factor)| flow.bounds(factor).varies && !flow.bounds(factor).likely.has_one_sign();
    if flow.squares(node) || (flow.multiplies(node) && flow.float_operands(node).all(is_signed)) {
        return false;
    }
    if flow.is_product(node) {
        return !flow.has_signed_weights(node);
    }
    !flow.editor[node].bodies.is_empty()
        || (flow.is_smooth(node) && !flow.editor.is(node, [Op::Sigmoid, Op::HardSigmoid]))
}

/// A large constant factor is there because the operand is smaller than it seems, as after a cancellation.
fn magnifies(flow: &Flow, node: NodeKey, at: usize) -> bool {
    let constant = |at: usize| flow.operand(node, at).map(|x| flow.bounds(x)).filter(|bounds| !bounds.varies);
    match flow.editor.op(node) {
        Op::Mul => constant(1 - at.min(1)).is_some_and(|factor| factor.typical.peak >= LARGE_FACTOR),
        Op::Div => constant(1).is_some_and(|divisor| divisor.typical.least <= LARGE_FACTOR.recip()),
        _ => false,
    }
}

/// The error of a term or of a copied element counts as it is. That of any other operand counts in proportion.
fn passed_on(flow: &Flow, node: NodeKey, result: ValueKey, operand: ValueKey, demand: Demand) -> Demand {
    let editor = flow.editor;
    if !flow.bounds(operand).varies && (flow.is_product(node) || demand.is_near_zero) {
        return Demand::new(demand.reason, 0.0);
    }
    let demand = Demand { is_near_zero: demand.is_near_zero && passes_extremes(flow, node), ..demand };
    // No rounding to integers is worth more than one product.
    if demand.reason == Reason::Chooses && demand.limit > 0.0 && flow.is_product(node) {
        return Demand { limit: f64::INFINITY, ..demand };
    }
    let is_term = editor
        .is(node, [Op::Add, Op::Sub, Op::Sum, Op::Where, Op::Min, Op::Max, Op::Clip, Op::Pad])
        || editor.is(node, Traits::COPIES)
        || !editor[node].bodies.is_empty();
    if is_term || demand.limit == 0.0 || demand.limit.is_infinite() {
        return demand;
    }
    let share = flow.bounds(operand).typical.rms / flow.bounds(result).typical.rms;
    // A share of 0 or NaN comes from a tensor of zeros or of infinities, which rounding leaves as they are.
    Demand { limit: if share > 0.0 { demand.limit * share } else { f64::INFINITY }, ..demand }
}
