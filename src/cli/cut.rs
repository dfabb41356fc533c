//! `onnx-shapes cut`

use super::{Exit, rewritten::Rewrite};

/// Write the part of the model between some of its tensors
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes cut model.onnx --to hidden -o first.onnx\n  \
    onnx-shapes cut model.onnx --from hidden -o second.onnx")]
pub struct Args {
    /// A tensor that becomes an input, in whose name `*` matches any text; without any, the part starts at the model's inputs
    #[arg(long, value_name = "TENSOR")]
    from: Vec<String>,
    /// A tensor that becomes an output; without any, the part ends at the model's outputs
    #[arg(long, value_name = "TENSOR")]
    to: Vec<String>,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let [from, to] = [&self.from, &self.to].map(|names| Vec::from_iter(names.iter().map(String::as_str)));
        self.rewrite.run(|model, options| model.cut(options, &from, &to))
    }
}
