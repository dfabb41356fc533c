//! `edit`: changes a model's inputs, outputs and metadata, and nothing that it computes.
//!
//! The outputs are chosen first, so that the other changes can name an added one. Names change last, so all
//! others take the old names. A new name does too, where it is no old one.

mod conversions;
mod names;
mod outputs;
mod ports;
mod range;

use super::{
    driver::{Declined, Promise, Transform},
    summary::Summary,
};
use crate::{
    analysis::gate,
    diagnostic::Code,
    infer::{Inference, UsageError, infer},
    model::{HeaderEdit, ModelFile},
};
use itertools::Itertools;
use std::sync::Arc;

/// Each pair is a name and what it gets, as typed.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub renames: Vec<(String, String)>,
    pub added_outputs: Vec<String>,
    pub dropped_outputs: Vec<String>,
    pub dtypes: Vec<(String, String)>,
    pub layouts: Vec<(String, String)>,
    pub metadata: Vec<(String, String)>,
}

impl Transform for Edit {
    fn promise(&self) -> Promise {
        // An added output may have no known rank, which only `onnx.checker` asks for.
        Promise { changes_interface: true, tolerates: &[Code::MissingType], ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let chooses_outputs = !self.added_outputs.is_empty() || !self.dropped_outputs.is_empty();
        let pairs = [&self.renames, &self.dtypes, &self.layouts, &self.metadata];
        if !chooses_outputs && pairs.iter().all(|list| list.is_empty()) {
            return Err(UsageError("nothing to edit; say what is to change, such as a name".into()).into());
        }
        let (mut model, options) = (source.model.clone(), &source.options);
        summary.before = Some(gate::check(&model, &options.for_next_user(), gate::Demands::default())?);
        if chooses_outputs {
            model = outputs::choose(source, self, summary)?;
        }
        if !self.dtypes.is_empty() {
            model = ports::set_dtypes(&infer(&model, options)?, self, summary)?;
        }
        // A Transpose then moves the caller's dtype, which is mostly the narrower one.
        if !self.layouts.is_empty() {
            model = ports::set_layouts(&infer(&model, options)?, self, summary)?;
        }
        if !self.renames.is_empty() {
            model = names::rename(&infer(&model, options)?, &self.renames, summary)?;
        }
        self.set_metadata(model, summary)
    }
}

impl Edit {
    /// The name that a tensor among `names` has before the renaming.
    fn old_name<'s>(&'s self, typed: &'s str, names: &[&str]) -> &'s str {
        if names.contains(&typed) {
            return typed;
        }
        let typed = typed.trim();
        let renamed = self.renames.iter().find(|(_, new)| new.trim() == typed && !names.contains(&typed));
        renamed.map_or(typed, |(old, _)| old.trim())
    }

    fn set_metadata(&self, model: Arc<ModelFile>, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let entries = self.metadata.iter().map(|(key, value)| (key.trim(), Some(value.as_str())));
        let entries = entries.unique().collect_vec();
        if entries.is_empty() {
            return Ok(model);
        }
        if entries.iter().any(|(key, _)| key.is_empty()) {
            return Err(UsageError("a key of the metadata cannot be empty".into()).into());
        }
        if let Some(key) = entries.iter().map(|&(key, _)| key).duplicates().next() {
            return Err(UsageError(format!("the metadata `{key}` is given two values")).into());
        }
        for &(key, _) in &entries {
            let verb = if model.metadata_values(key.as_bytes()).is_empty() { "added" } else { "replaced" };
            summary.outcome.push(format!("{verb} the metadata `{key}`"));
        }
        Ok(model.with_header(&HeaderEdit { metadata: &entries, ..HeaderEdit::default() })?.into())
    }
}
