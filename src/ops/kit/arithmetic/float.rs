//! Float elements. A size is followed through floats only while the arithmetic is exact.
//!
//! An exact [`Ratio`] has a power of two as its denominator and a numerator that the float's
//! mantissa holds. One division may leave that: a correctly rounded quotient of two such numbers
//! never crosses an integer, so its floor and ceiling are still right.

use super::Binary;
use crate::{ops::prelude::*, tensor::Ratio};

/// The greatest denominator of a constant that counts as exact. Others, such as 0.1, make every result inexact.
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
        // Through a float64, an integer of more than 53 bits would be rounded twice.
        let quotient =
            if (dtype, b) == (DType::Float32, 1) { f64::from(a as f32) } else { a as f64 / b as f64 };
        return computed(quotient, dtype);
    }
    let limit = dtype.exact_integers()?;
    let is_representable =
        Cond::all([numerator.at_most(limit), numerator.at_least(-limit), denominator.at_most(limit)]);
    let is_representable = match dtype {
        DType::Float64 => node.assume(is_representable, "sizes are exact as float64"),
        DType::Float32 => node.assume(is_representable, "sizes are exact as float32"),
        _ => node.proves(is_representable),
    };
    let exact = denominator.as_int().is_some_and(|value| value.count_ones() == 1);
    is_representable.then_some(Element::Ratio(Ratio { numerator, denominator, exact }))
}

/// `a <operation> b` for float elements. `None` if the result is not certain.
pub fn binary(node: &Node, operation: Binary, a: Element, b: Element, dtype: DType) -> Option<Element> {
    if let (Element::Float(x), Element::Float(y)) = (a, b) {
        return constant(operation, x, y, dtype);
    }
    let has_minus_zero = [a, b].contains(&Element::Float(-0.0));
    let ((a, a_denominator), (b, b_denominator)) = (exact(a)?, exact(b)?);
    let common_denominator = a_denominator.max(b_denominator);
    let (left, right) =
        (a * common_denominator.floor_div(a_denominator), b * common_denominator.floor_div(b_denominator));
    if let Some(cond) = operation.compare(left, right) {
        return Some(Element::Int(node.bit(cond)));
    }
    // A zero has a sign, which a ratio cannot hold.
    let is_signed_zero = matches!(operation, Binary::Mul | Binary::Div)
        && (a == Size::ZERO || b == Size::ZERO)
        && (has_minus_zero || !node.proves(a.at_least(0).and(b.at_least(0))));
    if is_signed_zero || (has_minus_zero && matches!(operation, Binary::Sub | Binary::Min | Binary::Max)) {
        return None;
    }
    let (numerator, denominator) = match operation {
        Binary::Add => (left + right, common_denominator),
        Binary::Sub => (left - right, common_denominator),
        Binary::Min => (left.min(right), common_denominator),
        Binary::Max => (left.max(right), common_denominator),
        Binary::Mul => (a * b, a_denominator * b_denominator),
        Binary::Div if node.proves(right.at_least(1)) => (left, right),
        Binary::Div if node.proves(right.less_than(0)) => (-left, -right),
        Binary::Mod if node.proves(right.at_least(1)) => (left.modulo(right), common_denominator),
        Binary::Fmod if node.proves(left.at_least(0).and(right.at_least(1))) => {
            (left.modulo(right), common_denominator)
        }
        Binary::Pow if (b, b_denominator) == (Size::Int(2), Size::ONE) => {
            (a * a, a_denominator * a_denominator)
        }
        _ => return None,
    };
    ratio(node, node.simplify(numerator), denominator, dtype)
}

/// The result of an operation whose true value is `value`. Runtimes compute narrower floats in
/// float32 and may not round between two nodes, so those count only if there is nothing to round.
pub fn computed(value: f64, dtype: DType) -> Option<Element> {
    let is_wide = matches!(dtype, DType::Float32 | DType::Float64);
    dtype
        .round(value)
        .filter(|&rounded| !rounded.is_nan() && (is_wide || rounded == value))
        .map(Element::Float)
}

/// A reduction of at least one element, if the order in which a runtime takes them cannot matter.
pub fn reduced(node: &Node, operation: Binary, elements: &[Element], dtype: DType) -> Option<Element> {
    let (&first, rest) = elements.split_first()?;
    // A sum of -0 alone is 0 or -0, by where the kernel starts.
    if operation == Binary::Add && elements.iter().all(|&element| element == Element::Float(-0.0)) {
        return None;
    }
    if rest.is_empty() || matches!(operation, Binary::Min | Binary::Max) {
        return rest.iter().try_fold(first, |a, &b| binary(node, operation, a, b, dtype));
    }
    // No sum or product of some of these is greater than that of all, so none is rounded unless that is.
    let least = i64::from(operation == Binary::Mul);
    let whole = |&element: &Element| {
        exact(element)
            .filter(|&(value, denominator)| denominator == Size::ONE && node.proves(value.at_least(least)))
    };
    let wholes = elements.iter().map(|element| Some(whole(element)?.0));
    let total: Size = if operation == Binary::Mul { wholes.product::<Option<_>>() } else { wholes.sum() }?;
    let is_rounded = total.as_int() > dtype.exact_integers();
    if is_rounded { None } else { ratio(node, node.simplify(total), Size::ONE, dtype) }
}

/// [`binary`] for two constants.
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
        // Runtimes differ in which of 0 and -0 they take.
        Binary::Min | Binary::Max if x == y && x.to_bits() != y.to_bits() => return None,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::Fmod => x % y,
        // Libraries round powers differently, unless there is nothing to round.
        Binary::Pow if x.powf(y).fract() == 0.0 && x.powf(y).abs() < 1e6 => x.powf(y),
        _ => return None,
    };
    computed(value, dtype)
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
}

impl Rounding {
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
            Self::TowardZero => value.trunc(),
        }
    }
}

/// The integer that a float rounds to.
pub fn rounded(node: &Node, element: Element, rounding: Rounding) -> Option<Size> {
    Some(match (element, rounding) {
        (Element::Float(value), _) => {
            let whole = rounding.apply(value);
            if whole.abs() < 2f64.powi(63) { Size::Int(whole as i64) } else { return None }
        }
        (Element::Ratio(x), Rounding::Down) => x.numerator.floor_div(x.denominator),
        (Element::Ratio(x), Rounding::Up) => x.numerator.ceil_div(x.denominator),
        (Element::Ratio(x), Rounding::TowardZero) => node.simplify(x.numerator.truncating_div(x.denominator)),
        (Element::Int(_), _) => return None,
    })
}
