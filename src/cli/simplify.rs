//! `onnx-shapes simplify`, and what `cut` shares with it.

use super::{Exit, model, output, rewritten::Target};
use crate::{
    infer::{Options, UsageError},
    model::ModelFile,
    report::rewrite::{write_human, write_json},
    rewrite::simplify::{Settings, Simplification, simplify},
};
use anyhow::{Context, Result};
use std::{
    io::{Write, stderr},
    path::PathBuf,
    sync::Arc,
};

/// Write the model without the work that its shapes make needless; with all sizes fixed, a static one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes simplify model.onnx -o simple.onnx\n  \
    onnx-shapes simplify model.onnx --shape image=1x3x224x224 -o static.onnx")]
pub struct Args {
    /// Treat initializers that are also inputs as constants, and take them off the inputs
    #[arg(long)]
    freeze_defaults: bool,
    /// Take off the inputs that nothing reads any more
    #[arg(long)]
    drop_unused_inputs: bool,
    #[command(flatten)]
    rewrite: Rewrite,
}

#[derive(clap::Args)]
pub struct Rewrite {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    /// How to print what changed
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    flags: model::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let settings =
            Settings { drop_unused_inputs: self.drop_unused_inputs, freeze_defaults: self.freeze_defaults };
        self.rewrite.run(|model, options| simplify(model, options, settings))
    }
}

impl Rewrite {
    pub(super) fn run(
        self,
        rewrite: impl FnOnce(&Arc<ModelFile>, &Options) -> Result<Simplification, UsageError>,
    ) -> Result<Exit> {
        let (options, model) = (self.flags.options()?, model::load(&self.model)?);
        let Simplification { inference, rewritten, summary } =
            rewrite(&model, &options).with_context(|| self.model.display().to_string())?;
        let exit = model::tell_diagnostics(&inference);
        let Some(rewritten) = rewritten else { return Ok(exit) };
        let inputs = self.flags.inputs(&self.model, &model);
        drop((model, inference));
        let saved = self.target.save(&inputs, rewritten)?;
        let mut text = Vec::new();
        match self.format {
            Format::Human => write_human(&mut text, &summary)?,
            Format::Json => write_json(&mut text, &summary)?,
        }
        match self.target.is_standard_output() {
            true => _ = stderr().write_all(&text),
            false => output::print(|out| out.write_all(&text))?,
        }
        saved.tell();
        Ok(exit)
    }
}
