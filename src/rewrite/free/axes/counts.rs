//! The old sizes that a node's constants may have been computed from.

use super::{TensorAxis, Tracker};
use crate::{
    ops::{
        Op, Traits,
        batching::{BatchAxis, Batching, Lane},
    },
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::Extent,
    },
};
use itertools::Itertools;

/// How many earlier reductions are remembered for a tensor.
const MAX_REDUCTIONS: usize = 8;
/// How many freed and how many fixed axes of a tensor are combined into products.
const MAX_COMBINED: usize = 4;

/// A product of freed axes and a fixed number.
#[derive(Clone)]
pub(super) struct Count {
    pub axes: Vec<TensorAxis>,
    pub fixed: i64,
    /// In the original.
    pub size: i64,
    pub source: Source,
}

/// Where a count comes from, from the likeliest origin of a constant to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    /// The operand is a sum or the like over these axes, with only arithmetic since.
    Reduced,
    Operand,
    Input,
    /// A layer lies between the reduction and the node.
    ReducedEarlier,
}

/// Freed axes that a node has worked across, as a sum or a matrix product does.
#[derive(Clone, PartialEq)]
pub(super) struct Reduction {
    axes: Vec<TensorAxis>,
    is_recent: bool,
}

impl Tracker<'_, '_> {
    /// Passes the reductions of a node's operands on to its results, with those of the node itself in front.
    pub(super) fn note_reductions(&mut self, node: NodeKey, operands: &Operands, lanes: &[Lane]) {
        let editor = &self.rewriter.editor;
        if editor.is(node, Traits::READS_SHAPE) {
            return;
        }
        let mut earlier = self.reductions_of(operands);
        let mut all = Vec::new();
        let axes = self.reduced_axes(node, operands, lanes);
        if !axes.is_empty() {
            // A sum over the height and then one over the width make a sum over both.
            let before = earlier.first().filter(|before| before.is_recent);
            let both = before.map(|before| [&axes[..], &before.axes].concat());
            for axes in [Some(axes), both.filter(|both| both.len() <= MAX_COMBINED)].into_iter().flatten() {
                all.push(Reduction { axes, is_recent: true });
            }
        } else if !editor.is(node, Traits::ELEMENTWISE | Traits::COPIES)
            && !only_repeats_or_sums(editor.op(node))
        {
            for reduction in &mut earlier {
                reduction.is_recent = false;
            }
        }
        all.extend(earlier);
        all.truncate(MAX_REDUCTIONS);
        if !all.is_empty() {
            self.reductions
                .extend(editor[node].outputs.iter().flatten().map(|&result| (result, all.clone())));
        }
    }

    /// Whether a node's first operand is a sum or the like over a freed axis, with only arithmetic since.
    pub(super) fn follows_reduction(&self, node: NodeKey) -> bool {
        let reductions = self.rewriter.editor.input(node, 0).and_then(|data| self.reductions.get(&data));
        reductions.is_some_and(|all| all.iter().any(|reduction| reduction.is_recent))
    }

    fn reductions_of(&self, operands: &Operands) -> Vec<Reduction> {
        let known = operands.iter().flatten().filter_map(|operand| self.reductions.get(operand)).flatten();
        let mut all = Vec::new();
        for reduction in known.sorted_by_key(|reduction| !reduction.is_recent) {
            if all.len() < MAX_REDUCTIONS && !all.contains(reduction) {
                all.push(reduction.clone());
            }
        }
        all
    }

    /// The freed axes that no lane passes on, of the first operand that has such.
    fn reduced_axes(&self, node: NodeKey, operands: &Operands, lanes: &[Lane]) -> Vec<TensorAxis> {
        let editor = &self.rewriter.editor;
        if editor.is(node, Traits::ELEMENTWISE | Traits::COPIES)
            || self.rewriter.rule(node).is_some_and(Batching::keeps_axes)
        {
            return Vec::new();
        }
        let is_passed_on = |at: usize, axis: usize| {
            let mut takes = lanes.iter().filter_map(|lane| lane.take(at));
            takes.any(|take| take.at == BatchAxis::Axis(axis + take.added.0))
        };
        for (at, operand) in operands.iter().enumerate() {
            let mut axes = operand.map(|operand| self.freed_axes(operand)).unwrap_or_default();
            axes.retain(|&(_, axis)| !is_passed_on(at, axis));
            if !axes.is_empty() {
                return axes;
            }
        }
        Vec::new()
    }

    fn freed_axes(&self, tensor: ValueKey) -> Vec<TensorAxis> {
        (0..self.rank(tensor))
            .map(|axis| (tensor, axis))
            .filter(|&axis| self.old_size(axis).is_some())
            .collect()
    }

    /// The number that the original has on an axis which may change with the freed sizes.
    pub(super) fn old_size(&self, axis: TensorAxis) -> Option<i64> {
        let is_freed = self.factors(axis).is_some() || self.is_resized(axis);
        self.size(axis).as_int().filter(|&size| is_freed && size > 0)
    }

    pub(super) fn counts(&self, operands: &Operands) -> Vec<Count> {
        let mut counts = Vec::new();
        for Reduction { axes, is_recent } in self.reductions_of(operands) {
            counts.extend(
                self.products(&axes, if is_recent { Source::Reduced } else { Source::ReducedEarlier }),
            );
        }
        let own = operands.iter().flatten().map(|&operand| self.freed_axes(operand)).max_by_key(Vec::len);
        counts.extend(self.products(&own.unwrap_or_default(), Source::Operand));
        counts.extend(self.input_counts.iter().cloned());
        counts
    }

    /// Each of these axes, and their product: alone, and with fixed axes of the same tensor.
    pub(super) fn products(&self, axes: &[TensorAxis], source: Source) -> Vec<Count> {
        let Some(&(tensor, _)) = axes.first() else { return Vec::new() };
        let count = |axes: Vec<TensorAxis>, fixed: i64| {
            let size =
                axes.iter().try_fold(fixed, |size, &axis| size.checked_mul(self.size(axis).as_int()?))?;
            (size > 1).then_some(Count { axes, fixed, size, source })
        };
        let fixed_axes = (0..self.rank(tensor)).filter(|&axis| self.old_size((tensor, axis)).is_none());
        let fixed_sizes =
            fixed_axes.filter_map(|axis| self.size((tensor, axis)).as_int()).filter(|&size| size > 1);
        let multiples = fixed_sizes
            .take(MAX_COMBINED)
            .powerset()
            .filter_map(|sizes| count(axes.to_vec(), sizes.into_iter().try_fold(1, i64::checked_mul)?));
        let parts = axes.iter().copied().take(MAX_COMBINED).powerset();
        let parts = parts.filter(|part| !part.is_empty() && part.len() < axes.len());
        multiples.chain(parts.filter_map(|part| count(part, 1))).collect()
    }

    /// Whether the graph at hand can read the tensors that have the count's axes.
    pub(super) fn can_compute(&self, count: &Count) -> bool {
        count.axes.iter().all(|&(tensor, _)| self.scopes.contains(&self.rewriter.editor[tensor].graph))
    }

    pub(super) fn compute(&mut self, count: &Count) -> Extent {
        let mut product = Extent::fixed(count.fixed);
        for &(tensor, axis) in &count.axes {
            product = product.times(&self.rewriter.size(tensor, axis));
        }
        product
    }

    /// A formula in `n`, and what `n` stands for.
    pub(super) fn describe(&self, formula: &str, count: &Count) -> String {
        let fixed = (count.fixed > 1).then(|| count.fixed.to_string());
        let factors = count.axes.iter().map(|&axis| self.describe_axis(axis)).chain(fixed).join(" times ");
        if formula == "n" { factors } else { format!("{formula}, where n is {factors}") }
    }

    pub(super) fn describe_axis(&self, axis: TensorAxis) -> String {
        match self.factors(axis) {
            Some(factors) => self.to_text(factors),
            None => format!("axis {} of {}", axis.1, self.rewriter.name(axis.0)),
        }
    }
}

/// After these, a sum over a freed axis still awaits its divisor.
fn only_repeats_or_sums(op: Op) -> bool {
    [Op::Expand, Op::Tile, Op::CastLike, Op::ReduceSum, Op::ReduceMean].contains(&op)
}
