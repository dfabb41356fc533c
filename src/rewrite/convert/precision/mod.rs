//! `convert --dtype`: floats of another width.
//!
//! To a 16-bit float, the heavy operators and their weights are converted, and the light ones between them.
//! To float32, everything is. The [`plan`] then leaves out:
//!
//! 1. the nodes whose operator cannot take the dtype, by their [`slots`];
//! 2. [`hazards`], going forward: what the bounds show to overflow or vanish, and what is computed from that;
//!    [`offsets`] follows what a large constant swamps, and [`doubles`] takes the place of the hazards for float32;
//! 3. [`faint`] channels that are scaled up later;
//! 4. [`demands`], going backward: what a sensitive operator needs unrounded.
//!
//! [`ports`] tells which inputs may be masks or must not be rounded. [`apply`] puts one Cast where a tensor leaves a region, and [`account`] tells what stayed and why.

mod account;
mod apply;
mod demands;
mod doubles;
mod faint;
mod flow;
mod format;
mod hazards;
mod offsets;
mod plan;
mod ports;
mod reason;
mod roles;
mod slots;

use crate::{
    analysis::bounds::ValueBounds,
    base::pattern,
    diagnostic::Code,
    infer::{Inference, UsageError},
    model::ModelFile,
    rewrite::{
        driver::{Declined, Promise, Transform},
        editor::Editor,
        summary::Summary,
    },
    tensor::DType,
};
use flow::Flow;
use format::Format;
use itertools::Itertools;
use plan::Plan;
use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub struct Precision {
    /// As the user wrote it.
    pub dtype: Option<String>,
    /// Patterns for the names of nodes that keep their dtypes.
    pub keep: Vec<String>,
    /// Whether the model's inputs and outputs get the dtype too.
    pub converts_io: bool,
}

impl Transform for Precision {
    fn promise(&self) -> Promise {
        let lacks_kernels = self.format().is_ok_and(|format| format.dtype == DType::Bfloat16);
        let tolerates: &[Code] = if lacks_kernels { &[Code::NoKernel] } else { &[] };
        Promise { changes_interface: self.converts_io, tolerates, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let format = self.format()?;
        self.check_names(source)?;
        let mut editor = Editor::open(source);
        format.check_opset(&editor)?;
        let bounds = ValueBounds::of(source)?;
        let flow = Flow::of(&editor, &bounds, format);
        let plan = Plan::of(&flow, self);
        let mut account = account::of(&plan);
        let changes = apply::Changes::of(&plan);
        account.casts = changes.apply(&mut editor)?;
        account::tell(account, format, summary);
        Ok(editor.finish()?.model)
    }
}

impl Precision {
    pub fn is_asked_for(&self) -> bool {
        self.dtype.is_some() || !self.keep.is_empty() || self.converts_io
    }

    fn format(&self) -> Result<Format, UsageError> {
        let missing = || UsageError("--keep and --convert-io need --dtype".into());
        Format::named(self.dtype.as_deref().ok_or_else(missing)?)
    }

    fn check_names(&self, source: &Inference) -> Result<(), UsageError> {
        let labels = || source.node_ids().map(|node| source.label(node));
        match self.keep.iter().find(|name| !labels().any(|label| pattern::matches(name, &label))) {
            Some(name) => Err(UsageError::no_such("node", name, labels().collect_vec().iter().map(|x| &**x))),
            None => Ok(()),
        }
    }
}
