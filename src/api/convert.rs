//! The same function in another form.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::{convert::IrVersion, driver::Transform};

/// What [`Model::convert`] changes. The settings combine, and at least one is needed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Convert {
    ir_version: Option<i64>,
}

impl Convert {
    /// Sets the version of the file format, like `--ir-version`.
    pub fn ir_version(mut self, version: i64) -> Self {
        self.ir_version = Some(version);
        self
    }

    /// In the order in which they run. The IR version is last, since it depends on what the others leave.
    fn transforms(&self) -> Vec<Box<dyn Transform>> {
        let mut steps: Vec<Box<dyn Transform>> = Vec::new();
        if let Some(version) = self.ir_version {
            steps.push(Box::new(IrVersion(version)));
        }
        steps
    }
}

impl Model {
    /// Makes a model that computes the same in another form.
    pub fn convert(&self, options: &Options, how: &Convert) -> Result<Rewritten, Error> {
        self.run(|_| {
            let steps = how.transforms();
            if steps.is_empty() {
                return Err(Error::usage("nothing to convert; say what is to change, such as the opset"));
            }
            let steps: Vec<&dyn Transform> = steps.iter().map(Box::as_ref).collect();
            self.run_transforms(&steps, &options.read()?, options)
        })
    }
}
