//! A model's interface as a contract file.

use super::{Diagnostic, Error, Model, Options};
use crate::{
    analysis::gate,
    infer::{self, Inference, infer},
    report::gate::{contract, triton},
};
use std::fmt;

/// What [`Model::contract`] made. `Display` gives the file, which [`Demands::contract`](super::Demands::contract) takes.
#[derive(Clone, Debug)]
pub struct Contract {
    text: String,
    diagnostics: Vec<Diagnostic>,
}

impl Model {
    /// States the inputs, the outputs and the accepted sizes. A model with errors gives [`Error::Invalid`].
    pub fn contract(&self, options: &Options) -> Result<Contract, Error> {
        self.describe(options, |inference, options| {
            let made = gate::Contract::of(inference, options).map_err(Error::usage)?;
            let made = if options.verbose { made } else { made.with_patterns(inference) };
            super::render(|out| contract::write(out, &made))
        })
    }

    /// States the inputs and outputs as a part of Triton's `config.pbtxt`, which `Display` then gives.
    pub fn triton_config(&self, options: &Options) -> Result<Contract, Error> {
        self.describe(options, |inference, _| {
            let [inputs, outputs] = gate::served_ports(inference).map_err(|error| self.blame(error))?;
            triton::config(&inputs, &outputs)
                .map_err(|problem| Error::usage(format!("{}: {problem}", self.name)))
        })
    }

    fn describe(
        &self,
        options: &Options,
        write: impl FnOnce(&Inference, &infer::Options) -> Result<String, Error> + Send,
    ) -> Result<Contract, Error> {
        self.run(|_| {
            let options = options.read()?;
            let inference = infer(&self.file, &options).map_err(|error| self.blame(error))?;
            let diagnostics = Diagnostic::all(&inference);
            if inference.has_errors() {
                return Err(Error::Invalid(diagnostics));
            }
            Ok(Contract { text: write(&inference, &options)?, diagnostics })
        })
    }
}

impl Contract {
    /// The warnings.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.diagnostics.clone()
    }
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
