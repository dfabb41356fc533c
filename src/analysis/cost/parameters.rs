//! The weights that a file stores, wherever it has them and whether or not a run uses them.

use super::{Total, sizes::bytes};
use crate::{
    model::{AttributeValue, GraphRef, ModelFile, Name, Node, Stored},
    ops::{self, Op, Packing, Traits},
    symbolic::Size,
    tensor::DType,
};
use foldhash::HashMap;
use itertools::Itertools;
use std::borrow::Cow;

pub struct Parameters {
    /// The elements of the weights, as they are stored.
    pub stored: Total,
    /// The parameters that the model had before it was quantized.
    pub unpacked: Total,
    pub bytes: Total,
}

struct Weight<'a> {
    name: Cow<'a, str>,
    count: Size,
    dtype: Option<DType>,
    packing: Option<Packing>,
}

pub fn count(model: &ModelFile) -> Parameters {
    let mut search = Search { model, weights: Vec::new() };
    search.graph(model.main);
    for function in
        model.functions.values().sorted_by_key(|x| [x.domain, x.name, x.overload].map(|x| &model[x]))
    {
        search.graph(function.body);
    }
    let weights = &search.weights;
    Parameters {
        stored: sum(weights, |weight| Ok(weight.count)),
        unpacked: sum(weights, |weight| weight.unpacked()),
        bytes: sum(weights, |weight| bytes(weight.count, weight.dtype)),
    }
}

impl Weight<'_> {
    fn unpacked(&self) -> Result<Size, &'static str> {
        match (self.packing, self.dtype) {
            (Some(Packing::Auxiliary), _) => Ok(Size::ZERO),
            (Some(Packing::Count(count @ Size::Int(0..))), _) => Ok(count),
            (Some(Packing::Bits(bits @ 1..=8)), Some(DType::Uint8)) => Ok((self.count * 8).floor_div(bits)),
            (Some(Packing::Bits(1..=8)) | None, _) => Ok(self.count),
            _ => Err("it is not known how the weights are packed"),
        }
    }
}

fn sum(weights: &[Weight], measure: impl Fn(&Weight) -> Result<Size, &'static str>) -> Total {
    Total::sum(weights.iter().map(|weight| (weight.name.clone(), measure(weight))))
}

fn elements(stored: &Stored) -> Size {
    stored.dims.iter().map(|&dim| if dim < 0 { Size::Unknown } else { Size::Int(dim) }).product()
}

struct Search<'a> {
    model: &'a ModelFile,
    weights: Vec<Weight<'a>>,
}

impl<'a> Search<'a> {
    /// Goes backwards, from the nodes that unpack a tensor to where it is stored. Returns the
    /// packings of the tensors that the graph reads from the graphs around it.
    fn graph(&mut self, graph: GraphRef) -> HashMap<Name, Packing> {
        let model = self.model;
        let mut packed = HashMap::default();
        for &reference in model[graph].nodes.iter().rev() {
            let node = &model[reference];
            let operator = ops::find(&model[node.domain], &model[node.op]);
            let packing = node.outputs.first().and_then(|output| packed.remove(output));
            if operator.is(Op::Constant) || operator.is(Traits::HOLDS_WEIGHTS) {
                self.attributes(node, model.label(reference), operator.op, packing);
            }
            // Tied embeddings read the packed matrix of the last layer through a Reshape.
            let passed_on = packing.filter(|_| operator.is(Traits::RESHAPES)).map(|packing| (0, packing));
            let operands = operator.packings(model, node).into_iter().chain(passed_on);
            packed.extend(operands.filter_map(|(at, packing)| Some((*node.inputs.get(at)?, packing))));
            for subgraph in node.subgraphs() {
                packed.extend(self.graph(subgraph));
            }
        }
        self.weights.extend(model[graph].initializers.iter().map(|stored| Weight {
            name: model[stored.name].into(),
            count: elements(stored),
            dtype: stored.dtype,
            packing: packed.remove(&stored.name),
        }));
        for input in &model[graph].inputs {
            packed.remove(&input.name);
        }
        packed
    }

    /// Some exporters put weights in Constant nodes, and classical models have theirs in attributes.
    /// Scalars, shapes, indices, masks and labels are found there too, and are no weights.
    fn attributes(&mut self, node: &Node, label: Cow<'a, str>, op: Op, packing: Option<Packing>) {
        let is_constant = op == Op::Constant;
        for attribute in &node.attributes {
            let (count, dtype) = match &attribute.value {
                AttributeValue::Tensor(stored) => (elements(stored), stored.dtype),
                AttributeValue::Floats(values) => (Size::of(values.len()), Some(DType::Float32)),
                _ => continue,
            };
            let is_no_weight =
                matches!(dtype, Some(DType::Int64 | DType::Int32 | DType::Bool | DType::String));
            if !(is_no_weight || is_constant && count == Size::ONE) {
                let packing = packing.filter(|_| is_constant);
                self.weights.push(Weight { name: label.clone(), count, dtype, packing });
            }
        }
    }
}
