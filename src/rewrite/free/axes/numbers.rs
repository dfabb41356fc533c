//! Finds numbers that are a formula of an old size: a mean's divisor, a count of trips, a length.

use super::{
    Tracker,
    ambiguity::{Ambiguity, NO_FORMULA, NO_OPERAND},
    counts::{Count, Source},
    formulas::{Fit, Formula, Kind, best_fit},
};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Extent, cannot_free},
    },
    tensor::{DType, Element, Tensor},
};
use itertools::Itertools;

/// A longer list of different numbers is a weight.
pub(super) const MAX_LISTED: usize = 8;

/// The attributes that are numbers to compute with or to count by, and what a message calls each.
const ATTRIBUTES: [(Op, &str, &str); 10] = [
    (Op::Gemm, "alpha", "factor"),
    (Op::FusedGemm, "alpha", "factor"),
    (Op::FusedMatMul, "alpha", "factor"),
    (Op::ConstantOfShape, "value", "value"),
    (Op::Pad, "value", "value"),
    (Op::TopK, "k", "count"),
    (Op::Clip, "min", "bound"),
    (Op::Clip, "max", "bound"),
    (Op::RoiAlign, "spatial_scale", "scale"),
    (Op::MaxRoiPool, "spatial_scale", "scale"),
];

/// These take sizes, positions or axes, which other checks look at.
const CHECKED_ELSEWHERE: [Op; 20] = [
    Op::Reshape,
    Op::Squeeze,
    Op::Unsqueeze,
    Op::ConstantOfShape,
    Op::Resize,
    Op::Upsample,
    Op::Slice,
    Op::Split,
    Op::Concat,
    Op::Pad,
    Op::Gather,
    Op::GatherND,
    Op::GatherElements,
    Op::Scatter,
    Op::ScatterND,
    Op::ScatterElements,
    Op::CumSum,
    Op::CumProd,
    Op::CastLike,
    Op::Other,
];

/// A constant operand, and the formula of each of its elements that has one.
struct Fitted {
    at: usize,
    value: ValueKey,
    dtype: DType,
    elements: Vec<(f64, Option<Fit>)>,
}

impl Tracker<'_, '_> {
    pub(super) fn check_numbers(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let editor = &self.rewriter.editor;
        let is_constant = |value: ValueKey| !self.depends_on_inputs(value);
        // Arithmetic on constants alone is looked at where its result is used.
        if operands.iter().flatten().all(|&x| is_constant(x))
            && !editor.is(node, [Op::Range, Op::Tile, Op::Loop])
        {
            return Ok(());
        }
        let constants = operands.iter().enumerate().filter_map(|(at, x)| Some((at, (*x)?)));
        let constants =
            constants.filter(|&(at, x)| is_constant(x) && self.takes_number(node, at, x)).collect_vec();
        if constants.is_empty() {
            return Ok(());
        }
        let counts = self.counts(operands);
        let (mut found, mut fitted) = (Vec::new(), Vec::new());
        for (at, value) in constants {
            if let Some(own) = self.fit_operand(node, at, value, &counts) {
                found.extend(self.ambiguities(&own));
                fitted.push(own);
            } else {
                let parts = self
                    .ingredients(value)
                    .into_iter()
                    .filter_map(|x| self.fit_operand(node, at, x, &counts));
                found.extend(parts.flat_map(|part| self.ambiguities(&part)).map(|x| x.hindered(NO_FORMULA)));
            }
        }
        if self.should_follow(node, &found)? {
            for operand in fitted {
                self.follow_operand(node, &operand)
                    .ok_or_else(|| cannot_free("has a constant that cannot be rebuilt"))?;
            }
        }
        Ok(())
    }

    pub(super) fn check_attributes(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let op = self.rewriter.editor.op(node);
        let mut own = ATTRIBUTES.iter().filter(|entry| entry.0 == op);
        own.try_for_each(|&(_, attribute, name)| self.check_attribute(node, operands, attribute, name))
    }

    fn check_attribute(
        &mut self,
        node: NodeKey,
        operands: &Operands,
        attribute: &str,
        name: &str,
    ) -> Attempt {
        let editor = &self.rewriter.editor;
        let (number, dtype) = match editor.attribute(node, attribute) {
            Some(&AttributeValue::Float(number)) => (f64::from(number), DType::Float32),
            Some(&AttributeValue::Int(number)) => (number as f64, DType::Int64),
            Some(AttributeValue::Tensor(stored)) => {
                let tensor = stored.tensor();
                let (Some(&[number]), Some(dtype)) = (numbers_of(&tensor).as_deref(), tensor.dtype) else {
                    return Ok(());
                };
                (number, dtype)
            }
            _ => return Ok(()),
        };
        let Some(fit) = self.fit(node, number, dtype, &self.counts(operands), None) else { return Ok(()) };
        let is_fill = editor.is(node, Op::ConstantOfShape);
        let found = Ambiguity::new(format!("the {name} {}", shown(number)), self.describe_fit(&fit));
        let found = found.hindered(self.hindrance(&fit)).hindered((!is_fill).then_some(NO_OPERAND));
        if self.should_follow(node, &[found])?
            && let Some(shape) = self.rewriter.editor.input(node, 0)
            && let Some(list) = self.element(number, Some(&fit), dtype)
        {
            let scalar = self.rewriter.reshape(list, &[]);
            self.rewriter.editor.replace(node, Op::Expand, &[scalar, shape]);
        }
        Ok(())
    }

    /// Whether an operand is a number to compute with, and not a weight, an axis or a shape.
    fn takes_number(&self, node: NodeKey, at: usize, value: ValueKey) -> bool {
        let editor = &self.rewriter.editor;
        if editor.is(node, Op::Expand) {
            return at == 0;
        }
        let is_element = match editor.op(node) {
            Op::Range => true,
            Op::Scatter | Op::ScatterND | Op::ScatterElements | Op::Pad => at == 2,
            Op::Loop => at >= 2,
            Op::Concat => editor.inputs(node).into_iter().flatten().any(|operand| self.is_fed(operand)),
            Op::RoiAlign | Op::MaxRoiPool => at == 1,
            _ => editor.is(node, Traits::ELEMENTWISE),
        };
        if is_element {
            return true;
        }
        let is_axis = editor[node].operator.operand_for("axes", i64::MAX) == Some(at)
            || (editor.is(node, Op::DFT) && at == 2)
            || (editor.is(node, Op::Loop) && at > 0);
        let is_integer = matches!(self.rewriter.tensor(value).dtype, Some(DType::Int64 | DType::Int32));
        // A layer's scale may be the divisor of a sum before it.
        let is_scale = !is_integer && self.follows_reduction(node);
        (is_integer || is_scale) && !is_axis && !editor.is(node, CHECKED_ELSEWHERE)
    }

    fn fit_operand(&self, node: NodeKey, at: usize, value: ValueKey, counts: &[Count]) -> Option<Fitted> {
        let (dtype, mut numbers) = (self.rewriter.tensor(value).dtype?, self.evaluate(value)?);
        if numbers.iter().all_equal() {
            numbers.truncate(1);
        }
        if numbers.iter().map(|number| number.to_bits()).unique().count() > MAX_LISTED || dtype == DType::Bool
        {
            return None;
        }
        let is_arithmetic = self.rewriter.editor.is(node, Traits::ELEMENTWISE);
        let fit = |(position, &number): (usize, &f64)| {
            let axis = (!is_arithmetic && numbers.len() > 1).then_some(position);
            (number, self.fit(node, number, dtype, counts, axis))
        };
        let elements = numbers.iter().enumerate().map(fit).collect_vec();
        // One fitting element among others is chance in a bias, but not in a list of sizes.
        let fitting = elements.iter().filter(|(_, fit)| fit.is_some()).count();
        let others = elements.iter().filter(|(number, fit)| fit.is_none() && !is_trivial(*number)).count();
        let is_chance = (is_arithmetic || dtype.is_float()) && others >= fitting;
        (fitting > 0 && !is_chance).then_some(Fitted { at, value, dtype, elements })
    }

    fn fit(
        &self,
        node: NodeKey,
        number: f64,
        dtype: DType,
        counts: &[Count],
        axis: Option<usize>,
    ) -> Option<Fit> {
        let is_wanted = |formula: &Formula, count: &Count| match count.source {
            // The variance of two elements is divided by 1.
            Source::Reduced => !is_trivial(number) || self.rewriter.editor.is(node, Op::Div),
            _ if is_trivial(number) || self.is_part_of_activation(node, number) => false,
            Source::Input if formula.kind != Kind::Rare => true,
            _ => !self.is_attention_scale(node, number),
        };
        best_fit(number, dtype, counts, axis, is_wanted)
    }

    fn ambiguities(&self, operand: &Fitted) -> Vec<Ambiguity> {
        let name = self.rewriter.name(operand.value);
        let ambiguity = |(number, fit): &(f64, Option<Fit>)| {
            let fit = fit.as_ref()?;
            let found = Ambiguity::new(format!("the {} of {name}", shown(*number)), self.describe_fit(fit));
            Some(found.hindered(self.hindrance(fit)))
        };
        operand.elements.iter().filter_map(ambiguity).collect()
    }

    fn follow_operand(&mut self, node: NodeKey, operand: &Fitted) -> Option<()> {
        let shape = self.rewriter.tensor(operand.value).shape.as_ref()?;
        let shape: Vec<i64> = shape.iter().map(|size| size.as_int()).collect::<Option<_>>()?;
        let parts =
            operand.elements.iter().map(|(number, fit)| self.element(*number, fit.as_ref(), operand.dtype));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let value = match parts[..] {
            [same] if shape.iter().any(|&size| size != 1) => {
                let shape = self.rewriter.ints(&shape);
                self.rewriter.add(Op::Expand, &[same, shape])
            }
            _ => {
                let list = self.rewriter.add_with(Op::Concat, &parts, "axis", 0);
                self.rewriter.reshape(list, &shape)
            }
        };
        self.rewriter.editor.set_input(node, operand.at, value);
        self.lists.insert(value, Vec::new());
        if !self.rewriter.editor.is(node, Traits::ELEMENTWISE) {
            self.free_results(node, operand);
        }
        Some(())
    }

    /// A followed operand may decide sizes of the results, as a Range's limit does.
    fn free_results(&mut self, node: NodeKey, operand: &Fitted) {
        let fits = operand.elements.iter().filter_map(|(number, fit)| Some((*number as i64, fit.as_ref()?)));
        let sizes = fits.flat_map(|(number, fit)| [number, fit.count.size]).collect_vec();
        for result in self.rewriter.editor[node].outputs.clone().into_iter().flatten() {
            for axis in (0..self.rank(result)).map(|axis| (result, axis)) {
                if self.factors(axis).is_none()
                    && self.size(axis).as_int().is_some_and(|x| sizes.contains(&x))
                {
                    self.mark_moving(axis);
                }
            }
        }
    }

    /// A list of one element: the formula, or else the number.
    fn element(&mut self, number: f64, fit: Option<&Fit>, dtype: DType) -> Option<ValueKey> {
        if dtype.is_float() {
            return match fit {
                Some(fit) => self.float(fit, dtype),
                None => self.rewriter.float(number, dtype),
            };
        }
        let extent = fit.map_or(Extent::fixed(number as i64), |fit| self.integer(fit));
        let list = self.rewriter.list(&[extent]);
        Some(self.rewriter.cast(list, dtype))
    }
}

fn is_trivial(number: f64) -> bool {
    number == 0.0 || number.abs() == 1.0
}

pub(super) fn numbers_of(tensor: &Tensor) -> Option<Vec<f64>> {
    let number = |element: &Element| match *element {
        Element::Float(number) => Some(number),
        Element::Int(size) => Some(size.as_int()? as f64),
        Element::Ratio(ratio) => Some(ratio.numerator.as_int()? as f64 / ratio.denominator.as_int()? as f64),
    };
    tensor.elements()?.iter().map(number).collect()
}

/// With the digits that a float32 has.
pub(super) fn shown(number: f64) -> String {
    if number.fract() == 0.0 { number.to_string() } else { (number as f32).to_string() }
}
