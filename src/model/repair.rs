//! What repairing a file needs beyond an ordinary rewrite: the fields that no valid model has wrong.

use super::{
    AttributeMessage, FunctionMessage, LoadError, ModelFile, Rest,
    data::NewWeights,
    fields::*,
    splice::{Span, field, int_field, replace},
};
use itertools::Itertools;

const GRAPH_NAME: u32 = 2;

/// Each kind of attribute, and the field that holds its value.
const VALUE_FIELDS: [(i64, u32); 13] = [
    (1, 2),
    (2, 3),
    (3, 4),
    (4, 5),
    (5, 6),
    (6, 7),
    (7, 8),
    (8, 9),
    (9, 10),
    (10, 11),
    (11, 22),
    (12, 23),
    (13, 14),
];

impl AttributeMessage {
    /// The attribute with one value, whose kind it states. `None` if it is so already, or if it has several
    /// values and none of the stated kind.
    pub fn with_true_kind(&self) -> Option<Self> {
        let message = Span::of(&self.bytes);
        let stated = message.fields().filter(|x| x.number == ATTRIBUTE_KIND).last().and_then(|x| x.integer());
        let is_present = |&(_, number): &(i64, u32)| message.fields().any(|x| x.number == number);
        let present = VALUE_FIELDS.into_iter().filter(is_present).collect_vec();
        let (kind, kept) = match present[..] {
            [(kind, _)] if Some(kind) == stated => return None,
            [only] => only,
            _ => *present.iter().find(|&&(kind, _)| Some(kind) == stated)?,
        };
        let spare = present.iter().map(|&(_, number)| number).filter(|&number| number != kept);
        let replaced = spare.chain([ATTRIBUTE_KIND]).collect_vec();
        let bytes = replace(message, &replaced, int_field(ATTRIBUTE_KIND, kind));
        Some(Self { bytes: bytes.into(), new_weights: self.new_weights.clone() })
    }
}

impl Rest {
    /// The rest of a graph with this name. `None` if it has one.
    pub fn with_missing_name(&self, name: &str) -> Option<Self> {
        let old = Span::of(&self.fields);
        if !old.text(GRAPH_NAME).is_empty() {
            return None;
        }
        Some(Self { fields: replace(old, &[GRAPH_NAME], field(GRAPH_NAME, name.as_bytes())), ..self.clone() })
    }
}

impl ModelFile {
    /// The values that the model's metadata has for a key.
    pub fn metadata_values(&self, key: &[u8]) -> Vec<&[u8]> {
        let entries = Span::of(&self.outline).contents(MODEL_METADATA);
        entries.filter(|entry| entry.text(ENTRY_KEY) == key).map(|entry| entry.text(ENTRY_VALUE)).collect()
    }

    /// Whether all functions of one name are equal, byte for byte.
    pub fn repeats_functions_exactly(&self) -> bool {
        let functions = Span::of(&self.outline).contents(MODEL_FUNCTION);
        functions.map(|function| function.bytes).unique().count() == self.functions.len()
    }

    /// The model with these functions in the place of its own. They hold no new weights.
    pub fn with_functions(&self, functions: &[FunctionMessage]) -> Result<Self, LoadError> {
        let fields = functions.iter().flat_map(|function| field(MODEL_FUNCTION, &function.bytes)).collect();
        self.with_outline(replace(Span::of(&self.outline), &[MODEL_FUNCTION], fields), &NewWeights::default())
    }
}
