//! What a reviewer asks of two models besides their interface: what they are made of, and what a run takes.
//!
//! Formulas in different sizes are hard to compare, so the runs are counted at one call that both accept.

use super::{
    choice::{Choice, numbers, runs},
    cost::{TYPICAL_SIZE, Total, cost, parameters, upper_bound},
};
use crate::{
    infer::{Inference, Options, Source, infer},
    model::ModelFile,
    ops::{Op, custom::qualified},
    symbolic::{Size, Symbol, solve::Point},
};
use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use std::{collections::BTreeMap, sync::Arc};

/// The most input sizes for which a call is chosen. Each choice looks at the conditions on all of them.
const MAX_SIZES: usize = 2048;

pub struct Review {
    pub old: Figures,
    pub new: Figures,
}

pub struct Figures {
    /// The imported version of each domain. The default domain is `ai.onnx`.
    pub opsets: BTreeMap<String, i64>,
    /// How many nodes the file has of each operator.
    pub operators: BTreeMap<String, usize>,
    /// The number of nodes other than Constants.
    pub nodes: usize,
    pub parameters: Amount,
    pub unpacked_parameters: Amount,
    pub parameter_bytes: Amount,
    /// The sizes of the run that the further figures are about.
    pub sizes: IndexMap<String, i64>,
    pub macs: Amount,
    pub peak_activation_bytes: Amount,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Amount {
    Exactly(i64),
    /// Something was not counted.
    AtLeast(i64),
    /// The data decides the amount.
    AtMost(i64),
    Unknown,
}

/// What a review needs of an inference, which can then be dropped.
pub struct Subject {
    model: Arc<ModelFile>,
    options: Options,
    /// `None` if the model has more than [`MAX_SIZES`] input sizes.
    choice: Option<Choice>,
    shapes: IndexMap<String, Vec<Size>>,
    fixed: IndexMap<String, i64>,
    /// The likely batch sizes: those that first occur on axis 0 of an input with several axes.
    batches: Vec<Symbol>,
}

impl Review {
    pub fn of(old: &Subject, new: &Subject) -> Self {
        let at_first = old.choose(None);
        let new_point = new.choose(at_first.as_ref().map(|point| (old, point)));
        // The new model may accept less, so the old one follows it in turn.
        let old_point = old.choose(new_point.as_ref().map(|point| (new, point)));
        Self { old: old.figures(old_point), new: new.figures(new_point) }
    }

    pub fn added_operators(&self) -> impl Iterator<Item = (&str, usize)> {
        self.new.operators_beyond(&self.old)
    }

    pub fn removed_operators(&self) -> impl Iterator<Item = (&str, usize)> {
        self.old.operators_beyond(&self.new)
    }
}

impl Figures {
    fn operators_beyond(&self, other: &Self) -> impl Iterator<Item = (&str, usize)> {
        let own = self.operators.iter().filter(|(name, _)| !other.operators.contains_key(*name));
        own.map(|(name, &count)| (name.as_str(), count))
    }
}

impl Subject {
    /// `options` are those that the inference was made with.
    pub fn of(inference: &Inference, options: &Options) -> Self {
        let shape = |&input: &_| Some((inference.name(input).into(), inference[input].ty.shape()?.to_vec()));
        let shapes: IndexMap<String, Vec<Size>> = inference.main().inputs.iter().filter_map(shape).collect();
        let is_batch = |source: Source| {
            matches!(source, Source::Input { input, axis: 0, .. }
                if shapes.get(&inference.model[input]).is_some_and(|shape| shape.len() > 1))
        };
        Self {
            model: inference.model.clone(),
            options: Options { count_work: true, ..options.clone() },
            choice: Some(Choice::of(inference)).filter(|choice| choice.open.len() <= MAX_SIZES),
            fixed: numbers(inference),
            batches: inference.symbols.iter().filter(|x| is_batch(x.source)).map(|x| x.symbol).collect(),
            shapes,
        }
    }

    /// The accepted sizes that are nearest to the call of another model, or else to a typical one.
    fn choose(&self, like: Option<(&Self, &Point)>) -> Option<Point> {
        let mut choice = self.choice.clone()?;
        let targets = like.map(|(other, point)| self.sizes_of_call(other, point)).unwrap_or_default();
        for symbol in choice.open.clone() {
            let typical = || if self.batches.contains(&symbol) { 1 } else { TYPICAL_SIZE };
            let target = targets.get(symbol.name()).copied().unwrap_or_else(typical);
            let value =
                choice.least(symbol, target).ok()?.or_else(|| choice.greatest(symbol, target).ok()?)?;
            choice.pick(symbol, value);
        }
        Some(choice.picked)
    }

    /// The value to aim at for each size, by name: what `other` has at `point` on the same axis of the same
    /// input, or else under the same name.
    fn sizes_of_call(&self, other: &Self, point: &Point) -> HashMap<String, i64> {
        let named = point.iter().map(|(symbol, &value)| (symbol.name().into(), value));
        let pairs = self.shapes.iter().filter_map(|(name, own)| Some((own, other.shapes.get(name)?)));
        let axes = pairs
            .filter(|(own, theirs)| own.len() == theirs.len())
            .flat_map(|(own, theirs)| own.iter().zip(theirs));
        let placed = axes.rev().filter_map(|(own, theirs)| {
            Some((own.as_symbol()?.name().into(), theirs.evaluate(&|symbol| point.get(&symbol).copied())?))
        });
        other.fixed.clone().into_iter().chain(named).chain(placed).collect()
    }

    fn figures(&self, point: Option<Point>) -> Figures {
        let model = &self.model;
        let domain = |name: &str| if name.is_empty() { "ai.onnx".into() } else { name.into() };
        let operators = model.nodes.iter().counts_by(|node| (node.domain, node.op));
        let operators: BTreeMap<_, _> = operators
            .into_iter()
            .map(|((of, op), count)| (qualified(&model[of], &model[op]), count))
            .collect();
        let weights = parameters::count(model);
        let mut figures = Figures {
            opsets: model.opsets.iter().map(|(&name, &version)| (domain(&model[name]), version)).collect(),
            nodes: operators
                .iter()
                .filter(|(name, _)| *name != Op::Constant.operator().name)
                .map(|(_, count)| count)
                .sum(),
            operators,
            parameters: Amount::of(&weights.stored),
            unpacked_parameters: Amount::of(&weights.unpacked),
            parameter_bytes: Amount::of(&weights.bytes),
            sizes: IndexMap::new(),
            macs: Amount::Unknown,
            peak_activation_bytes: Amount::Unknown,
        };
        let inference = point.and_then(|point| infer(model, &self.options.fixing(&point)).ok());
        if let Some(inference) = inference.filter(runs) {
            let cost = cost(&inference);
            let amount = |total: &Total| match upper_bound(&inference, total, &Point::new()) {
                Some(most) if total.is_whole() && total.as_int().is_none() => Amount::AtMost(most),
                _ => Amount::of(total),
            };
            figures.macs = amount(&cost.macs);
            figures.peak_activation_bytes = amount(&cost.peak_activation_bytes);
            figures.sizes = numbers(&inference);
        }
        figures
    }
}

impl Amount {
    fn of(total: &Total) -> Self {
        let least = total.largest_of.iter().filter_map(|size| size.bounds().least()).max();
        match (total.as_int().filter(|_| total.is_whole()), least) {
            (Some(amount), _) => Self::Exactly(amount),
            (None, Some(least @ 1..)) => Self::AtLeast(least),
            _ => Self::Unknown,
        }
    }
}
