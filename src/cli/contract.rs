//! `onnx-shapes contract`

use super::{Exit, model, output};
use crate::{analysis::gate::Contract, report::gate::contract};
use std::path::PathBuf;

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
        let options = self.flags.options()?;
        let inference = model::load_and_infer(&self.model, &options)?;
        let exit = model::tell_diagnostics(&inference);
        if exit == Exit::Ok {
            let made = Contract::of(&inference, &options)?;
            let made = if self.flags.verbose { made } else { made.with_patterns(&inference) };
            let inputs = self.flags.inputs(&self.model, &inference.model);
            output::save(&self.output, &inputs, |out| contract::write(out, &made))?;
        }
        Ok(exit)
    }
}
