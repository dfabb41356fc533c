//! `onnx-shapes check`

use super::{Exit, model};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    model: PathBuf,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        Ok(model::tell_diagnostics(&model::load_and_infer(&self.model, &self.flags.options()?)?))
    }
}
