//! The most bytes that tensors take at once, when the nodes run one by one in graph order.
//!
//! The bytes in use are a formula at each node, and the peak is the largest of those that no other
//! one covers.

use super::{
    Total,
    sizes::{Samples, Sizes, bytes},
};
use crate::{
    analysis::liveness::{Liveness, owner},
    diagnostic::NodeId,
    infer::{Inference, Origin, Role, Scope, ValueId},
    ops::Op,
    symbolic::{Cond, Size},
    tensor::{Tensor, Type},
};
use foldhash::HashSet;
use itertools::Itertools;
use std::borrow::Cow;

/// The most formulas that the peak may be the largest of. Each new one is compared with them all.
const MAX_CANDIDATES: usize = 256;
const TOO_MANY: &str = "the peak may be there too, but the formula has no more room; try fixed sizes";
const TOO_LONG: &str = "from here on the formula is too long or past 64 bits; try fixed sizes";

/// The bytes in use at a node where they may be the most.
#[derive(Clone, Copy)]
pub struct Peak {
    pub bytes: Size,
    /// `None` in a graph without nodes.
    pub node: Option<NodeId>,
}

/// The peak of all values but those that are `left_out`, and the nodes at which it may be, the likeliest first.
pub(super) fn peak(inference: &Inference, sizes: &Sizes, left_out: &HashSet<ValueId>) -> (Total, Vec<Peak>) {
    sizes.renew_budget();
    let mut simulation = Simulation {
        inference,
        sizes,
        liveness: Liveness::of(inference),
        left_out,
        candidates: Vec::new(),
        seen: HashSet::default(),
        total: Total::default(),
    };
    let context = Context { held: Size::ZERO, when: Cond::True, outer_loop: None };
    if let Err(TooLong(node)) = simulation.scope(inference.main(), context, true) {
        simulation.total.leave_out(label(inference, node), TOO_LONG);
    }
    let peaks: Vec<_> = simulation.candidates.iter().map(|candidate| candidate.peak).collect();
    let mut largest_of: Vec<_> = peaks.iter().map(|peak| peak.bytes).collect();
    if largest_of.is_empty() {
        largest_of.push(Size::ZERO);
    }
    (Total { largest_of, ..simulation.total }, peaks)
}

/// The bytes of the main graph's inputs or outputs.
pub(super) fn of_ports(inference: &Inference, sizes: &Sizes, ports: impl Iterator<Item = ValueId>) -> Total {
    // The bytes of an input with a default are among the weights.
    let ports = ports.unique().filter(|&port| inference[port].origin != Origin::DefaultedInput);
    let bytes = |port: ValueId| bytes_of(&inference[port].ty).and_then(|bytes| sizes.simplified(bytes, None));
    Total::sum(ports.map(|port| (inference.name(port).into(), bytes(port))))
}

/// The values that the caller holds: the inputs, the outputs, and those that become an output without a copy.
pub(super) fn callers_values(inference: &Inference) -> HashSet<ValueId> {
    let main = inference.main();
    let mut held: HashSet<_> = main.inputs.iter().copied().collect();
    let mut pending = main.outputs.iter().flatten().copied().collect_vec();
    while let Some(value) = pending.pop() {
        if !held.insert(value) {
            continue;
        }
        let count = |value: ValueId| inference[value].ty.as_tensor().map(Tensor::count);
        pending.extend(inference[value].view_of.filter(|&owner| count(owner) == count(value)));
        if let Origin::Node(node) = inference[value].origin
            && let visit = &inference[node]
            && !visit.subgraphs.is_empty()
            && let Some(position) = visit.outputs.iter().position(|&output| output == Some(value))
        {
            let handing_over = visit.subgraphs.iter().filter(|(role, _)| *role != Role::LoopBody);
            let results = handing_over.filter_map(|&(_, scope)| *inference[scope].outputs.get(position)?);
            // A branch may also hand over a tensor from outside, which stays where it is.
            pending.extend(results.filter(|&result| inference.producer(result) > Some(node)));
        }
    }
    held
}

fn label(inference: &Inference, node: Option<NodeId>) -> Cow<'_, str> {
    node.map_or("the inputs".into(), |node| inference.label(node))
}

/// The bytes in use are too long for a formula, so the count stops at this node.
struct TooLong(Option<NodeId>);

/// The circumstances in which a graph runs.
#[derive(Clone, Copy)]
struct Context {
    /// The bytes that the graphs around it hold meanwhile.
    held: Size,
    /// The condition under which the graph runs.
    when: Cond,
    /// The outermost loop around the graph.
    outer_loop: Option<NodeId>,
}

struct Candidate {
    peak: Peak,
    /// The peak's values at sample sizes, which decide most comparisons without algebra.
    samples: Samples,
}

struct Simulation<'a> {
    inference: &'a Inference,
    sizes: &'a Sizes<'a>,
    liveness: Liveness,
    left_out: &'a HashSet<ValueId>,
    /// The largest at typical sizes first.
    candidates: Vec<Candidate>,
    seen: HashSet<Size>,
    total: Total,
}

impl Simulation<'_> {
    /// Runs a graph's nodes. The inputs of a function are its caller's tensors, so it does not own them.
    fn scope(&mut self, scope: &Scope, context: Context, owns_inputs: bool) -> Result<(), TooLong> {
        let inference = self.inference;
        let kept: HashSet<_> = scope.outputs.iter().flatten().map(|&value| owner(inference, value)).collect();
        // The bytes that are free after each node. The last entry is for those that never are.
        let mut freed = vec![Size::ZERO; scope.nodes.len() + 1];
        let allocate = |simulation: &mut Self, freed: &mut [Size], value: ValueId, step: usize| {
            let bytes = simulation.bytes(value, context.outer_loop);
            let last_use = simulation.liveness.last_use(scope, value).unwrap_or(0).max(step);
            let last = if kept.contains(&value) { scope.nodes.len() } else { last_use };
            freed[last] = freed[last] + bytes;
            bytes
        };
        let mut held = context.held;
        for &input in scope.inputs.iter().filter(|_| owns_inputs) {
            held = held + allocate(self, &mut freed, input, 0);
        }
        if scope.nodes.is_empty() {
            self.add_candidate(Context { held, ..context }, None)?;
        }
        // The node at which the bytes last rose. They can peak only just before they fall.
        let mut risen_at = scope.nodes.first().copied();
        for (step, &node) in scope.nodes.iter().enumerate() {
            let outputs = inference[node].outputs.iter().flatten();
            let allocated: Size = outputs.map(|&value| allocate(self, &mut freed, value, step)).sum();
            self.subgraphs(node, Context { held, ..context }, allocated)?;
            let in_use = held + allocated;
            if allocated != Size::ZERO {
                risen_at = Some(node);
            }
            let may_peak = freed[step] != Size::ZERO || step + 1 == scope.nodes.len() || !in_use.is_known();
            if let Some(node) = risen_at.take_if(|_| may_peak) {
                self.add_candidate(
                    Context { held: if in_use.is_known() { in_use } else { held }, ..context },
                    Some(node),
                )?;
            }
            held = in_use - freed[step];
            if !held.is_known() {
                return Err(TooLong(Some(node)));
            }
        }
        Ok(())
    }

    /// A loop fills its outputs while its body runs. A branch or function hands over its own.
    fn subgraphs(&mut self, node: NodeId, context: Context, allocated: Size) -> Result<(), TooLong> {
        let inference = self.inference;
        let subgraphs = &inference[node].subgraphs;
        let condition = if subgraphs.len() > 1 { self.sizes.condition(node) } else { None };
        for &(role, scope) in subgraphs {
            let inner = match (role, condition) {
                (Role::LoopBody, _) => Context {
                    held: context.held + allocated,
                    outer_loop: context.outer_loop.or(Some(node)),
                    ..context
                },
                (Role::Branch(true), Some(cond)) => Context { when: context.when.and(cond), ..context },
                (Role::Branch(false), Some(cond)) => Context { when: context.when.and(!cond), ..context },
                _ => context,
            };
            self.scope(&inference[scope], inner, role == Role::LoopBody)?;
        }
        Ok(())
    }

    /// What a value adds to the memory in use. Views and weights add nothing.
    fn bytes(&mut self, id: ValueId, outer_loop: Option<NodeId>) -> Size {
        let (inference, value) = (self.inference, &self.inference[id]);
        let is_stored = match value.origin {
            Origin::Node(node) => inference.is(node, Op::Constant),
            Origin::Input => false,
            Origin::DefaultedInput | Origin::Initializer => true,
        };
        if is_stored || value.view_of.is_some() || self.left_out.contains(&id) {
            return Size::ZERO;
        }
        bytes_of(&value.ty).and_then(|bytes| self.sizes.simplified(bytes, outer_loop)).unwrap_or_else(
            |reason| {
                self.total.leave_out(inference.name(id).into(), reason);
                Size::ZERO
            },
        )
    }

    /// Takes the bytes in use at a node as a candidate for the peak.
    fn add_candidate(&mut self, context: Context, node: Option<NodeId>) -> Result<(), TooLong> {
        let sizes = self.sizes;
        let bytes = context.when.select(context.held, 0);
        if !context.held.is_known() || !bytes.is_known() {
            return Err(TooLong(node));
        }
        if !self.seen.insert(bytes) {
            return Ok(());
        }
        let new = Candidate { peak: Peak { bytes, node }, samples: sizes.samples(bytes) };
        let covers = |a: &Candidate, b: &Candidate| {
            let may_cover = a.samples.iter().zip(&b.samples).all(|(a, b)| a.is_none() || a >= b);
            may_cover && sizes.is_at_least(a.peak.bytes, b.peak.bytes)
        };
        if self.candidates.iter().any(|old| covers(old, &new)) {
            return Ok(());
        }
        self.candidates.retain(|old| !covers(&new, old));
        let at = self.candidates.partition_point(|old| old.samples >= new.samples);
        self.candidates.insert(at, new);
        if let Some(Candidate { peak, .. }) = self.candidates.get(MAX_CANDIDATES) {
            self.total.leave_out(label(self.inference, peak.node), TOO_MANY);
            self.candidates.pop();
        }
        Ok(())
    }
}

fn bytes_of(ty: &Type) -> Result<Size, &'static str> {
    match ty {
        Type::Unknown => Err("a type is unknown"),
        Type::Tensor(tensor) if tensor.shape.is_none() => Err("a rank is unknown"),
        Type::Tensor(tensor) => bytes(tensor.count(), tensor.dtype),
        Type::Sequence(sequence) if sequence.length == Size::ZERO => Ok(Size::ZERO),
        Type::Sequence(sequence) => match &sequence.items {
            Some(items) => items.iter().map(bytes_of).sum(),
            None => Ok(bytes_of(&sequence.element)? * sequence.length),
        },
        Type::Optional(optional) if optional.present == Some(false) => Ok(Size::ZERO),
        Type::Optional(optional) => bytes_of(&optional.element),
        Type::Map(..) => Err("maps have no fixed size"),
    }
}
