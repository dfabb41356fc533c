//! What the counts need to know about a size: whether it can be added up, and how it compares.

use crate::{
    diagnostic::NodeId,
    infer::{Inference, Source},
    symbolic::{Cond, Facts, Size, Symbol},
    tensor::{DType, Element},
};

/// Formulas are ranked with each symbol as near to this as its bounds allow.
pub const TYPICAL_SIZE: i64 = 128;

pub(super) struct Sizes<'a> {
    inference: &'a Inference,
    /// What holds on every run that succeeds.
    facts: Facts,
}

impl<'a> Sizes<'a> {
    pub fn new(inference: &'a Inference) -> Self {
        let certain = inference.requirements.iter().filter(|requirement| requirement.certain);
        let limits = inference.symbols.iter().filter_map(|info| match info.source {
            Source::Data { node, most } if inference[node].parent.is_none() => {
                Some(Size::from(info.symbol).at_most(most))
            }
            _ => None,
        });
        let known = limits.chain(certain.map(|requirement| requirement.condition));
        let facts = known.fold(Facts::default(), |facts, cond| facts.assuming(cond).unwrap_or(facts));
        Self { inference, facts }
    }

    /// The size in its shortest form, or why it is no formula. Within the body of `repeater`, a
    /// size that arises there has no one value.
    pub fn settled(&self, size: Size, repeater: Option<NodeId>) -> Result<Size, &'static str> {
        let size = self.facts.simplify(size);
        if !size.is_known() {
            return Err("a size is unknown, or the count is past 64 bits");
        }
        let is_derived = size.newest_symbol().is_some_and(Symbol::is_derived);
        for symbol in is_derived.then(|| size.symbols()).into_iter().flatten() {
            match self.inference.source(symbol) {
                Some(source) if repeater.is_some() && source.node() >= repeater => {
                    return Err("a size changes from trip to trip");
                }
                None | Some(Source::Lost { .. }) => return Err("a size is unknown"),
                Some(_) => {}
            }
        }
        Ok(size)
    }

    /// Whether `a >= b` on every run. `false` may mean "cannot tell".
    pub fn is_at_least(&self, a: Size, b: Size) -> bool {
        a == b || self.facts.bounds(a - b).lo >= 0
    }

    /// The value with each symbol as near to `target(symbol)` as the requirements allow.
    pub fn sample(&self, size: Size, target: impl Fn(Symbol) -> i64) -> Option<i64> {
        size.evaluate(&|symbol| {
            let bounds = self.facts.bounds(symbol.into());
            i128::from(target(symbol)).min(bounds.hi).max(bounds.lo).try_into().ok()
        })
    }
}

/// When an If takes its `then_branch`, if the sizes decide that.
pub(super) fn condition(inference: &Inference, node: NodeId) -> Option<Cond> {
    let input = (*inference[node].inputs.first()?)?;
    let flag = Element::size(*inference[input].ty.as_tensor()?.elements()?.first()?);
    let is_lost = |symbol| !matches!(inference.source(symbol), Some(Source::Input { .. }));
    Some(!flag.equals(0)).filter(|&cond| cond != Cond::Unknown && !cond.symbols().into_iter().any(is_lost))
}

/// The bytes that this many elements take. Those of less than a byte are packed.
pub(super) fn bytes(count: Size, dtype: Option<DType>) -> Result<Size, &'static str> {
    match i64::from(dtype.ok_or("a dtype is unknown")?.bits().ok_or("strings have no fixed size")?) {
        bits if bits % 8 == 0 => Ok(count * (bits / 8)),
        bits => Ok((count * bits).ceil_div(8)),
    }
}
