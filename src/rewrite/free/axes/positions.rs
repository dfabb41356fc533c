//! Refuses stored positions on a freed axis that would still run at other sizes, but not mean the same.

use super::{Tracker, two_readings};
use crate::{
    ops::{
        Op,
        batching::{Batching, Indexing, from_front},
    },
    rewrite::{
        editor::{NodeKey, Operands},
        free::work::Attempt,
    },
    symbolic::Size,
};

impl Tracker<'_, '_> {
    /// A window or a slice that ends just where the axis does may or may not be meant to.
    pub(super) fn check_bounds(&self, node: NodeKey, operands: &Operands) -> Attempt {
        let (editor, Some(Some(first))) = (&self.work.editor, operands.first().copied()) else {
            return Ok(());
        };
        let listed = |name| editor.list(node, name).flatten();
        let (what, bounds): (_, Vec<(i64, i64)>) = match self.work.rule(node) {
            Some(Batching::Averages(_))
                if listed("pads").is_none_or(|pads| pads.iter().all(|&pad| pad == 0)) =>
            {
                (
                    "window",
                    (2..).zip(listed("kernel_shape").unwrap_or_default()).filter(|x| x.1 > 1).collect(),
                )
            }
            _ if editor.is(node, Op::Slice) && !self.has_moving_shape(node, operands) => {
                let ends = listed("ends").unwrap_or_default();
                (
                    "end",
                    listed("axes")
                        .unwrap_or_else(|| (0..ends.len() as i64).collect())
                        .into_iter()
                        .zip(ends)
                        .collect(),
                )
            }
            _ => return Ok(()),
        };
        let is_whole = |&(axis, bound): &(i64, i64)| {
            from_front(axis, self.rank(first)).is_some_and(|axis| {
                self.factors((first, axis)).is_some() && self.size((first, axis)) == bound.into()
            })
        };
        bounds.into_iter().find(is_whole).map_or(Ok(()), |(axis, bound)| {
            Err(two_readings(format!(
                "has the {what} {bound} on axis {axis}, which may mean {bound} or the whole axis"
            )))
        })
    }

    /// A table of indices, such as an unfolding's, would reach only a corner of a larger tensor.
    pub(super) fn check_places(&self, node: NodeKey, operands: &Operands) -> Attempt {
        let (Some(Batching::Indexes(indexing, _)), &[Some(data), Some(indices), ..]) =
            (self.work.rule(node), &operands[..])
        else {
            return Ok(());
        };
        if self.is_fed(indices) || self.moves(indices) || self.lists.contains_key(&indices) {
            return Ok(());
        }
        let (editor, shape) =
            (&self.work.editor, self.work.tensor(indices).shape.as_deref().unwrap_or_default());
        let (first, count, places) = match (indexing, shape.split_last()) {
            (Indexing::Read | Indexing::Write, Some((count, places))) => {
                (editor.int(node, "batch_dims"), count.as_int().unwrap_or(0), places)
            }
            _ => (editor.int(node, "axis"), 1, shape),
        };
        let first = from_front(first.unwrap_or(0), self.rank(data)).unwrap_or(0);
        let mut axes = (first..self.rank(data)).take(count.try_into().unwrap_or(0));
        let Some(axis) = axes.find(|&axis| self.factors((data, axis)).is_some()) else { return Ok(()) };
        let (name, size) = (self.work.name(indices), self.size((data, axis)));
        match editor.numbers(indices).as_deref() {
            _ if places.iter().any(|&count| count != Size::ONE) => Err(two_readings(format!(
                "takes the indices {name}, which may be made for the size {size} of axis {axis}"
            ))),
            Some(&[index]) if index > 0 && size - Size::ONE == index.into() => Err(two_readings(format!(
                "has the index {index} on axis {axis}, which may mean {index} or the last"
            ))),
            _ => Ok(()),
        }
    }
}
