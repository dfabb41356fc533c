//! The chains of all axes of all values at once. Chains that meet share the rest of their links.

use super::{Occurrence, SizeSource, Tracer, cause};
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
            let starts = axes.into_iter().filter_map(|occurrence| linker.start(occurrence)).collect();
            linker.chains.starts.push(starts);
        }
        linker.chains
    }
}

impl Linker<'_> {
    /// Each occurrence leads to an older value, whose axes have their chains already.
    fn start(&mut self, first: Occurrence) -> Option<usize> {
        if let Some(cause) = cause::lost_size(self.tracer.inference, first.size) {
            let (node, text) = (cause.node, self.tracer.lost("unknown", cause));
            return self.link(first, SizeSource::End(node, text), None);
        }
        let (mut path, mut next) = (Vec::new(), Some(first));
        while let Some(occurrence) = next.filter(|&occurrence| self.known(occurrence).is_none()) {
            let (source, before) = self.tracer.step_back(occurrence);
            path.push((occurrence, source));
            next = before;
        }
        let rest = next.and_then(|occurrence| self.known(occurrence));
        path.into_iter().rev().fold(rest, |rest, (occurrence, source)| self.link(occurrence, source, rest))
    }

    fn known(&self, occurrence: Occurrence) -> Option<usize> {
        if occurrence.is_element {
            self.elements.get(&(occurrence.value, occurrence.at)).copied()
        } else {
            self.chains.starts.get(occurrence.value.index())?.get(occurrence.at).copied()
        }
    }

    fn link(&mut self, occurrence: Occurrence, source: SizeSource, next: Option<usize>) -> Option<usize> {
        let mut add = |node, text| {
            self.chains.links.push(Link { size: occurrence.size, node, text, next });
            self.chains.links.len() - 1
        };
        let start = match source {
            SizeSource::Operand => next?,
            SizeSource::Node(node) => add(Some(node), None),
            SizeSource::End(node, text) => add(node, Some(text)),
        };
        if occurrence.is_element {
            self.elements.insert((occurrence.value, occurrence.at), start);
        }
        Some(start)
    }
}
