//! Shape inference: the walk from a model's inputs to its outputs, and the inferred graph that it leaves.
//!
//! [`inference`] is the result. To see how it comes about, read [`walk`] (graphs), [`visit`] (one node)
//! and [`outputs`] (its values), then [`call`] and [`control`] for nodes with graphs of their own.
//! Those steps are functions that take the walk, whose state is in parts with one job each:
//!
//! | part | knows |
//! |---|---|
//! | [`bindings`] | which value a name stands for |
//! | [`callees`] | what an operator stands for |
//! | [`call::CallStack`] | the attributes and opsets that are in force inside a function |
//! | [`symbols`] | the name and the source of each symbol |
//! | [`budget`] | how much work is left |
//! | [`Knowledge`](crate::ops::Knowledge) | the facts, requirements and diagnostics so far |

mod accepted;
mod bindings;
mod budget;
mod call;
mod callees;
mod control;
mod declared;
mod duplicates;
mod empty;
mod flaws;
mod grounds;
mod implied;
mod inference;
mod inputs;
mod loader;
mod missing_weights;
mod options;
mod outputs;
mod readers;
mod reported;
mod symbols;
mod validate;
mod visit;
mod walk;

pub use inference::{
    Basis, Inference, Origin, Outcome, Role, Scope, ScopeId, Source, SymbolInfo, Value, ValueId, Visit,
};
pub use inputs::Vocabulary;
pub use options::{Options, UsageError};
pub use readers::Reader;

use crate::model::ModelFile;
use std::sync::Arc;

/// Infers every tensor. A fault in the model is no `Err`, but a diagnostic in the result.
pub fn infer(model: &Arc<ModelFile>, options: &Options) -> Result<Inference, UsageError> {
    let usual = walk::Walk::new(model, options, if options.conservative { 0 } else { 1 }).run()?;
    if inputs::labels::are_false(&usual, options) {
        return infer(model, &Options { ignore_labels: true, ..options.clone() });
    }
    let mut inference = empty::retry_with_empty_inputs(&usual, options).unwrap_or(usual);
    inference.requirements.extend(implied::on_inputs(&inference));
    inference.requires = accepted::solve(&mut inference);
    Ok(inference)
}
