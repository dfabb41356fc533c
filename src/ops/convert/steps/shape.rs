//! Operators that regroup, cut, join or pad a tensor.

use super::axes::{axes_to_attribute, axes_to_input, count_from_front};
use crate::ops::convert::{Step, lowerings::slicing, prelude::*};

const NEGATIVE_AXES: Step = step(11).down(count_from_front);

pub const ALONG_AXIS: Forms = Forms::steps(&[NEGATIVE_AXES]).widened(Widening::Values);
pub const FLATTEN: Forms = Forms::steps(&[NEGATIVE_AXES]).lowered(flatten);
pub const SQUEEZE: Forms = Forms::steps(&[NEGATIVE_AXES, step(13).up(axes_to_input).down(axes_to_attribute)]);
pub const UNSQUEEZE: Forms = Forms::steps(&[
    step(11).down(new_axes_from_front),
    step(13).up(axes_to_input).down(new_axes_to_attribute),
]);
pub const RESHAPE: Forms = Forms::steps(&[step(14).down(copy_zeros)]);
pub const SHAPE: Forms = Forms::steps(&[step(15).down(whole_shape)]).widened(Widening::Values);
pub const EXPAND: Forms = lowered(slicing::expand).widened(Widening::Values);

pub const SLICE: Forms = Forms::steps(&[
    step(10).up(bounds_to_inputs).down(bounds_to_attributes),
    step(11).down(sliced_axes_from_front),
])
.widened(Widening::Values)
.lowered(slicing::slice);

pub const SPLIT: Forms = Forms::steps(&[
    NEGATIVE_AXES,
    step(13)
        .up(|draft| draft.list_to_input("split", 1).proceed())
        .down(|draft| draft.list_to_attribute("split", 1)?.proceed()),
    step(18).up(state_equal_parts).down(list_uneven_parts),
])
.widened(Widening::Values)
.lowered(slicing::split);

pub const PAD: Forms = Forms::steps(&[
    step(11).up(pads_to_inputs).down(pads_to_attributes),
    step(18).down(pad_all_axes),
    step(19).down(check_pad_mode),
])
.widened(Widening::Values)
.lowered(slicing::pad);

/// For the integers that Flatten lacks before opset 9.
fn flatten(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let (rank, axis) = (x.rank()?, draft.int_or("axis", 1));
    let axis = if axis < 0 { axis + rank } else { axis };
    one(x.reshape(sizes![x.builder; x.size_over(0..axis), x.size_over(axis..rank)]))
}

fn new_axes_to_attribute(draft: Draft) -> Converted {
    let draft = draft.list_to_attribute("axes", 1)?;
    if draft.ints("axes").is_some() { draft.proceed() } else { one(draft.input(0)?) }
}

/// These axes are the output's.
fn new_axes_from_front(draft: Draft) -> Converted {
    let mut axes = draft.ints("axes").unwrap_or_default();
    if axes.iter().any(|&axis| axis < 0) {
        let rank = draft.input(0)?.rank()? + axes.len() as i64;
        axes = axes.iter().map(|&axis| if axis < 0 { axis + rank } else { axis }).collect();
    }
    axes.sort_unstable();
    draft.with("axes", axes).proceed()
}

fn copy_zeros(draft: Draft) -> Converted {
    let allows_zero = draft.int("allowzero") == Some(1);
    let draft = draft.without("allowzero");
    if !allows_zero {
        return draft.proceed();
    }
    let [x, target] = draft.operands()?;
    one(x.without_allowzero(target, |x, target| draft.with_input(0, x).with_input(1, target).proceed_one())?)
}

/// Slice clamps its bounds as Shape does.
fn whole_shape(draft: Draft) -> Converted {
    let (start, end) = (draft.int_or("start", 0), draft.int_or("end", i64::MAX));
    let whole = draft.without("start").without("end").proceed_one()?;
    one(if (start, end) == (0, i64::MAX) { whole } else { whole.slice(0, start, end) })
}

const SLICE_BOUNDS: [(&str, usize); 3] = [("starts", 1), ("ends", 2), ("axes", 3)];

fn bounds_to_inputs(draft: Draft) -> Converted {
    SLICE_BOUNDS.iter().fold(draft, |draft, &(name, at)| draft.list_to_input(name, at)).proceed()
}

fn bounds_to_attributes(draft: Draft) -> Converted {
    if draft.numbers(4, "steps")?.is_some_and(|steps| steps.iter().any(|&step| step != 1)) {
        return refuse("has steps, which came with opset 10");
    }
    SLICE_BOUNDS
        .iter()
        .try_fold(draft.with_input(4, None), |draft, &(name, at)| draft.list_to_attribute(name, at))?
        .proceed()
}

fn sliced_axes_from_front(draft: Draft) -> Converted {
    let Some(axes) = draft.optional(3).filter(|axes| !axes.is_nonnegative()) else { return draft.proceed() };
    let counted = axes.counted_from_front(draft.builder.int(draft.input(0)?.rank()?));
    draft.with_input(3, counted.cast(axes.dtype()?)).proceed()
}

fn has_listed_parts(draft: &Draft) -> bool {
    draft.optional(1).is_some_and(|parts| parts.numbers().is_none_or(|parts| !parts.is_empty()))
}

/// `num_outputs` also takes an axis that does not divide, and ONNX Runtime then takes no empty one.
fn state_equal_parts(draft: Draft) -> Converted {
    if has_listed_parts(&draft) {
        return draft.proceed();
    }
    let (x, axis, count) = (draft.input(0)?, draft.int_or("axis", 0), draft.outputs.len() as i64);
    let size = x.formula(axis);
    if x.builder.proves(size.is_multiple_of(count).and(size.at_least(1))) {
        return draft.with_input(1, None).with("num_outputs", count).proceed();
    }
    let parts = x.size(axis) / x.builder.ints(&vec![count; draft.outputs.len()]);
    draft.with_input(1, parts).proceed()
}

fn list_uneven_parts(draft: Draft) -> Converted {
    let draft = draft.without("num_outputs");
    let size = draft.input(0)?.formula(draft.int_or("axis", 0));
    if has_listed_parts(&draft) || draft.builder.proves(size.is_multiple_of(draft.outputs.len() as i64)) {
        return draft.proceed();
    }
    let parts = slicing::uneven_parts(&draft)?;
    draft.with_input(1, parts).proceed()
}

fn pads_to_inputs(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let pads = x.builder.ints(&draft.ints("pads").unwrap_or_default());
    let fill = draft.float("value").filter(|value| value.to_bits() != 0).map(|value| x.scalar(value));
    draft.without("pads").without("value").with_input(1, pads).with_input(2, fill).proceed()
}

fn pads_to_attributes(mut draft: Draft) -> Converted {
    if let Some(fill) = draft.optional(2).filter(|_| draft.text("mode").is_none_or(|mode| mode == "constant"))
    {
        let fill = fill.sole_float().filter(|&fill| f64::from(fill as f32) == fill);
        draft =
            draft.with("value", fill.ok_or_else(|| obstacle("has a fill that is no constant of float32"))?);
    }
    draft.with_input(2, None).list_to_attribute("pads", 1)?.proceed()
}

fn pad_all_axes(draft: Draft) -> Converted {
    let Some(axes) = draft.numbers(3, "axes")? else { return draft.proceed() };
    let [x, pads] = draft.operands()?;
    let (rank, count) = (x.rank()?, axes.len() as i64);
    // Each entry is taken from the given ones, or is the 0 after them.
    let mut sources = vec![2 * count; 2 * rank as usize];
    for (source, &axis) in (0..).zip(&axes) {
        let axis = x.axis(axis)?;
        sources[axis as usize] = source;
        sources[(rank + axis) as usize] = count + source;
    }
    let all = sizes![x.builder; pads, 0].gather(x.builder.ints(&sources), 0);
    draft.with_input(1, all).with_input(3, None).proceed()
}

fn check_pad_mode(draft: Draft) -> Converted {
    if draft.text("mode") == Some("wrap") { refuse("wraps only since opset 19") } else { draft.proceed() }
}
