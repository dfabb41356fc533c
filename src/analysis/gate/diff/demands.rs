//! Whether the new model keeps the samples and the padding apart as the old one did.

use super::{Diff, Effect};
use crate::{
    analysis::gate::{Independence, Question, Verdict},
    infer::{Inference, Options, UsageError, infer},
    model::ModelFile,
};
use std::sync::Arc;

impl Diff {
    /// The questions have the old model's names.
    pub(super) fn demands(
        &mut self,
        models: [(&Arc<ModelFile>, &Options); 2],
        questions: &[Question],
    ) -> Result<(), UsageError> {
        if questions.is_empty() {
            return Ok(());
        }
        let [old, new] = models.map(|(model, options)| infer(model, &options.without_ranges()));
        let (old, new) = (old?, new?);
        for question in questions {
            let (before, claim) = (question.answer(&old)?, question.claim());
            let (effect, text) = match renamed(question, &old, &new).answer(&new) {
                Ok(after) => compare(&before, &after, &claim),
                Err(error) => {
                    (Effect::Unsure, format!("cannot tell whether {claim} in the new model: {error}"))
                }
            };
            self.add(effect, text, None);
        }
        Ok(())
    }
}

/// The question with the name that the new model has for the same axis of the same input.
fn renamed(question: &Question, old: &Inference, new: &Inference) -> Question {
    let size = question.find_size(old).ok();
    let name = old.main().inputs.iter().find_map(|&input| {
        let axis = old[input].ty.shape()?.iter().position(|&own| Some(own) == size)?;
        let &twin = new.main().inputs.iter().find(|&&other| new.name(other) == old.name(input))?;
        Some(new[twin].ty.shape()?.get(axis)?.as_symbol()?.name())
    });
    Question::new(name.unwrap_or(&question.size), question.mask.as_deref())
}

fn compare(before: &Independence, after: &Independence, claim: &str) -> (Effect, String) {
    let place = after.node.as_ref().map(|node| format!(" (at {node})")).unwrap_or_default();
    let why = format!("{}{place}", after.reason.as_deref().unwrap_or_default());
    match (before.verdict, after.verdict) {
        (Verdict::Ok, Verdict::Ok) => (Effect::Note, format!("in both models, {claim}")),
        (_, Verdict::Ok) => (Effect::Harmless, format!("it is now proved that {claim}")),
        (Verdict::Ok, Verdict::Failed) => (Effect::Breaks, format!("it no longer holds that {claim}: {why}")),
        (Verdict::Failed, Verdict::Failed) => {
            (Effect::Note, format!("in neither model does it hold that {claim}"))
        }
        (Verdict::Failed, _) => {
            (Effect::Note, format!("it did not hold that {claim}, and is now undecided: {why}"))
        }
        (_, Verdict::Failed) => {
            (Effect::Unsure, format!("it was undecided whether {claim}, and is now false: {why}"))
        }
        _ => (Effect::Unsure, format!("cannot tell whether {claim} in the new model: {why}")),
    }
}
