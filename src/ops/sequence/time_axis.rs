//! Operators that rewrite a batch along its time axis, and keep its shape.

use crate::ops::prelude::*;

operators![
    ReverseSequence = since(10, reverse)
        .batching(Batching::Lanes(batching::reverse_sequence))
        .load_check(cpu::shape::load_reverse_sequence)
        .bounds(bounds::first)
        .evaluation(evaluate::movement::reverse_sequence),
    TensorScatter = since(24, update_cache)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 1, 2])))
        .load_check(cpu::shape::load_tensor_scatter)
        .forms(&lowerings::TENSOR_SCATTER)
        .run_check(cpu::shape::run_tensor_scatter),
];

fn reverse(node: &Node) -> Outputs {
    let (batch, time) = match (node.int_or("batch_axis", 1)?, node.int_or("time_axis", 0)?) {
        (1, 0) => (1, 0),
        (0, 1) => (0, 1),
        (batch @ ..2, time @ ..2) if batch != time => {
            node.warn(Code::RuntimesDiffer, "has a negative axis, which only ONNX Runtime takes");
            if time == 0 { (1, 0) } else { (0, 1) }
        }
        (batch, time) => {
            return fail(
                Code::BadAxis,
                format!("needs batch and time on axes 0 and 1, not {batch} and {time}"),
            );
        }
    };
    let mut shape = Shape::from(node.shape_from(0, 2)?);
    shape[batch] = node.same(shape[batch], node.dims::<1>(1)?[0], "batch size and number of lengths")?;
    node.elements_within(1, Size::ZERO, shape[time], "length")?;
    one(Tensor::new(shape).with_values(node.tensor(0).shuffled_values()))
}

fn update_cache(node: &Node) -> Outputs {
    let is_linear = node.choice("mode", &["linear", "circular"])? == "linear";
    let rank = node.shape(0).or_else(|_| node.shape(1))?.len();
    let (mut cache, update) = (node.shape_of(0, rank)?, node.shape_of(1, rank)?);
    let time = node.axis(node.int_or("axis", -2)?, rank)?;
    if time == 0 {
        return fail(Code::BadAxis, "cannot write along the batch axis");
    }
    for axis in (0..rank).filter(|&axis| axis != time) {
        cache[axis] = node.same(cache[axis], update[axis], "sizes of cache and update on the other axes")?;
    }
    let (room, length) = (cache[time], update[time]);
    node.require(length.at_most(room), Code::ShapeMismatch, || {
        format!("cannot write {length} steps into a cache of {room}")
    })?;
    node.expect(2, &cache[..1], "the write indices")?;
    if is_linear {
        node.elements_within(2, Size::ZERO, room - length, "write index")?;
    }
    one(Tensor::new(cache))
}
