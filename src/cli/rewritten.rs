//! What every command that writes a model shares: its `-o`, and the weights that go along.

use super::output;
use crate::{
    files::{
        guard::Inputs,
        rewritten::{Weights, save},
    },
    model::Rewritten,
    report::{rewrite::WEIGHTS_LEFT, terminal::listed},
};
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::{
    io::{IsTerminal, Write, stderr, stdout},
    path::PathBuf,
};

#[derive(clap::Args)]
pub struct Target {
    /// The file to write, which may be MODEL itself, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

/// What remains to be said of the external weights, after the command's own summary.
#[must_use]
pub struct Saved(Weights);

impl Target {
    pub fn is_standard_output(&self) -> bool {
        output::is_standard_output(&self.output)
    }

    pub fn save(&self, inputs: &Inputs, rewritten: Rewritten) -> Result<Saved> {
        if self.is_standard_output() {
            ensure!(
                !stdout().is_terminal(),
                "a model is binary, and standard output is a terminal; name a file with -o"
            );
            output::print(|out| rewritten.write(out))?;
            return Ok(Saved(Weights::left_behind(&rewritten)));
        }
        // The bar draws nothing before it moves, or unless standard error is a terminal.
        let style = ProgressStyle::with_template("weights {wide_bar} {binary_bytes}/{binary_total_bytes}")?;
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Saved(save(inputs, rewritten, &self.output, &bar)?))
    }
}

impl Saved {
    pub fn tell(self) {
        let Weights { copied, left } = self.0;
        for (files, note) in
            [(copied, "the external weights were copied to its folder"), (left, WEIGHTS_LEFT)]
        {
            if !files.is_empty() {
                let _ =
                    writeln!(stderr(), "note: {note}: {}", listed(files.iter().filter_map(|x| x.to_str())));
            }
        }
    }
}
