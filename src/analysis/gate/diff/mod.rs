//! What changed for callers between two models.
//!
//! The old model is turned into a contract that the new one has to keep. The other way round shows
//! what the new one accepts besides.

mod demands;
mod version;

use super::{
    Finding, Question, Verdict,
    contract::{Breach, Compliance, Fault, Side},
    obstacle::{self, Obstacle},
};
use crate::{
    analysis::review::Review,
    infer::{Options, UsageError},
    model::ModelFile,
    symbolic::solve::Point,
    tensor::Type,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;
use std::sync::Arc;
use version::{Input, Version, divide};

#[derive(Serialize)]
pub struct Diff {
    /// For callers. Reports add that of the inside.
    #[serde(skip)]
    pub verdict: Verdict,
    pub changes: Vec<Change>,
    pub diagnostics: Vec<Finding>,
    #[serde(skip)]
    pub review: Review,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// A call that worked can now fail, or get another shape or order of outputs.
    Breaks,
    /// Whether a call can break is not known.
    Unsure,
    Harmless,
    /// No change, but something that was not compared.
    Note,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Change {
    pub effect: Effect,
    pub text: String,
    /// A call that shows it, as `NAME=SHAPE` for each input.
    pub example: Option<Vec<String>>,
}

/// Sizes in the options narrow the calls that count. Those that only the new model has apply to it.
pub fn diff(
    old: &Arc<ModelFile>,
    new: &Arc<ModelFile>,
    options: &Options,
    questions: &[Question],
) -> Result<Diff, UsageError> {
    let [for_old, for_new] = divide([old, new], options)?;
    let models = [(old, &for_old), (new, &for_new)];
    let (old, new) = (Version::of(old, &for_old)?, Version::of(new, &for_new)?);
    let review = Review::of(&old.subject, &new.subject);
    let mut diff = Diff { verdict: Verdict::Ok, changes: Vec::new(), diagnostics: Vec::new(), review };
    let mut is_denied = false;
    if !old.errors.is_empty() {
        diff.add(Effect::Unsure, "the old model fails, so there is no call to compare".into(), None);
        diff.diagnostics = old.errors;
    } else if !new.errors.is_empty() {
        let sizes = if for_new.has_sizes() { "the given sizes" } else { "every size" };
        diff.add(Effect::Breaks, format!("the new model fails at {sizes}"), old.call(&Point::new()));
        diff.diagnostics = new.errors;
    } else {
        // Each step drops its inference before the next one makes its own.
        let shared_unknowns = old.shared_unknowns()?;
        diff.diagnostics.clone_from(&new.remarks);
        is_denied = new.remarks.iter().any(Finding::is_error);
        diff.refusals(&old, &new);
        diff.inputs(&old, &new);
        diff.order(&old, &new);
        diff.forwards(&old, &new, new.under(&old.contract)?, &shared_unknowns);
        diff.backwards(&old, &new, old.under(&new.contract)?);
        diff.demands(models, questions)?;
    }
    diff.changes.sort_by_key(|change| change.effect);
    diff.verdict = match diff.changes.first().map(|change| change.effect) {
        _ if is_denied => Verdict::Failed,
        Some(Effect::Breaks) => Verdict::Failed,
        Some(Effect::Unsure) => Verdict::Undecided,
        _ => Verdict::Ok,
    };
    Ok(diff)
}

/// How much of a type is stated. An input that states more takes less.
fn stated(ty: &Type) -> usize {
    match ty {
        Type::Unknown => 0,
        Type::Tensor(tensor) => usize::from(tensor.dtype.is_some()) + usize::from(tensor.shape.is_some()),
        Type::Optional(inner) => stated(&inner.element),
        Type::Sequence(inner) => stated_of_item(&inner.element),
        Type::Map(_, value) => stated_of_item(value),
    }
}

fn stated_of_item(ty: &Type) -> usize {
    1 + stated(ty) + ty.shape().into_iter().flatten().filter(|size| size.is_known()).count()
}

/// The names whose position changed, with the old and the new one. Empty if a name is gone, since that
/// is a change of its own and shifts all that follow.
fn moves<'a>(old: &'a [String], new: &[String]) -> Vec<(&'a str, usize, usize)> {
    let positions: HashMap<&String, usize> =
        new.iter().enumerate().rev().map(|(at, name)| (name, at)).collect();
    let mut moves = Vec::new();
    for (was, name) in old.iter().enumerate() {
        let Some(&is) = positions.get(name) else { return Vec::new() };
        if new.get(was) != Some(name) {
            moves.push((name.as_str(), was, is));
        }
    }
    moves
}

impl Diff {
    fn add(&mut self, effect: Effect, text: String, example: Option<Vec<String>>) {
        self.changes.push(Change { effect, text, example });
    }

    /// A new model that ONNX Runtime refuses breaks every call, unless it refused the old one too.
    fn refusals(&mut self, old: &Version, new: &Version) {
        if new.is_refused && !old.is_refused {
            self.add(Effect::Breaks, "ONNX Runtime refuses the new model".into(), old.call(&Point::new()));
        }
    }

    /// Callers take outputs by position, as `session.run(None, ...)` returns them, and feed inputs by name.
    fn order(&mut self, old: &Version, new: &Version) {
        for (name, was, is) in moves(&old.outputs, &new.outputs) {
            self.add(Effect::Breaks, format!("output `{name}` moved from position {was} to {is}"), None);
        }
        let [before, after] = [old, new].map(|x| x.inputs.iter().map(|x| x.name.clone()).collect_vec());
        if !moves(&before, &after).is_empty() {
            self.add(Effect::Harmless, "inputs changed places, so they must be fed by name".into(), None);
        }
    }

    /// The changes to inputs that a contract does not express.
    fn inputs(&mut self, old: &Version, new: &Version) {
        let before: HashMap<_, _> = old.inputs.iter().map(|x| (&x.name, (&x.ty, x.has_default))).collect();
        for &Input { ref name, ref ty, has_default } in &new.inputs {
            let (effect, text) = match before.get(name) {
                None if has_default => (Effect::Harmless, format!("is added, {ty}, with a default")),
                Some((_, true)) if !has_default => (Effect::Breaks, "has no default any more".into()),
                Some((was, _)) if stated(ty) > stated(was) => (Effect::Breaks, format!("was {was}, is {ty}")),
                Some((_, false)) if has_default => (Effect::Harmless, "has a default now".into()),
                _ => continue,
            };
            self.add(effect, format!("input `{name}` {text}"), None);
        }
    }

    fn forwards(
        &mut self,
        old: &Version,
        new: &Version,
        standing: Compliance,
        shared_unknowns: &HashSet<String>,
    ) {
        for breach in &standing.breaches {
            let (effect, text) = match &breach.fault {
                Fault::Missing | Fault::Count { .. } => (Effect::Breaks, "is removed".into()),
                Fault::Extra(ty) if breach.is_harmless() => (Effect::Harmless, format!("is added, {ty}")),
                Fault::Extra(ty) => (Effect::Breaks, format!("is added, {ty}, and must be fed")),
                Fault::Differs { actual, expected, .. } => {
                    (Effect::Breaks, format!("was {expected}, is {actual}"))
                }
                Fault::Unsure { actual, expected } => {
                    (Effect::Unsure, format!("was {expected}, is {actual}"))
                }
            };
            let example = breach.point().and_then(|point| old.call(point));
            self.add(effect, format!("{} `{}` {text}", breach.side, breach.name), example);
        }
        for term in old.open_outputs.iter().map(|&at| &old.contract.outputs[at]) {
            self.add(
                Effect::Note,
                format!("output `{}` is compared only as far as {}", term.name, term.ty),
                None,
            );
        }
        let Some(proof) = standing.proof else { return };
        let is_unexplained = proof.refusal.is_some() && proof.obstacles.is_empty();
        if let Some(refusal) = proof.refusal
            && let call = old.call(&refusal.point)
            && !old.refuses(call.as_deref())
        {
            let text =
                format!("accepted sizes are narrowed: were {}; are {}", old.accepted(), new.accepted());
            self.add(Effect::Breaks, text, call);
            return self.diagnostics.extend(refusal.errors);
        }
        let inference = &standing.inference;
        let is_old = |obstacle: &Obstacle| shared_unknowns.contains(&obstacle.likeness(inference));
        let (shared, own): (Vec<_>, Vec<_>) = proof.obstacles.into_iter().partition(is_old);
        if is_unexplained || !own.is_empty() {
            self.add(Effect::Unsure, "the new model may refuse sizes that the old one accepts".into(), None);
            self.diagnostics.extend(obstacle::findings(inference, &own));
        }
        if !shared.is_empty() {
            let ops = shared.iter().map(|obstacle| obstacle.op(inference)).unique().take(6).join(", ");
            self.add(
                Effect::Note,
                format!("both models have nodes whose accepted sizes are not known: {ops}"),
                None,
            );
        }
    }

    fn backwards(&mut self, old: &Version, new: &Version, standing: Compliance) {
        let is_wider =
            |breach: &&Breach| breach.side == Side::Input && breach.point().is_some_and(|x| !x.is_empty());
        for breach in standing.breaches.iter().filter(is_wider) {
            if let Fault::Differs { actual, expected, at: Some(point) } = &breach.fault {
                let text =
                    format!("input `{}` takes further sizes: was {actual}, is {expected}", breach.name);
                self.add(Effect::Harmless, text, new.call(point));
            }
        }
        if let Some(refusal) = standing.proof.and_then(|proof| proof.refusal)
            && let call = new.call(&refusal.point)
            && !new.refuses(call.as_deref())
        {
            let text = format!("accepted sizes are widened: were {}; are {}", old.accepted(), new.accepted());
            self.add(Effect::Harmless, text, call);
        }
    }
}
