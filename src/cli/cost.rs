//! `onnx-shapes cost`

use super::{Exit, model, output};
use crate::api::Budget;
use std::{io::Write, path::PathBuf};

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
    #[arg(long, value_name = "BYTES", value_parser = Budget::parse_bytes)]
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
        let budget = self.memory.into_iter().fold(Budget::default(), Budget::memory);
        let budget = self.solve.as_deref().into_iter().fold(budget, Budget::solve);
        let cost = match model::open(&self.model)?.cost(&self.flags.options(), &budget) {
            Ok(cost) => cost,
            Err(error) => return self.flags.refuse(error),
        };
        self.flags.tell(&cost.diagnostics());
        match self.format {
            Format::Json => output::print(|out| cost.write_json(out))?,
            Format::Human => {
                let mut text = Vec::new();
                cost.write_styled(&mut text)?;
                output::print_styled(|out| out.write_all(&text))?;
            }
        }
        Ok(cost.verdict().into())
    }
}
