//! Sets the IR version, which is the version of the file format, where the model's content allows it.

use super::functions;
use crate::{
    diagnostic::{Code, Diagnostic},
    infer::{Inference, UsageError},
    model::{HeaderEdit, ModelFile, Name},
    ops::schema::{self, Kind},
    rewrite::{
        driver::{Declined, Promise, Transform},
        editor::Editor,
        summary::Summary,
    },
    tensor::Type,
};
use foldhash::HashSet;
use itertools::Itertools;
use std::sync::Arc;

/// The first IR version that has opsets.
const OLDEST: i64 = 3;
/// From this version on, an initializer need not be an input, and one that is can be overridden.
pub(super) const FREE_INITIALIZERS: i64 = 4;

/// The first opset of each release of ONNX that raised the IR version, with that version.
const RELEASES: [(i64, i64); 10] =
    [(10, 5), (11, 6), (12, 7), (15, 8), (19, 9), (21, 10), (23, 11), (24, 12), (25, 13), (28, 14)];
/// The same for the domain `ai.onnx.ml`.
const ML_RELEASES: [(i64, i64); 4] = [(2, 6), (3, 8), (4, 9), (5, 10)];

pub struct IrVersion(pub i64);

impl Transform for IrVersion {
    fn promise(&self) -> Promise {
        Promise { keeps_nodes: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let (goal, latest, original) = (self.0, schema::latest_ir_version(), &source.model);
        if !(OLDEST..=latest).contains(&goal) {
            return Err(
                UsageError(format!("the IR version must be from {OLDEST} to {latest}, not {goal}")).into()
            );
        }
        check_content(source, goal)?;
        let (inlines, lists_initializers) = (of_functions(original) > goal, goal < FREE_INITIALIZERS);
        let relists = lists_initializers != (original.ir_version < FREE_INITIALIZERS);
        let mut model = original.clone();
        if inlines || relists {
            let mut editor = Editor::open_with_all_calls(source);
            editor.pin_all();
            if inlines {
                functions::inline(&mut editor, goal, summary)?;
            }
            if relists {
                editor.list_initializers(lists_initializers);
            }
            model = editor.finish()?.model;
        }
        if inlines {
            model = functions::with_their_imports(&model, original)?;
        }
        summary.outcome.push(change("IR version", original.ir_version, goal));
        let opset = original.opsets.get(&Name::EMPTY).copied().unwrap_or(0);
        if let Some(&(unknown, _)) =
            RELEASES.iter().find(|&&(first, version)| version > goal && first <= opset)
        {
            let newest = unknown - 1;
            summary.notes.push(format!(
                "the model imports opset {opset}, and a runtime from the time of IR version {goal} has up to {newest}; `--opset {newest}` converts it"
            ));
        }
        Ok(model.with_header(&HeaderEdit { ir_version: Some(goal), ..HeaderEdit::default() })?.into())
    }
}

fn check_content(source: &Inference, goal: i64) -> Result<(), Declined> {
    let mut needs = needs(&source.model, source.values.iter().map(|value| &value.ty));
    needs.retain(|need| need.version > goal);
    let Some(lowest) = needs.iter().map(|need| need.version).max() else { return Ok(()) };
    let error = |Need { version, what }: &Need| {
        let message = format!(
            "the model has {what}, which came with IR version {version}; the lowest that would work is {lowest}"
        );
        Diagnostic::error(Code::CannotConvert, message)
    };
    Err(Declined::by(source, &needs.iter().map(error).collect_vec()))
}

/// The version that goes with this opset, and with the other standard domain if the model uses that.
/// It is at least 4, so that initializers stay as they are.
pub(super) fn of_opsets(model: &ModelFile, opset: i64) -> i64 {
    let at = |releases: &[(i64, i64)], opset: i64| releases.iter().rfind(|x| x.0 <= opset).map_or(0, |x| x.1);
    let is_used =
        |domain: Name| &model[domain] == "ai.onnx.ml" && model.nodes.iter().any(|node| node.domain == domain);
    let ml = model.opsets.iter().find(|(domain, _)| is_used(**domain)).map_or(0, |(_, &version)| version);
    at(&RELEASES, opset).max(at(&ML_RELEASES, ml)).max(FREE_INITIALIZERS)
}

/// The lowest version that holds all that the model has.
pub fn least(model: &ModelFile) -> i64 {
    of_functions(model).max(of_content(model))
}

/// The version that an exporter of the model's opsets would have written.
pub fn fitting(model: &ModelFile) -> i64 {
    of_opsets(model, model.opsets.get(&Name::EMPTY).copied().unwrap_or(0)).max(least(model))
}

/// The lowest version that holds the model's functions.
pub(super) fn of_functions(model: &ModelFile) -> i64 {
    let versions = model.functions.values().map(|function| {
        match (function.overload.is_empty(), function.defaults.is_empty()) {
            (false, _) => 10,
            (true, false) => 9,
            (true, true) => 8,
        }
    });
    versions.max().unwrap_or(OLDEST)
}

/// The lowest version that holds what a model declares and stores.
pub(super) fn of_content(model: &ModelFile) -> i64 {
    needs(model, std::iter::empty()).iter().map(|need| need.version).max().unwrap_or(OLDEST)
}

/// Something in a model that came with an IR version.
struct Need {
    version: i64,
    what: String,
}

/// `inferred` are further types of its values. Metadata is left out: a reader of an older version passes over it.
fn needs<'t>(model: &ModelFile, inferred: impl Iterator<Item = &'t Type>) -> Vec<Need> {
    let mut needs = Vec::new();
    let mut need = |version: i64, what: &str| needs.push(Need { version, what: what.into() });
    let declarations =
        model.graphs.iter().flat_map(|x| x.inputs.iter().chain(&x.outputs).chain(&x.value_info));
    let kinds = declarations
        .map(|x| Kind::declared(&x.declared))
        .chain(inferred.map(Kind::of))
        .flatten()
        .collect_vec();
    for dtype in kinds.iter().map(|kind| kind.dtype).chain(model.stored().filter_map(|x| x.dtype)).unique() {
        need(dtype.first_ir_version(), &format!("tensors of {dtype}"));
    }
    if kinds.iter().any(|&kind| kind != kind.unwrapped()) {
        need(8, "an optional");
    }
    if model.stored().any(|stored| stored.is_sparse()) {
        need(6, "a sparse tensor");
    }
    let main = &model[model.main];
    let inputs: HashSet<_> = main.inputs.iter().map(|input| input.name).collect();
    if model.ir_version >= FREE_INITIALIZERS && main.initializers.iter().any(|x| inputs.contains(&x.name)) {
        need(FREE_INITIALIZERS, "an input with a default");
    }
    needs
}

/// Tells of a version in the summary.
pub(super) fn change(what: &str, old: i64, new: i64) -> String {
    if old == new { format!("{what} {old} stayed") } else { format!("{what} {old} became {new}") }
}
