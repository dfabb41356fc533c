//! `onnx-shapes convert`

use super::{Exit, rewritten::Rewrite};
use crate::api::Convert;

/// Write the same function in another form
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes convert model.onnx --ir-version 8 -o older.onnx")]
pub struct Args {
    /// Convert the floats to float16, bfloat16 or float32, where that is safe
    #[arg(long, value_name = "DTYPE")]
    dtype: Option<String>,
    /// Let this node keep its dtype; `*` matches any text. May be repeated
    #[arg(long, value_name = "NODE", requires = "dtype")]
    keep: Vec<String>,
    /// Give the inputs and outputs the new dtype too
    #[arg(long, requires = "dtype")]
    convert_io: bool,
    /// The version of the file format, for a runtime that says "Unsupported model IR version"
    #[arg(long, value_name = "N")]
    ir_version: Option<i64>,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let mut how = Convert::default();
        if let Some(dtype) = self.dtype {
            how = self.keep.into_iter().fold(how.dtype(dtype), Convert::keep).convert_io(self.convert_io);
        }
        if let Some(version) = self.ir_version {
            how = how.ir_version(version);
        }
        self.rewrite.run(|model, options| model.convert(options, &how))
    }
}
