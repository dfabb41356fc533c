//! Where two models compute something else.
//!
//! Exporters renumber every name, so nodes are matched by structure. Each graph is [flattened](flat) into an
//! order that only its wiring decides, and the two lists are [aligned](align) like the lines of two texts.
//! Matched nodes are then held against each other in full: attributes, wiring and [`weights`]. So the alignment
//! decides how well a change is described, and never whether one is found.

mod align;
mod attributes;
mod flat;
mod weights;

pub use weights::are_equal;

use crate::{model::ModelFile, ops};
use attributes::Versions;
use flat::{Flat, Operand};
use foldhash::{HashMap, HashSet};
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;
use weights::Comparison;

#[derive(Default, Serialize)]
pub struct Inside {
    /// In an order in which the nodes can run.
    pub changes: Vec<Difference>,
    /// What could not be compared, such as absent weights.
    pub not_compared: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Added,
    Removed,
    Replaced,
    /// A node reads other tensors.
    Rewired,
    Attribute,
    Weight,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Difference {
    pub kind: Kind,
    pub old_nodes: Vec<Named>,
    pub new_nodes: Vec<Named>,
    /// The attribute or the old weight, or the input that is rewired.
    pub name: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Of a weight that keeps its shape.
    pub changed_elements: Option<u64>,
    pub greatest_difference: Option<f64>,
}

#[derive(Serialize)]
pub struct Named {
    pub name: String,
    pub op: String,
}

impl Inside {
    pub fn of(old: &ModelFile, new: &ModelFile) -> Self {
        let (old, new) = (Flat::of(old, new), Flat::of(new, old));
        let pairs = align::pairs(&old, &new);
        let mut matcher = Matcher {
            partners: pairs.iter().copied().collect(),
            matched: pairs.iter().map(|&(_, new)| new).collect(),
            compared: HashSet::default(),
            versions: Versions::default(),
            inside: Self::default(),
            old: &old,
            new: &new,
        };
        let mut next = (0, 0);
        for (a, b) in pairs {
            matcher.gap(next.0..a, next.1..b);
            matcher.nodes(a, b);
            next = (a + 1, b + 1);
        }
        let mut inside = matcher.inside;
        inside.not_compared.extend(old.gap.iter().chain(&new.gap).map(|&why| why.to_owned()));
        inside
    }

    /// `None` if no change is found, but something could not be compared.
    pub fn is_identical(&self) -> Option<bool> {
        (!self.changes.is_empty() || self.not_compared.is_empty()).then_some(self.changes.is_empty())
    }
}

struct Matcher<'f, 'a> {
    old: &'f Flat<'a>,
    new: &'f Flat<'a>,
    /// The new node of each old one that has one, and all those.
    partners: HashMap<usize, usize>,
    matched: HashSet<usize>,
    /// The pairs of weights that have been compared.
    compared: HashSet<(usize, usize)>,
    versions: Versions,
    inside: Inside,
}

type Nodes = std::ops::Range<usize>;

impl Matcher<'_, '_> {
    fn difference(&self, kind: Kind, old: Nodes, new: Nodes) -> Difference {
        Difference {
            kind,
            old_nodes: old.map(|at| self.old.named(at)).collect(),
            new_nodes: new.map(|at| self.new.named(at)).collect(),
            name: None,
            old: None,
            new: None,
            changed_elements: None,
            greatest_difference: None,
        }
    }

    fn change(&mut self, kind: Kind, (a, b): (usize, usize), name: String, [old, new]: [String; 2]) {
        let bare = self.difference(kind, a..a + 1, b..b + 1);
        self.inside.changes.push(Difference { name: Some(name), old: Some(old), new: Some(new), ..bare });
    }

    fn gap(&mut self, old: Nodes, new: Nodes) {
        let kind = match (old.is_empty(), new.is_empty()) {
            (true, true) => return,
            (true, false) => Kind::Added,
            (false, true) => Kind::Removed,
            (false, false) => Kind::Replaced,
        };
        let difference = self.difference(kind, old, new);
        self.inside.changes.push(difference);
    }

    fn nodes(&mut self, a: usize, b: usize) {
        let (old, new) = (&self.old.nodes[a], &self.new.nodes[b]);
        let found = attributes::compare([self.old.model, self.new.model], [old, new], &mut self.versions);
        for (name, values) in found {
            match values {
                Some(values) => self.change(Kind::Attribute, (a, b), name, values),
                None => self
                    .inside
                    .not_compared
                    .push(format!("the attribute `{name}` of `{}`", self.old.named(a).name)),
            }
        }
        let mut theirs = new.operands.iter().collect_vec();
        if let ([p, q], [r, s]) = (&old.operands[..], &new.operands[..])
            && old.operator.is(ops::Traits::COMMUTATIVE)
            && !(self.is_like(p, r) && self.is_like(q, s))
            && (self.is_like(p, s) && self.is_like(q, r))
        {
            theirs.reverse();
        }
        for (at, pair) in old.operands.iter().zip_longest(theirs).enumerate() {
            let (was, is) = match pair {
                EitherOrBoth::Both(was, is) => (was, is),
                EitherOrBoth::Left(was) => (was, &Operand::LeftOut),
                EitherOrBoth::Right(is) => (&Operand::LeftOut, is),
            };
            if self.is_like(was, is) {
                if let (&Operand::Weight(was), &Operand::Weight(is)) = (was, is) {
                    self.weights((a, b), was, is);
                }
            } else if !self.is_reported(was, is) {
                let described = [self.old.describe(was), self.new.describe(is)];
                let role = if at < old.operands.len() { old.role(at) } else { new.role(at) };
                self.change(Kind::Rewired, (a, b), role, described);
            }
        }
    }

    /// Whether two operands have the same place in their graphs.
    fn is_like(&self, was: &Operand, is: &Operand) -> bool {
        match (was, is) {
            (&Operand::Result(a, first), &Operand::Result(b, second)) => {
                self.partners.get(&a) == Some(&b) && first == second
            }
            (&Operand::Weight(a), &Operand::Weight(b)) => {
                let inputs = self.old.weights[a].input.zip(self.new.weights[b].input);
                inputs.is_none_or(|(a, b)| a == b)
            }
            _ => was == is,
        }
    }

    /// Whether one of them comes from a node that is added or removed, which is a change of its own.
    fn is_reported(&self, was: &Operand, is: &Operand) -> bool {
        matches!(was, Operand::Result(a, _) if !self.partners.contains_key(a))
            || matches!(is, Operand::Result(b, _) if !self.matched.contains(b))
    }

    fn weights(&mut self, (a, b): (usize, usize), was: usize, is: usize) {
        if !self.compared.insert((was, is)) {
            return;
        }
        let (old, new) = (&self.old.weights[was], &self.new.weights[is]);
        let (changed_elements, greatest_difference) =
            match weights::compare((self.old.model, &old.elements), (self.new.model, &new.elements)) {
                Comparison::Equal => return,
                Comparison::Unreadable => {
                    return self.inside.not_compared.push(format!("the weight `{}`", old.name));
                }
                Comparison::Differs => (None, None),
                Comparison::DiffersBy { count, greatest } => (Some(count), Some(greatest)),
            };
        self.inside.changes.push(Difference {
            name: Some(old.name.into()),
            old: Some(old.elements.to_string()),
            new: Some(new.elements.to_string()),
            changed_elements,
            greatest_difference,
            ..self.difference(Kind::Weight, a..a + 1, b..b + 1)
        });
    }
}
