//! `onnx-shapes cost`

use super::{Exit, model, output};
use crate::{
    analysis::cost::{Outcome, brief_cost, cost, fit},
    infer::Options,
    report::cost::{write_fit, write_human, write_json},
};
use anyhow::Context;
use std::path::PathBuf;

/// Count multiply-accumulates, parameters and memory, and tell what fits
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes cost model.onnx --dim batch=1 --dim tokens=128\n  \
    onnx-shapes cost model.onnx --memory 8GiB --solve tokens\n\n\
    Exit codes with --memory: 0 it fits, 1 it does not, 3 undecided.")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// How to print the results
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    /// Tell whether weights, inputs, outputs and activations fit in this much: `8GiB`, `500MB`
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    memory: Option<i64>,
    /// Find the largest value of this size that fits
    #[arg(long, value_name = "NAME", requires = "memory")]
    solve: Option<String>,
    #[command(flatten)]
    flags: model::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let options = Options { count_work: true, ..self.flags.options()? };
        let inference = model::load_and_infer(&self.model, &options)?;
        let exit = model::tell_diagnostics(&inference);
        if exit != Exit::Ok {
            return Ok(exit);
        }
        let fit = self.memory.map(|memory| fit(&inference, &options, memory, self.solve.as_deref()));
        let fit = fit.transpose().with_context(|| self.model.display().to_string())?;
        match (self.format, &fit) {
            (Format::Json, _) => {
                output::print(|out| write_json(out, &inference, &cost(&inference), fit.as_ref()))
            }
            (Format::Human, None) => {
                output::print_styled(|out| write_human(out, &inference, &brief_cost(&inference)))
            }
            (Format::Human, Some(fit)) => output::print_styled(|out| write_fit(out, &inference, fit)),
        }?;
        Ok(match fit.map(|fit| fit.outcome) {
            Some(Outcome::TooLarge) => Exit::Failed,
            Some(Outcome::Undecided(_)) => Exit::Undecided,
            _ => Exit::Ok,
        })
    }
}

fn parse_bytes(text: &str) -> anyhow::Result<i64> {
    let bytes = parse_size::parse_size(text.trim()).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.context("expected a number of bytes, such as 8GiB, 1.5GB or 4096")
}
