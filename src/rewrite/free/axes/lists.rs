//! Lists of sizes and bounds: which of their elements follow the freed sizes already, and changing the others.

use super::Tracker;
use crate::{
    model::AttributeValue,
    ops::{
        Op, Traits,
        batching::{Batching, from_front},
    },
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::Extent,
    },
    tensor::{DType, Element},
};
use itertools::Itertools;

impl Tracker<'_, '_> {
    pub(super) fn is_computed(&self, list: ValueKey, position: usize) -> bool {
        self.lists.get(&list).is_some_and(|moves| moves.get(position) != Some(&false))
    }

    /// The numbers of a list that is the operand `at` or else the attribute `name`. `None` is computed.
    pub(super) fn stored(&self, node: NodeKey, name: &str, at: usize) -> Vec<Option<i64>> {
        let Some(list) = self.work.editor.input(node, at) else {
            return self.work.editor.list(node, name).flatten().into_iter().flatten().map(Some).collect();
        };
        let elements = self.work.tensor(list).elements_or_unknown().unwrap_or_default();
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
        let Some(old) = self.work.editor.input(node, at) else {
            if let Some(mut numbers) = self.work.editor.list(node, name).flatten() {
                for (position, extent) in changes {
                    numbers[position] = extent.number;
                }
                self.work.editor.set_attribute(node, name, AttributeValue::Ints(numbers.into()));
            }
            return;
        };
        let (count, dtype) = (self.work.tensor(old).small_count().unwrap_or(0), self.work.tensor(old).dtype);
        let mut extents = (0..count).map(|position| self.element_now(old, position)).collect_vec();
        for (position, mut extent) in changes {
            if dtype == Some(DType::Int32) {
                extent.number = extent.number.clamp(i32::MIN.into(), i32::MAX.into());
            }
            extents[position] = extent;
        }
        let list = self.work.list(&extents);
        let list = self.work.cast(list, dtype.unwrap_or(DType::Int64));
        self.work.editor.set_input(node, at, list);
    }

    /// Changes one size of the shape that is a node's operand `at`.
    pub(super) fn rewrite(
        &mut self,
        node: NodeKey,
        at: usize,
        position: usize,
        extent: Extent,
    ) -> Option<()> {
        let old = self.work.editor.input(node, at)?;
        let mut target = match self.targets.remove(&node) {
            Some(target) => target,
            None => (0..self.work.tensor(old).small_count()?).map(|at| self.element_now(old, at)).collect(),
        };
        *target.get_mut(position)? = extent;
        let list = self.work.list(&target);
        self.work.editor.set_input(node, at, list);
        self.targets.insert(node, target);
        Some(())
    }

    /// An element that is computed from a freed size is a number in the original, but must stay computed.
    fn element_now(&mut self, list: ValueKey, position: usize) -> Extent {
        if self.is_computed(list, position) {
            self.work.read_element(list, position)
        } else {
            self.work.element(list, position)
        }
    }

    /// Whether an operand that decides its shape follows the freed sizes.
    pub(super) fn has_moving_shape(&self, node: NodeKey, operands: &Operands) -> bool {
        let decides = |&(at, _): &(usize, _)| self.work.editor[node].operator.decides_shape(at);
        operands
            .iter()
            .enumerate()
            .filter(decides)
            .any(|(_, x)| x.is_some_and(|x| self.lists.contains_key(&x)))
    }

    pub(super) fn follow_lists(&mut self, node: NodeKey, operands: &Operands) {
        let is_sized = |value: ValueKey| (0..self.rank(value)).map(move |axis| (value, axis));
        let moves = |place| self.moving.contains_key(&place) || self.pending.contains_key(&place);
        let is_touched = match self.work.editor.is(node, Traits::READS_SHAPE) {
            true => operands.iter().flatten().any(|&operand| is_sized(operand).any(moves)),
            false => operands.iter().flatten().any(|operand| self.lists.contains_key(operand)),
        };
        for result in self.work.editor[node].outputs.clone().into_iter().flatten().filter(|_| is_touched) {
            let count = self.work.tensor(result).small_count();
            // What is not followed element by element moves as a whole.
            let moves = self.elements(node, operands, count).filter(|moves| Some(moves.len()) == count);
            if !self.is_fed(result) && moves.as_ref().is_none_or(|moves| moves.contains(&true)) {
                self.lists.insert(result, moves.unwrap_or_default());
            }
        }
    }

    fn elements(&self, node: NodeKey, operands: &Operands, count: Option<usize>) -> Option<Vec<bool>> {
        let (editor, first, count) = (&self.work.editor, (*operands.first()?)?, count?);
        let of = |list: ValueKey| {
            Some(
                (0..self.work.tensor(list).small_count()?).map(|at| self.is_computed(list, at)).collect_vec(),
            )
        };
        let window = |all: Vec<bool>, start: i64| {
            let start = if start < 0 { start.saturating_add(all.len() as i64).max(0) } else { start };
            Some(all.into_iter().skip(start.try_into().ok()?).take(count).collect())
        };
        let is_picked =
            self.rank(first) == 1 && operands[1..].iter().flatten().all(|x| !self.lists.contains_key(x));
        match self.work.rule(node)? {
            Batching::Measures => {
                let moves = |axis| {
                    self.moving.contains_key(&(first, axis)) || self.pending.contains_key(&(first, axis))
                };
                window((0..self.rank(first)).map(moves).collect(), editor.int(node, "start").unwrap_or(0))
            }
            Batching::Regroups(_) => of(first),
            Batching::Joins(_) if self.rank(first) == 1 => {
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
