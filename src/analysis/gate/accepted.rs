//! What the accepted sizes say about the inputs.

use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Source},
    ops::Requirement,
    symbolic::Cond,
};

/// Whether the caller's sizes alone decide it, and not the data.
pub(super) fn is_on_inputs(cond: Cond) -> bool {
    !cond.symbols().iter().any(|symbol| symbol.is_derived())
}

/// A warning for each dynamic axis at which only one size works.
pub(super) fn pinned_sizes(inference: &Inference) -> Vec<Diagnostic> {
    let warning = |requirement: &Requirement| {
        let (symbol, values) = requirement.condition.as_range()?;
        let Source::Input { input, axis, .. } = inference.source(symbol)? else { return None };
        let (input, only) = (&inference.model[input], values.as_point()?);
        let message =
            format!("axis {axis} of `{input}` is declared dynamic, but only {symbol} = {only} works");
        Some(Diagnostic::warning(Code::PinnedSize, message).at(requirement.node))
    };
    inference.requires.iter().filter_map(warning).collect()
}
