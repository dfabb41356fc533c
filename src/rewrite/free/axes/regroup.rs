//! Finds the factors of a regrouped tensor's axes, and lets a stored target follow them.

use super::{
    Factor, Factors, TensorAxis, Tracker,
    ambiguity::{Ambiguity, NO_FORMULA, TIED},
};
use crate::{
    diagnostic::Code,
    ops::Op,
    rewrite::{
        editor::{NodeKey, Operands},
        free::rewriter::{Attempt, Extent, Obstacle, shape_text},
    },
    symbolic::Size,
};
use itertools::Itertools;
use std::{collections::VecDeque, ops::Range};

impl Tracker<'_, '_> {
    pub(super) fn regroup(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let (Some(Some(operand)), Some(result)) =
            (operands.first().copied(), self.rewriter.editor.output(node, 0))
        else {
            return Ok(());
        };
        let target = operands
            .get(1)
            .copied()
            .flatten()
            .filter(|_| self.rewriter.editor.is(node, [Op::Reshape, Op::Expand]));
        if !self.has_freed_axis(operand) {
            return Ok(());
        }
        let (from, to) = (self.rewriter.shape(operand)?, self.rewriter.shape(result)?);
        let of_axis = |(axis, &size)| {
            self.factors((operand, axis)).cloned().unwrap_or(vec![Factor { size, source: None }])
        };
        let factors = from.iter().enumerate().flat_map(of_axis).collect_vec();
        let listed = target.and_then(|list| {
            Some(self.rewriter.tensor(list).elements()?.iter().map(|x| x.size().as_int()).collect_vec())
        });
        let number = |axis: usize| *listed.as_ref()?.get(axis)?;
        // A size that is computed, -1 or 0 adapts by itself.
        let follows = (0..to.len()).map(|axis| {
            target.is_none_or(|list| self.is_computed(list, axis) || number(axis).is_none_or(|x| x < 1))
        });
        let follows = follows.collect_vec();
        let name = target.map(|list| self.rewriter.name(list)).unwrap_or_default();
        let refusal = |why: &str| {
            Obstacle(Code::StoredSize, format!("has the target {name} = {}, {why}", shape_text(&to)))
        };
        if factors.iter().any(|factor| factor.source.is_some() && factor.size == Size::ONE) {
            return match target {
                Some(_) => Err(refusal(
                    "and there is no telling where a freed axis of size 1 goes; export at a larger size",
                )),
                None => Ok(()),
            };
        }
        let groups = groups(factors, &to)
            .ok_or_else(|| refusal("whose sizes cannot be matched with its operand's"))?;
        for (axes, factors) in
            groups.into_iter().filter(|(_, factors)| factors.iter().any(|x| x.source.is_some()))
        {
            let axes = axes.filter(|&axis| to[axis] != Size::ONE).collect_vec();
            let [axis] = axes[..] else {
                let open = axes.iter().filter(|&&axis| follows[axis]).collect_vec();
                for &&axis in &open {
                    self.mark_moving((result, axis));
                }
                if open.is_empty() {
                    let parts = axes.iter().map(|&axis| to[axis]).join(" by ");
                    return Err(refusal(&format!(
                        "which splits a freed axis into {parts}, and any of these may be the one that grows"
                    )));
                }
                for &axis in axes.iter().filter(|&&axis| !follows[axis]) {
                    let is_root = open.iter().any(|&&other| to[other] == to[axis]);
                    self.check_part(node, (result, axis), &factors, is_root)?;
                }
                continue;
            };
            if !follows[axis] {
                let extent = self.extent(&factors).unwrap_or(Extent::fixed(-1));
                self.rewrite(node, 1, axis, extent);
                self.rewriter.note_change(format!("the size {} is now {}", to[axis], self.to_text(&factors)));
            }
            self.moving.insert((result, axis), factors);
        }
        Ok(())
    }

    /// A stored part of a split axis may itself be a freed size, or the side of a square.
    fn check_part(&mut self, node: NodeKey, part: TensorAxis, factors: &[Factor], is_root: bool) -> Attempt {
        let (size, constant) = (self.size(part), format!("the size {} in its target", self.size(part)));
        let mut freed = factors.iter().filter(|factor| factor.source.is_some() && factor.size == size);
        let Some(&factor) = freed.next() else {
            if is_root {
                let reading = format!("the root of {}", self.to_text(factors));
                self.should_follow(node, &[Ambiguity::new(constant, reading).hindered(NO_FORMULA)])?;
            }
            return Ok(());
        };
        let found = Ambiguity::new(constant, self.to_text(&[factor])).hindered(freed.next().map(|_| TIED));
        if self.should_follow(node, &[found])?
            && let Some(extent) = self.extent(&[factor])
        {
            self.rewrite(node, 1, part.1, extent);
            self.moving.insert(part, vec![factor]);
        }
        Ok(())
    }
}

/// Cuts the factors and the axes into the shortest runs of equal product. Only a factor that stays may be split.
fn groups(factors: Factors, axes: &[Size]) -> Option<Vec<(Range<usize>, Factors)>> {
    let mut rest: VecDeque<Factor> = factors.into_iter().filter(|factor| factor.size != Size::ONE).collect();
    let (mut groups, mut start) = (Vec::new(), 0);
    for end in 1..=axes.len() {
        if let Some(taken) = take(&mut rest, axes[start..end].iter().product()) {
            groups.push((start..end, taken));
            start = end;
        }
    }
    (rest.is_empty() && start == axes.len()).then_some(groups)
}

/// Takes leading factors of this product, if there are such.
fn take(rest: &mut VecDeque<Factor>, mut wanted: Size) -> Option<Factors> {
    let (mut left, mut taken) = (rest.clone(), Vec::new());
    while wanted != Size::ONE {
        let mut factor = left.pop_front()?;
        while let Some(next) = left.front().filter(|next| next.source.or(factor.source).is_none()) {
            factor.size = factor.size * next.size;
            left.pop_front();
        }
        if let Some(quotient) = wanted.exact_div(factor.size) {
            wanted = quotient;
        } else {
            let size = factor.size.exact_div(wanted).filter(|_| factor.source.is_none())?;
            left.push_front(Factor { size, source: None });
            (factor.size, wanted) = (wanted, Size::ONE);
        }
        taken.push(factor);
    }
    *rest = left;
    Some(taken)
}
