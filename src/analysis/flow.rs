//! Separates the flow of data from the arithmetic on shapes and constants that exports are full of.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Outcome, ScopeId, ValueId},
    ops::{Op, Traits},
};
use foldhash::HashSet;
use itertools::Itertools;

/// What a node is to someone who reads the graph, from least to most important.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The node only holds a value, as an initializer does.
    Constant,
    /// The node computes from sizes, constants and weights alone.
    Arithmetic,
    /// The node works on data, or must be seen anyway: it has a diagnostic or a subgraph, loses a
    /// shape, or gives an output of its graph.
    Main,
}

pub struct Flow {
    roles: Vec<Role>,
}

impl Flow {
    pub fn of(inference: &Inference) -> Self {
        // `from_data` alone is also set on the result of Shape wherever the rank is unknown.
        let mut is_data = inference.values.iter().map(|value| value.from_data).collect_vec();
        let mut roles = Vec::with_capacity(inference.nodes.len());
        for visit in &inference.nodes {
            let operator = visit.operator;
            let outputs = || visit.outputs.iter().flatten();
            let is_opaque = visit.outcome == Outcome::NoRule || !visit.subgraphs.is_empty();
            let is_random = operator.is(Traits::RANDOM);
            let reads_data = !operator.is(Traits::READS_SHAPE)
                && visit.inputs.iter().flatten().any(|input| is_data[input.index()]);
            for output in outputs() {
                is_data[output.index()] = is_random || (is_data[output.index()] && (reads_data || is_opaque));
            }
            let gives_up = matches!(visit.outcome, Outcome::Unknown(..) | Outcome::Failed);
            let is_constant = |input: &ValueId| {
                inference.producer(*input).is_none_or(|node| roles.get(node.index()) == Some(&Role::Constant))
            };
            let role = match operator.op {
                _ if is_opaque || gives_up || outputs().any(|output| is_data[output.index()]) => Role::Main,
                Op::Constant => Role::Constant,
                // PyTorch stores equal weights once, and names the copies with Identity.
                Op::Identity if visit.inputs.iter().flatten().all(is_constant) => Role::Constant,
                _ => Role::Arithmetic,
            };
            roles.push(role);
        }
        let outputs = inference.scopes.iter().flat_map(|scope| scope.outputs.iter().flatten());
        let producers = outputs.filter_map(|&output| inference.producer(output));
        for node in producers.chain(inference.diagnostics.iter().filter_map(|x| x.node)) {
            roles[node.index()] = Role::Main;
        }
        Self { roles }
    }

    pub fn role(&self, node: NodeId) -> Role {
        self.roles[node.index()]
    }
}

/// The values from outside that a node's subgraphs read, at any depth, without repeats.
pub fn captured(inference: &Inference, node: NodeId) -> Vec<ValueId> {
    let of_scope = |&(_, scope): &(_, ScopeId)| {
        let scope = &inference[scope];
        let own: HashSet<ValueId> = scope.values.iter().copied().collect();
        let inputs = scope.nodes.iter().flat_map(|&node| inference[node].inputs.iter().flatten().copied());
        let nested = scope.nodes.iter().flat_map(|&node| captured(inference, node));
        let read = inputs.chain(nested).chain(scope.outputs.iter().flatten().copied());
        read.filter(move |value| !own.contains(value))
    };
    inference[node].subgraphs.iter().flat_map(of_scope).unique().collect()
}
