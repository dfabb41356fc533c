//! Stored sizes of a Resize, an Expand or a fill, which the tensor that their result is joined with decides.

use super::{
    Factors, TensorAxis, Tracker,
    ambiguity::Ambiguity,
    counts::Source,
    formulas::{Fit, Kind, best_fit},
};
use crate::{
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::{decisions::Decision, rewriter::Extent},
    },
    symbolic::Size,
    tensor::DType,
};
use foldhash::HashSet;
use itertools::Itertools;

/// One element of a stored shape.
pub(super) struct OpenSize {
    node: NodeKey,
    operand: usize,
    position: usize,
    size: Size,
    /// What the size may follow, if the graph does not settle it. With none, it stays.
    reading: Option<Reading>,
    /// The axis that is resized, if that moves and has this size already.
    own: Option<Factors>,
    /// Sizes that must be equal form a union-find. The root lists the members, and is settled for all.
    parent: usize,
    members: Vec<usize>,
    pub settled: Option<Factors>,
    /// Whether the result is joined with stored data of this size.
    is_held: bool,
}

enum Reading {
    /// The size of an input, or of an axis that was reduced.
    Size(Fit),
    /// A fixed multiple of the axis that is resized, which had this size.
    Multiple(TensorAxis, i64),
}

impl Tracker<'_, '_> {
    pub(super) fn root(&self, open: usize) -> usize {
        self.open[open].parent
    }

    /// Takes care of an axis whose size an operand lists, and says whether it is one.
    pub(super) fn track_stored_size(
        &mut self,
        node: NodeKey,
        operands: &Operands,
        result: TensorAxis,
    ) -> bool {
        let Some((operand, list, position)) = self.listed_at(node, operands, result) else { return false };
        let is_resize = self.rewriter.op(node) == Op::Resize;
        let own = operands[0]
            .filter(|_| operand > 0)
            .and_then(|x| Some((x, (result.1 + self.rank(x)).checked_sub(self.rank(result.0))?)));
        let (factors, size) = (own.and_then(|own| self.factors(own)).cloned(), self.size(result));
        let keeps_size = own.is_some_and(|own| self.size(own) == size);
        let number = self.rewriter.tensor(list).elements().and_then(|all| all.get(position)?.size().as_int());
        match factors {
            _ if self.is_computed(list, position) => self.mark_moving(result),
            Some(factors) if !is_resize && keeps_size => {
                if number != Some(1) && self.rewrite(node, operand, position, Extent::fixed(1)).is_some() {
                    self.rewriter.note_change(format!("axis {} keeps its size", result.1));
                }
                self.moving.insert(result, factors);
            }
            None if number.is_none() || (keeps_size && size != Size::ONE) => return false,
            None if size == Size::ONE => {}
            factors => {
                let resized = own.filter(|_| is_resize && factors.is_some());
                let reading = self.reading(operands, result, resized);
                if let Some(reading) = reading.as_ref().filter(|_| self.followed.contains(&(node, position)))
                {
                    let extent = self.follow_size(node, size, reading);
                    self.rewrite(node, operand, position, extent);
                    self.mark_moving(result);
                    return true;
                }
                let at = self.open.len();
                self.open.push(OpenSize {
                    node,
                    operand,
                    position,
                    size,
                    reading,
                    own: factors.filter(|_| keeps_size),
                    parent: at,
                    members: vec![at],
                    settled: None,
                    is_held: false,
                });
                self.pending.insert(result, at);
            }
        }
        true
    }

    fn reading(
        &self,
        operands: &Operands,
        result: TensorAxis,
        resized: Option<TensorAxis>,
    ) -> Option<Reading> {
        let size = self.size(result).as_int()?;
        let fit =
            best_fit(size as f64, DType::Int64, &self.counts(operands), Some(result.1), |formula, count| {
                let is_whole = formula.kind == Kind::Plain && count.size == size && count.fixed == 1;
                is_whole
                    && count.source != Source::Operand
                    && (resized.is_none() || count.source == Source::Input)
            });
        fit.map(Reading::Size).or_else(|| Some(Reading::Multiple(resized?, self.size(resized?).as_int()?)))
    }

    fn open_ambiguity(&self, size: Size, reading: &Reading) -> Ambiguity {
        let constant = format!("the stored size {size}");
        match reading {
            Reading::Size(fit) => {
                Ambiguity::new(constant, self.describe_fit(fit)).hindered(self.hindrance(fit))
            }
            Reading::Multiple(axis, old) => Ambiguity::new(
                constant,
                format!("n * {size} // {old}, where n is {}", self.describe_axis(*axis)),
            ),
        }
    }

    fn follow_size(&mut self, node: NodeKey, size: Size, reading: &Reading) -> Extent {
        if let Err(obstacle) = self.should_follow(node, &[self.open_ambiguity(size, reading)]) {
            self.rewriter.refuse(node, obstacle);
            return Extent::fixed(1);
        }
        match *reading {
            Reading::Size(ref fit) => self.integer(fit),
            Reading::Multiple((tensor, axis), old) => {
                let now = self.rewriter.size(tensor, axis);
                self.scaled(now, size.as_int().unwrap_or(old), old)
            }
        }
    }

    /// Whether the axis has a stored size that may yet turn out to follow a freed one.
    pub(super) fn is_resized(&self, axis: TensorAxis) -> bool {
        self.pending.get(&axis).is_some_and(|&open| self.open[open].reading.is_some())
    }

    /// The operand that lists the result's sizes, and where it has this one.
    fn listed_at(
        &self,
        node: NodeKey,
        operands: &Operands,
        (result, axis): TensorAxis,
    ) -> Option<(usize, ValueKey, usize)> {
        let operand = match self.rewriter.op(node) {
            Op::ConstantOfShape => 0,
            Op::Expand => 1,
            Op::Resize => 3,
            _ => return None,
        };
        let (list, rank) = ((*operands.get(operand)?)?, self.rank(result));
        let position = match self.rewriter.editor.list(node, "axes")? {
            Some(axes) => axes.iter().position(|&listed| from_front(listed, rank) == Some(axis))?,
            None => (axis + self.rewriter.tensor(list).small_count()?).checked_sub(rank)?,
        };
        Some((operand, list, position))
    }

    /// Notes that these axes must be of one size. Gives their factors, if they move.
    pub(super) fn join(
        &mut self,
        members: &[TensorAxis],
        is_held: bool,
        result: TensorAxis,
    ) -> Option<Factors> {
        let roots = members
            .iter()
            .filter_map(|tensor_axis| self.pending.get(tensor_axis))
            .map(|&open| self.root(open));
        let roots = roots.filter(|&root| self.open[root].settled.is_none()).unique().collect_vec();
        let moving = members.iter().find_map(|&tensor_axis| self.factors(tensor_axis)).cloned();
        let Some((&root, others)) = roots.split_first() else { return moving };
        for &other in others {
            let members = std::mem::take(&mut self.open[other].members);
            for &member in &members {
                self.open[member].parent = root;
            }
            self.open[root].members.extend(members);
            self.open[root].is_held |= self.open[other].is_held;
        }
        self.open[root].is_held |= is_held;
        // Of several resizes to one size, one that changes nothing tells whose size that is.
        let idle = self.open[root].members.iter().find_map(|&member| self.open[member].own.clone());
        let factors = moving.or(idle.filter(|_| !others.is_empty()));
        if let Some(factors) = &factors {
            self.settle(root, factors);
        } else {
            self.pending.insert(result, root);
        }
        factors
    }

    /// Lets all members of a root take the size of these factors, unless that is only known after them.
    fn settle(&mut self, root: usize, factors: &Factors) -> Option<()> {
        let members = self.open[root].members.clone();
        let nodes: HashSet<_> = members.iter().map(|&member| self.open[member].node).collect();
        let is_elsewhere = nodes.iter().any(|&node| self.rewriter.editor[node].graph != self.rewriter.graph);
        if is_elsewhere || self.comes_after(factors, &nodes) {
            return None;
        }
        let (extent, cause) = (self.extent(factors)?, self.rewriter.editor.cause);
        for member in members {
            let OpenSize { node, operand, position, size, .. } = self.open[member];
            self.rewriter.editor.cause = self.rewriter.editor[node].visit;
            self.rewrite(node, operand, position, extent.clone());
            self.rewriter.note_change(format!("the size {size} is now {}", self.to_text(factors)));
        }
        self.rewriter.editor.cause = cause;
        self.open[root].settled = Some(factors.clone());
        Some(())
    }

    /// Whether a tensor that has one of the factors may be made from one of these nodes.
    fn comes_after(&self, factors: &Factors, nodes: &HashSet<NodeKey>) -> bool {
        let editor = &self.rewriter.editor;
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

    /// The stored sizes that have a second reading, and that nothing in the graph has settled.
    fn left_open(&self) -> impl Iterator<Item = (&OpenSize, &Reading)> {
        let is_open =
            |open: &&OpenSize| self.open[open.parent].settled.is_none() && !self.open[open.parent].is_held;
        self.open.iter().filter(is_open).filter_map(|open| Some((open, open.reading.as_ref()?)))
    }

    pub(super) fn sizes_to_follow(&self) -> Vec<(NodeKey, usize)> {
        let named = self.left_open().filter(|(open, _)| self.decision(open.node) == Decision::Follow);
        named.map(|(open, _)| (open.node, open.position)).collect()
    }

    pub(super) fn report_open_sizes(&mut self) {
        let mut by_node = Vec::new();
        for (node, own) in &self.left_open().chunk_by(|(open, _)| open.node) {
            // Those that `--follow` names are gone by now, but for the end of a very long row.
            let hindrance =
                (self.decision(node) == Decision::Follow).then_some("too many such nodes stand in a row");
            let found =
                own.map(|(open, reading)| self.open_ambiguity(open.size, reading).hindered(hindrance));
            by_node.push((node, found.collect_vec()));
        }
        for (node, found) in by_node {
            self.rewriter.editor.cause = self.rewriter.editor[node].visit;
            if let Err(obstacle) = self.should_follow(node, &found) {
                self.rewriter.refuse(node, obstacle);
            }
        }
    }
}
