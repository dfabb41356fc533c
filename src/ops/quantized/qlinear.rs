//! ONNX Runtime's operators on 8-bit tensors, each of which is followed by its scale and zero point.

use crate::ops::{kit::expect::expect_per_tensor, math::reduce::collapse, prelude::*, shape::join::concat};

const UNARY: &str = "T:int8|uint8, float32, T?, float32, T? -> T";

operators![
    QLinearAdd = since(1, |node| elementwise(node, &[0, 3]))
        .named("com.microsoft::QLinearAdd")
        .batching(Batching::Lanes(|call| batching::broadcast(call, &[0, 3]))),
    QLinearMul = since(1, |node| elementwise(node, &[0, 3]))
        .named("com.microsoft::QLinearMul")
        .batching(Batching::Lanes(|call| batching::broadcast(call, &[0, 3]))),
    QLinearWhere = since(1, |node| elementwise(node, &[0, 1, 4]))
        .named("com.microsoft::QLinearWhere")
        .batching(Batching::Lanes(|call| batching::broadcast(call, &[0, 1, 4]))),
    QLinearLeakyRelu = since(1, |node| elementwise(node, &[0]))
        .named("com.microsoft::QLinearLeakyRelu")
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    QLinearSigmoid = since(1, |node| elementwise(node, &[0]))
        .named("com.microsoft::QLinearSigmoid")
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0]))),
    QLinearSoftmax = since(1, softmax)
        .signature(UNARY)
        .named("com.microsoft::QLinearSoftmax")
        .batching(Batching::Lanes(|call| batching::softmax(call, call.int("opset", 13)))),
    QLinearReduceMean = since(1, reduce_mean).named("com.microsoft::QLinearReduceMean"),
    QLinearConcat = since(1, join)
        .named("com.microsoft::QLinearConcat")
        .batching(Batching::Lanes(batching::qlinear_concat)),
];

/// Every input but the operands is a scale or zero point.
fn expect_parameters(node: &Node, operands: &[usize]) -> Checked<()> {
    let others: Vec<usize> = (0..node.input_count()).filter(|input| !operands.contains(input)).collect();
    expect_per_tensor(node, &others)
}

fn elementwise(node: &Node, operands: &[usize]) -> Outputs {
    expect_parameters(node, operands)?;
    let widen = |shape: Shape, &input: &usize| node.broadcast(&shape, node.shape(input)?);
    one(Tensor::new(operands.iter().try_fold(Shape::new(), widen)?))
}

fn softmax(node: &Node) -> Outputs {
    node.axis(node.int_or("axis", -1)?, node.shape(0)?.len())?;
    elementwise(node, &[0])
}

fn reduce_mean(node: &Node) -> Outputs {
    expect_parameters(node, &[0])?;
    let shape = node.shape(0)?;
    let axes = node.axes(node.needs("axes", Node::ints)?, shape.len())?;
    let reduced: Vec<bool> = (0..shape.len()).map(|axis| axes.is_empty() || axes.contains(&axis)).collect();
    one(collapse(shape, &reduced, node.flag_is_one("keepdims", true)?))
}

fn join(node: &Node) -> Outputs {
    if node.input_count() % 3 != 2 {
        return fail(Code::BadArity, "needs a scale and a zero point for each tensor");
    }
    let operands: Vec<usize> = (2..node.input_count()).step_by(3).collect();
    expect_parameters(node, &operands)?;
    let parts: Vec<&Tensor> = operands.iter().map(|&input| node.tensor(input)).collect();
    one(concat(node, &parts, node.needs("axis", Node::int)?)?.like())
}
