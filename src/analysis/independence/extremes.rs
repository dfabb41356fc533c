//! Whether padding can win a maximum or a minimum.

use super::{
    arithmetic::is_less,
    fill::{Fill, LOW, Sign},
    site::Site,
    state::{Region, State},
};
use crate::{infer::ValueId, ops::Op};
use std::cmp::Ordering;

/// How many nodes back the bounds of a value are traced.
const MAX_DEPTH: usize = 5;
const UNBOUNDED: Bounds = (f64::NEG_INFINITY, f64::INFINITY);

/// The least and the greatest number.
type Bounds = (f64, f64);

/// Whether the first operand's padding never wins against its real elements. `wanted` is how a winner compares,
/// and with `takes_first` a tie goes to the earlier one.
pub fn loses(site: &Site, (real, padding): (Fill, Fill), wanted: Ordering, takes_first: bool) -> bool {
    if !site.sizes.is_padding {
        return false;
    }
    let traced = traced(site).filter(|_| real.is_finite() && padding.is_finite());
    if wanted == Ordering::Greater {
        let is_below = (padding == Fill::ZERO && real.sign() != Sign::Any)
            || is_less(site, real, padding) == Some(false)
            || traced.is_some_and(|(real, padding)| padding.1 <= real.0);
        return (is_below && takes_first) || (real.is_ordinary() && site.drops(padding));
    }
    let is_above = is_less(site, padding, real) == Some(false)
        || traced.is_some_and(|(real, padding)| padding.0 >= real.1);
    if is_above && takes_first {
        return true;
    }
    let high = if let Fill::Exact(high) = padding { Some(high) } else { raised_by(site) };
    let Some(high) = high.filter(|&high| high >= -LOW && real.is_ordinary()) else { return false };
    if high.is_finite() {
        site.assume(format!("values stay below the {high:e} that masks the padding"));
    }
    true
}

/// Whether the first operand's padding is 0 by its bounds, as after a Relu of numbers that are never positive.
pub fn is_clamped_to_zero(site: &Site, padding: Fill) -> bool {
    site.sizes.is_padding && padding.is_finite() && traced(site).is_some_and(|(_, own)| own == (0.0, 0.0))
}

/// The constant that the first operand's producer adds to the padding.
fn raised_by(site: &Site) -> Option<f64> {
    let node = site.producer(0).filter(|_| site.places(0).len() == 1)?;
    let [Some(left), Some(right)] = site.inference[node].inputs[..] else { return None };
    match (site.inference.op(node), fill(site, left, true), fill(site, right, true)) {
        (Op::Add, data, Fill::Exact(by)) | (Op::Add, Fill::Exact(by), data) if data.is_ordinary() => Some(by),
        (Op::Sub, data, Fill::Exact(by)) if data.is_ordinary() => Some(-by),
        _ => None,
    }
}

/// The bounds of the first operand's real elements and of its padding.
fn traced(site: &Site) -> Option<(Bounds, Bounds)> {
    let value = site.input(0).filter(|_| site.places(0).len() == 1)?;
    Some((bounds(site, value, false, MAX_DEPTH), bounds(site, value, true, MAX_DEPTH)))
}

fn fill(site: &Site, value: ValueId, is_padded: bool) -> Fill {
    match (site.state_of)(value) {
        State::Separated(apart) if apart.places.len() == 1 => apart.fill(Region::Padded(is_padded.into())),
        State::Separated(apart) => apart.anywhere(),
        _ => Fill::Wild,
    }
}

fn bounds(site: &Site, value: ValueId, is_padded: bool, depth: usize) -> Bounds {
    let least = match fill(site, value, is_padded) {
        Fill::Exact(number) => return (number, number),
        fill if fill == Fill::BOOL => return (0.0, 1.0),
        fill if fill.sign() != Sign::Any => 0.0,
        _ => f64::NEG_INFINITY,
    };
    let computed = depth.checked_sub(1).and_then(|depth| computed(site, value, is_padded, depth));
    let (low, high) = computed.filter(|(low, high)| low <= high).unwrap_or(UNBOUNDED);
    (low.max(least), high)
}

fn computed(site: &Site, value: ValueId, is_padded: bool, depth: usize) -> Option<Bounds> {
    let inference = site.inference;
    // Integers wrap around.
    let node =
        inference.producer(value).filter(|_| inference[value].ty.dtype().is_some_and(|x| x.is_float()))?;
    let operand = |at: usize| Some(bounds(site, (*inference[node].inputs.get(at)?)?, is_padded, depth));
    let both = || operand(0).zip(operand(1)).filter(|_| inference[node].inputs.len() == 2);
    Some(match inference.op(node) {
        Op::Sigmoid | Op::HardSigmoid | Op::Softmax => (0.0, 1.0),
        Op::Tanh | Op::Erf | Op::Softsign | Op::Sin | Op::Cos | Op::LpNormalization => (-1.0, 1.0),
        Op::Identity => operand(0)?,
        Op::Neg => operand(0).map(|a| (-a.1, -a.0))?,
        Op::Relu => operand(0).map(|a| (a.0.max(0.0), a.1.max(0.0)))?,
        Op::Add => both().map(|(a, b)| (a.0 + b.0, a.1 + b.1))?,
        Op::Sub => both().map(|(a, b)| (a.0 - b.1, a.1 - b.0))?,
        Op::Min => both().map(|(a, b)| (a.0.min(b.0), a.1.min(b.1)))?,
        Op::Max => both().map(|(a, b)| (a.0.max(b.0), a.1.max(b.1)))?,
        Op::Mul => {
            let (a, b) = both()?;
            let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
            let corners = [times(a.0, b.0), times(a.0, b.1), times(a.1, b.0), times(a.1, b.1)];
            (corners.into_iter().reduce(f64::min)?, corners.into_iter().reduce(f64::max)?)
        }
        Op::Where => match operand(0)? {
            (1.0, 1.0) => operand(1)?,
            (0.0, 0.0) => operand(2)?,
            _ => return None,
        },
        _ => return None,
    })
}
