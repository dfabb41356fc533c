//! Gated activations, and those that ONNX Runtime fuses with a bias.

use crate::ops::{math::matmul::product_shape, prelude::*};

pub const OPERATORS: &[Operator] = &[
    op("SwiGLU", 28, gated),
    op("GeGLU", 29, |node| node.choice("approximate", &["none", "tanh"]).and(gated(node))),
    op("com.microsoft::Gelu", 1, biased),
    op("com.microsoft::QuickGelu", 1, biased),
    op("com.microsoft::FastGelu", 1, biased),
    op("com.microsoft::BiasGelu", 1, biased),
    op("com.microsoft::BiasSplitGelu", 1, split_gelu),
    op("com.microsoft::BiasAdd", 1, bias_add),
    op("com.microsoft::GemmFastGelu", 1, product_gelu),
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
