//! `onnx-shapes free`

use super::{Exit, rewritten::Rewrite};
use crate::api::Free;

/// Write the model with a baked-in batch size made dynamic, so that each sample gets the result that it got alone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes free model.onnx -o batched.onnx\n  \
    onnx-shapes free model.onnx --dim batch=8 -o eight.onnx\n  \
    onnx-shapes free model.onnx --axis image:2=height --axis image:3=width -o any_size.onnx\n  \
    onnx-shapes free model.onnx --axis ids:1=tokens --follow '/pool/*' -o any_length.onnx")]
pub struct Args {
    /// Free this axis, and not axis 0 of every input: `state:1=batch`, `image:2=height`, `'past.*:0=batch'`
    #[arg(long, value_name = "INPUT:AXIS=NAME")]
    axis: Vec<String>,
    /// With --axis: this node's constants mean the numbers that they are, though they fit the old size. `*` matches any text
    #[arg(long, value_name = "NODE")]
    keep: Vec<String>,
    /// With --axis: this node's constants were computed from the old size, and are to follow the new one
    #[arg(long, value_name = "NODE")]
    follow: Vec<String>,
    /// The name of the batch
    #[arg(long, default_value = "batch")]
    name: String,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let axes = Free::default().name(&self.name).typed_axes(self.axis);
        let axes = self.keep.iter().fold(axes, |axes, node| axes.keep(node));
        let axes = self.follow.iter().fold(axes, |axes, node| axes.follow(node));
        self.rewrite.run(|model, options| model.free(options, &axes))
    }
}
