//! What the counts need to know about a size: whether it can be added up, and how it compares.

use super::{Grid, Total};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Source},
    symbolic::{Cond, Facts, Interval, Size, Symbol, solve::Point},
    tensor::{DType, Element},
};
use foldhash::HashMap;
use std::cell::{Cell, RefCell};

/// Formulas are ranked with each symbol as near to this as its bounds allow.
pub const TYPICAL_SIZE: i64 = 128;
/// The values that a symbol takes in the samples after the first, in an order of its own.
const SAMPLED_SIZES: [i64; 7] = [0, 3, 1 << 12, 0, 40, 0, 1 << 9];
/// Bounds the time: the total length of the formulas whose sign is worked out from the requirements.
const PROOF_BUDGET: u32 = 4_000;

/// A formula's values at a few sizes, the typical ones first. `None` is past 64 bits.
pub(super) type Samples = [Option<i64>; SAMPLED_SIZES.len() + 1];

pub(super) struct Sizes<'a> {
    inference: &'a Inference,
    pub grid: Grid,
    /// What holds on every run that succeeds.
    facts: Facts,
    proof_budget: Cell<u32>,
    samples: RefCell<HashMap<Symbol, Samples>>,
}

impl<'a> Sizes<'a> {
    /// `None` if the model is seen to refuse all the sizes of the grid.
    pub fn on(grid: Grid, inference: &'a Inference) -> Option<Self> {
        let mut facts = Facts::default();
        for cond in known_conditions(inference) {
            facts.learn(cond.substitute(&|symbol| grid.value(symbol))).ok()?;
        }
        Some(Self { grid, facts, ..Self::without_facts(inference) })
    }

    pub fn new(inference: &'a Inference) -> Self {
        Self::on(Grid::default(), inference).unwrap_or_else(|| Self::without_facts(inference))
    }

    fn without_facts(inference: &'a Inference) -> Self {
        Self {
            inference,
            grid: Grid::default(),
            facts: Facts::default(),
            proof_budget: PROOF_BUDGET.into(),
            samples: RefCell::default(),
        }
    }

    /// Each count gets the same budget, so that none depends on those before it.
    pub fn renew_budget(&self) {
        self.proof_budget.set(PROOF_BUDGET);
    }

    fn on_grid(&self, size: Size) -> Size {
        if self.grid.is_empty() { size } else { size.substitute(&|symbol| self.grid.value(symbol)) }
    }

    /// The size in its shortest form, or why it is no formula. Within the body of `outer_loop`, a
    /// size that arises there has no one value.
    pub fn simplified(&self, size: Size, outer_loop: Option<NodeId>) -> Result<Size, &'static str> {
        let size = self.facts.simplify(self.on_grid(size));
        if !size.is_known() {
            return Err("a size is unknown, or the count is past 64 bits");
        }
        if !size.newest_symbol().is_some_and(Symbol::is_derived) {
            return Ok(size);
        }
        for symbol in size.symbols() {
            match self.inference.source(symbol) {
                Some(source) if outer_loop.is_some() && source.node() >= outer_loop => {
                    return Err("a size changes from trip to trip");
                }
                None | Some(Source::Lost { .. }) => return Err("a size is unknown"),
                Some(_) => {}
            }
        }
        Ok(size)
    }

    /// When an If takes its `then_branch`, if the sizes decide that.
    pub fn condition(&self, node: NodeId) -> Option<Cond> {
        let input = (*self.inference[node].inputs.first()?)?;
        let flag = self.on_grid(Element::size(*self.inference[input].ty.as_tensor()?.elements()?.first()?));
        let is_decided = flag.is_known() && !flag.newest_symbol().is_some_and(Symbol::is_derived);
        Some(!flag.equals(0)).filter(|&cond| is_decided && cond != Cond::Unknown)
    }

    pub fn bounds(&self, symbol: Symbol) -> Interval {
        self.facts.bounds(symbol.into())
    }

    /// Whether `a >= b` on every run. `false` may mean "cannot tell".
    pub fn is_at_least(&self, a: Size, b: Size) -> bool {
        let difference = a - b;
        if difference.rough_bounds().lo >= 0 {
            return true;
        }
        let left = self.proof_budget.get().checked_sub(difference.weight());
        self.proof_budget.set(left.unwrap_or(0));
        left.is_some() && self.facts.bounds(difference).lo >= 0
    }

    pub fn typical(&self, size: Size) -> Option<i64> {
        size.evaluate(&|symbol| self.samples_of(symbol)[0])
    }

    pub fn samples(&self, size: Size) -> Samples {
        std::array::from_fn(|at| size.evaluate(&|symbol| self.samples_of(symbol)[at]))
    }

    /// A symbol's samples keep to its own range, though not to all that the model requires.
    fn samples_of(&self, symbol: Symbol) -> Samples {
        *self.samples.borrow_mut().entry(symbol).or_insert_with(|| {
            let bounds = self.bounds(symbol);
            let stride = 1 + symbol.order() % (SAMPLED_SIZES.len() - 1);
            std::array::from_fn(|at| {
                let target =
                    if at == 0 { TYPICAL_SIZE } else { SAMPLED_SIZES[at * stride % SAMPLED_SIZES.len()] };
                i128::from(target).min(bounds.hi).max(bounds.lo).try_into().ok()
            })
        })
    }
}

/// An upper bound of a total at these input sizes, whatever the data.
pub fn upper_bound(inference: &Inference, total: &Total, point: &Point) -> Option<i64> {
    let value = |symbol| point.get(&symbol).copied().map(Size::Int);
    let mut facts = Facts::default();
    for cond in
        known_conditions(inference).filter(|cond| cond.newest_symbol().is_some_and(Symbol::is_derived))
    {
        facts.learn(cond.substitute(&value)).ok()?;
    }
    let mut each = total.largest_of.iter().map(|size| facts.bounds(size.substitute(&value)).greatest());
    each.try_fold(0, |most, bytes| Some(bytes?.max(most)))
}

/// The certain requirements, and the limits of the sizes that the data decides.
fn known_conditions(inference: &Inference) -> impl Iterator<Item = Cond> {
    let certain = inference.requirements.iter().filter(|requirement| requirement.certain);
    let limits = inference.symbols.iter().filter_map(|info| match info.source {
        Source::Data { node, most } if inference[node].parent.is_none() => {
            Some(Size::from(info.symbol).at_most(most))
        }
        _ => None,
    });
    limits.chain(certain.map(|requirement| requirement.condition))
}

/// The bytes that this many elements take. Those of less than a byte are packed.
pub(super) fn bytes(count: Size, dtype: Option<DType>) -> Result<Size, &'static str> {
    match i64::from(dtype.ok_or("a dtype is unknown")?.bits().ok_or("strings have no fixed size")?) {
        bits if bits % 8 == 0 => Ok(count * (bits / 8)),
        bits => Ok((count * bits).ceil_div(8)),
    }
}
