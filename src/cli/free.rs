//! `onnx-shapes free`

use super::{Exit, model, simplify::Rewrite};
use crate::{
    report::free::{write_human, write_json},
    rewrite::free::{Freeing, Request, free},
};
use anyhow::{Context, Result};

/// Write the model with a baked-in batch size made dynamic, so that each sample gets the result that it got alone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes free model.onnx -o batched.onnx\n  \
    onnx-shapes free model.onnx --dim batch=8 -o eight.onnx\n  \
    onnx-shapes free model.onnx --axis image:2=height --axis image:3=width -o any_size.onnx")]
pub struct Args {
    /// Free this axis, and not axis 0 of every input: `state:1=batch`, `image:2=height`, `'past.*:0=batch'`
    #[arg(long, value_name = "INPUT:AXIS=NAME")]
    axis: Vec<String>,
    /// The name of the batch
    #[arg(long, default_value = "batch")]
    name: String,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let (request, rewrite) = (Request::new(&self.name, &self.axis)?, self.rewrite);
        let (options, model) = (rewrite.flags.options()?, model::load(&rewrite.model)?);
        let freeing =
            free(&model, &options, &request).with_context(|| rewrite.model.display().to_string())?;
        let refused = if freeing.is_undecided() { Exit::Undecided } else { Exit::Failed };
        let (Freeing::Done(inference, _) | Freeing::Refused(inference)) = &freeing;
        let exit = model::tell_diagnostics(inference);
        let Freeing::Done(inference, done) = freeing else { return Ok(refused) };
        let (rewritten, summary) = *done;
        drop(inference);
        rewrite.save(model, rewritten, |out| write_human(out, &summary), |out| write_json(out, &summary))?;
        Ok(exit)
    }
}
