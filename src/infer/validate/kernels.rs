//! What ONNX Runtime's kernels on the CPU refuse, when they are made and when they run.

use super::{Loaders, Site, Validator, stored_operands, surroundings};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Outcome, Role, ScopeId, Value},
    model::{Attribute, Name},
    ops::{self, KernelCheck, Op, Operand, Stop, schema::Kind},
    symbolic::{Cond, Facts},
    tensor::{Tensor, Type},
};
use itertools::Itertools;
use smallvec::SmallVec;
use std::{cell::RefCell, iter::successors};

impl Validator<'_> {
    /// A kernel is made for every node. Of one that the walk has not met, only the dtypes are known.
    pub(super) fn load_check(
        &mut self,
        check: KernelCheck,
        site: Site,
        opset: i64,
        attributes: &[Attribute],
        inputs: &[Option<Kind>],
    ) {
        let Some(node) = site.node.map(|node| &self.model[node]) else { return };
        let inference = self.inference;
        let walked = |at: usize| Some(&inference[(*inference[site.id?].inputs.get(at)?)?]);
        let type_of = |(at, kind): (usize, &Option<Kind>)| match walked(at) {
            Some(value) => without_computed_elements(inference, value),
            None => Tensor::unranked().of(kind.map(|kind| kind.dtype)).into(),
        };
        let types: SmallVec<[Type; 4]> = inputs.iter().enumerate().map(type_of).collect();
        let operand = |(name, ty): (&Name, _)| (!name.is_empty()).then_some(Operand { ty, from_data: true });
        let operands: SmallVec<[_; 4]> = node.inputs.iter().zip(&types).map(operand).collect();
        let knowledge = RefCell::default();
        let outcome = check(&ops::Node {
            model: self.model,
            id: site.id.unwrap_or(NodeId::at(0)),
            opset,
            inputs: &operands,
            outputs: node.outputs.len(),
            attributes,
            knowledge: &knowledge,
            trace: RefCell::default(),
            counts_work: false,
            is_conservative: false,
        });
        let mut found = knowledge.into_inner().diagnostics;
        found.retain(|x| matches!(x.code, Code::KernelRefuses | Code::SchemaShape));
        if let Err(Stop::Fault(fault)) = outcome {
            found.push(Diagnostic { code: Code::KernelRefuses, ..*fault });
        }
        // What the standard forbids matters on any target, so it comes first.
        if let Some(first) = found.iter().min_by_key(|x| x.code.is_of_cpu_kernel()) {
            let message = format!("{} {}", &self.model[node.op], first.message);
            self.refuse(site, Loaders::RUNTIME, first.code, message);
        }
    }

    /// Takes over what the run checks found in the walk. It is an error where no run gets past it.
    pub(super) fn run_checks(&mut self) {
        let inference = self.inference;
        let mut refused =
            inference.diagnostics.iter().filter(|x| x.code == Code::KernelRefuses).cloned().collect_vec();
        refused.extend(surroundings::run_failures(inference));
        refused.extend(stored_operands::run_failures(inference));
        if refused.is_empty() {
            return;
        }
        let always_fails = always_failing(inference, refused.iter().filter_map(|x| x.node));
        let mut reported = self.refusals.nodes_with(Code::KernelRefuses);
        reported.extend(self.refusals.nodes_with(Code::SchemaShape));
        for found in refused.iter().filter(|x| reported.insert(x.node)) {
            let mut around = successors(found.node, |&node| inference[node].parent);
            self.refusals.add_run_failure(found, around.all(|node| always_fails[node.index()]));
        }
    }
}

/// On loading, the runtime knows the elements of initializers and Constants alone.
fn without_computed_elements(inference: &Inference, value: &Value) -> Type {
    let is_stored = match value.origin {
        Origin::Initializer => true,
        Origin::Node(node) => inference.is(node, Op::Constant),
        Origin::Input | Origin::DefaultedInput => false,
    };
    match &value.ty {
        Type::Tensor(tensor) if !is_stored => tensor.like().of(tensor.dtype).into(),
        other => other.clone(),
    }
}

/// For each node, whether it fails whenever it runs: by itself, or in each subgraph that it can run.
fn always_failing(inference: &Inference, refused: impl Iterator<Item = NodeId>) -> Vec<bool> {
    let mut fails: Vec<bool> = inference.nodes.iter().map(|visit| visit.outcome == Outcome::Failed).collect();
    for node in refused {
        fails[node.index()] = true;
    }
    // A node comes before those of its subgraphs.
    for node in inference.node_ids().rev() {
        let subgraph_fails = |&(role, scope): &(Role, ScopeId)| {
            let scope = &inference[scope];
            let runs: Cond = if role == Role::LoopBody { scope.trips.at_least(1) } else { Cond::True };
            scope.nodes.iter().any(|inner| fails[inner.index()]) && Facts::default().implies(runs)
        };
        let subgraphs = &inference[node].subgraphs;
        if !subgraphs.is_empty() && subgraphs.iter().all(subgraph_fails) {
            fails[node.index()] = true;
        }
    }
    fails
}
