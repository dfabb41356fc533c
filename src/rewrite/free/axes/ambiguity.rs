//! A constant with two readings: the number that it is, or something that was computed from the old size.
//!
//! An export folds such arithmetic, so the file cannot tell the two apart. The user has to.

use super::Tracker;
use crate::{
    diagnostic::Code,
    rewrite::{
        editor::NodeKey,
        free::{
            decisions::Decision,
            rewriter::{Attempt, Obstacle},
        },
    },
};
use itertools::Itertools;

pub(super) struct Ambiguity {
    /// Such as "the end 15".
    constant: String,
    /// What it would be at other sizes, such as "n - 1, where n is axis 1 of `x`".
    reading: String,
    /// Why the reading cannot be written into the model, if it cannot.
    hindrance: Option<&'static str>,
}

pub(super) const NO_FORMULA: &str = "the graph does not show its formula";
pub(super) const NO_OPERAND: &str = "this node takes no computed value in its place";
pub(super) const TIED: &str = "another freed axis has the same size, so export at sizes that differ";

impl Ambiguity {
    pub fn new(constant: String, reading: String) -> Self {
        Self { constant, reading, hindrance: None }
    }

    pub fn hindered(self, hindrance: impl Into<Option<&'static str>>) -> Self {
        Self { hindrance: self.hindrance.or(hindrance.into()), ..self }
    }
}

impl Tracker<'_, '_> {
    pub(super) fn decision(&self, node: NodeKey) -> Decision {
        let editor = &self.rewriter.editor;
        editor[node]
            .visit
            .map_or(Decision::Missing, |visit| self.decisions.of(&editor.inference.label(visit)))
    }

    /// Whether the caller is to rewrite these constants of a node. Without a flag for it, they are refused.
    pub(super) fn should_follow(&mut self, node: NodeKey, found: &[Ambiguity]) -> Attempt<bool> {
        if found.is_empty() {
            return Ok(false);
        }
        let hindrance = found.iter().find_map(|ambiguity| ambiguity.hindrance);
        let advice = match (self.decision(node), hindrance) {
            (Decision::Keep, _) => {
                self.rewriter.keep(found.iter().map(|ambiguity| &ambiguity.constant).unique().join(" and "));
                return Ok(false);
            }
            (Decision::Follow, None) => {
                for Ambiguity { constant, reading, .. } in found {
                    self.rewriter.note_change(format!("{constant} is now {reading}"));
                }
                return Ok(true);
            }
            (Decision::Conflicting, _) => "both --keep and --follow name this node".to_owned(),
            (_, None) => "choose with --keep NODE or --follow NODE".to_owned(),
            (_, Some(why)) => {
                format!("--keep NODE chooses the first, and --follow cannot write the second: {why}")
            }
        };
        let readings = found.iter().map(|Ambiguity { constant, reading, .. }| {
            format!("{constant}, which may mean just that or {reading}")
        });
        Err(Obstacle(Code::StoredSize, format!("has {}; {advice}", readings.unique().join("; and "))))
    }
}
