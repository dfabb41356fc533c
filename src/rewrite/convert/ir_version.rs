//! Sets the IR version, which is the version of the file format, where the model's content allows it.

use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, UsageError},
    model::{Declared, HeaderEdit, ModelFile},
    ops::schema::{self, Kind},
    rewrite::{
        driver::{Declined, Promise, Transform},
        editor::Editor,
        summary::Summary,
    },
};
use itertools::Itertools;
use std::sync::Arc;

/// The first IR version that has opsets.
const OLDEST: i64 = 3;
/// From this version on, an initializer need not be an input, and one that is can be overridden.
const FREE_INITIALIZERS: i64 = 4;

pub struct IrVersion(pub i64);

/// Something in a model that came with an IR version.
struct Need {
    version: i64,
    what: String,
}

impl Transform for IrVersion {
    fn promise(&self) -> Promise {
        Promise { keeps_nodes: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let (goal, latest) = (self.0, schema::latest_ir_version());
        if !(OLDEST..=latest).contains(&goal) {
            return Err(
                UsageError(format!("the IR version must be from {OLDEST} to {latest}, not {goal}")).into()
            );
        }
        let needs = needs(source).into_iter().filter(|need| need.version > goal).collect_vec();
        if let Some(lowest) = needs.iter().map(|need| need.version).max() {
            let error = |Need { version, what }: &Need| {
                let message = format!(
                    "the model has {what}, which came with IR version {version}; the lowest that would work is {lowest}"
                );
                Diagnostic::error(Code::CannotConvert, message)
            };
            return Err(Declined::by(source, &needs.iter().map(error).collect_vec()));
        }
        summary.outcome.push(format!("IR version {} became {goal}", source.model.ir_version));
        with_ir_version(source, goal)
    }
}

/// The model under an IR version that its content allows.
fn with_ir_version(source: &Inference, version: i64) -> Result<Arc<ModelFile>, Declined> {
    let mut model = source.model.clone();
    let lists_initializers = version < FREE_INITIALIZERS;
    if lists_initializers != (model.ir_version < FREE_INITIALIZERS) {
        let mut editor = Editor::open(source);
        editor.pin_all();
        editor.list_initializers(lists_initializers);
        model = editor.finish()?.model;
    }
    Ok(model.with_header(&HeaderEdit { ir_version: Some(version), ..HeaderEdit::default() })?.into())
}

/// Metadata is left out: a reader of an older version passes over it.
fn needs(source: &Inference) -> Vec<Need> {
    let model = &source.model;
    let mut needs = Vec::new();
    let mut need = |version: i64, what: &str| needs.push(Need { version, what: what.into() });
    let declarations =
        model.graphs.iter().flat_map(|x| x.inputs.iter().chain(&x.outputs).chain(&x.value_info));
    let declared = declarations.map(|x| &x.declared).collect_vec();
    let kinds =
        declared.iter().map(|x| Kind::declared(x)).chain(source.values.iter().map(|x| Kind::of(&x.ty)));
    let dtypes = kinds.flatten().map(|kind| kind.dtype).chain(model.stored().filter_map(|x| x.dtype));
    for dtype in dtypes.unique() {
        need(dtype.first_ir_version(), &format!("tensors of {dtype}"));
    }
    let main = &model[model.main];
    let inputs: foldhash::HashSet<_> = main.inputs.iter().map(|input| input.name).collect();
    if model.ir_version >= FREE_INITIALIZERS && main.initializers.iter().any(|x| inputs.contains(&x.name)) {
        need(FREE_INITIALIZERS, "an input with a default");
    }
    if model.stored().any(|stored| stored.is_sparse()) {
        need(6, "a sparse tensor");
    }
    if declared.iter().any(|declared| matches!(declared, Declared::Optional(_))) {
        need(8, "an optional type");
    }
    for function in model.functions.values() {
        need(8, "a function");
        if !function.defaults.is_empty() {
            need(9, "a function whose attributes have defaults");
        }
        if !function.overload.is_empty() {
            need(10, "an overloaded function");
        }
    }
    needs
        .into_iter()
        .sorted_by(|a, b| (b.version, &a.what).cmp(&(a.version, &b.what)))
        .dedup_by(|a, b| a.what == b.what)
        .collect()
}
