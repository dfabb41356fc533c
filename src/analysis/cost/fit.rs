//! Whether a run fits into a given memory, and the largest size at which it does.

use super::{Cost, Total, cost, sizes::upper_bound};
use crate::{
    analysis::choice::{Choice, Undecided, runs},
    infer::{Inference, Options, Source, UsageError, infer},
    symbolic::{Symbol, identifier, solve::Point},
};
use itertools::Itertools;
use serde::Serialize;

/// A size that still fits here has no bearing on the memory.
const MAX_SIZE: i64 = 1 << 50;
const NO_SIZES: &str = "the search for sizes that the model accepts gave up";
const NO_BOUND: &str = "the data decides a size, and no limit to it is known";
const GAPS: &str = "some tensors are not counted";

pub struct Fit {
    pub memory: i64,
    /// The size that was solved for.
    pub solved: Option<String>,
    pub outcome: Outcome,
    /// The run that the outcome is about, with numbers for all sizes.
    pub run: Option<Run>,
}

pub struct Run {
    pub inference: Inference,
    pub cost: Cost,
    /// An upper bound of the counted bytes, whatever the data.
    pub max_bytes: Option<i64>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Fits,
    /// This value of the solved size fits, and the next one does not.
    Largest(i64, Limit),
    TooLarge,
    Undecided(&'static str),
}

/// What stands in the way of a larger size.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Memory,
    Model,
    /// The end of the range that the options give the size.
    Range,
}

/// A size with a range is taken at its end, and any other but the `solved` one at its least.
/// The inference was made with the options, which count work, and has no errors.
pub fn fit(
    inference: &Inference,
    options: &Options,
    memory: i64,
    solved: Option<&str>,
) -> Result<Fit, UsageError> {
    let target = solved.map(|name| symbol_named(inference, name)).transpose()?;
    let search = Search { inference, options, memory };
    let found = match (ranges_at_their_ends(inference, target), target) {
        (Ok(choice), Some(target)) => search.solve(choice, target),
        (Ok(choice), None) => {
            refuse_open_sizes(&choice)?;
            choice.completed().and_then(|point| search.count_at(&point, Outcome::Fits))
        }
        (Err(undecided), _) => Err(undecided),
    };
    let (outcome, run) = found.unwrap_or((Outcome::Undecided(NO_SIZES), None));
    Ok(Fit { memory, solved: solved.map(identifier), outcome, run })
}

fn symbol_named(inference: &Inference, name: &str) -> Result<Symbol, UsageError> {
    let name = name.trim();
    let inputs = || {
        inference.symbols.iter().filter_map(|info| match info.source {
            Source::Input { name, .. } => Some((info.symbol, name.map(|name| &inference.model[name]))),
            _ => None,
        })
    };
    let by_symbol = inputs().find(|(symbol, _)| symbol.name() == name);
    if let Some((symbol, _)) = by_symbol.or_else(|| inputs().find(|&(_, label)| label == Some(name))) {
        return Ok(symbol);
    }
    match inference.fixed.iter().find(|(fixed, _)| *fixed == identifier(name)) {
        Some((_, size)) => size
            .as_symbol()
            .ok_or_else(|| UsageError(format!("cannot solve for `{name}`, since it is set to {size}"))),
        None => Err(UsageError::no_such("size", name, inputs().map(|(symbol, _)| symbol.name()))),
    }
}

fn ranges_at_their_ends(inference: &Inference, target: Option<Symbol>) -> Result<Choice, Undecided> {
    let mut choice = Choice::of(inference);
    for symbol in choice.open.clone().into_iter().filter(|&symbol| Some(symbol) != target) {
        if let Some(end) = symbol.bounds().greatest() {
            choice.pick(symbol, choice.greatest(symbol, end)?.ok_or(Undecided)?);
        }
    }
    Ok(choice)
}

/// Whether more than one value is left for a size.
fn is_open(choice: &Choice, symbol: Symbol) -> Result<bool, Undecided> {
    let least = choice.least(symbol, 0)?.ok_or(Undecided)?;
    Ok(choice.least(symbol, least.saturating_add(1))?.is_some())
}

/// Refuses sizes without a number or a range, since it helps nobody to hear that their least values fit.
fn refuse_open_sizes(choice: &Choice) -> Result<(), UsageError> {
    let open = choice.open.iter().filter(|&&symbol| is_open(choice, symbol).unwrap_or(true)).take(4);
    let open = open.map(|symbol| format!("`{symbol}`")).join(", ");
    if open.is_empty() {
        return Ok(());
    }
    Err(UsageError(format!(
        "the memory needs a size for {open}; give each a number or a range with --dim, or name one with --solve"
    )))
}

struct Search<'a> {
    inference: &'a Inference,
    options: &'a Options,
    memory: i64,
}

type Answer = Result<(Outcome, Option<Run>), Undecided>;

impl Search<'_> {
    fn infer_at(&self, point: &Point) -> Result<Inference, Undecided> {
        infer(&self.inference.model, &self.options.fixing(point)).ok().filter(runs).ok_or(Undecided)
    }

    /// Counts with all sizes fixed. The outcome is `if_it_fits` only if the count fits.
    fn count_at(&self, point: &Point, if_it_fits: Outcome) -> Answer {
        let inference = self.infer_at(point)?;
        let cost = cost(&inference);
        let max_bytes = upper_bound(&inference, &cost.total_bytes, &Point::new());
        let outcome = match max_bytes {
            Some(bytes) if bytes > self.memory => Outcome::TooLarge,
            _ if !cost.total_bytes.is_whole() => Outcome::Undecided(GAPS),
            None if depends_on_data(&cost.total_bytes) => Outcome::Undecided(NO_BOUND),
            None => Outcome::TooLarge,
            Some(_) => if_it_fits,
        };
        Ok((outcome, Some(Run { inference, cost, max_bytes })))
    }

    fn solve(&self, mut choice: Choice, target: Symbol) -> Answer {
        // A size such as the length of a mask has to grow with the target, and stays open.
        for symbol in choice.open.clone().into_iter().filter(|&symbol| symbol != target) {
            let mut narrower = choice.clone();
            narrower.pick(symbol, choice.least(symbol, 0)?.ok_or(Undecided)?);
            if is_open(&narrower, target)? {
                choice = narrower;
            }
        }
        // With numbers for the others, more tensors are seen to be views.
        let inference = self.infer_at(&choice.picked)?;
        let total = cost(&inference).total_bytes;
        let picked = choice.picked;
        let choice = Choice::of(&inference);
        let target =
            choice.open.iter().copied().find(|symbol| symbol.name() == target.name()).ok_or(Undecided)?;
        let point_at = |value: i64| {
            let mut choice = choice.clone();
            choice.pick(target, value);
            choice.completed()
        };
        let count_at = |value, outcome| {
            let point = point_at(value)?;
            Search { options: &self.options.fixing(&picked), ..*self }.count_at(&point, outcome)
        };
        let fits = |value| {
            Ok(upper_bound(&inference, &total, &point_at(value)?).is_some_and(|bytes| bytes <= self.memory))
        };

        let least = choice.least(target, 0)?.ok_or(Undecided)?;
        if !total.is_whole() || upper_bound(&inference, &total, &point_at(least)?).is_none() {
            // The least size may still be seen not to fit.
            let why = if total.is_whole() { NO_BOUND } else { GAPS };
            let (outcome, run) = count_at(least, Outcome::Undecided(why))?;
            return Ok((outcome, run.filter(|_| matches!(outcome, Outcome::TooLarge))));
        }
        let largest = bisect(&choice, target, least, fits)?;
        let outcome = match choice.least(target, largest.saturating_add(1))? {
            Some(next) if next >= MAX_SIZE => return count_at(least, Outcome::Fits),
            Some(_) => Outcome::Largest(largest, Limit::Memory),
            None if target.bounds().greatest() == Some(largest) => Outcome::Largest(largest, Limit::Range),
            None => Outcome::Largest(largest, Limit::Model),
        };
        count_at(largest, outcome)
    }
}

/// From `fitting` on, the last accepted value before one that does not fit.
fn bisect(
    choice: &Choice,
    target: Symbol,
    mut fitting: i64,
    fits: impl Fn(i64) -> Result<bool, Undecided>,
) -> Result<i64, Undecided> {
    let mut beyond = MAX_SIZE;
    while beyond - fitting > 1 {
        // The probe doubles at first, since the solver is quicker with small numbers.
        let probe = fitting.midpoint(beyond).min(2 * fitting + 1);
        match choice.least(target, probe)? {
            Some(value) if value < beyond && fits(value)? => fitting = value,
            _ => beyond = probe,
        }
    }
    Ok(fitting)
}

fn depends_on_data(total: &Total) -> bool {
    total.largest_of.iter().any(|size| size.newest_symbol().is_some_and(Symbol::is_derived))
}
