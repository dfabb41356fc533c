//! `onnx-shapes edit`

use super::{Exit, rewritten::Rewrite};
use crate::api::Edit;

type Pair = (String, String);

/// Change a model's inputs, outputs and metadata
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes edit model.onnx --rename input.1=image -o named.onnx\n  \
    onnx-shapes edit model.onnx --dtype image=uint8 --layout image=nhwc -o camera.onnx\n\n\
    Each flag may be repeated.")]
pub struct Args {
    /// Rename an input, an output or a size; two may swap
    #[arg(long, value_name = "OLD=NEW", value_parser = named)]
    rename: Vec<Pair>,
    /// Make a tensor an output too; `*` matches any text
    #[arg(long, value_name = "TENSOR")]
    add_output: Vec<String>,
    /// Drop an output, and the nodes that only it needs
    #[arg(long, value_name = "NAME")]
    drop_output: Vec<String>,
    /// Give an input or an output another dtype: `image=uint8`
    #[arg(long, value_name = "NAME=DTYPE", value_parser = named)]
    dtype: Vec<Pair>,
    /// Give an input or an output another order of axes: `image=nhwc`, `audio=ntc:tnc`
    #[arg(long, value_name = "NAME=LAYOUT", value_parser = named)]
    layout: Vec<Pair>,
    /// Set a key of the model's metadata
    #[arg(long, value_name = "KEY=VALUE", value_parser = keyed)]
    metadata: Vec<Pair>,
    #[command(flatten)]
    rewrite: Rewrite,
}

/// A model's name may have a `=` in it.
fn named(text: &str) -> Result<Pair, &'static str> {
    text.rsplit_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it has no `=`")
}

/// A value may have a `=` in it.
fn keyed(text: &str) -> Result<Pair, &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("it has no `=`")
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let mut how = Edit::default();
        how = self.rename.iter().fold(how, |how, (old, new)| how.rename(old, new));
        how = self.add_output.iter().fold(how, |how, tensor| how.add_output(tensor));
        how = self.drop_output.iter().fold(how, |how, name| how.drop_output(name));
        how = self.dtype.iter().fold(how, |how, (name, dtype)| how.dtype(name, dtype));
        how = self.layout.iter().fold(how, |how, (name, layout)| how.layout(name, layout));
        how = self.metadata.iter().fold(how, |how, (key, value)| how.metadata(key, value));
        self.rewrite.run(|model, options| model.edit(options, &how))
    }
}
