//! The model's own functions, which an older file format lacks.

use crate::{
    base::words::counted,
    diagnostic::{Code, Diagnostic},
    model::{HeaderEdit, Import, ModelFile},
    rewrite::{
        driver::Declined,
        editor::{Editor, NodeKey},
        summary::Summary,
    },
};
use itertools::Itertools;
use std::sync::Arc;

/// The calls whose functions can be neither converted nor inlined.
pub fn obstacles(editor: &Editor) -> Vec<Diagnostic> {
    let obstacle = |call: NodeKey| {
        let why = match editor[call].visit {
            Some(_) => "it takes a graph, or a runtime has an operator of that name",
            None => "it is called in a subgraph that never runs",
        };
        let message = format!("the function `{}` cannot be rewritten: {why}", editor.operator(call)[1]);
        Diagnostic::error(Code::CannotConvert, message).at(editor[call].visit)
    };
    editor.closed_calls().into_iter().map(obstacle).collect()
}

/// [`with_their_imports`] completes the finished model.
pub fn inline(editor: &mut Editor, ir_version: i64, summary: &mut Summary) -> Result<(), Declined> {
    let obstacles = obstacles(editor);
    if !obstacles.is_empty() {
        return Err(Declined::by(editor.inference, &obstacles));
    }
    editor.inline_functions();
    let functions = counted(editor.inference.model.functions.len(), "function");
    summary.outcome.push(format!("inlined {functions}, which IR version {ir_version} cannot hold"));
    Ok(())
}

/// Imports the domains that only the functions of `original` did, and no longer those of the functions themselves.
pub fn with_their_imports(inlined: &ModelFile, original: &ModelFile) -> Result<Arc<ModelFile>, Declined> {
    let used = inlined.nodes.iter().map(|node| &inlined[node.domain]).unique().collect_vec();
    let is_imported = |domain: &str| inlined.opsets.keys().any(|&name| &inlined[name] == domain);
    let mut imports: Vec<Import> = Vec::new();
    for function in original.functions.values() {
        let own = &original[function.domain];
        if !own.is_empty() && !used.contains(&own) {
            imports.push((own, None));
        }
        let theirs = function.opsets.iter().map(|(&domain, &version)| (&original[domain], Some(version)));
        imports.extend(theirs.filter(|(domain, _)| used.contains(domain) && !is_imported(domain)));
    }
    imports.sort_unstable();
    imports.dedup();
    Ok(inlined.with_header(&HeaderEdit { imports: &imports, ..HeaderEdit::default() })?.into())
}
