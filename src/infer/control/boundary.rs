//! A symbol that arises in a subgraph has no single value outside it, so it must not escape.

use crate::{
    infer::symbols::Symbols,
    ops::Trace,
    symbolic::{Cond, Interval, Size, Symbol},
    tensor::Type,
};
use foldhash::HashMap;
use std::{collections::BTreeSet, ops::Range};

/// Tells the symbols inside one node's subgraphs from those outside.
pub struct Boundary {
    /// The orders of the symbols that arise inside.
    pub inner: Range<usize>,
    /// The data-dependent size that stands for "one of these two formulas". Equal pairs share it.
    named: HashMap<[Size; 2], Size>,
}

impl Boundary {
    pub fn new(inner: Range<usize>) -> Self {
        Self { inner, named: HashMap::default() }
    }

    /// Whether the size has no inner symbol, and so means something outside.
    pub fn is_outer(&self, size: Size) -> bool {
        self.are_outer(size.newest_symbol(), || size.symbols())
    }

    pub fn is_outer_cond(&self, cond: Cond) -> bool {
        self.are_outer(cond.newest_symbol(), || cond.symbols())
    }

    fn are_outer(&self, newest: Option<Symbol>, all: impl FnOnce() -> BTreeSet<Symbol>) -> bool {
        newest.is_none_or(|symbol| symbol.order() < self.inner.start)
            || !all().iter().any(|symbol| self.inner.contains(&symbol.order()))
    }

    /// The type with unknowns in place of inner sizes.
    pub fn hide(&self, ty: &Type) -> Type {
        ty.map_sizes(&|size| if self.is_outer(size) { size } else { Size::Unknown })
    }

    /// The type that the node's output gets. `joined` is what the two `cases` agree on. Each size on which
    /// they differ is decided by the data, and gets a symbol with the bounds of the cases.
    pub(super) fn export_type(
        &mut self,
        symbols: &Symbols,
        joined: &Type,
        cases: [&Type; 2],
        trace: &mut Trace,
    ) -> Type {
        let mut ty = self.hide(joined);
        let (Type::Tensor(tensor), Some(a), Some(b)) = (&mut ty, cases[0].shape(), cases[1].shape()) else {
            return ty;
        };
        let is_lost =
            |size: &Size| !size.is_known() || size.symbols().into_iter().any(|x| symbols.is_lost(x));
        for (size, &a, &b) in itertools::izip!(tensor.shape.iter_mut().flatten(), a, b) {
            if !size.is_known() && ![a, b].iter().any(is_lost) {
                let ends = |size: Size| if self.is_outer(size) { (size, size) } else { ends(size.bounds()) };
                let ((a_least, a_most), (b_least, b_most)) = (ends(a), ends(b));
                let name = || trace.data_size(a_least.min(b_least), a_most.max(b_most));
                *size = *self.named.entry([a, b]).or_insert_with(name);
            }
        }
        ty
    }
}

fn ends(bounds: Interval) -> (Size, Size) {
    (bounds.least().map_or(Size::ZERO, Size::Int), bounds.greatest().map_or(Size::Unknown, Size::Int))
}
