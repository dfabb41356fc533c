//! The nodes, values and graphs, and the chains that tell where each size comes from.

use super::{modules::Modules, table::Table, types::Types, words};
use crate::{
    analysis::{
        flow::{self, Flow},
        gate::Chains,
    },
    diagnostic::NodeId,
    infer::{Inference, Origin, Outcome, Role, Scope, ValueId, Visit},
    ops::Broadcast,
    report::{
        table::{on_trust, why_unknown},
        terminal::plain,
    },
    symbolic::{Cond, Size},
};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Graph {
    nodes: Vec<Node>,
    values: Vec<Value>,
    /// The main graph is the last.
    graphs: Vec<Subgraph>,
    links: Vec<Link>,
    /// The sizes of the links.
    formulas: Table<Size, String>,
    operators: Table<Operator, Operator>,
    types: Types,
    #[serde(flatten)]
    modules: Modules,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Node {
    name: String,
    operator: usize,
    module: Option<usize>,
    inputs: Vec<Option<usize>>,
    outputs: Vec<Option<usize>>,
    /// What its subgraphs read from outside.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    captured: Vec<usize>,
    state: Option<State>,
    /// Why its outputs are unknown.
    why: Option<&'static str>,
}

/// What many nodes have in common.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Operator {
    op: String,
    domain: String,
    attributes: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    broadcast: Option<Broadcast>,
    role: &'static str,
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

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Value {
    name: String,
    #[serde(rename = "type")]
    ty: usize,
    /// The first link of each axis.
    chains: Vec<usize>,
    view_of: Option<usize>,
    trust: Option<&'static str>,
    /// What it is, unless a node gives it.
    origin: Option<&'static str>,
}

/// A formula, its node, the next link, and why the chain ends.
#[derive(Serialize)]
struct Link(usize, Option<usize>, Option<usize>, Option<String>);

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Subgraph {
    name: &'static str,
    parent: Option<usize>,
    /// The graph runs only where this holds.
    when: Option<String>,
    nodes: Vec<usize>,
    /// Inputs and initializers.
    given: Vec<usize>,
    outputs: Vec<usize>,
}

impl Graph {
    pub fn of(inference: &Inference) -> Self {
        let (flow, Chains { links, starts }) = (Flow::of(inference), Chains::of(inference));
        let graphs = inference.scopes.iter().map(|scope| Subgraph::of(inference, scope)).collect();
        let mut graph = Self { graphs, ..Self::default() };
        for id in inference.node_ids() {
            graph.add_node(inference, id, flow.role(id));
        }
        for (value, chains) in inference.values.iter().zip(starts) {
            graph.values.push(Value {
                name: plain(&inference.model[value.name]),
                ty: graph.types.place(value),
                chains,
                view_of: value.view_of.map(|owner| owner.index()),
                trust: on_trust(value.basis),
                origin: match value.origin {
                    Origin::Input => Some("input"),
                    Origin::DefaultedInput => Some("input with a default"),
                    Origin::Initializer => Some("initializer"),
                    Origin::Node(_) => None,
                },
            });
        }
        for link in links {
            let formula = graph.formulas.place(link.size, Size::to_string);
            graph.links.push(Link(
                formula,
                link.node.map(|x| x.index()),
                link.next,
                link.text.as_deref().map(plain),
            ));
        }
        graph
    }

    fn add_node(&mut self, inference: &Inference, id: NodeId, role: flow::Role) {
        let (model, visit) = (&*inference.model, &inference[id]);
        let node = &model[visit.node];
        let attributes =
            node.attributes.iter().map(|x| (plain(&model[x.name]), words::attribute(model, &x.value)));
        let operator = Operator {
            op: plain(inference.op_type(id)),
            domain: plain(&model[node.domain]),
            attributes: attributes.collect(),
            broadcast: visit.broadcast,
            role: match role {
                flow::Role::Constant => "constant",
                flow::Role::Arithmetic => "arithmetic",
                flow::Role::Main => "main",
            },
        };
        let numbers =
            |values: &[Option<ValueId>]| values.iter().map(|value| value.map(|x| x.index())).collect();
        self.nodes.push(Node {
            name: plain(&inference.label(id)),
            operator: self.operators.place(operator, Operator::clone),
            module: self.modules.place(model, node),
            inputs: numbers(&visit.inputs),
            outputs: numbers(&visit.outputs),
            captured: flow::captured(inference, id).iter().map(|value| value.index()).collect(),
            state: State::of(inference, visit),
            why: why_unknown(visit.outcome),
        });
        for &(role, scope) in &visit.subgraphs {
            let when = guard(inference, visit, role).filter(|&when| when != Cond::Unknown);
            let graph = &mut self.graphs[scope.0];
            (graph.name, graph.parent, graph.when) =
                (role.name(), Some(id.index()), when.map(|x| x.to_string()));
        }
    }
}

/// What must hold for a subgraph of this node to run.
fn guard(inference: &Inference, visit: &Visit, role: Role) -> Option<Cond> {
    match role {
        Role::Branch(truth) => {
            let condition = inference[(*visit.inputs.first()?)?].ty.as_tensor()?.elements()?;
            let is_false = condition.first()?.size().equals(0);
            Some(if truth { !is_false } else { is_false })
        }
        Role::LoopBody => Some(!inference[visit.subgraphs.first()?.1].trips.equals(0)),
        Role::Call => None,
    }
}

impl State {
    fn of(inference: &Inference, visit: &Visit) -> Option<Self> {
        let is_known = || visit.outputs.iter().flatten().all(|&x| inference.is_known(&inference[x].ty));
        match visit.outcome {
            Outcome::Failed => Some(Self::Failed),
            Outcome::AfterFault => Some(Self::AfterFault),
            Outcome::NoRule | Outcome::Unknown(..) => Some(Self::Unknown),
            _ if !is_known() => Some(Self::Unknown),
            Outcome::Unchecked(_) => Some(Self::Unchecked),
            Outcome::Checked => None,
        }
    }
}

impl Subgraph {
    /// As the main graph. A node that owns it adds the rest.
    fn of(inference: &Inference, scope: &Scope) -> Self {
        let given = scope.values.iter().filter(|&&value| inference.producer(value).is_none());
        Self {
            name: "main graph",
            parent: None,
            when: None,
            nodes: scope.nodes.iter().map(|node| node.index()).collect(),
            given: given.map(|value| value.index()).collect(),
            outputs: scope.outputs.iter().flatten().map(|value| value.index()).collect(),
        }
    }
}
