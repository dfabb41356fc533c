//! The same function in another form.

use super::{Error, Model, Options, Rewritten};
use crate::{
    model::Placement,
    rewrite::{
        convert::{IrVersion, Opset, Precision},
        driver::Transform,
    },
    tensor::DType,
};

/// What [`Model::convert`] changes. The settings combine, and at least one is needed.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Convert {
    precision: Precision,
    opset: Option<i64>,
    ir_version: Option<i64>,
    weights: Option<Weights>,
}

/// Where the weights of a written model are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weights {
    /// In the model's file, which cannot pass 2 GiB.
    Inline,
    /// In one file beside it, aligned for memory mapping, and with equal weights stored once.
    External,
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

    /// Writes the model for this version of the standard operators, like `--opset`.
    pub fn opset(mut self, version: i64) -> Self {
        self.opset = Some(version);
        self
    }

    /// Moves the weights, like `--weights`. External ones need [`Rewritten::save`].
    pub fn weights(mut self, place: Weights) -> Self {
        self.weights = Some(place);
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
        if let Some(version) = self.opset {
            steps.push(Box::new(Opset(version)));
        }
        if self.precision.is_asked_for() {
            // Every opset has float32. A narrow float must suit the operators that the opset leaves.
            let dtype = self.precision.dtype.as_deref().and_then(|name| DType::from_name(name.trim()));
            let place = if dtype == Some(DType::Float32) { 0 } else { steps.len() };
            steps.insert(place, Box::new(self.precision.clone()));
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
            if steps.is_empty() && how.weights.is_none() {
                return Err(Error::usage("nothing to convert; say what is to change, such as the opset"));
            }
            let steps: Vec<&dyn Transform> = steps.iter().map(Box::as_ref).collect();
            let rewritten = self.run_transforms(&steps, &options.read()?, options)?;
            match how.weights {
                Some(Weights::Inline) => rewritten.with_placement(Placement::Inline),
                Some(Weights::External) => rewritten.with_placement(Placement::External),
                None => Ok(rewritten),
            }
        })
    }
}
