//! Tensors that are made from positions.

use crate::ops::convert::prelude::*;

pub const TRILU: Forms = lowered(triangle);
pub const EYE_LIKE: Forms = lowered(eye_like);
pub const BERNOULLI: Forms = lowered(bernoulli);

/// For each element of the last two axes, how far it lies above the main diagonal.
fn diagonals(x: Value) -> Value {
    x.size(-1).range() - x.size(-2).range().unsqueeze([1])
}

fn triangle(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let (diagonals, k) =
        (diagonals(x), draft.optional(1).map_or_else(|| draft.builder.int(0), Value::as_scalar));
    let is_dropped = if draft.int_or("upper", 1) != 0 { diagonals.less(k) } else { diagonals.greater(k) };
    one(x.replaced_where(is_dropped, 0))
}

fn eye_like(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    one(diagonals(x).equals(draft.int_or("k", 0)).cast(draft.dtype("dtype").map_or_else(|| x.dtype(), Ok)?))
}

fn bernoulli(draft: Draft) -> Converted {
    let chances = draft.input(0)?;
    let mut uniform = chances.node(Op::RandomUniformLike, &[]);
    if let Some(seed) = draft.float("seed") {
        uniform = uniform.with("seed", seed);
    }
    one(uniform.make().less(chances).cast(draft.dtype("dtype").map_or_else(|| chances.dtype(), Ok)?))
}

/// The places of so many ones are the integers from 0.
pub fn range(draft: Draft) -> Converted {
    let [start, limit, delta] = draft.operands()?.map(Value::as_scalar);
    let (dtype, builder) = (start.dtype()?, draft.builder);
    if dtype.is_float() && dtype.bits() < Some(32) {
        return refuse(format!("does not take {dtype} at opset {}", builder.opset));
    }
    let is_plain = start.sole_float() == Some(0.0) && delta.sole_float() == Some(1.0);
    let count = if dtype.is_float() {
        ((limit - start).cast(DType::Float64) / delta.cast(DType::Float64)).apply(Op::Ceil).cast(DType::Int64)
    } else if is_plain {
        limit.cast(DType::Int64)
    } else {
        let [start, limit, delta] = [start, limit, delta].map(|x| x.cast(DType::Int64));
        (limit - start + delta - delta.apply(Op::Sign)) / delta
    };
    let count = if count.is_nonnegative() { count } else { count.max(0) };
    let steps = match count.numbers().as_deref() {
        Some(&[count @ 0..=MAX_STORED]) if builder.opset < 9 => {
            builder.indices(&[count], &(0..count).collect_vec())?
        }
        _ => builder.scalar(DType::Float32, 1.0).expand(count.unsqueeze([0])).apply(Op::NonZero).squeeze([0]),
    };
    one(if is_plain { steps.cast(dtype) } else { steps.cast(dtype) * delta + start })
}

/// The longest range that is stored, for an opset that cannot compute one.
const MAX_STORED: i64 = 1 << 20;
