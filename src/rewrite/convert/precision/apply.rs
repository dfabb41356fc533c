//! Carries out a plan: casts the weights, sets the dtypes that nodes and declarations name, and adds the Casts.

use super::{
    flow::Use,
    plan::{Need, Plan},
    slots::DTYPE_ATTRIBUTES,
};
use crate::{
    model::{AttributeValue, Data, Declared, Weight, WeightError},
    ops::Op,
    rewrite::editor::{Editor, GraphKey, NodeKey, ValueKey},
    tensor::DType,
};
use foldhash::HashMap;
use half::{f16, slice::HalfFloatSliceExt};

/// A constant that is needed in both dtypes is stored twice up to this many elements, and else cast.
const MAX_STORED_TWICE: u64 = 256;

/// What a plan comes to. It no longer borrows the editor.
pub struct Changes {
    dtype: DType,
    /// The values that get the dtype, under each of their names.
    values: Vec<ValueKey>,
    outputs: Vec<(GraphKey, usize)>,
    /// The converted nodes, with the dtype that their first result had.
    nodes: Vec<(NodeKey, DType)>,
    casts: Vec<(Use, DType)>,
    /// The Casts of the original whose operand comes to have the dtype of their result.
    idle: Vec<NodeKey>,
}

impl Changes {
    pub fn of(plan: &Plan) -> Self {
        let (flow, editor, dtype) = (plan.flow, plan.flow.editor, plan.flow.format.dtype);
        let aliases = flow.aliases.keys().filter(|&&alias| plan.changed.contains(&flow.source(alias)));
        let values = flow.values.iter().filter(|value| plan.changed.contains(value)).chain(aliases);
        let mut outputs = Vec::new();
        for &graph in &flow.graphs {
            let places = (0..editor[graph].outputs.len()).map(|at| (graph, at));
            outputs.extend(places.filter(|&(graph, at)| plan.need(Use::Output(graph, at)) == Need::New));
        }
        let mut casts = Vec::new();
        for &value in &flow.values {
            casts
                .extend(flow.uses(value).iter().filter_map(|&usage| Some((usage, plan.cast(value, usage)?))));
        }
        let old_dtype = |node: NodeKey| flow.dtype(*plan.converted.get(&node)?.results.first()?);
        let new_dtype =
            |value: ValueKey| if plan.changed.contains(&value) { Some(dtype) } else { flow.dtype(value) };
        let is_idle = |&node: &NodeKey| {
            let Some((operand, result)) = flow.operand(node, 0).zip(editor.output(node, 0)) else {
                return false;
            };
            let is_touched = plan.changed.contains(&operand) || plan.changed.contains(&result);
            editor.is(node, Op::Cast)
                && plan.takes_either(node)
                && is_touched
                && new_dtype(operand) == new_dtype(result)
        };
        Self {
            dtype,
            values: values.copied().collect(),
            outputs,
            nodes: flow.nodes.iter().filter_map(|&node| Some((node, old_dtype(node)?))).collect(),
            casts,
            idle: flow.nodes.iter().copied().filter(is_idle).collect(),
        }
    }

    /// Gives the number of Casts that it adds.
    pub fn apply(self, editor: &mut Editor) -> Result<usize, WeightError> {
        // A dead node may be all that refuses some sizes.
        editor.pin_operators();
        for &value in &self.values {
            if let Some(weight) = editor.stored_floats(value) {
                editor.set_stored_floats(value, converted(&weight?, self.dtype)?)?;
            }
            editor.declare_dtype(value, self.dtype);
        }
        for &(node, old) in &self.nodes {
            self.set_dtype_attributes(editor, node, old)?;
        }
        for &(graph, at) in &self.outputs {
            editor.declare_output_dtype(graph, at, self.dtype);
        }
        let added = self.add_casts(editor)?;
        for &cast in &self.idle {
            editor.bypass(cast);
        }
        Ok(added)
    }

    fn set_dtype_attributes(
        &self,
        editor: &mut Editor,
        node: NodeKey,
        old: DType,
    ) -> Result<(), WeightError> {
        for name in DTYPE_ATTRIBUTES {
            if editor.int(node, name) == Some(old as i64) {
                editor.set_attribute(node, name, AttributeValue::Int(self.dtype as i64));
            }
        }
        if editor.is(node, Op::ConstantOfShape) {
            let fill = match editor.attribute(node, "value") {
                Some(AttributeValue::Tensor(fill)) => fill.weight(&editor.inference.model, "value")?,
                _ => Weight::from_bytes("value", DType::Float32, &[1], vec![0; 4].into())?,
            };
            editor.set_tensor_attribute(node, "value", &Data::from_weight(converted(&fill, self.dtype)?)?);
        }
        Ok(())
    }

    /// All uses of a value share one Cast, in the graph that has the value.
    fn add_casts(&self, editor: &mut Editor) -> Result<usize, WeightError> {
        let (mut made, mut added) = (HashMap::default(), 0);
        for &(usage, dtype) in &self.casts {
            let value = match usage {
                Use::Operand(node, at) => editor.input(node, at),
                Use::Output(graph, at) => Some(editor[graph].outputs[at].value),
            };
            let Some(value) = value else { continue };
            let cast = match made.get(&value) {
                Some(&cast) => cast,
                None => cast(editor, value, dtype)?,
            };
            added += usize::from(made.insert(value, cast).is_none() && !editor.is_stored(cast));
            match usage {
                Use::Operand(node, at) => editor.set_input(node, at, cast),
                Use::Output(graph, at) => editor.set_output(graph, at, cast, &Declared::Nothing),
            }
        }
        Ok(added)
    }
}

fn cast(editor: &mut Editor, value: ValueKey, dtype: DType) -> Result<ValueKey, WeightError> {
    let graph = editor[value].graph;
    let weight = editor.stored_floats(value).filter(|_| editor.is_stored(value)).transpose()?;
    if let Some(weight) = weight.filter(|weight| weight.count() <= MAX_STORED_TWICE) {
        return editor.store_weight(graph, converted(&weight, dtype)?);
    }
    let cast = editor.add(graph, Op::Cast, &[value]);
    Ok(editor.with(cast, "to", AttributeValue::Int(dtype as i64)))
}

fn converted(weight: &Weight, dtype: DType) -> Result<Weight, WeightError> {
    if weight.dtype() != DType::Float32 || dtype != DType::Float16 {
        return weight.map_floats(dtype, |_, value| value);
    }
    // The usual case goes by whole slices, which the processor converts several elements at a time.
    weight.map(dtype, |chunk, bytes| {
        let wide: Vec<f32> = chunk.bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let mut narrow = vec![f16::ZERO; wide.len()];
        narrow.convert_from_f32_slice(&wide);
        for (element, value) in bytes.as_chunks_mut().0.iter_mut().zip(narrow) {
            *element = value.to_le_bytes();
        }
    })
}
