//! `onnx-shapes convert`

use super::{Exit, rewritten::Rewrite};
use crate::api::Convert;

/// Write the same function in another form
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes convert model.onnx --ir-version 8 -o older.onnx")]
pub struct Args {
    /// The version of the file format, for a runtime that says "Unsupported model IR version"
    #[arg(long, value_name = "N")]
    ir_version: Option<i64>,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let mut how = Convert::default();
        if let Some(version) = self.ir_version {
            how = how.ir_version(version);
        }
        self.rewrite.run(|model, options| model.convert(options, &how))
    }
}
