//! `onnx-shapes diff`

use super::{Exit, check, independence, model, output};
use crate::report::diff::{github, human};
use std::path::PathBuf;

/// Tell what changed between two models: for callers, inside, and in what a run takes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes diff model.onnx model_int8.onnx\n\n\
    --shape and --dim take the old model's names, and narrow the calls that count.\n\
    Exit codes: 0 nothing breaks, 1 a call that worked can fail or get another shape or order of outputs, 3 undecided.")]
pub struct Args {
    /// The model that callers use now, or - for standard input
    old: PathBuf,
    /// The model that is to replace it
    new: PathBuf,
    /// Exit with 1 on any change of what is computed, and with 3 if weights are absent
    #[arg(long)]
    identical: bool,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    demands: independence::Flags,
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
        let (old, new) = (model::open(&self.old)?, model::open(&self.new)?);
        let diff = old.diff_demanding(&new, &self.flags.options(), &self.demands.demands())?;
        let diff = diff.require_identical(self.identical);
        match self.format {
            Format::Json => output::print(|out| diff.write_json(out))?,
            Format::Github => output::print(|out| github::write(out, &diff.0))?,
            Format::Markdown => output::print(|out| diff.write_markdown(out))?,
            Format::Human => {
                self.flags.tell(&diff.diagnostics());
                output::print_styled(|out| human::write(out, &diff.0))?;
            }
        }
        Ok(diff.verdict().into())
    }
}
