//! Steps that many operators share. Axes count from the back since opset 11, and later became operands.

use crate::ops::convert::prelude::*;

/// For the attribute `axis`, or `axes`, of the first input.
pub fn count_from_front(draft: Draft) -> Converted {
    counted_from_front(draft)?.proceed()
}

pub fn counted_from_front(mut draft: Draft) -> Attempt<Draft> {
    let x = draft.input(0)?;
    if let Some(axis) = draft.int("axis").filter(|&axis| axis < 0) {
        draft = draft.with("axis", x.axis(axis)?);
    }
    if let Some(axes) = draft.ints("axes").filter(|axes| axes.iter().any(|&axis| axis < 0)) {
        let axes: Vec<i64> = axes.iter().map(|&axis| x.axis(axis)).try_collect()?;
        draft = draft.with("axes", axes);
    }
    Ok(draft)
}

pub fn axes_to_input(draft: Draft) -> Converted {
    draft.list_to_input("axes", 1).proceed()
}

pub fn axes_to_attribute(draft: Draft) -> Converted {
    draft.list_to_attribute("axes", 1)?.proceed()
}
