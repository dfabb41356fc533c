//! The sizes that a model accepts, in their shortest form.

use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Source},
    ops::Requirement,
    symbolic::{Cond, solve},
};
use itertools::Itertools;

/// Solves the certain requirements. If no size meets them, adds that error and gives them as they are.
pub fn solve_requirements(inference: &mut Inference) -> Vec<Requirement> {
    let raw = inference.requirements.iter().filter(|x| x.certain).copied().collect_vec();
    match solve::shorten(&raw.iter().map(|x| x.condition).collect_vec()) {
        Ok(short) => short.iter().map(|x| Requirement { condition: x.condition, ..raw[x.from] }).collect(),
        Err(at) => {
            let Requirement { condition, node, .. } = raw[at];
            let symbols = condition.symbols();
            let others = raw.iter().map(|x| x.condition).filter(|&other| other != condition);
            let others = others.filter(|other| !other.symbols().is_disjoint(&symbols)).take(4).join(", ");
            let given = if others.is_empty() { others } else { format!(" together with {others}") };
            let message = format!("{} needs {condition}, which no size meets{given}", inference.op(node));
            inference.diagnostics.push(Diagnostic::error(Code::NoSizeFits, message).at(node));
            raw
        }
    }
}

/// Whether the caller's sizes alone decide it, and not the data.
pub(super) fn is_on_inputs(cond: Cond) -> bool {
    !cond.symbols().iter().any(|symbol| symbol.is_derived())
}

/// A warning for each dynamic axis at which only one size works.
pub(super) fn pinned_sizes(inference: &Inference, requires: &[Requirement]) -> Vec<Diagnostic> {
    let warning = |requirement: &Requirement| {
        let (symbol, values) = requirement.condition.as_range()?;
        let Source::Input { input, axis, .. } = inference.source(symbol)? else { return None };
        let (input, only) = (&inference.model[input], values.as_point()?);
        let message =
            format!("axis {axis} of `{input}` is declared dynamic, but only {symbol} = {only} works");
        Some(Diagnostic::warning(Code::PinnedSize, message).at(requirement.node))
    };
    requires.iter().filter_map(warning).collect()
}
