//! What is known of a value without running the model: its dtype, shape, layout and elements.

pub mod array;
mod dtype;
mod layout;
pub mod notation;
mod types;
mod values;
mod view;

pub use dtype::DType;
pub use layout::{Layout, Strided, row_major};
pub use types::{Optional, Sequence, Type};
pub use values::{Element, Ratio, Values, flat_index, indices};
pub use view::View;

use crate::{
    base::limits::MAX_ELEMENTS,
    symbolic::{Cond, Size},
};
use smallvec::SmallVec;

pub type Shape = SmallVec<[Size; 4]>;

/// A tensor. `None` is an unknown dtype or rank.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub dtype: Option<DType>,
    pub shape: Option<Shape>,
    pub layout: Layout,
    pub values: Values,
}

impl Tensor {
    /// Nothing is known, not even whether the tensor is a view.
    pub const UNKNOWN: Self =
        Self { dtype: None, shape: None, layout: Layout::Unknown, values: Values::Unknown };

    /// A new tensor of this shape.
    pub fn new(shape: impl IntoIterator<Item = Size>) -> Self {
        Self { shape: Some(shape.into_iter().collect()), ..Self::unranked() }
    }

    /// A new tensor of unknown rank.
    pub fn unranked() -> Self {
        Self { layout: Layout::Own, ..Self::UNKNOWN }
    }

    /// Only the rank is known.
    pub fn of_rank(rank: usize) -> Self {
        Self { shape: Some(Shape::from_elem(Size::Unknown, rank)), ..Self::UNKNOWN }
    }

    /// A new tensor with this one's shape.
    pub fn like(&self) -> Self {
        Self { shape: self.shape.clone(), ..Self::unranked() }
    }

    /// A new tensor with this one's dtype, shape and elements.
    pub fn copy(&self) -> Self {
        Self { layout: Layout::Own, ..self.clone() }
    }

    /// An int64 scalar.
    pub fn scalar(value: Size) -> Self {
        Self::new([]).of(DType::Int64).with_elements([Element::Int(value)])
    }

    /// An int64 tensor of rank 1.
    pub fn list(values: &[Size]) -> Self {
        let elements = values.iter().map(|&value| Element::Int(value));
        Self::new([Size::of(values.len())]).of(DType::Int64).with_elements(elements)
    }

    /// The tensor with this dtype.
    pub fn of(self, dtype: impl Into<Option<DType>>) -> Self {
        Self { dtype: dtype.into(), ..self }
    }

    pub fn with_values(self, values: Values) -> Self {
        Self { values, ..self }
    }

    /// The tensor with these elements, in row-major order. They are taken only if it is small enough to be followed.
    pub fn with_elements(self, elements: impl IntoIterator<Item = Element>) -> Self {
        let Some(count) = self.small_count() else { return self };
        // With a known length, the list is allocated once.
        let mut given = elements.into_iter();
        let mut taken = 0;
        let take = |_| given.next().inspect(|_| taken += 1).unwrap_or(Element::UNKNOWN);
        let elements: std::sync::Arc<[Element]> = (0..count).map(take).collect();
        let is_any_known = taken == count && (count == 0 || elements.iter().any(|&x| x != Element::UNKNOWN));
        self.with_values(if is_any_known { Values::Each(elements) } else { Values::Unknown })
    }

    pub fn rank(&self) -> Option<usize> {
        self.shape.as_ref().map(Shape::len)
    }

    /// The number of elements.
    pub fn count(&self) -> Size {
        self.shape.as_ref().map_or(Size::Unknown, |shape| shape.iter().product())
    }

    /// The condition that the tensor has no elements.
    pub fn is_empty(&self) -> Cond {
        self.shape.as_ref().map_or(Cond::Unknown, |shape| Cond::any(shape.iter().map(|size| size.equals(0))))
    }

    /// The shape as numbers, if the tensor is small enough for its elements to be followed.
    pub fn small_shape(&self) -> Option<SmallVec<[usize; 4]>> {
        self.small_count()?;
        self.shape.as_ref()?.iter().map(|size| size.as_int()?.try_into().ok()).collect()
    }

    /// The number of elements, if they are few enough to be followed.
    pub fn small_count(&self) -> Option<usize> {
        let (mut count, mut nonzero_product) = (1, 1usize);
        for size in self.shape.as_ref()? {
            let size = usize::try_from(size.as_int()?).ok()?;
            // An empty tensor may still have axes that are too long to loop over.
            nonzero_product = nonzero_product
                .checked_mul(size.max(1))
                .filter(|&nonzero_product| nonzero_product <= MAX_ELEMENTS)?;
            count *= size;
        }
        Some(count)
    }
}
