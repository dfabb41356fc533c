//! Brings a tensor's samples to another placement, and gives a batch to a tensor that has none.

use super::{Batched, Batcher, Placement};
use crate::{
    model::AttributeValue,
    ops::Op,
    rewrite::{
        editor::{NodeKey, ValueKey},
        free::rewriter::{Attempt, Extent, cannot_free},
    },
    symbolic::Size,
    tensor::Type,
};
use itertools::Itertools;

/// Reshape takes `allowzero` from this opset on.
const LITERAL_ZEROS: i64 = 14;
/// The first opset with Expand.
const EXPANDS: i64 = 8;

/// A part of a tensor's axes, while the batch is moved between two of them.
#[derive(Clone, PartialEq)]
enum Piece {
    /// The batch, where it is.
    From,
    /// The batch, where it goes.
    To,
    Size(Extent),
}

impl Batcher<'_, '_> {
    /// The sizes of one sample.
    pub(super) fn extents(&mut self, tensor: &Batched) -> Vec<Extent> {
        let extent = |(axis, size): (usize, &Size)| match (size.as_int(), tensor.placement.axis()) {
            (Some(number), _) => Extent::fixed(number),
            (_, None) => self.rewriter.size(tensor.value, axis + 1),
            (_, Some(own)) if own != axis => self.rewriter.size(tensor.value, axis),
            _ => {
                let whole = self.rewriter.size(tensor.value, axis);
                self.rewriter.divided(whole, &self.batch)
            }
        };
        tensor.shape.iter().enumerate().map(extent).collect()
    }

    /// The sizes of a batch of such samples.
    pub(super) fn batch_shape(&self, mut extents: Vec<Extent>, placement: Placement) -> Vec<Extent> {
        match placement.axis() {
            Some(axis) => extents[axis] = extents[axis].clone().times(&self.batch),
            None => extents.insert(0, self.batch.clone()),
        }
        extents
    }

    pub(super) fn moved(&mut self, tensor: &Batched, placement: Placement) -> Attempt<Batched> {
        self.moved_as(tensor, &tensor.shape, placement)
    }

    /// Moves the batch, and gives a sample `shape`, which is its own with more or fewer axes of size 1.
    pub(super) fn moved_as(
        &mut self,
        tensor: &Batched,
        shape: &[Size],
        placement: Placement,
    ) -> Attempt<Batched> {
        let is_same_shape = tensor.shape[..] == *shape;
        let done = |value| Ok(Batched { value, placement, shape: shape.into(), ..*tensor });
        if is_same_shape && tensor.placement == placement {
            return done(tensor.value);
        }
        self.require_tensor(tensor.value)?;
        let (from, to) = (tensor.placement.position(&tensor.shape), placement.position(shape));
        let units = tensor.placement.unit_axis(&tensor.shape).zip(placement.unit_axis(shape));
        if let Some((a, b)) = units.filter(|_| is_same_shape) {
            let mut order = (0..shape.len()).collect_vec();
            order.swap(a, b);
            return done(self.transposed(tensor.value, order));
        }
        if from != to && from.0 == to.0 && from.1.min(to.1) > 1 {
            let between = self.moved(tensor, Placement::Front)?;
            return self.moved_as(&between, shape, placement);
        }
        let own = self.extents(tensor);
        let sizes = own.iter().filter(|size| size.as_int() != Some(1)).cloned().collect_vec();
        let mut rest = sizes.iter().cloned();
        let wanted =
            shape.iter().map(|&size| if size == Size::ONE { Some(Extent::fixed(1)) } else { rest.next() });
        let wanted: Option<Vec<_>> = wanted.collect();
        let wanted = wanted
            .filter(|wanted| rest.len() == 0 && placement.axis().is_none_or(|axis| axis < wanted.len()));
        let wanted = self
            .batch_shape(wanted.ok_or_else(|| cannot_free("has operands of unexpected shapes"))?, placement);
        let now = self.batch_shape(own, tensor.placement);
        if from == to {
            return done(self.reshaped(tensor.value, &now, &wanted)?);
        }
        let pieces = self.pieces(sizes, from, to);
        let without =
            |left_out: Piece| pieces.iter().enumerate().filter(move |(_, piece)| **piece != left_out);
        let size = |(_, piece): (usize, &Piece)| {
            if let Piece::Size(size) = piece { size.clone() } else { self.batch.clone() }
        };
        let [before, after] =
            [Piece::To, Piece::From].map(|left_out| without(left_out).map(size).collect_vec());
        let source = |(at, piece): (usize, &Piece)| {
            without(Piece::To)
                .position(|(own, other)| own == at || (*piece == Piece::To && *other == Piece::From))
        };
        let order = without(Piece::From).filter_map(source).collect_vec();
        let split = self.reshaped(tensor.value, &now, &before)?;
        let turned = self.transposed(split, order);
        done(self.reshaped(turned, &after, &wanted)?)
    }

    /// Cuts a sample's sizes where the batch is and where it goes, so that one Transpose can move it.
    fn pieces(&mut self, sizes: Vec<Extent>, from: (usize, i64), to: (usize, i64)) -> Vec<Piece> {
        let (mut pieces, ends) = (Vec::new(), [(from, Piece::From), (to, Piece::To)]);
        for (at, mut size) in sizes.into_iter().map(Some).chain([None]).enumerate() {
            for ((_, outer), end) in
                ends.iter().filter(|(end, _)| end.0 == at).sorted_by_key(|(end, _)| end.1)
            {
                if *outer > 1 {
                    pieces.push(Piece::Size(Extent::fixed(*outer)));
                    size = size.map(|size| self.rewriter.divided(size, &Extent::fixed(*outer)));
                }
                pieces.push(end.clone());
            }
            pieces.extend(size.map(Piece::Size));
        }
        pieces
    }

    /// Expands a value of the shape `own` to the batch. A sample gets `shape`, which may have more axes of size 1.
    pub(super) fn expand_to_batch(
        &mut self,
        value: ValueKey,
        own: &[Size],
        shape: &[Size],
        placement: Placement,
    ) -> Attempt<Batched> {
        self.require_tensor(value)?;
        if self.rewriter.opset() < EXPANDS {
            return Err(cannot_free(format!("needs an Expand, which came with opset {EXPANDS}")));
        }
        let is_direct =
            shape.ends_with(own) && (placement == Placement::Front || placement.unit_axis(shape).is_some());
        let (first_shape, first_place) = if is_direct { (shape, placement) } else { (own, Placement::Front) };
        let target = self.batch_shape(vec![Extent::fixed(1); first_shape.len()], first_place);
        let target = self.rewriter.list(&target);
        let value = self.rewriter.add(Op::Expand, &[value, target]);
        self.moved_as(
            &Batched { value, placement: first_place, shape: first_shape.into(), is_squeezed_away: false },
            shape,
            placement,
        )
    }

    /// A value of the original for all samples, whether or not it depends on them.
    pub(super) fn with_batch_at(&mut self, old: ValueKey, placement: Placement) -> Attempt<Batched> {
        match self.batched.get(&old).cloned() {
            Some(tensor) if self.old_batch > 1 && tensor.placement != placement => Err(self.mixed_samples()),
            Some(tensor) => self.moved(&tensor, placement),
            None => {
                let (one, shape) = (self.first_sample(old, placement)?, self.sample_shape(old, placement)?);
                self.expand_to_batch(one, &shape, &shape, placement)
            }
        }
    }

    pub(super) fn transposed(&mut self, value: ValueKey, order: impl IntoIterator<Item = usize>) -> ValueKey {
        let (order, output) =
            (order.into_iter().map(|axis| axis as i64), self.rewriter.add(Op::Transpose, &[value]));
        self.rewriter.editor.with(output, "perm", AttributeValue::Ints(order.collect()))
    }

    pub(super) fn reshaped(
        &mut self,
        value: ValueKey,
        now: &[Extent],
        wanted: &[Extent],
    ) -> Attempt<ValueKey> {
        if now == wanted {
            return Ok(value);
        }
        let output = self.rewriter.add(Op::Reshape, &[value]);
        if let Some(node) = self.rewriter.editor.producer(output) {
            self.set_target(node, wanted.to_vec(), true)?;
        }
        Ok(output)
    }

    /// Gives a Reshape its target. If `is_literal`, a size of 0 must not be taken for "as before".
    pub(super) fn set_target(&mut self, node: NodeKey, mut target: Vec<Extent>, is_literal: bool) -> Attempt {
        let open =
            target.iter().positions(|size| size.as_int().is_none_or(|number| number < 1)).collect_vec();
        if let [at] = open[..]
            && target[at].as_int() != Some(0)
        {
            target[at] = Extent::fixed(-1);
        }
        let has = |number| target.iter().any(|size| size.as_int() == Some(number));
        if self.rewriter.opset() >= LITERAL_ZEROS && is_literal && !has(-1) {
            self.rewriter.editor.set_attribute(node, "allowzero", AttributeValue::Int(1));
        } else if has(0) {
            return Err(cannot_free("reshapes an empty tensor"));
        }
        let target = self.rewriter.list(&target);
        self.rewriter.editor.set_input(node, 1, target);
        Ok(())
    }

    fn require_tensor(&self, value: ValueKey) -> Attempt {
        match *self.rewriter.editor[value].ty {
            Type::Unknown | Type::Tensor(_) => Ok(()),
            _ => Err(cannot_free(format!(
                "needs the batch elsewhere in {}, which is no tensor",
                self.rewriter.name(value)
            ))),
        }
    }
}
