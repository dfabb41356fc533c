//! For programs. Nothing is grouped or left out.

use super::Compared;
use crate::{
    analysis::{
        gate::{Diff, Verdict},
        inside::Inside,
        review::{Amount, Figures},
    },
    report::{gate, json::FORMAT},
};
use indexmap::IndexMap;
use serde::Serialize;
use std::{
    collections::BTreeMap,
    io::{self, Write},
};

#[derive(Serialize)]
struct DiffJson<'a> {
    format: u32,
    verdict: Verdict,
    #[serde(flatten)]
    diff: &'a Diff,
    /// Null if no change is found inside, but not all is compared.
    identical: Option<bool>,
    inside: &'a Inside,
    old: FiguresJson<'a>,
    new: FiguresJson<'a>,
    added_operators: Vec<&'a str>,
    removed_operators: Vec<&'a str>,
}

#[derive(Serialize)]
struct FiguresJson<'a> {
    opsets: &'a BTreeMap<String, i64>,
    operators: &'a BTreeMap<String, usize>,
    sizes: &'a IndexMap<String, i64>,
    /// Null unless it is exact, as in the JSON of `cost`.
    #[serde(flatten)]
    totals: IndexMap<&'static str, Option<i64>>,
    at_least: IndexMap<&'static str, i64>,
    at_most: IndexMap<&'static str, i64>,
}

impl<'a> FiguresJson<'a> {
    fn of(figures: &'a Figures) -> Self {
        let Figures { opsets, operators, sizes, .. } = figures;
        let (totals, at_least, at_most) = Default::default();
        let mut json = Self { opsets, operators, sizes, totals, at_least, at_most };
        for (key, amount) in [
            ("macs", figures.macs),
            ("parameters", figures.parameters),
            ("unpacked_parameters", figures.unpacked_parameters),
            ("parameter_bytes", figures.parameter_bytes),
            ("peak_activation_bytes", figures.peak_activation_bytes),
        ] {
            json.totals.insert(key, None);
            match amount {
                Amount::Exactly(count) => json.totals[key] = Some(count),
                Amount::AtLeast(count) => _ = json.at_least.insert(key, count),
                Amount::AtMost(count) => _ = json.at_most.insert(key, count),
                Amount::Unknown => {}
            }
        }
        json
    }
}

pub fn write(out: &mut impl Write, compared: &Compared) -> io::Result<()> {
    let Compared { diff, inside, .. } = compared;
    let review = &diff.review;
    let json = DiffJson {
        format: FORMAT,
        verdict: compared.verdict(),
        diff,
        identical: inside.is_identical(),
        inside,
        old: FiguresJson::of(&review.old),
        new: FiguresJson::of(&review.new),
        added_operators: review.added_operators().map(|(name, _)| name).collect(),
        removed_operators: review.removed_operators().map(|(name, _)| name).collect(),
    };
    gate::json::write(out, &json)
}
