//! Einsum as transposes, sums and products of matrices, over the operands from left to right.

use crate::ops::{
    convert::prelude::*,
    math::einsum::{ELLIPSIS, parse},
};

pub const EINSUM: Forms = lowered(einsum).widened(Widening::Integers);

/// A tensor with a label for each axis. The axes of the ellipsis have the numbers from 0, counted from the back.
struct Labelled<'b> {
    value: Value<'b>,
    labels: Vec<u8>,
}

fn einsum(draft: Draft) -> Converted {
    let (terms, result) =
        parse(draft.text("equation").unwrap_or_default()).map_err(|_| obstacle("has a bad equation"))?;
    let mut operands = Vec::new();
    let mut widest = 0;
    for (at, term) in terms.iter().enumerate() {
        let value = draft.input(at)?;
        let unnamed = (value.rank()? + 1 - term.len() as i64).clamp(0, 64) as u8;
        if term.contains(&ELLIPSIS) {
            widest = widest.max(unnamed);
        }
        operands.push(Labelled { value, labels: spelt_out(term, unnamed) }.on_diagonals()?);
    }
    let result = spelt_out(&result, widest);
    let mut product = operands.remove(0);
    while !operands.is_empty() {
        let next = operands.remove(0);
        let needed = operands.iter().flat_map(|later| &later.labels).chain(&result).copied().collect_vec();
        product = product.contracted(next, &needed)?;
    }
    one(product.summed_to(&result).arranged(&result))
}

fn spelt_out(term: &[u8], unnamed: u8) -> Vec<u8> {
    term.iter()
        .flat_map(|&label| if label == ELLIPSIS { (0..unnamed).rev().collect() } else { vec![label] })
        .collect()
}

impl<'b> Labelled<'b> {
    fn axis(&self, label: u8) -> Option<i64> {
        self.labels.iter().position(|&own| own == label).map(|axis| axis as i64)
    }

    fn axes(&self, labels: &[u8]) -> Vec<i64> {
        labels.iter().filter_map(|&label| self.axis(label)).collect()
    }

    /// Takes the diagonal wherever a label is repeated.
    fn on_diagonals(self) -> Attempt<Self> {
        let Some(&label) = self.labels.iter().duplicates().next() else { return Ok(self) };
        let pair =
            self.labels.iter().positions(|&own| own == label).take(2).map(|axis| axis as i64).collect_vec();
        let others = (0..self.value.rank()?).filter(|axis| !pair.contains(axis)).collect_vec();
        let moved = self.value.transpose(others.iter().chain(&pair).copied());
        let size = self.value.size(pair[0]);
        let flat = moved.reshape(sizes![moved.builder; moved.sizes_of(0..others.len() as i64), size * size]);
        let labels = others.iter().map(|&axis| self.labels[axis as usize]).chain([label]).collect();
        Self { value: flat.gather(size.range() * (size + 1), others.len() as i64), labels }.on_diagonals()
    }

    /// Sums over the axes whose labels are not needed.
    fn summed_to(self, needed: &[u8]) -> Self {
        let (labels, dropped): (Vec<u8>, Vec<u8>) =
            self.labels.iter().partition(|label| needed.contains(label));
        if dropped.is_empty() {
            return self;
        }
        let axes = self.value.builder.ints(&self.axes(&dropped));
        Self { value: self.value.node(Op::ReduceSum, &[axes]).with("keepdims", 0).make(), labels }
    }

    /// With its axes in this order, and one of size 1 for each label that it lacks.
    fn arranged(&self, order: &[u8]) -> Value<'b> {
        let lacking = order.iter().positions(|label| !self.labels.contains(label));
        self.value.transpose(self.axes(order)).unsqueeze(lacking.map(|axis| axis as i64))
    }

    fn contracted(self, other: Self, needed: &[u8]) -> Attempt<Self> {
        let left = self.summed_to(&[needed, &other.labels].concat());
        let right = other.summed_to(&[needed, &left.labels].concat());
        let (shared, rows): (Vec<u8>, Vec<u8>) =
            left.labels.iter().partition(|label| right.labels.contains(label));
        let (batch, inner): (Vec<u8>, Vec<u8>) = shared.iter().partition(|label| needed.contains(label));
        let columns = right.labels.iter().copied().filter(|label| !shared.contains(label)).collect_vec();
        let labels = [&batch[..], &rows, &columns].concat();
        if inner.is_empty() {
            return Ok(Self { value: left.arranged(&labels) * right.arranged(&labels), labels });
        }
        let builder = left.value.builder;
        // A summed axis may have size 1 on one side, and MatMul would not stretch that.
        let pairs = left.axes(&inner).into_iter().zip(right.axes(&inner));
        if !pairs
            .into_iter()
            .all(|(a, b)| builder.proves(left.value.formula(a).equals(right.value.formula(b))))
        {
            let all = [&labels[..], &inner].concat();
            let product = Self { value: left.arranged(&all) * right.arranged(&all), labels: all };
            return Ok(product.summed_to(&labels));
        }
        let matrices = |side: &Self, first: &[u8], second: &[u8]| {
            let arranged = side.arranged(&[&batch[..], first, second].concat());
            if first.len() == 1 && second.len() == 1 {
                return arranged;
            }
            let [first, second] = [first, second].map(|labels| side.value.size_over(side.axes(labels)));
            arranged.reshape(sizes![builder; arranged.sizes_of(0..batch.len() as i64), first, second])
        };
        let mut value = matrices(&left, &rows, &inner).matmul(matrices(&right, &inner, &columns));
        if rows.len() != 1 || columns.len() != 1 {
            let [rows, columns] = [(&left, &rows), (&right, &columns)]
                .map(|(side, labels)| side.value.sizes_of(side.axes(labels)));
            value = value.reshape(sizes![builder; value.sizes_of(0..batch.len() as i64), rows, columns]);
        }
        Ok(Self { value, labels })
    }
}
