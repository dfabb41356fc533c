//! Integer and bool elements, with ONNX's rounding and the range of their dtype.

use super::{Binary, truth};
use crate::{
    ops::prelude::*,
    symbolic::{Interval, Symbol, solve::lowest},
};

/// `a <operation> b` for integer or bool elements of this dtype.
pub fn binary(node: &Node, operation: Binary, a: Size, b: Size, dtype: DType) -> Size {
    if let Some(cond) = operation.compare(a, b) {
        return node.bit(cond);
    }
    let divides = matches!(operation, Binary::Div | Binary::Mod | Binary::Fmod);
    // Dividing by 0 is undefined, and some runtimes go on with an arbitrary value.
    if divides && !node.proves(!b.equals(0)) && !node.assume(!b.equals(0), "no size is divided by 0") {
        node.leave_unchecked();
        return Size::Unknown;
    }
    let truncated =
        || if node.proves(a.at_least(0).and(b.at_least(0))) { a.floor_div(b) } else { a.truncating_div(b) };
    let result = match operation {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => truncated(),
        Binary::Mod => a.modulo(b),
        Binary::Fmod => a - b * truncated(),
        Binary::Pow => power(a, b),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::And => return node.bit(truth(a).and(truth(b))),
        Binary::Or => return node.bit(truth(a).or(truth(b))),
        _ => return node.bit(!a.equals(b)),
    };
    fit(node, node.simplify(result), dtype)
}

/// Runtimes take powers in floats, so only small results are certain.
fn power(base: Size, exponent: Size) -> Size {
    let Some(times @ 0..=52) = exponent.as_int().filter(|&times| times <= 4 || base.as_int().is_some())
    else {
        return Size::Unknown;
    };
    let power: Size = (0..times).map(|_| base).product();
    if power.as_int().is_some_and(|power| power.unsigned_abs() > 1 << 53) { Size::Unknown } else { power }
}

/// The value, unless it may wrap around in this dtype.
pub fn fit(node: &Node, value: Size, dtype: DType) -> Size {
    let Some(range) = dtype.range() else { return Size::Unknown };
    let within = || value.within(&range.into());
    let fits = match (value, dtype) {
        (Size::Unknown, _) | (Size::Int(_), DType::Int64) => true,
        (_, DType::Int64) if !may_wrap(value) || node.proves(within()) => true,
        (_, DType::Int64) => {
            // Overflow is possible at real sizes here, so no proof may rest on this assumption.
            node.leave_unchecked();
            Interval::new(-(1 << 62), 1 << 62).covers(value.at_small_sizes())
                && node.assume(within(), "shape arithmetic does not overflow an int64")
        }
        (_, DType::Int32) => node.assume(within(), "sizes fit in an int32"),
        _ => node.proves(within()),
    };
    if fits { value } else { Size::Unknown }
}

/// Whether the value may overflow an int64. No tensor is so large that arithmetic on its sizes does,
/// unless a huge constant or range is involved.
fn may_wrap(value: Size) -> bool {
    const MODEST: i64 = 64;
    if Interval::new(i64::MIN.into(), i64::MAX.into()).covers(value.rough_bounds()) {
        return false;
    }
    let small = value.at_small_sizes();
    let end = |symbol: Symbol| symbol.bounds().greatest().filter(|_| !symbol.is_derived());
    small.hi - small.lo > 1 << 32
        || !Interval::new(-(1 << 62), 1 << 62).covers(small)
        || value.evaluate(&|symbol| Some(end(symbol).unwrap_or(lowest(symbol).max(MODEST)))).is_none()
}
