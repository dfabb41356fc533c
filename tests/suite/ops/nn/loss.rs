//! Classification losses.

use crate::support::rows::{gives, refuses};

#[test]
fn a_loss_is_a_scalar_unless_it_is_not_reduced() {
    gives(&[
        (
            r#"NegativeLogLikelihoodLoss(float32[n, 5, t], int64[n, t], float32[5], reduction="none")"#,
            "float32[n, t]",
        ),
        ("y, p = SoftmaxCrossEntropyLoss(float32[n, 5], int32[n])", "float32[], float32[n, 5]"),
        ("SoftmaxCrossEntropyLoss(float32[...], int64[...])", "float32[]"),
        (r#"SoftmaxCrossEntropyLoss(float32[...], int64[n, t], reduction="none")"#, "float32[n, t]"),
    ]);
}

#[test]
fn losses_check_their_operands() {
    refuses(&[
        ("NegativeLogLikelihoodLoss(float32[2, 5], int64[3])", "scores and labels"),
        ("NegativeLogLikelihoodLoss(float32[2, 5], int64[2], float32[5, 1])", "needs rank 1"),
        ("SoftmaxCrossEntropyLoss(float32[2, 5], float32[2])", "dtype-mismatch"),
    ]);
}
