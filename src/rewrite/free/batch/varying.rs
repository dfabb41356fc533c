//! Finds, ahead of the walk, which values in subgraphs may depend on the samples.

use super::Batcher;
use crate::{
    ops::{Op, Traits},
    rewrite::editor::{Editor, GraphKey, NodeKey, ValueKey},
};
use itertools::Itertools;

impl Batcher<'_, '_> {
    pub(super) fn find_varying(&mut self) {
        self.varying.extend(self.batched.keys());
        let has_bodies = self.rewriter.editor.graphs().len() > 1;
        while has_bodies && self.mark(Editor::MAIN) {}
    }

    /// Marks the values of a graph that may vary, and says whether any is new. Marking too much only costs an Expand.
    fn mark(&mut self, graph: GraphKey) -> bool {
        let before = self.varying.len();
        for node in self.rewriter.editor[graph].nodes.clone() {
            let (operands, op) = (self.rewriter.operands(node), self.rewriter.op(node));
            let read = if op == Op::CastLike { 1 } else { operands.len() };
            let outputs = self.rewriter.editor[node].outputs.clone();
            for body in self.rewriter.editor[node].bodies.clone() {
                let (inputs, results) = self.ports(body);
                // A loop's first result is its condition, which is its body's second input.
                let skipped = usize::from(op == Op::Loop);
                let carried = self.carried(node, inputs.len());
                self.propagate(operands.iter().copied(), inputs.iter().copied().map(Some));
                self.mark(body);
                self.propagate(
                    results.iter().copied().map(Some),
                    inputs.iter().skip(skipped).take(carried + skipped).copied().map(Some),
                );
                self.propagate(results.iter().skip(skipped).copied().map(Some), outputs.iter().copied());
            }
            let reads = operands.iter().take(read).flatten().any(|operand| self.varying.contains(operand));
            if reads && !self.rewriter.editor.is(node, Traits::READS_SHAPE) && !self.is_call(node) {
                self.varying.extend(outputs.iter().flatten());
            }
        }
        self.varying.len() > before
    }

    /// Marks each value of `to` whose partner in `from` varies.
    fn propagate(
        &mut self,
        from: impl Iterator<Item = Option<ValueKey>>,
        to: impl Iterator<Item = Option<ValueKey>>,
    ) {
        let reached = from.zip(to).filter(|(from, _)| from.is_some_and(|from| self.varying.contains(&from)));
        self.varying.extend(reached.filter_map(|(_, to)| to).collect_vec());
    }

    /// How many values go from each trip to the next.
    pub(super) fn carried(&self, node: NodeKey, inputs: usize) -> usize {
        let scanned =
            self.rewriter.editor.int(node, "num_scan_inputs").and_then(|count| count.try_into().ok());
        match self.rewriter.op(node) {
            Op::Loop => inputs.saturating_sub(2),
            Op::Scan => inputs.saturating_sub(scanned.unwrap_or(0)),
            _ => 0,
        }
    }

    /// The inputs and the outputs of a graph.
    pub(super) fn ports(&self, graph: GraphKey) -> (Vec<ValueKey>, Vec<ValueKey>) {
        let editor = &self.rewriter.editor;
        [&editor[graph].inputs, &editor[graph].outputs]
            .map(|ports| ports.iter().map(|x| editor.current(x.value)).collect())
            .into()
    }

    /// A Dropout is random unless it is known not to train.
    pub(super) fn is_random(&self, node: NodeKey) -> bool {
        let editor = &self.rewriter.editor;
        if !editor.is(node, Op::Dropout) {
            return editor.is(node, Traits::RANDOM);
        }
        if editor[editor[node].graph].opset < 7 {
            return editor.int(node, "is_test").unwrap_or(0) == 0;
        }
        let training_mode = self.rewriter.operands(node).get(2).copied().flatten();
        training_mode.is_some_and(|mode| editor.numbers(mode) != Some(vec![0]))
    }

    /// Whether one of a node's subgraphs reads a value that depends on the samples, or is random.
    pub(super) fn has_varying_body(&self, node: NodeKey) -> bool {
        let (editor, varies) =
            (&self.rewriter.editor, |x: &ValueKey| self.varying.contains(x) || self.batched.contains_key(x));
        let reads = |&inner: &NodeKey| {
            self.is_random(inner)
                || editor.inputs(inner).iter().flatten().any(varies)
                || self.has_varying_body(inner)
        };
        editor[node]
            .bodies
            .iter()
            .any(|&body| editor[body].nodes.iter().any(reads) || self.ports(body).1.iter().any(varies))
    }
}
