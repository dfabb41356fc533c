//! Changes what a model says about itself: its IR version, its opset imports and its metadata.

use super::{
    FunctionMessage, LoadError, ModelFile, Rest,
    data::NewWeights,
    fields::*,
    proto,
    splice::{Span, field, int_field, replace},
};
use prost::Message;

/// A domain, and the version to import. `None` removes the import. The default domain's name is empty.
pub type Import<'a> = (&'a str, Option<i64>);

/// Changes to a model. Whatever is not named here keeps its bytes.
#[derive(Default)]
pub struct HeaderEdit<'a> {
    pub ir_version: Option<i64>,
    /// The model's own imports. A function has its own: see [`FunctionMessage::with_imports`].
    pub imports: &'a [Import<'a>],
    /// Keys of `metadata_props` with their new values. `None` removes the key.
    pub metadata: &'a [(&'a str, Option<&'a str>)],
}

impl ModelFile {
    /// The same graphs under another header. No node is converted.
    pub fn with_header(&self, edit: &HeaderEdit) -> Result<Self, LoadError> {
        let mut outline = with_imports(&self.outline, MODEL_OPSET, edit.imports);
        if let Some(version) = edit.ir_version {
            outline = replace(Span::of(&outline), &[MODEL_IR_VERSION], int_field(MODEL_IR_VERSION, version));
        }
        for &(key, value) in edit.metadata {
            let new = value.map(|value| entry(key.as_bytes(), value.as_bytes()));
            outline = set_by_key(&outline, MODEL_METADATA, |old| old == key.as_bytes(), new);
        }
        self.with_outline(outline, &NewWeights::default())
    }
}

impl FunctionMessage {
    /// The function with these imports in the place of its own of the same domains.
    pub fn with_imports(&self, imports: &[Import]) -> Self {
        Self { bytes: with_imports(&self.bytes, FUNCTION_OPSET, imports).into(), ..self.clone() }
    }
}

impl Rest {
    /// [`FunctionMessage::with_imports`] for the rest of a function that has been taken apart.
    pub fn with_imports(&self, imports: &[Import]) -> Self {
        Self { fields: with_imports(&self.fields, FUNCTION_OPSET, imports), ..self.clone() }
    }
}

/// The message of a key and its value.
pub(super) fn entry(key: &[u8], value: &[u8]) -> Vec<u8> {
    [field(ENTRY_KEY, key), field(ENTRY_VALUE, value)].concat()
}

fn with_imports(message: &[u8], number: u32, imports: &[Import]) -> Vec<u8> {
    let mut message = message.to_vec();
    for &(domain, version) in imports {
        let domain = short_domain(domain.as_bytes());
        let new = version.map(|version| {
            proto::Opset { domain: Some(domain.to_vec().into()), version: Some(version) }.encode_to_vec()
        });
        message = set_by_key(&message, number, |old| short_domain(old) == domain, new);
    }
    message
}

/// `ai.onnx` is another name of the default domain.
pub(super) fn short_domain(domain: &[u8]) -> &[u8] {
    if domain == b"ai.onnx" { b"" } else { domain }
}

/// Puts `new` in the place of the items of the list `number` that have the key, or else at the end.
/// An import has its domain in the field where an entry has its key.
fn set_by_key(message: &[u8], number: u32, is_key: impl Fn(&[u8]) -> bool, new: Option<Vec<u8>>) -> Vec<u8> {
    let mut new = new.map(|item| field(number, &item)).unwrap_or_default();
    let mut bytes = Vec::with_capacity(message.len() + new.len());
    for old in Span::of(message).fields() {
        if old.content(number).is_some_and(|item| is_key(item.text(ENTRY_KEY))) {
            bytes.append(&mut new);
        } else {
            bytes.extend(old.whole.bytes);
        }
    }
    bytes.append(&mut new);
    bytes
}
