//! `onnx-shapes fix`

use super::{Exit, rewritten::Rewrite};
use crate::api::Model;

/// Repair what keeps a model from loading, where the file leaves one reading
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes fix broken.onnx -o fixed.onnx\n\n\
    If a fault can be read in two ways, nothing is written and the exit code is 1.")]
pub struct Args {
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        self.rewrite.run(Model::fix)
    }
}
