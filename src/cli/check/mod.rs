//! `onnx-shapes check`

mod batch;
mod project;

use super::{Exit, independence, model, output};
use crate::{
    analysis::gate::{Finding, Verdict},
    report::{
        gate::{Named, github, human, json, sarif},
        terminal,
    },
};
use anyhow::{Result, ensure};
use itertools::Itertools;
use project::{Group, Project};
use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// Check models for errors, tell which sizes they accept, and prove ranges and contracts
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes check model.onnx --dim tokens=1..4096\n  \
    onnx-shapes check models/*.onnx --contract api.toml --format github\n  \
    onnx-shapes check    # the models that onnx-shapes.toml lists\n\n\
    Exit codes: 0 passed, 1 failed, 2 bad usage or an unreadable file, 3 undecided.")]
pub struct Args {
    /// The .onnx files, or - for standard input; without any, those of the nearest onnx-shapes.toml
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Check the models that this project file lists
    #[arg(long, value_name = "FILE", conflicts_with = "models")]
    project: Option<PathBuf>,
    /// Require the inputs, outputs and sizes in this file; `onnx-shapes contract` writes one
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// Require that all of it runs there: qnn, onnxruntime:1.17, a profile's path; may be repeated.
    /// `onnx-shapes targets` lists them
    #[arg(long, value_name = "TARGET")]
    target: Vec<String>,
    #[command(flatten)]
    demands: independence::Flags,
    /// Read the weights, and fail if one holds a NaN
    #[arg(long)]
    scan_weights: bool,
    /// How to print the results
    #[arg(long, value_enum, default_value = "human", ignore_case = true)]
    format: Format,
    /// Exit with 3 unless every tensor's dtype and shape are inferred
    #[arg(long)]
    complete: bool,
    /// Exit with 1 on a warning
    #[arg(long)]
    deny_warnings: bool,
    /// Name the node that needs each condition, and list every assumption and every node that cannot be checked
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
        let flags = Group {
            models: self.models.clone(),
            options: self.flags.options(),
            contract: self.contract.clone(),
            targets: self.target.clone(),
            questions: self.demands.questions(),
            scan_weights: self.scan_weights,
            complete: self.complete,
            deny_warnings: self.deny_warnings,
            place: None,
        };
        let models = match self.models.is_empty() {
            true => batch::check_project(
                &Project::read(&self.project.clone().map_or_else(Project::find, Ok)?)?,
                &flags,
            )?,
            false => batch::check_group(&flags)?,
        };
        let detail = human::Detail { why: self.why, verbose: self.flags.verbose };
        let worst = models.iter().map(|model| model.checked.verdict).max().unwrap_or(Verdict::Ok);
        match self.format {
            Format::Human => return tell(&models, detail).map(|()| worst.into()),
            Format::Json => output::print(|out| json::write_check(out, worst, &models))?,
            Format::Github => output::print(|out| github::write(out, &models, detail))?,
            Format::Sarif => output::print(|out| sarif::write(out, &models))?,
        }
        // These formats mostly go to a file, where nobody would see why the exit code is 2.
        let unusable = models.iter().filter(|model| model.checked.verdict == Verdict::Unusable);
        let reasons = unusable.flat_map(|model| &model.checked.diagnostics).unique_by(|x| &x.message);
        tell_findings(&reasons.cloned().collect_vec(), None, true);
        Ok(worst.into())
    }
}

fn tell(models: &[Named], detail: human::Detail) -> Result<()> {
    let (are_several, mut last_reason) = (models.len() > 1, None);
    for model in models {
        let (is_usable, findings) = (model.checked.verdict != Verdict::Unusable, &model.checked.diagnostics);
        // A flag that fits no model is the reason for each.
        let reason = findings.first().map(|finding| &finding.message);
        if is_usable || std::mem::replace(&mut last_reason, reason) != reason {
            tell_findings(findings, (are_several && is_usable).then_some(&model.file), detail.verbose);
        }
        if is_usable || are_several {
            output::print_styled(|out| human::write_check(out, model, detail))?;
        }
    }
    if are_several { output::print(|out| human::write_summary(out, models)) } else { Ok(()) }
}

pub(super) fn refuse_stdin_twice<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let count = paths.into_iter().filter(|path| *path == Path::new("-")).count();
    ensure!(count < 2, "`-` is given more than once, but standard input holds one model");
    Ok(())
}

pub(super) fn tell_findings(findings: &[Finding], model: Option<&str>, verbose: bool) {
    let mut text = Vec::new();
    let written = terminal::write_findings(&mut text, findings, model, verbose);
    let _ = written.and_then(|()| anstream::stderr().lock().write_all(&text));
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
