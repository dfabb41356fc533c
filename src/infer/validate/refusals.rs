//! Who refuses what. A model that both loaders refuse has errors, and any other only warnings.

use super::{Place, Validator};
use crate::{
    diagnostic::{Code, Diagnostic, Levels, NodeId, Severity},
    model::NodeRef,
};
use bitflags::bitflags;
use foldhash::HashSet;

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub(super) struct Loaders: u8 {
        const CHECKER = 1;
        const RUNTIME = 1 << 1;
    }
}

/// A node, or the whole of a graph, that a refusal is about.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub place: Place<'a>,
    pub node: Option<NodeRef>,
    /// `None` if the walk has not met the node.
    pub id: Option<NodeId>,
}

impl<'a> From<Place<'a>> for Spot<'a> {
    fn from(place: Place<'a>) -> Self {
        Self { place, node: None, id: None }
    }
}

#[derive(Default)]
pub struct Refusals {
    list: Vec<(Loaders, Diagnostic)>,
    /// A function's nodes are met once for each call.
    told: HashSet<(Option<NodeRef>, Loaders, String)>,
}

impl Validator<'_> {
    pub(super) fn refuse<'a>(&mut self, spot: impl Into<Spot<'a>>, by: Loaders, code: Code, message: String) {
        let Spot { place, node, id } = spot.into();
        // These are about an operator or the model, so the first node stands for all.
        let is_general = matches!(
            code,
            Code::MissingImport
                | Code::SchemaOperator
                | Code::RuntimeOperator
                | Code::NoKernel
                | Code::UnknownOperator
        );
        let by = by & place.loaders;
        if by.is_empty() || !self.refusals.told.insert((node.filter(|_| !is_general), by, message.clone())) {
            return;
        }
        let inner = node.filter(|_| id.is_none()).map(|node| format!("at `{}` ", self.model.label(node)));
        let message = match (inner, place.function) {
            (inner, Some((function, None))) => {
                format!(
                    "{}in the unused function `{}`: {message}",
                    inner.unwrap_or_default(),
                    &self.model[function.name]
                )
            }
            (Some(inner), _) if self.scopes.depth() > 1 => {
                format!("{inner}in a subgraph that is not followed: {message}")
            }
            _ => message,
        };
        self.refusals.list.push((by, Diagnostic::warning(code, message).at(id.or(place.parent))));
    }
}

impl Refusals {
    pub fn nodes_with(&self, code: Code) -> HashSet<Option<NodeId>> {
        self.list.iter().filter(|(_, x)| x.code == code).map(|(_, x)| x.node).collect()
    }

    /// Those that are not allowed, each saying who refuses it.
    pub fn diagnostics(&self, levels: &Levels) -> Vec<Diagnostic> {
        let heard = || self.list.iter().filter(|(_, x)| levels.severity(x.code, x.severity).is_some());
        // Another provider may have the kernel, a later runtime the opset, and a plugin the operator.
        let is_final = |code| !matches!(code, Code::NoKernel | Code::NewerOpset | Code::UnknownOperator);
        let partial = heard().filter(|(by, x)| !by.is_all() && is_final(x.code));
        let both_refuse = partial.map(|&(by, _)| by).collect::<Loaders>().is_all();
        let diagnostic = |&(by, ref found): &(Loaders, Diagnostic)| {
            let (who, is_error) = match by {
                Loaders::CHECKER => ("onnx.checker refuses this", false),
                Loaders::RUNTIME if both_refuse && is_final(found.code) => {
                    ("ONNX Runtime refuses this, and onnx.checker another part of the model", true)
                }
                Loaders::RUNTIME => ("ONNX Runtime refuses this", false),
                _ => ("onnx.checker and ONNX Runtime refuse this", true),
            };
            let severity = if is_error { Severity::Error } else { Severity::Warning };
            Diagnostic { severity, message: format!("{} ({who})", found.message), ..found.clone() }
        };
        heard().map(diagnostic).collect()
    }
}
