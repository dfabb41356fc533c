//! Range: `max(ceil((limit - start) / delta), 0)` numbers, `delta` apart.

use crate::{
    ops::{
        kit::arithmetic::{Binary, float},
        prelude::*,
    },
    tensor::Strided,
};
use num_integer::Integer;

operators![
    Range = since(11, range)
        .shape_operands(&[0, 1, 2])
        .load_check(cpu::shape::load_range)
        .run_check(cpu::shape::run_range)
        .bounds(bounds::range)
        .sensitivity(Sensitivity::Generates)
        .evaluation(evaluate::generate::range)
        .forms(&steps::RANGE),
];

fn range(node: &Node) -> Outputs {
    let [start, limit, delta] = [node.scalar(0)?, node.scalar(1)?, node.scalar(2)?];
    let step = float::exact(delta)
        .map_or(if delta.as_float().is_some() { Size::ONE } else { Size::Unknown }, |x| x.0);
    node.require(!step.equals(0), Code::BadValue, || "has a delta of 0".into())?;
    let dtype = node.tensors().find_map(|tensor| tensor.dtype);
    let steps = match dtype.filter(|dtype| dtype.is_float()) {
        Some(dtype) => float_steps(node, [start, limit, delta], dtype).unwrap_or(Size::Unknown),
        None => integer_steps(start.size(), limit.size(), delta.size()),
    };
    let is_constant = |x: &Element| matches!(x, Element::Float(_) | Element::Int(Size::Int(_)));
    if steps.as_int().is_some_and(|steps| steps <= 0)
        && start != limit
        && [start, limit, delta].iter().all(is_constant)
    {
        node.warn(Code::EmptyRange, "is empty, because its delta leads away from its limit");
    }
    let output = Tensor::new([node.simplify(steps.max(0))]);
    one(match (start, delta, dtype) {
        (Element::Int(offset), Element::Int(step), _) => {
            output.with_values(Values::ramp(Strided { strides: [step].into_iter().collect(), offset }))
        }
        // Runtimes add up the steps, which is the same as multiplying only while it is exact.
        (_, _, Some(dtype)) if float::exact(start).and(float::exact(delta)).is_some() => output
            .with_elements(std::iter::successors(Some(start), |&x| {
                float::binary(node, Binary::Add, x, delta, dtype)
            })),
        _ => output,
    })
}

fn integer_steps(start: Size, limit: Size, delta: Size) -> Size {
    match [start, limit, delta].map(|size| size.as_int().map(i128::from)) {
        // The distance between two int64 may not be one.
        [Some(start), Some(limit), Some(delta)] => {
            Integer::div_ceil(&(limit - start), &delta).max(0).try_into().map_or(Size::Unknown, Size::Int)
        }
        _ => (limit - start).ceil_div(delta),
    }
}

fn float_steps(node: &Node, [start, limit, delta]: [Element; 3], dtype: DType) -> Option<Size> {
    if let [Some(start), Some(limit), Some(delta)] = [start, limit, delta].map(Element::as_float) {
        return float::rounded(node, Element::Float((limit - start) / delta), float::Rounding::Up);
    }
    let (distance, over) = float::exact(float::binary(node, Binary::Sub, limit, start, dtype)?)?;
    let (step, under) = match delta.as_float() {
        Some(delta) => float::fraction(delta).map(|(a, b)| (a.into(), b.into()))?,
        None => float::exact(delta)?,
    };
    Some((distance * under).ceil_div(step * over))
}
