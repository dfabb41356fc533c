//! Fixed input sizes cannot be kept from a runtime, so a branch that it would then refuse has to go.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Options, UsageError, infer},
    model::ModelFile,
    rewrite::{editor::Editor, fragile, pass::Pass, simplify::branches},
    symbolic::Facts,
};
use foldhash::HashSet;
use std::sync::Arc;

type Changed = (Arc<ModelFile>, Vec<String>);

/// The model with each such If replaced by the branch that it always takes, and a note on each.
pub(super) fn without(usual: &Inference, options: &Options) -> Result<Option<Changed>, UsageError> {
    let has_decided = usual.node_ids().any(|node| fragile::is_decided(usual, node));
    if !has_decided || !options.has_sizes() || usual.model.hidden_references().is_some() {
        return Ok(None);
    }
    let options = Options { conservative: true, ..options.clone() };
    let conservative = infer(&usual.model, &options)?;
    let mut decided = fragile::nodes(&conservative, &options)?;
    decided.retain(|&node| fragile::is_decided(&conservative, node));
    let others: HashSet<_> =
        conservative.node_ids().filter(|node| decided.binary_search(node).is_err()).collect();
    if decided.is_empty() || conservative.has_errors() {
        return Ok(None);
    }
    let facts = Facts::default();
    let mut pass = Pass::new(Editor::open(&conservative), &facts, &others);
    branches::inline(&mut pass, Editor::MAIN);
    let note = |&node: &NodeId| {
        let node = conservative.label(node);
        format!(
            "`{node}` is replaced by the branch that it takes: at these sizes, runtimes refuse the other one"
        )
    };
    let notes = decided.iter().filter(|node| pass.absorbed.contains(node)).map(note).collect();
    // Nothing else goes, also if nothing reads it.
    pass.editor.pin_all();
    Ok(Some((pass.editor.finish()?.model, notes)))
}
