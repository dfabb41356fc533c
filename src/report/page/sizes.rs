//! The symbols, and the conditions on them that typed sizes are tested against.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Source, SymbolInfo},
    ops::Requirement,
    report::terminal::plain,
};
use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sizes {
    symbols: Vec<Symbol>,
    /// Named sizes that the flags fixed, with what they stand for.
    fixed: Vec<(String, String)>,
    /// What the whole model requires.
    requires: Vec<Need>,
    /// What each node requires.
    needs: Vec<Need>,
    /// What each node in a branch requires when it runs, in the order of the nodes.
    branch_needs: Vec<Need>,
    assumptions: Vec<Assumption>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Need {
    pub condition: String,
    pub node: Option<usize>,
    pub certain: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Assumption {
    text: String,
    condition: Option<String>,
    node: Option<usize>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Symbol {
    name: String,
    min: Option<String>,
    max: Option<String>,
    #[serde(flatten)]
    origin: Origin,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Origin {
    Input { input: String, axis: usize },
    Data { node: usize, most: Option<String> },
    Lost { node: usize, reason: &'static str },
}

impl Sizes {
    pub fn of(inference: &Inference) -> Self {
        let need = |x: &Requirement| Need {
            condition: x.condition.to_string(),
            node: Some(x.node.index()),
            certain: x.certain,
        };
        let assumptions = inference.assumptions.iter().map(|x| Assumption {
            text: plain(&x.text),
            condition: x.condition.map(|condition| condition.to_string()),
            node: x.node.map(NodeId::index),
        });
        let narrowing = inference.narrowing.iter().map(|condition| Assumption {
            text: "the page was drawn for these sizes".into(),
            condition: Some(condition.to_string()),
            node: None,
        });
        let in_branches = inference.branch_needs.iter().unique_by(|x| (x.node, x.condition));
        Self {
            symbols: inference.symbols.iter().map(|x| Symbol::of(inference, x)).collect(),
            fixed: inference.fixed.iter().map(|(name, size)| (plain(name), size.to_string())).collect(),
            requires: inference.requires.iter().map(need).collect(),
            needs: inference.requirements.iter().map(need).collect(),
            branch_needs: in_branches.sorted_by_key(|x| x.node).map(need).collect(),
            assumptions: narrowing.chain(assumptions).collect(),
        }
    }
}

impl Symbol {
    fn of(inference: &Inference, SymbolInfo { symbol, source }: &SymbolInfo) -> Self {
        Self {
            name: symbol.to_string(),
            min: symbol.bounds().least().map(|least| least.to_string()),
            max: symbol.bounds().greatest().map(|greatest| greatest.to_string()),
            origin: match *source {
                Source::Input { input, axis, .. } => {
                    Origin::Input { input: plain(&inference.model[input]), axis }
                }
                Source::Data { node, most } => {
                    Origin::Data { node: node.index(), most: most.is_known().then(|| most.to_string()) }
                }
                Source::Lost { node, reason } => Origin::Lost { node: node.index(), reason },
            },
        }
    }
}
