//! What a run of a model takes: arithmetic, weights and memory. `docs/cost.md` defines each figure.
//!
//! [`work`], [`parameters`], [`memory`] and [`cache`] each give a [`Total`], which lists what it leaves
//! out. [`sizes`] simplifies and compares their formulas, and [`grid`] shortens them for people.
//! [`mod@fit`] holds the bytes against a given memory.

mod cache;
mod fit;
mod grid;
mod memory;
pub mod parameters;
mod sizes;
mod work;

pub use fit::{Fit, Limit, Outcome, Run, fit};
pub use grid::Grid;
pub use memory::Peak;
pub use sizes::{TYPICAL_SIZE, upper_bound};
pub use work::{NodeWork, OperatorWork};

use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, Source},
    symbolic::Size,
};
use indexmap::IndexMap;
use itertools::Itertools;
use sizes::Sizes;
use std::borrow::Cow;

const TOO_LARGE: &str = "a size is negative, or the count is too long or past 64 bits";

pub struct Cost {
    pub macs: Total,
    /// The elements of the weights, as they are stored.
    pub parameters: Total,
    /// The parameters that the model had before it was quantized.
    pub unpacked_parameters: Total,
    pub parameter_bytes: Total,
    pub peak_activation_bytes: Total,
    /// Where the peak may be, the largest at typical sizes first.
    pub peaks: Vec<Peak>,
    pub input_bytes: Total,
    pub output_bytes: Total,
    /// The peak of the activations that are neither inputs nor outputs.
    pub peak_inner_bytes: Total,
    pub inner_peaks: Vec<Peak>,
    /// Weights, inputs, outputs and the inner peak.
    pub total_bytes: Total,
    pub kv_cache_bytes_per_token: Total,
    /// The work of each operator, the costliest first.
    pub operators: Vec<OperatorWork>,
    /// The nodes that have multiply-accumulates, the costliest first.
    pub nodes: Vec<NodeWork>,
    /// What a reader must know to read the figures rightly.
    pub notes: Vec<String>,
    /// The formulas hold only for the sizes on this grid.
    pub grid: Grid,
}

#[derive(Default)]
pub struct Total {
    /// What was counted is the largest of these. One [`Size`] could not hold them all.
    pub largest_of: Vec<Size>,
    /// What was not counted, by reason. With any gap, what was counted is only a lower bound.
    pub gaps: IndexMap<String, Gap>,
}

/// The nodes or tensors that were not counted for one reason.
#[derive(Clone)]
pub struct Gap {
    pub first: String,
    pub count: usize,
}

impl Cost {
    /// Each total, by the name that reports give it.
    pub fn totals(&self) -> [(&'static str, &Total); 10] {
        [
            ("macs", &self.macs),
            ("parameters", &self.parameters),
            ("unpacked_parameters", &self.unpacked_parameters),
            ("parameter_bytes", &self.parameter_bytes),
            ("peak_activation_bytes", &self.peak_activation_bytes),
            ("input_bytes", &self.input_bytes),
            ("output_bytes", &self.output_bytes),
            ("peak_inner_bytes", &self.peak_inner_bytes),
            ("total_bytes", &self.total_bytes),
            ("kv_cache_bytes_per_token", &self.kv_cache_bytes_per_token),
        ]
    }
}

impl Total {
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
    }

    /// What was counted, if it is a number.
    pub fn as_int(&self) -> Option<i64> {
        self.largest_of.iter().exactly_one().ok()?.as_int()
    }

    /// The sum over named tensors, each with its amount or the reason why it has none.
    fn sum<'a>(parts: impl Iterator<Item = (Cow<'a, str>, Result<Size, &'static str>)>) -> Self {
        let mut total = Self::default();
        let mut sum = Size::ZERO;
        for (name, part) in parts {
            match part.map(|size| sum + size) {
                Ok(Size::Unknown) => total.leave_out(name, TOO_LARGE),
                Ok(more) => sum = more,
                Err(reason) => total.leave_out(name, reason),
            }
        }
        Self { largest_of: vec![sum], ..total }
    }

    /// The sum of this total and `other`, which must be one formula.
    fn plus(&self, other: &Self) -> Self {
        let mut total = Self { largest_of: Vec::new(), gaps: self.gaps.clone() };
        for (reason, gap) in &other.gaps {
            total
                .gaps
                .entry(reason.clone())
                .and_modify(|own| own.count += gap.count)
                .or_insert_with(|| gap.clone());
        }
        for (&own, &more) in self.largest_of.iter().cartesian_product(&other.largest_of) {
            let sum = own + more;
            if sum.is_known() {
                total.largest_of.push(sum);
            } else {
                total.leave_out("the sum".into(), TOO_LARGE);
                total.largest_of.push(own);
            }
        }
        total
    }

    fn leave_out(&mut self, name: Cow<str>, reason: impl Into<String>) {
        self.gaps.entry(reason.into()).or_insert_with(|| Gap { first: name.into(), count: 0 }).count += 1;
    }
}

/// The inference must have counted work, and have no errors.
pub fn cost(inference: &Inference) -> Cost {
    let sizes = Sizes::new(inference);
    complete(inference, work::count(inference, &sizes), sizes)
}

/// As [`cost`], but only for round input sizes if that makes the formulas much shorter.
pub fn brief_cost(inference: &Inference) -> Cost {
    let sizes = Sizes::new(inference);
    let work = work::count(inference, &sizes);
    let grid = work.total.largest_of.first().and_then(|&macs| Grid::fitting(macs, &sizes));
    match grid.and_then(|grid| Sizes::on(grid, inference)) {
        Some(sizes) => complete(inference, work::count(inference, &sizes), sizes),
        None => complete(inference, work, sizes),
    }
}

fn complete(inference: &Inference, work: work::Work, sizes: Sizes) -> Cost {
    let work::Work { total: macs, operators, nodes } = work;
    let main = inference.main();
    let weights = parameters::count(&inference.model);
    let (peak_activation_bytes, peaks) = memory::peak(inference, &sizes, &Default::default());
    let (peak_inner_bytes, inner_peaks) = memory::peak(inference, &sizes, &memory::callers_values(inference));
    let input_bytes = memory::of_ports(inference, &sizes, main.inputs.iter().copied());
    let output_bytes = memory::of_ports(inference, &sizes, main.outputs.iter().flatten().copied());
    let total_bytes = peak_inner_bytes.plus(&weights.bytes.plus(&input_bytes).plus(&output_bytes));
    Cost {
        notes: notes(inference, &sizes, [&macs, &peak_activation_bytes, &total_bytes]),
        kv_cache_bytes_per_token: cache::bytes_per_token(inference, &sizes),
        macs,
        parameters: weights.stored,
        unpacked_parameters: weights.unpacked,
        parameter_bytes: weights.bytes,
        peak_activation_bytes,
        peaks,
        input_bytes,
        output_bytes,
        peak_inner_bytes,
        inner_peaks,
        total_bytes,
        operators,
        nodes,
        grid: sizes.grid,
    }
}

fn notes(inference: &Inference, sizes: &Sizes, totals: [&Total; 3]) -> Vec<String> {
    let symbols = totals.iter().flat_map(|total| &total.largest_of).flat_map(|size| size.symbols()).unique();
    let from_data = symbols.filter_map(|symbol| match inference.source(symbol)? {
        Source::Data { node, .. } => Some(format!("the data decides {symbol}, at {}", inference.label(node))),
        _ => None,
    });
    let is_open = |node: NodeId| inference[node].subgraphs.len() > 1 && sizes.condition(node).is_none();
    let open_branch = inference.node_ids().find(|&node| is_open(node)).map(|node| {
        format!("where the data picks a branch, as at {}, the costlier one counts", inference.label(node))
    });
    let declared = inference.values.iter().find(|value| value.basis == Basis::Declared).map(|value| {
        format!(
            "some shapes are taken from the file on trust, such as that of {}",
            &inference.model[value.name]
        )
    });
    from_data.chain(open_branch).chain(declared).collect()
}
