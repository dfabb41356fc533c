//! The stages of `onnx-shapes infer` one by one, for `benches/`. No part of the supported interface.

use crate::{
    infer::{Inference, Options, infer},
    model::ModelFile,
    report::json,
};
use anyhow::Result;
use std::{io::Write, path::Path, sync::Arc};

pub struct Decoded(Arc<ModelFile>);

pub struct Inferred(Inference);

impl Decoded {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(ModelFile::open(path)?)))
    }

    pub fn infer(&self) -> Result<Inferred> {
        Ok(Inferred(infer(&self.0, &Options::default())?))
    }
}

impl Inferred {
    pub fn print(&self, out: impl Write) -> Result<()> {
        Ok(json::write(out, &self.0, None)?)
    }
}
