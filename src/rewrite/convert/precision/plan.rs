//! Decides which nodes are converted, and from that the dtype of each value.

use super::{
    Precision,
    demands::{Demand, keep_demanded},
    doubles::keep_doubles,
    faint::keep_faint,
    flow::{Flow, Use},
    hazards::keep_hazards,
    ports,
    reason::Reason,
    slots::{Schemas, Slots},
};
use crate::{
    base::pattern,
    ops::Op,
    rewrite::editor::{Editor, NodeKey, ValueKey},
    tensor::DType,
};
use foldhash::{HashMap, HashSet};

pub struct Plan<'a> {
    pub flow: &'a Flow<'a>,
    /// Whether any of the model's floats are wider than the new dtype.
    pub rounds: bool,
    pub converted: HashMap<NodeKey, Slots>,
    /// Each node that has floats to convert is here or among the converted.
    pub kept: HashMap<NodeKey, Reason>,
    /// The values that are made or stored in the new dtype.
    pub changed: HashSet<ValueKey>,
    /// Whether the inputs and outputs are to be converted, as far as they can be.
    pub converts_io: bool,
    indifferent: HashSet<NodeKey>,
    demands: HashMap<ValueKey, Demand>,
    /// The values through which a mask may reach the operator that it is for.
    maskable: HashSet<ValueKey>,
    /// The inputs that keep their dtypes for what may be fed, and the values that pass that on.
    wide_ports: HashSet<ValueKey>,
    /// Whether all sequences and optionals keep their dtypes.
    keeps_containers: bool,
}

/// The dtype in which a use needs its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Old,
    New,
    Either,
}

impl<'a> Plan<'a> {
    pub fn of(flow: &'a Flow<'a>, request: &Precision) -> Self {
        let plan = Self::new(flow, request, flow.format.is_half());
        if plan.casts_container() { Self::new(flow, request, true) } else { plan }
    }

    fn new(flow: &'a Flow<'a>, request: &Precision, keeps_containers: bool) -> Self {
        let mut plan = Self {
            flow,
            rounds: flow.values.iter().any(|&value| flow.is_rounded(value)),
            converted: HashMap::default(),
            kept: HashMap::default(),
            changed: HashSet::default(),
            converts_io: request.converts_io,
            indifferent: HashSet::default(),
            demands: HashMap::default(),
            maskable: ports::maskable(flow),
            wide_ports: HashSet::default(),
            keeps_containers,
        };
        plan.convert_all(&request.keep);
        let mut faint_weights = Vec::new();
        if flow.format.is_half() {
            keep_hazards(&mut plan);
            faint_weights = keep_faint(&mut plan);
        } else if plan.rounds {
            keep_doubles(&mut plan);
        }
        plan.demands = keep_demanded(&mut plan, &faint_weights);
        if plan.converts_io {
            plan.wide_ports = ports::wide(&plan, &plan.maskable, &plan.demands);
        }
        plan.change_inputs();
        if flow.format.is_half() {
            plan.keep_before_regions();
            plan.keep_after_regions();
        }
        plan.change_values();
        plan
    }

    fn convert_all(&mut self, keep: &[String]) {
        let (flow, mut schemas) = (self.flow, Schemas::default());
        let editor = flow.editor;
        for &node in &flow.nodes {
            if schemas.takes_either(flow, node) {
                self.indifferent.insert(node);
            }
            let inner =
                editor[node].bodies.iter().flat_map(|&body| &editor[body].inputs).map(|port| port.value);
            let mut floats = flow.float_results(node).chain(inner).collect::<Vec<_>>();
            floats.extend(flow.feeders(node).into_iter().filter(|_| !self.takes_either(node)));
            floats.retain(|&value| flow.is_replaced(value));
            if floats.is_empty() {
                continue;
            }
            let slots = if is_named(flow, node, keep) {
                Err(Reason::Asked)
            } else if flow.format.is_half() && !editor[node].bodies.is_empty() {
                Err(Reason::Outside)
            } else if self.keeps_containers && floats.iter().any(|&value| editor.tensor(value).is_none()) {
                Err(Reason::Container)
            } else {
                schemas.slots(flow, node)
            };
            match slots {
                Ok(slots) => _ = self.converted.insert(node, slots),
                Err(reason) => _ = self.kept.insert(node, reason),
            }
        }
    }

    /// The first reason stands, unless the new one is that a size is decided.
    pub fn keep(&mut self, node: NodeKey, reason: Reason) {
        if self.converted.remove(&node).is_some() {
            self.kept.insert(node, reason);
        } else if let Some(earlier) = self.kept.get_mut(&node).filter(|_| reason == Reason::DecidesSize) {
            *earlier = reason.min(*earlier);
        }
    }

    pub fn takes_either(&self, node: NodeKey) -> bool {
        self.indifferent.contains(&node)
    }

    pub fn may_carry_mask(&self, node: NodeKey) -> bool {
        self.flow.float_results(node).any(|result| self.maskable.contains(&result))
    }

    pub fn converts_operand(&self, node: NodeKey, at: usize) -> bool {
        self.converted.get(&node).is_some_and(|slots| slots.operands.contains(&at))
    }

    fn is_made_new(&self, value: ValueKey) -> bool {
        let slots = self.flow.editor.producer(value).and_then(|node| self.converted.get(&node));
        self.changed.contains(&value) || slots.is_some_and(|slots| slots.results.contains(&value))
    }

    pub fn need(&self, usage: Use) -> Need {
        let flow = self.flow;
        let is_new = match usage {
            Use::Operand(node, 0) if self.takes_either(node) => return Need::Either,
            Use::Operand(node, at) => self.converts_operand(node, at),
            Use::Output(graph, at) => {
                let value = flow.source(flow.editor[graph].outputs[at].value);
                match flow.owners.get(&graph) {
                    Some(owner) => self.converted.contains_key(owner) && flow.is_replaced(value),
                    None => self.converts_io && self.can_change(value),
                }
            }
        };
        if is_new { Need::New } else { Need::Old }
    }

    /// Whether an input, an output or a weight can have the new dtype, whatever its readers take.
    fn can_change(&self, value: ValueKey) -> bool {
        let (flow, bounds) = (self.flow, self.flow.bounds(value));
        let is_demanded = self.demands.get(&value).is_some_and(|demand| demand.limit <= bounds.typical.rms)
            || self.wide_ports.contains(&value);
        flow.is_replaced(value)
            && flow.can_edit(flow.editor[value].graph)
            && (flow.editor.tensor(value).is_some() || !self.keeps_containers)
            && (!flow.is_rounded(value) || (flow.format.misfit(&bounds).is_none() && !is_demanded))
    }

    fn change_inputs(&mut self) {
        let editor = self.flow.editor;
        for port in editor[Editor::MAIN].inputs.iter().filter(|port| !editor.is_stored(port.value)) {
            if self.converts_io && self.can_change(port.value) && !editor.has_sparse_data(port.value) {
                self.changed.insert(port.value);
            }
        }
    }

    /// A light node on wide operands stays wide, so that the Cast comes as late as it can.
    fn keep_before_regions(&mut self) {
        let flow = self.flow;
        for &node in &flow.nodes {
            let operands = flow.float_operands(node).map(|(_, operand)| operand);
            let mut computed: Vec<_> = operands.filter(|&operand| !flow.editor.is_stored(operand)).collect();
            if computed.iter().any(|&operand| flow.bounds(operand).varies) {
                computed.retain(|&operand| flow.bounds(operand).varies);
            }
            let new = computed.iter().filter(|&&operand| self.is_made_new(operand)).count();
            if new == 0 && !computed.is_empty() && !flow.is_product(node) {
                self.keep(node, Reason::Outside);
            } else if new == computed.len() && self.is_kept_in_vain(node) {
                self.kept.remove(&node);
                let operands = flow.float_operands(node).map(|(at, _)| at).collect();
                self.converted.insert(node, Slots { operands, results: flow.float_results(node).collect() });
            }
        }
    }

    /// One multiplication whose result is rounded at once gives the same in either dtype.
    fn is_kept_in_vain(&self, node: NodeKey) -> bool {
        let flow = self.flow;
        let is_rounded_at_once = |result: ValueKey| {
            !self.demands.contains_key(&result)
                && flow.uses(result).iter().all(|&usage| self.need(usage) != Need::Old)
        };
        self.kept.get(&node) == Some(&Reason::Squares) && flow.float_results(node).all(is_rounded_at_once)
    }

    /// A light node whose results are all widened is wide itself, so that the Cast comes as early as it can.
    fn keep_after_regions(&mut self) {
        let flow = self.flow;
        for &node in flow.nodes.iter().rev() {
            let is_wanted = |&usage: &Use| match usage {
                Use::Operand(reader, _) if self.takes_either(reader) => self.converted.contains_key(&reader),
                _ => self.need(usage) == Need::New,
            };
            if !flow.float_results(node).any(|result| flow.uses(result).iter().any(is_wanted))
                && !flow.is_heavy(node)
                // A quantizer ends a region without a Cast.
                && !flow.editor.is(node, Op::QuantizeLinear)
            {
                self.keep(node, Reason::Outside);
            }
        }
    }

    fn change_values(&mut self) {
        let (flow, editor) = (self.flow, self.flow.editor);
        for (&node, slots) in &self.converted {
            let inputs =
                editor[node].bodies.iter().flat_map(|&body| &editor[body].inputs).map(|port| port.value);
            self.changed
                .extend(inputs.filter(|&input| flow.is_replaced(input)).chain(slots.results.iter().copied()));
        }
        for &value in &flow.values {
            if editor.is_stored(value) && self.stores_new(value) {
                self.changed.insert(value);
            }
        }
    }

    /// A matrix is worth storing narrow even for a wide reader, if it fits.
    fn stores_new(&self, value: ValueKey) -> bool {
        let flow = self.flow;
        if !flow.is_replaced(value)
            || !flow.can_edit(flow.editor[value].graph)
            || flow.editor.has_sparse_data(value)
        {
            return false;
        }
        let uses = flow.uses(value);
        let has = |need: Need| uses.iter().any(|&usage| self.need(usage) == need);
        let is_only_read = uses.iter().all(|&usage| match usage {
            Use::Operand(node, _) => flow.can_edit(flow.editor[node].graph),
            Use::Output(..) => false,
        });
        if !has(Need::Old) && (has(Need::New) || !flow.is_rounded(value)) {
            return true;
        }
        flow.format.is_half() && flow.is_stored_matrix(value) && is_only_read && self.can_change(value)
    }

    /// The dtype that a use needs its value cast to, if any.
    pub fn cast(&self, value: ValueKey, usage: Use) -> Option<DType> {
        match (self.need(usage), self.changed.contains(&value)) {
            (Need::Old, true) => self.flow.dtype(value),
            (Need::New, false) => Some(self.flow.format.dtype),
            _ => None,
        }
    }

    fn casts_container(&self) -> bool {
        let flow = self.flow;
        let mut containers = flow.values.iter().filter(|&&value| flow.editor.tensor(value).is_none());
        containers.any(|&value| flow.uses(value).iter().any(|&usage| self.cast(value, usage).is_some()))
    }
}

/// Whether a pattern matches the node, or one whose subgraph or function it is in.
fn is_named(flow: &Flow, node: NodeKey, patterns: &[String]) -> bool {
    let inference = flow.editor.inference;
    let mut around = std::iter::successors(flow.editor[node].visit, |&visit| inference[visit].parent);
    around.any(|visit| patterns.iter().any(|name| pattern::matches(name, &inference.label(visit))))
}
