//! `onnx-shapes contract`

use super::{Exit, model, output};
use std::{io::Write, path::PathBuf};

/// Print a model's inputs, outputs and accepted sizes as a contract for `check --contract`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes contract model.onnx --dim batch=1..64 -o api.toml")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// Write the contract to this file
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// What to print
    #[arg(long, value_enum, default_value = "toml", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    flags: model::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A contract
    Toml,
    /// The inputs and outputs of a config.pbtxt for Triton Inference Server
    Triton,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let (model, options) = (model::open(&self.model)?, self.flags.options());
        let made = match self.format {
            Format::Toml => model.contract(&options),
            Format::Triton => model.triton_config(&options),
        };
        let contract = match made {
            Ok(contract) => contract,
            Err(error) => return self.flags.refuse(error),
        };
        self.flags.tell(&contract.diagnostics());
        output::save(&self.output, &model.inputs(&options), |out| write!(out, "{contract}"))?;
        Ok(Exit::Ok)
    }
}
