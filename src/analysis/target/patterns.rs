//! Groups of nodes that a target treats otherwise than the nodes one by one: it fuses them, or fails on them.

use super::profile::Pattern;
use crate::{
    diagnostic::NodeId,
    infer::{Inference, ValueId},
    model::AttributeValue,
    ops::{Op, OpSet},
    symbolic::Size,
    tensor::DType,
};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::{cell::OnceCell, f64::consts::SQRT_2};

struct Graph<'a> {
    inference: &'a Inference,
    /// By value. Most models have no node that starts a pattern, and never need it.
    readers: OnceCell<Vec<SmallVec<[NodeId; 2]>>>,
}

/// The nodes whose verdict each pattern decides. The other nodes in it are judged as usual.
pub(super) fn find(inference: &Inference, patterns: &[Pattern]) -> HashMap<NodeId, Pattern> {
    let (graph, mut found) = (Graph { inference, readers: OnceCell::new() }, HashMap::default());
    for &pattern in patterns {
        let (start, matches): (Op, fn(&Graph, NodeId) -> Option<Vec<NodeId>>) = match pattern {
            Pattern::Gelu => (Op::Erf, gelu),
            Pattern::QuantizedWeights => (Op::DequantizeLinear, quantized_weights),
            Pattern::DynamicQuantization => (Op::DynamicQuantizeLinear, dynamic_quantization),
            Pattern::UnitAxisTranspose => (Op::Transpose, unit_axis_transpose),
            Pattern::ReciprocalRmsNorm => (Op::Reciprocal, reciprocal_rms_norm),
        };
        let starts = inference.node_ids().filter(|&node| inference.is(node, start));
        found.extend(starts.filter_map(|node| matches(&graph, node)).flatten().map(|node| (node, pattern)));
    }
    found
}

/// The Erf in `0.5 * x * (1 + erf(x / √2))`, with the products in any order.
fn gelu(graph: &Graph, erf: NodeId) -> Option<Vec<NodeId>> {
    let scaled = graph.producer(graph.input(erf, 0)?, [Op::Div, Op::Mul])?;
    let (x, scale) = (graph.input(scaled, 0)?, graph.input(scaled, 1)?);
    let wanted = if graph.inference.is(scaled, Op::Div) { SQRT_2 } else { 1.0 / SQRT_2 };
    let add = graph.sole_reader(erf, Op::Add)?;
    let product = graph.sole_reader(add, Op::Mul)?;
    let factor = graph.other_input(product, add)?;
    let last_factor = || graph.other_input(graph.sole_reader(product, Op::Mul)?, product);
    let has_x_and_half = if factor == x {
        graph.is_about(last_factor()?, 0.5)
    } else if graph.is_about(factor, 0.5) {
        last_factor()? == x
    } else {
        let half_x = graph.producer(factor, Op::Mul)?;
        let (a, b) = (graph.input(half_x, 0)?, graph.input(half_x, 1)?);
        a == x && graph.is_about(b, 0.5)
    };
    let is_gelu =
        has_x_and_half && graph.is_about(scale, wanted) && graph.is_about(graph.other_input(add, erf)?, 1.0);
    (is_gelu && graph.is_float(x)).then(|| vec![erf])
}

/// The DequantizeLinear of a stored weight, whose readers have a quantized first input and quantized results.
fn quantized_weights(graph: &Graph, dequantize: NodeId) -> Option<Vec<NodeId>> {
    let inference = graph.inference;
    let is_quantized = |&reader: &NodeId| {
        let last = graph.sole_reader(reader, [Op::Relu, Op::Clip]).unwrap_or(reader);
        graph.input(reader, 0).and_then(|x| graph.producer(x, Op::DequantizeLinear)).is_some()
            && graph.sole_reader(last, Op::QuantizeLinear).is_some()
    };
    let is_stored = inference[dequantize].inputs.iter().flatten().all(|&x| !inference[x].from_data);
    (is_stored && graph.readers(dequantize).iter().all(is_quantized)).then(|| vec![dequantize])
}

/// A DynamicQuantizeLinear and the MatMulIntegers that read it, each with stored weights and scaled back to floats.
fn dynamic_quantization(graph: &Graph, quantize: NodeId) -> Option<Vec<NodeId>> {
    let products = graph.readers(quantize);
    for &product in products {
        let has_weights = !graph.inference[graph.input(product, 1)?].from_data;
        if !graph.inference.is(product, Op::MatMulInteger) || !has_weights {
            return None;
        }
        graph.sole_reader(graph.sole_reader(product, Op::Cast)?, Op::Mul)?;
    }
    Some([products, &[quantize]].concat())
}

/// A Transpose of rank 6 between two Reshapes, which leaves an axis of size 1 in its place.
fn unit_axis_transpose(graph: &Graph, transpose: NodeId) -> Option<Vec<NodeId>> {
    let (inference, model) = (graph.inference, &graph.inference.model);
    let inner = graph.input(transpose, 0)?;
    let shape = inference[inner].ty.shape().filter(|shape| shape.len() == 6)?;
    let (before, after) = (graph.producer(inner, Op::Reshape)?, graph.sole_reader(transpose, Op::Reshape)?);
    graph.sole_reader(before, Op::Transpose)?;
    let perm = model[inference[transpose].node].attributes.iter().find(|x| &model[x.name] == "perm")?;
    let AttributeValue::Ints(perm) = &perm.value else { return None };
    let keeps_unit_axis =
        (0..).zip(perm.iter().zip(shape)).any(|(axis, pair)| pair == (&axis, &Size::Int(1)));
    let is_plain = |value: ValueId| {
        graph.is_float(value) && inference[value].ty.shape().is_some_and(|shape| shape.len() < 6)
    };
    let has_plain_ends = is_plain(graph.input(before, 0)?) && is_plain(graph.output(after)?);
    (keeps_unit_axis && has_plain_ends).then(|| vec![before, transpose, after])
}

/// The last Mul in `weight * (x * Reciprocal(Sqrt(ReduceMean(Pow(x, 2)) + epsilon)))`, with the weight on the left.
fn reciprocal_rms_norm(graph: &Graph, reciprocal: NodeId) -> Option<Vec<NodeId>> {
    let root = graph.producer(graph.input(reciprocal, 0)?, Op::Sqrt)?;
    let add = graph.producer(graph.input(root, 0)?, Op::Add)?;
    let mean = (0..2).find_map(|at| graph.producer(graph.input(add, at)?, Op::ReduceMean))?;
    graph.producer(graph.input(mean, 0)?, Op::Pow)?;
    let normalized = graph.sole_reader(reciprocal, Op::Mul)?;
    let last = graph.sole_reader(normalized, Op::Cast).unwrap_or(normalized);
    let is_weighted = |&reader: &NodeId| {
        let has_weight = graph.input(reader, 0).is_some_and(|weight| !graph.inference[weight].from_data);
        graph.inference.is(reader, Op::Mul) && has_weight
    };
    Some(graph.readers(last).iter().copied().filter(is_weighted).collect())
}

impl Graph<'_> {
    fn input(&self, node: NodeId, at: usize) -> Option<ValueId> {
        *self.inference[node].inputs.get(at)?
    }

    fn output(&self, node: NodeId) -> Option<ValueId> {
        *self.inference[node].outputs.first()?
    }

    /// The input of a binary node that does not come from `source`.
    fn other_input(&self, node: NodeId, source: NodeId) -> Option<ValueId> {
        self.inference[node].inputs.iter().flatten().copied().find(|&x| Some(x) != self.output(source))
    }

    fn producer(&self, value: ValueId, ops: impl OpSet) -> Option<NodeId> {
        self.inference.producer(value).filter(|&node| self.inference.is(node, ops))
    }

    /// The nodes that read a node's first output.
    fn readers(&self, node: NodeId) -> &[NodeId] {
        let all = self.readers.get_or_init(|| {
            let mut all = vec![SmallVec::new(); self.inference.values.len()];
            for reader in self.inference.node_ids() {
                for input in self.inference[reader].inputs.iter().flatten() {
                    all[input.index()].push(reader);
                }
            }
            all
        });
        self.output(node).map_or(&[], |output| &all[output.index()])
    }

    /// The one node that reads a node's first output, if the caller does not get that too.
    fn sole_reader(&self, node: NodeId, ops: impl OpSet) -> Option<NodeId> {
        let &[reader] = self.readers(node) else { return None };
        let is_inner = !self.inference.main().outputs.contains(&self.output(node));
        (is_inner && self.inference.is(reader, ops)).then_some(reader)
    }

    fn is_about(&self, value: ValueId, wanted: f64) -> bool {
        let element = self.inference[value].ty.as_tensor().and_then(|tensor| tensor.sole_element());
        element.and_then(|x| x.as_float()).is_some_and(|found| (found - wanted).abs() < 1e-3)
    }

    fn is_float(&self, value: ValueId) -> bool {
        matches!(self.inference[value].ty.dtype(), Some(DType::Float32 | DType::Float16))
    }
}
