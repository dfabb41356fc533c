//! The same function in another form.

use super::{Error, Model, Options, Rewritten, targets::read_profile};
use crate::{
    model::Placement,
    rewrite::{
        convert::{Acceptance, Fit, Goal, IrVersion, Opset, OpsetChoice, Precision},
        driver::Transform,
        simplify::Simplify,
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
    target: Option<String>,
    is_partial: bool,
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

    /// Writes a model that a target takes whole, like `--target`: a built-in name, or the path of a profile.
    pub fn target(mut self, name_or_path: impl Into<String>) -> Self {
        self.target = Some(name_or_path.into());
        self
    }

    /// Lets the target leave nodes to the CPU, and its profile leave nodes undecided, like `--partial`.
    pub fn partial(mut self, is_partial: bool) -> Self {
        self.is_partial = is_partial;
        self
    }

    /// In the order in which they run. The IR version depends on what the others leave, and so does a target's verdict.
    fn transforms(&self, model: &Model, goal: Option<Goal>) -> Vec<Box<dyn Transform>> {
        let mut steps: Vec<Box<dyn Transform>> = Vec::new();
        let fit = |goal: &Goal, opset| {
            Box::new(Fit { goal: goal.clone(), opset, picks_ir_version: self.ir_version.is_none() })
        };
        if let Some(goal) = &goal {
            steps.push(Box::new(Simplify::default()));
            steps.push(fit(goal, self.opset.map_or(OpsetChoice::Best, OpsetChoice::Given)));
        } else if let Some(version) = self.opset {
            steps.push(Box::new(Opset(version)));
        }
        if self.precision.is_asked_for() {
            // Every opset has float32. A narrow float must suit the operators that the opset leaves.
            let dtype = self.precision.dtype.as_deref().and_then(|name| DType::from_name(name.trim()));
            if dtype == Some(DType::Float32) {
                steps.insert(0, Box::new(self.precision.clone()));
            } else {
                steps.push(Box::new(self.precision.clone()));
                steps.extend(goal.iter().map(|goal| fit(goal, OpsetChoice::Kept) as Box<dyn Transform>));
            }
        }
        if let Some(version) = self.ir_version {
            steps.push(Box::new(IrVersion(version)));
        }
        if let Some(goal) = goal {
            steps.push(Box::new(Acceptance {
                goal,
                original: model.file.clone(),
                is_partial: self.is_partial,
            }));
        }
        steps
    }
}

impl Model {
    /// Makes a model that computes the same in another form.
    pub fn convert(&self, options: &Options, how: &Convert) -> Result<Rewritten, Error> {
        self.run(|_| {
            if how.is_partial && how.target.is_none() {
                return Err(Error::usage("--partial needs --target"));
            }
            let (flags, profile) = (options.read()?, how.target.as_deref().map(read_profile).transpose()?);
            let steps = how.transforms(self, profile.map(|profile| Goal { profile, flags: flags.clone() }));
            if steps.is_empty() && how.weights.is_none() {
                return Err(Error::usage("nothing to convert; say what is to change, such as the opset"));
            }
            let steps: Vec<&dyn Transform> = steps.iter().map(Box::as_ref).collect();
            let rewritten = self.run_transforms(&steps, &flags, options)?;
            match how.weights {
                Some(Weights::Inline) => rewritten.with_placement(Placement::Inline),
                Some(Weights::External) => rewritten.with_placement(Placement::External),
                None => Ok(rewritten),
            }
        })
    }
}
