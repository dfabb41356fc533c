//! Writes a model for another opset, node by node. `ops::convert` knows what each operator needs for that.

use super::{
    functions,
    ir_version::{self, FREE_INITIALIZERS},
    site::{EarlierFacts, Replacer, Request, pin_nodes_that_may_fail},
};
use crate::{
    base::words::counted,
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, UsageError},
    model::{HeaderEdit, ModelFile, Name},
    ops::{
        self, Op,
        convert::{NEWEST_OPSET, OLDEST_OPSET, Obstacle},
        schema::{self, Schema},
    },
    rewrite::{
        driver::{Declined, Promise, Transform},
        editor::{Editor, GraphKey, NodeKey},
        summary::Summary,
    },
};
use itertools::Itertools;
use std::{collections::BTreeMap, sync::Arc};

pub struct Opset(pub i64);

impl Transform for Opset {
    fn promise(&self) -> Promise {
        Promise { may_accept_empty: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let (goal, model) = (self.0, &source.model);
        if !(OLDEST_OPSET..=NEWEST_OPSET).contains(&goal) {
            return Err(UsageError(format!(
                "the opset must be from {OLDEST_OPSET} to {NEWEST_OPSET}, not {goal}"
            ))
            .into());
        }
        let Conversion { mut editor, obstacles, spelt_out, replacer, .. } =
            Conversion::run(source, goal, false)?;
        if !obstacles.is_empty() {
            return Err(decline(source, goal, obstacles));
        }
        let version = ir_version::of_opsets(model, goal);
        let inlines = ir_version::of_functions(model) > version;
        if inlines {
            functions::inline(&mut editor, version, summary)?;
        }
        editor.set_ir_version(version);
        editor.set_import("", Some(goal));
        let mut result = editor.finish()?.model;
        if inlines {
            result = functions::with_their_imports(&result, model)?;
        }
        let version = version.max(ir_version::of_content(&result));
        if version != result.ir_version {
            result = result
                .with_header(&HeaderEdit { ir_version: Some(version), ..HeaderEdit::default() })?
                .into();
        }
        let old = model.opsets.get(&Name::EMPTY).copied().unwrap_or(goal);
        let (opset, ir) = (
            ir_version::change("opset", old, goal),
            ir_version::change("IR version", model.ir_version, version),
        );
        summary.outcome.push(format!("{opset}, and {ir}"));
        if !spelt_out.is_empty() {
            let operators = spelt_out.iter().map(|(name, count)| format!("{count} {name}")).join(", ");
            summary
                .outcome
                .push(format!("spelt out in other operators, so floats may round otherwise: {operators}"));
        }
        summary.notes.extend(replacer.departures());
        Ok(result)
    }
}

/// One attempt at one goal.
struct Conversion<'a> {
    editor: Editor<'a>,
    goal: i64,
    replacer: Replacer,
    facts: EarlierFacts,
    obstacles: Vec<Diagnostic>,
    stops_early: bool,
    /// How many nodes of each operator gave way to other operators.
    spelt_out: BTreeMap<&'a str, usize>,
}

impl<'a> Conversion<'a> {
    fn run(source: &'a Inference, goal: i64, stops_early: bool) -> Result<Self, Declined> {
        let mut editor = Editor::open_with_all_calls(source);
        if source.model.ir_version < FREE_INITIALIZERS {
            editor.set_ir_version(FREE_INITIALIZERS);
            editor.list_initializers(false);
        }
        pin_nodes_that_may_fail(&mut editor);
        let replacer = Replacer::new(&mut editor)?;
        let obstacles = functions::obstacles(&editor);
        let (facts, spelt_out) = Default::default();
        let mut conversion = Self { editor, goal, replacer, facts, obstacles, stops_early, spelt_out };
        conversion.graph(Editor::MAIN, None);
        Ok(conversion)
    }

    /// `holder` is the nearest node around the graph that inference has met.
    fn graph(&mut self, graph: GraphKey, holder: Option<NodeId>) {
        let mut listed = Vec::new();
        for node in self.editor[graph].nodes.clone() {
            if self.stops_early && !self.obstacles.is_empty() {
                return;
            }
            let place = self.editor[node].visit.or(holder);
            self.facts.learn_before(&self.editor, node);
            // A subgraph that never runs gets its types by being converted, and its node may need them.
            let (inferred, others): (Vec<GraphKey>, Vec<GraphKey>) =
                self.editor[node].bodies.iter().partition(|&&body| self.editor[body].is_inferred);
            self.declare_needed_shapes(node, &inferred);
            for body in others {
                self.graph(body, place);
            }
            match self.node(node) {
                Ok(nodes) => listed.extend(nodes),
                Err(obstacle) => self.obstacles.push(self.describe(node, &obstacle).at(place)),
            }
            for body in inferred {
                self.graph(body, place);
            }
        }
        self.editor.set_nodes(graph, listed);
    }

    /// ONNX Runtime fails without the ranks of a Scan's results, or the length of a Resize's sizes.
    /// It may infer fewer shapes at another opset.
    fn declare_needed_shapes(&mut self, node: NodeKey, bodies: &[GraphKey]) {
        match self.editor.op(node) {
            Op::Scan => bodies.iter().for_each(|&body| self.editor.declare_output_ranks(body)),
            Op::Resize if !self.editor[self.editor[node].graph].is_function() => {
                self.editor.input(node, 3).into_iter().for_each(|sizes| self.editor.declare_length(sizes));
            }
            _ => {}
        }
    }

    fn node(&mut self, node: NodeKey) -> Result<Vec<NodeKey>, Obstacle> {
        let editor = &self.editor;
        let [domain, name, _] = editor.operator(node);
        let is_call = editor[node].bodies.iter().any(|&body| editor[body].is_function());
        if !domain.is_empty() || is_call {
            return Ok(vec![node]);
        }
        let (op, source) = (ops::find(domain, name).op, editor[editor[node].graph].opset);
        let differs = |other: i64| {
            Schema::find(name, source).map(|x| x.since) != Schema::find(name, other).map(|x| x.since)
        };
        let refuse = |reason: String| Err(Obstacle { operator: None, reason });
        let outer = editor[Editor::MAIN].opset;
        if source != outer && outer > 0 && differs(outer) {
            return refuse(format!(
                "has opset {source} in its function and {outer} in the model, and runtimes differ on which counts"
            ));
        }
        if source > NEWEST_OPSET {
            return refuse(format!("is of opset {source}, whose changes are not known"));
        }
        if op == Op::Other {
            return if differs(self.goal) {
                refuse("is not a standard operator there".into())
            } else {
                Ok(vec![node])
            };
        }
        let runs = |opset: i64| schema::runtime_opset("").is_some_and(|newest| opset <= newest);
        let keeps_kernels = runs(self.goal) && !editor.inference.options.levels.allows(Code::NoKernel);
        let needs_kernels = keeps_kernels && !runs(source);
        let request = Request {
            node,
            op,
            source,
            goal: self.goal,
            facts: self.facts.all(),
            keeps_kernels,
            needs_kernels,
            judge: None,
        };
        let nodes = self.replacer.replace(&mut self.editor, &request, |draft| draft.convert())?;
        if op != Op::Constant && nodes != [node] && !nodes.iter().any(|&new| self.editor.is(new, op)) {
            *self.spelt_out.entry(name).or_default() += 1;
        }
        Ok(nodes)
    }

    fn describe(&self, node: NodeKey, obstacle: &Obstacle) -> Diagnostic {
        let ([_, name, _], goal, reason) = (self.editor.operator(node), self.goal, &obstacle.reason);
        let place = if self.editor[node].visit.is_some() { "" } else { " in a subgraph that never runs" };
        let message = match obstacle.operator.filter(|&needed| needed != name) {
            Some(needed) => {
                format!("{name}{place} cannot be written for opset {goal}: it needs {needed}, which {reason}")
            }
            None => format!("{name}{place} cannot be written for opset {goal}: it {reason}"),
        };
        Diagnostic::error(Code::CannotConvert, message)
    }
}

/// Lists the obstacles, and the opset nearest to the goal that has none.
fn decline(source: &Inference, goal: i64, mut obstacles: Vec<Diagnostic>) -> Declined {
    let own = source.model.opsets.get(&Name::EMPTY).copied().unwrap_or(goal);
    let works = |&opset: &i64| Conversion::run(source, opset, true).is_ok_and(|x| x.obstacles.is_empty());
    let advice = if own > goal {
        (goal + 1..=own.min(NEWEST_OPSET))
            .find(works)
            .map(|opset| format!("the lowest opset that would work is {opset}"))
    } else {
        (own.max(OLDEST_OPSET)..goal)
            .rev()
            .find(works)
            .map(|opset| format!("the highest opset below it that would work is {opset}"))
    };
    let nodes = counted(obstacles.len(), "node");
    let advice = advice.unwrap_or_else(|| "no other opset would work".into());
    obstacles.push(Diagnostic::error(
        Code::CannotConvert,
        format!("opset {goal} has {nodes} in its way; {advice}"),
    ));
    Declined::by(source, &obstacles)
}
