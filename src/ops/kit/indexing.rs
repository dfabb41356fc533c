//! Bounds checks that the Gather and Scatter operators share: each index must be within its axis.

use crate::ops::prelude::*;
use crate::tensor::View;

impl Node<'_> {
    /// Requires indices between `extremes` to be within an axis, except where `unused` says that none is read.
    fn require_within(
        &self,
        input: usize,
        extremes: Option<(Size, Size)>,
        size: Size,
        unused: Cond,
    ) -> Checked<()> {
        let Some((least, greatest)) =
            extremes.filter(|(least, greatest)| least.is_known() && greatest.is_known())
        else {
            if !self.is_data(input) {
                self.trust("indices that are not followed are within their axis");
                // A large constant index tensor stays the same at every size, so a small axis may well fail.
                let (indices, size) = (self.tensor(input), self.simplify(size));
                if indices.count().as_int().is_some()
                    && indices.small_count().is_none()
                    && size.as_int().is_none()
                {
                    self.leave_unchecked();
                }
            }
            let message = || "has indices into an empty axis".into();
            return self.require(size.at_least(1).or(unused), Code::IndexOutOfRange, message);
        };
        self.note_read(input, true);
        let message = |index: Size| move || format!("has the index {index} for an axis of size {size}");
        self.require(greatest.less_than(size).or(unused), Code::IndexOutOfRange, message(greatest))?;
        self.require(least.at_least(-size).or(unused), Code::IndexOutOfRange, message(least))
    }

    /// Requires the elements of an input to be positions on an axis of this size.
    pub fn require_indices(&self, input: usize, size: Size, unused: Cond) -> Checked<()> {
        self.require_within(input, self.tensor(input).extremes(), size, unused)
    }

    /// Requires the rows of an input to be coordinates on axes of these sizes.
    pub fn require_coordinates(&self, input: usize, sizes: &[Size], unused: Cond) -> Checked<()> {
        let column = |at: usize| match &self.tensor(input).values {
            Values::Columns(columns) => columns.get(at).copied(),
            _ => {
                let mut view = View::of(self.tensor(input))?;
                view.take(view.rank().checked_sub(1)?, Size::of(at), Size::ONE, Size::ONE);
                view.copy().extremes()
            }
        };
        sizes
            .iter()
            .enumerate()
            .try_for_each(|(at, &size)| self.require_within(input, column(at), size, unused))
    }

    /// Checks the indices of GatherElements or ScatterElements against the data, and returns the node's axis.
    pub fn element_axis(&self, data: &[Size], indices: &[Size]) -> Checked<usize> {
        let axis = self.axis(self.int_or("axis", 0)?, data.len())?;
        let message = || format!("cannot index {} with {} along axis {axis}", show(data), show(indices));
        self.require((data.len() == indices.len()).into(), Code::RankMismatch, message)?;
        for other in (0..data.len()).filter(|&other| other != axis) {
            self.require(indices[other].at_most(data[other]), Code::ShapeMismatch, message)?;
        }
        self.require_indices(1, data[axis], self.tensor(1).is_empty())?;
        Ok(axis)
    }

    /// Splits the indices' shape of GatherND or ScatterND into the number of coordinates and the leading axes.
    pub fn coordinate_rows<'s>(&self, indices: &'s [Size], rank: usize) -> Checked<(usize, &'s [Size])> {
        let Some((&width, rows)) = indices.split_last() else {
            return fail(Code::RankMismatch, "has scalar indices");
        };
        match self.simplify(width).as_int().map(usize::try_from) {
            Some(Ok(width)) if width <= rank => Ok((width, rows)),
            Some(_) => fail(Code::ShapeMismatch, format!("has {width} coordinates for {rank} axes")),
            None => unknown("the number of coordinates is not fixed"),
        }
    }
}

/// A constant index as a position on an axis of this size.
pub fn position(index: Element, size: usize) -> Option<usize> {
    let index = index.size().as_int()?;
    if index < 0 {
        size.checked_add_signed(index as isize)
    } else {
        usize::try_from(index).ok().filter(|&at| at < size)
    }
}
