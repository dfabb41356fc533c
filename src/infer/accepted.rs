//! The sizes that a model accepts, in their shortest form.

use super::Inference;
use crate::{
    diagnostic::{Code, Diagnostic},
    ops::Requirement,
    symbolic::solve,
};
use itertools::Itertools;

/// Shortens the certain requirements. If no size meets them, adds that error and returns them unshortened.
pub(super) fn solve(inference: &mut Inference) -> Vec<Requirement> {
    let raw = inference.requirements.iter().filter(|x| x.certain).copied().collect_vec();
    match solve::shorten(&raw.iter().map(|x| x.condition).collect_vec()) {
        Ok(short) => short.iter().map(|x| Requirement { condition: x.condition, ..raw[x.from] }).collect(),
        Err(at) => {
            let Requirement { condition, node, .. } = raw[at];
            let symbols = condition.symbols();
            let others = raw.iter().map(|x| x.condition).filter(|&other| other != condition);
            let others = others.filter(|other| !other.symbols().is_disjoint(&symbols)).take(4).join(", ");
            let given = if others.is_empty() { others } else { format!(" together with {others}") };
            let message =
                format!("{} needs {condition}, which no size meets{given}", inference.op_type(node));
            inference.diagnostics.push(Diagnostic::error(Code::NoSizeFits, message).at(node));
            raw
        }
    }
}
