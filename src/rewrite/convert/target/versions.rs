//! Picks the opset, the other imports and the IR version for a target.

use super::{Fit, OpsetChoice};
use crate::{
    analysis::target::Profile,
    infer::{Inference, infer},
    model::{HeaderEdit, Import, ModelFile, Name},
    ops::{
        Op,
        convert::{NEWEST_OPSET, OLDEST_OPSET},
        custom::qualified,
        schema::{self, Schema},
    },
    rewrite::{
        convert::{IrVersion, Opset, functions},
        driver::{Declined, Transform},
        editor::Editor,
        simplify::Simplify,
        summary::Summary,
    },
    symbolic::Interval,
};
use itertools::Itertools;
use std::sync::Arc;

/// The first opset with both LayerNormalization and Gelu. Accelerators compute those better than their parts.
const WITH_LAYERS: i64 = 20;

/// The opsets to try, best first. `None` keeps the model's own.
pub fn opsets(fit: &Fit, source: &Inference) -> Vec<Option<i64>> {
    let profile = &fit.goal.profile;
    let own = source.model.opsets.get(&Name::EMPTY).copied();
    let own = match fit.opset {
        OpsetChoice::Given(opset) => return vec![Some(opset)],
        OpsetChoice::Kept => return vec![None],
        OpsetChoice::Best => own,
    };
    let newest = schema::runtime_opset("").unwrap_or(NEWEST_OPSET);
    let is_taken = |opset: &i64| profile.opsets("").covers(Interval::point(*opset));
    let taken = (OLDEST_OPSET..=newest).chain(own).filter(is_taken).collect_vec();
    let operators =
        source.nodes.iter().map(|visit| visit.operator).filter(|x| !x.is([Op::Other, Op::Constant]));
    let (standard, others): (Vec<_>, Vec<_>) =
        operators.map(|x| x.name).unique().partition(|x| !x.contains("::"));
    let entries =
        standard.iter().filter_map(|name| profile.entries(name)).filter(|x| !x.is_empty()).collect_vec();
    let misses = |opset: i64| {
        entries.iter().filter(|all| !all.iter().any(|x| x.opsets.covers(Interval::point(opset)))).count()
    };
    let nearest =
        |wish: i64| taken.iter().copied().min_by_key(|&opset| (misses(opset), opset.abs_diff(wish)));
    let (start, layered) = (own.unwrap_or(WITH_LAYERS), own.unwrap_or(0).max(WITH_LAYERS));
    let is_lacked = |name: &&str| {
        name.starts_with("com.microsoft::") && profile.entries(name).is_none_or(|all| all.is_empty())
    };
    let first = if others.iter().any(is_lacked) { nearest(layered) } else { nearest(start) };
    let plain = taken.iter().copied().min_by_key(|opset| opset.abs_diff(start));
    // A runtime may read its newest opset before it has all the kernels.
    let previous = profile
        .opsets("")
        .greatest()
        .filter(|&x| first == Some(x))
        .map(|x| x - 1)
        .filter(|x| taken.contains(x));
    let all = [first, plain, nearest(layered), previous].into_iter().flatten().unique();
    let all = all.map(|opset| (Some(opset) != own).then_some(opset)).collect_vec();
    if all.is_empty() { vec![None] } else { all }
}

/// The model at that opset, with its functions inlined.
pub fn converted(
    source: &Inference,
    opset: Option<i64>,
    summary: &mut Summary,
) -> Result<Inference, Declined> {
    let (model, options) = (&source.model, &source.options);
    let own = model.opsets.get(&Name::EMPTY);
    let is_mixed =
        model.functions.values().any(|x| x.opsets.get(&Name::EMPTY).is_some_and(|x| Some(x) != own));
    let mut latest = match opset.or(own.copied().filter(|_| is_mixed)) {
        Some(opset) => infer(&Opset(opset).apply(source, summary)?, options)?,
        None => infer(model, options)?,
    };
    if !latest.model.functions.is_empty() {
        let mut editor = Editor::open_with_all_calls(&latest);
        editor.pin_all();
        if functions::obstacles(&editor).is_empty() {
            editor.inline_functions();
            let inlined = functions::with_their_imports(&editor.finish()?.model, &latest.model)?;
            summary.outcome.push("the model's functions are inlined".into());
            latest = infer(&inlined, options)?;
        }
    }
    if Arc::ptr_eq(&latest.model, model) {
        return Ok(latest);
    }
    Ok(infer(&Simplify::default().apply(&latest, summary)?, options)?)
}

/// The model with imports and an IR version that the target reads, where its content allows them.
pub fn with_header(fit: &Fit, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
    let (profile, mut model) = (&fit.goal.profile, source.model.clone());
    let imports = changed_imports(profile, &source.model);
    if !imports.is_empty() {
        model = model.with_header(&HeaderEdit { imports: &imports, ..HeaderEdit::default() })?.into();
    }
    let (own, read) = (model.ir_version, profile.ir_versions);
    let version = own.min(read.greatest().unwrap_or(own)).max(read.least().unwrap_or(0));
    if !fit.picks_ir_version || version == own {
        return Ok(model);
    }
    IrVersion(version).apply(&infer(&model, &source.options)?, summary)
}

/// A domain that no node has goes. One that is too new is lowered, if its operators have not changed since.
fn changed_imports<'a>(profile: &Profile, model: &'a ModelFile) -> Vec<Import<'a>> {
    let mut imports = Vec::new();
    for (&name, &version) in model.opsets.iter().filter(|(name, _)| !name.is_empty()) {
        let (domain, used) = (&model[name], model.nodes.iter().filter(|node| node.domain == name));
        let operators =
            used.map(|node| node.op).unique().map(|op| qualified(domain, &model[op])).collect_vec();
        let newest = profile.opsets(domain).greatest().unwrap_or(version);
        let is_older =
            |name: &String| Schema::find(name, version).is_some_and(|schema| schema.since <= newest);
        if operators.is_empty() && model.opsets.contains_key(&Name::EMPTY) && model.functions.is_empty() {
            imports.push((domain, None));
        } else if newest < version && operators.iter().all(is_older) {
            imports.push((domain, Some(newest)));
        }
    }
    imports.sort_unstable();
    imports
}
