//! What a run of a model takes: arithmetic, weights and memory. `docs/cost.md` defines each figure.
//!
//! [`work`], [`parameters`] and [`memory`] each give a [`Total`], which lists what it leaves out.
//! [`sizes`] simplifies and compares their formulas, and [`grid`] shortens them for people.

mod grid;
mod memory;
mod parameters;
mod sizes;
mod work;

pub use grid::Grid;
pub use memory::Peak;
pub use sizes::TYPICAL_SIZE;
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

pub struct Cost {
    pub macs: Total,
    pub parameters: Total,
    pub parameter_bytes: Total,
    pub peak_activation_bytes: Total,
    /// Where the peak may be, the largest at typical sizes first.
    pub peaks: Vec<Peak>,
    /// The costliest first.
    pub operators: Vec<OperatorWork>,
    /// Those that have multiply-accumulates, the costliest first.
    pub nodes: Vec<NodeWork>,
    /// What a reader must know to read the figures rightly.
    pub notes: Vec<String>,
    /// The formulas hold only on it.
    pub grid: Grid,
}

#[derive(Default)]
pub struct Total {
    /// What was counted is the largest of these. One [`Size`] could not hold them all.
    pub largest_of: Vec<Size>,
    /// By reason. With any of these, what was counted is only a lower bound.
    pub gaps: IndexMap<String, Gap>,
}

/// The nodes or tensors that were not counted for one reason.
pub struct Gap {
    pub first: String,
    pub count: usize,
}

impl Total {
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
    }

    /// What was counted, if it is a number.
    pub fn as_int(&self) -> Option<i64> {
        self.largest_of.iter().exactly_one().ok()?.as_int()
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
    let (parameters, parameter_bytes) = parameters::count(&inference.model);
    let (peak_activation_bytes, peaks) = memory::peak(inference, &sizes);
    let notes = notes(inference, &sizes, [&macs, &peak_activation_bytes]);
    let grid = sizes.grid;
    Cost { macs, parameters, parameter_bytes, peak_activation_bytes, peaks, operators, nodes, notes, grid }
}

fn notes(inference: &Inference, sizes: &Sizes, totals: [&Total; 2]) -> Vec<String> {
    let symbols = totals.iter().flat_map(|total| &total.largest_of).flat_map(|size| size.symbols()).unique();
    let from_data = symbols.filter_map(|symbol| match inference.source(symbol)? {
        Source::Data { node, .. } => Some(format!("the data decides {symbol}, at {}", inference.label(node))),
        _ => None,
    });
    let is_open = |node: NodeId| inference[node].subgraphs.len() > 1 && sizes.condition(node).is_none();
    let open_branch = (0..inference.nodes.len()).map(NodeId).find(|&node| is_open(node)).map(|node| {
        format!("where the data picks a branch, as at {}, the costlier one counts", inference.label(node))
    });
    let declared = inference.values.iter().find(|value| value.basis == Basis::Declared).map(|value| {
        format!(
            "some shapes are taken from the file on trust, such as that of {}",
            &inference.model[value.name]
        )
    });
    let packed = parameters::packing_operator(&inference.model)
        .map(|op| format!("{op} packs several weights into one element, which counts as one parameter"));
    from_data.chain(open_branch).chain(declared).chain(packed).collect()
}
