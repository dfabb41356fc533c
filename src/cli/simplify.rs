//! `onnx-shapes simplify`, and what `cut` and `free` share with it.

use super::{Exit, model, output, rewritten::Target};
use crate::{
    infer::{Options, UsageError},
    model::{ModelFile, Rewritten},
    report::rewrite::{write_human, write_json},
    rewrite::simplify::{Settings, Simplification, simplify},
};
use anyhow::{Context, Result};
use std::{
    io::{self, Write},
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
    pub(super) model: PathBuf,
    #[command(flatten)]
    target: Target,
    /// How to print what changed
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    pub(super) flags: model::Flags,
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
        drop(inference);
        self.save(model, rewritten, |out| write_human(out, &summary), |out| write_json(out, &summary))?;
        Ok(exit)
    }

    /// Writes the new model, and then tells what changed in the format that was asked for.
    pub(super) fn save(
        self,
        model: Arc<ModelFile>,
        rewritten: Rewritten,
        human: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
        json: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> Result<()> {
        let inputs = self.flags.inputs(&self.model, &model);
        drop(model);
        let saved = self.target.save(&inputs, rewritten)?;
        let mut text = Vec::new();
        match self.format {
            Format::Human => human(&mut text)?,
            Format::Json => json(&mut text)?,
        }
        match self.target.is_standard_output() {
            true => _ = anstream::stderr().write_all(&text),
            false => output::print_styled(|out| out.write_all(&text))?,
        }
        saved.tell();
        Ok(())
    }
}
