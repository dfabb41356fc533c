//! Float elements. A size is followed through floats only while the arithmetic is exact.
//!
//! An exact [`Ratio`] has a power of two as its denominator and a numerator that the float's
//! mantissa holds. One division may leave that: a correctly rounded quotient of two such numbers
//! never crosses an integer, so its floor and ceiling are still right.

use super::Binary;
use crate::{ops::prelude::*, tensor::Ratio};

/// A constant joins in only if it is this simple. Others, such as 0.1, make every result inexact.
const MAX_DENOMINATOR: i64 = 1 << 10;

/// A float constant as a fraction in lowest terms.
pub fn fraction(value: f64) -> Option<(i64, i64)> {
    let scaled = |shift: i32| (value * 2f64.powi(shift), 1i64 << shift);
    let (numerator, denominator) = (0..=40).map(scaled).find(|(numerator, _)| numerator.fract() == 0.0)?;
    (numerator.abs() < 2f64.powi(53)).then_some((numerator as i64, denominator))
}

/// The numerator and denominator of an element that is exactly their quotient.
pub fn exact(element: Element) -> Option<(Size, Size)> {
    match element {
        Element::Float(value) => fraction(value)
            .filter(|&(_, denominator)| denominator <= MAX_DENOMINATOR)
            .map(|(a, b)| (a.into(), b.into())),
        Element::Ratio(ratio) => ratio.exact.then_some((ratio.numerator, ratio.denominator)),
        Element::Int(size) => size.is_known().then_some((size, Size::ONE)),
    }
}

/// The float nearest to `numerator / denominator`, which has a positive denominator.
pub fn ratio(node: &Node, numerator: Size, denominator: Size, dtype: DType) -> Option<Element> {
    let (numerator, denominator) = match numerator.exact_div(denominator) {
        Some(quotient) => (quotient, Size::ONE),
        None => (numerator, denominator),
    };
    if let (Size::Int(a), Size::Int(b)) = (numerator, denominator) {
        return dtype.round(a as f64 / b as f64).map(Element::Float);
    }
    let limit = dtype.exact_integers()?;
    let is_held =
        Cond::all([numerator.at_most(limit), numerator.at_least(-limit), denominator.at_most(limit)]);
    let is_held = match dtype {
        DType::Float64 => node.assume(is_held, "sizes are exact as float64"),
        DType::Float32 => node.assume(is_held, "sizes are exact as float32"),
        _ => node.proves(is_held),
    };
    let exact = denominator.as_int().is_some_and(|value| value.count_ones() == 1);
    is_held.then(|| Element::Ratio(Ratio { numerator, denominator, exact }.into()))
}

pub fn binary(node: &Node, operation: Binary, a: Element, b: Element, dtype: DType) -> Option<Element> {
    if let (Element::Float(x), Element::Float(y)) = (a, b) {
        return constant(operation, x, y, dtype);
    }
    let ((a, over_a), (b, over_b)) = (exact(a)?, exact(b)?);
    let over = over_a.max(over_b);
    let (left, right) = (a * over.floor_div(over_a), b * over.floor_div(over_b));
    if let Some(cond) = operation.compare(left, right) {
        return Some(Element::Int(node.bit(cond)));
    }
    let (numerator, denominator) = match operation {
        Binary::Add => (left + right, over),
        Binary::Sub => (left - right, over),
        Binary::Min => (left.min(right), over),
        Binary::Max => (left.max(right), over),
        Binary::Mul => (a * b, over_a * over_b),
        Binary::Div if node.proves(right.at_least(1)) => (left, right),
        Binary::Div if node.proves(right.less_than(0)) => (-left, -right),
        Binary::Mod if node.proves(right.at_least(1)) => (left.modulo(right), over),
        Binary::Fmod if node.proves(left.at_least(0).and(right.at_least(1))) => (left.modulo(right), over),
        Binary::Pow if (b, over_b) == (Size::Int(2), Size::ONE) => (a * a, over_a * over_a),
        _ => return None,
    };
    ratio(node, node.simplify(numerator), denominator, dtype)
}

fn constant(operation: Binary, x: f64, y: f64, dtype: DType) -> Option<Element> {
    let order = x.partial_cmp(&y)?;
    if let Some(cond) = operation.compare(Size::Int(order as i64), Size::ZERO) {
        return Some(Element::Int(cond.select(1, 0)));
    }
    let value = match operation {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x * y,
        Binary::Div => x / y,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::Fmod => x % y,
        // Libraries round powers differently, unless there is nothing to round.
        Binary::Pow => Some(x.powf(y)).filter(|power| power.fract() == 0.0 && power.abs() < 1e6)?,
        _ => return None,
    };
    dtype.round(value).map(Element::Float)
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
}

/// The integer that a float rounds to.
pub fn rounded(node: &Node, element: Element, rounding: Rounding) -> Option<Size> {
    Some(match (element, rounding) {
        (Element::Float(value), _) => {
            let whole = [value.floor(), value.ceil(), value.trunc()][rounding as usize];
            (whole.abs() < 2f64.powi(63)).then_some(Size::Int(whole as i64))?
        }
        (Element::Ratio(x), Rounding::Down) => x.numerator.floor_div(x.denominator),
        (Element::Ratio(x), Rounding::Up) => x.numerator.ceil_div(x.denominator),
        (Element::Ratio(x), Rounding::TowardZero) => node.simplify(x.numerator.truncating_div(x.denominator)),
        (Element::Int(_), _) => return None,
    })
}
