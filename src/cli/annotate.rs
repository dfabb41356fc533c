//! `onnx-shapes annotate`

use super::{Exit, model, output};
use crate::{
    model::ModelFile,
    report::annotate::write_summary,
    rewrite::annotate::{annotate, external},
};
use anyhow::{Context, bail};
use std::{
    io::{IsTerminal, Write, stderr, stdout},
    path::PathBuf,
};

/// Write the model with the inferred shapes stored in it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes annotate model.onnx --dim batch=1 -o static.onnx")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// The file to write, which may be MODEL itself, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let target = Some(&*self.output).filter(|path| !output::is_standard_output(path));
        if target.is_none() && stdout().is_terminal() {
            bail!("a model is binary, and standard output is a terminal; name a file with -o");
        }
        self.flags.rules.iter().try_for_each(|rules| output::protect(rules, &self.output))?;
        let options = self.flags.options()?;
        let model = model::load_by(ModelFile::open_to_copy, &self.model)?;
        let mut annotation = annotate(&model, &options).with_context(|| self.model.display().to_string())?;
        let exit = model::tell_diagnostics(&annotation.inference);
        let Some(rewritten) = annotation.rewritten.take() else { return Ok(exit) };
        let unchecked = external::check(&model, target)?;
        let mut summary = Vec::new();
        write_summary(&mut summary, &annotation, &unchecked)?;
        // Windows does not replace a file that is mapped, so the map must end with the writing.
        drop((model, annotation));
        output::save(&self.output, move |out| rewritten.write(out))?;
        let _ = stderr().write_all(&summary);
        Ok(exit)
    }
}
