//! The most bytes that tensors take at once, when the nodes run one by one in graph order.
//!
//! A tensor lives from its node to the last node that reads it or a view of it. The bytes in use
//! are a formula at each node, and the peak is the largest of those that no other one covers.

use super::{
    Total,
    sizes::{Samples, Sizes, bytes},
};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Origin, Role, Scope, ValueId},
    ops::Traits,
    symbolic::{Cond, Size},
    tensor::Type,
};
use foldhash::HashSet;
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

/// The peak, and the places at which it may be, the likeliest first.
pub(super) fn peak(inference: &Inference, sizes: &Sizes) -> (Total, Vec<Peak>) {
    let mut run = Run {
        inference,
        sizes,
        last_reader: last_readers(inference),
        candidates: Vec::new(),
        seen: HashSet::default(),
        total: Total::default(),
    };
    let place = Place { held: Size::ZERO, when: Cond::True, repeater: None };
    if let Err(Full(node)) = run.scope(inference.main(), place, true) {
        run.total.leave_out(label(inference, node), TOO_LONG);
    }
    let peaks: Vec<_> = run.candidates.iter().map(|candidate| candidate.peak).collect();
    let mut largest_of: Vec<_> = peaks.iter().map(|peak| peak.bytes).collect();
    largest_of.extend(largest_of.is_empty().then_some(Size::ZERO));
    (Total { largest_of, ..run.total }, peaks)
}

fn owner(inference: &Inference, value: ValueId) -> ValueId {
    inference[value].view_of.unwrap_or(value)
}

/// By value. A node has a lower number than those of its subgraphs, and the next node a higher one.
fn last_readers(inference: &Inference) -> Vec<Option<NodeId>> {
    let mut readers = vec![None; inference.values.len()];
    for (id, visit) in inference.nodes.iter().enumerate() {
        let handed_out = visit.subgraphs.iter().flat_map(|&(_, scope)| &inference[scope].outputs);
        for &value in visit.inputs.iter().chain(handed_out).flatten() {
            readers[owner(inference, value).0] = Some(NodeId(id));
        }
    }
    readers
}

fn label(inference: &Inference, node: Option<NodeId>) -> Cow<'_, str> {
    node.map_or("the inputs".into(), |node| inference.label(node))
}

/// The count cannot go on past this node.
struct Full(Option<NodeId>);

/// Where a graph runs.
#[derive(Clone, Copy)]
struct Place {
    /// The bytes that the graphs around it hold meanwhile.
    held: Size,
    when: Cond,
    /// The outermost loop that it is in.
    repeater: Option<NodeId>,
}

struct Candidate {
    peak: Peak,
    /// They settle most comparisons without algebra.
    samples: Samples,
}

struct Run<'a> {
    inference: &'a Inference,
    sizes: &'a Sizes<'a>,
    last_reader: Vec<Option<NodeId>>,
    /// The largest at typical sizes first.
    candidates: Vec<Candidate>,
    seen: HashSet<Size>,
    total: Total,
}

impl Run<'_> {
    /// The inputs of a function are its caller's tensors, so it does not own them.
    fn scope(&mut self, scope: &Scope, place: Place, owns_inputs: bool) -> Result<(), Full> {
        let inference = self.inference;
        let kept: HashSet<_> = scope.outputs.iter().flatten().map(|&value| owner(inference, value)).collect();
        // The bytes that are free after each node. The last entry is for those that never are.
        let mut freed = vec![Size::ZERO; scope.nodes.len() + 1];
        let allocate = |run: &mut Self, freed: &mut [Size], value: ValueId, step: usize| {
            let bytes = run.bytes(value, place.repeater);
            let read = scope.nodes.partition_point(|&node| Some(node) <= run.last_reader[value.0]);
            let last =
                if kept.contains(&value) { scope.nodes.len() } else { read.saturating_sub(1).max(step) };
            freed[last] = freed[last] + bytes;
            bytes
        };
        let mut held = place.held;
        for &input in scope.inputs.iter().filter(|_| owns_inputs) {
            held = held + allocate(self, &mut freed, input, 0);
        }
        if scope.nodes.is_empty() {
            self.offer(Place { held, ..place }, None)?;
        }
        // The node at which the bytes last rose. They can peak only just before they fall.
        let mut risen_at = scope.nodes.first().copied();
        for (step, &node) in scope.nodes.iter().enumerate() {
            let outputs = inference[node].outputs.iter().flatten();
            let made: Size = outputs.map(|&value| allocate(self, &mut freed, value, step)).sum();
            self.subgraphs(node, Place { held, ..place }, made)?;
            let in_use = held + made;
            risen_at = (made != Size::ZERO).then_some(node).or(risen_at);
            let may_peak = freed[step] != Size::ZERO || step + 1 == scope.nodes.len() || !in_use.is_known();
            if let Some(node) = risen_at.take_if(|_| may_peak) {
                self.offer(
                    Place { held: if in_use.is_known() { in_use } else { held }, ..place },
                    Some(node),
                )?;
            }
            held = in_use - freed[step];
            if !held.is_known() {
                return Err(Full(Some(node)));
            }
        }
        Ok(())
    }

    /// A loop fills its outputs while its body runs. A branch or function hands over its own.
    fn subgraphs(&mut self, node: NodeId, place: Place, made: Size) -> Result<(), Full> {
        let inference = self.inference;
        let subgraphs = &inference[node].subgraphs;
        let open = (subgraphs.len() > 1).then(|| self.sizes.condition(node)).flatten();
        for &(role, scope) in subgraphs {
            let inner = match (role, open) {
                (Role::LoopBody, _) => {
                    Place { held: place.held + made, repeater: place.repeater.or(Some(node)), ..place }
                }
                (Role::Branch(true), Some(cond)) => Place { when: place.when.and(cond), ..place },
                (Role::Branch(false), Some(cond)) => Place { when: place.when.and(!cond), ..place },
                _ => place,
            };
            self.scope(&inference[scope], inner, role == Role::LoopBody)?;
        }
        Ok(())
    }

    /// What a value adds to the memory in use. Views and weights add nothing.
    fn bytes(&mut self, id: ValueId, repeater: Option<NodeId>) -> Size {
        let (inference, value) = (self.inference, &self.inference[id]);
        let is_stored = match value.origin {
            Origin::Node(node) => inference.is(node, Traits::CONSTANT),
            Origin::Input => false,
            Origin::DefaultedInput | Origin::Initializer => true,
        };
        if is_stored || value.view_of.is_some() {
            return Size::ZERO;
        }
        bytes_of(&value.ty).and_then(|bytes| self.sizes.settled(bytes, repeater)).unwrap_or_else(|reason| {
            self.total.leave_out(inference.name(id).into(), reason);
            Size::ZERO
        })
    }

    /// Takes the bytes in use at a node as a candidate for the peak.
    fn offer(&mut self, place: Place, node: Option<NodeId>) -> Result<(), Full> {
        let (sizes, bytes) = (self.sizes, place.when.select(place.held, 0));
        if !place.held.is_known() || !bytes.is_known() {
            return Err(Full(node));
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
