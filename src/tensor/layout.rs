//! Where a tensor's elements are in memory, counted in elements.

use super::{Shape, Tensor};
use crate::symbolic::Size;
use std::sync::Arc;

/// A linear function of an index: `offset` plus each coordinate times its stride.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    pub strides: Shape,
    pub offset: Size,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Row-major, in memory of its own.
    Own,
    /// A row-major view from this offset. Most views are such, and need no strides of their own.
    Dense(Size),
    /// Any other view.
    View(Arc<Strided>),
    Unknown,
}

impl Layout {
    /// Whether the tensor shares the memory of the first input of its node.
    pub fn is_view(&self) -> bool {
        matches!(self, Self::Dense(_) | Self::View(_))
    }

    /// The layout of a view of the whole tensor, as Identity gives.
    pub fn shared(&self) -> Self {
        if *self == Self::Own { Self::Dense(Size::ZERO) } else { self.clone() }
    }

    /// The layout after a reshape to sizes that are not known.
    pub fn in_any_shape(&self) -> Self {
        self.dense_offset().map_or(Self::Unknown, Self::Dense)
    }

    /// The offset, if the elements follow each other in row-major order.
    pub fn dense_offset(&self) -> Option<Size> {
        match self {
            Self::Own => Some(Size::ZERO),
            Self::Dense(offset) => Some(*offset),
            _ => None,
        }
    }
}

impl Tensor {
    /// The strides and the offset, either of which may hold unknown sizes.
    pub fn strided(&self) -> Option<Strided> {
        match &self.layout {
            Layout::View(strided) => Some(Strided::clone(strided)),
            dense => {
                Some(Strided { offset: dense.dense_offset()?, strides: row_major(self.shape.as_ref()?) })
            }
        }
    }
}

/// The strides of a new tensor.
pub fn row_major(shape: &[Size]) -> Shape {
    let mut strides = Shape::from_elem(Size::ONE, shape.len());
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}

impl Strided {
    /// The strides that give the same elements in the shape `new`, if there are any. As in NumPy,
    /// an axis can always be split, and merged with the next if it steps over exactly that one.
    pub fn reshaped(&self, old: &[Size], new: &[Size], same: impl Fn(Size, Size) -> bool) -> Option<Self> {
        // The length and the stride of each run of axes that can be merged, the innermost first.
        let mut runs: Vec<(Size, Size)> = Vec::new();
        for (&size, &stride) in old.iter().zip(&self.strides).rev().filter(|(size, _)| **size != Size::ONE) {
            match runs.last_mut() {
                Some((length, step)) if same(*length * *step, stride) => *length = *length * size,
                _ => runs.push((size, stride)),
            }
        }
        let mut strides = Shape::from_elem(Size::ONE, new.len());
        let (mut run, mut covered) = (0, Size::ONE);
        for (stride, &size) in strides.iter_mut().zip(new).rev() {
            let Some(&(length, step)) = runs.get(run) else { break };
            if size != Size::ONE && run + 1 < runs.len() && same(covered, length) {
                run += 1;
                *stride = runs[run].1;
                covered = size;
            } else {
                *stride = step * covered;
                covered = covered * size;
            }
        }
        // The element counts agree, so the last run needs no check.
        (run + 1 >= runs.len()).then_some(Self { strides, offset: self.offset })
    }
}
