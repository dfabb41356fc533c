//! From a source of bytes to a model, and from a model to a changed one.

mod census;

use super::{LoadError, ModelFile, Source, decode, outline};
use bytes::Bytes;
use std::sync::Arc;

impl ModelFile {
    /// Reads all but the weights. The source is kept, so that a rewritten model can copy them.
    pub fn read(source: Arc<dyn Source>) -> Result<Self, LoadError> {
        let model = outline::read(&*source).and_then(|bytes| {
            census::check(&bytes)?;
            decode::model(bytes.into(), source.clone())
        });
        model.map_err(|problem| problem.explain(&*source))
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self, LoadError> {
        Self::read(Arc::new(bytes))
    }

    /// The model of a changed outline. Its weights are those of this one.
    pub(super) fn with_outline(&self, outline: Vec<u8>) -> Result<Self, LoadError> {
        let model = decode::model(outline.into(), self.source.clone());
        let mut model = model.map_err(|problem| problem.explain(&*self.source))?;
        model.link_like(self);
        Ok(model)
    }
}
