//! The walk from a model's inputs to its outputs, and the inferred graph that it leaves.

mod accepted;
mod call;
mod control;
mod declared;
mod duplicates;
mod empty;
mod inference;
mod inputs;
mod options;
mod outputs;
mod symbols;
mod visit;
mod walk;

pub use inference::{
    Basis, Inference, Origin, Outcome, Role, Scope, ScopeId, Source, SymbolInfo, Value, ValueId, Visit,
};
pub use options::{Options, UsageError};

use crate::model::ModelFile;
use std::sync::Arc;

/// Infers every tensor. A fault in the model is no `Err`, but a diagnostic in the result.
pub fn infer(model: &Arc<ModelFile>, options: &Options) -> Result<Inference, UsageError> {
    let usual = walk::Walk::new(model, options, 1).run()?;
    let mut inference = empty::reconsider(&usual, options).unwrap_or(usual);
    inference.requires = accepted::solve(&mut inference);
    Ok(inference)
}
