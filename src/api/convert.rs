//! The same function in another form.

use super::{Error, Model, Options, Rewritten};
use crate::rewrite::{
    convert::{IrVersion, Precision},
    driver::Transform,
};

/// What [`Model::convert`] changes. The settings combine, and at least one is needed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Convert {
    precision: Precision,
    ir_version: Option<i64>,
}

impl Convert {
    /// Converts the floats to `float16`, `bfloat16` or `float32` where that is safe, like `--dtype`.
    pub fn dtype(mut self, name: impl Into<String>) -> Self {
        self.precision.dtype = Some(name.into());
        self
    }

    /// Lets the nodes of this name keep their dtypes, like `--keep`. `*` matches any text.
    pub fn keep(mut self, node: impl Into<String>) -> Self {
        self.precision.keep.push(node.into());
        self
    }

    /// Gives the inputs and outputs the new dtype too, like `--convert-io`.
    pub fn convert_io(mut self, converts: bool) -> Self {
        self.precision.converts_io = converts;
        self
    }

    /// Sets the version of the file format, like `--ir-version`.
    pub fn ir_version(mut self, version: i64) -> Self {
        self.ir_version = Some(version);
        self
    }

    /// In the order in which they run. The IR version is last, since it depends on what the others leave.
    fn transforms(&self) -> Vec<Box<dyn Transform>> {
        let mut steps: Vec<Box<dyn Transform>> = Vec::new();
        if self.precision.is_asked_for() {
            steps.push(Box::new(self.precision.clone()));
        }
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
