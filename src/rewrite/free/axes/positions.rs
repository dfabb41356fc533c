//! Finds stored positions on a freed axis that would still run at other sizes, but may not mean the same.

use super::{
    TensorAxis, Tracker,
    ambiguity::{Ambiguity, NO_FORMULA, NO_OPERAND},
    counts::Source,
    formulas::{Fit, Kind, best_fit},
};
use crate::{
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Extent},
    },
    symbolic::Size,
    tensor::DType,
};
use itertools::Itertools;

/// An axis is taken to be cut into at most so many chunks, of at least this length.
const MAX_CHUNKS: i64 = 4;
const MIN_CHUNK: i64 = 4;

/// The second reading of a position on an axis of size `n`.
#[derive(Clone)]
enum Position {
    /// This far before the end.
    FromEnd(i64),
    /// This far after the start. -1 is where a backward slice ends.
    FromStart(i64),
    /// `(n + offset) // parts`.
    Part { offset: i64, parts: i64 },
    /// The size of an input.
    Size(Fit),
}

/// A position, with its place in the list of starts, ends or indices.
type Listed = (usize, TensorAxis, Position);

impl Position {
    /// A position that is nearer to the end which it does not count from may have been computed. So may the middle, and
    /// the end of the first of a few chunks.
    fn of(position: i64, size: i64) -> Option<Self> {
        let from_start = if position < 0 { size + position } else { position };
        if (-1..=0).contains(&position) || !(-1..=size).contains(&from_start) {
            return None;
        }
        let offset = (from_start - size) + from_start;
        if position > 0 && position >= size - 1 {
            Some(Self::FromEnd(size - position))
        } else if position.abs() == 1 {
            None
        } else if offset.abs() <= 1 {
            Some(Self::Part { offset: offset.max(0), parts: 2 })
        } else if position > 0 && offset > 0 {
            Some(Self::FromEnd(size - position))
        } else if position > 0 {
            let chunks = (3..=MAX_CHUNKS).flat_map(|parts| [(0, parts), (parts - 1, parts)]);
            let mut fitting =
                chunks.filter(|(offset, parts)| size.saturating_add(*offset) / parts == position);
            fitting
                .next()
                .filter(|_| position >= MIN_CHUNK)
                .map(|(offset, parts)| Self::Part { offset, parts })
        } else {
            (offset < 0).then_some(Self::FromStart(from_start))
        }
    }
}

impl Tracker<'_, '_> {
    pub(super) fn check_slice(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let editor = &self.rewriter.editor;
        let (Some(data), Some(result)) = (editor.input(node, 0), editor.output(node, 0)) else {
            return Ok(());
        };
        let [starts, ends, steps] =
            [("starts", 1), ("ends", 2), ("steps", 4)].map(|(name, at)| self.stored(node, name, at));
        let count = starts.len().max(ends.len());
        let Some(axes) = editor.list(node, "axes") else { return Ok(()) };
        let (mut new_starts, mut new_ends, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let (mut centred, mut bounded) = (Vec::new(), Vec::new());
        for (at, axis) in axes.unwrap_or_else(|| (0..count as i64).collect()).into_iter().enumerate() {
            let Some(axis) = from_front(axis, self.rank(data)).map(|axis| (data, axis)) else { continue };
            let [start, end, step] = [&starts, &ends, &steps].map(|list| list.get(at).copied().flatten());
            let input_size =
                end.and_then(|end| self.input_size(end, axis)).filter(|_| start.unwrap_or(0) == 0);
            let Some(size) = self.old_size(axis) else {
                new_ends.extend(input_size.map(|position| (at, axis, position)));
                continue;
            };
            if start.zip(end).is_some_and(|(start, end)| has_fixed_length(start, end, size))
                && step.unwrap_or(1) > 0
            {
                bounded.push(axis.1);
            }
            if let Some([first, last]) = start.zip(end).and_then(|(start, end)| centre_crop(start, end, size))
            {
                new_starts.push((at, axis, first));
                new_ends.push((at, axis, last));
                centred.push(axis.1);
                continue;
            }
            new_starts.extend(start.and_then(|start| Position::of(start, size)).map(|x| (at, axis, x)));
            new_ends.extend(input_size.or_else(|| Position::of(end?, size)).map(|x| (at, axis, x)));
            if let Some(step) = step.filter(|&step| step > 2 && step <= size && size / step <= step) {
                let reading =
                    format!("the step that takes {} elements of {}", size / step, self.describe_axis(axis));
                found.push(Ambiguity::new(format!("the step {step}"), reading).hindered(NO_FORMULA));
            }
        }
        let has_operands = operands.len() > 1;
        for (name, old, new) in [("start", &starts, &new_starts), ("end", &ends, &new_ends)] {
            found.extend(
                new.iter()
                    .map(|listed| self.ambiguity(name, old[listed.0].unwrap_or(0), listed, has_operands)),
            );
        }
        for axis in bounded {
            self.moving.remove(&(result, axis));
        }
        if self.should_follow(node, &found)? {
            let starts_from_end = |at: usize| {
                let is_followed =
                    new_starts.iter().any(|new| new.0 == at && matches!(new.2, Position::FromEnd(_)));
                is_followed || starts.get(at).copied().flatten().is_some_and(|start| start < 0)
            };
            for (at, (_, axis), end) in &new_ends {
                let is_fixed =
                    centred.contains(axis) || (matches!(end, Position::FromEnd(_)) && starts_from_end(*at));
                if !is_fixed {
                    self.mark_moving((result, *axis));
                }
            }
            for (name, at, new) in [("starts", 1, new_starts), ("ends", 2, new_ends)] {
                let changes =
                    new.iter().map(|(at, axis, new)| (*at, self.position(*axis, new))).collect_vec();
                self.change_list(node, name, at, changes);
            }
        }
        Ok(())
    }

    /// The end of a slice that cuts a longer axis to the size of an input.
    fn input_size(&self, end: i64, axis: TensorAxis) -> Option<Position> {
        if end < 2 || self.size(axis).as_int()? <= end {
            return None;
        }
        let fit = best_fit(end as f64, DType::Int64, &self.input_counts, Some(axis.1), |formula, count| {
            formula.kind == Kind::Plain
                && count.source == Source::Input
                && count.size == end
                && count.fixed == 1
        });
        fit.map(Position::Size)
    }

    /// A table of indices, such as an unfolding's, would reach only a corner of a larger tensor.
    pub(super) fn check_indices(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let &[Some(data), Some(indices), ..] = &operands[..] else { return Ok(()) };
        if self.depends_on_inputs(indices) {
            return Ok(());
        }
        let editor = &self.rewriter.editor;
        let shape = self.rewriter.tensor(indices).shape.as_deref().unwrap_or_default();
        let (first, depth, rows) = match shape.split_last() {
            Some((depth, rows)) if editor.is(node, [Op::GatherND, Op::ScatterND]) => {
                (editor.int(node, "batch_dims"), depth.as_int().unwrap_or(0) as usize, rows)
            }
            _ => (editor.int(node, "axis"), 1, shape),
        };
        let first = from_front(first.unwrap_or(0), self.rank(data)).unwrap_or(0);
        let (numbers, is_table) = (editor.numbers(indices), rows.iter().any(|&size| size != Size::ONE));
        let (mut found, mut new) = (Vec::new(), Vec::new());
        for (column, axis) in (first..self.rank(data)).take(depth).map(|axis| (data, axis)).enumerate() {
            let Some(size) = self.old_size(axis) else { continue };
            let own = numbers.iter().flatten().copied().enumerate().skip(column).step_by(depth).collect_vec();
            let read =
                own.iter().filter_map(|&(at, index)| Some((index, (at, axis, Position::of(index, size)?))));
            let read = read.collect_vec();
            let is_one_index = !own.is_empty() && own.iter().map(|(_, index)| index).all_equal();
            let are_ends =
                !own.is_empty() && own.iter().all(|&(_, index)| [0, -1, size - 1].contains(&index));
            if is_table && !is_one_index && !are_ends {
                let reading =
                    format!("indices that were made for the size {size} of {}", self.describe_axis(axis));
                found.push(
                    Ambiguity::new(format!("the indices {}", self.rewriter.name(indices)), reading)
                        .hindered(NO_FORMULA),
                );
                continue;
            }
            for (index, listed) in read {
                found.push(self.ambiguity("index", index, &listed, true));
                new.push(listed);
            }
        }
        if self.should_follow(node, &found)? {
            self.follow_indices(node, indices, &numbers.unwrap_or_default(), &new);
        }
        Ok(())
    }

    fn follow_indices(&mut self, node: NodeKey, indices: ValueKey, old: &[i64], new: &[Listed]) {
        let mut extents = old.iter().copied().map(Extent::fixed).collect_vec();
        for (at, axis, position) in new {
            extents[*at] = self.position(*axis, position);
        }
        let tensor = self.rewriter.tensor(indices);
        let shape = tensor.shape.iter().flatten().filter_map(|size| size.as_int()).collect_vec();
        let dtype = tensor.dtype.unwrap_or(DType::Int64);
        let list = self.rewriter.list(&extents);
        let list = self.rewriter.cast(list, dtype);
        let shaped = self.rewriter.reshape(list, &shape);
        self.rewriter.editor.set_input(node, 1, shaped);
    }

    fn ambiguity(&self, name: &str, old: i64, (_, axis, position): &Listed, has_operands: bool) -> Ambiguity {
        let of_axis = |formula: String| format!("{formula}, where n is {}", self.describe_axis(*axis));
        let (reading, hindrance) = match *position {
            Position::FromEnd(0) => (format!("the end of {}", self.describe_axis(*axis)), None),
            Position::FromEnd(distance) => (of_axis(format!("n - {distance}")), None),
            Position::FromStart(distance) => (of_axis(format!("{distance} - n")), None),
            Position::Part { offset, parts } => {
                let formula = match offset {
                    0 => format!("n // {parts}"),
                    ..0 => format!("(n - {}) // {parts}", -offset),
                    _ => format!("(n + {offset}) // {parts}"),
                };
                (of_axis(formula), (!has_operands).then_some(NO_OPERAND))
            }
            Position::Size(ref fit) => {
                (self.describe_fit(fit), self.hindrance(fit).or((!has_operands).then_some(NO_OPERAND)))
            }
        };
        Ambiguity::new(format!("the {name} {old}"), reading).hindered(hindrance)
    }

    fn position(&mut self, (tensor, axis): TensorAxis, position: &Position) -> Extent {
        match *position {
            Position::FromEnd(0) => Extent::fixed(i64::MAX),
            Position::FromEnd(distance) => Extent::fixed(-distance),
            Position::FromStart(-1) => Extent::fixed(i64::MIN),
            Position::FromStart(distance) => Extent::fixed(distance),
            Position::Part { offset, parts } => {
                let size = self.rewriter.size(tensor, axis);
                let sum = self.rewriter.plus(size, offset);
                self.rewriter.divided(sum, &Extent::fixed(parts))
            }
            Position::Size(ref fit) => self.integer(fit),
        }
    }
}

/// Whether both bounds count from the same end, so that a larger axis gives no longer slice.
fn has_fixed_length(start: i64, end: i64, size: i64) -> bool {
    if start < 0 { start >= -size && (end < 0 || end > size) } else { (0..=size).contains(&end) }
}

/// The bounds of a crop that leaves as much before as after it. One element off each end is read as just that.
fn centre_crop(start: i64, end: i64, size: i64) -> Option<[Position; 2]> {
    if start < 2 || end <= start || end >= size || (start - (size - end)).abs() > 1 {
        return None;
    }
    let (width, rounds_up) = (end - start, i64::from(start > size - end));
    Some([rounds_up - width, rounds_up + width].map(|offset| Position::Part { offset, parts: 2 }))
}
