//! Stored sizes of a Resize, an Expand or a fill, which the tensor that their result is joined with decides.

use super::{Factors, Place, Tracker, two_readings};
use crate::{
    ops::{
        Op,
        batching::{Batching, from_front},
    },
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::Extent,
    },
    symbolic::Size,
};
use foldhash::HashSet;
use itertools::Itertools;

/// One element of a stored shape.
pub(super) struct Open {
    node: NodeKey,
    operand: usize,
    position: usize,
    size: Size,
    /// It resizes an axis that moves, so leaving it is a choice too.
    resizes: bool,
    /// That axis, if it has this size already.
    own: Option<Factors>,
    /// Those that are joined with each other have one root, which lists them and is settled for all.
    parent: usize,
    members: Vec<usize>,
    pub settled: Option<Factors>,
    /// It is joined with stored data of this size.
    is_held: bool,
}

impl Tracker<'_, '_> {
    pub(super) fn root(&self, open: usize) -> usize {
        self.open[open].parent
    }

    /// Takes care of an axis whose size an operand lists, and says whether it is one.
    pub(super) fn take_target(&mut self, node: NodeKey, operands: &Operands, result: Place) -> bool {
        let Some((operand, list, position)) = self.listed_at(node, operands, result) else { return false };
        let is_resize = matches!(self.work.rule(node), Some(Batching::Resizes(_)));
        let own = operands[0]
            .filter(|_| operand > 0)
            .and_then(|x| Some((x, (result.1 + self.rank(x)).checked_sub(self.rank(result.0))?)));
        let (factors, size) = (own.and_then(|own| self.factors(own)).cloned(), self.size(result));
        let keeps_size = own.is_some_and(|own| self.size(own) == size);
        let number = self.work.tensor(list).elements().and_then(|all| all.get(position)?.size().as_int());
        match factors {
            _ if self.is_computed(list, position) => self.start(result),
            Some(factors) if !is_resize && keeps_size => {
                if number != Some(1) && self.rewrite(node, operand, position, Extent::fixed(1)).is_some() {
                    self.work.tell(format!("axis {} keeps its size", result.1));
                }
                self.moving.insert(result, factors);
            }
            None if number.is_none() || (keeps_size && size != Size::ONE) => return false,
            None if size == Size::ONE => {}
            factors => {
                let (at, resizes, own) =
                    (self.open.len(), is_resize && factors.is_some(), factors.filter(|_| keeps_size));
                let (members, settled) = (vec![at], None);
                self.open.push(Open {
                    node,
                    operand,
                    position,
                    size,
                    resizes,
                    own,
                    parent: at,
                    members,
                    settled,
                    is_held: false,
                });
                self.pending.insert(result, at);
            }
        }
        true
    }

    /// The operand that lists the result's sizes, and where it has this one.
    fn listed_at(
        &self,
        node: NodeKey,
        operands: &Operands,
        (result, axis): Place,
    ) -> Option<(usize, ValueKey, usize)> {
        let operand = match self.work.rule(node)? {
            Batching::Fills => 0,
            Batching::Resizes(_) => 3,
            _ => self.work.editor.is(node, [Op::Reshape, Op::Expand]).then_some(1)?,
        };
        let (list, rank) = ((*operands.get(operand)?)?, self.rank(result));
        let position = match self.work.editor.list(node, "axes")? {
            Some(axes) => axes.iter().position(|&listed| from_front(listed, rank) == Some(axis))?,
            None => (axis + self.work.tensor(list).small_count()?).checked_sub(rank)?,
        };
        Some((operand, list, position))
    }

    /// Axes that must be of one size. Gives what they are made of, if they move.
    pub(super) fn join(&mut self, members: &[Place], is_held: bool, result: Place) -> Option<Factors> {
        let roots = members.iter().filter_map(|place| self.pending.get(place)).map(|&open| self.root(open));
        let roots = roots.filter(|&root| self.open[root].settled.is_none()).unique().collect_vec();
        let moving = members.iter().find_map(|&place| self.factors(place)).cloned();
        let Some((&root, others)) = roots.split_first() else { return moving };
        for &other in others {
            let members = std::mem::take(&mut self.open[other].members);
            members.iter().for_each(|&member| self.open[member].parent = root);
            self.open[root].members.extend(members);
            self.open[root].is_held |= self.open[other].is_held;
        }
        self.open[root].is_held |= is_held;
        // Of several resizes to one size, one that changes nothing tells whose size that is.
        let idle = self.open[root].members.iter().find_map(|&member| self.open[member].own.clone());
        let factors = moving.or(idle.filter(|_| !others.is_empty()));
        match &factors {
            Some(factors) => _ = self.settle(root, factors),
            None => _ = self.pending.insert(result, root),
        }
        factors
    }

    fn settle(&mut self, root: usize, factors: &Factors) -> Option<()> {
        let members = self.open[root].members.clone();
        let nodes = members.iter().map(|&member| self.open[member].node).collect();
        (!self.comes_after(factors, &nodes)).then_some(())?;
        let (extent, cause) = (self.extent(factors)?, self.work.editor.cause);
        for member in members {
            let Open { node, operand, position, size, .. } = self.open[member];
            self.work.editor.cause = self.work.editor[node].visit;
            self.rewrite(node, operand, position, extent.clone());
            self.work.tell(format!("the size {size} is now {}", self.written(factors)));
        }
        (self.work.editor.cause, self.open[root].settled) = (cause, Some(factors.clone()));
        Some(())
    }

    /// Whether a tensor that has one of the factors may be made from one of these nodes.
    fn comes_after(&self, factors: &Factors, nodes: &HashSet<NodeKey>) -> bool {
        let editor = &self.work.editor;
        let mut pending = factors.iter().filter_map(|factor| editor.producer(factor.source?.0)).collect_vec();
        let mut seen = HashSet::default();
        while let Some(node) = pending.pop() {
            if nodes.contains(&node) {
                return true;
            }
            let inner =
                editor[node].bodies.iter().flat_map(|&body| &editor[body].outputs).map(|port| port.value);
            let makers =
                editor.inputs(node).into_iter().flatten().chain(inner).filter_map(|x| editor.producer(x));
            pending.extend(makers.filter(|&maker| seen.insert(maker)));
        }
        false
    }

    pub(super) fn refuse_undecided(&mut self) {
        let is_undecided = |open: &&Open| {
            let root = &self.open[open.parent];
            open.resizes && root.settled.is_none() && !root.is_held
        };
        let undecided = self.open.iter().filter(is_undecided).chunk_by(|open| open.node);
        let undecided = undecided
            .into_iter()
            .map(|(node, all)| (node, all.map(|open| open.size).join(" by ")))
            .collect_vec();
        for (node, sizes) in undecided {
            let why =
                format!("has the stored size {sizes}, which may be meant to stay or to grow with the input");
            self.work.refuse(node, two_readings(why));
        }
    }
}
