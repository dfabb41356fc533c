//! Resize, and Upsample which it replaced.
//!
//! Before opset 11, coordinates are `asymmetric`. The specification has no rounding for `nearest` there.
//! ONNX Runtime rounds down on an axis that grows, and up on one that shrinks.

use crate::{
    model::AttributeValue,
    ops::convert::{lowerings::resize, prelude::*},
    symbolic::Size,
};

const COORDINATES: &str = "coordinate_transformation_mode";

pub const UPSAMPLE: Forms = Forms::steps(&[
    step(9).up(scales_to_input).down(scales_to_attribute),
    step(10).up(|draft| linear_by_its_name(draft).renamed(Op::Resize).proceed()),
]);

pub const RESIZE: Forms = Forms::steps(&[
    step(10).down(to_upsample),
    step(11).up(state_coordinates).down(to_asymmetric),
    step(13).up(leave_out_empty_inputs).down(give_empty_inputs),
    step(18).down(resize_all_axes),
    step(19).down(to_half_pixel),
])
.lowered(resize::resize);

fn scales_to_input(draft: Draft) -> Converted {
    let Some(AttributeValue::Floats(scales)) = draft.attribute("scales") else {
        return refuse("lacks `scales`");
    };
    let scales = draft.builder.floats(&scales.iter().map(|&scale| scale.into()).collect_vec());
    draft.without("scales").with_input(1, scales).proceed()
}

fn scales_to_attribute(draft: Draft) -> Converted {
    let scales = draft.input(1)?.floats().ok_or_else(|| obstacle("has scales that only a run tells"))?;
    let scales = AttributeValue::Floats(scales.iter().map(|&scale| scale as f32).collect());
    draft.with_input(1, None).with("scales", scales).proceed()
}

fn linear_by_its_name(draft: Draft) -> Draft {
    if draft.text("mode") == Some("bilinear") { draft.with("mode", "linear") } else { draft }
}

fn to_upsample(draft: Draft) -> Converted {
    if !draft.input(1)?.floats().is_some_and(|scales| scales.iter().all(|&scale| scale >= 1.0)) {
        return refuse("may shrink an axis, which came with opset 10");
    }
    draft.renamed(Op::Upsample).proceed()
}

fn is_nearest(draft: &Draft) -> bool {
    draft.text("mode").is_none_or(|mode| mode == "nearest")
}

fn state_coordinates(draft: Draft) -> Converted {
    let [x, scales] = draft.operands()?;
    let builder = draft.builder;
    let draft =
        draft.with(COORDINATES, "asymmetric").with_input(1, builder.floats(&[])).with_input(2, scales);
    if !is_nearest(&draft) {
        return draft.proceed();
    }
    let known = scales.floats();
    let all = |holds: fn(f64) -> bool| known.as_ref().is_some_and(|known| known.iter().copied().all(holds));
    if draft.source_opset < 10 || all(|scale| scale >= 1.0) {
        return draft.with("nearest_mode", "floor").proceed();
    }
    if all(|scale| scale <= 1.0) {
        return draft.with("nearest_mode", "ceil").proceed();
    }
    let shrink = x.node(Op::Resize, &[]).with_input(2, scales.min(1.0));
    let shrunk = shrink.with(COORDINATES, "asymmetric").with("nearest_mode", "ceil").make();
    draft.with_input(0, shrunk).with_input(2, scales.max(1.0)).with("nearest_mode", "floor").proceed()
}

/// An empty list stands for one that is left out.
fn given<'b>(draft: &Draft<'b>, at: usize) -> Option<Value<'b>> {
    draft.optional(at).filter(|list| list.tensor().count() != Size::ZERO)
}

/// The scales, also where sizes are given that are whole multiples of the input's.
fn constant_scales(draft: &Draft) -> Option<Vec<f64>> {
    let Some(sizes) = given(draft, 3) else { return given(draft, 2)?.floats() };
    let (old, new) = (draft.optional(0)?.shape().ok()?, sizes.formulas()?);
    let factor =
        |(&old, &new): (&Size, &Size)| (1..=64).find(|&factor| old.is_known() && old * factor == new);
    old.iter()
        .zip(&new)
        .map(|pair| factor(pair).map(|factor: i64| factor as f64))
        .collect::<Option<_>>()
        .filter(|_| old.len() == new.len())
}

fn to_asymmetric(draft: Draft) -> Converted {
    let known = constant_scales(&draft);
    let all = |holds: fn(f64) -> bool| known.as_ref().is_some_and(|known| known.iter().copied().all(holds));
    let coordinates = draft.text(COORDINATES).unwrap_or("half_pixel");
    let is_same = match (draft.text("mode").unwrap_or("nearest"), coordinates, draft.text("nearest_mode")) {
        ("linear", "asymmetric", _) => true,
        ("nearest", "asymmetric", Some("floor")) => all(|scale| scale >= 1.0),
        ("nearest", "asymmetric", Some("ceil")) => all(|scale| scale <= 1.0),
        // A whole factor repeats each element, whichever way a tie would be rounded.
        (
            "nearest",
            "half_pixel" | "pytorch_half_pixel",
            None | Some("round_prefer_floor" | "round_prefer_ceil"),
        ) => all(|scale| scale.fract() == 0.0),
        _ => false,
    };
    if !is_same {
        return refuse(format!("has this mode with `{coordinates}` coordinates only since opset 11"));
    }
    let scales = match (given(&draft, 3), &known) {
        (None, _) => draft.input(2)?,
        (Some(_), Some(known)) => draft.builder.floats(known),
        (Some(_), None) => return refuse("has sizes, which came with opset 11"),
    };
    let later = [COORDINATES, "nearest_mode", "cubic_coeff_a", "exclude_outside", "extrapolation_value"];
    later
        .iter()
        .fold(draft, |draft, name| draft.without(name))
        .with_input(1, scales)
        .with_input(2, None)
        .with_input(3, None)
        .proceed()
}

fn leave_out_empty_inputs(mut draft: Draft) -> Converted {
    for at in 1..draft.inputs.len() {
        draft.inputs[at] = given(&draft, at);
    }
    if draft.text(COORDINATES) != Some("tf_half_pixel_for_nn") {
        return draft.proceed();
    }
    if !is_nearest(&draft) || draft.text("nearest_mode") != Some("floor") {
        return refuse("has `tf_half_pixel_for_nn`, which went with opset 13");
    }
    // Its coordinates are half a pixel further, so rounding them down rounds these to the nearest.
    draft.with(COORDINATES, "half_pixel").with("nearest_mode", "round_prefer_ceil").proceed()
}

fn give_empty_inputs(mut draft: Draft) -> Converted {
    for at in [1, 2] {
        let list = draft.optional(at).unwrap_or_else(|| draft.builder.floats(&[]));
        draft = draft.with_input(at, list);
    }
    draft.proceed()
}

fn resize_all_axes(draft: Draft) -> Converted {
    const POLICY: &str = "keep_aspect_ratio_policy";
    let mut draft = draft.without_default("antialias", 0).without_default_text(POLICY, "stretch");
    if given(&draft, 3).is_none() {
        draft = draft.without(POLICY);
    }
    let Some(axes) = draft.ints("axes").filter(|axes| !axes.is_empty()) else {
        return draft.without("axes").proceed();
    };
    let (x, builder) = (draft.input(0)?, draft.builder);
    let (rank, count) = (x.rank()?, axes.len() as i64);
    // Each entry is taken from the given ones, or from a list for all axes that stands after them.
    let mut sources = (count..count + rank).collect_vec();
    for (source, &axis) in (0..).zip(&axes) {
        sources[x.axis(axis)? as usize] = source;
    }
    let sources = builder.ints(&sources);
    let completed = |listed, rest| builder.concat(&[listed, rest], 0).gather(sources, 0);
    let filled = |dtype, value| builder.filled(dtype, &[rank], &vec![value; rank as usize]);
    if let Some(region) = given(&draft, 1) {
        let starts = completed(region.slice(0, 0, count), filled(region.dtype()?, 0.0));
        let ends = completed(region.slice(0, count, 2 * count), filled(region.dtype()?, 1.0));
        draft = draft.with_input(1, builder.concat(&[starts, ends], 0));
    }
    if let Some(scales) = given(&draft, 2) {
        draft = draft.with_input(2, completed(scales, filled(DType::Float32, 1.0)));
    }
    if let Some(sizes) = given(&draft, 3) {
        draft = draft.with_input(3, completed(sizes, x.sizes()));
    }
    draft.without("axes").proceed()
}

/// The symmetric coordinates make up for an output size that was rounded, and are the same if it was not.
fn to_half_pixel(draft: Draft) -> Converted {
    if draft.text(COORDINATES) != Some("half_pixel_symmetric") {
        return draft.proceed();
    }
    let is_whole = given(&draft, 2)
        .and_then(Value::floats)
        .is_some_and(|all| all.iter().all(|scale| scale.fract() == 0.0));
    let is_stretched =
        given(&draft, 3).is_some() && draft.text("keep_aspect_ratio_policy").is_none_or(|x| x == "stretch");
    if is_nearest(&draft) || !(is_whole || is_stretched) {
        return refuse("has `half_pixel_symmetric`, which came with opset 19");
    }
    draft.with(COORDINATES, "half_pixel").proceed()
}
