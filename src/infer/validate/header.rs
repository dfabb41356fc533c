//! The model's own fields.

use super::{Context, Loaders, Validator};
use crate::{diagnostic::Code, model::Name, ops::schema};
use itertools::Itertools;

/// How messages name a domain.
pub(super) fn domain_name(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

impl Validator<'_> {
    pub(super) fn header(&mut self) {
        let (model, latest) = (self.model, schema::latest_ir_version());
        let context = Context { parent: None, loaders: Loaders::all(), function: None, is_subgraph: false };
        let mut refuse = |by, code, message| self.refuse(context, by, code, message);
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
        self.newer_opsets(&model.opsets, context, "the model");
    }

    pub(super) fn newer_opsets<'o>(
        &mut self,
        opsets: impl IntoIterator<Item = (&'o Name, &'o i64)>,
        context: Context,
        importer: &str,
    ) {
        let model = self.model;
        for (domain, &version) in
            opsets.into_iter().map(|(&domain, version)| (&model[domain], version)).sorted()
        {
            let Some(newest) = schema::runtime_opset(domain).filter(|&newest| version > newest) else {
                continue;
            };
            let (domain, runtime) = (domain_name(domain), schema::runtime_version());
            let message = format!(
                "{importer} imports opset {version} of {domain}, and ONNX Runtime {runtime} loads up to {newest}"
            );
            self.refuse(Context { parent: None, ..context }, Loaders::RUNTIME, Code::NewerOpset, message);
        }
    }
}
