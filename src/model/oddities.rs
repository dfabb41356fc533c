//! Irregularities of a file that decoding tolerates, but that `onnx.checker` or a runtime may refuse.

use super::{Name, proto};
use foldhash::HashSet;

#[derive(Default)]
pub struct Oddities {
    pub lacks_ir_version: bool,
    /// The keys that the model's metadata has twice.
    pub repeated_keys: Vec<Name>,
    pub repeated_functions: Vec<Name>,
    /// Values whose declared type is opaque, and so reads as none.
    pub opaque: HashSet<Name>,
}

/// `None` for a sound attribute. For one that lacks its kind or has a value of another kind, whether it has
/// a value of its stated kind too.
pub(super) fn mistyping(x: &proto::Attribute) -> Option<bool> {
    let values = [
        (1, x.float.is_some()),
        (2, x.int.is_some()),
        (3, x.text.is_some()),
        (4, !x.tensor.is_empty()),
        (5, x.graph.is_some()),
        (6, !x.floats.is_empty()),
        (7, !x.ints.is_empty()),
        (8, !x.texts.is_empty()),
        (11, !x.sparse_tensor.is_empty()),
        (13, x.r#type.is_some()),
    ];
    let is_mistyped = x.kind() == 0 || values.iter().any(|&(kind, has)| has && kind != x.kind());
    (is_mistyped && x.reference().is_empty()).then(|| values.contains(&(x.kind(), true)))
}
