//! What `web/` needs beyond the exported types. No part of the supported interface.

use super::{Error, Model};
use crate::model::ModelFile;
pub use crate::model::{Piece, Source};
use std::{path::Path, sync::Arc};

/// Reads a model by ranges. `data` finds a file of external data by the name that the model has for it.
pub fn open(
    name: &str,
    source: Arc<dyn Source>,
    data: fn(&str) -> Option<Arc<dyn Source>>,
) -> Result<Model, Error> {
    Model::load(Path::new(name), || {
        let mut model = ModelFile::read(source)?;
        model.link_external(&|location| Ok(data(location)));
        Ok(model)
    })
}
