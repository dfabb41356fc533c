//! Lists of sizes and bounds: which of their elements follow the freed sizes already, and changing the others.

use super::Tracker;
use crate::{
    model::AttributeValue,
    ops::{Op, Traits, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::Extent,
    },
    tensor::{DType, Element},
};
use itertools::Itertools;

impl Tracker<'_, '_> {
    /// Whether an element of a list is computed from a freed size.
    pub(super) fn is_computed(&self, list: ValueKey, position: usize) -> bool {
        self.lists.get(&list).is_some_and(|moves| moves.get(position) != Some(&false))
    }

    /// The numbers of a list that is the operand `at` or else the attribute `name`. `None` is computed.
    pub(super) fn stored(&self, node: NodeKey, name: &str, at: usize) -> Vec<Option<i64>> {
        let Some(list) = self.rewriter.editor.input(node, at) else {
            return self.rewriter.editor.list(node, name).flatten().into_iter().flatten().map(Some).collect();
        };
        let elements = self.rewriter.tensor(list).elements_or_unknown().unwrap_or_default();
        let number = |(position, element): (usize, &Element)| {
            element.size().as_int().filter(|_| !self.is_computed(list, position))
        };
        elements.iter().enumerate().map(number).collect()
    }

    /// Changes elements of such a list. An attribute takes only numbers.
    pub(super) fn change_list(
        &mut self,
        node: NodeKey,
        name: &str,
        at: usize,
        changes: Vec<(usize, Extent)>,
    ) {
        if changes.is_empty() {
            return;
        }
        let Some(old) = self.rewriter.editor.input(node, at) else {
            if let Some(mut numbers) = self.rewriter.editor.list(node, name).flatten() {
                for (position, extent) in changes {
                    numbers[position] = extent.number;
                }
                self.rewriter.editor.set_attribute(node, name, AttributeValue::Ints(numbers.into()));
            }
            return;
        };
        let (count, dtype) =
            (self.rewriter.tensor(old).small_count().unwrap_or(0), self.rewriter.tensor(old).dtype);
        let mut extents = (0..count).map(|position| self.element_now(old, position)).collect_vec();
        for (position, mut extent) in changes {
            if dtype == Some(DType::Int32) {
                extent.number = extent.number.clamp(i32::MIN.into(), i32::MAX.into());
            }
            extents[position] = extent;
        }
        let list = self.rewriter.list(&extents);
        let list = self.rewriter.cast(list, dtype.unwrap_or(DType::Int64));
        self.rewriter.editor.set_input(node, at, list);
    }

    /// Changes one size of the shape that is a node's operand `at`.
    pub(super) fn rewrite(
        &mut self,
        node: NodeKey,
        at: usize,
        position: usize,
        extent: Extent,
    ) -> Option<()> {
        let old = self.rewriter.editor.input(node, at)?;
        let mut target = match self.targets.remove(&node) {
            Some(target) => target,
            None => {
                (0..self.rewriter.tensor(old).small_count()?).map(|at| self.element_now(old, at)).collect()
            }
        };
        *target.get_mut(position)? = extent;
        let list = self.rewriter.list(&target);
        self.rewriter.editor.set_input(node, at, list);
        self.targets.insert(node, target);
        Some(())
    }

    /// An element that is computed from a freed size is a number in the original, but must stay computed.
    fn element_now(&mut self, list: ValueKey, position: usize) -> Extent {
        if self.is_computed(list, position) {
            self.rewriter.read_element(list, position)
        } else {
            self.rewriter.element(list, position)
        }
    }

    /// Whether an operand that decides the shape of a result follows the freed sizes.
    pub(super) fn has_moving_shape(&self, node: NodeKey, operands: &Operands) -> bool {
        let decides = |&(at, _): &(usize, _)| self.rewriter.editor[node].operator.decides_shape(at);
        operands
            .iter()
            .enumerate()
            .filter(decides)
            .any(|(_, x)| x.is_some_and(|x| self.lists.contains_key(&x)))
    }

    /// Notes which elements of the node's results are computed from freed sizes.
    pub(super) fn track_lists(&mut self, node: NodeKey, operands: &Operands) {
        let axes_of = |value: ValueKey| (0..self.rank(value)).map(move |axis| (value, axis));
        let moves =
            |tensor_axis| self.moving.contains_key(&tensor_axis) || self.pending.contains_key(&tensor_axis);
        let depends_on_sizes = if self.rewriter.editor.is(node, Traits::READS_SHAPE) {
            operands.iter().flatten().any(|&operand| axes_of(operand).any(moves))
        } else {
            operands.iter().flatten().any(|operand| self.lists.contains_key(operand))
        };
        if !depends_on_sizes {
            return;
        }
        for result in self.rewriter.editor[node].outputs.clone().into_iter().flatten() {
            let count = self.rewriter.tensor(result).small_count();
            // What is not followed element by element moves as a whole.
            let moves = self.elements(node, operands, count).filter(|moves| Some(moves.len()) == count);
            if !self.is_fed(result) && moves.as_ref().is_none_or(|moves| moves.contains(&true)) {
                self.lists.insert(result, moves.unwrap_or_default());
            }
        }
    }

    /// For each element of the result, whether it is computed from a freed size. `None` if that is not tracked.
    fn elements(&self, node: NodeKey, operands: &Operands, count: Option<usize>) -> Option<Vec<bool>> {
        let (editor, first, count) = (&self.rewriter.editor, (*operands.first()?)?, count?);
        let of = |list: ValueKey| {
            Some(
                (0..self.rewriter.tensor(list).small_count()?)
                    .map(|at| self.is_computed(list, at))
                    .collect_vec(),
            )
        };
        let window = |all: Vec<bool>, start: i64| {
            let start = if start < 0 { start.saturating_add(all.len() as i64).max(0) } else { start };
            Some(all.into_iter().skip(start.try_into().ok()?).take(count).collect())
        };
        let is_picked =
            self.rank(first) == 1 && operands[1..].iter().flatten().all(|x| !self.lists.contains_key(x));
        match self.rewriter.op(node) {
            Op::Other => None,
            Op::Shape => {
                let moves = |axis| {
                    self.moving.contains_key(&(first, axis)) || self.pending.contains_key(&(first, axis))
                };
                window((0..self.rank(first)).map(moves).collect(), editor.int(node, "start").unwrap_or(0))
            }
            _ if self.rewriter.reshapes(node) => of(first),
            Op::Concat if self.rank(first) == 1 => {
                operands.iter().map(|&x| of(x?)).collect::<Option<Vec<_>>>().map(|all| all.concat())
            }
            _ if is_picked && editor.is(node, Op::Gather) => {
                let (all, picked) = (of(first)?, editor.numbers((*operands.get(1)?)?)?);
                picked.into_iter().map(|at| Some(all[from_front(at, all.len())?])).collect()
            }
            _ if is_picked
                && editor.is(node, Op::Slice)
                && editor.list(node, "steps")?.is_none_or(|x| x == [1]) =>
            {
                window(of(first)?, *editor.list(node, "starts")??.first()?)
            }
            _ if editor.is(node, Traits::ELEMENTWISE) => {
                let all: Vec<_> = operands
                    .iter()
                    .flatten()
                    .map(|&x| of(x).filter(|x| x.len() == 1 || x.len() == count))
                    .collect::<Option<_>>()?;
                Some((0..count).map(|at| all.iter().any(|own| own[at % own.len()])).collect())
            }
            _ => None,
        }
    }
}
