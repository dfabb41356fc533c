//! `onnx-shapes targets`

use super::{Exit, output};
use crate::api::Target;
use std::io::Write;

/// List the targets of `check --target`, or print one's profile
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  onnx-shapes targets\n  onnx-shapes targets qnn > my-npu.toml")]
pub struct Args {
    /// A target such as qnn or onnxruntime:1.17, or the path of a profile to validate
    name: Option<String>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        match self.name.as_deref().map(Target::new).transpose()? {
            Some(target) => output::print(|out| write!(out, "{target}"))?,
            None => output::print(|out| Target::write_list(out))?,
        }
        Ok(Exit::Ok)
    }
}
