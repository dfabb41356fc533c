//! What the accepted sizes say about the inputs.

use super::baked::pinned_by;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Source},
    ops::Requirement,
    symbolic::Cond,
};
use itertools::Itertools;

/// Whether the caller's sizes alone decide it, and not the data.
pub(super) fn is_on_inputs(cond: Cond) -> bool {
    !cond.symbols().iter().any(|symbol| symbol.is_derived())
}

/// A warning for each dynamic axis, or product of such axes, at which only one size works.
pub(super) fn pinned_sizes(inference: &Inference) -> Vec<Diagnostic> {
    let warning = |&Requirement { condition, node, .. }: &Requirement| {
        let message = if let Some((symbol, only)) = pinned_by(condition) {
            let Source::Input { input, axis, .. } = inference.source(symbol)? else { return None };
            let input = &inference.model[input];
            format!("axis {axis} of `{input}` is declared dynamic, but only {symbol} = {only} works")
        } else if is_on_inputs(condition) && condition.sole_symbol().is_none() && condition.pins_a_product() {
            let sizes = condition.symbols().into_iter().join(" and ");
            format!("{sizes} are declared dynamic, but only sizes with {condition} work")
        } else {
            return None;
        };
        Some(Diagnostic::warning(Code::PinnedSize, message).at(node))
    };
    inference.requires.iter().filter_map(warning).collect()
}

/// The makers of the outputs that are as the file declares at some sizes only, with those sizes.
pub(super) fn as_declared(inference: &Inference) -> impl Iterator<Item = (NodeId, Cond)> {
    let mismatches = inference.diagnostics.iter().filter(|x| x.code == Code::DeclaredMismatch);
    mismatches.filter_map(|x| x.node.zip(x.condition))
}
