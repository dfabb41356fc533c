//! Writes a model without the work that its shapes make needless. `docs/simplify.md` has the promises.
//!
//! Inference is [conservative](Options::conservative), so that nothing rests on an assumption. Each [`round`] runs the
//! passes, infers their result and compares it with the model before. Rounds go on while they shrink it.

mod arithmetic;
pub(super) mod branches;
mod chains;
mod constants;
mod duplicates;
mod idle;
mod round;
mod targets;

use super::{
    annotate,
    compare::compare,
    editor::{Editor, Maker},
    summary::{Summary, Widening},
};
use crate::{
    infer::{Inference, Options, Source, UsageError, infer},
    model::{Declared, Dim, ModelFile, Name, Rewritten},
    symbolic::{Cond, Size},
};
use itertools::Itertools;
use std::sync::Arc;

/// Real models take three or four. The limit only bounds the time on a graph that is built to need more.
const MAX_ROUNDS: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub freeze_defaults: bool,
    pub drop_unused_inputs: bool,
}

pub struct Simplification {
    /// Of the model as it was given.
    pub inference: Inference,
    /// `None` if the inference has errors.
    pub rewritten: Option<Rewritten>,
    pub summary: Summary,
}

pub fn simplify(
    model: &Arc<ModelFile>,
    options: &Options,
    settings: Settings,
) -> Result<Simplification, UsageError> {
    let (inference, options) = infer_conservatively(
        model,
        &Options { freeze_defaults: settings.freeze_defaults, ..options.clone() },
    )?;
    let mut summary = Summary::before(&inference, &options);
    if inference.has_errors() {
        return Ok(Simplification { inference, rewritten: None, summary });
    }
    let mut latest = without_dead_checks(&inference, &options, &mut summary)?;
    for _ in 0..MAX_ROUNDS {
        let Some(smaller) = round::improve(latest.as_ref().unwrap_or(&inference), &options)? else { break };
        latest = Some(smaller);
    }
    let latest = latest.as_ref().unwrap_or(&inference);
    let annotate::Typed { model: mut result, notes, withholds_input, .. } =
        annotate::store_types(latest, &options)?;
    summary.notes.extend(notes);
    if settings.drop_unused_inputs || options.freeze_defaults {
        result = with_fewer_inputs(result, &options, settings, &mut summary)?;
    }
    let rewritten = Rewritten::new(result);
    summary.after(&rewritten);
    summary.note_dynamic(latest);
    if withholds_input {
        let declared =
            rewritten.model[rewritten.model.main].inputs.iter().flat_map(|input| size_names(&input.declared));
        summary.dynamic_sizes = declared.unique().map(|name| rewritten.model[name].into()).collect();
    }
    Ok(Simplification { inference, rewritten: Some(rewritten), summary })
}

/// The inference that a rewrite starts from, and its options.
pub fn infer_conservatively(
    model: &Arc<ModelFile>,
    options: &Options,
) -> Result<(Inference, Options), UsageError> {
    if let Some(hidden) = model.hidden_references() {
        return Err(UsageError(format!("the model has {hidden}, which cannot be rewritten")));
    }
    let conservative = Options { conservative: true, ignore_labels: true, ..options.clone() };
    let inference = infer(model, &conservative)?;
    // Most mismatches vanish when a tensor is empty, which does not make the model work.
    let inputs = inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
    let mut filled =
        inputs.map(|info| Size::from(info.symbol).at_least(1)).filter(|&cond| cond != Cond::False);
    let mut facts = inference.facts();
    if filled.any(|cond| facts.learn(cond).is_err()) {
        let usual = infer(model, &Options { ignore_declared: true, ignore_labels: true, ..options.clone() })?;
        if usual.has_errors() {
            return Ok((usual, conservative));
        }
    }
    Ok((inference, conservative))
}

/// A dead node that refuses some sizes goes before all else, so that no formula rests on it.
fn without_dead_checks(
    old: &Inference,
    options: &Options,
    summary: &mut Summary,
) -> Result<Option<Inference>, UsageError> {
    let mut editor = Editor::open(old);
    let all = round::visits(&editor);
    editor.settle();
    let live = round::visits(&editor);
    let doubtful = round::vanished_checks(old, &all, &live).into_iter().map(|node| old.label(node));
    if let Some((first, others)) = doubtful.sorted().collect_vec().split_first() {
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let cause = format!("the dead node `{first}`{others} went, whose needs are not all known");
        summary.notes.push(format!("the model may now accept more sizes: {cause}"));
    }
    if old.requirements.iter().all(|requirement| live.contains(&requirement.node)) {
        return Ok(None);
    }
    let edited = editor.finish()?;
    let new = infer(&edited.model, options)?;
    let lost = compare(old, &old.facts(), &new, &edited.lineage(&new)).lost;
    summary.widened.extend(lost.iter().map(|lost| Widening::of(old, lost)));
    Ok(Some(new))
}

/// Comes last, since the flags may name the inputs that go.
fn with_fewer_inputs(
    model: Arc<ModelFile>,
    options: &Options,
    settings: Settings,
    summary: &mut Summary,
) -> Result<Arc<ModelFile>, UsageError> {
    let inference = infer(&model, &options.for_rewritten())?;
    let mut editor = Editor::open(&inference);
    let readers = editor.settle();
    let dropped = editor.retain_inputs(|editor, input| {
        let is_frozen = editor[input].maker == Maker::Stored && model.ir_version >= 4;
        !is_frozen && (readers.of(input) > 0 || !settings.drop_unused_inputs)
    });
    if dropped.is_empty() {
        return Ok(model);
    }
    summary.dropped_inputs.extend(dropped.iter().filter_map(|&input| editor.name(input)).map(String::from));
    let options = options.for_rewritten();
    Ok(annotate::store_types(&infer(&editor.finish()?.model, &options)?, &options)?.model)
}

fn size_names(declared: &Declared) -> impl Iterator<Item = Name> {
    let dims = if let Declared::Tensor(_, Some(dims)) = declared { &dims[..] } else { &[] };
    dims.iter().filter_map(|dim| if let Dim::Named(name) = *dim { Some(name) } else { None })
}
