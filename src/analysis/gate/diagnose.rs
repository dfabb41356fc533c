//! Tells why a node fails at the sizes that were given, from what it needs when all sizes are open.

use super::{
    Finding, Sizes,
    accepted::as_declared,
    baked::{self, Pin},
    finding::{Culprit, is_about_operands},
    hint::{Clues, hint},
};
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Outcome, Source, ValueId, infer},
    model::{Name, NodeRef},
    symbolic::{Cond, Size, solve::Point},
};
use foldhash::HashMap;
use itertools::Itertools;

/// What the model needs with all sizes open, against which a failure at given sizes is explained.
struct OpenSizes<'a> {
    /// With all sizes open.
    general: &'a Inference,
    /// The values that its symbols have in the inference that is explained.
    point: Point,
    pins: Vec<Pin>,
    visits: HashMap<NodeRef, NodeId>,
    /// What each node needs that is false at the point, in its shortest form where that is the node's own.
    broken: HashMap<NodeId, Cond>,
    /// The sizes that each node pins.
    pinning: HashMap<NodeId, Cond>,
    /// Where each node's result is as the file declares, if that is not everywhere.
    declared: HashMap<NodeId, Cond>,
}

impl Finding {
    /// With the causes that take a look at the whole graph.
    pub fn all(inference: &Inference, diagnostics: &[Diagnostic]) -> Vec<Self> {
        let mut findings: Vec<_> = diagnostics.iter().map(|x| Self::of(inference, x)).collect();
        let is_about_sizes = |x: &Diagnostic| is_about_operands(x.code) || x.code == Code::DeclaredMismatch;
        if !diagnostics.iter().any(is_about_sizes) {
            return findings;
        }
        let options = &inference.options;
        let is_narrowed = options.has_sizes() || !options.own_shapes.is_empty();
        let open = is_narrowed.then(|| infer(&inference.model, &options.without_sizes()).ok()).flatten();
        let open_sizes = OpenSizes::new(open.as_ref().unwrap_or(inference), inference);
        for (finding, diagnostic) in findings.iter_mut().zip(diagnostics).filter(|(_, x)| is_about_sizes(x)) {
            open_sizes.explain(inference, diagnostic, finding);
        }
        findings
    }

    /// [`Self::all`] for errors that happen at these sizes.
    pub(super) fn all_at(inference: &Inference, errors: &[Diagnostic], point: &Point) -> Vec<Self> {
        let sizes = Sizes::of(point).and(Sizes::fixed_in(inference));
        Self::all(inference, errors).into_iter().map(|x| Self { sizes: sizes.clone(), ..x }).collect()
    }
}

impl<'a> OpenSizes<'a> {
    fn new(general: &'a Inference, narrowed: &Inference) -> Self {
        let inputs = narrowed.main().inputs.iter().map(|&input| &narrowed[input]);
        let shapes: HashMap<Name, &[Size]> = inputs.filter_map(|x| Some((x.name, x.ty.shape()?))).collect();
        let value = |source: Source| match source {
            Source::Input { input, axis, .. } => shapes.get(&input)?.get(axis)?.as_int(),
            _ => None,
        };
        let point: Point =
            general.symbols.iter().filter_map(|x| Some((x.symbol, value(x.source)?))).collect();
        let needs = [&general.branch_needs, &general.requirements, &general.requires];
        let needs = needs.into_iter().flat_map(|list| list.iter().rev());
        let is_false =
            |cond: Cond| cond.substitute(&|x| point.get(&x).map(|&value| value.into())) == Cond::False;
        let broken = needs.filter(|x| is_false(x.condition)).map(|x| (x.node, x.condition)).collect();
        let visits = general.nodes.iter().enumerate().rev().map(|(at, x)| (x.node, NodeId::at(at))).collect();
        let pinning = general.requires.iter().filter(|x| baked::pinned_by(x.condition).is_some());
        let pinning =
            pinning.into_grouping_map_by(|x| x.node).fold(Cond::True, |all, _, x| all.and(x.condition));
        let (pinning, declared) = (pinning.into_iter().collect(), as_declared(general).collect());
        Self { general, point, pins: baked::pins(general), visits, broken, pinning, declared }
    }

    fn explain(&self, inference: &Inference, diagnostic: &Diagnostic, finding: &mut Finding) {
        let Some(&node) = diagnostic.node.and_then(|node| self.visits.get(&inference[node].node)) else {
            return;
        };
        let needs = match diagnostic.code {
            Code::PinnedSize => self.pinning.get(&node),
            Code::DeclaredMismatch => self.declared.get(&node),
            _ => self.broken.get(&node),
        };
        let needs = needs.copied().or(diagnostic.condition);
        let baked = self.baked(diagnostic, node, needs);
        let pinned = baked.map(|(pin, _)| Size::from(pin.symbol).equals(pin.value));
        // A contract has names of its own for the sizes.
        if diagnostic.is_error() && inference.options.own_shapes.is_empty() {
            finding.condition = finding.condition.take().or(pinned.or(needs).map(|cond| cond.to_string()));
        }
        finding.cause = baked.map(|(pin, source)| Culprit {
            node: match self.general[source].origin {
                Origin::Node(node) => Some(self.general.label(node).into()),
                _ => None,
            },
            text: pin.describe(self.general, source),
        });
        let at_all_sizes = self.general[node].outcome == Outcome::Failed;
        let clues =
            Clues { at_all_sizes, needs, baked_batch: baked.map(|(pin, _)| pin.is_batch(self.general)) };
        finding.hint = hint(inference, diagnostic, &clues).map(String::from);
    }

    /// The pinned size that the diagnostic is about, and the value that has it baked in.
    fn baked(&self, diagnostic: &Diagnostic, node: NodeId, needs: Option<Cond>) -> Option<(&Pin, ValueId)> {
        let is_meant = |pin: &&Pin| {
            let is_needed = needs.map(|cond| cond.symbols().contains(&pin.symbol));
            let is_broken = self.point.get(&pin.symbol).is_some_and(|&value| value != pin.value);
            // Only the first node that needs the pinned value has that as a requirement.
            is_needed.unwrap_or(is_broken && diagnostic.is_error())
        };
        let pins = self.pins.iter().filter(|_| self.general[node].outcome != Outcome::Failed);
        let found = pins.filter(is_meant).find_map(|pin| Some((pin, pin.source_at(self.general, node)?)));
        // The node's own operands are shown anyway.
        found.filter(|&(_, source)| {
            self.general[source].origin != Origin::Node(node) || diagnostic.code == Code::DeclaredMismatch
        })
    }
}
