//! Fixed input sizes cannot be kept from a runtime, so a branch that it would then refuse has to go.

use super::{driver::Declined, editor::Editor, fragile, pass::Pass, simplify::branches};
use crate::{infer::Inference, model::ModelFile, symbolic::Facts};
use foldhash::HashSet;
use std::sync::Arc;

/// Replaces each such If by the branch that it always takes, with a note. `None` if there is none.
pub fn without(inference: &Inference, notes: &mut Vec<String>) -> Result<Option<Arc<ModelFile>>, Declined> {
    let mut decided = fragile::nodes(inference)?;
    decided.retain(|&node| fragile::is_decided(inference, node));
    if decided.is_empty() || inference.has_errors() {
        return Ok(None);
    }
    let others: HashSet<_> =
        inference.node_ids().filter(|node| decided.binary_search(node).is_err()).collect();
    let facts = Facts::default();
    let mut pass = Pass::new(Editor::open(inference), &facts, &others);
    branches::inline(&mut pass, Editor::MAIN);
    for &node in decided.iter().filter(|node| pass.absorbed.contains(node)) {
        let node = inference.label(node);
        notes.push(format!(
            "`{node}` is replaced by the branch that it takes: at these sizes, runtimes refuse the other one"
        ));
    }
    // Nothing else goes, also if nothing reads it.
    pass.editor.pin_all();
    Ok(Some(pass.editor.finish()?.model))
}
