//! Repairs a node that is written for another opset than the imported one, or for a dtype that has no kernel.
//!
//! `convert` knows the steps between an operator's versions, and how to spell it out in older operators. What is
//! decided here is which version the node was written for: all that it fits must mean the same.

use super::{
    dtypes,
    round::{Repaired, Round},
};
use crate::{
    diagnostic::Code,
    infer::Inference,
    ops::{
        self, Op,
        convert::{OLDEST_OPSET, Obstacle},
        schema::{self, Schema, Standing},
    },
    rewrite::{
        convert::site::{Replacer, Request},
        driver::Declined,
        editor::{Editor, NodeKey},
    },
    symbolic::Facts,
};
use foldhash::HashMap;
use itertools::Itertools;

/// An editor whose nodes are converted one by one.
pub struct Readings<'a> {
    editor: Editor<'a>,
    replacer: Replacer,
}

/// A node that is to be written anew.
#[derive(Clone, Copy)]
struct Misfit {
    /// The opset that it is written for.
    source: i64,
    /// Whether ONNX Runtime loads it as it is.
    is_tolerated: bool,
}

impl<'a> Readings<'a> {
    pub fn of(inference: &'a Inference) -> Result<Self, Declined> {
        let mut editor = Editor::open_with_faults(inference);
        Ok(Self { replacer: Replacer::new(&mut editor)?, editor })
    }

    fn op(&self, node: NodeKey) -> Op {
        let [domain, name, _] = self.editor.operator(node);
        if domain.is_empty() { ops::find(domain, name).op } else { Op::Other }
    }

    fn convert(
        &mut self,
        node: NodeKey,
        opsets: [i64; 2],
        needs_kernels: bool,
    ) -> Result<Vec<NodeKey>, Obstacle> {
        let ([source, goal], op, facts) = (opsets, self.op(node), &Facts::default());
        let request = Request {
            node,
            op,
            source,
            goal,
            facts,
            keeps_kernels: needs_kernels,
            needs_kernels,
            judge: None,
        };
        self.replacer.replace(&mut self.editor, &request, |draft| draft.convert())
    }

    /// Whether the node, converted from one opset to the other, is written as before.
    fn means_the_same(&mut self, node: NodeKey, first: i64, last: i64) -> bool {
        let form = |of: &Self, node: NodeKey| {
            let inputs = of.editor.inputs(node).into_iter().enumerate().filter(|(_, input)| input.is_some());
            let mut attributes = of.editor.attribute_messages(node);
            attributes.sort_by(|a, b| a.name().cmp(b.name()));
            (of.op(node), inputs.collect_vec(), attributes)
        };
        let before = form(self, node);
        let converted = self.convert(node, [first, last], false);
        matches!(converted.as_deref(), Ok(&[new]) if form(self, new) == before)
    }

    /// An operator of the model that may mean something else in the two opsets.
    pub fn first_that_differs(&mut self, first: i64, last: i64) -> Option<&'a str> {
        let mut nodes = self.editor.every_node().into_iter();
        let node =
            nodes.find(|&node| self.op(node) != Op::Other && !self.means_the_same(node, first, last))?;
        Some(self.editor.operator(node)[1])
    }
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
    let made = round.finish(editor)?;
    // What cannot be spelt out in the imported opset is kept, and the rest of the model follows it.
    let Some(goal) = needed.filter(|_| made.is_none()) else { return Ok(made) };
    let (mut editor, needed) = convert_all(round, &misfits, Some(goal))?;
    if needed.is_some() {
        return Ok(None);
    }
    round.made(format!("converted the model from opset {} to {goal}", editor[Editor::MAIN].opset));
    editor.set_import("", Some(goal));
    round.finish(editor)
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
    let mut inputs = editor.inputs(node).iter().map(Option::is_some).collect_vec();
    while inputs.last() == Some(&false) {
        inputs.pop();
    }
    let messages = editor.attribute_messages(node);
    let attributes = messages.iter().filter_map(|message| str::from_utf8(message.name()).ok()).collect_vec();
    let fits = |schema: &Schema| schema.misfit(&inputs, editor[node].outputs.len(), &attributes).is_none();
    let mut is_tolerated = false;
    if let Some(own) = &own {
        let groups = dtypes::groups(editor, node, own);
        if !groups.iter().all(|(_, group)| dtypes::agree(group)) {
            return None;
        }
        is_tolerated = fits(own) && own.runtime != Standing::Deprecated;
        if is_tolerated && (own.checker != Standing::Unknown || !round.has(Code::RuntimeOperator)) {
            let is_served = groups.iter().all(|(variable, x)| dtypes::is_served(own, opset, *variable, x));
            let is_refused =
                [Code::NoKernel, Code::SchemaDtype, Code::DtypeMismatch].map(|code| round.has(code));
            return (!is_served && is_refused.contains(&true))
                .then_some(Misfit { source: opset, is_tolerated });
        }
    }
    let history = Schema::history(editor.operator(node)[1]).collect_vec();
    let mut sources = Vec::new();
    for (at, version) in history.iter().enumerate().filter(|(_, x)| x.checker == Standing::Known && fits(x)) {
        let end = history.get(at + 1).map_or(i64::MAX, |next| next.since);
        let is_plausible = own.as_ref().is_none_or(|own| match own.checker {
            // ONNX Runtime's own operator of that name may be another one.
            Standing::Unknown => version.has_attributes_of(own),
            Standing::Deprecated => version.since < own.since,
            // The oldest versions need so little that any node which lacks something fits them.
            _ => end > OLDEST_OPSET || !own.has_attributes_of(version) && !attributes.is_empty(),
        });
        if is_plausible {
            sources.push(version.since.max(OLDEST_OPSET.min(end - 1)));
        }
    }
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
    Some(Misfit { source: if last < opset { last } else { first }, is_tolerated })
}

/// Writes the misfits for their imported opset, or all nodes for `raised`. Also gives an opset that a node
/// needs, if one cannot be written.
fn convert_all<'a>(
    round: &mut Round<'a>,
    misfits: &HashMap<NodeKey, Misfit>,
    raised: Option<i64>,
) -> Result<(Editor<'a>, Option<i64>), Declined> {
    let (mut readings, mut needed) = (Readings::of(round.source)?, None);
    let needs_kernels = !round.source.options.levels.allows(Code::NoKernel);
    for graph in readings.editor.graphs() {
        let (opset, mut listed) = (readings.editor[graph].opset, Vec::new());
        let goal = raised.unwrap_or(opset);
        for node in readings.editor[graph].nodes.clone() {
            let misfit = misfits.get(&node);
            if misfit.is_none() && (raised.is_none() || readings.op(node) == Op::Other) {
                listed.push(node);
                continue;
            }
            let source = misfit.map_or(opset, |misfit| misfit.source);
            match readings.convert(node, [source, goal], needs_kernels) {
                Ok(nodes) => {
                    if misfit.is_some() && raised.is_none() && nodes != [node] {
                        let how = describe(&readings.editor, &nodes, source, goal);
                        round.made_at(&readings.editor, node, how);
                    }
                    listed.extend(nodes);
                }
                Err(obstacle) => {
                    let is_runnable = schema::runtime_opset("").is_some_and(|newest| source <= newest);
                    let is_newer = source > goal && is_runnable && misfit.is_some_and(|x| !x.is_tolerated);
                    if is_newer || raised.is_some() {
                        needed = needed.max(Some(source));
                    }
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
