//! Holds one node against its operator's entry and against the limits on all tensors.

use super::{
    assessment::{Breach, Cause},
    condition::{Condition, attribute_text, dtype_name, of_type},
    patterns::through_identities,
    profile::{Entry, Profile, Rule},
    property::{Aspect, Part, Property},
    ranges::{Outcome, Prover},
};
use crate::{
    analysis::flow::captured,
    diagnostic::NodeId,
    infer::{Inference, Origin, Role, ValueId},
    model::{AttributeValue, Function, Name},
    ops::{Op, custom::qualified},
    symbolic::{Cond, Size, Symbol, solve::Point},
    tensor::DType,
};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::{iter::successors, sync::Arc};

type Values = SmallVec<[Size; 4]>;

pub(super) struct Judge<'a> {
    inference: &'a Inference,
    profile: &'a Profile,
    /// By domain and operator.
    entries: HashMap<(Name, Name), Option<Arc<[Entry]>>>,
    /// A model has few distinct operands, so most answers are repeats. A rule is known by its address.
    outcomes: HashMap<(*const Rule, Values), Outcome>,
    /// The types that meet all limits, and by value whether it is known to have one of them.
    within_limits: foldhash::HashSet<(Option<DType>, &'a [Size])>,
    is_cleared: Vec<bool>,
    /// Made for the first condition that is not about numbers alone.
    prover: Option<Prover>,
    pub unproved: Vec<Arc<Rule>>,
}

/// What a rule is applied to.
#[derive(Clone, Copy)]
struct Site<'s> {
    node: NodeId,
    /// For a limit.
    tensor: Option<ValueId>,
    is_constant: &'s dyn Fn(ValueId) -> bool,
}

impl<'a> Judge<'a> {
    pub fn new(inference: &'a Inference, profile: &'a Profile) -> Self {
        Self {
            inference,
            profile,
            entries: HashMap::default(),
            outcomes: HashMap::default(),
            within_limits: Default::default(),
            is_cleared: vec![
                profile.limits.is_empty() && !profile.needs_static_shapes;
                inference.values.len()
            ],
            prover: None,
            unproved: Vec::new(),
        }
    }

    /// Why the target does not take the node. Of several causes, it is the one that the smallest sizes meet.
    pub fn node(&mut self, node: NodeId, is_constant: &dyn Fn(ValueId) -> bool) -> Option<Cause> {
        let (inference, site) = (self.inference, Site { node, tensor: None, is_constant });
        let (entries, opset) = (self.entries_of(node), self.opset(node));
        let entry = match entries.as_deref() {
            None => None,
            Some([]) => return Some(Cause::Operator),
            Some(all) => match all.iter().find(|x| (x.opsets.lo..=x.opsets.hi).contains(&opset.into())) {
                None => return Some(Cause::Opset { opset, taken: all.iter().map(|x| x.opsets).collect() }),
                found => found,
            },
        };
        let visit = &inference[node];
        let mut causes: Vec<Cause> = Vec::new();
        for &value in visit.inputs.iter().chain(&visit.outputs).flatten() {
            if !self.is_cleared[value.index()] {
                match self.tensor(value, site) {
                    Some(cause) => causes.push(cause),
                    None => self.is_cleared[value.index()] = true,
                }
            }
        }
        match entry {
            None => causes.push(Cause::Silent),
            Some(entry) => {
                causes.extend(entry.requires.iter().filter_map(|x| self.apply(x, site, Cause::Requirement)));
                causes.extend(entry.tested.iter().find_map(|x| self.apply(x, site, Cause::Untested)));
            }
        }
        if causes.len() > 1 { causes.into_iter().min_by_key(Cause::order) } else { causes.pop() }
    }

    fn tensor(&mut self, value: ValueId, site: Site) -> Option<Cause> {
        let (inference, profile) = (self.inference, self.profile);
        let ty = &inference[value].ty;
        let key = ty.shape().map(|shape| (ty.dtype(), shape));
        if key.is_some_and(|key| self.within_limits.contains(&key)) {
            return None;
        }
        if profile.needs_static_shapes {
            if !inference.is_known(ty) {
                return Some(Cause::UnknownShape(value));
            }
            let is_of_data = |size: &Size| size.newest_symbol().is_some_and(Symbol::is_derived);
            if ty.shape().is_some_and(|shape| shape.iter().any(is_of_data)) {
                return Some(Cause::DataDependentSize(value));
            }
        }
        let site = Site { tensor: Some(value), ..site };
        let causes =
            profile.limits.iter().filter_map(|rule| self.apply(rule, site, |x| Cause::Limit(value, x)));
        let cause = causes.min_by_key(Cause::order);
        if cause.is_none() {
            self.within_limits.extend(key);
        }
        cause
    }

    /// A rule that reads something which the node does not have is met.
    fn apply(&mut self, rule: &Arc<Rule>, site: Site, cause: impl FnOnce(Breach) -> Cause) -> Option<Cause> {
        let condition = &rule.condition;
        let mut values = Values::new();
        for (_, property) in &condition.properties {
            values.push(self.read(condition, property, site)?);
        }
        if condition.quick_answer(&values) == Some(true) {
            return None;
        }
        let key = (Arc::as_ptr(rule), values);
        let outcome = match self.outcomes.get(&key) {
            Some(outcome) => outcome.clone(),
            None => {
                let outcome = self.settle(rule, &key.1);
                self.outcomes.insert(key.clone(), outcome.clone());
                outcome
            }
        };
        match outcome {
            Outcome::Holds | Outcome::HoldsAtLeastSizes => None,
            Outcome::Unknown => Some(Cause::Unsettled(rule.clone())),
            Outcome::Breaks(at) => {
                let found = condition.properties.iter().zip(key.1);
                let found =
                    found.map(|((_, x), value)| (x.clone(), self.show(condition, x, value, site, &at)));
                Some(cause(Breach { rule: rule.clone(), found: found.collect(), at }))
            }
        }
    }

    fn settle(&mut self, rule: &Arc<Rule>, values: &[Size]) -> Outcome {
        let outcome = match rule.condition.evaluate(values) {
            Cond::True => Outcome::Holds,
            Cond::False => Outcome::Breaks(Point::new()),
            Cond::Unknown => Outcome::Unknown,
            formula => self.prover.get_or_insert_with(|| Prover::new(self.inference)).settle(formula),
        };
        let is_new = || self.unproved.iter().all(|other| other.condition.text != rule.condition.text);
        if matches!(outcome, Outcome::HoldsAtLeastSizes) && is_new() {
            self.unproved.push(rule.clone());
        }
        outcome
    }

    fn read(&self, condition: &Condition, property: &Property, site: Site) -> Option<Size> {
        let visit = &self.inference[site.node];
        let of_value = |value: Option<ValueId>, aspect: Aspect| match value {
            Some(value) if aspect == Aspect::Returned => Some(Size::Int(self.is_returned(value).into())),
            Some(value) if aspect == Aspect::Fed => {
                Some(Size::Int(self.inference.main().inputs.contains(&value).into()))
            }
            Some(value) => of_type(&self.inference[value].ty, (site.is_constant)(value), aspect),
            None => (aspect == Aspect::Given).then_some(Size::ZERO),
        };
        match *property {
            Property::Opset => Some(Size::Int(self.opset(site.node))),
            Property::InputCount => Some(Size::of(visit.inputs.len())),
            Property::OutputCount => Some(Size::of(visit.outputs.len())),
            Property::Input(at, aspect) => of_value(visit.inputs.get(at).copied().flatten(), aspect),
            Property::Output(at, aspect) => of_value(visit.outputs.get(at).copied().flatten(), aspect),
            Property::Tensor(aspect) => of_value(site.tensor, aspect),
            Property::Attribute(ref name, Part::Captures) => {
                self.attribute(site.node, name)?;
                Some(Size::of(
                    captured(self.inference, site.node).iter().filter(|&&x| !self.is_stored(x)).count(),
                ))
            }
            Property::Attribute(ref name, part) => match self.attribute(site.node, name) {
                None if part == Part::Given => Some(Size::ZERO),
                given => condition.of_attribute(given.or_else(|| condition.default(name))?, part),
            },
        }
    }

    fn is_returned(&self, value: ValueId) -> bool {
        let outputs = self.inference.main().outputs.iter().flatten();
        outputs.flat_map(|&output| through_identities(self.inference, output)).any(|x| x == value)
    }

    fn is_stored(&self, value: ValueId) -> bool {
        match self.inference[value].origin {
            Origin::Node(node) => self.inference.is(node, Op::Constant),
            origin => origin == Origin::Initializer,
        }
    }

    fn show(
        &self,
        condition: &Condition,
        property: &Property,
        value: Size,
        site: Site,
        at: &Point,
    ) -> String {
        if let Property::Attribute(name, Part::Whole) = property
            && let Some(text) =
                self.attribute(site.node, name).or_else(|| condition.default(name)).and_then(attribute_text)
        {
            return text;
        }
        let number = value.evaluate(&|symbol| at.get(&symbol).copied());
        match number.filter(|_| property.aspect() == Some(Aspect::Dtype)).and_then(dtype_name) {
            Some(name) => name.into(),
            None => number.map_or(value, Size::Int).to_string(),
        }
    }

    fn entries_of(&mut self, node: NodeId) -> Option<Arc<[Entry]>> {
        let model = &self.inference.model;
        let node = &model[self.inference[node].node];
        let find = || self.profile.entries(&qualified(&model[node.domain], &model[node.op]));
        self.entries.entry((node.domain, node.op)).or_insert_with(find).clone()
    }

    /// The innermost call that the node is in, and its function.
    fn caller(&self, node: NodeId) -> Option<(NodeId, &'a Function)> {
        let inference = self.inference;
        let mut parents = successors(inference[node].parent, |&parent| inference[parent].parent);
        let call = parents.find(|&parent| matches!(inference[parent].subgraphs[..], [(Role::Call, _)]))?;
        let stored = &inference.model[inference[call].node];
        Some((call, inference.model.functions.get(&(stored.domain, stored.op, stored.overload))?))
    }

    fn opset(&self, node: NodeId) -> i64 {
        let model = &self.inference.model;
        let domain = model[self.inference[node].node].domain;
        let own = self.caller(node).and_then(|(_, function)| function.opsets.get(&domain));
        own.or_else(|| model.opsets.get(&domain)).copied().unwrap_or(1)
    }

    /// In a function, a reference is followed to the caller's value or the default.
    fn attribute(&self, node: NodeId, name: &str) -> Option<&'a AttributeValue> {
        let model = &*self.inference.model;
        let given = self.inference.attribute(node, name)?;
        let &AttributeValue::Reference(to) = given else { return Some(given) };
        let (call, function) = self.caller(node)?;
        let default = || function.defaults.iter().find(|x| x.name == to).map(|x| &x.value);
        self.attribute(call, &model[to]).or_else(default)
    }
}
