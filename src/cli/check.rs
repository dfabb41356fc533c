//! `onnx-shapes check`

use super::{Exit, model, output};
use crate::{
    analysis::gate::{Checked, Contract, Demands, Finding, Verdict, check},
    base::limits::STACK_BYTES,
    infer::Options,
    report::{
        gate::{Named, github, human, json, sarif},
        terminal,
    },
    symbolic::Arena,
};
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// Check models for errors, tell which sizes they accept, and prove ranges and contracts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes check model.onnx --dim tokens=1..4096\n  \
    onnx-shapes check models/*.onnx --contract api.toml --format github\n\n\
    Exit codes: 0 passed, 1 failed, 2 bad usage or an unreadable file, 3 undecided.")]
pub struct Args {
    /// The .onnx files, or - for standard input
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Require the inputs, outputs and sizes in this file; `onnx-shapes contract` writes one
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// How to print the results
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    /// Exit with 3 unless every tensor's dtype and shape are inferred
    #[arg(long)]
    complete: bool,
    /// Exit with 1 on a warning
    #[arg(long)]
    deny_warnings: bool,
    /// Name the node that needs each condition, and list every assumption
    #[arg(long)]
    why: bool,
    #[command(flatten)]
    flags: model::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        refuse_stdin_twice(&self.models)?;
        let options = self.flags.options()?;
        let contract = self.contract.as_deref().map(Contract::read).transpose()?;
        let demands = Demands {
            contract: contract.as_ref(),
            complete: self.complete,
            deny_warnings: self.deny_warnings,
        };
        let models = match &self.models[..] {
            [only] => vec![check_file(only, &options, demands)],
            several => check_files(several, &options, demands)?,
        };
        let worst = models.iter().map(|model| model.checked.verdict).max().unwrap_or(Verdict::Ok);
        match self.format {
            Format::Human => return self.tell(&models).map(|()| worst.into()),
            Format::Json => output::print(|out| json::write_check(out, worst, &models))?,
            Format::Github => output::print(|out| github::write(out, &models))?,
            Format::Sarif => output::print(|out| sarif::write(out, &models))?,
        }
        // These formats mostly go to a file, where nobody would see why the exit code is 2.
        let unusable = models.iter().filter(|model| model.checked.verdict == Verdict::Unusable);
        unusable.for_each(|model| tell_findings(&model.checked.diagnostics, None));
        Ok(worst.into())
    }

    fn tell(&self, models: &[Named]) -> Result<()> {
        let are_several = models.len() > 1;
        for model in models {
            let is_usable = model.checked.verdict != Verdict::Unusable;
            tell_findings(&model.checked.diagnostics, (are_several && is_usable).then_some(&model.file));
            if is_usable || are_several {
                output::print_styled(|out| human::write_check(out, model, self.why))?;
            }
        }
        if are_several { output::print(|out| human::write_summary(out, models)) } else { Ok(()) }
    }
}

pub(super) fn refuse_stdin_twice<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let count = paths.into_iter().filter(|path| *path == Path::new("-")).count();
    ensure!(count < 2, "`-` is given more than once, but standard input holds one model");
    Ok(())
}

pub(super) fn tell_findings(findings: &[Finding], model: Option<&str>) {
    let mut stderr = anstream::stderr().lock();
    for finding in findings {
        let mut text = Vec::new();
        let _ = terminal::write_finding(&mut text, finding, model).and_then(|()| stderr.write_all(&text));
    }
}

fn check_file(path: &Path, options: &Options, demands: Demands) -> Named {
    let file = path.display().to_string();
    let checked = model::load(path).and_then(|model| check(&model, options, demands).context(file.clone()));
    Named { file, checked: checked.unwrap_or_else(|error| Checked::unusable(format!("{error:#}"))) }
}

/// In parallel, with the results in the order of the paths.
fn check_files(paths: &[PathBuf], options: &Options, demands: Demands) -> Result<Vec<Named>> {
    // The bar draws nothing unless standard error is a terminal.
    let bar = ProgressBar::new(paths.len() as u64);
    bar.set_style(ProgressStyle::with_template("checking {wide_bar} {pos}/{len}")?);
    // The options and the contract have formulas.
    let arena = Arena::fork_current();
    let check = |path: &PathBuf| {
        let named = arena.fork().enter(|| check_file(path, options, demands));
        bar.inc(1);
        named
    };
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
    let models = threads.install(|| paths.par_iter().map(check).collect());
    bar.finish_and_clear();
    Ok(models)
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ok => Self::Ok,
            Verdict::Undecided => Self::Undecided,
            Verdict::Failed => Self::Failed,
            Verdict::Unusable => Self::Unusable,
        }
    }
}
