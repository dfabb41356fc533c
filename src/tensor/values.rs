//! What is known of a tensor's elements.

use super::{DType, Strided, Tensor};
use crate::symbolic::Size;
use smallvec::SmallVec;
use std::{borrow::Cow, sync::Arc};

/// One element.
#[derive(Clone, Copy, Debug)]
pub enum Element {
    /// An integer, a bool as 0 or 1, or any element that is unknown.
    Int(Size),
    /// A float constant, already rounded to its dtype.
    Float(f64),
    /// A float that was computed from sizes.
    Ratio(Ratio),
}

/// `numerator / denominator`, with a positive denominator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ratio {
    pub numerator: Size,
    pub denominator: Size,
    /// Whether the float equals the quotient. If not, it is the quotient rounded, and its floor and ceiling are still the quotient's.
    pub exact: bool,
}

/// Floats are equal by their bits, so 0 is not -0.
impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Ratio(a), Self::Ratio(b)) => a == b,
            _ => false,
        }
    }
}

impl Element {
    /// The same number in another dtype, if that has it.
    pub fn exactly_as(self, dtype: DType) -> Option<Self> {
        let int = match self {
            Self::Float(float) if dtype.is_float() => return (dtype.round(float)? == float).then_some(self),
            Self::Float(float) if float.fract() == 0.0 && float.abs() < 1e18 => float as i64,
            _ => self.size().as_int()?,
        };
        if let Some(most) = dtype.exact_integers() {
            return (-most..=most).contains(&int).then_some(Self::Float(int as f64));
        }
        let range = dtype.range()?;
        (range.lo..=range.hi).contains(&int.into()).then_some(Self::Int(Size::Int(int)))
    }

    pub const UNKNOWN: Self = Self::Int(Size::Unknown);

    /// The value of an integer element, else unknown.
    pub fn size(self) -> Size {
        if let Self::Int(size) = self { size } else { Size::Unknown }
    }

    pub fn as_float(self) -> Option<f64> {
        if let Self::Float(value) = self { Some(value) } else { None }
    }
}

/// What is known of a tensor's elements.
///
/// Extremes are always attained, if the tensor has elements at all. That is what lets an index
/// tensor yield a requirement: a mere bound on it could refuse sizes that work.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Unknown,
    /// Every element, in row-major order.
    Each(Arc<[Element]>),
    /// Integers that are a linear function of their index, as in a Range or a fill.
    Ramp(Arc<Strided>),
    /// The least and the greatest integer.
    Extremes(Arc<(Size, Size)>),
    /// The least and the greatest integer for each position of the last axis, as in a list of coordinates.
    Columns(Arc<[(Size, Size)]>),
}

impl Values {
    pub fn between(least: Size, greatest: Size) -> Self {
        if least.is_known() && greatest.is_known() {
            Self::Extremes((least, greatest).into())
        } else {
            Self::Unknown
        }
    }

    pub fn ramp(ramp: Strided) -> Self {
        let known = ramp.offset.is_known() && ramp.strides.iter().all(|step| step.is_known());
        if known { Self::Ramp(ramp.into()) } else { Self::Unknown }
    }
}

/// Every index into a shape, in row-major order.
pub fn indices(shape: &[usize]) -> impl Iterator<Item = SmallVec<[usize; 4]>> + use<'_> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = SmallVec::from_elem(0, shape.len());
        for (coordinate, size) in index.iter_mut().zip(shape).rev() {
            *coordinate = flat % size;
            flat /= size;
        }
        index
    })
}

/// The row-major position of an index. Sizes past the last coordinate are ignored.
pub fn flat_index(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |flat, (at, size)| flat * size + at)
}

impl Strided {
    pub fn at(&self, index: &[usize]) -> Size {
        self.offset + index.iter().zip(&self.strides).map(|(&i, &stride)| stride * Size::of(i)).sum::<Size>()
    }
}

impl Tensor {
    /// All elements of a small tensor, if anything is known of them.
    pub fn elements(&self) -> Option<Cow<'_, [Element]>> {
        match &self.values {
            Values::Each(elements) => Some(Cow::Borrowed(elements)),
            Values::Ramp(ramp) => {
                Some(indices(&self.small_shape()?).map(|i| Element::Int(ramp.at(&i))).collect())
            }
            Values::Extremes(ends) if ends.0 == ends.1 => {
                Some(vec![Element::Int(ends.0); self.small_count()?].into())
            }
            _ => None,
        }
    }

    /// All elements of a small tensor, known or not.
    pub fn elements_or_unknown(&self) -> Option<Cow<'_, [Element]>> {
        self.elements().or_else(|| Some(vec![Element::UNKNOWN; self.small_count()?].into()))
    }

    /// The element of a tensor that has exactly one.
    pub fn sole_element(&self) -> Option<Element> {
        if self.small_count()? == 1 { self.elements()?.first().copied() } else { None }
    }

    /// The elements as a linear function of their index, if they are one.
    pub fn as_ramp(&self) -> Option<Strided> {
        let elements = match &self.values {
            Values::Ramp(ramp) => return Some(Strided::clone(ramp)),
            Values::Each(elements) => elements,
            _ => return None,
        };
        let (shape, offset) = (self.small_shape()?, elements.first()?.size());
        let step = |axis: usize| match shape[axis] {
            1 => Size::ZERO,
            _ => elements[shape[axis + 1..].iter().product::<usize>()].size() - offset,
        };
        let ramp = Strided { strides: (0..shape.len()).map(step).collect(), offset };
        let fits = |(index, element): (SmallVec<_>, &Element)| {
            element.size().is_known() && ramp.at(&index) == element.size()
        };
        indices(&shape).zip(elements.iter()).all(fits).then_some(ramp)
    }

    /// The least and the greatest element of an integer tensor, given that it is not empty.
    pub fn extremes(&self) -> Option<(Size, Size)> {
        let widen = |(a, b): (Size, Size), (c, d): (Size, Size)| (a.min(c), b.max(d));
        let (least, greatest) = match &self.values {
            Values::Unknown => None,
            Values::Extremes(both) => Some(**both),
            Values::Columns(columns) => columns.iter().copied().reduce(widen),
            Values::Each(elements) => elements.iter().map(|x| (x.size(), x.size())).reduce(widen),
            Values::Ramp(ramp) => {
                let axes = self.shape.as_ref()?.iter().zip(&ramp.strides);
                Some(axes.fold((ramp.offset, ramp.offset), |(least, greatest), (&size, &step)| {
                    (least + step.min(0) * (size - 1), greatest + step.max(0) * (size - 1))
                }))
            }
        }?;
        (least.is_known() && greatest.is_known()).then_some((least, greatest))
    }

    /// The tensor with elements of `source`, if both are small. `pick` gets an index of this tensor and the
    /// source's shape, and gives an index of the source.
    pub fn picked_from(self, source: &Self, pick: impl Fn(&[usize], &[usize]) -> Option<Vec<usize>>) -> Self {
        let picked = || {
            let (shape, sizes, elements) = (self.small_shape()?, source.small_shape()?, source.elements()?);
            let element =
                |index: SmallVec<_>| elements.get(flat_index(&pick(&index, &sizes)?, &sizes)).copied();
            indices(&shape).map(element).collect()
        };
        match picked() {
            Some(elements) => self.with_values(Values::Each(elements)),
            None => self,
        }
    }

    /// What stays known of any subset of the elements.
    pub fn uniform_values(&self) -> Values {
        let value = self.extremes().filter(|(least, greatest)| least == greatest);
        value.map_or(Values::Unknown, |(value, _)| Values::between(value, value))
    }

    /// What stays known when the elements are moved around or repeated.
    pub fn shuffled_values(&self) -> Values {
        self.extremes().map_or(Values::Unknown, |(least, greatest)| Values::between(least, greatest))
    }
}
