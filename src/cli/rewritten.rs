//! What every command that writes a model shares: its arguments, its summary, and the weights that go along.

use super::{Exit, model, output};
use crate::{
    api::{Error, Model, Options, Rewritten},
    files::rewritten::Weights,
    report::{
        rewrite::{WEIGHTS_LEFT, write_human},
        terminal::listed,
    },
};
use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{
    io::{IsTerminal, Write, stderr, stdout},
    path::PathBuf,
};

#[derive(clap::Args)]
pub struct Rewrite {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// The file to write, which may be MODEL itself, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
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

impl Rewrite {
    /// Opens the model, lets `rewrite` make the new one, writes that, and tells what changed.
    pub fn run(self, rewrite: impl FnOnce(&Model, &Options) -> Result<Rewritten, Error>) -> Result<Exit> {
        let rewritten = match rewrite(&model::open(&self.model)?, &self.flags.options()) {
            Ok(rewritten) => rewritten,
            Err(error) => return self.flags.refuse(error),
        };
        self.flags.tell(&rewritten.diagnostics());
        let mut text = Vec::new();
        match self.format {
            Format::Human => write_human(&mut text, &rewritten.summary().0)?,
            Format::Json => rewritten.write_json(&mut text)?,
        }
        let weights = self.save(rewritten)?;
        if output::is_standard_output(&self.output) {
            let _ = anstream::stderr().write_all(&text);
        } else {
            output::print_styled(|out| out.write_all(&text))?;
        }
        tell_weights(weights);
        Ok(Exit::Ok)
    }

    fn save(&self, rewritten: Rewritten) -> Result<Weights> {
        if output::is_standard_output(&self.output) {
            ensure!(
                !stdout().is_terminal(),
                "a model is binary, and standard output is a terminal; name a file with -o"
            );
            let weights = Weights::left_behind(&rewritten.model);
            output::print(|out| rewritten.write(out))?;
            return Ok(weights);
        }
        // The bar draws nothing before it moves, or unless standard error is a terminal.
        let style = ProgressStyle::with_template("weights {wide_bar} {binary_bytes}/{binary_total_bytes}")?;
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        rewritten.save_with_progress(&self.output, &bar).map_err(|error| match error {
            Error::Io { path, source } => anyhow!("cannot write {}: {source}", path.display()),
            other => other.into(),
        })
    }
}

fn tell_weights(Weights { copied, left }: Weights) {
    for (files, note) in [(copied, "the external weights were copied to its folder"), (left, WEIGHTS_LEFT)] {
        if !files.is_empty() {
            let _ = writeln!(stderr(), "note: {note}: {}", listed(files.iter().filter_map(|x| x.to_str())));
        }
    }
}
