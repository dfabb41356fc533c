//! The result of `cost` as JSON. The formulas hold for all sizes.

use crate::{
    analysis::{
        choice::numbers,
        cost::{Cost, Fit, Limit, Outcome, Total},
    },
    infer::Inference,
    report::json::{FORMAT, write_value},
    symbolic::Size,
};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use std::{
    borrow::Cow,
    io::{self, Write},
};

fn formula(total: &Total) -> String {
    match &total.largest_of[..] {
        [only] => only.to_string(),
        several => format!("max({})", several.iter().format(", ")),
    }
}

#[derive(Serialize)]
struct CostJson<'a> {
    format: u32,
    /// Null where something was not counted.
    #[serde(flatten)]
    totals: IndexMap<&'static str, Option<serde_json::Value>>,
    peak_node: Option<Cow<'a, str>>,
    /// What was counted of each total that is null.
    at_least: IndexMap<&'static str, serde_json::Value>,
    not_counted: Vec<GapJson<'a>>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    fit: Option<FitJson<'a>>,
    operators: Vec<OperatorJson<'a>>,
    nodes: Vec<NodeJson<'a>>,
}

#[derive(Serialize)]
struct GapJson<'a> {
    total: &'static str,
    reason: &'a str,
    first: &'a str,
    count: usize,
}

#[derive(Serialize)]
struct OperatorJson<'a> {
    op: &'a str,
    nodes: usize,
    macs: Size,
}

#[derive(Serialize)]
struct NodeJson<'a> {
    name: Cow<'a, str>,
    op: &'a str,
    macs: Size,
}

pub fn write_json(
    out: &mut impl Write,
    inference: &Inference,
    cost: &Cost,
    fit: Option<&Fit>,
) -> io::Result<()> {
    let value = |total: &Total| total.as_int().map_or_else(|| formula(total).into(), Into::into);
    let totals = cost.totals();
    let gaps = totals.iter().flat_map(|&(key, total)| {
        total.gaps.iter().map(move |(reason, gap)| GapJson {
            total: key,
            reason,
            first: &gap.first,
            count: gap.count,
        })
    });
    let operators = cost.operators.iter().map(|x| OperatorJson { op: &x.name, nodes: x.nodes, macs: x.macs });
    let nodes = cost.nodes.iter().map(|x| NodeJson {
        name: inference.label(x.node),
        op: inference.op_type(x.node),
        macs: x.macs,
    });
    let json = CostJson {
        format: FORMAT,
        totals: totals.iter().map(|&(key, total)| (key, total.is_whole().then(|| value(total)))).collect(),
        peak_node: cost.peaks.iter().exactly_one().ok().and_then(|peak| Some(inference.label(peak.node?))),
        at_least: totals
            .iter()
            .filter(|x| !x.1.is_whole())
            .map(|&(key, total)| (key, value(total)))
            .collect(),
        not_counted: gaps.collect(),
        notes: &cost.notes,
        fit: fit.map(FitJson::of),
        operators: operators.collect(),
        nodes: nodes.collect(),
    };
    write_value(out, &json)
}

#[derive(Serialize)]
struct FitJson<'a> {
    memory: i64,
    /// Null if it is undecided whether the run fits.
    fits: Option<bool>,
    undecided: Option<&'static str>,
    solve: Option<&'a str>,
    largest: Option<i64>,
    limited_by: Option<Limit>,
    /// The input sizes of the run that `fits` and `total_bytes` are about.
    sizes: IndexMap<String, i64>,
    total_bytes: Option<i64>,
}

impl<'a> FitJson<'a> {
    fn of(fit: &'a Fit) -> Self {
        let (fits, largest, undecided) = match fit.outcome {
            Outcome::Fits => (Some(true), None, None),
            Outcome::Largest(size, limit) => (Some(true), Some((size, limit)), None),
            Outcome::TooLarge => (Some(false), None, None),
            Outcome::Undecided(reason) => (None, None, Some(reason)),
        };
        let (largest, limited_by) = largest.unzip();
        let run = fit.run.as_ref();
        Self {
            memory: fit.memory,
            fits,
            undecided,
            solve: fit.solved.as_deref(),
            largest,
            limited_by,
            sizes: run.map(|run| numbers(&run.inference)).unwrap_or_default(),
            total_bytes: run.filter(|run| run.cost.total_bytes.is_whole()).and_then(|run| run.max_bytes),
        }
    }
}
