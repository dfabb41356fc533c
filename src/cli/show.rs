//! `onnx-shapes show`

use super::{Exit, model, output};
use crate::report::{
    page,
    table::{Filter, Table},
};
use std::path::{Path, PathBuf};

/// Print a table of nodes, shapes, strides and views, or draw the graph as a page
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes show model.onnx --op MatMul --name layer.0\n  \
    onnx-shapes show model.onnx --html model.html")]
pub struct Args {
    /// The .onnx file, or - for standard input
    model: PathBuf,
    /// Only nodes whose name, or an output's, contains this text, in any case
    #[arg(long, value_name = "TEXT")]
    name: Vec<String>,
    /// Only nodes of these operators: `Conv,MatMul`
    #[arg(long, value_name = "OPERATOR", value_delimiter = ',')]
    op: Vec<String>,
    /// Leave out constants and shape arithmetic
    #[arg(long)]
    fold: bool,
    /// Draw the graph as one page that works offline
    #[arg(long, value_name = "FILE", conflicts_with_all = ["name", "op", "fold"])]
    html: Option<PathBuf>,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let options = self.flags.options()?;
        let inference = model::load_and_infer(&self.model, &options)?;
        if let Some(html) = &self.html {
            let file = self.model.file_name().filter(|_| self.model != Path::new("-"));
            let title = file.map_or("standard input".into(), |name| name.to_string_lossy());
            let inputs = self.flags.inputs(&self.model, &inference.model);
            let data = page::data(&inference, &options, &title)?;
            output::save(html, &inputs, |out| page::write(out, &data))?;
        } else {
            let table = Table::of(&inference, &Filter::new(&self.name, &self.op, self.fold))?;
            output::print_styled(|out| table.write(out))?;
        }
        Ok(model::tell_diagnostics(&inference))
    }
}
