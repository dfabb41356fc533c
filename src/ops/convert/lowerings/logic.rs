//! Comparisons, choices and rounding.

use crate::{ops::convert::prelude::*, symbolic::Size};

pub const GREATER_OR_EQUAL: Forms =
    lowered(|draft| at_least(draft.input(0)?, draft.input(1)?)).widened(Widening::Values);
pub const LESS_OR_EQUAL: Forms =
    lowered(|draft| at_least(draft.input(1)?, draft.input(0)?)).widened(Widening::Values);
pub const EQUAL: Forms = lowered(equal).widened(Widening::Values);
pub const WHERE: Forms = lowered(choose).widened(Widening::Values);
pub const IS_NAN: Forms = lowered(|draft| one(!is_number(draft.input(0)?.widened()?)));
pub const IS_INF: Forms = lowered(is_infinite);
pub const SIGN: Forms = lowered(sign).widened(Widening::Values);
pub const ROUND: Forms = lowered(round);

/// NaN is neither less nor equal, so only integers can do with a negation.
fn at_least<'b>(a: Value<'b>, b: Value<'b>) -> Converted<'b> {
    one(if a.dtype()?.is_float() { a.greater(b) | a.equals(b) } else { !a.less(b) })
}

fn is_number(x: Value) -> Value {
    x.less(1) | x.greater(0)
}

fn equal(draft: Draft) -> Converted {
    let [a, b] = draft.operands()?;
    let dtype = a.dtype()?;
    if dtype == DType::Uint64 {
        return one(a.cast(DType::Int64).equals(b.cast(DType::Int64)));
    }
    if !dtype.is_float() {
        return refuse(format!("does not take {dtype} at opset {}", draft.builder.opset));
    }
    one(!(a.less(b) | a.greater(b)) & (is_number(a) & is_number(b)))
}

/// A product with 0 would not rid a float of infinity or NaN, so floats are picked by Gather.
fn choose<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [condition, yes, no] = draft.operands()?;
    let (dtype, builder) = (yes.dtype()?, draft.builder);
    if dtype == DType::Bool {
        return one(condition & yes | !condition & no);
    }
    if dtype.is_integer() {
        return one(no + condition.cast(dtype) * (yes - no));
    }
    if !dtype.is_float() {
        return refuse(format!("does not take {dtype} at opset {}", builder.opset));
    }
    let count = |x: Value| {
        x.tensor()
            .count()
            .as_int()
            .ok_or_else(|| obstacle("came with opset 9, and needs fixed sizes before it"))
    };
    let (yes_count, no_count) = (count(yes)?, count(no)?);
    let places = |x: Value<'b>, count| builder.ints(&[count]).range().reshape(x.sizes());
    let both =
        builder.concat(&[no.reshape(builder.ints(&[no_count])), yes.reshape(builder.ints(&[yes_count]))], 0);
    one(both.gather(places(no, no_count).replaced_where(condition, places(yes, yes_count) + no_count), 0))
}

fn is_infinite(draft: Draft) -> Converted {
    let x = draft.input(0)?.widened()?;
    let greatest =
        greatest_float(x.dtype()?).ok_or_else(|| obstacle("takes this dtype only since opset 20"))?;
    let detects = |side: &str| draft.int_or(side, 1) != 0;
    let above = x.greater(if detects("detect_positive") { greatest } else { f64::INFINITY });
    one(above | x.less(if detects("detect_negative") { -greatest } else { f64::NEG_INFINITY }))
}

fn sign(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let dtype = x.dtype()?;
    let floats = if dtype.is_float() { x } else { x.cast(DType::Float32) };
    let sign = floats.greater(0).cast(dtype) - floats.less(0).cast(dtype);
    // A clipped value times 0 is NaN only for NaN.
    one(if dtype.is_float() { sign + x.max(-1).min(1) * 0.0 } else { sign })
}

/// A half goes to the even neighbour.
fn round(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let wide = x.widened()?;
    let below = wide.apply(Op::Floor);
    let (rest, is_odd) = (wide - below, (below - (below / 2).apply(Op::Floor) * 2).greater(0));
    let goes_up = rest.greater(0.5) | is_odd & !rest.less(0.5);
    one((below + goes_up.cast(wide.dtype()?)).cast(x.dtype()?))
}

pub fn max(draft: Draft) -> Converted {
    extreme(&draft, Op::Max, Op::Greater)
}

pub fn min(draft: Draft) -> Converted {
    extreme(&draft, Op::Min, Op::Less)
}

fn extreme<'b>(draft: &Draft<'b>, op: Op, is_better: Op) -> Converted<'b> {
    let (first, rest) = (draft.input(0)?, draft.inputs[1..].iter().flatten().copied());
    if first.dtype()?.is_integer() {
        return one(rest.fold(first, |best, next| best.replaced_where(next.binary(is_better, best), next)));
    }
    // Before opset 8 the operands need one shape. Each is raised to the power 0, which gives ones even for NaN.
    let ones = draft
        .inputs
        .iter()
        .flatten()
        .map(|input| input.binary(Op::Pow, 0))
        .reduce(|a, b| a * b)
        .unwrap_or(first);
    let stretched = draft.inputs.iter().flatten().map(|&input| input * ones).collect_vec();
    if draft.builder.opset >= 8 || !ones.shape()?.iter().copied().all(Size::is_known) {
        return refuse("broadcasts only since opset 8");
    }
    let mut same_shapes = draft.builder.node(op, &stretched);
    same_shapes.opset = 7;
    same_shapes.make_all()
}

/// A bound that is left out is the end of the dtype, which is finite.
pub fn clip(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let greatest = greatest_float(x.dtype()?);
    let bound = |at: usize, sign: f64| {
        draft.optional(at).map(Value::as_scalar).or_else(|| Some(x.scalar(sign * greatest?)))
    };
    let raised = bound(1, -1.0).map_or(x, |least| x.max(least));
    one(bound(2, 1.0).map_or(raised, |most| raised.min(most)))
}

/// The greatest finite one.
pub fn greatest_float(dtype: DType) -> Option<f64> {
    match dtype {
        DType::Float64 => Some(f64::MAX),
        DType::Float32 => Some(f32::MAX.into()),
        DType::Float16 => Some(half::f16::MAX.into()),
        DType::Bfloat16 => Some(half::bf16::MAX.into()),
        _ => None,
    }
}
