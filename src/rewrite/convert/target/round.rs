//! One pass over the nodes that a target does not take.

use super::{Candidate, Goal, Judge};
use crate::{
    analysis::target::{Cause, Pattern, Support},
    diagnostic::NodeId,
    infer::{Inference, infer},
    ops::{Op, Traits, convert::Conversion, custom::qualified, schema},
    rewrite::{
        compare::compare,
        convert::site::{EarlierFacts, Replacer, Request, pin_nodes_that_may_fail},
        driver::Declined,
        editor::{Editor, GraphKey, NodeKey},
        pass::FIRST_OPSET,
    },
};
use foldhash::HashSet;
use itertools::Itertools;
use std::collections::BTreeMap;

struct Round<'a> {
    editor: Editor<'a>,
    old: &'a Candidate,
    judge: Judge<'a>,
    replacer: Replacer,
    facts: EarlierFacts,
    /// The reshapes that must stay, since no other node refuses the sizes that they do.
    kept: &'a HashSet<NodeId>,
    rewritten: BTreeMap<String, usize>,
    has_changed: bool,
}

/// `None` if no node has another form that the target takes.
pub fn run(goal: &Goal, old: &Candidate, defers_casts: bool) -> Result<Option<Candidate>, Declined> {
    if old.obstacles.is_empty() {
        return Ok(None);
    }
    let (source, mut kept) = (&old.inference, HashSet::default());
    loop {
        let mut round = Round::new(goal, old, defers_casts, &kept)?;
        round.graph(Editor::MAIN);
        if !round.has_changed {
            return Ok(None);
        }
        let (rewritten, edited) = (round.rewritten, round.editor.finish()?);
        let new = infer(&edited.model, &source.options)?;
        if new.has_errors() {
            return Ok(None);
        }
        let lost = compare(source, &source.facts(), &new, &edited.lineage(&new)).lost;
        let checks = lost.iter().map(|lost| lost.node).filter(|&node| source.is(node, Traits::RESHAPES));
        let count = kept.len();
        kept.extend(checks);
        if kept.len() == count {
            return goal.candidate(new, rewritten).map(Some);
        }
    }
}

impl<'a> Round<'a> {
    fn new(
        goal: &'a Goal,
        old: &'a Candidate,
        defers_casts: bool,
        kept: &'a HashSet<NodeId>,
    ) -> Result<Self, Declined> {
        let source: &Inference = &old.inference;
        let mut editor = Editor::open(source);
        pin_nodes_that_may_fail(&mut editor);
        Ok(Self {
            replacer: Replacer::new(&mut editor)?,
            editor,
            old,
            judge: Judge::new(goal, source, defers_casts),
            facts: EarlierFacts::default(),
            kept,
            rewritten: old.rewritten.clone(),
            has_changed: false,
        })
    }

    fn graph(&mut self, graph: GraphKey) {
        if !self.editor[graph].is_inferred || self.editor[graph].opset < FIRST_OPSET {
            return;
        }
        let mut listed = Vec::new();
        for node in self.editor[graph].nodes.clone() {
            self.facts.learn_before(&self.editor, node);
            self.judge.note(&self.editor, node);
            let nodes = self.node(node).unwrap_or_else(|| vec![node]);
            let is_kept = self.editor[node].visit.is_some_and(|visit| self.kept.contains(&visit));
            for &new in &nodes {
                if !is_kept && self.editor.is(new, Traits::RESHAPES) || self.editor.is(new, Op::Cast) {
                    self.editor.set_pinned(new, false);
                }
            }
            listed.extend(nodes);
            for body in self.editor[node].bodies.clone() {
                self.graph(body);
            }
        }
        self.editor.set_nodes(graph, listed);
    }

    /// The nodes that take this one's place, if it has to give way and can.
    fn node(&mut self, node: NodeKey) -> Option<Vec<NodeKey>> {
        let (editor, source) = (&self.editor, &self.old.inference);
        let visit = editor[node].visit.filter(|visit| !self.kept.contains(visit))?;
        let cause = self.old.obstacles.get(&source[visit].node);
        // A Shape is folded, but would keep its operand in the model.
        let reads_obstacle = editor.is(node, Traits::READS_SHAPE)
            && editor.input(node, 0).is_some_and(|x| self.judge.is_past_limits(&editor[x].ty));
        if (cause.is_none() && !reads_obstacle) || editor.is(node, Op::Other) {
            return None;
        }
        let [domain, name, _] = editor.operator(node);
        let nodes = match cause {
            Some(Cause::Pattern(Pattern::ReciprocalRmsNorm)) => self.swap_operands(node),
            Some(Cause::Pattern(Pattern::TransposedBytes)) => {
                self.replace(node, Support::Taken, |draft| draft.flat_cast())?
            }
            Some(Cause::Pattern(Pattern::DequantizedCopy)) => {
                self.replace(node, Support::Taken, |draft| draft.spelt_out())?
            }
            Some(cause) if !cause.is_undecided() => [Support::Taken, Support::Undecided]
                .into_iter()
                .find_map(|worst| self.replace(node, worst, |draft| draft.convert()))?,
            _ => self.replace(node, Support::Taken, |draft| draft.convert())?,
        };
        *self.rewritten.entry(qualified(domain, name)).or_default() += 1;
        self.has_changed = true;
        Some(nodes)
    }

    fn swap_operands(&mut self, product: NodeKey) -> Vec<NodeKey> {
        let operands = self.editor.inputs(product).into_iter().rev().collect_vec();
        self.editor.set_inputs(product, operands);
        vec![product]
    }

    /// `worst` is what the target may make of each new node.
    fn replace(&mut self, node: NodeKey, worst: Support, how: Conversion) -> Option<Vec<NodeKey>> {
        let opset = self.editor[self.editor[node].graph].opset;
        self.judge.worst = worst;
        let request = Request {
            node,
            op: self.editor.op(node),
            source: opset,
            goal: opset,
            facts: self.facts.all(),
            keeps_kernels: schema::runtime_opset("").is_some_and(|newest| opset <= newest),
            needs_kernels: false,
            judge: Some(&self.judge),
        };
        let nodes = self.replacer.replace(&mut self.editor, &request, how);
        nodes.ok().filter(|nodes| *nodes != [node])
    }
}
