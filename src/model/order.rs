//! Puts a graph's nodes in an order in which they can run, and finds faults in its wiring.

use super::{Flaw, Graph, Name, Node};
use foldhash::{HashMap, HashMapExt};
use itertools::Itertools;
use std::mem::{replace, take};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Waiting,
    /// On the search's stack, at this height.
    Visiting(usize),
    Placed,
}

/// Whether a graph defines each name once and before it is read, as nearly every main graph does.
pub(super) fn is_sound(graph: &Graph, nodes: &[Node], graphs: &[Graph], names: usize) -> bool {
    let mut is_defined = vec![false; names];
    let define = |is_defined: &mut [bool], name: Name| {
        name.is_empty() || !replace(&mut is_defined[name.index()], true)
    };
    is_defined[Name::EMPTY.index()] = true;
    graph.inputs.iter().all(|input| define(&mut is_defined, input.name))
        && graph.initializers.iter().all(|stored| define(&mut is_defined, stored.name))
        && graph.nodes.iter().map(|node| &nodes[node.index()]).all(|node| {
            let captured = node.subgraphs().flat_map(|subgraph| &graphs[subgraph.0].captured);
            node.inputs.iter().chain(captured).all(|name| is_defined[name.index()])
                && node.outputs.iter().all(|&name| define(&mut is_defined, name))
        })
        && graph.outputs.iter().all(|output| is_defined[output.name.index()])
}

/// Sorts `graph.nodes`, keeping the stored order where it works. Its subgraphs are in `graphs`.
pub(super) fn sort(graph: &mut Graph, nodes: &mut [Node], graphs: &[Graph]) {
    let producers = producers(graph, nodes);
    let stored = take(&mut graph.nodes);
    let mut states = vec![State::Waiting; stored.len()];
    let mut in_cycle = vec![false; stored.len()];
    let reads = |position: usize| {
        let node = &nodes[stored[position].index()];
        let captured = node.subgraphs().flat_map(|subgraph| &graphs[subgraph.0].captured);
        (position, node.inputs.iter().chain(captured).filter(|name| !name.is_empty()))
    };
    // A depth-first search with a stack of its own: a chain can be 100,000 nodes long.
    let mut stack = Vec::new();
    for root in 0..stored.len() {
        if states[root] == State::Waiting {
            states[root] = State::Visiting(0);
            stack.push(reads(root));
        }
        while let Some((position, names)) = stack.last_mut() {
            let Some(name) = names.next() else {
                states[*position] = State::Placed;
                graph.nodes.push(stored[*position]);
                stack.pop();
                continue;
            };
            match producers.get(name).map(|producer| producer.map(|at| (at, states[at]))) {
                None => graph.captured.push(*name),
                Some(Some((at, State::Waiting))) => {
                    states[at] = State::Visiting(stack.len());
                    stack.push(reads(at));
                }
                // Cycles that share a node count as one fault.
                Some(Some((_, State::Visiting(height)))) => {
                    let members = stack[height..].iter().map(|&(position, _)| position);
                    if members.clone().rev().all(|position| !in_cycle[position]) {
                        graph.flaws.push(Flaw::Cycle(members.clone().map(|at| stored[at]).collect()));
                        for position in members {
                            in_cycle[position] = true;
                        }
                    }
                    in_cycle[stack[stack.len() - 1].0] = true;
                }
                Some(_) => {}
            }
        }
    }
    drop(stack);
    for (node, in_cycle) in stored.iter().zip(in_cycle) {
        nodes[node.index()].in_cycle = in_cycle;
    }
    let outputs = graph.outputs.iter().map(|output| output.name).filter(|name| !producers.contains_key(name));
    graph.captured = graph.captured.iter().copied().chain(outputs).unique().collect();
}

/// The position of the node that defines each name. `None` is an input or an initializer.
fn producers(graph: &mut Graph, nodes: &[Node]) -> HashMap<Name, Option<usize>> {
    let mut producers = HashMap::with_capacity(graph.nodes.len() + graph.initializers.len());
    let inputs = graph.inputs.iter().map(|input| input.name);
    let initializers = graph.initializers.iter().map(|stored| stored.name);
    // ONNX Runtime takes the last of several, which does not matter if they look alike.
    let mut first = HashMap::with_capacity(graph.initializers.len());
    let differing = graph.initializers.iter().filter(|&stored| {
        let first = *first.entry(stored.name).or_insert(stored);
        !std::ptr::eq(first, stored) && first.tensor() != stored.tensor()
    });
    let repeated = inputs.clone().duplicates().chain(differing.map(|stored| stored.name).unique());
    graph
        .flaws
        .extend(repeated.filter(|name| !name.is_empty()).map(|name| Flaw::Redefined(name, None, None)));
    producers.extend(inputs.chain(initializers).map(|name| (name, None)));
    for (position, &node) in graph.nodes.iter().enumerate() {
        for &name in nodes[node.index()].outputs.iter().filter(|name| !name.is_empty()) {
            if let Some(first) = producers.insert(name, Some(position)) {
                producers.insert(name, first);
                graph.flaws.push(Flaw::Redefined(name, first.map(|at| graph.nodes[at]), Some(node)));
            }
        }
    }
    producers
}
