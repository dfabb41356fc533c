//! `onnx-shapes simplify`

use super::{Exit, rewritten::Rewrite};
use crate::api::Simplify;

/// Write the model without the work that its shapes make needless; with all sizes fixed, a static one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes simplify model.onnx -o simple.onnx\n  \
    onnx-shapes simplify model.onnx --shape image=1x3x224x224 -o static.onnx")]
pub struct Args {
    /// Also join BatchNormalization, Mul, Add and Pad into Conv and Gemm, which changes the last bits
    #[arg(long)]
    fuse: bool,
    /// Treat initializers that are also inputs as constants, and take them off the inputs
    #[arg(long)]
    freeze_defaults: bool,
    /// Take off the inputs that nothing reads any more
    #[arg(long)]
    drop_unused_inputs: bool,
    #[command(flatten)]
    rewrite: Rewrite,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let how = Simplify::default()
            .fuse(self.fuse)
            .freeze_defaults(self.freeze_defaults)
            .drop_unused_inputs(self.drop_unused_inputs);
        self.rewrite.run(|model, options| model.simplify(options, &how))
    }
}
