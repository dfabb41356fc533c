//! Looking at a tensor's elements through other axes: slicing, permuting and repeating.
//!
//! A view maps each of its indices linearly to one of the source. That one map carries over the
//! strides, a ramp of values and single elements alike.

use super::{Layout, Shape, Strided, Tensor, Values, indices, row_major};
use crate::symbolic::Size;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Axis {
    size: Size,
    /// The axis of the source that this one walks along, and how far per index.
    along: Option<(usize, Size)>,
}

#[derive(Clone)]
pub struct View<'a> {
    source: &'a Tensor,
    source_shape: &'a [Size],
    axes: SmallVec<[Axis; 5]>,
    /// The source's index of the view's first element.
    start: Shape,
    drops_elements: bool,
}

impl<'a> View<'a> {
    /// A view of a whole tensor, unless its rank is unknown.
    pub fn of(source: &'a Tensor) -> Option<Self> {
        let source_shape = source.shape.as_deref()?;
        let axis = |(axis, &size)| Axis { size, along: Some((axis, Size::ONE)) };
        let axes = source_shape.iter().enumerate().map(axis).collect();
        let start = Shape::from_elem(Size::ZERO, source_shape.len());
        Some(Self { source, source_shape, axes, start, drops_elements: false })
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    pub fn size(&self, axis: usize) -> Size {
        self.axes[axis].size
    }

    /// Keeps `count` elements along an axis, from `start` on and `step` apart.
    pub fn take(&mut self, axis: usize, start: Size, count: Size, step: Size) {
        let axis = &mut self.axes[axis];
        self.drops_elements |= count != axis.size;
        axis.size = count;
        if let Some((source_axis, source_step)) = &mut axis.along {
            self.start[*source_axis] = self.start[*source_axis] + start * *source_step;
            *source_step = *source_step * step;
        }
    }

    /// Adds an axis of size 1.
    pub fn insert(&mut self, axis: usize) {
        self.axes.insert(axis, Axis { size: Size::ONE, along: None });
    }

    /// Drops an axis of size 1.
    pub fn remove(&mut self, axis: usize) {
        self.axes.remove(axis);
    }

    /// Puts axis `order[i]` at position `i`.
    pub fn permute(&mut self, order: &[usize]) {
        self.axes = order.iter().map(|&axis| self.axes[axis]).collect();
    }

    /// Broadcasts the view to a shape.
    pub fn broadcast(&mut self, shape: &[Size]) {
        while self.rank() < shape.len() {
            self.insert(0);
        }
        for (axis, &size) in self.axes.iter_mut().zip(shape).filter(|(axis, size)| axis.size != **size) {
            if let Some((_, source_step)) = &mut axis.along {
                *source_step = axis.size.equals(1).select(0, *source_step);
            }
            axis.size = size;
        }
    }

    /// The tensor that shares the source's memory.
    pub fn finish(&self) -> Tensor {
        let layout = match self.source.layout.dense_offset() {
            Some(offset) if self.keeps_order() => Layout::Dense(offset),
            _ => self.source.strided().map_or(Layout::Unknown, |own| Layout::View(self.apply(&own).into())),
        };
        Tensor { layout, ..self.copy() }
    }

    /// A new tensor with the view's elements.
    pub fn copy(&self) -> Tensor {
        let tensor = Tensor::new(self.axes.iter().map(|axis| axis.size)).of(self.source.dtype);
        let values = self.values(&tensor);
        tensor.with_values(values)
    }

    /// Whether only axes of size 1 have changed.
    fn keeps_order(&self) -> bool {
        let own = self.axes.iter().filter(|axis| axis.size != Size::ONE).map(|axis| (axis.along, axis.size));
        let source = self.source_shape.iter().enumerate().filter(|(_, size)| **size != Size::ONE);
        let source = source.map(|(axis, &size)| (Some((axis, Size::ONE)), size));
        own.eq(source) && self.start.iter().all(|&start| start == Size::ZERO)
    }

    /// A function of the source's indices, as a function of the view's.
    fn apply(&self, linear: &Strided) -> Strided {
        let stride = |axis: &Axis| {
            axis.along.map_or(Size::ZERO, |(along, source_step)| linear.strides[along] * source_step)
        };
        let skipped = self.start.iter().zip(&linear.strides).map(|(&start, &stride)| start * stride);
        Strided {
            strides: self.axes.iter().map(stride).collect(),
            offset: linear.offset + skipped.sum::<Size>(),
        }
    }

    fn values(&self, result: &Tensor) -> Values {
        match &self.source.values {
            Values::Unknown => return Values::Unknown,
            Values::Each(_) if self.keeps_order() => return self.source.values.clone(),
            _ => {}
        }
        if let Some(picked) = self.picked_elements(result) {
            return picked;
        }
        match self.source.as_ramp() {
            Some(ramp) => Values::ramp(self.apply(&ramp)),
            None if self.drops_elements => self.source.uniform_values(),
            None => self.source.shuffled_values(),
        }
    }

    fn picked_elements(&self, result: &Tensor) -> Option<Values> {
        let (Values::Each(elements), Some(shape)) = (&self.source.values, result.small_shape()) else {
            return None;
        };
        let flat_index = self.apply(&Strided { strides: row_major(self.source_shape), offset: Size::ZERO });
        let pick = |index: SmallVec<_>| {
            elements.get(usize::try_from(flat_index.at(&index).as_int()?).ok()?).copied()
        };
        indices(&shape).map(pick).collect::<Option<_>>().map(Values::Each)
    }
}
