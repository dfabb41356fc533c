//! Arithmetic, comparisons and Dropout.

use crate::{
    ops::convert::{
        Step,
        dtypes::holds,
        lowerings::{self, integers, logic},
        prelude::*,
    },
    symbolic::Size,
};

pub const WRAPPING: Forms = Forms::NONE.widened(Widening::Integers);
pub const COMPARING: Forms = Forms::NONE.widened(Widening::Values);

const BROADCASTS_SINCE_8: &[Step] = &[step(8).down(check_same_shapes)];
pub const MAX: Forms = Forms::steps(BROADCASTS_SINCE_8).widened(Widening::Values).lowered(logic::max);
pub const MIN: Forms = Forms::steps(BROADCASTS_SINCE_8).widened(Widening::Values).lowered(logic::min);
pub const SUM: Forms = Forms::steps(BROADCASTS_SINCE_8).lowered(|draft| one(sum(&draft)?));
pub const MEAN: Forms =
    Forms::steps(BROADCASTS_SINCE_8).lowered(|draft| one(sum(&draft)? / draft.inputs.len() as f64));

pub const CLIP: Forms = Forms::steps(&[
    step(11).up(bounds_to_inputs).down(bounds_to_attributes),
    step(12).up(keep_infinities).down(|draft| with_float16_bounds(draft, half::f16::MAX.into())),
])
.widened(Widening::Values)
.lowered(logic::clip);
pub const POW: Forms = Forms::steps(&[step(12).down(power_in_one_dtype)]);
pub const MOD: Forms = Forms::steps(&[step(28).down(check_remainder)]).lowered(integers::remainder);
pub const BIT_SHIFT: Forms = Forms::steps(&[step(28).down(check_shift)]).lowered(integers::bit_shift);

pub const DROPOUT: Forms = Forms::steps(&[
    step(10).up(drop_mask).down(drop_mask),
    step(12).up(ratio_to_input).down(ratio_to_attribute),
])
.lowered(dropout);

pub const RANGE: Forms =
    Forms::steps(&[step(27).down(|draft| draft.without_default("stash_type", 1).proceed())])
        .lowered(lowerings::fills::range);

fn check_same_shapes(draft: Draft) -> Converted {
    let shapes: Vec<_> = draft.inputs.iter().flatten().map(|input| input.shape()).try_collect()?;
    let is_known = shapes.iter().flatten().copied().all(Size::is_known);
    if shapes.len() > 1 && !(is_known && shapes.iter().all_equal()) {
        return refuse("broadcasts only since opset 8");
    }
    draft.proceed()
}

fn sum<'b>(draft: &Draft<'b>) -> Attempt<Value<'b>> {
    draft
        .inputs
        .iter()
        .flatten()
        .copied()
        .reduce(|sum, term| sum + term)
        .ok_or_else(|| obstacle("has no input"))
}

const BOUNDS: [(&str, usize, f64); 2] = [("min", 1, f32::MIN as f64), ("max", 2, f32::MAX as f64)];

/// The old defaults are the ends of float32, and the new ones those of the operand's dtype.
fn bounds_to_inputs(mut draft: Draft) -> Converted {
    let x = draft.input(0)?;
    for (name, at, default) in BOUNDS {
        let bound = draft.float(name).or((x.dtype()? != DType::Float32).then_some(default));
        draft = draft.without(name).with_input(at, bound.map(|bound| x.scalar(bound)));
    }
    draft.proceed()
}

/// Before opset 12, ONNX Runtime clips a float16 as a float32, whose ends are infinite as a float16.
fn keep_infinities(draft: Draft) -> Converted {
    if draft.input(0)?.tensor().dtype == Some(DType::Float16)
        && draft.optional(1).and(draft.optional(2)).is_none()
    {
        draft.builder.follow_runtime("a Clip of float16 from opset 11 keeps infinity where it has no bound");
    }
    with_float16_bounds(draft, f64::INFINITY)
}

/// States the bounds that a Clip of float16 leaves out.
fn with_float16_bounds(mut draft: Draft, end: f64) -> Converted {
    let x = draft.input(0)?;
    for (at, bound) in [(1, -end), (2, end)] {
        if x.tensor().dtype == Some(DType::Float16) && draft.optional(at).is_none() {
            draft = draft.with_input(at, x.scalar(bound));
        }
    }
    draft.proceed()
}

fn bounds_to_attributes(mut draft: Draft) -> Converted {
    if !matches!(draft.input(0)?.dtype()?, DType::Float32 | DType::Float16) {
        return refuse("has bounds of float32 before opset 11");
    }
    let mut bounds = Vec::new();
    for (name, at, default) in BOUNDS {
        let Some(bound) = draft.optional(at) else {
            bounds.push(default);
            continue;
        };
        let bound = bound.sole_float().ok_or_else(|| obstacle("has a bound that only a run tells"))?;
        bounds.push(bound);
        draft = draft.with_input(at, None).with(name, bound);
    }
    if !bounds.is_sorted() {
        return refuse("has a `min` above its `max`");
    }
    draft.proceed()
}

/// Before opset 12, the base and the exponent are floats of one dtype.
fn power_in_one_dtype(draft: Draft) -> Converted {
    let [base, exponent] = draft.operands()?;
    let dtype = base.dtype()?;
    let is_exact = |value: &f64| dtype.round(*value) == Some(*value);
    let fits =
        holds(dtype, exponent.dtype()?) || exponent.floats().is_some_and(|all| all.iter().all(is_exact));
    if dtype.is_float() && fits {
        return draft.with_input(1, exponent.cast(dtype)).proceed();
    }
    if let Some(count @ (2.0 | 3.0)) = exponent.sole_float().filter(|_| exponent.rank().ok() == Some(0)) {
        return one(if count == 2.0 { base * base } else { base * base * base });
    }
    // A runtime computes the other cases in float64 too.
    let wide = draft.with_input(0, base.cast(DType::Float64)).with_input(1, exponent.cast(DType::Float64));
    one(wide.proceed_one()?.cast(dtype))
}

fn check_remainder(draft: Draft) -> Converted {
    if !draft.flag("fmod") && draft.input(0)?.dtype()?.is_float() {
        return refuse("takes floats without `fmod` only since opset 28");
    }
    draft.proceed()
}

fn check_shift(draft: Draft) -> Converted {
    let [x, amounts] = draft.operands()?;
    let bits = x.dtype()?.bits().map_or(0, i64::from);
    if !amounts.numbers().is_some_and(|all| all.iter().all(|amount| (0..bits).contains(amount))) {
        return refuse("may shift by all its bits, which is defined only since opset 28");
    }
    draft.proceed()
}

/// The mask changed with opsets 10 and 12, so one that is read is spelt out.
fn drop_mask(draft: Draft) -> Converted {
    if draft.is_read(1) {
        return dropout(draft);
    }
    draft.with_outputs(1).proceed()
}

fn ratio_to_input(draft: Draft) -> Converted {
    let ratio = draft.float("ratio").map(|ratio| draft.builder.scalar(DType::Float32, ratio));
    drop_mask(draft.without("ratio").with_input(1, ratio))
}

fn ratio_to_attribute(mut draft: Draft) -> Converted {
    check_inference(&draft)?;
    if let Some(ratio) = draft.optional(1).and_then(Value::sole_float) {
        draft = draft.with("ratio", ratio);
    }
    drop_mask(draft.without("seed").with_input(1, None).with_input(2, None))
}

fn check_inference(draft: &Draft) -> Attempt<()> {
    let is_zero = |value: Value| value.sole_float() == Some(0.0);
    if draft.optional(2).is_none_or(is_zero) || draft.optional(1).is_some_and(is_zero) {
        return Ok(());
    }
    refuse("may be in training mode, which came with opset 12")
}

fn dropout(draft: Draft) -> Converted {
    check_inference(&draft)?;
    let x = draft.input(0)?;
    if !draft.is_read(1) {
        return one(x);
    }
    let is_kept = draft.source_opset >= 12;
    if !is_kept {
        draft.builder.follow_runtime("the mask of a Dropout from before opset 12 is all 0");
    }
    let dtype = if draft.source_opset >= 10 { DType::Bool } else { x.dtype()? };
    Ok(smallvec![x, draft.builder.scalar(dtype, u8::from(is_kept).into()).expand(x.sizes())])
}
