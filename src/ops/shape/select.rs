//! Operators that keep some elements, where the data may decide how many.

use crate::{
    ops::{
        kit::arithmetic::{truth, uniform},
        prelude::*,
    },
    tensor::{Strided, indices},
};

operators![
    TopK = since(1, top_k)
        .signature("T:number -> T, int64")
        .since(10, top_k)
        .shape_operands(&[1])
        .batching(Batching::Lanes(|call| batching::across(call, -1, &[0])))
        .moved(&[("k", 1, 10)])
        .run_check(cpu::shape::run_top_k)
        .bounds(bounds::first)
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::indexing::top_k)
        .forms(&steps::TOP_K)
        .load_check(cpu::shape::load_top_k),
    NonZero = since(9, non_zero)
        .batching(Batching::Forbids("gives each sample a result of another size"))
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::indexing::non_zero)
        .forms(&steps::COMPARING),
    Compress = since(9, compress)
        .batching(Batching::Lanes(batching::compress))
        .bounds(bounds::first)
        .evaluation(evaluate::indexing::compress)
        .forms(&steps::ALONG_AXIS),
    Unique = since(11, unique)
        .batching(Batching::Forbids("gives each sample a result of another size"))
        .sensitivity(Sensitivity::Chooses),
];

fn top_k(node: &Node) -> Outputs {
    let k = if node.has(1) { node.scalar(1)?.size() } else { node.needs("k", Node::int)?.into() };
    let mut shape = Shape::from(node.shape(0)?);
    let axis = node.axis(node.int_or("axis", -1)?, shape.len())?;
    let size = shape[axis];
    let fits = k.at_least(0).and(k.at_most(size));
    node.require(fits, Code::ShapeMismatch, || {
        format!("cannot take {k} of the {size} elements on axis {axis}")
    })?;
    shape[axis] = node.or_data_size(k, size);
    many([Tensor::new(shape.clone()), Tensor::new(shape)])
}

/// How many elements of a mask are set, if they are known.
fn count_set(node: &Node, mask: &Tensor) -> Option<Size> {
    let is_set = |element: Element| match element {
        Element::Float(value) => Size::Int((value != 0.0).into()),
        other => node.bit(truth(other.size())),
    };
    let count = match mask.elements() {
        Some(elements) => elements.iter().copied().map(is_set).sum(),
        None => is_set(Element::Int(uniform(mask)?)) * mask.count(),
    };
    count.is_known().then_some(count)
}

fn non_zero(node: &Node) -> Outputs {
    let input = node.tensor(0);
    if input.rank() == Some(0) {
        node.warn(
            Code::RuntimesDiffer,
            "of a scalar has no rows by the specification, but one in ONNX Runtime",
        );
    }
    let count = count_set(node, input);
    node.note_read(0, true);
    let rows = input.rank().map_or(Size::Unknown, Size::of);
    let output = Tensor::new([rows, count.unwrap_or_else(|| node.data_size(0, input.count()))]);
    // Exporters without Range number positions as the places of a row of ones.
    if rows == Size::ONE && count == Some(input.count()) {
        let strides = [Size::ZERO, Size::ONE].into_iter().collect();
        return one(output.with_values(Values::ramp(Strided { strides, offset: Size::ZERO })));
    }
    let places = || {
        let (shape, elements) = (input.small_shape()?, input.elements()?);
        let mut places = Vec::new();
        for (index, element) in indices(&shape).zip(elements.iter()) {
            places.extend((element.size().as_int()? != 0).then_some(index));
        }
        Some(
            itertools::iproduct!(0..shape.len(), &places)
                .map(|(axis, at)| Element::Int(Size::of(at[axis])))
                .collect(),
        )
    };
    let places: Vec<Element> = places().unwrap_or_default();
    one(output.with_elements(places))
}

/// The shape that an optional `axis` attribute refers to: without it, the input is flattened.
fn along_optional_axis(node: &Node) -> Checked<(Shape, usize)> {
    match node.int("axis")? {
        Some(axis) => Ok((node.shape(0)?.into(), node.axis(axis, node.shape(0)?.len())?)),
        None => Ok(([node.tensor(0).count()].into_iter().collect(), 0)),
    }
}

fn compress(node: &Node) -> Outputs {
    if let Some(rank @ (0 | 2..)) = node.tensor(1).rank() {
        node.warn(
            Code::RuntimesDiffer,
            format!("has a condition of rank {rank}, which only ONNX Runtime reads as a list"),
        );
    }
    let (flags, (mut shape, axis)) = (node.tensor(1).count(), along_optional_axis(node)?);
    // Flags past the end of the axis select nothing.
    let count = count_set(node, node.tensor(1)).filter(|_| node.proves(flags.at_most(shape[axis])));
    node.note_read(1, true);
    shape[axis] = count.unwrap_or_else(|| node.data_size(0, flags.min(shape[axis])));
    one(Tensor::new(shape))
}

fn unique(node: &Node) -> Outputs {
    let (mut shape, axis) = along_optional_axis(node)?;
    let all = shape[axis];
    let distinct = node.data_size(all.min(1), all);
    shape[axis] = distinct;
    many([Tensor::new(shape), Tensor::new([distinct]), Tensor::new([all]), Tensor::new([distinct])])
}
