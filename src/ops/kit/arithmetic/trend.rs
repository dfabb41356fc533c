//! Arithmetic on index tensors that are too large to follow element by element.

use super::{Binary, integer, stretched};
use crate::{ops::prelude::*, tensor::Strided};

/// The one value of an integer tensor whose elements are all the same.
pub fn uniform(tensor: &Tensor) -> Option<Size> {
    tensor.extremes().filter(|(least, greatest)| least == greatest).map(|(value, _)| value)
}

/// The extremes after a change that keeps or reverses the order of the elements.
pub fn map_monotone(node: &Node, tensor: &Tensor, change: impl Fn(Size) -> Size) -> Option<Values> {
    let (least, greatest) = tensor.extremes()?;
    let (a, b) = (change(least), change(greatest));
    Some(Values::between(node.simplify(a.min(b)), node.simplify(a.max(b))))
}

/// What is known of `a <operation> b`: a linear ramp, or else the extremes.
pub(super) fn combine(
    node: &Node,
    operation: Binary,
    a: &Tensor,
    b: &Tensor,
    result: &Tensor,
) -> Option<Values> {
    let dtype = a.dtype?;
    let apply = |x: Size, y: Size| integer::binary(node, operation, x, y, dtype);
    let (a_ends, b_ends) = (a.extremes()?, b.extremes()?);
    if let Some(ramp) = linear(operation, a, b, result).filter(|_| dtype == DType::Int64) {
        return Some(Values::ramp(ramp));
    }
    let is_monotone =
        !matches!(operation, Binary::Mod | Binary::Fmod | Binary::Pow | Binary::Equal | Binary::Xor);
    match (uniform(a), uniform(b)) {
        (Some(x), Some(y)) => Some(Values::between(apply(x, y), apply(x, y))),
        (_, Some(y)) if is_monotone => map_monotone(node, a, |x| apply(x, y)),
        (Some(x), _) if is_monotone && operation != Binary::Div => map_monotone(node, b, |y| apply(x, y)),
        _ if operation == Binary::Equal => {
            let apart = a_ends.1.less_than(b_ends.0).or(b_ends.1.less_than(a_ends.0));
            node.proves(apart).then(|| Values::between(Size::ZERO, Size::ZERO))
        }
        // Every pair of elements meets, so the extremes do too.
        _ if vary_apart(a, b)? => match operation {
            Binary::Add => Some(Values::between(apply(a_ends.0, b_ends.0), apply(a_ends.1, b_ends.1))),
            Binary::Sub => Some(Values::between(apply(a_ends.0, b_ends.1), apply(a_ends.1, b_ends.0))),
            _ => None,
        },
        _ => None,
    }
}

/// Whether the two vary along different axes, so that broadcasting pairs every element with every other.
fn vary_apart(a: &Tensor, b: &Tensor) -> Option<bool> {
    let (a, b) = (a.shape.as_ref()?, b.shape.as_ref()?);
    Some(a.iter().rev().zip(b.iter().rev()).all(|(&a, &b)| a == Size::ONE || b == Size::ONE))
}

/// The result as a ramp, if both operands are ramps and the operation keeps that.
fn linear(operation: Binary, a: &Tensor, b: &Tensor, result: &Tensor) -> Option<Strided> {
    let ramp = |operand: &Tensor| match uniform(operand) {
        Some(offset) => Some(Strided { strides: Shape::from_elem(Size::ZERO, result.rank()?), offset }),
        None => stretched(operand, result)?.as_ramp(),
    };
    let each = |combine: &dyn Fn(Size, Size) -> Size| {
        let (a, b) = (ramp(a)?, ramp(b)?);
        let strides = a.strides.iter().zip(&b.strides).map(|(&x, &y)| combine(x, y)).collect();
        Some(Strided { strides, offset: combine(a.offset, b.offset) })
    };
    match (operation, uniform(a), uniform(b)) {
        (Binary::Add, ..) => each(&|x, y| x + y),
        (Binary::Sub, ..) => each(&|x, y| x - y),
        (Binary::Mul, _, Some(factor)) => each(&|x, _| x * factor),
        (Binary::Mul, Some(factor), _) => each(&|_, y| y * factor),
        _ => None,
    }
}
