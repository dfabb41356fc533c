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
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let (model, options) = (model::open(&self.model)?, self.flags.options());
        let contract = match model.contract(&options) {
            Ok(contract) => contract,
            Err(error) => return self.flags.refuse(error),
        };
        self.flags.tell(&contract.diagnostics());
        output::save(&self.output, &model.inputs(&options), |out| write!(out, "{contract}"))?;
        Ok(Exit::Ok)
    }
}
