//! What every command that infers shares: reading a model, and the flags for its sizes.

use super::Exit;
use crate::api::{Diagnostic, Error, Model, Options, Report, Setting};
use anyhow::{Result, anyhow};
use std::path::{Path, PathBuf};

/// Up to so many nodes in the way of a target are named one by one.
const MAX_LISTED: usize = 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Inference")]
pub struct Flags {
    /// Fix an input's shape: `image=1x3x224x224`, `mask=batch,past+tokens`, `'past.*=1x2x0x16'`
    #[arg(long, value_name = "NAME=SHAPE")]
    pub shape: Vec<String>,
    /// Fix a named size, or give its range or formula: `tokens=128`, `tokens=1..512`, `total=past+tokens`
    #[arg(long, value_name = "NAME=RANGE")]
    pub dim: Vec<String>,
    /// Fix the elements of a small input: `use_cache_branch=false`, `k=3`, `size=[224,224]`
    #[arg(long, value_name = "NAME=VALUE")]
    pub value: Vec<String>,
    /// Disregard the shapes that the file declares for outputs and inner tensors
    #[arg(long)]
    pub ignore_declared: bool,
    /// Read shape rules for custom operators from a TOML file
    #[arg(long, value_name = "FILE")]
    pub rules: Vec<PathBuf>,
    /// Silence the warnings, or the errors of the schema, that have this code: `unknown-operator`
    #[arg(long, value_name = "CODE")]
    pub allow: Vec<String>,
    /// Make the warnings that have this code errors: `runtimes-differ`
    #[arg(long, value_name = "CODE")]
    pub deny: Vec<String>,
    /// Show each of the diagnostics, inputs and outputs that differ only in a number
    #[arg(short, long)]
    pub verbose: bool,
}

impl Flags {
    pub fn options(&self) -> Options {
        Options {
            verbose: self.verbose,
            shapes: Setting::typed("--shape", &self.shape),
            dims: Setting::typed("--dim", &self.dim),
            values: Setting::typed("--value", &self.value),
            rules: self.rules.clone(),
            allowed: Setting::typed("--allow", &self.allow),
            denied: Setting::typed("--deny", &self.deny),
            ignore_declared: self.ignore_declared,
        }
    }

    /// Shows diagnostics on standard error.
    pub fn tell(&self, diagnostics: &[Diagnostic]) {
        let findings: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.0.clone()).collect();
        // Each node in the way of a rewrite is named, also where they differ only in a number.
        // A target may have hundreds, and those are grouped as `check` groups them.
        let are_few = findings.iter().filter(|finding| finding.target.is_some()).count() <= MAX_LISTED;
        let verbose = self.verbose || are_few && findings.iter().any(|finding| finding.code.is_obstacle());
        super::check::tell_findings(&findings, None, verbose);
    }

    /// Shows a report's diagnostics, and says whether there is an error among them.
    pub fn conclude(&self, report: &Report) -> Exit {
        self.tell(&report.diagnostics());
        if report.has_errors() { Exit::Failed } else { Exit::Ok }
    }

    /// Shows why a call has no result. Bad usage stays an error.
    pub fn refuse(&self, error: Error) -> Result<Exit> {
        let (diagnostics, exit) = match error {
            Error::Invalid(diagnostics) => (diagnostics, Exit::Failed),
            Error::Undecided(diagnostics) => (diagnostics, Exit::Undecided),
            other => return Err(other.into()),
        };
        self.tell(&diagnostics);
        Ok(exit)
    }
}

/// Opens a model. `-` is standard input.
pub fn open(path: &Path) -> Result<Model> {
    let model = if path == Path::new("-") { Model::from_standard_input() } else { Model::open(path) };
    model.map_err(|error| match error {
        Error::Io { path, source } => anyhow!("{}: {source}", path.display()),
        other => other.into(),
    })
}
