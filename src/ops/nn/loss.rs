//! Classification losses: scores of `[batch, classes, ...]` against labels of `[batch, ...]`.

use crate::ops::prelude::*;

operators![
    NegativeLogLikelihoodLoss = since(12, loss)
        .batching(Batching::Lanes(batching::loss))
        .forms(&lowerings::NEGATIVE_LOG_LIKELIHOOD)
        .load_check(cpu::nn::load_loss)
        .run_check(cpu::nn::run_loss),
    SoftmaxCrossEntropyLoss = since(12, loss)
        .batching(Batching::Lanes(batching::loss))
        .forms(&lowerings::SOFTMAX_CROSS_ENTROPY)
        .load_check(cpu::nn::load_loss)
        .run_check(cpu::nn::run_loss),
];

/// The second output holds the log-probabilities.
fn loss(node: &Node) -> Outputs {
    let reduction = node.text("reduction")?.unwrap_or("mean");
    if !matches!(reduction, "mean" | "sum" | "none") {
        let message = format!(
            "has `reduction` \"{reduction}\", which is none of mean, sum, none; ONNX Runtime reduces"
        );
        node.warn(Code::RuntimesDiffer, message);
    }
    let is_reduced = reduction != "none";
    let scores = match (node.tensor(0).rank(), node.tensor(1).rank()) {
        (None, None) if is_reduced => {
            node.leave_unchecked();
            return many([Tensor::new([]), Tensor::unranked()]);
        }
        (None, Some(rank)) => node.shape_of(0, rank.max(1) + 1)?,
        _ => node.shape_from(0, 2)?.into(),
    };
    let mut places = scores.clone();
    let classes = places.remove(1);
    let places = node.same_shape(&places, &node.shape_of(1, places.len())?, "sizes of scores and labels")?;
    if node.has(2) {
        // ONNX Runtime looks the weights up by label, so only the labels that occur need one.
        let [weights] = node.dims(2)?;
        if node.proves(!weights.equals(classes)) {
            let message =
                format!("has {weights} weights for {classes} classes, which only ONNX Runtime takes");
            node.warn(Code::RuntimesDiffer, message);
        }
    }
    many([if is_reduced { Tensor::new([]) } else { Tensor::new(places) }, Tensor::new(scores)])
}
