//! `onnx-shapes diff`

use super::{Exit, check, model, output};
use crate::{
    analysis::gate::diff,
    report::diff::{Compared, github, human, json, markdown},
};
use anyhow::Context;
use std::path::PathBuf;

/// Tell what changed for callers between two models, and in what a run takes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes diff model.onnx model_int8.onnx\n\n\
    --shape and --dim take the old model's names, and narrow the calls that count.\n\
    Exit codes: 0 nothing breaks, 1 a call that worked can fail or get another shape or order of outputs, 3 undecided.")]
pub struct Args {
    /// The model that callers use now, or - for standard input
    old: PathBuf,
    /// The model that is to replace it
    new: PathBuf,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    flags: model::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// A comment for a pull request
    Markdown,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        check::refuse_stdin_twice([&self.old, &self.new])?;
        let [old, new] = [&self.old, &self.new].map(|path| path.display().to_string());
        let options = self.flags.options()?;
        let diff = diff(&model::load(&self.old)?, &model::load(&self.new)?, &options).context(old.clone())?;
        let compared = Compared { old, new, diff, in_full: self.flags.verbose };
        match self.format {
            Format::Json => output::print(|out| json::write(out, &compared.diff))?,
            Format::Github => output::print(|out| github::write(out, &compared))?,
            Format::Markdown => output::print(|out| markdown::write(out, &compared))?,
            Format::Human => {
                check::tell_findings(&compared.diff.diagnostics, None, self.flags.verbose);
                output::print_styled(|out| human::write(out, &compared))?;
            }
        }
        Ok(compared.diff.verdict.into())
    }
}
