//! Changes to a model's IR version and opset imports. No node is converted by them.

use super::Editor;
use crate::model::{HeaderEdit, Import, LoadError, ModelFile};

#[derive(Default)]
pub(super) struct Header {
    ir_version: Option<i64>,
    pub imports: Vec<Import<'static>>,
}

impl Header {
    pub fn write(&self, model: ModelFile) -> Result<ModelFile, LoadError> {
        if self.ir_version.is_none() && self.imports.is_empty() {
            return Ok(model);
        }
        model.with_header(&HeaderEdit { ir_version: self.ir_version, imports: &self.imports, metadata: &[] })
    }
}

impl Editor<'_> {
    /// That of the model that is being made.
    pub fn ir_version(&self) -> i64 {
        self.header.ir_version.unwrap_or(self.inference.model.ir_version)
    }

    pub fn set_ir_version(&mut self, version: i64) {
        self.header.ir_version = Some(version);
    }

    /// Lets the model and its functions import this version of a domain, or with `None` no longer import it.
    /// For the default domain, `""`, nodes are from now on made in that opset.
    pub fn set_import(&mut self, domain: &'static str, version: Option<i64>) {
        self.header.imports.push((domain, version));
        for graph in &mut self.graphs {
            if graph.is_function() {
                graph.rest = graph.rest.with_imports(&[(domain, version)]);
            }
            if domain.is_empty() {
                graph.opset = version.unwrap_or(0);
            }
        }
    }
}
