//! `onnx-shapes convert`

use super::{Exit, rewritten::Rewrite};
use crate::api::{Convert, Weights};

/// Write the same function in another form, such as another opset or one that a target takes
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes convert model.onnx --opset 13 -o older.onnx\n  \
    onnx-shapes convert model.onnx --target qnn --shape x=1x3x224x224 -o npu.onnx\n  \
    onnx-shapes convert model.onnx --weights external -o split.onnx\n  \
    onnx-shapes convert model.onnx --ir-version 8 -o older.onnx")]
pub struct Args {
    /// Write a model that this runtime or accelerator takes whole: a name from `targets`, or a profile's path
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Write it also if the target leaves nodes to the CPU, or its profile leaves them undecided
    #[arg(long, requires = "target")]
    partial: bool,
    /// Convert the floats to float16, bfloat16 or float32, where that is safe
    #[arg(long, value_name = "DTYPE")]
    dtype: Option<String>,
    /// Let this node keep its dtype; `*` matches any text. May be repeated
    #[arg(long, value_name = "NODE", requires = "dtype")]
    keep: Vec<String>,
    /// Give the inputs and outputs the new dtype too
    #[arg(long, requires = "dtype")]
    convert_io: bool,
    /// The version of the standard operators, from 7 on; what it lacks is spelt out in older operators
    #[arg(long, value_name = "N")]
    opset: Option<i64>,
    /// Where the weights go: into the model's file, or into OUT.data beside it
    #[arg(long, value_enum, value_name = "PLACE", ignore_case = true)]
    weights: Option<WeightsFlag>,
    /// The version of the file format, for a runtime that says "Unsupported model IR version"
    #[arg(long, value_name = "N")]
    ir_version: Option<i64>,
    #[command(flatten)]
    rewrite: Rewrite,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum WeightsFlag {
    Inline,
    External,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let mut how = Convert::default();
        if let Some(target) = self.target {
            how = how.target(target).partial(self.partial);
        }
        if let Some(dtype) = self.dtype {
            how = self.keep.into_iter().fold(how.dtype(dtype), Convert::keep).convert_io(self.convert_io);
        }
        if let Some(version) = self.opset {
            how = how.opset(version);
        }
        if let Some(place) = self.weights {
            how = how.weights(match place {
                WeightsFlag::Inline => Weights::Inline,
                WeightsFlag::External => Weights::External,
            });
        }
        if let Some(version) = self.ir_version {
            how = how.ir_version(version);
        }
        self.rewrite.run(|model, options| model.convert(options, &how))
    }
}
