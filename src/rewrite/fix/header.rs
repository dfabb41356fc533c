//! Repairs the model's own fields: its IR version, and entries that it has twice.

use super::round::{Repaired, Round, two_readings};
use crate::{
    diagnostic::Code,
    model::{Function, FunctionMessage, HeaderEdit, ModelFile, Name},
    ops::schema,
    rewrite::convert,
};
use itertools::Itertools;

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
pub fn functions(model: &ModelFile) -> Vec<(&Function, FunctionMessage)> {
    let messages = model.function_messages().into_iter();
    let all = messages.filter_map(|(key, message)| Some((model.functions.get(&key)?, message)));
    all.sorted_by_key(|(x, _)| [x.domain, x.name, x.overload].map(Name::index)).collect()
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
