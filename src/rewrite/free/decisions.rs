//! `--keep` and `--follow`: what the user says of constants that may have been made for the old size.

use crate::{
    base::pattern,
    infer::{Inference, UsageError},
};
use itertools::Itertools;
use std::cmp::Ordering;

/// Names of nodes, in which `*` matches any text.
#[derive(Clone, Default)]
pub struct Decisions {
    keep: Vec<String>,
    follow: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Keep,
    Follow,
    /// No flag names the node.
    Missing,
    /// Both flags name the node, and neither more closely.
    Conflicting,
}

impl Decisions {
    pub fn new(keep: &[String], follow: &[String]) -> Result<Self, UsageError> {
        if let Some(both) = keep.iter().find(|name| follow.contains(name)) {
            return Err(UsageError(format!("`{both}` is given to both --keep and --follow")));
        }
        Ok(Self { keep: keep.to_vec(), follow: follow.to_vec() })
    }

    pub fn follows_any(&self) -> bool {
        !self.follow.is_empty()
    }

    /// An exact name wins over a pattern, and else the pattern with more text besides its stars.
    pub fn of(&self, node: &str) -> Decision {
        let closest = |patterns: &[String]| {
            let matching = patterns.iter().filter(|pattern| pattern::matches(pattern, node));
            matching.map(|pattern| (pattern == node, pattern.replace('*', "").len())).max()
        };
        let (keep, follow) = (closest(&self.keep), closest(&self.follow));
        match keep.cmp(&follow) {
            Ordering::Greater => Decision::Keep,
            Ordering::Less => Decision::Follow,
            Ordering::Equal if keep.is_none() => Decision::Missing,
            Ordering::Equal => Decision::Conflicting,
        }
    }

    /// Each flag must name some node of the model.
    pub fn check_names(&self, inference: &Inference) -> Result<(), UsageError> {
        if self.keep.is_empty() && self.follow.is_empty() {
            return Ok(());
        }
        let labels = inference.node_ids().map(|node| inference.label(node)).collect_vec();
        for name in self.keep.iter().chain(&self.follow) {
            if !labels.iter().any(|label| pattern::matches(name, label)) {
                return Err(UsageError::no_such("node", name, labels.iter().map(|label| &**label)));
            }
        }
        Ok(())
    }

    /// A node that `--follow` names exactly is expected to change, so it must be among the `changed` ones.
    pub fn check_followed(&self, changed: &[&str]) -> Result<(), UsageError> {
        match self.follow.iter().find(|name| !name.contains('*') && !changed.contains(&name.as_str())) {
            Some(name) => Err(UsageError(format!(
                "--follow names `{name}`, which has no constant that fits a freed size"
            ))),
            None => Ok(()),
        }
    }
}
