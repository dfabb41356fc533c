//! The fill of an elementwise operator's result.

use super::{
    fill::{Fill, LARGE, LOW, SCALED_LOW, Sign},
    site::Site,
    state::Separated,
    terms,
};
use crate::{ops::Op, symbolic::Size, tensor::DType};

/// `operand` gives each operand's fill in one region.
pub fn elementwise(site: &Site, operand: &dyn Fn(usize) -> Fill) -> Fill {
    let all = || site.present().map(operand);
    let (a, b) = (operand(0), operand(1));
    let is_twice = site.input(0) == site.input(1);
    if site.is([Op::Max, Op::Relu, Op::Clip]) {
        // A maximum drops a lowered score only under the assumption that this notes.
        for lowered in all().filter(|fill| matches!(fill, Fill::Low(_))) {
            site.drops(lowered);
        }
    }
    let counted = scaled_count(site, a, b);
    let fill = match site.op {
        Op::Cast | Op::CastLike => a,
        Op::Add | Op::Sum => all().reduce(add).unwrap_or(Fill::Wild),
        Op::Sub if is_twice && a.is_finite() => Fill::ZERO,
        Op::Sub => add(a, negate(b)),
        Op::Mul if is_twice => power(a, Fill::Exact(2.0)),
        Op::Mul | Op::Div if counted.is_some() => counted.unwrap_or(Fill::Wild),
        Op::Mul => multiply(a, b),
        // A weight that is 0 would spoil the real results too.
        Op::Div if b.is_free() && !site.is_from_data(1) => multiply(a, b),
        Op::Div => divide(a, b),
        Op::Pow => power(a, b),
        Op::Max => all().reduce(greater).unwrap_or(Fill::Wild),
        Op::Min => all().reduce(lesser).unwrap_or(Fill::Wild),
        Op::Clip => {
            let bound = |at, name| site.has(at).then(|| operand(at)).or(site.float(name).map(Fill::exact));
            let raised = bound(1, "min").map_or(a, |least| greater(a, least));
            bound(2, "max").map_or(raised, |most| lesser(raised, most))
        }
        Op::Where => match a.truth() {
            Some(true) => branch(site, 1, b),
            Some(false) => branch(site, 2, operand(2)),
            None if site.replaces_nan() && b.is_ordinary() && site.is_softmax(2) => Fill::UNSURE,
            None => b.or(operand(2)),
        },
        Op::And | Op::Or => {
            let decisive = Some(site.op == Op::Or);
            let is_decided = a.truth() == decisive || b.truth() == decisive;
            Fill::of_truth(if is_decided { decisive } else { a.truth().and(b.truth()) })
        }
        Op::Xor => Fill::of_truth(a.truth().zip(b.truth()).map(|(a, b)| a != b)),
        Op::Not => Fill::of_truth(a.truth().map(|truth| !truth)),
        Op::Less => Fill::of_truth(is_less(site, a, b)),
        Op::Greater => Fill::of_truth(is_less(site, b, a)),
        Op::LessOrEqual => Fill::of_truth(is_less(site, b, a).map(|truth| !truth)),
        Op::GreaterOrEqual => Fill::of_truth(is_less(site, a, b).map(|truth| !truth)),
        Op::Equal => Fill::of_truth(match (is_less(site, a, b), is_less(site, b, a)) {
            (Some(true), _) | (_, Some(true)) => Some(false),
            (Some(false), Some(false)) => Some(true),
            _ => None,
        }),
        Op::IsNaN | Op::IsInf => Fill::of_truth(a.is_finite().then_some(false)),
        Op::PRelu if b.is_ordinary() => through_zero(a, Sign::Any),
        _ if site.present().count() == 1 => unary(site, a),
        _ => Fill::Wild,
    };
    let has_padding = site.sizes.is_padding && site.present().any(|at| !site.places(at).is_empty());
    let may_cancel = has_padding && a.is_free() && b.is_free() && terms::may_cancel(site, terms::has_numbers);
    if may_cancel && fill == Fill::FREE { Fill::UNSURE } else { fill }.stored_as(site.result_dtype())
}

/// Padding that a Where fills from the real positions, as with their mean, has no numbers of its own.
fn branch(site: &Site, at: usize, fill: Fill) -> Fill {
    let is_repeated = site.sizes.is_padding && site.places(at).is_empty() && !site.places(0).is_empty();
    if fill.is_free() && is_repeated && site.is_from_data(at) { Fill::Unsure(fill.sign()) } else { fill }
}

/// Integers times or divided by a stride, as in the length that a convolution leaves.
fn scaled_count(site: &Site, count: Fill, stride: Fill) -> Option<Fill> {
    let (Fill::Between(least, greatest), Fill::Exact(by @ 1.0..1000.0)) = (count, stride) else {
        return None;
    };
    let by = site.result_dtype().is_some_and(DType::is_integer).then_some(Size::Int(by as i64))?;
    match site.op {
        Op::Mul => Some(Fill::between(least * by, greatest * by)),
        Op::Div if site.sizes.proves(least.at_least(0)) => {
            Some(Fill::between(least.floor_div(by), greatest.floor_div(by)))
        }
        _ => None,
    }
}

fn unary(site: &Site, a: Fill) -> Fill {
    match (site.op, a) {
        (Op::Neg, _) => negate(a),
        (Op::Abs, Fill::Exact(value)) => Fill::Exact(value.abs()),
        (Op::Abs, _) => a.mapped(a.sign().min(Sign::NonNegative)),
        (Op::Relu, _) => greater(a, Fill::ZERO),
        (Op::Sqrt, _) => power(a, Fill::Exact(0.5)),
        (Op::Reciprocal, _) => divide(Fill::ONE, a),
        (Op::Log, Fill::Exact(value)) => Fill::exact(value.ln()),
        (Op::Log, _) if is_at_least_one(site) => a.mapped(Sign::NonNegative),
        (Op::Log, _) if a.sign() == Sign::Positive => a.mapped(Sign::Any),
        (Op::Exp | Op::Cos, _) if a == Fill::ZERO => Fill::ONE,
        (Op::Sigmoid, _) if a == Fill::ZERO => Fill::Exact(0.5),
        (Op::Exp | Op::Sigmoid, _) if site.drops(a) => Fill::ZERO,
        (Op::Exp | Op::Sigmoid, Fill::MaybeLow(_)) => Fill::Unsure(Sign::NonNegative),
        (Op::Exp | Op::Sigmoid | Op::Softplus, _) => a.mapped(Sign::Positive),
        (Op::HardSigmoid, _) => a.mapped(Sign::NonNegative),
        (Op::Sin | Op::Cos, Fill::Between(..) | Fill::Unsure(_)) => Fill::FREE,
        (Op::Cos | Op::Cosh | Op::Shrink | Op::ThresholdedRelu | Op::BitwiseNot, _) => a.mapped(Sign::Any),
        (Op::Floor | Op::Ceil | Op::Round, _) if a.bounds().is_some() => a,
        (Op::Floor | Op::Ceil | Op::Round | Op::Sign, Fill::Free(_)) => Fill::UNSURE,
        (Op::Floor | Op::Ceil | Op::Round | Op::Sign | Op::Tanh | Op::Erf | Op::Softsign | Op::Atan, _)
        | (Op::Gelu | Op::MsGelu | Op::QuickGelu | Op::Swish | Op::HardSwish | Op::Mish | Op::LeakyRelu, _)
        | (Op::Elu | Op::Selu | Op::Celu | Op::Sin | Op::Sinh | Op::Asinh | Op::Expm1, _) => {
            through_zero(a, a.sign().max(Sign::NonNegative).max(sign_after(site.op)))
        }
        _ => Fill::Wild,
    }
}

/// Whether the operand is `1 + x` for an `x` that is never negative, as in `log1p(relu(..))`.
fn is_at_least_one(site: &Site) -> bool {
    let sum = site.producer(0).filter(|&node| site.inference.is(node, Op::Add));
    let Some(&[Some(left), Some(right)]) = sum.map(|node| &site.inference[node].inputs[..]) else {
        return false;
    };
    let [a, b] =
        [left, right].map(|term| (site.state_of)(term).apart().map_or(Fill::Wild, Separated::anywhere));
    (a == Fill::ONE && b.sign() != Sign::Any) || (b == Fill::ONE && a.sign() != Sign::Any)
}

/// The best that a function through 0 keeps of its operand's sign.
fn sign_after(op: Op) -> Sign {
    if matches!(op, Op::Sin | Op::Selu) { Sign::Any } else { Sign::NonNegative }
}

/// The result of a function that gives 0 for 0.
pub fn through_zero(a: Fill, sign: Sign) -> Fill {
    if a == Fill::ZERO { a } else { a.mapped(sign) }
}

fn negate(a: Fill) -> Fill {
    match a {
        Fill::Exact(value) => Fill::Exact(-value),
        Fill::Between(least, greatest) => Fill::between(-greatest, -least),
        _ => a.mapped(Sign::Any),
    }
}

pub fn add(a: Fill, b: Fill) -> Fill {
    match (a, b) {
        (Fill::Exact(a), Fill::Exact(b)) => return Fill::exact(a + b),
        (Fill::Wild, _) | (_, Fill::Wild) => return Fill::Wild,
        (Fill::Exact(_), _) => return add(b, a),
        _ if b == Fill::ZERO => return a,
        _ => {}
    }
    if let (Some(a), Some(b), None) = (a.bounds(), b.bounds(), b.low()) {
        return Fill::between(a.0 + b.0, a.1 + b.1);
    }
    // Raising the real scores masks the others too.
    let is_high = |fill: Fill| match fill {
        Fill::Between(_, Size::Int(most)) => most as f64 >= -LOW && a.lowest().or(b.lowest()).is_some(),
        Fill::Exact(value) => value >= -LOW,
        _ => false,
    };
    if is_high(a) || is_high(b) {
        return Fill::Wild;
    }
    // Two masks together may overflow.
    if let Some(low) = a.low().into_iter().chain(b.low()).reduce(|a, b| a + b) {
        return Fill::Low(low);
    }
    if let Some(lowest) = a.lowest().into_iter().chain(b.lowest()).reduce(f64::min) {
        return Fill::MaybeLow(lowest);
    }
    let (best, worst) = (a.sign().min(b.sign()), a.sign().max(b.sign()));
    let sign = if worst == Sign::Any { worst } else { best };
    let is_large = matches!(b, Fill::Exact(value) if value.abs() >= LARGE);
    if (a.is_free() || b.is_free()) && !is_large { Fill::Free(sign) } else { Fill::Unsure(sign) }
}

pub fn multiply(a: Fill, b: Fill) -> Fill {
    let sign = a.sign().max(b.sign());
    match (a, b) {
        (Fill::Exact(a), Fill::Exact(b)) => Fill::exact(a * b),
        (Fill::Exact(_), _) => multiply(b, a),
        _ if b == Fill::ONE => a,
        _ if b == Fill::ZERO && a.is_finite() => b,
        (Fill::Low(low), Fill::Exact(by)) if by.is_finite() && low * by <= SCALED_LOW => Fill::Low(low * by),
        (Fill::Low(low) | Fill::MaybeLow(low), Fill::Exact(by)) if by > 0.0 && by.is_finite() => {
            Fill::MaybeLow(low * by)
        }
        (Fill::Low(low) | Fill::MaybeLow(low), flags) | (flags, Fill::Low(low) | Fill::MaybeLow(low))
            if flags == Fill::BOOL && low.is_finite() =>
        {
            Fill::MaybeLow(low)
        }
        _ if !a.is_ordinary() || !b.is_finite() => Fill::Wild,
        (_, Fill::Exact(by)) if by <= -LARGE && a.sign() != Sign::Any => Fill::MaybeLow(by),
        _ if !b.is_ordinary() => Fill::Wild,
        (Fill::Free(_), Fill::Free(_) | Fill::Exact(_)) => Fill::Free(sign),
        (_, Fill::Exact(by)) if by.abs() >= -LOW => Fill::Wild,
        _ if a == Fill::BOOL && b == Fill::BOOL => a,
        _ if (a.is_free() && b.sign() == Sign::Positive) || (b.is_free() && a.sign() == Sign::Positive) => {
            Fill::Free(sign)
        }
        _ => Fill::Unsure(sign),
    }
}

fn divide(a: Fill, b: Fill) -> Fill {
    match (a, b) {
        // The sign of a zero is not followed.
        _ if b == Fill::ZERO => Fill::Wild,
        (Fill::Exact(a), Fill::Exact(b)) => Fill::exact(a / b),
        (_, Fill::Exact(by)) => multiply(a, Fill::Exact(1.0 / by)),
        _ if b.sign() == Sign::Positive => multiply(a, b.mapped(Sign::Positive)),
        _ => Fill::Wild,
    }
}

fn power(base: Fill, exponent: Fill) -> Fill {
    match (base, exponent) {
        (Fill::Exact(base), Fill::Exact(exponent)) => Fill::exact(base.powf(exponent)),
        _ if exponent == Fill::ZERO => Fill::ONE,
        _ if base.sign() == Sign::Positive && exponent.is_ordinary() => base.mapped(Sign::Positive),
        (_, Fill::Exact(by)) if by > 0.0 && (by % 2.0 == 0.0 || base.sign() == Sign::NonNegative) => {
            base.mapped(Sign::NonNegative)
        }
        (_, Fill::Exact(by)) if by > 0.0 && by.fract() == 0.0 => base.mapped(Sign::Any),
        _ => Fill::Wild,
    }
}

fn greater(a: Fill, b: Fill) -> Fill {
    match (a, b) {
        (Fill::Exact(a), Fill::Exact(b)) => Fill::Exact(a.max(b)),
        (Fill::Wild, _) | (_, Fill::Wild) => Fill::Wild,
        (Fill::Exact(_), _) => greater(b, a),
        _ if a.low().is_some() && b.low().is_some() => a.or(b),
        (Fill::MaybeLow(_), _) if b.low().is_some() => a.or(b),
        _ if b.low().is_some() => a,
        _ if a.low().is_some() => b,
        _ => match (a.bounds(), b.bounds()) {
            (Some(a), Some(b)) => Fill::between(a.0.max(b.0), a.1.max(b.1)),
            _ => clamped(a, b, a.sign().min(b.sign())),
        },
    }
}

fn lesser(a: Fill, b: Fill) -> Fill {
    match (a, b) {
        (Fill::Exact(a), Fill::Exact(b)) => Fill::Exact(a.min(b)),
        (Fill::Wild, _) | (_, Fill::Wild) => Fill::Wild,
        (Fill::Exact(_), _) => lesser(b, a),
        (_, Fill::Exact(most)) if most >= -LOW && a.bounds().is_none() => a,
        _ if a.lowest().is_some() || b.lowest().is_some() => add(a, b),
        _ => match (a.bounds(), b.bounds()) {
            (Some(a), Some(b)) => Fill::between(a.0.min(b.0), a.1.min(b.1)),
            _ => clamped(a, b, a.sign().max(b.sign())),
        },
    }
}

/// A bound leaves numbers free only if it cannot be what all of them become.
fn clamped(a: Fill, b: Fill, sign: Sign) -> Fill {
    let leaves_room = b.is_free() || matches!(b, Fill::Exact(bound) if a == Fill::FREE || bound > 0.0);
    if !a.is_ordinary() || !b.is_ordinary() {
        Fill::Wild
    } else if a.is_free() && leaves_room {
        Fill::Free(sign)
    } else {
        Fill::Unsure(sign)
    }
}

/// Whether `a < b` for all elements, or for none.
pub fn is_less(site: &Site, a: Fill, b: Fill) -> Option<bool> {
    if let (Fill::Exact(a), Fill::Exact(b)) = (a, b) {
        return Some(a < b);
    }
    let (a, b): ((Size, Size), (Size, Size)) = (a.bounds()?, b.bounds()?);
    if site.sizes.proves(a.1.less_than(b.0)) {
        return Some(true);
    }
    site.sizes.proves(a.0.at_least(b.1)).then_some(false)
}
