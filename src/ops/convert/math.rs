//! Arithmetic on values, so that a lowering reads like its formula. A number takes the dtype of the value beside it.

use super::{Attempt, Value};
use crate::{ops::Op, tensor::DType};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Sub};

/// A value, or a number.
pub trait Term<'b>: Copy {
    fn beside(self, other: Value<'b>) -> Value<'b>;
}

impl<'b> Term<'b> for Value<'b> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'b> Term<'b> for f64 {
    fn beside(self, other: Value<'b>) -> Value<'b> {
        other.scalar(self)
    }
}

impl<'b> Term<'b> for i64 {
    fn beside(self, other: Value<'b>) -> Value<'b> {
        if other.tensor().dtype == Some(DType::Int64) {
            other.builder.int(self)
        } else {
            other.scalar(self as f64)
        }
    }
}

macro_rules! binary_operators {
    ($($trait:ident::$method:ident = $op:ident),*) => {$(
        impl<'b, T: Term<'b>> $trait<T> for Value<'b> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}

binary_operators!(
    Add::add = Add,
    Sub::sub = Sub,
    Mul::mul = Mul,
    Div::div = Div,
    Rem::rem = Mod,
    BitAnd::bitand = And,
    BitOr::bitor = Or
);

impl Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply(Op::Neg)
    }
}

impl Not for Value<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.apply(Op::Not)
    }
}

impl<'b> Value<'b> {
    pub(super) fn binary(self, op: Op, other: impl Term<'b>) -> Self {
        self.node(op, &[other.beside(self)]).make()
    }

    pub(super) fn less(self, other: impl Term<'b>) -> Self {
        self.binary(Op::Less, other)
    }

    pub(super) fn greater(self, other: impl Term<'b>) -> Self {
        self.binary(Op::Greater, other)
    }

    pub(super) fn equals(self, other: impl Term<'b>) -> Self {
        self.binary(Op::Equal, other)
    }

    pub(super) fn min(self, other: impl Term<'b>) -> Self {
        self.binary(Op::Min, other)
    }

    pub(super) fn max(self, other: impl Term<'b>) -> Self {
        self.binary(Op::Max, other)
    }

    pub(super) fn matmul(self, other: Self) -> Self {
        self.binary(Op::MatMul, other)
    }

    /// This value, with `replacement` where the condition holds.
    pub(super) fn replaced_where(self, condition: Self, replacement: impl Term<'b>) -> Self {
        condition.node(Op::Where, &[replacement.beside(self), self]).make()
    }

    /// Before opset 9 only floats are compared, and those keep an integer's sign.
    pub(super) fn is_negative(self) -> Self {
        let needs_float = self.builder.opset < 9 && self.dtype().is_ok_and(DType::is_integer);
        if needs_float { self.cast(DType::Float32).less(0) } else { self.less(0) }
    }

    /// Keeps the reduced axes, at size 1.
    pub(super) fn reduce(self, op: Op, axes: &[i64]) -> Self {
        self.node(op, &[self.builder.ints(axes)]).make()
    }

    /// A float of 16 bits as float32, and any other as it is.
    pub(super) fn widened(self) -> Attempt<Self> {
        Ok(if matches!(self.dtype()?, DType::Float16 | DType::Bfloat16) {
            self.cast(DType::Float32)
        } else {
            self
        })
    }
}
