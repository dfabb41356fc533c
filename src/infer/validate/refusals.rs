//! Who refuses what. What ONNX Runtime refuses is an error, and what only `onnx.checker` does a warning.

use super::{Context, Validator};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId, Severity},
    model::NodeRef,
};
use bitflags::bitflags;
use foldhash::{HashMap, HashSet};

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    pub struct Loaders: u8 {
        const CHECKER = 1;
        const RUNTIME = 1 << 1;
    }
}

/// A node, or the whole of a graph, that a refusal is about.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub context: Context<'a>,
    pub node: Option<NodeRef>,
    /// `None` if the walk has not met the node.
    pub id: Option<NodeId>,
}

impl<'a> From<Context<'a>> for Site<'a> {
    fn from(context: Context<'a>) -> Self {
        Self { context, node: None, id: None }
    }
}

#[derive(Default)]
pub struct Refusals {
    /// Each has the severity that `check` gives it, and says who refuses it.
    pub diagnostics: Vec<Diagnostic>,
    /// Who refuses each of them, by its message.
    pub loaders: HashMap<String, Loaders>,
    /// A function's nodes are met once for each call, and reported once.
    reported: HashSet<(Option<NodeRef>, String)>,
}

impl Validator<'_> {
    pub(super) fn refuse<'a>(&mut self, site: impl Into<Site<'a>>, by: Loaders, code: Code, message: String) {
        let site = site.into();
        let by = by & site.context.loaders;
        let who = match by {
            Loaders::CHECKER => "onnx.checker refuses this",
            Loaders::RUNTIME if code == Code::KernelRefuses => "ONNX Runtime refuses this on the CPU",
            Loaders::RUNTIME => "ONNX Runtime refuses this",
            _ if by.is_all() => "onnx.checker and ONNX Runtime refuse this",
            _ => return,
        };
        let severity = if by.contains(Loaders::RUNTIME) { Severity::Error } else { Severity::Warning };
        let count = self.refusals.diagnostics.len();
        self.report(site, severity, code, format!("{message} ({who})"));
        if let Some(new) = self.refusals.diagnostics.get(count) {
            self.refusals.loaders.insert(new.message.clone(), by);
        }
    }

    pub(super) fn report(&mut self, site: Site, severity: Severity, code: Code, message: String) {
        let Site { context, node, id } = site;
        // These codes are about an operator or the model, so the first node stands for all.
        let is_general = matches!(
            code,
            Code::MissingImport
                | Code::SchemaOperator
                | Code::RuntimeOperator
                | Code::NoKernel
                | Code::UnknownOperator
        );
        if !self.refusals.reported.insert((node.filter(|_| !is_general), message.clone())) {
            return;
        }
        // A diagnostic can only point at a node that the walk has met. The message names any other.
        let at = match node {
            Some(node) if id.is_none() => format!("at `{}` ", self.model.label(node)),
            _ => String::new(),
        };
        let message = if let Some((function, None)) = context.function {
            format!("{at}in the unused function `{}`: {message}", &self.model[function.name])
        } else if !at.is_empty() && self.scopes.depth() > 1 {
            format!("{at}in a subgraph that is not followed: {message}")
        } else {
            message
        };
        let diagnostic = Diagnostic { severity, ..Diagnostic::error(code, message) };
        self.refusals.diagnostics.push(diagnostic.at(id.or(context.parent)));
    }
}

impl Refusals {
    pub fn nodes_with(&self, code: Code) -> HashSet<Option<NodeId>> {
        self.diagnostics.iter().filter(|x| x.code == code).map(|x| x.node).collect()
    }

    pub(super) fn add_run_failure(&mut self, found: &Diagnostic, is_on_every_run: bool) {
        let (severity, when) = if is_on_every_run {
            (Severity::Error, "")
        } else {
            (Severity::Warning, ", if its subgraph runs")
        };
        let message = format!("{} (ONNX Runtime refuses this on the CPU{when})", found.message);
        self.diagnostics.push(Diagnostic { severity, message, ..found.clone() });
    }
}
