//! Tells a replacement which nodes the target takes, and what is known of the graph around it.

use super::Goal;
use crate::{
    analysis::{
        bounds::ValueBounds,
        target::{Folding, Pattern, Proposal, ProposedValue, Receiver, Support},
    },
    infer::Inference,
    ops::{
        Op, Traits,
        bounds::Range,
        convert::{Draft, Handle, Output, Surroundings},
    },
    rewrite::{
        convert::site::Site,
        editor::{Definition, Editor, NodeKey, ValueKey},
    },
    symbolic::Size,
    tensor::Type,
};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::cell::{OnceCell, RefCell};

pub struct Judge<'a> {
    goal: &'a Goal,
    source: &'a Inference,
    receiver: Receiver<'a>,
    /// What the target may make of a node that passes.
    pub(super) worst: Support,
    defers_casts: bool,
    /// The results of nodes that are computed before the target sees the graph.
    folded: RefCell<HashSet<ValueKey>>,
    carriers: RefCell<HashMap<Handle, Handle>>,
    /// Finding them reads every weight, so it waits for the first integer whose range matters.
    bounds: OnceCell<Option<ValueBounds>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(goal: &'a Goal, source: &'a Inference, defers_casts: bool) -> Self {
        let (folded, carriers, bounds) = Default::default();
        Self {
            goal,
            source,
            receiver: Receiver::new(&goal.profile),
            worst: Support::Taken,
            defers_casts,
            folded,
            carriers,
            bounds,
        }
    }

    /// Every node must pass here, after those that it reads.
    pub fn note(&self, editor: &Editor, node: NodeKey) {
        let inputs = editor.inputs(node).into_iter().flatten();
        if editor[node].bodies.is_empty() && self.is_folded(editor, editor.op(node), inputs) {
            self.folded.borrow_mut().extend(editor[node].outputs.iter().flatten());
        }
    }

    /// By `simplify`, or else by the target's runtime.
    fn is_folded(&self, editor: &Editor, op: Op, mut inputs: impl Iterator<Item = ValueKey>) -> bool {
        let profile = &self.goal.profile;
        let is_settled = |size: &Size| {
            let follows_inputs = size.is_known() && !size.newest_symbol().is_some_and(|x| x.is_derived());
            size.as_int().is_some()
                || follows_inputs && (profile.needs_static_shapes || profile.folds == Folding::Sizes)
        };
        let has_settled_shape =
            |x: ValueKey| editor[x].ty.shape().is_some_and(|all| all.iter().all(is_settled));
        let operator = op.operator();
        !operator.is([Op::Other, Op::DequantizeLinear])
            && !operator.is(Traits::RANDOM)
            && inputs.all(|x| {
                self.is_constant(editor, x) || operator.is(Traits::READS_SHAPE) && has_settled_shape(x)
            })
    }

    fn is_constant(&self, editor: &Editor, value: ValueKey) -> bool {
        editor.is_stored(value) || self.folded.borrow().contains(&value)
    }

    pub(super) fn is_past_limits(&self, ty: &Type) -> bool {
        self.receiver.receives_type(ty) == Support::Refused
    }

    /// Whether the draft may take the place of `original`, or be a part of what does.
    pub fn passes(&self, editor: &Editor, original: NodeKey, draft: &Draft) -> bool {
        let (profile, operator) = (&self.goal.profile, draft.operator);
        let inputs = || draft.inputs.iter().flatten().map(|input| ValueKey::from(input.handle));
        if draft.is_provisional() {
            return true;
        }
        if self.goal.wants_standard_operators() && !draft.is_standard() {
            return false;
        }
        // The node itself is here because it is not folded, unless it only reads a shape.
        if (!draft.is_original || operator.is(Traits::READS_SHAPE))
            && self.is_folded(editor, operator.op, inputs())
        {
            return !operator.is(Traits::READS_SHAPE)
                || !inputs().any(|x| self.is_past_limits(&editor[x].ty));
        }
        // Only a Gelu is spelt out with an Erf, and in the form that the target fuses again.
        if operator.is(Op::Erf) && !editor.is(original, Op::Erf) && profile.fuses.contains(&Pattern::Gelu) {
            return true;
        }
        let input = |input: ValueKey| ProposedValue {
            ty: Type::clone(&editor[input].ty),
            is_constant: self.is_constant(editor, input),
            is_fed: editor[input].maker == Definition::Input && editor[input].graph == Editor::MAIN,
            is_returned: false,
        };
        let output = |(at, (output, ty)): (usize, (&Output, &Type))| {
            let own = editor.output(original, at).filter(|_| draft.is_original);
            let is_returned = editor[Editor::MAIN].outputs.iter().any(|port| Some(port.value) == own);
            (*output != Output::LeftOut).then(|| ProposedValue {
                ty: ty.clone(),
                is_constant: false,
                is_fed: false,
                is_returned,
            })
        };
        let (model, domain) = (&self.source.model, operator.domain_and_type().0);
        let import = model.opsets.iter().find(|(name, _)| &model[**name] == domain);
        let proposal = Proposal {
            operator: operator.name,
            opset: import.map_or(1, |(_, &version)| version),
            inputs: draft.inputs.iter().map(|x| x.map(|x| input(x.handle.into()))).collect(),
            outputs: draft.outputs.iter().zip(&draft.types).enumerate().map(output).collect(),
            attributes: draft.attributes.iter().map(|x| (&*x.name, &x.value)).collect(),
        };
        self.receiver.receives(&proposal) <= self.worst
    }
}

impl Surroundings for Site<'_, '_> {
    fn maker(&self, value: Handle) -> Option<(Op, SmallVec<[Option<Handle>; 4]>)> {
        let editor = self.editor.borrow();
        let node = editor.producer(value.into())?;
        Some((
            editor.op(node),
            editor.inputs(node).into_iter().map(|input| input.map(Handle::from)).collect(),
        ))
    }

    fn holder(&self, size: Size) -> Option<(Handle, i64)> {
        let editor = self.editor.borrow();
        // The body of a function does not see the model's inputs.
        let inputs =
            Some(&editor[Editor::MAIN].inputs).filter(|_| editor.inference.model.functions.is_empty())?;
        inputs.iter().find_map(|port| {
            let axis = editor[port.value].ty.shape()?.iter().position(|&own| own == size)?;
            Some((port.value.into(), axis as i64))
        })
    }

    fn range(&self, value: Handle) -> Option<Range> {
        let (judge, inferred) = (self.request.judge?, self.editor.borrow()[ValueKey::from(value)].inferred?);
        Some(judge.bounds.get_or_init(|| ValueBounds::of(judge.source).ok()).as_ref()?[inferred].range)
    }

    fn carrier(&self, value: Handle) -> Option<Handle> {
        self.request.judge?.carriers.borrow().get(&value).copied()
    }

    fn set_carrier(&self, value: Handle, carrier: Handle) {
        // A stored result may be shared with nodes that cannot see the carrier.
        let is_computed = !self.editor.borrow().is_stored(value.into());
        if let Some(judge) = self.request.judge.filter(|_| is_computed) {
            judge.carriers.borrow_mut().insert(value, carrier);
        }
    }

    fn defers_casts(&self) -> bool {
        self.request.judge.is_some_and(|judge| judge.defers_casts)
    }
}
