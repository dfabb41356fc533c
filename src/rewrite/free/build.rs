//! Adds the nodes that compute sizes and other numbers as the new model runs.

use super::rewriter::Rewriter;
use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::{editor::ValueKey, sizes::emit},
    symbolic::Size,
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;
use smallvec::SmallVec;

/// A size in the new model: a number times lists of one element that are computed as it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub number: i64,
    pub factors: SmallVec<[ValueKey; 2]>,
}

impl Extent {
    pub fn fixed(number: i64) -> Self {
        Self { number, factors: SmallVec::new() }
    }

    pub fn computed(value: ValueKey) -> Self {
        Self { number: 1, factors: [value].into_iter().collect() }
    }

    /// Products are parts of a tensor's count, and one that overflows is refused by the last inference.
    pub fn times(mut self, other: &Self) -> Self {
        self.number = self.number.saturating_mul(other.number);
        self.factors.extend(other.factors.iter().copied());
        self
    }

    pub fn as_int(&self) -> Option<i64> {
        (self.factors.is_empty() || self.number == 0).then_some(self.number)
    }
}

impl Rewriter<'_> {
    pub fn add(&mut self, op: Op, inputs: &[ValueKey]) -> ValueKey {
        self.editor.add(self.graph, op, inputs)
    }

    pub fn add_with(&mut self, op: Op, inputs: &[ValueKey], name: &str, number: i64) -> ValueKey {
        let output = self.add(op, inputs);
        self.editor.with(output, name, AttributeValue::Int(number))
    }

    pub fn ints(&mut self, values: &[i64]) -> ValueKey {
        self.editor.ints(self.graph, values)
    }

    pub fn scalar(&mut self, number: i64) -> ValueKey {
        emit::scalar(&mut self.editor, self.graph, number)
    }

    /// The size that an axis has as the new model runs.
    pub fn size(&mut self, tensor: ValueKey, axis: usize) -> Extent {
        let size = self.sizes.entry((self.graph, tensor, axis));
        Extent::computed(
            *size.or_insert_with(|| emit::axis_size(&mut self.editor, self.graph, tensor, axis as i64)),
        )
    }

    /// An element of a list of the original.
    pub fn element(&mut self, list: ValueKey, at: usize) -> Extent {
        match self.tensor(list).elements().and_then(|all| all.get(at)?.size().as_int()) {
            Some(number) => Extent::fixed(number),
            None => self.read_element(list, at),
        }
    }

    /// An element of a list, as the new model runs.
    pub fn read_element(&mut self, list: ValueKey, at: usize) -> Extent {
        let is_wide = self.tensor(list).dtype == Some(DType::Int64);
        let element = emit::element(&mut self.editor, self.graph, list, at as i64);
        Extent::computed(if is_wide {
            element
        } else {
            self.add_with(Op::Cast, &[element], "to", DType::Int64 as i64)
        })
    }

    /// The quotient, rounded towards 0. The divisor is not 0.
    pub fn divided(&mut self, extent: Extent, divisor: &Extent) -> Extent {
        match divisor.as_int() {
            Some(number) if extent.number.checked_rem(number) == Some(0) => {
                Extent { number: extent.number / number, ..extent }
            }
            _ => {
                let operands = [self.list(&[extent]), self.list(std::slice::from_ref(divisor))];
                Extent::computed(self.add(Op::Div, &operands))
            }
        }
    }

    /// A list of int64.
    pub fn list(&mut self, extents: &[Extent]) -> ValueKey {
        let mut parts = Vec::new();
        for run in extents.chunk_by(|a, b| a.as_int().and(b.as_int()).is_some()) {
            let numbers = run.iter().map(|extent| extent.number).collect_vec();
            let factors = run[0].factors.iter().copied().filter(|_| run[0].as_int().is_none()).collect_vec();
            let number = (factors.is_empty() || numbers != [1]).then(|| self.ints(&numbers));
            parts.extend(factors.into_iter().chain(number).reduce(|a, b| self.add(Op::Mul, &[a, b])));
        }
        emit::joined(&mut self.editor, self.graph, &parts)
    }

    pub fn plus(&mut self, extent: Extent, number: i64) -> Extent {
        self.minus(extent, Extent::fixed(number.saturating_neg()))
    }

    pub fn minus(&mut self, left: Extent, right: Extent) -> Extent {
        if right.as_int() == Some(0) {
            return left;
        }
        let operands = [self.list(&[left]), self.list(&[right])];
        Extent::computed(self.add(Op::Sub, &operands))
    }

    /// A list of one float.
    pub fn float(&mut self, number: f64, dtype: DType) -> Option<ValueKey> {
        let tensor = Tensor::new([Size::ONE]).of(dtype).with_elements([Element::Float(dtype.round(number)?)]);
        self.editor.constant(self.graph, &tensor)
    }

    /// A list of float32.
    pub fn floats(&mut self, numbers: &[f64]) -> Option<ValueKey> {
        let tensor = Tensor::new([Size::of(numbers.len())]).of(DType::Float32);
        self.editor.constant(self.graph, &tensor.with_elements(numbers.iter().copied().map(Element::Float)))
    }

    /// A value in another dtype. What is asked for as int64 must be that already.
    pub fn cast(&mut self, value: ValueKey, dtype: DType) -> ValueKey {
        if dtype == DType::Int64 { value } else { self.add_with(Op::Cast, &[value], "to", dtype as i64) }
    }

    pub fn reshape(&mut self, value: ValueKey, shape: &[i64]) -> ValueKey {
        let target = self.ints(shape);
        self.add(Op::Reshape, &[value, target])
    }

    /// Adds a reduction of one axis.
    pub fn reduce(&mut self, op: Op, value: ValueKey, axis: usize, keeps_axis: bool) -> ValueKey {
        let axes = [axis as i64];
        let reduced = if op.operator().operand_for("axes", self.opset()).is_some() {
            let axes = self.ints(&axes);
            self.add(op, &[value, axes])
        } else {
            let reduced = self.add(op, &[value]);
            self.editor.with(reduced, "axes", AttributeValue::Ints(axes.into()))
        };
        self.editor.with(reduced, "keepdims", AttributeValue::Int(keeps_axis.into()))
    }
}
