//! Puts an inferred type in the place of a declared one, without losing what only the file knows.

use crate::model::{Declared, Dim, NewType};

/// The inferred type, with its gaps filled from the declared one unless that is seen to be stale.
pub(super) fn merge(inferred: &NewType, declared: &NewType) -> NewType {
    match (inferred, declared) {
        (Declared::Nothing, _) => declared.clone(),
        (Declared::Tensor(dtype, dims), Declared::Tensor(old_dtype, old_dims)) => {
            let dims = match (dims, old_dims) {
                (Some(dims), Some(old)) if dims.len() == old.len() && !dims.iter().zip(old).any(is_stale) => {
                    let fill =
                        |(dim, old): (&Dim<_>, &Dim<_>)| if *dim == Dim::Open { old } else { dim }.clone();
                    Some(dims.iter().zip(old).map(fill).collect())
                }
                _ => dims.clone().or_else(|| old_dims.clone()),
            };
            Declared::Tensor(dtype.or(*old_dtype), dims)
        }
        (Declared::Sequence(item), Declared::Sequence(old)) => Declared::Sequence(merge(item, old).into()),
        (Declared::Optional(item), Declared::Optional(old)) => Declared::Optional(merge(item, old).into()),
        (Declared::Map(key, value), Declared::Map(old_key, old)) => {
            Declared::Map(key.or(*old_key), merge(value, old).into())
        }
        // Where a value is passed to a subgraph, the file decides whether it counts as optional.
        (_, Declared::Optional(old)) => Declared::Optional(merge(inferred, old).into()),
        (Declared::Optional(item), Declared::Tensor(..) | Declared::Sequence(_)) => merge(item, declared),
        _ => inferred.clone(),
    }
}

/// A number in the place of another, or of a formula, is left over from other input sizes.
fn is_stale<N: PartialEq>((inferred, declared): (&Dim<N>, &Dim<N>)) -> bool {
    matches!(declared, Dim::Fixed(_)) && *inferred != Dim::Open && inferred != declared
}

/// Runtimes refuse a model that has a type without a dtype.
pub(super) fn has_dtypes(ty: &NewType) -> bool {
    match ty {
        Declared::Nothing => false,
        Declared::Tensor(dtype, _) => dtype.is_some(),
        Declared::Sequence(item) | Declared::Optional(item) => has_dtypes(item),
        Declared::Map(key, value) => key.is_some() && has_dtypes(value),
    }
}
