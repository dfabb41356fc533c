//! `onnx-shapes cost`

use super::{Exit, model, output};
use crate::{
    analysis::cost::{brief_cost, cost},
    infer::Options,
    report::cost::{write_human, write_json},
};
use std::path::PathBuf;

/// Count multiply-accumulates, parameters and peak activation bytes, as formulas or numbers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onnx-shapes cost model.onnx --dim batch=1 --dim tokens=128")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// How to print the results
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

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let options = Options { count_work: true, ..self.flags.options()? };
        let inference = model::load_and_infer(&self.model, &options)?;
        let exit = model::tell_diagnostics(&inference);
        if exit == Exit::Ok {
            match self.format {
                Format::Human => {
                    output::print_styled(|out| write_human(out, &inference, &brief_cost(&inference)))?
                }
                Format::Json => output::print(|out| write_json(out, &inference, &cost(&inference)))?,
            }
        }
        Ok(exit)
    }
}
