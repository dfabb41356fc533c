//! The model's own fields.

use super::{Loaders, Place, Validator};
use crate::{
    diagnostic::Code,
    ops::{LATEST_OPSETS, schema},
};
use itertools::Itertools;

/// How messages name a domain.
pub(super) fn domain_name(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

impl Validator<'_> {
    pub(super) fn header(&mut self) {
        let (model, latest) = (self.model, schema::latest_ir_version());
        let place = Place { parent: None, loaders: Loaders::all(), function: None, is_subgraph: false };
        let mut refuse = |by, code, message| self.refuse(place, by, code, message);
        match model.ir_version {
            _ if model.oddities.lacks_ir_version => {
                refuse(
                    Loaders::all(),
                    Code::IrVersion,
                    "the model has no IR version; set `ir_version`".into(),
                );
            }
            version if version > latest => {
                let message = format!(
                    "IR version {version} is newer than {latest}, the latest known; lower `ir_version`"
                );
                refuse(Loaders::all(), Code::IrVersion, message);
            }
            version @ ..3 if version < 1 || !model.opsets.is_empty() => {
                let message =
                    format!("IR version {version} is from before opsets; raise `ir_version` to 3 or more");
                refuse(Loaders::CHECKER, Code::IrVersion, message);
            }
            _ => {}
        }
        if model.opsets.is_empty() {
            let by = if model.ir_version < 3 { Loaders::RUNTIME } else { Loaders::all() };
            refuse(by, Code::MissingImport, "the model imports no opset; add one to `opset_import`".into());
        }
        for (domain, &version) in
            model.opsets.iter().map(|(&domain, version)| (&model[domain], version)).sorted()
        {
            // The walk has a warning of its own for these.
            let is_unknown = LATEST_OPSETS.iter().any(|&(known, latest)| known == domain && version > latest);
            if let Some(newest) =
                schema::runtime_opset(domain).filter(|&newest| version > newest && !is_unknown)
            {
                let (domain, runtime) = (domain_name(domain), schema::runtime_version());
                let message = format!(
                    "the model imports opset {version} of {domain}, and ONNX Runtime {runtime} loads up to {newest}"
                );
                refuse(Loaders::RUNTIME, Code::NewerOpset, message);
            }
        }
        for &key in &model.oddities.repeated_keys {
            refuse(
                Loaders::CHECKER,
                Code::DuplicateName,
                format!("the metadata has the key `{}` twice", &model[key]),
            );
        }
        for &name in &model.oddities.repeated_functions {
            let message =
                format!("two functions are called `{}`; remove one, or give it an overload", &model[name]);
            refuse(Loaders::all(), Code::DuplicateName, message);
        }
    }
}
