//! The commands that the site runs, as `site/plan.js` describes them.

use onnx_shapes::{Convert, Demands, Error, Free, Model, Options, Rewritten, Simplify, Weights};
use serde::Deserialize;

/// The flags of `check`.
#[derive(Deserialize)]
pub struct Question {
    #[serde(default)]
    dims: Vec<(String, String)>,
    target: Option<String>,
}

/// A command that writes a model, with its flags.
#[derive(Deserialize)]
pub struct Step {
    command: Command,
    #[serde(default)]
    dims: Vec<(String, String)>,
    #[serde(default)]
    fuse: bool,
    #[serde(default)]
    partial: bool,
    target: Option<String>,
    opset: Option<i64>,
    dtype: Option<String>,
    weights: Option<Place>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Command {
    Fix,
    Free,
    Simplify,
    Convert,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Place {
    Inline,
    External,
}

fn options(dims: &[(String, String)]) -> Options {
    dims.iter().fold(Options::default(), |options, (name, size)| options.dim(name, size))
}

impl Question {
    pub fn ask(&self, model: &Model) -> Result<onnx_shapes::Check, Error> {
        model.check(&options(&self.dims), &self.target.iter().fold(Demands::default(), Demands::target))
    }
}

impl Step {
    pub fn run(&self, model: &Model) -> Result<Rewritten, Error> {
        let options = options(&self.dims);
        match self.command {
            Command::Fix => model.fix(&options),
            Command::Free => model.free(&options, &Free::default()),
            Command::Simplify => model.simplify(&options, &Simplify::default().fuse(self.fuse)),
            Command::Convert => model.convert(&options, &self.conversion()),
        }
    }

    fn conversion(&self) -> Convert {
        let mut how = Convert::default();
        if let Some(target) = &self.target {
            how = how.target(target).partial(self.partial);
        }
        if let Some(version) = self.opset {
            how = how.opset(version);
        }
        if let Some(dtype) = &self.dtype {
            how = how.dtype(dtype);
        }
        match self.weights {
            Some(Place::Inline) => how.weights(Weights::Inline),
            Some(Place::External) => how.weights(Weights::External),
            None => how,
        }
    }
}
