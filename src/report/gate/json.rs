//! The results of `check` as JSON.

use super::Named;
use crate::{
    analysis::gate::Verdict,
    report::json::{FORMAT, write_without_controls},
};
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
struct CheckJson<'a> {
    format: u32,
    verdict: Verdict,
    models: &'a [Named],
}

/// `verdict` is the worst of the models'.
pub fn write_check(out: &mut impl Write, verdict: Verdict, models: &[Named]) -> io::Result<()> {
    write(out, &CheckJson { format: FORMAT, verdict, models })
}

pub(in crate::report) fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let text = serde_json::to_string_pretty(value)?;
    text.lines().try_for_each(|line| write_without_controls(out, line).and_then(|()| writeln!(out)))
}
