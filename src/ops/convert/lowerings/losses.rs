//! Losses for classification.

use crate::ops::convert::prelude::*;

pub const NEGATIVE_LOG_LIKELIHOOD: Forms = lowered(|draft| one(loss(&draft, draft.input(0)?)?));
pub const SOFTMAX_CROSS_ENTROPY: Forms = lowered(|draft| {
    let logarithms = draft.input(0)?.node(Op::LogSoftmax, &[]).with("axis", 1).make();
    Ok(smallvec![loss(&draft, logarithms)?, logarithms])
});

fn loss<'b>(draft: &Draft<'b>, logarithms: Value<'b>) -> Attempt<Value<'b>> {
    let given = draft.input(1)?.cast(DType::Int64);
    let is_ignored = draft.int("ignore_index").map(|index| given.equals(index));
    let unless_ignored = |x: Value<'b>| is_ignored.map_or(x, |is_ignored| x.replaced_where(is_ignored, 0));
    let labels = unless_ignored(given);
    let picked =
        logarithms.node(Op::GatherElements, &[labels.unsqueeze([1])]).with("axis", 1).make().squeeze([1]);
    let weights = draft
        .optional(2)
        .map_or_else(|| picked.scalar(1.0).expand(labels.sizes()), |all| all.gather(labels, 0));
    let losses = unless_ignored(-picked * weights);
    let total = |x: Value<'b>| x.node(Op::ReduceSum, &[]).with("keepdims", 0).make();
    Ok(match draft.text("reduction").unwrap_or("mean") {
        "none" => losses,
        // As in the operator's definition, which decides what the mean of no losses is.
        "mean" if is_ignored.is_none() && draft.optional(2).is_none() => {
            losses.node(Op::ReduceMean, &[]).with("keepdims", 0).make()
        }
        "mean" => total(losses) / total(unless_ignored(weights)),
        _ => total(losses),
    })
}
