//! Follows a model as a target's runtime does: it inlines functions, folds constants, and hands the rest to the
//! target in as few pieces as the refused nodes allow.

use super::{
    assessment::{Assessment, Cause, ModelFault, Refusal},
    judge::Judge,
    patterns,
    profile::{Folding, Pattern, Profile},
};
use crate::{
    analysis::flow::captured,
    diagnostic::NodeId,
    infer::{Inference, Origin, Outcome, Role, ScopeId, ValueId},
    model::{Declared, Dim},
    ops::{Op, Traits},
    symbolic::{Interval, Size, Symbol},
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// When a value can be computed, from earliest to latest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// When the model is loaded.
    Constant,
    /// Once the sizes of the inputs are known.
    Sizes,
    Data,
}

#[derive(Clone, Copy)]
struct Flow {
    stage: Stage,
    /// The first piece of the target that can read the value, counted from 1.
    piece: usize,
    /// Whether that piece makes it, so that a node on the CPU must wait for the piece to end.
    is_on_target: bool,
}

struct Walk<'a> {
    inference: &'a Inference,
    profile: &'a Profile,
    judge: Judge<'a>,
    patterns: HashMap<NodeId, Pattern>,
    flows: Vec<Flow>,
    out: Assessment,
}

/// What the target makes of the model. Only the subgraphs that the inference has walked are looked at.
pub fn assess(inference: &Inference, profile: &Profile) -> Assessment {
    let flow = |origin| {
        let stage = if origin == Origin::Initializer { Stage::Constant } else { Stage::Data };
        Flow { stage, piece: 1, is_on_target: false }
    };
    let mut walk = Walk {
        inference,
        profile,
        judge: Judge::new(inference, profile),
        patterns: patterns::find(inference, &[&profile.fuses[..], &profile.fails_on].concat()),
        flows: inference.values.iter().map(|value| flow(value.origin)).collect(),
        out: Assessment { faults: faults(inference, profile), ..Assessment::default() },
    };
    for &node in &inference.main().nodes {
        walk.node(node);
    }
    Assessment { unproved: walk.judge.unproved, ..walk.out }
}

fn faults(inference: &Inference, profile: &Profile) -> Vec<ModelFault> {
    let (model, mut faults) = (&*inference.model, Vec::new());
    if !profile.ir_versions.covers(Interval::point(model.ir_version)) {
        faults.push(ModelFault::IrVersion);
    }
    for (domain, version) in model.opsets.iter().map(|(&domain, &version)| (&model[domain], version)).sorted()
    {
        if !profile.opsets(domain).covers(Interval::point(version)) {
            faults.push(ModelFault::Opset { domain: domain.into(), version });
        }
    }
    if profile.needs_static_shapes {
        let is_open = |declared: &Declared| match declared {
            Declared::Tensor(_, Some(dims)) => dims.iter().any(|dim| !matches!(dim, Dim::Fixed(_))),
            declared => matches!(declared, Declared::Tensor(_, None)),
        };
        let open: HashSet<_> =
            model[model.main].inputs.iter().filter(|x| is_open(&x.declared)).map(|x| x.name).collect();
        let inputs = inference.main().inputs.iter().copied().filter(|&x| open.contains(&inference[x].name));
        let inputs = inputs.collect_vec();
        if !inputs.is_empty() {
            faults.push(ModelFault::DynamicInputs(inputs));
        }
    }
    faults
}

impl Walk<'_> {
    fn node(&mut self, node: NodeId) {
        let inference = self.inference;
        let visit = &inference[node];
        // The fault has been reported, and the types after it are guesses.
        if matches!(visit.outcome, Outcome::Failed | Outcome::AfterFault) {
            return;
        }
        if let Some(scope) = self.inlined(node) {
            return self.inline(node, scope);
        }
        let stage = self.stage(node);
        let is_folded = match self.profile.folds {
            Folding::Nothing => inference.is(node, Op::Constant),
            // Runtimes keep quantized weights small.
            _ if inference.is(node, Op::DequantizeLinear) => false,
            Folding::Constants => stage == Stage::Constant,
            Folding::Sizes => stage <= Stage::Sizes,
        };
        let flow =
            if is_folded { Flow { stage, piece: 1, is_on_target: false } } else { self.place(node, stage) };
        for output in visit.outputs.iter().flatten() {
            self.flows[output.index()] = flow;
        }
    }

    /// The body of a call, or the branch that a constant chooses.
    fn inlined(&self, node: NodeId) -> Option<ScopeId> {
        let visit = &self.inference[node];
        let &(role, scope) = visit.subgraphs.first()?;
        let is_chosen = |truth: bool| {
            let Some(&Some(condition)) = visit.inputs.first() else { return false };
            let element = self.inference[condition].ty.as_tensor().and_then(|tensor| tensor.sole_element());
            self.flows[condition.index()].stage == Stage::Constant
                && element.is_some_and(|x| x.size() == Size::Int(truth.into()))
        };
        match role {
            Role::Call => Some(scope),
            Role::Branch(truth) if self.profile.folds != Folding::Nothing && is_chosen(truth) => Some(scope),
            _ => None,
        }
    }

    fn inline(&mut self, node: NodeId, scope: ScopeId) {
        let (visit, scope) = (&self.inference[node], &self.inference[scope]);
        for (argument, parameter) in visit.inputs.iter().flatten().zip(&scope.inputs) {
            self.flows[parameter.index()] = self.flows[argument.index()];
        }
        for &inner in &scope.nodes {
            self.node(inner);
        }
        for pair in visit.outputs.iter().zip(&scope.outputs) {
            if let (Some(output), Some(result)) = pair {
                self.flows[output.index()] = self.flows[result.index()];
            }
        }
    }

    fn stage(&self, node: NodeId) -> Stage {
        let visit = &self.inference[node];
        if visit.operator.is(Op::Other) || visit.operator.is(Traits::RANDOM) || !visit.subgraphs.is_empty() {
            return Stage::Data;
        }
        let of_input = |&input: &ValueId| {
            let stage = self.flows[input.index()].stage;
            if visit.operator.is(Traits::READS_SHAPE) { stage.min(self.stage_of_shape(input)) } else { stage }
        };
        visit.inputs.iter().flatten().map(of_input).max().unwrap_or(Stage::Constant)
    }

    fn stage_of_shape(&self, value: ValueId) -> Stage {
        let of_size = |size: &Size| match size {
            Size::Int(_) => Stage::Constant,
            _ if !size.is_known() || size.newest_symbol().is_some_and(Symbol::is_derived) => Stage::Data,
            // The nodes are judged as they will be once the sizes are fixed.
            _ if self.profile.needs_static_shapes => Stage::Constant,
            _ => Stage::Sizes,
        };
        let Some(shape) = self.inference[value].ty.shape() else { return Stage::Data };
        shape.iter().map(of_size).max().unwrap_or(Stage::Constant)
    }

    /// Judges a node that is not folded, and its subgraphs.
    fn place(&mut self, node: NodeId, stage: Stage) -> Flow {
        let (inference, flows) = (self.inference, &self.flows);
        let is_constant = |value: ValueId| flows[value.index()].stage == Stage::Constant;
        let cause = match self.patterns.get(&node) {
            Some(&pattern) if self.profile.fails_on.contains(&pattern) => {
                // A node that is left to the CPU never reaches the compiler.
                let own = self.judge.node(node, &is_constant).filter(|cause| !cause.is_undecided());
                own.or(Some(Cause::Pattern(pattern)))
            }
            Some(_) => None,
            None => self.judge.node(node, &is_constant),
        };
        let is_refused = cause.as_ref().is_some_and(|cause| !cause.is_undecided());
        self.out.nodes += 1;
        self.out.refusals.extend(cause.map(|cause| Refusal { node, cause }));

        let visit = &inference[node];
        let outer = if visit.subgraphs.is_empty() { Vec::new() } else { captured(inference, node) };
        let mut piece = 1;
        for input in visit.inputs.iter().flatten().chain(&outer) {
            let flow = self.flows[input.index()];
            piece = piece.max(flow.piece + usize::from(is_refused && flow.is_on_target));
        }
        // A subgraph is split on its own, and its pieces are not counted.
        let pieces = if is_refused { self.out.pieces } else { self.out.pieces.max(piece) };
        for &(_, scope) in &visit.subgraphs {
            for &inner in &inference[scope].nodes {
                self.node(inner);
            }
        }
        self.out.pieces = pieces;
        Flow { stage, piece, is_on_target: !is_refused }
    }
}
