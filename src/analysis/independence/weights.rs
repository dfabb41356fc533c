//! What follows from a value's being made by a layer whose weights are not special.

use super::{fill::Fill, leak::Form, site::Site, state::State};
use crate::{
    infer::ValueId,
    ops::{Op, Traits},
};

const MAX_STEPS_TO_LAYER: usize = 6;

/// Their second operand has the weights.
const LAYERS: [Op; 6] =
    [Op::MatMul, Op::Gemm, Op::Conv, Op::MatMulInteger, Op::MatMulNBits, Op::DynamicQuantizeMatMul];

/// Whether the node adds a branch that is not followed to a value that leaks, as a residual connection does.
/// Only special weights at the end of that branch could cancel the dependence.
pub fn skips_the_unknown(site: &Site) -> bool {
    if !site.is([Op::Add, Op::SkipLayerNormalization, Op::SkipSimplifiedLayerNormalization]) {
        return false;
    }
    let skips = |(leaking, branch): (usize, usize)| {
        let weights = |at| last_weights(site, site.input(at)?);
        matches!(site.state(leaking), Some(State::Leaks(leak)) if leak.form == Form::Entangled)
            && weights(branch).is_some_and(|own| weights(leaking) != Some(own))
    };
    [(0, 1), (1, 0)].into_iter().any(skips) && site.present().skip(2).all(|at| site.apart(at).is_some())
}

/// The weights of the layer that gives this value, but for a bias, a scale or another shape.
fn last_weights(site: &Site, mut value: ValueId) -> Option<ValueId> {
    let inference = site.inference;
    for _ in 0..MAX_STEPS_TO_LAYER {
        let node = inference.producer(value)?;
        let operands = inference[node].inputs.iter().flatten().copied();
        if inference.is(node, LAYERS) {
            return inference[node].inputs.get(1)?.filter(|&weights| !inference[weights].from_data);
        }
        let mut data = operands.filter(|&operand| inference[operand].from_data);
        value = data.next()?;
        let only_moves =
            inference.is(node, Traits::RESHAPES) || inference.is(node, [Op::Transpose, Op::Cast]);
        if !(only_moves
            || inference.is(node, Op::Mul)
            || inference.is(node, Op::Add) && data.next().is_none())
        {
            return None;
        }
    }
    None
}

/// Whether the first operand surely has numbers on both sides of the padding's constant.
/// That nothing is known of its sign does not show that.
pub fn is_unbounded(site: &Site, padding: Fill) -> bool {
    let (inference, mut value) = (site.inference, site.input(0));
    for _ in 0..MAX_STEPS_TO_LAYER {
        let Some(own) = value else { return false };
        let Some(node) = inference.producer(own) else { return true };
        let is_signed = padding == Fill::ZERO && inference.is(node, [Op::Tanh, Op::RNN, Op::GRU, Op::LSTM]);
        if is_signed || inference.is(node, LAYERS) || inference.is(node, [Op::LayerNormalization, Op::Gather])
        {
            return true;
        }
        let keeps = [Op::Mul, Op::Add, Op::Where, Op::Transpose, Op::Cast];
        if !inference.is(node, keeps) && !inference.is(node, Traits::RESHAPES) {
            return false;
        }
        let is_free =
            |&operand: &ValueId| (site.state_of)(operand).apart().is_some_and(|x| x.real() == Fill::FREE);
        value = inference[node]
            .inputs
            .iter()
            .flatten()
            .copied()
            .filter(|&x| inference[x].from_data)
            .find(is_free);
    }
    false
}
