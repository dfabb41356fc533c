//! `onnx-shapes explain`

use super::{Exit, model, output};
use crate::{analysis::gate::explain, report::gate::human};
use anyhow::Context;
use std::path::PathBuf;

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
        let inference = model::load_and_infer(&self.model, &self.flags.options()?)?;
        let explanation = explain(&inference, &self.name).context(self.model.display().to_string())?;
        let exit = model::tell_diagnostics(&inference);
        output::print_styled(|out| {
            human::write_explanations(out, &explanation, self.full || self.flags.verbose)
        })
        .map(|()| exit)
    }
}
