//! Adds up the multiply-accumulates that the rules state, through calls, branches and loops.

use super::{Total, sizes::Sizes};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Outcome, Role, Scope},
    ops::custom::qualified,
    symbolic::Size,
};
use indexmap::IndexMap;
use std::cmp::Reverse;

const TOO_LONG: &str = "the sum is too long for a formula, or past 64 bits";

pub(super) struct Work {
    pub total: Total,
    pub operators: Vec<OperatorWork>,
    pub nodes: Vec<NodeWork>,
}

/// All that a node does in one run of the model.
#[derive(Clone, Copy)]
pub struct NodeWork {
    pub node: NodeId,
    pub macs: Size,
}

pub struct OperatorWork {
    /// The operator's name, with its domain.
    pub name: String,
    pub nodes: usize,
    pub macs: Size,
}

pub(super) fn count(inference: &Inference, sizes: &Sizes) -> Work {
    let mut counter = Counter { inference, sizes, total: Total::default() };
    let mut nodes = counter.scope(inference.main(), None);
    let sum = counter.sum(&mut nodes);
    let mut operators = IndexMap::<_, OperatorWork>::new();
    for work in &nodes {
        let (model, node) = (&inference.model, &inference.model[inference[work.node].node]);
        let name = || qualified(&model[node.domain], &model[node.op]);
        let new = || OperatorWork { name: name(), nodes: 0, macs: Size::ZERO };
        let operator = operators.entry((node.domain, node.op)).or_insert_with(new);
        operator.nodes += 1;
        operator.macs = operator.macs + work.macs;
    }
    let mut operators: Vec<_> = operators.into_values().collect();
    let rank = |macs: Size| Reverse(sizes.typical(macs).unwrap_or(i64::MAX));
    operators.sort_by_cached_key(|operator| rank(operator.macs));
    nodes.sort_by_cached_key(|work| rank(work.macs));
    Work { total: Total { largest_of: vec![sum], ..counter.total }, operators, nodes }
}

struct Counter<'a> {
    inference: &'a Inference,
    sizes: &'a Sizes<'a>,
    total: Total,
}

impl Counter<'_> {
    fn leave_out(&mut self, node: NodeId, reason: impl Into<String>) {
        self.total.leave_out(self.inference.label(node), reason);
    }

    /// The work of one run of a graph. `outer_loop` is the outermost loop around it.
    fn scope(&mut self, scope: &Scope, outer_loop: Option<NodeId>) -> Vec<NodeWork> {
        let mut all = Vec::new();
        for &node in &scope.nodes {
            let inference = self.inference;
            let visit = &inference[node];
            match (&visit.subgraphs[..], visit.macs, visit.outcome) {
                (&[(_, then), (_, other)], ..) => {
                    all.extend(self.branches(node, [then, other].map(|x| &inference[x]), outer_loop))
                }
                (&[(Role::LoopBody, body)], ..) => {
                    all.extend(self.loop_body(node, &inference[body], outer_loop))
                }
                (&[(_, only)], ..) => all.extend(self.scope(&inference[only], outer_loop)),
                (_, Some(Size::Unknown), _) => {
                    self.leave_out(node, format!("the rule for {} gives no count", inference.op_type(node)));
                }
                (_, Some(macs), _) => all.extend(self.node(node, macs, outer_loop)),
                (_, _, Outcome::NoRule) => {
                    self.leave_out(node, format!("there is no rule for {}", inference.op_type(node)));
                }
                (_, _, Outcome::Unknown(reason, _)) => self.leave_out(node, reason),
                _ => {}
            }
        }
        all
    }

    fn node(&mut self, node: NodeId, macs: Size, outer_loop: Option<NodeId>) -> Option<NodeWork> {
        match self.sizes.simplified(macs, outer_loop) {
            Ok(Size::ZERO) => None,
            Ok(macs) => Some(NodeWork { node, macs }),
            Err(reason) => {
                self.leave_out(node, reason);
                None
            }
        }
    }

    /// The nodes of the costlier branch, or the If itself where the sizes decide which one counts.
    fn branches(&mut self, node: NodeId, scopes: [&Scope; 2], outer_loop: Option<NodeId>) -> Vec<NodeWork> {
        let [mut then, mut other] = scopes.map(|scope| self.scope(scope, outer_loop));
        let (a, b) = (self.sum(&mut then), self.sum(&mut other));
        let is_swapped = self.inference[node].subgraphs[0].0 != Role::Branch(true);
        match self.sizes.condition(node).map(|cond| if is_swapped { !cond } else { cond }) {
            Some(cond) if a != b => self.node(node, cond.select(a, b), outer_loop).into_iter().collect(),
            _ if self.sizes.is_at_least(a, b) => then,
            _ if self.sizes.is_at_least(b, a) => other,
            _ => self.node(node, a.max(b), outer_loop).into_iter().collect(),
        }
    }

    fn loop_body(&mut self, node: NodeId, body: &Scope, outer_loop: Option<NodeId>) -> Vec<NodeWork> {
        let mut once = self.scope(body, outer_loop.or(Some(node)));
        match self.sizes.simplified(body.trips, outer_loop) {
            Ok(trips) => {
                once.iter().filter_map(|work| self.node(work.node, work.macs * trips, outer_loop)).collect()
            }
            Err(_) if once.is_empty() => once,
            Err(_) => {
                let each = self.sum(&mut once);
                self.leave_out(node, format!("the number of trips is unknown, and each takes {each}"));
                Vec::new()
            }
        }
    }

    /// Adds up the work, and drops the nodes that the formula has no room for.
    fn sum(&mut self, nodes: &mut Vec<NodeWork>) -> Size {
        let (mut sum, mut is_full) = (Size::ZERO, false);
        nodes.retain(|work| {
            // Once the formula is full, each further attempt would build a formula of the greatest length.
            match if is_full { Size::Unknown } else { sum + work.macs } {
                Size::Unknown => {
                    self.leave_out(work.node, TOO_LONG);
                    is_full = true;
                }
                more => sum = more,
            }
            !is_full
        });
        sum
    }
}
