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
        node.trust(format!("`{}` behaves as its rule at {} says", self.operator, self.location));
        self.check_counts(node)?;
        let mut bindings = Bindings::new(node, self)?;
        for (at, input) in self.inputs.iter().enumerate().filter(|&(at, _)| node.has(at)) {
            bindings.match_type(&input.value, node.ty(at), at)?;
        }
        // A formula in one input may use the names of a later one.
        for &(formula, actual, input) in &bindings.pending {
            bindings.same(bindings.size(formula), actual, input)?;
        }
        for required in &self.requires {
            let cond = required.value.substitute(&|symbol| Some(bindings.value(symbol)));
            node.require(cond, Code::ShapeMismatch, || {
                format!("needs {}{}", required.text, bindings.values_in(required.value))
            })?;
        }
        for &(symbol, most) in &self.data_sizes {
            bindings.sizes.insert(symbol, node.data_size(0, bindings.size(most)));
        }
        node.performs(|| bindings.size(self.macs));
        self.outputs
            .iter()
            .take(node.output_count())
            .map(|output| bindings.output_type(output, true))
            .collect()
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
struct Bindings<'a> {
    node: &'a Node<'a>,
    rule: &'a CustomRule,
    sizes: HashMap<Symbol, Size>,
    /// The axes that each `...` matched.
    axis_lists: HashMap<Symbol, Shape>,
    dtypes: HashMap<&'a str, DType>,
    /// Formulas in input patterns, to be checked once all names are bound: each with the size that it must
    /// equal, and the input that has it.
    pending: Vec<(Size, Size, usize)>,
}

impl<'a> Bindings<'a> {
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
            axis_lists: HashMap::default(),
            dtypes: HashMap::default(),
            pending: Vec::new(),
        })
    }

    fn value(&self, symbol: Symbol) -> Size {
        let product = || self.axis_lists.get(&symbol).map(|axes_list| axes_list.iter().product());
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

    /// Matches an input's type, or a part of it, against a pattern, and binds the pattern's names.
    fn match_type(&mut self, pattern: &'a Pattern, ty: &Type, input: usize) -> Checked<()> {
        match (pattern, ty) {
            (Pattern::Any, _) => {}
            (_, Type::Unknown) => self.node.leave_unchecked(),
            (Pattern::Tensor(dtype, axes), Type::Tensor(tensor)) => {
                self.match_dtype(dtype, tensor.dtype, input)?;
                match &tensor.shape {
                    Some(shape) => self.match_shape(axes, shape, input)?,
                    None => self.node.leave_unchecked(),
                }
            }
            (Pattern::Sequence(item), Type::Sequence(sequence)) => {
                self.match_type(item, &sequence.element, input)?
            }
            (Pattern::Optional(item), Type::Optional(optional)) => {
                self.match_type(item, &optional.element, input)?
            }
            (Pattern::Map(keys, values), Type::Map(key, value)) => {
                self.match_dtype(keys, *key, input)?;
                self.match_type(values, value, input)?;
            }
            _ => return fail(Code::DtypeMismatch, self.mismatch(input)),
        }
        Ok(())
    }

    fn match_dtype(&mut self, pattern: &'a DTypePattern, actual: Option<DType>, input: usize) -> Checked<()> {
        match (pattern, self.dtype(pattern)?, actual) {
            (DTypePattern::Any, ..) => {}
            (_, _, None) => self.node.leave_unchecked(),
            (DTypePattern::Variable(name), None, Some(actual)) => {
                self.dtypes.insert(name, actual);
            }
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

    fn match_shape(&mut self, axes: &[AxisPattern], mut shape: &[Size], input: usize) -> Checked<()> {
        let single = axes.iter().filter(|axis| !matches!(axis, AxisPattern::Many(_))).count();
        let has_ellipsis = single < axes.len();
        if shape.len() < single || (shape.len() > single && !has_ellipsis) {
            return fail(Code::RankMismatch, self.mismatch(input));
        }
        let spare = shape.len() - single;
        for &axis in axes {
            let (taken, rest) = shape.split_at(if let AxisPattern::Many(_) = axis { spare } else { 1 });
            shape = rest;
            match axis {
                AxisPattern::Any => {}
                AxisPattern::Formula(formula) => self.pending.push((formula, taken[0], input)),
                AxisPattern::Name(name) => {
                    let size = match self.sizes.get(&name) {
                        Some(&earlier) => self.same(earlier, taken[0], input)?,
                        None => taken[0],
                    };
                    self.sizes.insert(name, size);
                }
                AxisPattern::Many(name) => {
                    let axes_list = match self.axis_lists.get(&name) {
                        Some(axes_list) => {
                            self.node.same_shape(axes_list, taken, &format!("axes for `{name}`"))?
                        }
                        None => taken.into(),
                    };
                    self.axis_lists.insert(name, axes_list);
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

    /// An output's type. `is_top_level` is false for the items of a container.
    fn output_type(&self, pattern: &Pattern, is_top_level: bool) -> Checked<Type> {
        Ok(match pattern {
            Pattern::Any => Type::Unknown,
            Pattern::Tensor(dtype, axes) => {
                Tensor { shape: self.shape(axes, is_top_level)?, ..Tensor::unranked() }
                    .of(self.dtype(dtype)?)
                    .into()
            }
            Pattern::Sequence(item) => {
                Sequence { length: Size::Unknown, element: self.output_type(item, false)?, items: None }
                    .into()
            }
            Pattern::Optional(item) => {
                Optional { element: self.output_type(item, false)?, present: None }.into()
            }
            Pattern::Map(key, value) => Type::Map(self.dtype(key)?, self.output_type(value, false)?.into()),
        })
    }

    fn shape(&self, axes: &[AxisPattern], is_top_level: bool) -> Checked<Option<Shape>> {
        let is_data = |name| self.rule.data_sizes.iter().any(|&(symbol, _)| symbol == name);
        let mut shape = Shape::new();
        for &axis in axes {
            match axis {
                AxisPattern::Any => shape.push(Size::Unknown),
                // A data-dependent size may differ from item to item, so no one symbol stands for it.
                AxisPattern::Name(name) if !is_top_level && is_data(name) => shape.push(Size::Unknown),
                AxisPattern::Name(name) => shape.push(self.value(name)),
                AxisPattern::Many(name) => match self.axis_lists.get(&name) {
                    Some(axes_list) => shape.extend_from_slice(axes_list),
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
