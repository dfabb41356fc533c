//! Remainders and bits. Integers are computed in int64, whose low bits are those of any narrower result.

use crate::ops::convert::prelude::*;

pub const BITWISE_AND: Forms = lowered(|draft| bitwise(&draft, |_, both| both));
pub const BITWISE_OR: Forms = lowered(|draft| bitwise(&draft, |sum, both| sum() - both));
pub const BITWISE_XOR: Forms = lowered(|draft| bitwise(&draft, |sum, both| sum() - both * 2));
pub const BITWISE_NOT: Forms = lowered(|draft| {
    let x = draft.input(0)?;
    one((x.builder.int(-1) - x.cast(DType::Int64)).cast(x.dtype()?))
});

fn bits_of(x: Value) -> Attempt<i64> {
    Ok(x.dtype()?.bits().map_or(0, i64::from))
}

/// `combine` gets the sum of the operands, and the bits that both have.
fn bitwise<'b>(
    draft: &Draft<'b>,
    combine: impl FnOnce(&dyn Fn() -> Value<'b>, Value<'b>) -> Value<'b>,
) -> Converted<'b> {
    let ([a, b], builder) = (draft.operands()?, draft.builder);
    let places = (0..bits_of(a)?).collect_vec();
    let rises = (builder.int(63) - builder.ints(&places)).cast(DType::Uint64);
    let [wide_a, wide_b] = [a, b].map(|x| x.cast(DType::Int64));
    // Each bit goes to the top and then to the bottom, on a new last axis.
    let digits = |x: Value<'b>| {
        let top = shift(x.cast(DType::Uint64).unsqueeze([-1]), rises, "LEFT");
        shift(top, rises.scalar(63.0), "RIGHT").cast(DType::Int64)
    };
    let powers = builder.ints(&places.iter().map(|&place| 1 << place).collect_vec()).unsqueeze([1]);
    let both = (digits(wide_a) * digits(wide_b)).matmul(powers).squeeze([-1]);
    one(combine(&|| wide_a + wide_b, both).cast(a.dtype()?))
}

/// Of uint64, by amounts from 0 to 63.
fn shift<'b>(x: Value<'b>, amounts: Value<'b>, direction: &str) -> Value<'b> {
    let mut shift = x.node(Op::BitShift, &[amounts]).with("direction", direction);
    shift.opset = 11;
    shift.make()
}

/// A shift by an amount out of range leaves only the sign's fill.
pub fn bit_shift<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [x, amounts] = draft.operands()?;
    if draft.builder.opset < 11 {
        return refuse("came with opset 11");
    }
    let (dtype, wide, amounts) = (x.dtype()?, x.cast(DType::Int64), amounts.cast(DType::Int64));
    let in_range = (amounts.greater(-1) & amounts.less(bits_of(x)?)).cast(DType::Int64);
    let direction = draft.text("direction").unwrap_or_default();
    let shifted = |x: Value<'b>| {
        shift(x.cast(DType::Uint64), (amounts * in_range).cast(DType::Uint64), direction).cast(DType::Int64)
            * in_range
    };
    if direction == "LEFT" || x.is_nonnegative() {
        return one(shifted(wide).cast(dtype));
    }
    // A negative number is shifted as its complement, `-x - 1`.
    let is_negative = wide.is_negative().cast(DType::Int64);
    let complement = |x: Value<'b>| x * (is_negative * -2 + 1) - is_negative;
    one(complement(shifted(complement(wide))).cast(dtype))
}

/// Without `fmod` the remainder has the sign of the divisor, and with it that of the dividend.
pub fn remainder(draft: Draft) -> Converted {
    let [a, b] = draft.operands()?;
    let is_float = a.dtype()?.is_float();
    if is_float && (draft.flag("fmod") || draft.builder.opset < 10) {
        return refuse("came with opset 10");
    }
    let truncated = if is_float { a.node(Op::Mod, &[b]).with("fmod", 1).make() } else { a - a / b * b };
    if draft.flag("fmod") || a.is_nonnegative() && b.is_nonnegative() {
        return one(truncated);
    }
    let is_zero = truncated.equals(0);
    let is_opposite = truncated.is_negative().binary(Op::Xor, b.is_negative()) & !is_zero;
    let floored = truncated.replaced_where(is_opposite, truncated + b);
    one(if is_float { floored.replaced_where(is_zero, b.apply(Op::Sign) * 0.0) } else { floored })
}
