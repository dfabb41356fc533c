//! From a source of bytes to a model, and from a model to a changed one.

mod limits;

use super::{LoadError, ModelFile, Opener, Source, data::NewWeights, decode, outline};
use bytes::Bytes;
use foldhash::HashMap;
use std::sync::Arc;

impl ModelFile {
    /// Reads all but the weights. The source is kept, so that a rewritten model can copy them.
    /// `opener` finds the data files, if the model has a folder.
    pub fn read(source: Arc<dyn Source>, opener: Option<Box<Opener>>) -> Result<Self, LoadError> {
        let model = outline::read(&*source).and_then(|bytes| {
            limits::check(&bytes)?;
            decode::model(bytes.into(), source.clone())
        });
        let mut model = model.map_err(|problem| problem.explain(&*source))?;
        model.open_data_files(opener);
        Ok(model)
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self, LoadError> {
        Self::read(Arc::new(bytes), None)
    }

    /// The model of a changed outline. Its weights are those of this model, and those in `added`.
    pub(super) fn with_outline(&self, outline: Vec<u8>, added: &NewWeights) -> Result<Self, LoadError> {
        let model = decode::model(outline.into(), self.source.clone());
        let mut model = model.map_err(|problem| problem.explain(&*self.source))?;
        model.link(self.data_files.clone());
        if !self.new_weights.is_empty() || !added.0.is_empty() {
            // Only the weights that are still used are kept, since they may be large and in memory.
            let added: HashMap<_, _> = added.0.iter().map(|new| (new.0, &new.1)).collect();
            let find = |id| Some((id, added.get(&id).copied().or(self.new_weights.get(&id))?.clone()));
            model.new_weights = outline::new_weight_ids(&model.outline).filter_map(find).collect();
        }
        Ok(model)
    }
}
