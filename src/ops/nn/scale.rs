//! `floor(size * scale)` for a float scale, as an integer formula.
//!
//! The specification floors the exact product of the size and the stored float, so 10 * 0.7f is 6.
//! ONNX Runtime rounds the product to float32 first and gets 7. A scale such as 0.6f lies just above
//! its fraction, and there both give `3*size // 5` until the size is large enough to feel the gap.

use crate::ops::prelude::*;

/// Up to here float32 holds every integer.
const EXACT: i64 = 1 << 24;
/// Up to this `size * p`, the errors in the scale and in the product stay below `1 / q` together.
const NEARLY_EXACT: i64 = 1 << 22;
const MAX_DENOMINATOR: i64 = 1024;
const WHY: &str = "a resized axis is short enough for float32 arithmetic to be exact";

pub struct Scaled {
    pub size: Size,
    /// Whether float32 arithmetic can give one more.
    pub rounding_matters: bool,
}

impl From<Size> for Scaled {
    fn from(size: Size) -> Self {
        Self { size, rounding_matters: false }
    }
}

/// `size` times a positive scale.
pub fn scaled(node: &Node, size: Size, scale: Element) -> Scaled {
    match (node.simplify(size), scale) {
        (size, Element::Float(1.0)) => size.into(),
        (Size::Int(size), Element::Float(scale)) => {
            let (exact, rounded) = ((size as f64 * scale).floor(), (size as f32 * scale as f32).floor());
            // Past 2^53 the product is no longer exact.
            let size = if exact < 2f64.powi(53) { Size::Int(exact as i64) } else { Size::Unknown };
            Scaled { size, rounding_matters: exact != f64::from(rounded) }
        }
        (size, Element::Float(scale)) => by_constant(node, size, scale),
        (size, Element::Ratio(ratio)) if ratio.exact => {
            let product = size * ratio.numerator;
            assuming(node, product, EXACT, product.floor_div(ratio.denominator)).into()
        }
        // A rounded `a / b` times `b` may fall just short of `a`.
        _ => Size::Unknown.into(),
    }
}

fn by_constant(node: &Node, size: Size, scale: f64) -> Scaled {
    let tolerance = scale * f64::from(f32::EPSILON);
    let mut fractions = (1..=MAX_DENOMINATOR).map(|q| ((scale * q as f64).round(), q));
    let nearest = fractions.find(|&(p, q)| (scale - p / q as f64).abs() <= tolerance);
    let Some((p, q)) = nearest.filter(|&(p, _)| p <= NEARLY_EXACT as f64) else {
        return Scaled { size: exact_product(size, scale), rounding_matters: true };
    };
    let (product, gap) = (size * p as i64, scale.mul_add(q as f64, -p));
    if gap >= 0.0 {
        let limit = if gap == 0.0 { EXACT } else { NEARLY_EXACT };
        return assuming(node, product, limit, product.floor_div(q)).into();
    }
    // Just below its fraction, the scale misses every whole product.
    let size = assuming(node, product, NEARLY_EXACT, (product - 1).floor_div(q).max(0));
    Scaled { size, rounding_matters: !node.proves(!product.is_multiple_of(q)) }
}

/// Every float is an integer over a power of two.
fn exact_product(size: Size, scale: f64) -> Size {
    let mut fractions = (0..40).map(|shift| (scale * 2f64.powi(shift), 1i64 << shift));
    let fraction = fractions.find(|&(p, _)| p.fract() == 0.0).filter(|&(p, _)| p <= EXACT as f64);
    fraction.map_or(Size::Unknown, |(p, q)| (size * p as i64).floor_div(q))
}

fn assuming(node: &Node, product: Size, limit: i64, result: Size) -> Size {
    if node.assume(product.at_most(limit), WHY) { result } else { Size::Unknown }
}
