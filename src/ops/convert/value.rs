//! A tensor that a step or a lowering reads or makes, and the constants that they need.

use super::{Attempt, Builder, Draft, infer::tells_more, obstacle};
use crate::{
    model::{Data, Weight},
    ops::Op,
    symbolic::Size,
    tensor::{DType, Element, Shape, Tensor, Type, Values},
};

/// The number by which a [`Graph`](super::Graph) knows a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub usize);

impl Handle {
    /// Stands in for a value that could not be made. No graph is given it.
    pub(super) const NOTHING: Self = Self(usize::MAX);
}

/// A value's methods and operators add nodes.
#[derive(Clone, Copy)]
pub struct Value<'b> {
    pub(super) builder: &'b Builder<'b>,
    pub handle: Handle,
}

/// What is known of a value.
impl<'b> Value<'b> {
    pub fn ty(self) -> Type {
        if self.handle == Handle::NOTHING { Type::Unknown } else { self.builder.graph.ty(self.handle) }
    }

    pub(super) fn refine(self, ty: Type) {
        if self.handle != Handle::NOTHING && tells_more(&ty, &self.ty()) {
            self.builder.graph.set_type(self.handle, ty);
        }
    }

    pub(super) fn tensor(self) -> Tensor {
        self.ty().as_tensor().cloned().unwrap_or(Tensor::UNKNOWN)
    }

    pub(super) fn dtype(self) -> Attempt<DType> {
        self.tensor().dtype.ok_or_else(|| obstacle("has an operand of unknown dtype"))
    }

    pub(super) fn shape(self) -> Attempt<Shape> {
        self.tensor().shape.ok_or_else(|| obstacle("has an operand of unknown rank"))
    }

    pub(super) fn rank(self) -> Attempt<i64> {
        Ok(self.shape()?.len() as i64)
    }

    /// Counts an axis from the front.
    pub(super) fn axis(self, axis: i64) -> Attempt<i64> {
        let counted = if axis < 0 { axis + self.rank()? } else { axis };
        let is_within =
            counted >= 0 && self.rank().is_ok_and(|rank| counted < rank) || axis >= 0 && self.rank().is_err();
        if is_within {
            Ok(counted)
        } else {
            Err(obstacle(format!("has the axis {axis}, which is out of range")))
        }
    }

    /// The size of an axis, as a formula.
    pub(super) fn formula(self, axis: i64) -> Size {
        let size = || self.shape().ok()?.get(usize::try_from(self.axis(axis).ok()?).ok()?).copied();
        size().unwrap_or(Size::Unknown)
    }

    /// The size of an axis, if that is a number.
    pub(super) fn fixed_size(self, axis: i64) -> Attempt<i64> {
        self.formula(axis).as_int().ok_or_else(|| obstacle(format!("needs a fixed size on axis {axis}")))
    }

    /// The elements of a small tensor of integers, as formulas.
    pub(super) fn formulas(self) -> Option<Shape> {
        let tensor = self.tensor();
        if tensor.count() == Size::ZERO {
            return Some(Shape::new());
        }
        Some(tensor.elements_or_unknown()?.iter().map(|element| element.size()).collect())
    }

    pub(super) fn numbers(self) -> Option<Vec<i64>> {
        self.formulas()?.iter().map(|size| size.as_int()).collect()
    }

    /// The elements of a small constant of any dtype. Integers count only as far as a float32 holds them.
    pub(super) fn floats(self) -> Option<Vec<f64>> {
        let small =
            |size: Size| size.as_int().filter(|value| value.unsigned_abs() <= 1 << 24).map(|x| x as f64);
        self.tensor().elements()?.iter().map(|x| x.as_float().or_else(|| small(x.size()))).collect()
    }

    pub(super) fn sole_float(self) -> Option<f64> {
        if let [value] = self.floats()?[..] { Some(value) } else { None }
    }

    /// Whether no element is negative, as far as can be shown.
    pub(super) fn is_nonnegative(self) -> bool {
        let tensor = self.tensor();
        let is_unsigned = tensor.dtype.is_some_and(|dtype| dtype.name().starts_with("uint"));
        let least = tensor.extremes().map(|(least, _)| least.at_least(0).or(tensor.is_empty()));
        is_unsigned || least.is_some_and(|cond| self.builder.proves(cond))
    }

    /// Starts a node whose first input is this value.
    pub(super) fn node(self, op: Op, others: &[Self]) -> Draft<'b> {
        self.builder.node(op, &[&[self], others].concat())
    }

    pub(super) fn apply(self, op: Op) -> Self {
        self.node(op, &[]).make()
    }

    pub(super) fn cast(self, to: DType) -> Self {
        if self.tensor().dtype == Some(to) { self } else { self.node(Op::Cast, &[]).with("to", to).make() }
    }

    /// A scalar of this value's dtype.
    pub(super) fn scalar(self, value: f64) -> Self {
        self.dtype().map_or_else(|found| self.builder.fail(found), |dtype| self.builder.scalar(dtype, value))
    }
}

/// Constants.
impl<'b> Builder<'b> {
    /// If the elements are all numbers.
    pub(super) fn constant(&'b self, tensor: &Tensor) -> Option<Value<'b>> {
        let tensor =
            if tensor.count() == Size::ZERO { tensor.clone().with_elements([]) } else { tensor.copy() };
        Some(self.value(self.graph.store(Data::of(&tensor)?, tensor)))
    }

    /// A small tensor, in row-major order.
    pub(super) fn filled(&'b self, dtype: DType, dims: &[i64], values: &[f64]) -> Value<'b> {
        let element = |&value: &f64| match dtype.round(value) {
            Some(rounded) => Element::Float(rounded),
            None => Element::Int(Size::Int(value as i64)),
        };
        let tensor = Tensor::new(dims.iter().copied().map(Size::Int)).of(dtype);
        let constant = self.constant(&tensor.with_elements(values.iter().map(element)));
        constant.unwrap_or_else(|| self.fail(obstacle(format!("needs a constant of {dtype}"))))
    }

    pub(super) fn scalar(&'b self, dtype: DType, value: f64) -> Value<'b> {
        self.filled(dtype, &[], &[value])
    }

    /// A list of float32.
    pub(super) fn floats(&'b self, values: &[f64]) -> Value<'b> {
        self.filled(DType::Float32, &[values.len() as i64], values)
    }

    /// A list of int64.
    pub(super) fn ints(&'b self, values: &[i64]) -> Value<'b> {
        let sizes: Shape = values.iter().copied().map(Size::Int).collect();
        self.value(self.graph.store(Data::ints(values), Tensor::list(&sizes)))
    }

    /// An int64 scalar.
    pub(super) fn int(&'b self, value: i64) -> Value<'b> {
        let constant = self.constant(&Tensor::scalar(Size::Int(value)));
        constant.unwrap_or_else(|| self.fail(obstacle("needs a constant of int64")))
    }

    /// A tensor of any size.
    pub(super) fn weight(&'b self, weight: Result<Weight, impl ToString>) -> Attempt<Value<'b>> {
        let problem = |error: String| obstacle(format!("needs a weight that cannot be made: {error}"));
        let weight = weight.map_err(|error| problem(error.to_string()))?;
        let data = Data::from_weight(weight).map_err(|error| problem(error.to_string()))?;
        let tensor = data.decode().map_err(|error| problem(error.to_string()))?.tensor();
        Ok(self.value(self.graph.store(data, tensor)))
    }

    /// A table of indices of any size, in row-major order. None is negative.
    pub(super) fn indices(&'b self, dims: &[i64], values: &[i64]) -> Attempt<Value<'b>> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let table = self.weight(Weight::from_bytes("indices", DType::Int64, dims, bytes.into()))?;
        if let Some((&least, &greatest)) =
            values.iter().min().zip(values.iter().max()).filter(|_| table.numbers().is_none())
        {
            let extremes = Values::between(Size::Int(least), Size::Int(greatest));
            self.graph.set_type(table.handle, table.tensor().with_values(extremes).into());
        }
        Ok(table)
    }

    /// A table of floats of any size, in row-major order.
    pub(super) fn table(
        &'b self,
        dtype: DType,
        dims: &[i64],
        values: impl Iterator<Item = f64>,
    ) -> Attempt<Value<'b>> {
        let (stored, bytes): (_, Vec<u8>) = match dtype {
            DType::Float64 => (dtype, values.flat_map(f64::to_le_bytes).collect()),
            _ => (DType::Float32, values.flat_map(|value| (value as f32).to_le_bytes()).collect()),
        };
        Ok(self.weight(Weight::from_bytes("table", stored, dims, bytes.into()))?.cast(dtype))
    }
}
