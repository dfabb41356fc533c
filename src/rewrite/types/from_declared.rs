//! The types that follow from declared ones, after a node of which inference knows nothing.
//!
//! The types come from a second inference that trusts the file. That one only fills the gaps of
//! the first, so that a stale declaration cannot change what is known without it.

use crate::{
    diagnostic::Code,
    infer::{Basis, Inference, Options, Origin, UsageError, infer},
    model::{GraphRef, Name},
    symbolic::{Size, Symbol},
    tensor::Type,
};
use foldhash::HashMap;

pub(super) type FromDeclared = HashMap<(GraphRef, Name), Type>;

/// `conservative` is the inference without the declared types.
pub(super) fn types(conservative: &Inference, options: &Options) -> Result<FromDeclared, UsageError> {
    let is_gap = |ty: &Type| match ty {
        Type::Tensor(tensor) => tensor.dtype.is_none() || tensor.shape.is_none(),
        other => *other == Type::Unknown,
    };
    let mut made = conservative.values.iter().filter(|value| matches!(value.origin, Origin::Node(_)));
    if options.ignore_declared || options.conservative || !made.any(|value| is_gap(&value.ty)) {
        return Ok(FromDeclared::default());
    }
    let trusting = infer(&conservative.model, options)?;
    // A declaration that makes a node fail is stale, and there is no telling how far it has spread.
    if trusting.diagnostics.iter().any(|x| x.is_error() && x.code != Code::DeclaredMismatch) {
        return Ok(FromDeclared::default());
    }
    // The two inferences agree on the input sizes, but each numbers the others in its own way.
    let shared =
        |size: Size| if size.newest_symbol().is_some_and(Symbol::is_derived) { Size::Unknown } else { size };
    let values =
        trusting.scopes.iter().flat_map(|scope| scope.values.iter().map(|&id| (scope.graph, &trusting[id])));
    let from_declared = values.filter(|(_, value)| value.basis == Basis::FromDeclared);
    Ok(from_declared.map(|(graph, value)| ((graph, value.name), value.ty.map_sizes(&shared))).collect())
}
