//! How large the elements of each tensor can be, carried through the graph from the real weights.
//!
//! Each tensor gets [`Bounds`]: a proved range, and an estimate. A float input has no range. An integer has that of
//! its dtype, or of its formula. The rules are on the operators' entries, and in [`crate::ops::bounds`].

mod subgraphs;
mod weights;

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Origin, Role, ScopeId, ValueId},
    model::{AttributeValue, Name, Stored, WeightError},
    ops::{
        Op, Traits,
        bounds::{self, ASSUMED_SIZE, Bounds, Call, Operand, Range, Scale},
    },
    symbolic::Facts,
    tensor::{DType, Tensor},
};
use foldhash::HashMap;
use std::ops::Index;

/// The bounds of all values of an inference.
pub struct ValueBounds(Vec<Bounds>);

impl ValueBounds {
    /// Reads each stored float once. It fails if one cannot be read.
    pub fn of(inference: &Inference) -> Result<Self, WeightError> {
        let unknown = Bounds { varies: true, ..Bounds::unbounded(Scale::normal(1.0)) };
        let mut walk = Walk {
            inference,
            facts: inference.facts(),
            bounds: vec![unknown; inference.values.len()],
            stored: HashMap::default(),
            repeats_left: subgraphs::MAX_REPEATS,
        };
        for &input in &inference.main().inputs {
            walk.define(input, unknown);
        }
        walk.scope(ScopeId(inference.scopes.len() - 1))?;
        Ok(Self(walk.bounds))
    }
}

impl Index<ValueId> for ValueBounds {
    type Output = Bounds;
    fn index(&self, value: ValueId) -> &Bounds {
        &self.0[value.index()]
    }
}

struct Walk<'a> {
    inference: &'a Inference,
    facts: Facts,
    bounds: Vec<Bounds>,
    /// The tensors that were read, since a function or a loop comes by its own again.
    stored: HashMap<*const Stored, Bounds>,
    repeats_left: usize,
}

impl Walk<'_> {
    /// The scope's inputs have their bounds already.
    fn scope(&mut self, id: ScopeId) -> Result<(), WeightError> {
        let inference = self.inference;
        let scope = &inference[id];
        let initializers = &inference.model[scope.graph].initializers;
        let initializers: HashMap<Name, &Stored> = initializers.iter().map(|x| (x.name, x)).collect();
        for &value in &scope.values {
            let Some(stored) = initializers.get(&inference[value].name) else { continue };
            let bounds = match inference[value].origin {
                Origin::Initializer => self.read(stored, value)?,
                // A caller may give other values, which are likely to be of the same size.
                Origin::DefaultedInput => {
                    Bounds { varies: true, ..Bounds::unbounded(self.read(stored, value)?.typical) }
                }
                Origin::Input | Origin::Node(_) => continue,
            };
            self.define(value, bounds);
        }
        for &node in &scope.nodes {
            if inference[node].subgraphs.is_empty() {
                self.node(node)?;
            } else {
                self.node_with_subgraphs(node)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, stored: &Stored, value: ValueId) -> Result<Bounds, WeightError> {
        if let Some(&known) = self.stored.get(&std::ptr::from_ref(stored)) {
            return Ok(known);
        }
        let mut bounds = None;
        if stored.dtype.is_some_and(|dtype| dtype.exact_integers().is_some()) && !stored.is_sparse() {
            bounds = weights::of_weight(&stored.weight(&self.inference.model, self.inference.name(value))?)?;
        }
        let bounds = bounds.unwrap_or(Bounds::unbounded(Scale::normal(1.0)));
        self.stored.insert(stored, bounds);
        Ok(bounds)
    }

    fn node(&mut self, id: NodeId) -> Result<(), WeightError> {
        let inference = self.inference;
        let visit = &inference[id];
        let operand = |&value: &Option<ValueId>| {
            let (value, unknown) = (value?, &Tensor::UNKNOWN);
            let tensor = inference[value].ty.as_tensor().unwrap_or(unknown);
            Some(Operand { id: value.index(), tensor, bounds: self.bounds[value.index()] })
        };
        let operands: Vec<_> = visit.inputs.iter().map(operand).collect();
        let varies = operands.iter().flatten().any(|operand| operand.bounds.varies)
            || visit.operator.is(Traits::RANDOM)
            || visit.operator.is(Op::Other);
        for (result, &output) in visit.outputs.iter().enumerate() {
            let Some(output) = output else { continue };
            let bounds = if visit.operator.is([Op::Constant, Op::ConstantOfShape]) {
                self.constant(id, output)?
            } else {
                let attributes = &|name: &str| self.attribute(id, name);
                let call = Call {
                    operands: &operands,
                    result,
                    attributes,
                    opset: self.opset(id),
                    facts: &self.facts,
                };
                let bounds = match visit.operator.bounds {
                    Some(rule) => rule(&call),
                    None if visit.operator.is(Traits::COPIES) => bounds::first(&Call { result: 0, ..call }),
                    None => self.without_rule(id, output),
                };
                Bounds { varies, ..bounds }
            };
            self.define(output, bounds);
        }
        Ok(())
    }

    /// No range, and the size of the operands of the result's dtype.
    fn without_rule(&self, id: NodeId, output: ValueId) -> Bounds {
        let inference = self.inference;
        let operands = inference[id].inputs.iter().flatten();
        let alike =
            operands.filter(|&&operand| inference[operand].ty.dtype() == inference[output].ty.dtype());
        let varying = alike.map(|operand| self.bounds[operand.index()]).filter(|bounds| bounds.varies);
        Bounds::unbounded(
            varying.map(|bounds| bounds.typical).reduce(Scale::join).unwrap_or(Scale::normal(1.0)),
        )
    }

    fn constant(&mut self, id: NodeId, output: ValueId) -> Result<Bounds, WeightError> {
        let value = ["value", "value_float", "value_floats"].iter().find_map(|name| self.attribute(id, name));
        let is_fill = self.inference.is(id, Op::ConstantOfShape);
        Ok(match value {
            Some(AttributeValue::Tensor(stored)) if is_fill => self.read(&stored, output)?.shuffled(),
            Some(AttributeValue::Tensor(stored)) => self.read(&stored, output)?,
            Some(AttributeValue::Float(value)) => Bounds::constant(value.into()),
            Some(AttributeValue::Floats(values)) => {
                weights::of_list(&values.iter().map(|&value| value.into()).collect::<Vec<f64>>())
            }
            None if is_fill => Bounds::constant(0.0),
            _ => Bounds::unbounded(Scale::normal(1.0)),
        })
    }

    /// Stores the bounds, with what the value's dtype and followed elements add.
    fn define(&mut self, value: ValueId, bounds: Bounds) {
        let tensor = self.inference[value].ty.as_tensor();
        let bounds = match tensor.and_then(|tensor| Some((tensor, tensor.dtype?))) {
            Some((tensor, dtype)) if dtype.range().is_some() => {
                self.of_integers(value, tensor, dtype, bounds)
            }
            Some((_, dtype)) => overflowing(bounds, dtype),
            None => bounds,
        };
        let rms = if bounds.typical.rms > 0.0 { bounds.typical.rms } else { f64::INFINITY };
        let faintest_trip = self.bounds[value.index()].faintest_trip.min(rms);
        self.bounds[value.index()] = Bounds { faintest_trip, ..bounds };
    }

    fn of_integers(&self, value: ValueId, tensor: &Tensor, dtype: DType, bounds: Bounds) -> Bounds {
        let held = dtype.range().map_or(Range::ALL, |held| Range::new(held.lo as f64, held.hi as f64));
        let rounded = Range::new(bounds.range.lo.floor(), bounds.range.hi.ceil());
        // What does not fit wraps around.
        let mut range = if held.hull(rounded) == held && dtype != DType::Bool { rounded } else { held };
        let mut typical = bounds.typical;
        if dtype == DType::Bool {
            typical = Scale { least: 0.0, rms: 1.0, peak: 1.0 };
        } else if range == held && held.hi <= f64::from(u16::MAX) {
            typical = Scale::normal(held.magnitude() / 4.0);
        }
        let mut varies = bounds.varies;
        if let Some((least, greatest)) =
            tensor.extremes().filter(|_| self.inference[value].defaults.is_none())
        {
            let [lo, hi] = [least, greatest].map(|end| Range::of_size(end, &self.facts));
            range = Range::new(lo.lo, hi.hi).clamp(held);
            let is_fixed = least.as_int().is_some() && greatest.as_int().is_some();
            let peak = if is_fixed { range.magnitude() } else { ASSUMED_SIZE };
            typical = Scale { least: if least == greatest { peak } else { 0.0 }, rms: peak, peak };
            varies &= !(is_fixed && least == greatest);
        }
        Bounds { varies, ..Bounds::new(range, typical).integer_if(true) }
    }

    /// A node's attribute, or what it refers to in the call of the function around the node.
    fn attribute(&self, id: NodeId, name: &str) -> Option<AttributeValue> {
        let model = &self.inference.model;
        let node = &model[self.inference[id].node];
        let defaults = model.functions.get(&(node.domain, node.op, node.overload)).map(|x| &x.defaults[..]);
        let named =
            node.attributes.iter().chain(defaults.unwrap_or_default()).filter(|x| &model[x.name] == name);
        named.into_iter().find_map(|attribute| match attribute.value {
            AttributeValue::Reference(outer) => self.attribute(self.call_around(id)?, &model[outer]),
            ref value => Some(value.clone()),
        })
    }

    fn call_around(&self, id: NodeId) -> Option<NodeId> {
        let inference = self.inference;
        let mut parents = std::iter::successors(inference[id].parent, |&node| inference[node].parent);
        parents.find(|&node| inference[node].subgraphs.iter().any(|&(role, _)| role == Role::Call))
    }

    fn opset(&self, id: NodeId) -> i64 {
        let model = &self.inference.model;
        let function = self.call_around(id).and_then(|call| {
            let node = &model[self.inference[call].node];
            model.functions.get(&(node.domain, node.op, node.overload))
        });
        function.map_or(&model.opsets, |function| &function.opsets).get(&Name::EMPTY).copied().unwrap_or(0)
    }
}

/// An end past the dtype's greatest number becomes infinite.
fn overflowing(bounds: Bounds, dtype: DType) -> Bounds {
    let overflow = |end: f64| dtype.round(end).filter(|rounded| rounded.is_infinite()).unwrap_or(end);
    Bounds { range: bounds.range.hull(bounds.range.map(overflow)), ..bounds }
}
