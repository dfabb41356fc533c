//! What a target takes, as data.

use super::{condition::Condition, read};
use crate::symbolic::Interval;
use foldhash::HashMap;
use serde::Deserialize;
use std::{collections::BTreeMap, sync::Arc};

/// The key of the entry for all operators that have none of their own.
const ANY_OPERATOR: &str = "*";

/// A profile has no formulas, so it outlives any arena.
#[derive(Clone)]
pub struct Profile {
    pub name: String,
    pub title: String,
    /// What `--target` takes for it: its path, or the name of a built-in one.
    pub argument: String,
    /// The source of the entries that name none.
    pub source: Arc<Source>,
    pub loader: Loader,
    /// Whether a node that the target does not take runs on the CPU instead.
    pub has_fallback: bool,
    /// Whether every size must be a number.
    pub needs_static_shapes: bool,
    pub folds: Folding,
    /// What it takes whole, although it may lack the nodes.
    pub fuses: Vec<Pattern>,
    /// What it cannot compile, although it takes the nodes.
    pub fails_on: Vec<Pattern>,
    pub ir_versions: Interval,
    /// By domain. The default domain is `""`.
    pub(super) opsets: BTreeMap<String, Interval>,
    pub(super) limits: Vec<Arc<Rule>>,
    /// Its own operators first, and then those of the profiles that it extends.
    pub(super) layers: Vec<Layer>,
    /// Whether it is the newest ONNX Runtime on the CPU, which plain `check` knows more closely than a profile can.
    pub is_default: bool,
}

/// Where an entry's facts come from.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The package and version that was probed.
    Measured(String),
    /// The document.
    Read(String),
}

/// Whose refusals of a file's form count: those of its names, declarations and schemas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loader {
    /// A reader of its own. It is taken to refuse what both of the others do.
    #[default]
    Own,
    /// `onnx.checker`.
    Onnx,
    /// ONNX Runtime, with another provider's kernels.
    Onnxruntime,
    /// ONNX Runtime, with the checks of its kernels on the CPU.
    OnnxruntimeCpu,
}

/// Which nodes are computed before the target sees the graph.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Folding {
    #[default]
    Nothing,
    /// Those that read only constants and fixed sizes.
    Constants,
    /// Also those that read sizes which vary.
    Sizes,
}

/// A group of nodes. [`super::patterns`] has their forms.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    Gelu,
    QuantizedWeights,
    DynamicQuantization,
    UnitAxisTranspose,
    ReciprocalRmsNorm,
    TransposedBytes,
    OuterWeightsInBranch,
    EmptyResult,
    DequantizedCopy,
}

/// A condition of a profile, with what a report tells of it.
pub struct Rule {
    pub condition: Condition,
    pub source: Arc<Source>,
    pub hint: Option<Arc<str>>,
}

/// What a target asks of an operator at some opsets.
pub struct Entry {
    pub opsets: Interval,
    /// A node that breaks one is refused.
    pub requires: Vec<Arc<Rule>>,
    /// Nothing is known of a node that breaks one.
    pub tested: Vec<Arc<Rule>>,
}

pub(super) type Sources = BTreeMap<String, Arc<Source>>;

#[derive(Clone)]
pub(super) enum Layer {
    Parsed(HashMap<String, Arc<[Entry]>>),
    /// The `[ops]` of a built-in profile, sorted, one operator on each line. Only the lines that a model needs are parsed.
    Lines {
        text: &'static str,
        sources: Sources,
        source: Arc<Source>,
    },
}

impl Profile {
    /// The opsets of a domain that a model may import. The default domain is `""`.
    pub fn opsets(&self, domain: &str) -> Interval {
        self.opsets.get(domain).copied().unwrap_or(Interval::ALL)
    }

    /// `None` if the profile is silent on the operator. The name is `Add`, or `com.microsoft::Gelu`.
    pub fn entries(&self, operator: &str) -> Option<Arc<[Entry]>> {
        let find = |key: &str| self.layers.iter().find_map(|layer| layer.entries(key));
        find(operator).or_else(|| find(ANY_OPERATOR))
    }
}

impl Layer {
    fn entries(&self, key: &str) -> Option<Arc<[Entry]>> {
        match self {
            Self::Parsed(all) => all.get(key).cloned(),
            Self::Lines { text, sources, source } => {
                let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let start = if is_bare { format!("{key} = ") } else { format!("{key:?} = ") };
                read::line(sorted_line(text, &start)?, sources, source).ok()
            }
        }
    }
}

/// Bisects sorted lines for the one that begins so.
fn sorted_line<'t>(mut text: &'t str, start: &str) -> Option<&'t str> {
    while !text.is_empty() {
        let begin =
            text.as_bytes()[..text.len() / 2].iter().rposition(|&c| c == b'\n').map_or(0, |at| at + 1);
        let (before, rest) = text.split_at(begin);
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        if line.starts_with(start) {
            return Some(line.trim_end());
        }
        text = if line < start { after } else { before };
    }
    None
}

impl Source {
    pub fn is_measured(&self) -> bool {
        matches!(self, Self::Measured(_))
    }

    pub fn text(&self) -> &str {
        let (Self::Measured(text) | Self::Read(text)) = self;
        text
    }
}
