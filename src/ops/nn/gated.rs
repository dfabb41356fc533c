//! Gated activations, and those that ONNX Runtime fuses with a bias.

use crate::ops::{math::matmul::product_shape, prelude::*};

operators![
    SwiGLU = since(28, gated).batching(Batching::Lanes(batching::elementwise)).forms(&lowerings::SWI_GLU),
    GeGLU = since(29, |node| node.choice("approximate", &["none", "tanh"]).and(gated(node)))
        .batching(Batching::Lanes(batching::elementwise))
        .forms(&lowerings::GE_GLU),
    MsGelu = since(1, biased)
        .named("com.microsoft::Gelu")
        .forms(&lowerings::FUSED_GELU)
        .elementwise()
        .bounds(bounds::gated),
    QuickGelu = since(1, biased)
        .named("com.microsoft::QuickGelu")
        .forms(&lowerings::QUICK_GELU)
        .elementwise()
        .bounds(bounds::gated),
    FastGelu = since(1, fast_gelu)
        .named("com.microsoft::FastGelu")
        .forms(&lowerings::FAST_GELU)
        .batching(Batching::Lanes(biased_lanes))
        .bounds(bounds::gated),
    BiasGelu = since(1, biased)
        .named("com.microsoft::BiasGelu")
        .forms(&lowerings::FUSED_GELU)
        .batching(Batching::Lanes(biased_lanes))
        .bounds(bounds::gated),
    BiasSplitGelu = since(1, split_gelu)
        .named("com.microsoft::BiasSplitGelu")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0]))),
    BiasAdd = since(1, bias_add)
        .named("com.microsoft::BiasAdd")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0, 2])))
        .bounds(bounds::add),
    GemmFastGelu = since(1, product_gelu)
        .named("com.microsoft::GemmFastGelu")
        .batching(Batching::Lanes(|call| batching::matmul(call, 1, &[]))),
];

fn gated(node: &Node) -> Outputs {
    match (node.ty(0).shape(), node.ty(1).shape()) {
        (Some(gate), Some(value)) => {
            one(Tensor::new(node.same_shape(gate, value, "shapes of gate and value")?))
        }
        (gate, value) => {
            node.leave_unchecked();
            one(gate.or(value).map_or_else(Tensor::unranked, |shape| Tensor::new(shape.iter().copied())))
        }
    }
}

/// The shape after a bias, if there is one, is added along the last axis.
fn with_bias(node: &Node, shape: &[Size], bias: usize) -> Checked<Shape> {
    let mut shape = Shape::from(shape);
    match shape.last_mut() {
        _ if !node.has(bias) => {}
        Some(last) => {
            *last = node.same(*last, node.dims::<1>(bias)?[0], "sizes of the last axis and the bias")?
        }
        None => return fail(Code::RankMismatch, "cannot add a bias to a scalar"),
    }
    Ok(shape)
}

fn biased(node: &Node) -> Outputs {
    one(Tensor::new(with_bias(node, node.shape(0)?, 1)?))
}

/// Only float32 has a kernel. For other dtypes the node is expanded, and an Add broadcasts the bias.
fn fast_gelu(node: &Node) -> Outputs {
    if node.has(1) && node.tensor(0).dtype.is_some_and(|dtype| dtype != DType::Float32) {
        return one(Tensor::new(node.broadcast(node.shape(0)?, node.shape(1)?)?));
    }
    biased(node)
}

fn split_gelu(node: &Node) -> Outputs {
    let mut shape = with_bias(node, &node.shape_of(0, 3)?, 1)?;
    shape[2] = node.equal_part(shape[2], 2, "halves")?;
    one(Tensor::new(shape))
}

fn bias_add(node: &Node) -> Outputs {
    let shape = node.same_shape(&node.shape_of(0, 3)?, &node.shape_of(2, 3)?, "shapes of input and skip")?;
    one(Tensor::new(with_bias(node, &shape, 1)?))
}

fn product_gelu(node: &Node) -> Outputs {
    let product = product_shape(node, node.shape(0)?, node.shape(1)?)?;
    one(Tensor::new(with_bias(node, &product, 2)?))
}

/// A bias of more than one axis would have to grow with the batch.
fn biased_lanes(call: &batching::Call) -> Option<Vec<batching::Lane>> {
    if call.has(1) && call.rank(1)? > 1 {
        return None;
    }
    batching::before_last(call, 1, &[0])
}
