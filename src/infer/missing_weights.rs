//! The warning for data files that are absent. They are no error, so that CI can do without the weights.

use crate::{
    base::words::listed,
    diagnostic::{Code, Diagnostic},
    model::ModelFile,
    tensor::DType,
};
use itertools::Itertools;

pub(super) fn warning(model: &ModelFile) -> Option<Diagnostic> {
    let files = model.absent_tensors().map(|(_, file)| file).unique().sorted().map(String::from_utf8_lossy);
    let files = files.collect_vec();
    if files.is_empty() {
        return None;
    }
    let problem = if model.has_folder() {
        "are absent, and the model does not load without them"
    } else {
        "are not checked, since the model came without a path"
    };
    let files = listed(files.iter().map(|file| &**file));
    Some(Diagnostic::warning(Code::MissingWeights, format!("the weights in {files} {problem}")))
}

/// Whether a tensor is absent that is of the kind which holds sizes, axes or indices.
pub(super) fn may_hide_shapes(model: &ModelFile) -> bool {
    model.absent_tensors().any(|(stored, _)| {
        matches!(stored.dtype, Some(DType::Int64 | DType::Int32)) && stored.followed_count().is_some()
    })
}
