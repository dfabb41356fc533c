//! The chains of all axes of all values at once. Chains that meet share the rest of their links.

use super::{Giver, Spot, Tracer, cause};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, ValueId},
    symbolic::Size,
};
use foldhash::HashMap;

pub struct Chains {
    pub links: Vec<Link>,
    /// For each value, the first link of each axis.
    pub starts: Vec<Vec<usize>>,
}

/// A size, and what gives it this value.
pub struct Link {
    pub size: Size,
    pub node: Option<NodeId>,
    /// Why the chain ends, unless the node says it all.
    pub text: Option<String>,
    pub next: Option<usize>,
}

struct Linker<'a> {
    tracer: Tracer<'a>,
    chains: Chains,
    /// The first link of each element that a chain has passed.
    elements: HashMap<(ValueId, usize), usize>,
}

impl Chains {
    pub fn of(inference: &Inference) -> Self {
        let chains = Self { links: Vec::new(), starts: Vec::with_capacity(inference.values.len()) };
        let mut linker = Linker { tracer: Tracer::of(inference), chains, elements: HashMap::default() };
        for value in inference.value_ids() {
            let axes: Vec<_> = linker.tracer.axes(value).collect();
            let starts = axes.into_iter().filter_map(|spot| linker.start(spot)).collect();
            linker.chains.starts.push(starts);
        }
        linker.chains
    }
}

impl Linker<'_> {
    /// Each spot leads to an older value, whose axes have their chains already.
    fn start(&mut self, first: Spot) -> Option<usize> {
        if let Some(cause) = cause::lost_size(self.tracer.inference, first.size) {
            let (node, text) = (cause.node, self.tracer.lost("unknown", cause));
            return self.link(first, Giver::End(node, text), None);
        }
        let (mut path, mut next) = (Vec::new(), Some(first));
        while let Some(spot) = next.filter(|&spot| self.known(spot).is_none()) {
            let (giver, before) = self.tracer.step_back(spot);
            path.push((spot, giver));
            next = before;
        }
        let rest = next.and_then(|spot| self.known(spot));
        path.into_iter().rev().fold(rest, |rest, (spot, giver)| self.link(spot, giver, rest))
    }

    fn known(&self, spot: Spot) -> Option<usize> {
        if spot.is_element {
            self.elements.get(&(spot.value, spot.at)).copied()
        } else {
            self.chains.starts.get(spot.value.index())?.get(spot.at).copied()
        }
    }

    fn link(&mut self, spot: Spot, giver: Giver, next: Option<usize>) -> Option<usize> {
        let mut add = |node, text| {
            self.chains.links.push(Link { size: spot.size, node, text, next });
            self.chains.links.len() - 1
        };
        let start = match giver {
            Giver::Operand => next?,
            Giver::Node(node) => add(Some(node), None),
            Giver::End(node, text) => add(node, Some(text)),
        };
        if spot.is_element {
            self.elements.insert((spot.value, spot.at), start);
        }
        Some(start)
    }
}
