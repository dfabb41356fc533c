//! How much work calls and loops may add, so that a small file stays cheap.

use super::callees::function_of;
use crate::{
    base::limits::{MAX_EXTRA_VISITS, MAX_NESTING},
    model::{GraphRef, ModelFile},
};
use foldhash::HashMap;

pub(super) struct Budget<'a> {
    model: &'a ModelFile,
    left: usize,
    /// How many nodes the bodies of functions expand to.
    expansions: HashMap<GraphRef, usize>,
}

impl<'a> Budget<'a> {
    pub fn new(model: &'a ModelFile) -> Self {
        Self { model, left: 8 * model.nodes.len() + MAX_EXTRA_VISITS, expansions: HashMap::default() }
    }

    pub fn spend(&mut self, work: usize) {
        self.left = self.left.saturating_sub(work);
    }

    /// Whether anything would be left after this much work.
    pub fn affords(&self, work: usize) -> bool {
        work < self.left
    }

    /// The nodes that a graph has once its calls are expanded. A recursive call counts as one.
    pub fn expansion(&mut self, graph: GraphRef) -> usize {
        self.expansion_at(graph, 0)
    }

    fn expansion_at(&mut self, graph: GraphRef, depth: usize) -> usize {
        if let Some(&count) = self.expansions.get(&graph).or((depth > MAX_NESTING).then_some(&0)) {
            return count;
        }
        self.expansions.insert(graph, 0);
        let model = self.model;
        let mut count = model[graph].nodes.len();
        for node in model[graph].nodes.iter().map(|&node| &model[node]) {
            for inner in node.subgraphs().chain(function_of(model, node).map(|function| function.body)) {
                count = count.saturating_add(self.expansion_at(inner, depth + 1));
            }
        }
        self.expansions.insert(graph, count);
        count
    }
}
