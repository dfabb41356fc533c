//! Drops the nodes and initializers that nothing needs, and puts the rest in an order in which they can run.

use super::{Definition, Editor, GraphKey, NodeKey, ValueKey};
use crate::ops::Op;
use foldhash::{HashMap, HashSet};
use std::mem::{replace, take};

/// How often each value is read by a node or shown by an output.
pub struct Readers {
    counts: Vec<u32>,
    of_shape_operands: HashSet<ValueKey>,
}

impl Readers {
    /// A value that was added since counts as read by many.
    pub fn of(&self, value: ValueKey) -> u32 {
        self.counts.get(value.0).copied().unwrap_or(u32::MAX)
    }

    /// Whether one of them takes a shape from its elements.
    pub fn decides_shape(&self, value: ValueKey) -> bool {
        self.of_shape_operands.contains(&value)
    }
}

impl Editor<'_> {
    pub fn settle(&mut self) -> Readers {
        for node in (0..self.nodes.len()).map(NodeKey) {
            self.nodes[node.0].inputs = self.inputs(node);
        }
        let (mut is_live, mut readers) = (Vec::new(), Vec::new());
        self.mark(&mut is_live, &mut readers);
        self.sort(Self::MAIN, &mut is_live, &readers);
        let deciding = |node: &super::Node| {
            let operands = node.inputs.iter().enumerate().filter(|(at, _)| node.operator.decides_shape(*at));
            operands.filter_map(|(_, operand)| *operand).collect::<super::SmallVec<[_; 4]>>()
        };
        let live = self.graphs().into_iter().flat_map(|graph| &self[graph].nodes);
        Readers { counts: readers, of_shape_operands: live.flat_map(|&node| deciding(&self[node])).collect() }
    }

    /// The graphs that are in use as of the last [`Self::settle`], each before those in it.
    pub fn graphs(&self) -> Vec<GraphKey> {
        let (mut all, mut next) = (vec![Self::MAIN], 0);
        while let Some(&graph) = all.get(next) {
            all.extend(self[graph].nodes.iter().flat_map(|&node| &self[node].bodies));
            next += 1;
        }
        all
    }

    fn mark(&mut self, is_live: &mut Vec<bool>, readers: &mut Vec<u32>) {
        let (mut graphs, mut nodes) = (vec![Self::MAIN], Vec::new());
        while let Some(graph) = graphs.pop() {
            self.bind_outputs(graph);
            is_live.resize(self.nodes.len(), false);
            readers.resize(self.values.len(), 0);
            let mut read = |value: ValueKey| {
                readers[value.0] += 1;
                self.producer(value)
            };
            nodes.extend(self[graph].outputs.iter().filter_map(|port| read(port.value)));
            nodes.extend(self[graph].nodes.iter().filter(|&&node| self[node].is_pinned));
            while let Some(node) = nodes.pop() {
                if !replace(&mut is_live[node.0], true) {
                    nodes.extend(self[node].inputs.iter().flatten().filter_map(|&input| read(input)));
                    graphs.extend(&self[node].bodies);
                }
            }
        }
    }

    /// An output must be made by a node of its own graph, and one value cannot go by two names.
    fn bind_outputs(&mut self, graph: GraphKey) {
        let mut ports = take(&mut self.graphs[graph.0].outputs);
        ports.iter_mut().for_each(|port| port.value = self.current(port.value));
        let unchanged = ports.iter().filter(|port| port.value == port.original);
        let mut taken: HashSet<ValueKey> = unchanged.map(|port| port.value).collect();
        let mut bound = HashMap::default();
        for port in ports.iter_mut().filter(|port| port.value != port.original) {
            let (value, original) = (port.value, port.original);
            let is_free = self[value].graph == graph && self.producer(value).is_some();
            port.value = *bound.entry((original, value)).or_insert_with(|| {
                let own =
                    if is_free && taken.insert(value) { value } else { self.copy(graph, value, original) };
                taken.insert(own);
                own
            });
        }
        self.graphs[graph.0].outputs = ports;
    }

    fn copy(&mut self, graph: GraphKey, value: ValueKey, original: ValueKey) -> ValueKey {
        // If a runtime has no Identity for this dtype, the node that made the output has to stay.
        self.cause = self.producer(original).and_then(|node| self[node].visit);
        let is_folded = self[value].maker == Definition::Stored
            && self[value].inferred.is_none()
            && !self.lists_constants();
        if let Some(data) =
            self.data(value).and_then(|data| data.content(1 << 14).and(Some(data))).filter(|_| is_folded)
        {
            let copy = self.add(graph, Op::Constant, &[]);
            if let Some(constant) = self.producer(copy) {
                self.hold(constant, &data);
            }
            return copy;
        }
        let is_in_place = |node: &NodeKey| self.is(*node, Op::Identity) && self[*node].graph == graph;
        match self.producer(original).filter(is_in_place).filter(|_| self[original].forwarded.is_some()) {
            // The Identity that was there keeps its name and its metadata.
            Some(identity) => {
                self.values[original.0].forwarded = None;
                self.set_inputs(identity, [Some(value)]);
                original
            }
            None => self.add(graph, Op::Identity, &[value]),
        }
    }

    /// Keeps the order where it can. Gives the values of outer graphs that it reads.
    fn sort(&mut self, graph: GraphKey, is_waiting: &mut [bool], readers: &[u32]) -> Vec<ValueKey> {
        let (mut order, mut captured) = (Vec::new(), Vec::new());
        let listed = take(&mut self.graphs[graph.0].nodes).into_iter().map(Err);
        let shown: Vec<_> = self[graph].outputs.iter().map(|port| Ok(port.value)).collect();
        // A search with a stack of its own: a chain can be 100,000 nodes long.
        let mut stack: Vec<(NodeKey, std::vec::IntoIter<ValueKey>)> = Vec::new();
        for root in listed.chain(shown) {
            let mut next = Some(root);
            loop {
                let node = match next {
                    Some(Ok(value)) if self[value].graph != graph => {
                        captured.push(value);
                        None
                    }
                    Some(Ok(value)) => self.producer(value),
                    Some(Err(node)) => Some(node),
                    None => {
                        order.extend(stack.pop().map(|(node, _)| node));
                        None
                    }
                };
                if let Some(node) = node.filter(|node| replace(&mut is_waiting[node.0], false)) {
                    let mut reads: Vec<_> = self[node].inputs.iter().flatten().copied().collect();
                    for body in self[node].bodies.clone() {
                        reads.append(&mut self.sort(body, is_waiting, readers));
                    }
                    stack.push((node, reads.into_iter()));
                }
                let Some((_, reads)) = stack.last_mut() else { break };
                next = reads.next().map(Ok);
            }
        }
        if graph == Self::MAIN && self.lists_constants() {
            let values = &self.values;
            let is_needed =
                |input: ValueKey| values[input.0].maker != Definition::Stored || readers[input.0] > 0;
            self.graphs[graph.0].inputs.retain(|port| is_needed(port.value));
        }
        let own = &mut self.graphs[graph.0];
        let inputs: HashSet<ValueKey> = own.inputs.iter().map(|port| port.value).collect();
        own.stored.retain(|value| readers[value.0] > 0 || inputs.contains(value));
        own.nodes = order;
        captured.sort_unstable();
        captured.dedup();
        captured
    }
}
