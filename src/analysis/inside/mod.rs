//! Where two models compute something else.
//!
//! Exporters renumber every name, so nodes are matched by structure. Each graph is [flattened](flat) into an
//! order that only its wiring decides, and the two lists are [aligned](align) like the lines of two texts.
//! If that finds changes, a match by [`wiring`] may find fewer.
//! Matched nodes are held against each other in full: attributes, wiring and [`weights`]. So the matching
//! decides how well a change is described, and never whether one is found.

mod align;
mod attributes;
mod flat;
mod weights;
mod wiring;

pub use weights::are_equal;

use crate::{model::ModelFile, ops};
use align::Pair;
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
    /// A node reads other tensors, or is in another graph.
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
        let (aligned, mut comparisons) = (align::pairs(&old, &new), HashMap::default());
        let mut inside = Matcher::run([&old, &new], &aligned, &mut comparisons);
        if !inside.changes.is_empty() {
            let wired = wiring::pairs(&old, &new, &aligned);
            if wired != aligned {
                let other = Matcher::run([&old, &new], &wired, &mut comparisons);
                inside = std::cmp::min_by_key(inside, other, Self::extent);
            }
        }
        inside.not_compared.extend(old.gap.iter().chain(&new.gap).map(|&why| why.to_owned()));
        inside
    }

    /// How much is said to differ. A node without a partner counts for more than a change in a node.
    fn extent(&self) -> usize {
        let extent = |change: &Difference| match change.kind {
            Kind::Added | Kind::Removed | Kind::Replaced => {
                2 * (change.old_nodes.len() + change.new_nodes.len())
            }
            Kind::Rewired | Kind::Attribute | Kind::Weight => 1,
        };
        self.changes.iter().map(extent).sum()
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
    compared: HashSet<Pair>,
    /// Kept from one matching to the next, so that no two weights are read twice.
    comparisons: &'f mut HashMap<Pair, Comparison>,
    /// Whether the same nodes hold subgraphs in both. If not, a node may be in another graph for that reason.
    keeps_graphs: bool,
    versions: Versions,
    inside: Inside,
}

type Nodes = std::ops::Range<usize>;

impl<'f, 'a> Matcher<'f, 'a> {
    /// The old places ascend, and the last pair is that of the outputs.
    fn run(
        [old, new]: [&'f Flat<'a>; 2],
        pairs: &[Pair],
        comparisons: &'f mut HashMap<Pair, Comparison>,
    ) -> Inside {
        let holds_graph = |flat: &Flat, at: usize| {
            flat.nodes[at].node.is_some_and(|node| flat.model[node].subgraphs().next().is_some())
        };
        let holders = |flat: &Flat| (0..flat.nodes.len()).filter(|&at| holds_graph(flat, at)).count();
        let kept = pairs.iter().filter(|&&(a, b)| holds_graph(old, a) && holds_graph(new, b)).count();
        let mut matcher = Self {
            partners: pairs.iter().copied().collect(),
            matched: pairs.iter().map(|&(_, new)| new).collect(),
            compared: HashSet::default(),
            comparisons,
            keeps_graphs: [holders(old), holders(new)] == [kept; 2],
            versions: Versions::default(),
            inside: Inside::default(),
            old,
            new,
        };
        let mut next = 0;
        for &(a, b) in pairs {
            let added = (0..b).rev().take_while(|at| !matcher.matched.contains(at)).count();
            matcher.gap(next..a, b - added..b);
            matcher.nodes(a, b);
            next = a + 1;
        }
        matcher.inside
    }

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
        let found = attributes::compare([self.old, self.new], [old, new], &mut self.versions);
        for (name, values) in found {
            match values {
                Some(values) => self.change(Kind::Attribute, (a, b), name, values),
                None => self
                    .inside
                    .not_compared
                    .push(format!("the attribute `{name}` of `{}`", self.old.named(a).name)),
            }
        }
        // That decides how often it draws random numbers, and whether it can fail.
        if old.depth != new.depth && self.keeps_graphs {
            let depths = [old, new].map(|item| item.depth.to_string());
            self.change(Kind::Rewired, (a, b), "the depth in subgraphs".into(), depths);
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
                let role =
                    if at < old.operands.len() { self.old.role(old, at) } else { self.new.role(new, at) };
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
                self.old.weights[a].input == self.new.weights[b].input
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
        let compare = || weights::compare((self.old.model, &old.elements), (self.new.model, &new.elements));
        let (changed_elements, greatest_difference) =
            match *self.comparisons.entry((was, is)).or_insert_with(compare) {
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
