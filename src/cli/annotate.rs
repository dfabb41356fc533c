//! `onnx-shapes annotate`

use super::{Exit, rewritten::Rewrite};
use crate::api::Model;

/// Write the model with the inferred shapes stored in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes annotate model.onnx --dim batch=1 -o static.onnx")]
pub struct Args {
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        self.rewrite.run(Model::annotate)
    }
}
