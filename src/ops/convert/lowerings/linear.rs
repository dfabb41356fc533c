//! Products of matrices.

use crate::ops::convert::prelude::*;

pub const GROUPED_MAT_MUL: Forms = lowered(grouped);

pub fn gemm(draft: Draft) -> Converted {
    let [mut a, mut b] = draft.operands()?;
    let [alpha, beta] = ["alpha", "beta"].map(|name| draft.float(name).unwrap_or(1.0));
    if !a.dtype()?.is_float() && (alpha.fract() != 0.0 || beta.fract() != 0.0) {
        return refuse("scales integers by a fraction");
    }
    if draft.flag("transA") && a.rank()? > 1 {
        a = a.swap_axes(-2, -1)?;
    }
    if draft.flag("transB") {
        b = b.transpose([1, 0]);
    }
    let product = if alpha == 1.0 { a.matmul(b) } else { a.matmul(b) * alpha };
    one(match draft.optional(2).filter(|_| beta != 0.0) {
        Some(bias) if beta == 1.0 => product + bias,
        Some(bias) => product + bias * beta,
        None => product,
    })
}

/// Each row meets a copy of each of its groups' matrices.
fn grouped(draft: Draft) -> Converted {
    let [rows, mut weights, groups] = draft.operands()?;
    if draft.flag("transB") {
        weights = weights.transpose([0, 2, 1]);
    }
    let products = rows.unsqueeze([1, 2]).matmul(weights.gather(groups, 0)).squeeze([2]);
    one(draft.optional(3).map_or(products, |bias| products + bias.gather(groups, 0)))
}
