//! `onnx-shapes infer`

use super::{Exit, model, output};
use crate::base::limits::MAX_RANK;
use std::path::PathBuf;

/// Print the graph as JSON, with every tensor's dtype, shape and strides
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes infer model.onnx --dim batch=1 -o shapes.json")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// Write the JSON to this file
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Add `pitches`: row-major strides, padded to this rank with the element count
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=MAX_RANK as i64))]
    pad_rank: Option<u8>,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let (model, options) = (model::open(&self.model)?, self.flags.options());
        let report = model.infer(&options)?;
        let pad_rank = self.pad_rank.map(usize::from);
        output::save(&self.output, &model.inputs(&options), |out| report.write_json_padded(out, pad_rank))?;
        let exit = self.flags.conclude(&report);
        // The process ends here, which frees them faster.
        std::mem::forget((model, report));
        Ok(exit)
    }
}
