//! The results of `check`, `contract` and `explain`, for people and for CI.

pub(super) mod alike;
pub mod contract;
pub mod github;
pub mod human;
pub mod json;
mod ports;
pub mod sarif;
pub mod triton;

use super::terminal::{details, plain};
use crate::analysis::gate::{Checked, Finding};
use itertools::Itertools;

/// A model's file name, and what `check` found.
#[derive(serde::Serialize)]
pub struct Named {
    pub file: String,
    #[serde(flatten)]
    pub checked: Checked,
}

/// A finding's message and details, with line breaks only between them.
pub(super) fn full_text(finding: &Finding) -> String {
    let details = details(finding).into_iter().map(|(label, text)| format!("{label}: {text}"));
    [finding.message.clone()].into_iter().chain(details).map(|line| plain(&line)).join("\n")
}

/// The file that a finding points into, and the line if that is a contract.
fn place<'a>(model: &'a Named, finding: &'a Finding) -> (&'a str, Option<usize>) {
    finding.contract.as_ref().map_or((&model.file, None), |at| (&at.file, Some(at.line)))
}

/// [`full_text`], naming the model where the place does not.
fn text_with_model(model: &Named, finding: &Finding) -> String {
    let model = finding.contract.as_ref().map(|_| format!("\nmodel: {}", plain(&model.file)));
    full_text(finding) + &model.unwrap_or_default()
}
