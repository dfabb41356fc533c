//! The page's data. Nodes, values and graphs refer to each other by their place in these lists.
//!
//! Sizes and bounds are all text, because a number in JavaScript has only 53 bits.

use super::{chart::Chart, words};
use crate::{
    analysis::{
        flow::{self, Flow, Role},
        gate::Finding,
    },
    diagnostic::{Diagnostic, NodeId, Severity},
    infer::{Basis, Inference, Origin, Outcome, Scope, Source, SymbolInfo, Value},
    ops::{Broadcast, Requirement},
    report::{
        table::{on_trust, why_unknown},
        terminal::plain,
    },
    symbolic::Size,
    tensor::Tensor,
};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
pub struct Page {
    title: String,
    symbols: Vec<SymbolFacts>,
    /// Named sizes that the flags fixed, with what they stand for.
    fixed: Vec<(String, String)>,
    /// What the whole model requires.
    requires: Vec<Need>,
    /// What each node requires.
    needs: Vec<Need>,
    assumptions: Vec<String>,
    diagnostics: Vec<Problem>,
    nodes: Vec<NodeFacts>,
    values: Vec<ValueFacts>,
    /// The main graph is the last.
    graphs: Vec<GraphFacts>,
}

impl Page {
    pub fn of(inference: &Inference, title: &str) -> Self {
        let flow = Flow::of(inference);
        let need =
            |x: &Requirement| Need { condition: x.condition.to_string(), node: x.node.0, certain: x.certain };
        Self {
            title: plain(title),
            symbols: inference.symbols.iter().map(|x| SymbolFacts::of(inference, x)).collect(),
            fixed: inference.fixed.iter().map(|(name, size)| (plain(name), size.to_string())).collect(),
            requires: inference.requires.iter().map(need).collect(),
            needs: inference.requirements.iter().map(need).collect(),
            assumptions: inference.assumptions.iter().map(|x| plain(&x.text)).collect(),
            diagnostics: inference.reported().iter().map(|x| Problem::of(inference, x)).collect(),
            nodes: (0..inference.nodes.len()).map(|at| NodeFacts::of(inference, NodeId(at))).collect(),
            values: inference.values.iter().map(|value| ValueFacts::of(inference, value)).collect(),
            graphs: inference.scopes.par_iter().map(|x| GraphFacts::of(inference, &flow, x)).collect(),
        }
    }
}

#[derive(Serialize)]
struct Need {
    condition: String,
    node: usize,
    certain: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Problem {
    severity: Severity,
    code: &'static str,
    message: String,
    node: Option<usize>,
    /// Labels and texts for what the node's panel does not tell anyway.
    details: Vec<(&'static str, String)>,
}

impl Problem {
    fn of(inference: &Inference, diagnostic: &Diagnostic) -> Self {
        let Finding { module, source, hint, .. } = Finding::of(inference, diagnostic);
        let details = [("module", module), ("source", source), ("hint", hint)];
        Self {
            severity: diagnostic.severity,
            code: diagnostic.code.name(),
            message: plain(&diagnostic.message),
            node: diagnostic.node.map(|node| node.0),
            details: details.into_iter().filter_map(|(label, text)| Some((label, plain(&text?)))).collect(),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct SymbolFacts {
    name: &'static str,
    about: String,
    /// Where it arises, unless it is an input's.
    node: Option<usize>,
    min: Option<String>,
    max: Option<String>,
}

impl SymbolFacts {
    fn of(inference: &Inference, SymbolInfo { symbol, source }: &SymbolInfo) -> Self {
        Self {
            name: symbol.name(),
            about: match *source {
                Source::Input { input, axis, .. } => {
                    format!("axis {axis} of {}", words::tail(&inference.model[input], 60))
                }
                Source::Data { most: Size::Unknown, .. } => "decided by data".into(),
                Source::Data { most, .. } => format!("decided by data, at most {most}"),
                Source::Lost { reason, .. } => format!("unknown: {reason}"),
            },
            node: source.node().map(|node| node.0),
            min: symbol.bounds().least().map(|least| least.to_string()),
            max: symbol.bounds().greatest().map(|greatest| greatest.to_string()),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct NodeFacts {
    name: String,
    op: String,
    domain: Option<String>,
    inputs: Vec<Option<usize>>,
    outputs: Vec<Option<usize>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attributes: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subgraphs: Vec<(&'static str, usize)>,
    broadcast: Option<Broadcast>,
    state: Option<State>,
    /// Why its outputs are unknown.
    why: Option<&'static str>,
}

/// What is amiss with a node.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Failed,
    AfterFault,
    Unknown,
    Unchecked,
}

impl NodeFacts {
    fn of(inference: &Inference, id: NodeId) -> Self {
        let (model, visit) = (&*inference.model, &inference[id]);
        let node = &model[visit.node];
        let attributes =
            node.attributes.iter().map(|x| (plain(&model[x.name]), words::attribute(model, &x.value)));
        let is_known =
            || visit.outputs.iter().flatten().all(|&value| inference.is_known(&inference[value].ty));
        Self {
            name: plain(&inference.label(id)),
            op: plain(inference.op(id)),
            domain: (!node.domain.is_empty()).then(|| plain(&model[node.domain])),
            inputs: visit.inputs.iter().map(|value| value.map(|value| value.0)).collect(),
            outputs: visit.outputs.iter().map(|value| value.map(|value| value.0)).collect(),
            attributes: attributes.collect(),
            subgraphs: visit.subgraphs.iter().map(|&(role, scope)| (role.name(), scope.0)).collect(),
            broadcast: visit.broadcast,
            state: match visit.outcome {
                Outcome::Failed => Some(State::Failed),
                Outcome::AfterFault => Some(State::AfterFault),
                Outcome::NoRule | Outcome::Unknown(..) => Some(State::Unknown),
                _ if !is_known() => Some(State::Unknown),
                Outcome::Unchecked(_) => Some(State::Unchecked),
                Outcome::Checked => None,
            },
            why: why_unknown(visit.outcome),
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ValueFacts {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    strides: Option<String>,
    /// Unless it is 0.
    offset: Option<String>,
    view_of: Option<usize>,
    elements: Option<String>,
    trust: Option<&'static str>,
    /// What it is, unless a node gives it.
    origin: Option<&'static str>,
    node: Option<usize>,
}

impl ValueFacts {
    fn of(inference: &Inference, value: &Value) -> Self {
        let layout = value.ty.as_tensor().and_then(Tensor::strided).filter(|_| value.basis != Basis::Fault);
        let (origin, node) = match value.origin {
            Origin::Input => (Some("input"), None),
            Origin::DefaultedInput => (Some("input with a default"), None),
            Origin::Initializer => (Some("initializer"), None),
            Origin::Node(node) => (None, Some(node.0)),
        };
        Self {
            name: plain(&inference.model[value.name]),
            ty: value.ty.to_string(),
            strides: layout.as_ref().map(|x| format!("[{}]", x.strides.iter().format(", "))),
            offset: layout.filter(|x| x.offset != Size::ZERO).map(|x| x.offset.to_string()),
            view_of: value.view_of.map(|owner| owner.0),
            elements: words::elements(&value.ty, words::MAX_ITEMS),
            trust: on_trust(value.basis),
            origin,
            node,
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct GraphFacts {
    nodes: Vec<usize>,
    /// Inputs and initializers.
    given: Vec<usize>,
    /// How many nodes are shape arithmetic.
    arithmetic: usize,
    folded: Chart,
    /// Unless there is nothing to unfold.
    unfolded: Option<Chart>,
}

impl GraphFacts {
    fn of(inference: &Inference, flow: &Flow, scope: &Scope) -> Self {
        let arithmetic = scope.nodes.iter().filter(|&&node| flow.role(node) == Role::Arithmetic).count();
        let given = scope.values.iter().filter(|&&value| flow::producer(inference, value).is_none());
        let chart = |least| Chart::of(inference, flow, scope, least);
        let (folded, unfolded) =
            rayon::join(|| chart(Role::Main), || (arithmetic > 0).then(|| chart(Role::Arithmetic)));
        Self {
            nodes: scope.nodes.iter().map(|node| node.0).collect(),
            given: given.map(|value| value.0).collect(),
            arithmetic,
            folded,
            unfolded,
        }
    }
}
