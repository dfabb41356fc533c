//! The stages of `onnx-shapes infer` one by one, for `benches/`. No part of the supported interface.

use crate::{
    analysis::gate::solve_requirements,
    infer::{Inference, Options, infer},
    model::ModelFile,
    ops::Requirement,
    report::json,
};
use anyhow::Result;
use std::{io::Write, path::Path, sync::Arc};

pub struct Decoded(Arc<ModelFile>);

pub struct Inferred(Inference, Vec<Requirement>);

impl Decoded {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(ModelFile::open(path)?)))
    }

    /// The walk, and the solving of its requirements.
    pub fn infer(&self) -> Result<Inferred> {
        let mut inference = infer(&self.0, &Options::default())?;
        let requires = solve_requirements(&mut inference);
        Ok(Inferred(inference, requires))
    }
}

impl Inferred {
    pub fn print(&self, out: impl Write) -> Result<()> {
        Ok(json::write(out, &self.0, &self.1, None)?)
    }
}
