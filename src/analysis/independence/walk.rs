//! Gives each value its state, node by node.

use super::{
    control,
    fill::Fill,
    leak::{Extent, Form, Leak},
    rules,
    site::{Notes, Site, attribute},
    sizes::Sizes,
    state::{Cause, Separated, State, TrackedAxis},
};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Origin, Outcome, ScopeId, ValueId},
    model::{Attribute, AttributeValue, Function, Name},
    ops::{
        Op,
        batching::{Argument, Call},
    },
    symbolic::Size,
    tensor::Tensor,
};
use std::borrow::Cow;

/// How many times the nodes of a model may be visited on average, as loops in loops are.
const MAX_VISITS: usize = 16;
static UNKNOWN_TENSOR: Tensor = Tensor::UNKNOWN;

pub struct Walk<'a> {
    pub inference: &'a Inference,
    pub sizes: Sizes<'a>,
    pub notes: Notes,
    /// The calls that the walk is in, each with the caller's attributes.
    pub calls: Vec<(&'a Function, Vec<Attribute>)>,
    /// The visits that are left.
    pub fuel: usize,
    states: Vec<Option<State>>,
}

impl<'a> Walk<'a> {
    pub fn new(inference: &'a Inference, sizes: Sizes<'a>) -> Self {
        let states = vec![None; inference.values.len()];
        let fuel = MAX_VISITS * (inference.nodes.len() + 1000);
        Self { inference, sizes, notes: Notes::default(), calls: Vec::new(), fuel, states }
    }

    pub fn main(&mut self, mask: Option<ValueId>) {
        let main = self.inference.main();
        if mask.is_some() {
            self.notes.assumptions.get_mut().insert("nothing overflows or underflows in the padding".into());
        }
        for &value in &main.values {
            if matches!(self.inference[value].origin, Origin::Input | Origin::DefaultedInput) {
                let unclear = Cause::new(None, "has an input in which the size is not one axis");
                let state =
                    self.input(value, Some(value) == mask).map_or(State::Unknown(unclear), State::from);
                self.set(value, state);
            }
        }
        for &node in &main.nodes {
            self.node(node);
        }
    }

    fn input(&self, value: ValueId, is_mask: bool) -> Option<Separated> {
        let dtype = self.sizes.tensor(value).and_then(|tensor| tensor.dtype);
        let free = if dtype.is_some() { Fill::FREE.stored_as(dtype) } else { Fill::FREE };
        let shape = self.sizes.shape(value).unwrap_or_default();
        let mut places = Vec::new();
        for (axis, &size) in shape.iter().enumerate() {
            if size.is_known() && !self.sizes.is_steady(size) {
                places.push(self.sizes.place(axis, size).filter(|place| place.is_whole(&shape))?);
            }
        }
        if places.is_empty() {
            return Some(Separated::same(self.sizes.known_fill(value).unwrap_or(free)));
        }
        if places.len() > 1 && !self.sizes.is_padding {
            return None;
        }
        // A mask of queries and keys hides the padded keys, and says nothing of the rest.
        let keys = places.len() - 1;
        Separated::new(places, |region| match region {
            _ if !is_mask => free,
            _ if region.is_padded_at(keys) => Fill::ZERO,
            _ if keys == 0 => Fill::ONE,
            _ => Fill::BOOL,
        })
    }

    pub fn state(&self, value: ValueId) -> State {
        self.states[value.index()].clone().unwrap_or_else(|| match self.inference[value].origin {
            Origin::Initializer | Origin::DefaultedInput => Separated::same(self.stored_fill(value)).into(),
            _ => State::Unknown(Cause::new(self.inference.producer(value), "is not followed")),
        })
    }

    fn stored_fill(&self, value: ValueId) -> Fill {
        self.sizes.known_fill(value).unwrap_or(Fill::FREE.stored_as(self.inference[value].ty.dtype()))
    }

    pub fn set(&mut self, value: ValueId, state: State) {
        self.states[value.index()] = Some(state);
    }

    /// Walks a subgraph with these states of its inputs, and gives those of its outputs.
    pub fn scope(&mut self, scope: ScopeId, arguments: Vec<State>) -> Option<Vec<State>> {
        let scope = &self.inference[scope];
        if scope.inputs.len() != arguments.len() || self.fuel < scope.nodes.len() + 1 {
            return None;
        }
        self.fuel -= scope.nodes.len() + 1;
        for (&input, state) in scope.inputs.iter().zip(arguments) {
            self.set(input, state);
        }
        for &node in &scope.nodes {
            self.node(node);
        }
        scope.outputs.iter().map(|output| Some(self.state((*output)?))).collect()
    }

    /// A node's attributes, with references replaced by those of the function's caller.
    pub fn attributes(&self, id: NodeId) -> Cow<'a, [Attribute]> {
        let inference = self.inference;
        let own = &inference.model[inference[id].node].attributes;
        let Some((function, given)) = self.calls.last() else { return Cow::Borrowed(own) };
        let resolved = |attribute: &Attribute| {
            let AttributeValue::Reference(to) = attribute.value else { return Some(attribute.clone()) };
            let given = given.iter().chain(&function.defaults).find(|given| given.name == to)?;
            Some(Attribute { name: attribute.name, value: given.value.clone() })
        };
        own.iter().filter_map(resolved).collect()
    }

    pub fn opset(&self) -> i64 {
        let own = self.calls.last().and_then(|(function, _)| function.opsets.get(&Name::EMPTY));
        own.or(self.inference.model.opsets.get(&Name::EMPTY)).copied().unwrap_or(i64::MAX)
    }

    fn node(&mut self, id: NodeId) {
        let visit = &self.inference[id];
        let operands: Vec<_> = visit.inputs.iter().map(|input| input.map(|x| self.state(x))).collect();
        // A subgraph reads more than the node's operands, even if inference has not walked it.
        let has_graphs = self.inference.model[visit.node].subgraphs().next().is_some();
        let is_plain = visit.subgraphs.is_empty() && !has_graphs;
        if is_plain && operands.iter().flatten().all(State::is_same) {
            self.sizes.steady_nodes.insert(id);
        } else {
            self.sizes.steady_nodes.remove(&id);
        }
        // A loop's body is walked several times, with other states.
        for output in visit.outputs.iter().flatten() {
            self.notes.heads.get_mut().remove(output);
            self.notes.changed.get_mut().remove(output);
        }
        if let [Some(output)] = visit.outputs[..]
            && let Some(state) = self.known(output)
        {
            return self.set(output, state);
        }
        let results = if matches!(visit.outcome, Outcome::Failed | Outcome::AfterFault) {
            None
        } else if is_plain {
            self.apply(id, operands)
        } else {
            control::apply(self, id, &operands)
        };
        for (at, output) in visit.outputs.iter().enumerate() {
            let Some(output) = *output else { continue };
            let state = results.as_ref().and_then(|all| all.get(at).cloned());
            let state = self.known(output).or_else(|| self.finish(id, output, state?));
            let reason = if visit.operator.op == Op::Other {
                "is an operator of which it is not known what it keeps apart"
            } else {
                "works along the size in a way that no rule sees through"
            };
            self.set(output, state.unwrap_or(State::Unknown(Cause::new(id, reason))));
        }
    }

    /// The state of a value whose elements inference has followed.
    fn known(&self, value: ValueId) -> Option<State> {
        let is_steady = self.sizes.formulas(value)?.into_iter().all(|size| self.sizes.is_steady(size));
        if self.sizes.shows_in_shape(value) {
            return None;
        }
        let same = || Separated::same(self.sizes.known_fill(value).unwrap_or(Fill::UNSURE)).into();
        Some(if is_steady { same() } else { State::Measured })
    }

    fn apply(&self, id: NodeId, operands: Vec<Option<State>>) -> Option<Vec<State>> {
        let (inference, sizes) = (self.inference, &self.sizes);
        let (visit, attributes) = (&inference[id], self.attributes(id));
        let argument = |(input, state): (&Option<ValueId>, &Option<State>)| {
            let tensor = sizes.tensor((*input)?).unwrap_or(&UNKNOWN_TENSOR);
            Some(Argument { tensor, varies: !state.as_ref()?.is_same() })
        };
        let first = visit.outputs.iter().flatten().next();
        let call = Call {
            op: visit.operator.op,
            operands: visit.inputs.iter().zip(&operands).map(argument).collect(),
            result: first.and_then(|&value| sizes.tensor(value)?.shape.as_deref()),
            results: visit.outputs.iter().map(Option::is_some).collect(),
            attributes: &|name| attribute(inference, &attributes, name),
            opset: self.opset(),
        };
        let (notes, state_of) = (&self.notes, &|value| self.state(value));
        rules::apply(&mut Site { inference, sizes, id, op: call.op, call, operands, state_of, notes })
    }

    /// Holds a rule's answer against the inferred shape, and adds what inference knows of the elements.
    fn finish(&self, id: NodeId, value: ValueId, state: State) -> Option<State> {
        let Some(apart) = state.apart() else { return Some(state) };
        let is_steady = self.sizes.steady_nodes.contains(&id) || !self.inference[id].subgraphs.is_empty();
        if apart.places.is_empty() && is_steady && !self.sizes.shows_in_shape(value) {
            return Some(self.sizes.known_fill(value).map_or(state.clone(), |x| Separated::same(x).into()));
        }
        if self.inference.is(id, Op::ZipMap) {
            return Some(state);
        }
        let is_explained = self.sizes.explains(&apart.places, &self.sizes.shape(value)?);
        if !is_explained || (apart.places.len() > 1 && !self.sizes.is_padding) {
            return None;
        }
        Some(self.sizes.with_positions(value, apart).map_or(state.clone(), State::from))
    }

    /// The state of an output, whose caller has to find each sample or the real positions in it.
    pub fn output(&self, value: ValueId) -> State {
        let node = self.inference.producer(value);
        let is_merged = |place: &TrackedAxis| place.outer != Size::ONE;
        match self.state(value) {
            State::Measured => {
                let cause = Cause::new(node, "gives the size as a number");
                let formulas = self.sizes.formulas(value).unwrap_or_default();
                if formulas.into_iter().any(|size| self.sizes.differs(size)) {
                    State::Leaks(Leak { cause, form: Form::Size, extent: Extent::Part })
                } else {
                    State::Unknown(cause)
                }
            }
            State::Folded(_, _, node) => State::Unknown(Cause::new(node, rules::FOLDS)),
            State::Separated(apart) if apart.places.iter().any(is_merged) => {
                State::Unknown(Cause::new(node, "gives an output in which the size is merged behind another"))
            }
            state => state,
        }
    }
}
