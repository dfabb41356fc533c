//! Gathers, scatters and OneHot. Their indices count from the back since opset 11.

use super::axes::counted_from_front;
use crate::ops::convert::{lowerings::indexing, prelude::*};

pub const GATHER: Forms = Forms::steps(&[step(11).down(|draft| indices_from_front(draft)?.proceed())]);
pub const GATHER_ND: Forms =
    Forms::steps(&[step(12).down(|draft| draft.without_default("batch_dims", 0).proceed())])
        .lowered(indexing::gather_nd);

pub const SCATTER: Forms = Forms::steps(&[step(11).up(|draft| draft.renamed(Op::ScatterElements).proceed())]);
pub const SCATTER_ELEMENTS: Forms = Forms::steps(&[
    step(11).down(|draft| indices_from_front(draft)?.renamed(Op::Scatter).proceed()),
    step(16).down(drop_reduction),
    step(18).down(check_reduction),
    step(29).down(mean_of_sums),
]);
pub const SCATTER_ND: Forms = Forms::steps(&[
    step(16).down(drop_reduction),
    step(18).down(check_reduction),
    step(29).down(mean_of_sums),
]);

pub const ONE_HOT: Forms =
    Forms::steps(&[step(11).down(check_one_hot)]).widened(Widening::Never).lowered(indexing::one_hot);

fn indices_from_front(draft: Draft) -> Attempt<Draft> {
    let draft = counted_from_front(draft)?;
    let [x, indices] = draft.operands()?;
    if indices.is_nonnegative() {
        return Ok(draft);
    }
    let size = x.size(draft.int_or("axis", 0)).as_scalar();
    Ok(draft.with_input(1, indices.counted_from_front(size)))
}

fn drop_reduction(draft: Draft) -> Converted {
    draft.without_default_text("reduction", "none").proceed()
}

fn check_reduction(draft: Draft) -> Converted {
    match draft.text("reduction") {
        Some(reduction @ ("max" | "min")) => {
            refuse(format!("has the reduction `{reduction}` only since opset 18"))
        }
        _ => draft.proceed(),
    }
}

/// The same scatter of ones counts the terms of each sum.
fn mean_of_sums(draft: Draft) -> Converted {
    if draft.text("reduction") != Some("mean") {
        return draft.proceed();
    }
    let [data, _, updates] = draft.operands()?;
    let dtype = data.dtype()?;
    if !dtype.is_float() {
        return refuse("has the reduction `mean` for integers only since opset 29");
    }
    // The sums of a narrower float cannot overflow in float64.
    let [data, updates] = [data, updates].map(|x| x.cast(DType::Float64));
    let [ones, added_ones] = [data, updates].map(|x| x.scalar(1.0).expand(x.sizes()));
    let sums = draft.with("reduction", "add").with_input(0, data).with_input(2, updates);
    let counts = sums.clone().with_input(0, ones).with_input(2, added_ones);
    one((sums.proceed_one()? / counts.proceed_one()?).cast(dtype))
}

/// The way up is free, since ONNX Runtime counts a negative index from the back at either version.
fn check_one_hot(draft: Draft) -> Converted {
    let indices = draft.input(0)?;
    if !indices.is_nonnegative() {
        return refuse("may have negative indices, which came with opset 11");
    }
    match draft.int_or("axis", -1) {
        axis @ ..-1 => draft.with("axis", axis + indices.rank()? + 1).proceed(),
        _ => draft.proceed(),
    }
}
