//! `onnx-shapes infer`

use super::{Exit, model, output};
use crate::{
    base::limits::{MAX_RANK, STACK_BYTES},
    report::json,
    symbolic::Arena,
};
use std::{path::PathBuf, thread};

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
        let inference = model::load_and_infer(&self.model, &self.flags.options()?)?;
        let pad_rank = self.pad_rank.map(usize::from);
        let inputs = self.flags.inputs(&self.model, &inference.model);
        thread::scope(|scope| {
            // The diagnostics come last, so the model is validated while its graph is written. The
            // inference keeps the result. Without this thread, the writer does the work.
            if let Some(arena) = Arena::fork_current_if_small() {
                let (thread, inference) = (thread::Builder::new().stack_size(STACK_BYTES), &inference);
                let _ = thread.spawn_scoped(scope, move || arena.enter(|| drop(inference.reported())));
            }
            output::save(&self.output, &inputs, |out| json::write(out, &inference, pad_rank))
        })?;
        let exit = model::tell_diagnostics(&inference);
        // The process ends here, which frees it faster.
        std::mem::forget(inference);
        Ok(exit)
    }
}
