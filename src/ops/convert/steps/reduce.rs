//! Reductions, ArgMax, TopK and the Softmax family.

use super::axes::{axes_to_input, count_from_front, counted_from_front};
use crate::{
    ops::convert::{Step, prelude::*},
    symbolic::Size,
};

const NEGATIVE_AXES: Step = step(11).down(count_from_front);

pub const REDUCE_SUM: Forms =
    Forms::steps(&[NEGATIVE_AXES, step(13).up(axes_to_input).down(axes_to_attribute)]);
pub const REDUCE: Forms = Forms::steps(&[NEGATIVE_AXES, step(18).up(axes_to_input).down(axes_to_attribute)]);
pub const REDUCE_EXTREME: Forms = Forms::steps(&[
    NEGATIVE_AXES,
    step(12).down(extreme_of_bytes),
    step(18).up(axes_to_input).down(axes_to_attribute),
    step(20).down(extreme_of_bools),
]);

pub const ARG_EXTREME: Forms =
    Forms::steps(&[NEGATIVE_AXES, step(12).down(select_first_index)]).widened(Widening::Values);
pub const TOP_K: Forms =
    Forms::steps(&[step(10).up(count_to_input).down(count_to_attribute), step(11).down(largest_first)])
        .widened(Widening::Values);

pub const SOFTMAX: Forms =
    Forms::steps(&[NEGATIVE_AXES, step(13).up(over_one_axis).down(over_trailing_axes)]);

fn axes_to_attribute(draft: Draft) -> Converted {
    let does_nothing = draft.int("noop_with_empty_axes") == Some(1);
    let draft = draft.without("noop_with_empty_axes").list_to_attribute("axes", 1)?;
    if !does_nothing || draft.ints("axes").is_some() {
        return draft.proceed();
    }
    let x = draft.input(0)?;
    if draft.operator.is([Op::ReduceSum, Op::ReduceMean, Op::ReduceProd, Op::ReduceMax, Op::ReduceMin]) {
        return one(x);
    }
    // The others still take the square, the magnitude or the logarithm of each element.
    draft.with_input(0, x.unsqueeze([0])).with("axes", vec![0]).with("keepdims", 0).proceed()
}

/// The extreme of no elements is an end of the dtype, which a wider one must be brought back to.
fn extreme_of_bytes(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let (dtype, least, greatest) = match x.tensor().dtype {
        Some(DType::Int8) => (DType::Int8, -128.0, 127.0),
        Some(DType::Uint8) => (DType::Uint8, 0.0, 255.0),
        _ => return draft.proceed(),
    };
    let extreme = draft.with_input(0, x.cast(DType::Float32)).proceed_one()?;
    if x.builder.proves(!x.tensor().is_empty()) {
        return one(extreme.cast(dtype));
    }
    one(extreme.node(Op::Clip, &[extreme.scalar(least), extreme.scalar(greatest)]).make().cast(dtype))
}

fn extreme_of_bools(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    if x.tensor().dtype != Some(DType::Bool) {
        return draft.proceed();
    }
    one(draft.with_input(0, x.cast(DType::Uint8)).proceed_one()?.cast(DType::Bool))
}

/// The last extreme is the first one of the reversed axis.
fn select_first_index<'b>(draft: Draft<'b>) -> Converted<'b> {
    let selects_last = draft.flag("select_last_index");
    let draft = draft.without("select_last_index");
    if !selects_last {
        return draft.proceed();
    }
    let (x, axis, builder) = (draft.input(0)?, draft.int_or("axis", 0), draft.builder);
    let last_in = |draft: Draft<'b>, keys: Value<'b>| {
        let backwards = [-1, i64::MIN, axis, -1].map(|entry| builder.ints(&[entry]));
        let from_back = draft.with_input(0, keys.node(Op::Slice, &backwards).make()).proceed_one()?;
        Ok((x.size(axis) - 1).as_scalar() - from_back)
    };
    if !x.dtype()?.is_float() {
        return one(last_in(draft, x)?);
    }
    // ONNX Runtime picks a NaN in the first place, and passes over any other. So the NaNs stay out of the search.
    let (extreme, worst) = if draft.operator.is(Op::ArgMax) {
        (Op::ReduceMax, f64::NEG_INFINITY)
    } else {
        (Op::ReduceMin, f64::INFINITY)
    };
    let wide = x.widened()?;
    let is_nan = wide.apply(Op::IsNaN);
    let is_best = wide.equals(wide.replaced_where(is_nan, worst).reduce(extreme, &[axis]));
    let first = is_nan.slice(axis, 0, 1);
    let first = if draft.int_or("keepdims", 1) == 1 { first } else { first.squeeze([axis]) };
    one(last_in(draft.renamed(Op::ArgMax), is_best.cast(DType::Float32))? * (!first).cast(DType::Int64))
}

fn count_to_input(draft: Draft) -> Converted {
    let count = draft.builder.ints(&[draft.int("k").ok_or_else(|| obstacle("lacks `k`"))?]);
    draft.without("k").with_input(1, count).proceed()
}

fn count_to_attribute(draft: Draft) -> Converted {
    let Some(&[count @ 1..=i64::MAX]) = draft.numbers(1, "a count")?.as_deref() else {
        return refuse("needs a positive count before opset 10");
    };
    draft.with_input(1, None).with("k", count).proceed()
}

/// Before opset 11 it gives the largest floats, sorted.
fn largest_first(draft: Draft) -> Converted {
    let takes_largest = draft.int_or("largest", 1) != 0;
    let draft = counted_from_front(draft.without("largest").without("sorted"))?;
    if draft.numbers(1, "a count").is_ok_and(|count| count == Some(vec![0])) {
        return refuse("needs a positive count before opset 11");
    }
    if takes_largest {
        return draft.proceed();
    }
    let x = draft.input(0)?;
    let dtype = x.dtype()?;
    if dtype.bits() > Some(32) {
        return refuse(format!("gives the smallest of {dtype} only since opset 11"));
    }
    let mut keys = -x.cast(DType::Float64);
    if !dtype.is_float() {
        let mut outputs = draft.with_input(0, keys).proceed()?;
        outputs[0] = (-outputs[0]).cast(dtype);
        return Ok(outputs);
    }
    // NaN counts as greater than infinity, and negation does not turn that around. A float64 has room for both.
    keys = keys.max(f64::MIN).replaced_where(x.widened()?.apply(Op::IsNaN), f64::NEG_INFINITY);
    let mut outputs = draft.with_input(0, keys).proceed()?;
    let values = (-outputs[0]).cast(DType::Float32);
    outputs[0] = values.replaced_where(outputs[0].less(f64::MIN), f64::NAN).cast(dtype);
    Ok(outputs)
}

/// Whether all axes after this one have size 1, so that the old and the new meaning agree.
fn is_last(x: Value, axis: i64) -> bool {
    match (x.axis(axis), x.rank()) {
        (Ok(axis), Ok(rank)) => (axis + 1..rank).all(|later| x.formula(later) == Size::ONE),
        _ => axis == -1,
    }
}

/// Before opset 13, these work on `axis` and all later axes as one, and `axis` is 1 by default.
fn over_one_axis(draft: Draft) -> Converted {
    let (x, axis) = (draft.input(0)?, draft.int_or("axis", 1));
    if is_last(x, axis) {
        return draft.with("axis", axis).proceed();
    }
    let rows = draft.with_input(0, x.flatten(axis)).with("axis", 1).proceed_one()?;
    one(if x.rank().is_ok() { rows.reshape(x.sizes()) } else { rows.reshape_to_any_rank(x.sizes()) })
}

fn over_trailing_axes(draft: Draft) -> Converted {
    let (x, axis) = (draft.input(0)?, draft.int_or("axis", -1));
    // Converters for NPUs often read only an axis that counts from the front.
    if is_last(x, axis) {
        return draft.with("axis", x.axis(axis).unwrap_or(axis)).proceed();
    }
    let swapped = draft.with_input(0, x.swap_axes(axis, -1)?).with("axis", x.rank()? - 1).proceed_one()?;
    one(swapped.swap_axes(axis, -1)?)
}
