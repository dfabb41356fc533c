//! Repairs the model's own fields: its imports, its IR version, and entries that it has twice.

use super::{
    round::{Repaired, Round, two_readings},
    versions::Readings,
};
use crate::{
    diagnostic::Code,
    infer::infer,
    model::{Function, FunctionMessage, GraphRef, HeaderEdit, LoadError, ModelFile, Name},
    ops::{convert::OLDEST_OPSET, schema},
    rewrite::{convert, driver::Declined},
};
use itertools::Itertools;
use std::sync::Arc;

/// The last IR version in which every initializer is an input too.
pub const LISTS_INITIALIZERS: i64 = 3;

pub fn repeated_entries(round: &mut Round) -> Repaired {
    let model = &round.source.model;
    if let Some(&name) = model.oddities.repeated_functions.first() {
        let name = &model[name];
        if !model.repeats_functions_exactly() {
            let message = format!("two different functions are called `{name}`");
            return Err(two_readings(Code::DuplicateName, message, "a call may mean either; remove one"));
        }
        round.made(format!("removed the copies of the function `{name}`"));
        let functions = functions(model).into_iter().map(|(_, message)| message).collect_vec();
        return Ok(Some(model.with_functions(&functions)?.into()));
    }
    let mut metadata = Vec::new();
    for &key in &model.oddities.repeated_keys {
        let values = model.metadata_values(model.names.bytes(key));
        if let Ok([value]) = <[&[u8]; 1]>::try_from(values.into_iter().dedup().collect_vec())
            && let Ok(value) = str::from_utf8(value)
        {
            round.made(format!("removed the copies of the metadata `{}`", &model[key]));
            metadata.push((&model[key], Some(value)));
        }
    }
    if metadata.is_empty() {
        return Ok(None);
    }
    Ok(Some(model.with_header(&HeaderEdit { metadata: &metadata, ..HeaderEdit::default() })?.into()))
}

/// In an order that does not depend on hashing.
fn functions(model: &ModelFile) -> Vec<(&Function, FunctionMessage)> {
    let messages = model.function_messages().into_iter();
    let all = messages.filter_map(|(key, message)| Some((model.functions.get(&key)?, message)));
    all.sorted_by_key(|(x, _)| [x.domain, x.name, x.overload].map(Name::index)).collect()
}

/// The domains of the nodes of a graph and of its subgraphs.
fn domains(model: &ModelFile, graph: GraphRef) -> Vec<Name> {
    let (mut graphs, mut domains) = (vec![graph], Vec::new());
    while let Some(graph) = graphs.pop() {
        for node in model[graph].nodes.iter().map(|&node| &model[node]) {
            domains.push(node.domain);
            graphs.extend(node.subgraphs());
        }
    }
    domains.into_iter().unique().collect()
}

fn shown(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

pub fn imports(round: &mut Round) -> Repaired {
    let model = &round.source.model;
    // Without imports, such a file means opset 1.
    if model.opsets.is_empty() && (1..3).contains(&model.ir_version) {
        return Ok(None);
    }
    let in_functions = functions(model).into_iter().flat_map(|(function, _)| domains(model, function.body));
    let is_imported_nowhere =
        |domain: &Name| model.functions.values().all(|x| !x.opsets.contains_key(domain));
    let needed = domains(model, model.main).into_iter().chain(in_functions.filter(is_imported_nowhere));
    for domain in needed.unique().filter(|domain| !model.opsets.contains_key(domain)) {
        if let Some(version) = sole_version(round, domain)? {
            round.made(format!("imported opset {version} of `{}`", shown(&model[domain])));
            return Ok(Some(importing(model, domain, version)?));
        }
    }
    let (mut messages, mut has_changed) = (Vec::new(), false);
    for (function, mut message) in functions(model) {
        for domain in domains(model, function.body).into_iter().filter(|x| !function.opsets.contains_key(x)) {
            let Some(&version) = model.opsets.get(&domain) else { continue };
            let (name, domain) = (&model[function.name], &model[domain]);
            round.made(format!("the function `{name}` imports opset {version} of `{}`", shown(domain)));
            message = message.with_imports(&[(domain, Some(version))]);
            has_changed = true;
        }
        messages.push(message);
    }
    if has_changed { Ok(Some(model.with_functions(&messages)?.into())) } else { Ok(None) }
}

fn importing(model: &ModelFile, domain: Name, version: i64) -> Result<Arc<ModelFile>, LoadError> {
    let imports = [(&model[domain], Some(version))];
    Ok(model.with_header(&HeaderEdit { imports: &imports, ..HeaderEdit::default() })?.into())
}

/// The version to import, if all that the nodes fit best mean the same.
fn sole_version(round: &mut Round, domain: Name) -> Result<Option<i64>, Declined> {
    let (model, options) = (&round.source.model, &round.checked.options);
    let of_functions = model.functions.values().filter_map(|function| function.opsets.get(&domain));
    if let Ok(&version) = of_functions.dedup().exactly_one() {
        return Ok(Some(version));
    }
    let Some(newest) = schema::runtime_opset(&model[domain]) else {
        if model.functions.values().any(|function| function.domain == domain) {
            return Ok(Some(1));
        }
        let choices = format!("only the plugin for `{}` tells which version was meant", &model[domain]);
        round.leave_all(Code::MissingImport, choices);
        return Ok(None);
    };
    let oldest = if domain.is_empty() { OLDEST_OPSET } else { 1 };
    let mut counts = Vec::new();
    for version in oldest..=newest {
        let faults = infer(&importing(model, domain, version)?, options)?.reported_by_check();
        let is_misfit = |code: Code| matches!(code, Code::RuntimeOperator | Code::SchemaOperator);
        counts.push((version, faults.iter().filter(|x| x.is_error() || is_misfit(x.code)).count()));
    }
    let best = counts.into_iter().min_set_by_key(|&(_, count)| count);
    let Some((&(first, _), &(last, _))) = best.first().zip(best.last()) else { return Ok(None) };
    if domain.is_empty() && first < last {
        let trial = infer(&importing(model, domain, first)?, &round.source.options)?;
        if let Some(operator) = Readings::of(&trial)?.first_that_differs(first, last) {
            let choices = format!(
                "the nodes fit opset {first} and opset {last}, in which {operator} may give other results; \
                 import the one that the model was exported for"
            );
            round.leave_all(Code::MissingImport, choices);
            return Ok(None);
        }
    }
    Ok(Some(first))
}

/// Version 3 is left to [`super::structure`], since its initializers are listed otherwise.
pub fn ir_version(round: &mut Round) -> Repaired {
    let (model, latest) = (&round.source.model, schema::latest_ir_version());
    let old = model.ir_version;
    let new = match old {
        1..=LISTS_INITIALIZERS => LISTS_INITIALIZERS,
        _ if old < 1 || old > latest => convert::ir_version::fitting(model).min(latest),
        _ => old.max(convert::ir_version::least(model)),
    };
    if new == old {
        return Ok(None);
    }
    round.made(if model.oddities.lacks_ir_version {
        format!("set the IR version to {new}")
    } else {
        format!("IR version {old} became {new}")
    });
    Ok(Some(model.with_header(&HeaderEdit { ir_version: Some(new), ..HeaderEdit::default() })?.into()))
}
