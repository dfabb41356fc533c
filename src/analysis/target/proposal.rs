//! Holds a node that is not yet in a model against a profile, so that a rewrite can choose among forms.
//!
//! Sizes that vary are held at their least. [`assess`](super::assess) has the last word on the finished model.

use super::{
    condition::of_type,
    profile::{Entry, Profile, Rule},
    property::{Aspect, Part, Property},
};
use crate::{
    model::AttributeValue,
    symbolic::{Interval, Size, solve::lowest},
    tensor::Type,
};
use foldhash::HashMap;
use std::{cell::RefCell, sync::Arc};

pub struct Proposal<'a> {
    /// `Add`, or `com.microsoft::Gelu`.
    pub operator: &'static str,
    pub opset: i64,
    /// `None` is left out.
    pub inputs: Vec<Option<ProposedValue>>,
    pub outputs: Vec<Option<ProposedValue>>,
    pub attributes: Vec<(&'a str, &'a AttributeValue)>,
}

pub struct ProposedValue {
    pub ty: Type,
    pub is_constant: bool,
    /// Whether it is an input of the model, and whether an output.
    pub is_fed: bool,
    pub is_returned: bool,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    Taken,
    Undecided,
    Refused,
}

/// Answers for one profile, and reads each operator's entries once.
pub struct Receiver<'a> {
    profile: &'a Profile,
    entries: RefCell<HashMap<&'static str, Option<Arc<[Entry]>>>>,
}

impl<'a> Receiver<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, entries: RefCell::default() }
    }

    pub fn receives(&self, node: &Proposal) -> Support {
        let values = node.inputs.iter().chain(&node.outputs).flatten();
        let of_values = values.map(|value| self.receives_type(&value.ty)).max().unwrap_or(Support::Taken);
        let mut known = self.entries.borrow_mut();
        let entries = known.entry(node.operator).or_insert_with(|| self.profile.entries(node.operator));
        let Some(entries) = entries else { return of_values.max(Support::Undecided) };
        let Some(entry) = entries.iter().find(|entry| entry.opsets.covers(Interval::point(node.opset)))
        else {
            return Support::Refused;
        };
        let under = |rule: &Rule| reception(rule, |property| node.read(rule, property));
        let required = entry.requires.iter().map(|rule| under(rule));
        let tested = entry.tested.iter().map(|rule| under(rule).min(Support::Undecided));
        required.chain(tested).fold(of_values, Support::max)
    }

    /// By the limits on all tensors.
    pub fn receives_type(&self, ty: &Type) -> Support {
        let is_fixable =
            |size: &Size| size.is_known() && !size.newest_symbol().is_some_and(|x| x.is_derived());
        if self.profile.needs_static_shapes && !ty.shape().is_some_and(|shape| shape.iter().all(is_fixable)) {
            return Support::Refused;
        }
        let read = |property: &Property| of_type(ty, false, property.aspect()?);
        self.profile.limits.iter().map(|rule| reception(rule, read)).max().unwrap_or(Support::Taken)
    }
}

/// A rule that reads something which the node does not have is met.
fn reception(rule: &Rule, read: impl Fn(&Property) -> Option<Size>) -> Support {
    let values: Option<Vec<Size>> = rule.condition.properties.iter().map(|(_, x)| read(x)).collect();
    let Some(values) = values else { return Support::Taken };
    match rule.condition.evaluate(&values).evaluate(&|symbol| Some(lowest(symbol).max(1))) {
        Some(true) => Support::Taken,
        Some(false) => Support::Refused,
        None => Support::Undecided,
    }
}

impl Proposal<'_> {
    fn read(&self, rule: &Rule, property: &Property) -> Option<Size> {
        let of_value = |value: Option<&Option<ProposedValue>>, aspect: Aspect| match value {
            Some(Some(value)) if aspect == Aspect::Returned => Some(Size::Int(value.is_returned.into())),
            Some(Some(value)) if aspect == Aspect::Fed => Some(Size::Int(value.is_fed.into())),
            Some(Some(value)) => of_type(&value.ty, value.is_constant, aspect),
            _ => (aspect == Aspect::Given).then_some(Size::ZERO),
        };
        match *property {
            Property::Opset => Some(Size::Int(self.opset)),
            Property::InputCount => Some(Size::of(self.inputs.len())),
            Property::OutputCount => Some(Size::of(self.outputs.len())),
            Property::Input(at, aspect) => of_value(self.inputs.get(at), aspect),
            Property::Output(at, aspect) => of_value(self.outputs.get(at), aspect),
            Property::Tensor(_) => None,
            Property::Attribute(ref name, part) => {
                match self.attributes.iter().find(|(own, _)| own == name).map(|&(_, value)| value) {
                    None if part == Part::Given => Some(Size::ZERO),
                    given => {
                        rule.condition.of_attribute(given.or_else(|| rule.condition.default(name))?, part)
                    }
                }
            }
        }
    }
}
