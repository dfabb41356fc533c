//! Repairs a node that is written for another opset than the imported one, or for a dtype that has no kernel.
//!
//! `convert` knows the steps between an operator's versions, and how to spell it out in older operators. What is
//! decided here is which version the node was written for: all that it fits must mean the same.

use super::{
    dtypes,
    readings::{Readings, fits},
    round::{Repaired, Round},
    trial,
};
use crate::{
    diagnostic::Code,
    model::Name,
    ops::{
        Op,
        convert::{NEWEST_OPSET, OLDEST_OPSET},
        schema::{self, Availability, Schema},
    },
    rewrite::{
        driver::Declined,
        editor::{Editor, NodeKey},
    },
};
use foldhash::HashMap;
use itertools::Itertools;

/// A node that is to be written anew.
#[derive(Clone, Copy)]
struct Misfit {
    /// The opset that it is written for.
    source: i64,
    /// The opset to which the whole model goes if the node cannot be written for the imported one.
    fallback: Option<i64>,
}

pub fn repair(round: &mut Round) -> Repaired {
    let mut readings = Readings::of(round.source)?;
    let (editor, mut misfits) = (round.editor(), HashMap::default());
    for node in readings.editor.every_node() {
        if readings.op(node) != Op::Other
            && let Some(misfit) = misfit(round, &editor, &mut readings, node)
        {
            misfits.insert(node, misfit);
        }
    }
    if misfits.is_empty() {
        return Ok(None);
    }
    let (editor, needed) = convert_all(round, &misfits, None)?;
    match (round.finish(editor)?, needed) {
        // What cannot be spelt out in the imported opset is kept, and the rest of the model follows it.
        (None, Some(goal)) => convert_model(round, &misfits, goal),
        (made, _) => Ok(made),
    }
}

/// Converts a model whose opset ONNX Runtime does not load yet, if what changed in that opset is known.
pub fn lower_opset(round: &mut Round) -> Repaired {
    let imported = round.source.model.opsets.get(&Name::EMPTY).copied();
    match imported.zip(schema::runtime_opset("")) {
        Some((opset, newest)) if newest < opset && opset <= NEWEST_OPSET => {
            convert_model(round, &HashMap::default(), newest)
        }
        _ => Ok(None),
    }
}

fn convert_model(round: &mut Round, misfits: &HashMap<NodeKey, Misfit>, goal: i64) -> Repaired {
    let (mut editor, needed) = convert_all(round, misfits, Some(goal))?;
    if needed.is_some() {
        return Ok(None);
    }
    round.made(match editor[Editor::MAIN].opset {
        opset if opset == goal => format!("converted the functions to the model's opset {goal}"),
        opset => format!("converted the model from opset {opset} to {goal}"),
    });
    editor.set_import("", Some(goal));
    round.finish(editor)
}

/// Converts the functions that import another opset than the model. Runtimes differ on which of the two counts,
/// so each node must leave no doubt.
pub fn unify_opsets(round: &mut Round) -> Repaired {
    let mut readings = Readings::of(round.source)?;
    let goal = readings.editor[Editor::MAIN].opset;
    let mut nodes = readings.editor.every_node();
    nodes.retain(|&node| readings.opset(node) != goal);
    if nodes.is_empty() || goal < OLDEST_OPSET {
        return Ok(None);
    }
    if let Some(node) = nodes.into_iter().find(|&node| readings.has_other_meaning(node, goal)) {
        let choices =
            "the function's opset and the model's give it different meanings; import the same in both";
        round.leave(&readings.editor, node, choices.into());
        return Ok(None);
    }
    convert_model(round, &HashMap::default(), goal)
}

/// `editor` has the node as it is in the file.
fn misfit<'a>(
    round: &mut Round<'a>,
    editor: &Editor<'a>,
    readings: &mut Readings,
    node: NodeKey,
) -> Option<Misfit> {
    let opset = round.opset(editor, node).filter(|&opset| opset >= OLDEST_OPSET)?;
    let own = round.schema(editor, node).map(|(schema, _)| schema);
    let mut is_tolerated = false;
    if let Some(own) = &own {
        if !dtypes::groups(editor, node, own).iter().all(|(_, group)| dtypes::agree(group)) {
            return None;
        }
        is_tolerated = fits(editor, node, own) && own.runtime != Availability::Deprecated;
        if is_tolerated && (own.checker != Availability::Unknown || !round.has(Code::RuntimeOperator)) {
            let is_refused =
                [Code::NoKernel, Code::SchemaDtype, Code::DtypeMismatch].map(|code| round.has(code));
            if is_refused.contains(&true) && !is_served(editor, node, own, opset) {
                let mut later = Schema::history(editor.operator(node)[1]).filter(|x| x.since > opset);
                let serving =
                    later.find(|x| x.checker == Availability::Known && is_served(editor, node, x, x.since));
                return Some(Misfit { source: opset, fallback: serving.map(|version| version.since) });
            }
            // The form is that of this version, but a value may be another's, such as GridSample's `bilinear`.
            is_tolerated = !round.is_suspect(editor, node) || trial::passes_at(editor, node, opset);
            if is_tolerated {
                return None;
            }
        }
    }
    let mut sources = sources(editor, node, own.as_deref());
    sources.retain(|&source| trial::passes_at(editor, node, source));
    let last = *sources.last()?;
    let first = sources.into_iter().find(|&source| source >= OLDEST_OPSET).unwrap_or(last);
    if first < last && !readings.means_the_same(node, first, last) {
        let choices = format!(
            "the node is written for opset {first} or for opset {last}, where it may give other results; \
             write it for opset {opset}"
        );
        round.leave(editor, node, choices);
        return None;
    }
    let source = if last < opset { last } else { first };
    Some(Misfit { source, fallback: (source > opset && !is_tolerated).then_some(source) })
}

fn is_served(editor: &Editor, node: NodeKey, schema: &Schema, opset: i64) -> bool {
    let groups = dtypes::groups(editor, node, schema);
    groups.iter().all(|(variable, group)| dtypes::is_served(schema, opset, *variable, group))
}

/// An opset for each version whose form the node has, ascending. `own` is the imported version.
fn sources(editor: &Editor, node: NodeKey, own: Option<&Schema>) -> Vec<i64> {
    let history = Schema::history(editor.operator(node)[1]).collect_vec();
    let has_attributes = !editor.attribute_messages(node).is_empty();
    let mut sources = Vec::new();
    for (at, version) in history.iter().enumerate() {
        let end = history.get(at + 1).map_or(i64::MAX, |next| next.since);
        let is_plausible = own.is_none_or(|own| match own.checker {
            // ONNX Runtime's own operator of that name may be another one.
            Availability::Unknown => version.has_attributes_of(own),
            Availability::Deprecated => version.since < own.since,
            // The oldest versions need so little that any node which lacks something fits them.
            _ => end > OLDEST_OPSET || (has_attributes && !own.has_attributes_of(version)),
        });
        if is_plausible && version.checker == Availability::Known && fits(editor, node, version) {
            sources.push(version.since.max(OLDEST_OPSET.min(end - 1)));
        }
    }
    sources
}

/// Writes the misfits for their imported opset, or all nodes for the opset `whole`. Also gives an opset that a node
/// needs, if one cannot be written.
fn convert_all<'a>(
    round: &mut Round<'a>,
    misfits: &HashMap<NodeKey, Misfit>,
    whole: Option<i64>,
) -> Result<(Editor<'a>, Option<i64>), Declined> {
    let (mut readings, mut needed) = (Readings::of(round.source)?, None);
    let needs_kernels = !round.source.options.levels.allows(Code::NoKernel);
    for graph in readings.editor.graphs() {
        let (opset, mut listed) = (readings.editor[graph].opset, Vec::new());
        let goal = whole.unwrap_or(opset);
        for node in readings.editor[graph].nodes.clone() {
            let misfit = misfits.get(&node);
            if misfit.is_none() && (whole.is_none() || readings.op(node) == Op::Other) {
                listed.push(node);
                continue;
            }
            let source = misfit.map_or(opset, |misfit| misfit.source);
            let is_runnable = |opset: &i64| schema::runtime_opset("").is_some_and(|newest| *opset <= newest);
            let fallback = misfit.and_then(|misfit| misfit.fallback).filter(is_runnable);
            match readings.convert(node, [source, goal], needs_kernels) {
                Ok(nodes) => {
                    if whole.is_none() && nodes == [node] {
                        needed = needed.max(fallback);
                    } else if whole.is_none() {
                        let how = describe(&readings.editor, &nodes, source, goal);
                        round.made_at(&readings.editor, node, how);
                    }
                    listed.extend(nodes);
                }
                Err(obstacle) => {
                    needed = needed.max(whole.or(fallback));
                    let operator = obstacle.operator.unwrap_or("it");
                    let reason =
                        format!("no exact form is known for opset {goal}: {operator} {}", obstacle.reason);
                    round.leave(&readings.editor, node, reason);
                    listed.push(node);
                }
            }
        }
        readings.editor.set_nodes(graph, listed);
    }
    Ok((readings.editor, needed))
}

fn describe(editor: &Editor, nodes: &[NodeKey], source: i64, goal: i64) -> String {
    let operators = nodes.iter().map(|&node| editor.operator(node)[1]).unique().join(", ");
    if source == goal {
        format!("computes in a wider dtype, with {operators}")
    } else {
        format!("was written for opset {source}, and is now for {goal}, with {operators}")
    }
}
