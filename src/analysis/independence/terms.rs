//! Whether the two sides of a sum have a term in common, so that they may cancel, as `x - x * hidden` does.

use super::{fill::Fill, site::Site, state::State};
use crate::{infer::ValueId, ops::Op};

const MAX_TERMS: usize = 12;

/// Only values with a state that `counts` are terms.
pub fn may_cancel(site: &Site, counts: fn(&State) -> bool) -> bool {
    let (Some(left), Some(right)) = (site.input(0), site.input(1)) else { return false };
    if !site.is([Op::Add, Op::Sub, Op::Sum]) {
        return false;
    }
    let theirs = terms(site, right, counts);
    terms(site, left, counts).iter().any(|term| theirs.contains(term))
}

/// Whether it holds other numbers than a mask or a constant does.
pub fn has_numbers(state: &State) -> bool {
    let is_flags = |fill: Fill| matches!(fill, Fill::Exact(_) | Fill::Between(..));
    state.apart().is_some_and(|apart| !is_flags(apart.anywhere()))
}

/// The value, and those that it is a weighted sum of.
fn terms(site: &Site, value: ValueId, counts: fn(&State) -> bool) -> Vec<ValueId> {
    let (inference, mut found) = (site.inference, vec![value]);
    for at in 0..MAX_TERMS {
        let Some(&term) = found.get(at) else { break };
        let Some(node) = inference.producer(term) else { continue };
        let operands = inference[node].inputs.iter().flatten().copied();
        let counted = operands.filter(|&operand| counts(&(site.state_of)(operand)));
        match inference.op(node) {
            Op::Add | Op::Sub | Op::Sum | Op::Neg | Op::Identity | Op::Cast | Op::Where => {
                found.extend(counted)
            }
            Op::Mul | Op::Div if counted.clone().count() == 1 => found.extend(counted),
            _ => {}
        }
    }
    found
}
