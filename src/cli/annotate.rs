//! `onnx-shapes annotate`

use super::{Exit, model, rewritten::Target};
use crate::{report::annotate::write_summary, rewrite::annotate::annotate};
use anyhow::Context;
use std::{
    io::{Write, stderr},
    path::PathBuf,
};

/// Write the model with the inferred shapes stored in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes annotate model.onnx --dim batch=1 -o static.onnx")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let options = self.flags.options()?;
        let model = model::load(&self.model)?;
        let mut annotation = annotate(&model, &options).with_context(|| self.model.display().to_string())?;
        let exit = model::tell_diagnostics(&annotation.inference);
        let Some(rewritten) = annotation.rewritten.take() else { return Ok(exit) };
        let inputs = self.flags.inputs(&self.model, &model);
        let mut summary = Vec::new();
        write_summary(&mut summary, &annotation)?;
        let saved = self.target.save(&inputs, rewritten)?;
        let _ = stderr().write_all(&summary);
        saved.tell();
        Ok(exit)
    }
}
