//! What every command that infers shares: reading a model, and the flags for its sizes.

use super::Exit;
use crate::{
    analysis::gate::Finding,
    api::{self, Setting},
    files::guard::Inputs,
    infer::{Inference, Options, infer},
    model::ModelFile,
};
use anyhow::{Context, Result};
use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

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
    pub fn builder(&self) -> api::Options {
        api::Options {
            shapes: Setting::typed("--shape", &self.shape),
            dims: Setting::typed("--dim", &self.dim),
            values: Setting::typed("--value", &self.value),
            rules: self.rules.clone(),
            allowed: Setting::typed("--allow", &self.allow),
            denied: Setting::typed("--deny", &self.deny),
            ignore_declared: self.ignore_declared,
        }
    }

    /// The files behind a result for the model at `path`, which no output may replace.
    pub fn inputs(&self, path: &Path, model: &ModelFile) -> Inputs {
        // Standard input may be redirected from a file.
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        Inputs::new(Some(path), model, self.builder().files())
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options { verbose: self.verbose, ..self.builder().read()? })
    }
}

/// Opens a model. `-` is standard input.
pub fn load(path: &Path) -> Result<Arc<ModelFile>> {
    if path != Path::new("-") {
        return ModelFile::open(path).map(Arc::new).with_context(|| path.display().to_string());
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("standard input")?;
    ModelFile::from_bytes(bytes.into()).map(Arc::new).context("standard input")
}

/// Opens a model. `-` is standard input.
pub fn open(path: &Path) -> Result<api::Model, api::Error> {
    if path == Path::new("-") { api::Model::from_standard_input() } else { api::Model::open(path) }
}

/// Shows diagnostics on standard error.
pub fn tell(diagnostics: &[api::Diagnostic], verbose: bool) {
    let findings: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.0.clone()).collect();
    super::check::tell_findings(&findings, None, verbose);
}

pub fn load_and_infer(path: &Path, options: &Options) -> Result<Inference> {
    infer(&load(path)?, options).with_context(|| path.display().to_string())
}

/// Shows the diagnostics on standard error, and says whether there is an error among them.
pub fn tell_diagnostics(inference: &Inference) -> Exit {
    let findings = Finding::all(inference, &inference.reported());
    super::check::tell_findings(&findings, None, inference.options.verbose);
    if inference.has_errors() { Exit::Failed } else { Exit::Ok }
}
