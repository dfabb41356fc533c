//! Applies a user's rule to one node, through the same context as a built-in rule.

use super::{AttributeUse, AxisPattern, CustomRule, DTypePattern, Formula, Pattern};
use crate::{
    ops::prelude::*,
    symbolic::Symbol,
    tensor::{Optional, Sequence},
};
use foldhash::HashMap;

impl CustomRule {
    pub fn apply(&self, node: &Node) -> Outputs {
        node.trust(format!("`{}` behaves as its rule at {} says", self.operator, self.place));
        self.check_counts(node)?;
        let mut bound = Bound::new(node, self)?;
        for (at, input) in self.inputs.iter().enumerate().filter(|&(at, _)| node.has(at)) {
            bound.take(&input.value, node.ty(at), at)?;
        }
        // A formula in one input may use the names of a later one.
        for &(formula, actual, input) in &bound.pending {
            bound.same(bound.size(formula), actual, input)?;
        }
        for required in &self.requires {
            let cond = required.value.substitute(&|symbol| Some(bound.value(symbol)));
            node.require(cond, Code::ShapeMismatch, || {
                format!("needs {}{}", required.text, bound.values_in(required.value))
            })?;
        }
        for &(symbol, most) in &self.data_sizes {
            bound.sizes.insert(symbol, node.data_size(0, bound.size(most)));
        }
        node.performs(|| bound.size(self.macs));
        self.outputs.iter().take(node.output_count()).map(|output| bound.make(output, true)).collect()
    }

    fn check_counts(&self, node: &Node) -> Checked<()> {
        if let Some(input) = (0..self.required_inputs).find(|&input| !node.has(input)) {
            return fail(Code::BadArity, format!("lacks input {input}, which its rule needs"));
        }
        let inputs = ("inputs", node.input_count(), self.inputs.len());
        for (what, count, listed) in [inputs, ("outputs", node.output_count(), self.outputs.len())] {
            if count > listed {
                return fail(Code::BadArity, format!("has {count} {what}, but its rule lists {listed}"));
            }
        }
        Ok(())
    }
}

impl AttributeUse {
    fn read(&self, node: &Node) -> Checked<i64> {
        let Self { name, default, .. } = self;
        if let (None, Some(default)) = (node.attribute(name), default) {
            return Ok(*default);
        }
        let Some(index) = self.index else { return node.needs(name, Node::int) };
        let list = node.needs(name, Node::ints)?;
        let short = || fail(Code::BadAttribute, format!("has no item {index} in the attribute `{name}`"));
        list.get(index).copied().map_or_else(short, Ok)
    }
}

/// What a rule's names stand for at one node. A name that is missing here is unknown.
struct Bound<'a> {
    node: &'a Node<'a>,
    rule: &'a CustomRule,
    sizes: HashMap<Symbol, Size>,
    runs: HashMap<Symbol, Shape>,
    dtypes: HashMap<&'a str, DType>,
    /// A formula, the size that it must equal, and the input that has it.
    pending: Vec<(Size, Size, usize)>,
}

impl<'a> Bound<'a> {
    fn new(node: &'a Node<'a>, rule: &'a CustomRule) -> Checked<Self> {
        let read = |attribute: &AttributeUse| Ok((attribute.symbol, Size::Int(attribute.read(node)?)));
        let sizes: HashMap<_, _> = rule.attributes.iter().map(read).collect::<Checked<_>>()?;
        let attribute = |symbol| sizes.get(&symbol).copied();
        for formula in &rule.formulas {
            let has_value = match formula.value {
                Formula::Size(size) => size.substitute(&attribute).is_known(),
                Formula::Cond(cond) => cond.substitute(&attribute) != Cond::Unknown,
            };
            node.require(has_value.into(), Code::BadAttribute, || {
                format!("has attributes with which `{}` divides by 0 or overflows", formula.text)
            })?;
        }
        Ok(Self {
            node,
            rule,
            sizes,
            runs: HashMap::default(),
            dtypes: HashMap::default(),
            pending: Vec::new(),
        })
    }

    fn value(&self, symbol: Symbol) -> Size {
        let product = || self.runs.get(&symbol).map(|run| run.iter().product());
        self.sizes.get(&symbol).copied().or_else(product).unwrap_or(Size::Unknown)
    }

    fn size(&self, formula: Size) -> Size {
        formula.substitute(&|symbol| Some(self.value(symbol)))
    }

    fn values_in(&self, cond: Cond) -> String {
        let values = cond.symbols().into_iter().map(|symbol| format!("{symbol} = {}", self.value(symbol)));
        format!(", but gets {}", values.collect::<Vec<_>>().join(", "))
    }

    fn mismatch(&self, input: usize) -> String {
        format!("needs {} as input {input}, but gets {}", self.rule.inputs[input].text, self.node.ty(input))
    }

    fn same(&self, wanted: Size, actual: Size, input: usize) -> Checked<Size> {
        let message = || format!("{}: {actual} is not {wanted}", self.mismatch(input));
        self.node.require(wanted.equals(actual), Code::ShapeMismatch, message)?;
        Ok(wanted.or_plainer(actual))
    }

    /// Matches an input's type, or a part of it.
    fn take(&mut self, pattern: &'a Pattern, ty: &Type, input: usize) -> Checked<()> {
        match (pattern, ty) {
            (Pattern::Any, _) => {}
            (_, Type::Unknown) => self.node.leave_unchecked(),
            (Pattern::Tensor(dtype, axes), Type::Tensor(tensor)) => {
                self.take_dtype(dtype, tensor.dtype, input)?;
                match &tensor.shape {
                    Some(shape) => self.take_shape(axes, shape, input)?,
                    None => self.node.leave_unchecked(),
                }
            }
            (Pattern::Sequence(item), Type::Sequence(sequence)) => {
                self.take(item, &sequence.element, input)?
            }
            (Pattern::Optional(item), Type::Optional(optional)) => {
                self.take(item, &optional.element, input)?
            }
            (Pattern::Map(keys, values), Type::Map(key, value)) => {
                self.take_dtype(keys, *key, input)?;
                self.take(values, value, input)?;
            }
            _ => return fail(Code::DtypeMismatch, self.mismatch(input)),
        }
        Ok(())
    }

    fn take_dtype(&mut self, pattern: &'a DTypePattern, actual: Option<DType>, input: usize) -> Checked<()> {
        match (pattern, self.dtype(pattern)?, actual) {
            (DTypePattern::Any, ..) => {}
            (_, _, None) => self.node.leave_unchecked(),
            (DTypePattern::Variable(name), None, Some(actual)) => drop(self.dtypes.insert(name, actual)),
            (_, Some(wanted), Some(actual)) if wanted != actual => {
                return fail(
                    Code::DtypeMismatch,
                    format!("{}: {actual} is not {wanted}", self.mismatch(input)),
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn take_shape(&mut self, axes: &[AxisPattern], mut shape: &[Size], input: usize) -> Checked<()> {
        let single = axes.iter().filter(|axis| !matches!(axis, AxisPattern::Many(_))).count();
        let Some(spare) = shape.len().checked_sub(single).filter(|&spare| spare == 0 || single < axes.len())
        else {
            return fail(Code::RankMismatch, self.mismatch(input));
        };
        for &axis in axes {
            let taken;
            (taken, shape) = shape.split_at(if let AxisPattern::Many(_) = axis { spare } else { 1 });
            match axis {
                AxisPattern::Any => {}
                AxisPattern::Formula(formula) => self.pending.push((formula, taken[0], input)),
                AxisPattern::Name(name) => {
                    let size = self
                        .sizes
                        .get(&name)
                        .map_or(Ok(taken[0]), |&size| self.same(size, taken[0], input))?;
                    self.sizes.insert(name, size);
                }
                AxisPattern::Many(name) => {
                    let run = match self.runs.get(&name) {
                        Some(run) => self.node.same_shape(run, taken, &format!("axes for `{name}`"))?,
                        None => taken.into(),
                    };
                    self.runs.insert(name, run);
                }
            }
        }
        Ok(())
    }

    fn dtype(&self, pattern: &DTypePattern) -> Checked<Option<DType>> {
        Ok(match pattern {
            DTypePattern::Any => None,
            DTypePattern::Fixed(dtype) => Some(*dtype),
            DTypePattern::Variable(name) => self.dtypes.get(name.as_str()).copied(),
            DTypePattern::Attribute(name) => match self.value(*name).as_int().and_then(DType::from_code) {
                None => {
                    return fail(
                        Code::BadAttribute,
                        format!("has {name} = {}, which is no dtype", self.value(*name)),
                    );
                }
                dtype => dtype,
            },
        })
    }

    /// An output's type. `whole` is false for the items of a container.
    fn make(&self, pattern: &Pattern, whole: bool) -> Checked<Type> {
        Ok(match pattern {
            Pattern::Any => Type::Unknown,
            Pattern::Tensor(dtype, axes) => {
                Tensor { shape: self.shape(axes, whole)?, ..Tensor::unranked() }.of(self.dtype(dtype)?).into()
            }
            Pattern::Sequence(item) => {
                Sequence { length: Size::Unknown, element: self.make(item, false)?, items: None }.into()
            }
            Pattern::Optional(item) => Optional { element: self.make(item, false)?, present: None }.into(),
            Pattern::Map(key, value) => Type::Map(self.dtype(key)?, self.make(value, false)?.into()),
        })
    }

    fn shape(&self, axes: &[AxisPattern], whole: bool) -> Checked<Option<Shape>> {
        let is_data = |name| self.rule.data_sizes.iter().any(|&(symbol, _)| symbol == name);
        let mut shape = Shape::new();
        for &axis in axes {
            match axis {
                AxisPattern::Any => shape.push(Size::Unknown),
                // It may differ from item to item, so no one symbol stands for it.
                AxisPattern::Name(name) if !whole && is_data(name) => shape.push(Size::Unknown),
                AxisPattern::Name(name) => shape.push(self.value(name)),
                AxisPattern::Many(name) => match self.runs.get(&name) {
                    Some(run) => shape.extend_from_slice(run),
                    None => return Ok(None),
                },
                AxisPattern::Formula(formula) => {
                    let size = self.size(formula);
                    let message = || format!("cannot make an axis of size {size}");
                    self.node.require(size.at_least(0), Code::BadValue, message)?;
                    shape.push(size);
                }
            }
        }
        Ok(Some(shape))
    }
}
