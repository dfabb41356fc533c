//! Reading a node's inputs: their shapes, and their elements where those are sizes.

use super::node::{Checked, Node, fail, unknown};
use crate::{
    base::limits::MAX_RANK,
    diagnostic::Code,
    symbolic::Size,
    tensor::{Element, Shape, Tensor, Type, View},
};
use smallvec::SmallVec;
use std::borrow::Cow;

static UNKNOWN: Tensor = Tensor::UNKNOWN;

pub type Ints = SmallVec<[i64; 4]>;
pub type Axes = SmallVec<[usize; 4]>;

impl<'a> Node<'a> {
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    #[inline]
    pub fn has(&self, input: usize) -> bool {
        self.inputs.get(input).is_some_and(Option::is_some)
    }

    /// The type of an input. An input that is left out is unknown.
    #[inline]
    pub fn ty(&self, input: usize) -> &'a Type {
        self.inputs.get(input).copied().flatten().map_or(&Type::Unknown, |operand| operand.ty)
    }

    #[inline]
    pub fn tensor(&self, input: usize) -> &'a Tensor {
        self.ty(input).as_tensor().unwrap_or(&UNKNOWN)
    }

    pub fn tensors(&self) -> impl Iterator<Item = &'a Tensor> + Clone {
        (0..self.input_count()).map(|input| self.tensor(input))
    }

    /// Whether an input's elements depend on the data that is fed.
    pub fn is_data(&self, input: usize) -> bool {
        self.inputs.get(input).copied().flatten().is_some_and(|operand| operand.from_data)
    }

    /// The shape of an input. The rule gives up if the rank is unknown.
    pub fn shape(&self, input: usize) -> Checked<&'a [Size]> {
        self.ty(input).shape().map_or(unknown("an input has an unknown rank"), Ok)
    }

    pub fn view(&self, input: usize) -> Checked<View<'a>> {
        View::of(self.tensor(input)).map_or(unknown("an input has an unknown rank"), Ok)
    }

    /// The shape of an input that needs at least `rank` axes.
    pub fn shape_from(&self, input: usize, rank: usize) -> Checked<&'a [Size]> {
        let shape = self.shape(input)?;
        let message = || format!("needs at least {rank} axes in input {input}, but gets {}", shape.len());
        self.require((shape.len() >= rank).into(), Code::RankMismatch, message)?;
        Ok(shape)
    }

    /// The shape of an input that needs exactly `rank` axes. An unknown rank gives unknown sizes.
    pub fn shape_of(&self, input: usize, rank: usize) -> Checked<Shape> {
        match self.ty(input).shape() {
            Some(shape) if shape.len() == rank => Ok(shape.into()),
            Some(shape) => fail(
                Code::RankMismatch,
                format!("needs rank {rank} for input {input}, but gets {}", shape.len()),
            ),
            None => {
                self.leave_unchecked();
                Ok(Shape::from_elem(Size::Unknown, rank))
            }
        }
    }

    /// [`Self::shape_of`] as an array, for destructuring: `let [rows, columns] = node.dims(0)?`.
    pub fn dims<const RANK: usize>(&self, input: usize) -> Checked<[Size; RANK]> {
        let shape = self.shape_of(input, RANK)?;
        Ok(std::array::from_fn(|axis| shape[axis]))
    }

    /// Requires an input to have this shape, if present. `what` names it in the message.
    pub fn expect(&self, input: usize, shape: &[Size], what: &str) -> Checked<()> {
        let Some(actual) = self.ty(input).shape() else {
            self.trace.borrow_mut().unchecked |= self.has(input);
            return Ok(());
        };
        let message = || {
            format!("needs {} for {what}, but gets {}", super::node::show(shape), super::node::show(actual))
        };
        self.require((actual.len() == shape.len()).into(), Code::RankMismatch, message)?;
        actual
            .iter()
            .zip(shape)
            .try_for_each(|(a, &b)| self.require(a.equals(b), Code::ShapeMismatch, message))
    }

    /// Records that the rule used an input's elements, and whether they were known.
    pub fn note_read(&self, input: usize, known: bool) {
        let mut trace = self.trace.borrow_mut();
        trace.read.push(input);
        if !known {
            trace.missed.get_or_insert(input);
        }
    }

    /// The elements of a small input, known or not. Gives up if even their number is unknown.
    pub fn elements(&self, input: usize) -> Checked<Cow<'a, [Element]>> {
        let elements = self.tensor(input).elements_or_unknown();
        self.note_read(input, elements.as_ref().is_some_and(|all| !all.contains(&Element::UNKNOWN)));
        elements.map_or(unknown("the length of a list of sizes or axes is not fixed"), Ok)
    }

    /// The integers of an input that lists sizes or axes. Some may be unknown.
    pub fn sizes(&self, input: usize) -> Checked<Shape> {
        if let Some(rank @ 2..) = self.tensor(input).rank() {
            return fail(Code::RankMismatch, format!("needs a list as input {input}, but gets rank {rank}"));
        }
        self.sizes_of_any_rank(input)
    }

    /// [`Self::sizes`] for operands that ONNX Runtime also accepts with a rank above 1.
    pub fn sizes_of_any_rank(&self, input: usize) -> Checked<Shape> {
        if let Some(rank @ 2..) = self.tensor(input).rank() {
            let message = format!(
                "needs a list as input {input}, but gets rank {rank}, which only ONNX Runtime reads as one"
            );
            self.warn(Code::RuntimesDiffer, message);
        }
        let elements = self.elements(input)?;
        Ok(elements.iter().map(|element| self.simplify(element.size())).collect())
    }

    /// [`Self::sizes`] for a list that becomes a shape. Each size must not be negative.
    pub fn target_shape(&self, input: usize) -> Checked<Shape> {
        self.as_target(self.sizes(input)?)
    }

    /// Checks sizes that become a shape: none may be negative.
    pub fn as_target(&self, shape: Shape) -> Checked<Shape> {
        if shape.len() > MAX_RANK {
            return unknown("the rank is past the limit");
        }
        for size in &shape {
            self.require(size.at_least(0), Code::BadValue, || format!("cannot make an axis of size {size}"))?;
        }
        Ok(shape)
    }

    /// The integers of an input, unless one of them is not a constant.
    pub fn constants(&self, input: usize) -> Checked<Option<Ints>> {
        let constants: Option<Ints> = self.sizes(input)?.iter().map(|size| size.as_int()).collect();
        self.note_read(input, constants.is_some());
        Ok(constants)
    }

    /// The element of an input that must have exactly one. It may be unknown.
    pub fn scalar(&self, input: usize) -> Checked<Element> {
        self.require_one_element(input)?;
        let element = self.tensor(input).sole_element().unwrap_or(Element::UNKNOWN);
        self.note_read(input, element != Element::UNKNOWN);
        Ok(element)
    }

    pub fn require_one_element(&self, input: usize) -> Checked<()> {
        let tensor = self.tensor(input);
        let message = || format!("needs one element in input {input}, but gets {tensor}");
        self.require(tensor.count().equals(1), Code::ShapeMismatch, message)
    }

    /// A list that is the attribute `name` in older opsets and an input in newer ones.
    pub fn listed(&self, name: &str, input: usize) -> Checked<Option<Shape>> {
        match self.ints(name)? {
            _ if self.has(input) => self.sizes(input).map(Some),
            ints => Ok(ints.map(|ints| ints.iter().copied().map(Size::Int).collect())),
        }
    }

    /// An axis counted from the front. A negative one counts from the end.
    pub fn axis(&self, axis: i64, rank: usize) -> Checked<usize> {
        let from_front = if axis < 0 { rank.checked_add_signed(axis as isize) } else { axis.try_into().ok() };
        match from_front {
            Some(axis) if axis < rank => Ok(axis),
            _ => fail(Code::BadAxis, format!("has axis {axis}, which is out of range for rank {rank}")),
        }
    }

    /// [`Self::axis`] for a list, in which none may be repeated.
    pub fn axes(&self, axes: &[i64], rank: usize) -> Checked<Axes> {
        let mut resolved = Axes::new();
        for &axis in axes {
            let axis = self.axis(axis, rank)?;
            if resolved.contains(&axis) {
                return fail(Code::BadAxis, format!("lists axis {axis} twice"));
            }
            resolved.push(axis);
        }
        Ok(resolved)
    }
}

/// The numbers in a list, unless one of them is a formula or unknown.
pub fn as_constants(sizes: &[Size]) -> Option<Ints> {
    sizes.iter().map(|size| size.as_int()).collect()
}
