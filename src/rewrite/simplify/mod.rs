//! Writes a model without the work that its shapes make needless. `docs/simplify.md` has the promises.
//!
//! Each [`round`] runs the passes, infers their result and compares it with the model before.
//! Rounds go on while they shrink it. Then [`fold`] evaluates the constants that are left.

mod arithmetic;
pub(super) mod branches;
mod broadcasts;
mod chains;
mod constants;
mod duplicates;
mod fold;
mod fuse;
mod idle;
mod round;
mod sequences;
mod targets;

use super::{
    compare::compare,
    driver::{Declined, Promise, Transform},
    editor::{Definition, Editor},
    loadable,
    pass::FIRST_OPSET,
    summary::{Summary, Widening},
    types::{self, SizeNames},
};
use crate::{
    base::pattern,
    infer::{Inference, Options, infer},
    model::{ModelFile, Name},
};
use itertools::Itertools;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Simplify {
    /// Initializers that are also inputs become constants.
    pub freeze_defaults: bool,
    pub drop_unused_inputs: bool,
    /// Arithmetic on data is joined too, which changes the last bits.
    pub fuse: bool,
    /// Patterns for the inputs that are not frozen.
    spared: Vec<String>,
}

impl Simplify {
    /// An input that a flag gives a shape is meant to be fed, so its default is not frozen.
    pub fn sparing_inputs_of(self, flags: &Options) -> Self {
        Self { spared: flags.shapes.iter().map(|(key, _)| key.clone()).collect(), ..self }
    }

    fn without_defaults(&self, source: &Inference, summary: &mut Summary) -> Result<Inference, Declined> {
        let mut editor = Editor::open(source);
        editor.pin_all();
        let frozen = editor.retain_inputs(|editor, input| {
            let name = editor.name(input).unwrap_or_default();
            !editor.has_default(input) || self.spared.iter().any(|key| pattern::matches(key, name))
        });
        summary
            .dropped_inputs
            .extend(frozen.iter().filter_map(|&input| editor.name(input)).map(String::from));
        Ok(infer(&editor.finish()?.model, &source.options)?)
    }
}

impl Transform for Simplify {
    fn promise(&self) -> Promise {
        Promise::default()
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        summary.is_simplified = true;
        if let Some(opset) = source.model.opsets.get(&Name::EMPTY).filter(|&&opset| opset < FIRST_OPSET) {
            summary
                .notes
                .push(format!("opset {opset} is older than {FIRST_OPSET}, so only dead nodes are dropped"));
        }
        let frozen = self.freeze_defaults.then(|| self.without_defaults(source, summary)).transpose()?;
        let source = frozen.as_ref().unwrap_or(source);
        if source.has_errors() {
            return Err(Declined::invalid(source));
        }
        let mut simpler = sequences::with_standard_unbinds(source)?;
        simpler = shrink(simpler.as_ref().unwrap_or(source), summary)?.or(simpler);
        if self.fuse {
            simpler = round::repeat(simpler.as_ref().unwrap_or(source), true)?.or(simpler);
            summary
                .outcome
                .push("fused: the results may differ from the original's in their last bits".into());
        }
        simpler = fold::fold(simpler.as_ref().unwrap_or(source), self.fuse, summary)?.or(simpler);
        let latest = simpler.as_ref().unwrap_or(source);
        let fewer = self.drop_unused_inputs.then(|| without_unused_inputs(latest, summary)).transpose()?;
        types::store_all(fewer.as_ref().unwrap_or(latest), SizeNames::AsDeclared, &mut summary.notes)
    }
}

/// The inference of the simplest model that does what this one does, unless that is the model itself.
pub fn shrink(source: &Inference, summary: &mut Summary) -> Result<Option<Inference>, Declined> {
    summary.note_assumptions(source);
    let mut latest = without_dead_checks(source, summary)?;
    if let Some(repaired) = loadable::repair(latest.as_ref().unwrap_or(source), &mut summary.notes)? {
        latest = Some(repaired);
    }
    Ok(round::repeat(latest.as_ref().unwrap_or(source), false)?.or(latest))
}

/// A dead node that refuses some sizes goes before all else, so that no formula rests on it.
fn without_dead_checks(old: &Inference, summary: &mut Summary) -> Result<Option<Inference>, Declined> {
    let mut editor = Editor::open(old);
    let all = round::visits(&editor);
    editor.settle();
    let live = round::visits(&editor);
    let doubtful = round::vanished_checks(old, &all, &live).into_iter().map(|node| old.label(node));
    if let Some((first, others)) = doubtful.sorted().collect_vec().split_first() {
        let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        let cause = format!("the dead node `{first}`{others} went, whose needs are not all known");
        summary.notes.push(format!("the model may now accept more sizes: {cause}"));
        summary.may_accept_more = true;
    }
    if old.requirements.iter().all(|requirement| live.contains(&requirement.node)) {
        return Ok(None);
    }
    let edited = editor.finish()?;
    let new = infer(&edited.model, &old.options)?;
    let lost = compare(old, &old.facts(), &new, &edited.lineage(&new)).lost;
    summary.widened.extend(lost.iter().map(|lost| Widening::of(old, lost)));
    Ok(Some(new))
}

fn without_unused_inputs(inference: &Inference, summary: &mut Summary) -> Result<Inference, Declined> {
    let mut editor = Editor::open(inference);
    let readers = editor.settle();
    let dropped = editor.retain_inputs(|_, input| readers.of(input) > 0);
    let fed = dropped
        .iter()
        .filter(|&&input| inference.model.ir_version >= 4 || editor[input].maker != Definition::Stored);
    summary.dropped_inputs.extend(fed.filter_map(|&input| editor.name(input)).map(String::from));
    Ok(infer(&editor.finish()?.model, &inference.options)?)
}
