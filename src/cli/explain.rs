//! `onnx-shapes explain`

use super::{Exit, model, output};
use std::{io::Write, path::PathBuf};

/// Tell where each size of a tensor comes from or why it is unknown, or what a node or a symbol is
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  onnx-shapes explain model.onnx logits\n  onnx-shapes explain model.onnx nonzero0"
)]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// The name of a tensor, a node or a symbol
    name: String,
    /// List every step of a long chain
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let report = model::open(&self.model)?.infer(&self.flags.options())?;
        let text = report.explain(&self.name, self.full || self.flags.verbose)?;
        let exit = self.flags.conclude(&report);
        output::print_styled(|out| out.write_all(text.0.as_bytes()))?;
        Ok(exit)
    }
}
