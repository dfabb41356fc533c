//! Computes lists of sizes anew from their formulas, with as few nodes as it finds.
//!
//! A formula is taken from the earliest tensor that has it as a size. Failing that, it is one step
//! away from such a size, or is computed as the model did. Each is made once.

pub mod emit;

use super::{
    editor::{GraphKey, NodeKey, ValueKey},
    pass::Pass,
};
use crate::{
    base::{limits::MAX_RANK, scoped::Scoped},
    infer::ValueId,
    ops::{Op, Traits},
    symbolic::Size,
    tensor::{DType, Shape},
};
use itertools::Itertools;

/// Deeper arithmetic stays as it is.
const MAX_DEPTH: usize = 48;
/// How many of the sizes available are tried as operands for one that is not.
const MAX_OPERANDS: usize = 24;

/// An int64 scalar or list.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sizes {
    elements: Shape,
    is_scalar: bool,
}

impl Sizes {
    /// The sizes in a value that a node computes, if each element has a formula.
    pub fn of(pass: &Pass, value: ValueKey) -> Option<Self> {
        let (editor, node) = (&pass.editor, pass.editor.producer(value)?);
        let is_plain = editor[node].bodies.is_empty() && editor[node].outputs.len() == 1;
        Self::listed(pass, value).filter(|_| is_plain && pass.may_change(node) && !editor.is_stored(value))
    }

    fn listed(pass: &Pass, value: ValueKey) -> Option<Self> {
        let tensor = pass.editor.tensor(value).filter(|tensor| tensor.dtype == Some(DType::Int64))?;
        let rank = tensor.rank().filter(|&rank| rank < 2)?;
        tensor.small_count().filter(|&count| count <= 2 * MAX_RANK)?;
        Some(Self { elements: pass.sizes(value)?, is_scalar: rank == 0 })
    }

    fn one(size: Size, is_scalar: bool) -> Self {
        Self { elements: [size].into_iter().collect(), is_scalar }
    }
}

/// Emits the nodes that compute sizes, from the tensors and sizes that are available at some point of a graph.
#[derive(Default)]
pub struct SizeBuilder {
    made: Scoped<Sizes, ValueKey>,
    axes: Scoped<Size, (ValueKey, usize)>,
    shapes: Scoped<Shape, ValueKey>,
    /// The first value of the original that is this one size.
    holders: Scoped<Size, ValueKey>,
    /// The sizes that are being made, innermost last.
    wanted: Vec<Size>,
    depth: usize,
}

impl SizeBuilder {
    /// Runs `inside` on a subgraph, whose values are not available afterwards.
    pub fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let marks = [self.made.mark(), self.axes.mark(), self.shapes.mark(), self.holders.mark()];
        inside(self);
        self.made.forget_since(marks[0]);
        self.axes.forget_since(marks[1]);
        self.shapes.forget_since(marks[2]);
        self.holders.forget_since(marks[3]);
    }

    /// Lets sizes be taken from the shape of this tensor.
    pub fn offer(&mut self, pass: &Pass, tensor: ValueKey) {
        let Some(shape) = pass.shape(tensor).filter(|shape| shape.iter().any(|size| size.as_int().is_none()))
        else {
            return;
        };
        for (axis, &size) in shape.iter().enumerate().filter(|(_, size)| size.as_int().is_none()) {
            self.axes.or_insert(size, (tensor, axis));
        }
        self.shapes.or_insert(shape, tensor);
    }

    /// Notes how the original computes a size.
    pub fn learn(&mut self, value: ValueKey, sizes: &Sizes) {
        if let [size] = sizes.elements[..] {
            self.holders.or_insert(size, value);
        }
    }

    /// A value with the elements of `value`, which has these sizes.
    pub fn rebuild(&mut self, pass: &mut Pass, graph: GraphKey, value: ValueKey, sizes: Sizes) -> ValueKey {
        let made = self.make(pass, graph, &sizes).unwrap_or_else(|| self.copy(pass, graph, value));
        self.made.or_insert(sizes, made)
    }

    fn make(&mut self, pass: &mut Pass, graph: GraphKey, sizes: &Sizes) -> Option<ValueKey> {
        if let Some(made) = self.made.get(sizes) {
            return Some(made);
        }
        let whole = self.shapes.get(&sizes.elements).filter(|_| !sizes.is_scalar);
        let made = match (&sizes.elements[..], whole) {
            (&[Size::Int(number)], _) if sizes.is_scalar => emit::scalar(&mut pass.editor, graph, number),
            (all, _) if all.iter().all(|size| size.as_int().is_some()) => {
                pass.editor.ints(graph, &all.iter().filter_map(|size| size.as_int()).collect_vec())
            }
            (_, Some(tensor)) => pass.editor.add(graph, Op::Shape, &[tensor]),
            (&[size], _) if self.wanted.contains(&size) || self.wanted.len() > MAX_DEPTH => return None,
            (&[size], _) => {
                self.wanted.push(size);
                let made = self.single(pass, graph, size, sizes.is_scalar);
                self.wanted.pop();
                made?
            }
            (all, _) => {
                let runs = all.chunk_by(|a, b| a.as_int().and(b.as_int()).is_some());
                let part =
                    |run: &[Size]| self.make(pass, graph, &Sizes { elements: run.into(), is_scalar: false });
                let parts: Vec<_> = runs.map(part).collect::<Option<_>>()?;
                emit::joined(&mut pass.editor, graph, &parts)
            }
        };
        Some(self.made.or_insert(sizes.clone(), made))
    }

    fn single(&mut self, pass: &mut Pass, graph: GraphKey, size: Size, is_scalar: bool) -> Option<ValueKey> {
        if let Some(other) = self.made.get(&Sizes::one(size, !is_scalar)) {
            return Some(emit::with_rank(&mut pass.editor, graph, other, is_scalar));
        }
        if let Some((tensor, axis)) = self.axes.get(&size) {
            return self.axis(pass, graph, tensor, axis as i64, is_scalar);
        }
        if let Some((op, operands)) = self.step(size) {
            let operands = self.singles(pass, graph, &operands, is_scalar)?;
            return Some(pass.editor.add(graph, op, &operands));
        }
        let holder = self.holders.get(&size)?;
        let node = pass.editor.producer(holder)?;
        if let Some(operands) =
            single_operands(pass, node).and_then(|x| self.singles(pass, graph, &x, is_scalar))
        {
            return Some(pass.editor.add_like(graph, node, &operands));
        }
        let (copy, was_scalar) = (self.copy(pass, graph, holder), Sizes::listed(pass, holder)?.is_scalar);
        let copy = self.made.or_insert(Sizes::one(size, was_scalar), copy);
        Some(if was_scalar == is_scalar {
            copy
        } else {
            emit::with_rank(&mut pass.editor, graph, copy, is_scalar)
        })
    }

    fn singles(
        &mut self,
        pass: &mut Pass,
        graph: GraphKey,
        sizes: &[Size],
        is_scalar: bool,
    ) -> Option<Vec<ValueKey>> {
        sizes.iter().map(|&size| self.make(pass, graph, &Sizes::one(size, is_scalar))).collect()
    }

    fn axis(
        &mut self,
        pass: &mut Pass,
        graph: GraphKey,
        tensor: ValueKey,
        axis: i64,
        is_scalar: bool,
    ) -> Option<ValueKey> {
        if !is_scalar && emit::reads_one_axis(&pass.editor, graph) {
            return Some(emit::axis_size(&mut pass.editor, graph, tensor, axis));
        }
        let whole = Sizes { elements: pass.shape(tensor)?, is_scalar: false };
        let shape = self.made.get(&whole).unwrap_or_else(|| pass.editor.add(graph, Op::Shape, &[tensor]));
        let shape = self.made.or_insert(whole, shape);
        let index = self.make(pass, graph, &Sizes::one(axis.into(), is_scalar))?;
        Some(pass.editor.add(graph, Op::Gather, &[shape, index]))
    }

    /// One operator that gives a size from one available, and a number or another one available.
    fn step(&self, size: Size) -> Option<(Op, [Size; 2])> {
        let is_available = |other: &Size| other.as_int().is_some() || self.axes.get(other).is_some();
        let from = |&own: &Size| {
            let with = |op, other: Option<Size>| other.filter(is_available).map(|other| (op, [own, other]));
            // A divisor that is a size may be 0.
            let divisor = || own.exact_div(size).filter(|divisor| divisor.as_int().is_some());
            with(Op::Add, Some(size - own))
                .or_else(|| with(Op::Mul, size.exact_div(own)))
                .or_else(|| with(Op::Sub, Some(own - size)))
                .or_else(|| with(Op::Div, divisor()))
        };
        self.axes.keys().take(MAX_OPERANDS).find_map(from)
    }

    /// The node that makes a value once more, on operands that are rebuilt.
    fn copy(&mut self, pass: &mut Pass, graph: GraphKey, value: ValueKey) -> ValueKey {
        let node = pass.editor.producer(value).filter(|_| self.depth < MAX_DEPTH);
        let operands = node.and_then(|node| pass.editor.inputs(node).into_iter().collect::<Option<Vec<_>>>());
        let Some((node, mut operands)) = node.zip(operands) else { return value };
        self.depth += 1;
        for operand in &mut operands {
            if let Some(sizes) = Sizes::of(pass, *operand) {
                *operand = self.rebuild(pass, graph, *operand, sizes);
            }
        }
        self.depth -= 1;
        pass.editor.add_like(graph, node, &operands)
    }
}

/// The operands of an elementwise node on single sizes. It does the same to scalars and to lists of one.
fn single_operands(pass: &Pass, node: NodeKey) -> Option<Vec<Size>> {
    let visit = &pass.editor.inference[pass.editor[node].visit?];
    let single = |input: &Option<ValueId>| {
        let tensor =
            pass.editor.inference[(*input)?].ty.as_tensor().filter(|x| x.dtype == Some(DType::Int64))?;
        Some(tensor.sole_element()?.size())
            .filter(|size| size.is_known())
            .map(|size| pass.facts.simplify(size))
    };
    let takes_lists = pass.editor.is(node, Traits::ELEMENTWISE) && !pass.editor.is(node, Op::Clip);
    visit.inputs.iter().map(single).collect::<Option<_>>().filter(|_| takes_lists)
}
