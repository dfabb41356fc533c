//! `onnx-shapes show`

use super::{Exit, independence, model, output};
use crate::api::{Demands, Rows};
use std::{io::Write, path::PathBuf};

/// Print a table of nodes, shapes, strides and views, or draw the graph as a page
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes show model.onnx --op MatMul --name layer.0\n  \
    onnx-shapes show model.onnx --html model.html")]
#[command(mut_group("independence", |group| group.requires("html")))]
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
    /// Mark what this target refuses on the page; may be repeated
    #[arg(long, value_name = "TARGET", requires = "html")]
    target: Vec<String>,
    #[command(flatten)]
    demands: independence::Flags,
    #[command(flatten)]
    flags: model::Flags,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let (model, options) = (model::open(&self.model)?, self.flags.options());
        let report = model.infer(&options)?;
        if let Some(path) = &self.html {
            let demands = self.target.iter().fold(self.demands.demands(), Demands::target);
            let page = report.html_demanding(&demands)?;
            let inputs = model.inputs(&options).and(self.target.iter().map(PathBuf::from));
            output::save(path, &inputs, |out| out.write_all(page.as_bytes()))?;
        } else {
            let rows = self.name.iter().fold(Rows::default().fold(self.fold), |rows, text| rows.name(text));
            let table = report.table(&self.op.iter().fold(rows, |rows, operator| rows.op(operator)))?;
            output::print_styled(|out| out.write_all(table.0.as_bytes()))?;
        }
        Ok(self.flags.conclude(&report))
    }
}
