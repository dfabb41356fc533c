//! Picks input sizes that a model accepts, one after the other.

use crate::{
    diagnostic::Code,
    infer::Inference,
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Groups, Point, Solver, lowest},
    },
};
use std::{cell::RefCell, rc::Rc};

/// The solver's fuel for all questions to one choice and its clones. It bounds the time.
const FUEL: usize = 40_000;

/// The solver ran out of fuel.
pub struct Undecided;

/// A partial assignment of input sizes that can still be completed to one that the model accepts.
#[derive(Clone)]
pub struct Choice {
    /// The requirements that are left, with the picked sizes put in.
    conditions: Vec<Cond>,
    pub open: Vec<Symbol>,
    pub picked: Point,
    solver: Rc<RefCell<Solver>>,
}

impl Choice {
    pub fn of(inference: &Inference) -> Self {
        let all = inference.requires.iter().map(|x| x.condition).chain(inference.narrowing.iter().copied());
        let symbols = inference.symbols.iter().map(|info| info.symbol);
        let conditions: Vec<_> =
            all.filter(|cond| !cond.symbols().into_iter().any(Symbol::is_derived)).collect();
        // The solver charges the same for a condition on a hundred sizes as for one on two.
        let widest = conditions.iter().map(|cond| cond.symbols().len()).fold(1, usize::max);
        Self {
            conditions,
            open: symbols.filter(|symbol| !symbol.is_derived()).collect(),
            picked: Point::new(),
            solver: Rc::new(Solver::new(FUEL / widest).into()),
        }
    }

    pub fn pick(&mut self, symbol: Symbol, value: i64) {
        for cond in &mut self.conditions {
            *cond = cond.with(symbol.into(), value.into());
        }
        self.conditions.retain(|&cond| cond != Cond::True);
        self.open.retain(|&other| other != symbol);
        self.picked.insert(symbol, value);
    }

    /// Picks the least value that is left for each open size.
    pub fn completed(mut self) -> Result<Point, Undecided> {
        for symbol in self.open.clone() {
            self.pick(symbol, self.least(symbol, 0)?.ok_or(Undecided)?);
        }
        Ok(self.picked)
    }

    /// The least accepted value that is at least `floor`.
    pub fn least(&self, symbol: Symbol, floor: i64) -> Result<Option<i64>, Undecided> {
        let floor = floor.max(lowest(symbol));
        self.nearest(symbol, floor, i64::MAX)
    }

    /// The greatest accepted value that is at most `ceiling`.
    pub fn greatest(&self, symbol: Symbol, ceiling: i64) -> Result<Option<i64>, Undecided> {
        self.nearest(symbol, ceiling.min(symbol.bounds().greatest().unwrap_or(ceiling)).max(0), 0)
    }

    /// The first accepted value on the way from `start` to `end`.
    fn nearest(&self, symbol: Symbol, mut start: i64, end: i64) -> Result<Option<i64>, Undecided> {
        // The other conditions can be met whatever this size is.
        let groups = Groups::new(&self.conditions);
        let related = groups.of(symbol);
        let any_between = |a, b| self.any_between(related, symbol, a, b);
        if any_between(start, start)?.is_some() {
            return Ok(Some(start));
        }
        let Some(mut found) = any_between(start, end)? else { return Ok(None) };
        while start.abs_diff(found) > 1 {
            let middle = start.midpoint(found);
            match any_between(start, middle)? {
                Some(nearer) => found = nearer,
                None => start = middle,
            }
        }
        Ok(Some(found))
    }

    /// Any accepted value of the symbol from `a` to `b`, in either order.
    fn any_between(
        &self,
        related: &[Cond],
        symbol: Symbol,
        a: i64,
        b: i64,
    ) -> Result<Option<i64>, Undecided> {
        let (size, least, most) = (Size::from(symbol), a.min(b), a.max(b));
        let limits = [size.at_least(least), if most == i64::MAX { Cond::True } else { size.at_most(most) }];
        match self.solver.borrow_mut().find(&[related, &limits].concat()) {
            // A size that no condition has is left out of the point.
            Answer::Found(point) => {
                Ok(Some(point.get(&symbol).copied().unwrap_or(least.max(lowest(symbol)))))
            }
            Answer::Never => Ok(None),
            Answer::Unknown => Err(Undecided),
        }
    }
}

/// Whether the model runs at the sizes of this inference. A stale declaration makes no run fail.
pub fn runs(inference: &Inference) -> bool {
    inference.diagnostics.iter().all(|x| !x.is_error() || x.code == Code::DeclaredMismatch)
}

/// The sizes that the options gave a number, by name.
pub fn numbers(inference: &Inference) -> indexmap::IndexMap<String, i64> {
    inference.fixed.iter().filter_map(|(name, size)| Some((name.clone(), size.as_int()?))).collect()
}
