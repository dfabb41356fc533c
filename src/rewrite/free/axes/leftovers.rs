//! Finds constants for the old size that are no number in arithmetic: results, defaults, and tensors of that length.

use super::{
    TensorAxis, Tracker,
    ambiguity::{Ambiguity, NO_FORMULA},
    counts::Count,
    formulas::{Kind, best_fit},
    numbers::{MAX_LISTED, numbers_of, shown},
};
use crate::{
    ops::{Op, Traits, batching::from_front},
    rewrite::{
        editor::{GraphKey, NodeKey, Operands, ValueKey},
        free::rewriter::Attempt,
    },
    symbolic::Size,
    tensor::DType,
};
use itertools::Itertools;

/// A shorter axis of a stored tensor is taken for channels or coordinates.
const MIN_LENGTH: i64 = 5;
/// A sequence is padded to a multiple of this, if to a fixed length.
const ROUND_LENGTH: i64 = 8;

impl Tracker<'_, '_> {
    /// A graph may give the size itself, or a mask of that length. `owner` is the node that has the graph.
    pub(super) fn check_results(&mut self, graph: GraphKey, owner: Option<NodeKey>) {
        for port in self.rewriter.editor[graph].outputs.clone() {
            let result = self.rewriter.editor.current(port.value);
            if self.depends_on_inputs(result) {
                continue;
            }
            let counts = &self.input_counts;
            let numbers = self.evaluate(result).unwrap_or_default();
            let mut found = self.sizes_among(result, &numbers, counts);
            found.extend((0..self.rank(result)).filter_map(|axis| self.old_length((result, axis))));
            let editor = &self.rewriter.editor;
            let blamed = editor.producer(result).or(owner).or(editor[graph].nodes.last().copied());
            if let Some(node) = blamed
                && let Err(obstacle) = self.should_follow(node, &found)
            {
                self.rewriter.refuse(node, obstacle);
            }
        }
    }

    pub(super) fn check_stored_operands(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let editor = &self.rewriter.editor;
        let mut found = Vec::new();
        for &operand in operands.iter().flatten() {
            let Some(numbers) = editor.default_of(operand).as_ref().and_then(numbers_of) else { continue };
            found.extend(self.sizes_among(operand, &numbers, &self.counts(operands)));
        }
        let (others, constants): (Vec<ValueKey>, Vec<ValueKey>) =
            operands.iter().flatten().partition(|&&operand| self.depends_on_inputs(operand));
        if let Some(result) = editor.output(node, 0).filter(|_| !others.is_empty()) {
            for constant in constants {
                found.extend(match editor.op(node) {
                    Op::Concat => self.appended(node, constant, result),
                    Op::Compress if self.has_freed_axis(others[0]) => self.old_length((constant, 0)),
                    _ if editor.is(node, Traits::ELEMENTWISE) => self.stretching(constant, &others),
                    _ => None,
                });
            }
        }
        self.should_follow(node, &found).map(drop)
    }

    /// The elements that are an old size, one less, or a ratio of those. A long list of them is a weight.
    fn sizes_among(&self, value: ValueKey, numbers: &[f64], counts: &[Count]) -> Vec<Ambiguity> {
        let dtype = self.rewriter.tensor(value).dtype.unwrap_or(DType::Float32);
        let fit = |&number: &f64| {
            let fit = best_fit(number, dtype, counts, None, |formula, _| formula.kind == Kind::Plain)?;
            let constant = format!("the {} of {}", shown(number), self.rewriter.name(value));
            Some(Ambiguity::new(constant, self.describe_fit(&fit)).hindered(NO_FORMULA))
        };
        let distinct =
            numbers.iter().filter(|number| number.abs() != 1.0).unique_by(|x| x.to_bits()).collect_vec();
        if distinct.len() > MAX_LISTED { Vec::new() } else { distinct.into_iter().filter_map(fit).collect() }
    }

    /// An axis of a constant that is as long as a freed axis of an input.
    fn old_length(&self, (value, axis): TensorAxis) -> Option<Ambiguity> {
        let length = self.size((value, axis)).as_int().filter(|&length| length >= MIN_LENGTH)?;
        let count = self.input_counts.iter().find(|count| count.size == length && count.fixed == 1)?;
        let constant = format!("the length {length} of {}", self.rewriter.name(value));
        Some(Ambiguity::new(constant, self.describe("n", count)).hindered(NO_FORMULA))
    }

    /// A constant that stretches the other operands to an old size.
    fn stretching(&self, constant: ValueKey, others: &[ValueKey]) -> Option<Ambiguity> {
        let rank = self.rank(constant);
        let is_stretched = |other: ValueKey, from_end: usize| {
            self.rank(other).checked_sub(from_end).is_none_or(|axis| self.size((other, axis)) == Size::ONE)
        };
        let mut own = (0..rank).filter(|&axis| others.iter().all(|&other| is_stretched(other, rank - axis)));
        own.find_map(|axis| self.old_length((constant, axis)))
    }

    /// A constant that is joined to a freed axis may be as long as that, or fill it up.
    fn appended(&self, node: NodeKey, constant: ValueKey, result: ValueKey) -> Option<Ambiguity> {
        let axis = from_front(self.rewriter.editor.int(node, "axis")?, self.rank(result))?;
        let (length, total) = (self.size((constant, axis)).as_int()?, self.old_size((result, axis))?);
        let is_fill = self.evaluate(constant).is_none_or(|numbers| numbers.iter().all_equal());
        self.old_length((constant, axis)).or_else(|| {
            let constant = format!("the length {length} of {}", self.rewriter.name(constant));
            let found =
                Ambiguity::new(constant, format!("padding to the length {total}")).hindered(NO_FORMULA);
            (is_fill && length > 1 && total % ROUND_LENGTH == 0).then_some(found)
        })
    }
}
