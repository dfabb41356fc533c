//! Small models built field by field, and the tests of what the model layer writes.

mod messages;
mod weights;

use super::{
    AttributeMessage, Data, GraphDraft, ModelFile, NodeDraft, Rewritten, Weight,
    fields::*,
    header::entry,
    splice::{field, int_field},
};
use crate::tensor::DType;
use std::sync::Arc;

/// Several chunks, and a last one that is not full.
pub const COUNT: usize = 150_000;

pub fn ramp() -> Vec<u8> {
    (0..COUNT).flat_map(|index| (index as f32).to_le_bytes()).collect()
}

/// A tensor of one axis, whose elements are in `fields`.
pub fn tensor(name: &str, dtype: DType, count: usize, fields: &[u8]) -> Vec<u8> {
    let head = [int_field(DATA_DIMS, count as i64), int_field(DATA_DTYPE, dtype as i64)].concat();
    [&head, &field(DATA_NAME, name.as_bytes()), fields].concat()
}

pub fn raw(bytes: &[u8]) -> Vec<u8> {
    field(DATA_RAW, bytes)
}

pub fn external(location: &str, offset: usize) -> Vec<u8> {
    let entries = [entry(b"location", location.as_bytes()), entry(b"offset", offset.to_string().as_bytes())];
    [entries.map(|entry| field(DATA_EXTERNAL, &entry)).concat(), int_field(DATA_LOCATION, 1)].concat()
}

/// The file of a model with these initializers, and with a Constant for each of `constants`.
pub fn file(initializers: &[Vec<u8>], constants: &[Vec<u8>]) -> Vec<u8> {
    let mut graph: Vec<u8> =
        initializers.iter().flat_map(|tensor| field(GRAPH_INITIALIZER, tensor)).collect();
    for (index, tensor) in constants.iter().enumerate() {
        let value = AttributeMessage::value(&Data::dense(tensor.clone().into()));
        let output = field(NODE_OUTPUT, format!("c{index}").as_bytes());
        let node = [output, field(NODE_OP, b"Constant"), field(NODE_ATTRIBUTE, &value.bytes)];
        graph.extend(field(GRAPH_NODE, &node.concat()));
    }
    [int_field(MODEL_IR_VERSION, 8), field(MODEL_GRAPH, &graph), field(MODEL_OPSET, &int_field(2, 17))]
        .concat()
}

pub fn load(file: Vec<u8>) -> ModelFile {
    ModelFile::from_bytes(file.into()).unwrap()
}

pub fn written(model: ModelFile) -> Vec<u8> {
    let (rewritten, mut bytes) = (Rewritten::new(Arc::new(model)), Vec::new());
    rewritten.write(&mut bytes).unwrap();
    assert_eq!(bytes.len() as u64, rewritten.size());
    bytes
}

/// The elements of each stored tensor.
pub fn elements(model: &ModelFile) -> Vec<Vec<u8>> {
    model.stored().map(|stored| stored.weight(model, "w").unwrap().read().unwrap()).collect()
}

/// The model of [`file`] with each of its tensors changed, as a rewrite would do it.
pub fn with_each_weight(model: &ModelFile, change: impl Fn(Weight) -> Weight) -> ModelFile {
    let changed = |data: &Data| data.with_weight(change(data.weight(model, "w").unwrap())).unwrap();
    let (parts, mut draft) = (model.main_parts(), GraphDraft::new(false));
    for (stored, data) in model[model.main].initializers.iter().zip(&parts.initializers) {
        draft.initializer(model.names.bytes(stored.name), &changed(data));
    }
    for node in &model.nodes {
        let data = changed(&node.attribute_messages().next().unwrap().data().unwrap());
        let (outputs, attributes) =
            (&[model.names.bytes(node.outputs[0])], &[AttributeMessage::value(&data)]);
        draft.node(&NodeDraft {
            name: b"",
            op: b"Constant",
            inputs: &[],
            outputs,
            attributes,
            original: None,
        });
    }
    model.with_graphs(&draft.finish(&parts.rest), &[]).unwrap()
}
