//! Follows freed axes into subgraphs and functions, and out of them.

use super::{
    Tracker,
    ambiguity::{Ambiguity, NO_FORMULA},
};
use crate::{
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{GraphKey, NodeKey, Operands, ValueKey},
        free::rewriter::Attempt,
    },
};
use itertools::Itertools;

impl Tracker<'_, '_> {
    pub(super) fn walk_bodies(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let mut unexamined = Vec::new();
        for body in self.rewriter.editor[node].bodies.clone() {
            if self.rewriter.editor[body].is_inferred {
                self.walk_body(node, operands, body);
            } else if operands.iter().flatten().any(|operand| self.lists.contains_key(operand)) {
                let constant = "a subgraph that does not run at the old size".to_owned();
                let reading = "code whose constants fit no other size".to_owned();
                unexamined.push(Ambiguity::new(constant, reading).hindered(NO_FORMULA));
            }
        }
        self.should_follow(node, &unexamined).map(drop)
    }

    fn walk_body(&mut self, node: NodeKey, operands: &Operands, body: GraphKey) {
        let editor = &self.rewriter.editor;
        let inputs = editor[body].inputs.iter().map(|port| port.value).collect_vec();
        let states = inputs.len().saturating_sub(editor.int(node, "num_scan_inputs").unwrap_or(0) as usize);
        // A Loop's first operand counts its trips, and its body's first result is the condition.
        let is_loop = editor.is(node, Op::Loop);
        let mut trips_vary = is_loop && editor.input(node, 0).is_some_and(|x| self.lists.contains_key(&x));
        let skipped = usize::from(is_loop);

        for (at, (operand, &input)) in operands.iter().zip(&inputs).enumerate().skip(skipped) {
            let Some(operand) = *operand else { continue };
            let scanned = self.extra_axis(node, "scan_input_axes", at.saturating_sub(states), operand, input);
            trips_vary |= scanned.is_some_and(|axis| self.factors((operand, axis)).is_some());
            let outer_axes = (0..self.rank(operand)).filter(|&axis| Some(axis) != scanned);
            if self.pass_on(operand, input, outer_axes.zip(0..)) {
                let ty = self.rewriter.unranked(input);
                self.rewriter.editor.set_input_type(body, at, &ty);
            }
        }

        let (scopes, graph, cause) = (self.scopes.clone(), self.rewriter.graph, self.rewriter.editor.cause);
        if self.rewriter.editor[body].is_function() {
            self.scopes.clear();
        }
        self.walk(body, Some(node));
        (self.scopes, self.rewriter.graph, self.rewriter.editor.cause) = (scopes, graph, cause);

        for (at, port) in self.rewriter.editor[body].outputs.clone().into_iter().enumerate().skip(skipped) {
            let result = self.rewriter.editor.current(port.value);
            let Some(output) = self.rewriter.editor.output(node, at - skipped) else { continue };
            let stacked =
                self.extra_axis(node, "scan_output_axes", at.saturating_sub(states), output, result);
            let outer_axes = (0..self.rank(output)).filter(|&axis| Some(axis) != stacked);
            if self.pass_on(result, output, (0..).zip(outer_axes)) {
                let ty = self.rewriter.unranked(result);
                self.rewriter.editor.set_output(body, at, result, &ty);
            }
            if let Some(axis) = stacked.filter(|_| trips_vary) {
                self.mark_moving((output, axis));
            }
        }
    }

    /// The axis of the trips, which a value has outside of a body and not inside.
    fn extra_axis(
        &self,
        node: NodeKey,
        name: &str,
        nth: usize,
        outer: ValueKey,
        inner: ValueKey,
    ) -> Option<usize> {
        if self.rank(outer) != self.rank(inner) + 1 {
            return None;
        }
        let listed = self.rewriter.editor.list(node, name).flatten().unwrap_or_default();
        from_front(listed.get(nth).copied().unwrap_or(0), self.rank(outer))
    }

    /// Carries what is known of a value across the border of a body. Says whether any of its axes is freed.
    fn pass_on(&mut self, from: ValueKey, to: ValueKey, axes: impl Iterator<Item = (usize, usize)>) -> bool {
        let freed = axes.filter(|&(axis, _)| self.factors((from, axis)).is_some()).collect_vec();
        for &(_, axis) in &freed {
            self.mark_moving((to, axis));
        }
        if let Some(moves) = self.lists.get(&from).cloned() {
            self.lists.insert(to, moves);
        }
        if let Some(reductions) = self.reductions.get(&from).cloned() {
            self.reductions.insert(to, reductions);
        }
        !freed.is_empty()
    }
}
