//! Lookups that no lane fits: those in which each sample has both data and indices of its own.

use super::{Batched, Batcher, Placement};
use crate::{
    model::{AttributeValue, Data},
    ops::{Op, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Extent, Obstacle, cannot_free},
    },
    symbolic::Size,
    tensor::{DType, Shape, Tensor, indices},
};
use itertools::Itertools;

/// GatherND takes `batch_dims` from this opset on.
const BATCH_DIMS: i64 = 12;
/// The most indices that are worked out from a formula.
const MAX_INDICES: i64 = 1 << 22;

/// One sample's part of indices that lead each sample of the original to itself.
struct SampleIndices {
    value: ValueKey,
    shape: Shape,
    /// Where the original's indices had the batch.
    axis: usize,
    outer: i64,
}

impl Batcher<'_, '_> {
    pub(super) fn index(&mut self, node: NodeKey, operands: &Operands, obstacle: Obstacle) -> Attempt {
        let [Some(data), Some(listed), ref updates @ ..] = operands[..] else { return Err(obstacle) };
        let (result, rank) = (self.result(node)?, self.rewriter.shape(data)?.len());
        let axis = from_front(self.rewriter.editor.int(node, "axis").unwrap_or(0), rank).unwrap_or(0);
        let (tensor, varying) = (self.batched.get(&data).cloned(), self.batched.get(&listed).cloned());
        match (self.rewriter.op(node), tensor, varying) {
            (Op::Gather, _, Some(listed)) if self.old_batch == 1 => {
                let tensor = self.with_batch_at(data, Placement::Front)?;
                let value = self.gather_each(&tensor, &listed, axis)?;
                self.rewriter.note_change("looks up each sample's indices in its own data, as a GatherND");
                self.record(result, value, Placement::Front, false)
            }
            (Op::Gather, Some(tensor), None) if tensor.placement.axis() == Some(axis) => {
                let own = self.own_indices(listed, &tensor, None)?;
                let front = self.moved(&tensor, Placement::Front)?;
                self.rewriter.editor.set_inputs(node, [Some(front.value), Some(own.value)]);
                self.rewriter.editor.set_attribute(node, "axis", AttributeValue::Int(axis as i64 + 1));
                self.restore_placement(result, Placement::On { axis: axis + own.axis, outer: own.outer })
            }
            (Op::GatherND, Some(tensor), None)
                if self.rewriter.editor.int(node, "batch_dims").unwrap_or(0) == 0 =>
            {
                self.require_batch_dims()?;
                let own = self.own_indices(listed, &tensor, tensor.placement.axis())?;
                let (front, each) = (
                    self.moved(&tensor, Placement::Front)?,
                    self.expand_to_batch(own.value, &own.shape, &own.shape, Placement::Front)?,
                );
                self.rewriter.editor.set_inputs(node, [Some(front.value), Some(each.value)]);
                self.rewriter.editor.set_attribute(node, "batch_dims", AttributeValue::Int(1));
                self.restore_placement(result, Placement::On { axis: own.axis, outer: own.outer })
            }
            (Op::ScatterND, _, Some(listed)) if self.old_batch == 1 => {
                let [Some(updates)] = *updates else { return Err(obstacle) };
                let (data, updates) = (
                    self.with_batch_at(data, Placement::Front)?,
                    self.with_batch_at(updates, Placement::Front)?,
                );
                let coordinates = self.with_sample_numbers(&listed)?;
                self.rewriter.editor.set_inputs(node, [data.value, coordinates, updates.value].map(Some));
                self.rewriter.note_change("its coordinates start with the number of the sample");
                self.record(result, result, Placement::Front, false)
            }
            (Op::ScatterND, Some(tensor), None) => {
                let [Some(updates)] = *updates else { return Err(obstacle) };
                let own = self.own_indices(listed, &tensor, tensor.placement.axis())?;
                let updates =
                    self.with_batch_at(updates, Placement::On { axis: own.axis, outer: own.outer })?;
                let (data, updates) = (self.with_batch_last(&tensor)?, self.with_batch_last(&updates)?);
                self.rewriter.editor.set_inputs(node, [data.value, own.value, updates.value].map(Some));
                let back =
                    self.moved_as(&Batched { value: result, ..data }, &tensor.shape, tensor.placement)?;
                self.record(result, back.value, tensor.placement, false)
            }
            _ => Err(obstacle),
        }
    }

    /// Coordinates with the batch in front, each of which starts with the number of its sample.
    fn with_sample_numbers(&mut self, listed: &Batched) -> Attempt<ValueKey> {
        let listed = self.moved(listed, Placement::Front)?;
        let (batch, [zero, one]) =
            (self.rewriter.list(std::slice::from_ref(&self.batch)), [0, 1].map(|x| self.rewriter.scalar(x)));
        let limit = self.rewriter.add(Op::Gather, &[batch, zero]);
        let (numbers, shape) = (self.rewriter.add(Op::Range, &[zero, limit, one]), Shape::new());
        let numbers = Batched { value: numbers, placement: Placement::Front, shape, is_squeezed_away: false };
        let numbers = self.moved_as(&numbers, &vec![Size::ONE; listed.shape.len()], Placement::Front)?;
        let mut sizes = self.extents(&listed);
        if let Some(last) = sizes.last_mut() {
            *last = Extent::fixed(1);
        }
        let sizes = self.rewriter.list(&sizes);
        let numbers = self.rewriter.add(Op::Expand, &[numbers.value, sizes]);
        Ok(self.rewriter.add_with(Op::Concat, &[numbers, listed.value], "axis", -1))
    }

    /// Moves the batch to a further axis, after those of a sample.
    fn with_batch_last(&mut self, tensor: &Batched) -> Attempt<Batched> {
        let shape = tensor.shape.iter().copied().chain([Size::ONE]).collect_vec();
        self.moved_as(tensor, &shape, Placement::on(tensor.shape.len()))
    }

    /// Moves the batch from the front of a result back to where the original has it.
    fn restore_placement(&mut self, result: ValueKey, placement: Placement) -> Attempt {
        let shape = self.sample_shape(result, placement)?;
        let back = self.moved(
            &Batched { value: result, placement: Placement::Front, shape, is_squeezed_away: false },
            placement,
        )?;
        self.record(result, back.value, placement, false)
    }

    fn require_batch_dims(&self) -> Attempt {
        if self.rewriter.opset() < BATCH_DIMS {
            return Err(cannot_free(format!(
                "needs a GatherND with `batch_dims`, which came with opset {BATCH_DIMS}"
            )));
        }
        Ok(())
    }

    /// A Gather on `axis` of data that has the batch in front, as its result has.
    fn gather_each(&mut self, data: &Batched, listed: &Batched, axis: usize) -> Attempt<ValueKey> {
        self.require_batch_dims()?;
        let (rank, listed_rank) = (data.shape.len(), listed.shape.len());
        let coordinates = listed.shape.iter().copied().chain([Size::ONE]).collect_vec();
        let coordinates = self.moved_as(listed, &coordinates, Placement::Front)?.value;
        let coordinates = self.rewriter.add_with(Op::Cast, &[coordinates], "to", DType::Int64 as i64);
        let data =
            self.transposed(data.value, [0, axis + 1].into_iter().chain(1..=axis).chain(axis + 2..=rank));
        let found = self.rewriter.add_with(Op::GatherND, &[data, coordinates], "batch_dims", 1);
        let (before, after) =
            (listed_rank + 1..=listed_rank + axis, listed_rank + axis + 1..listed_rank + rank);
        Ok(self.transposed(found, [0].into_iter().chain(before).chain(1..=listed_rank).chain(after)))
    }

    /// Checks that stored indices lead each sample to itself, and gives those of one sample.
    /// `column` is the coordinate that picks the sample, if the last axis lists coordinates.
    fn own_indices(
        &mut self,
        listed: ValueKey,
        data: &Batched,
        column: Option<usize>,
    ) -> Attempt<SampleIndices> {
        let name = self.rewriter.name(listed);
        let unknown = || cannot_free(format!("picks samples by {name}, whose elements are not known"));
        let (shape, mut all) = self.all_indices(listed).ok_or_else(unknown)?;
        let size = data.placement.axis().and_then(|axis| data.shape[axis].as_int()).ok_or_else(unknown)?;
        let (inner, depth) =
            (size / data.placement.outer(), column.map_or(Some(1), |_| shape.last().copied()).unwrap_or(0));
        if column.unwrap_or(0) >= depth || inner == 0 || all.is_empty() {
            return Err(self.mixed_samples());
        }
        // Each index on the batch axis is split into its sample, and the index within that.
        let mut samples = Vec::new();
        for index in all.iter_mut().skip(column.unwrap_or(0)).step_by(depth) {
            let whole = index.rem_euclid(size.saturating_mul(self.old_batch));
            samples.push(whole / inner % self.old_batch);
            *index = whole / inner / self.old_batch * inner + whole % inner;
        }
        let (run, count) =
            (samples.iter().take_while(|&&sample| sample == 0).count(), self.old_batch as usize);
        let is_in_turn =
            run > 0 && samples.iter().enumerate().all(|(at, &sample)| (at / run % count) as i64 == sample);
        let runs = samples.len() / count / run.max(1);
        let axes =
            shape[..shape.len() - usize::from(column.is_some())].iter().copied().map(Size::of).collect_vec();
        let flat = Placement::On { axis: 0, outer: runs as i64 };
        let placement = flat.regrouped(&[Size::of(samples.len())], &axes, self.old_batch).first().copied();
        let placement = placement.filter(|_| {
            is_in_turn && runs * run * count == samples.len() && self.are_alike(&all, runs) == Some(true)
        });
        let Some(placement @ Placement::On { axis, outer }) = placement else {
            return Err(self.mixed_samples());
        };
        let first = all.chunks(run * depth).step_by(count).flatten().copied().collect_vec();
        let shape = self.sample_shape(listed, placement)?;
        let data = Data::ints(&first).with_dims(&shape.iter().filter_map(|size| size.as_int()).collect_vec());
        let tensor = Tensor::new(shape.clone()).of(DType::Int64);
        let value = self.rewriter.editor.store(self.rewriter.graph, data.ok_or_else(unknown)?, tensor);
        self.rewriter
            .note_change(format!("{name} leads each sample to itself, and now has the indices of one"));
        Ok(SampleIndices { value, shape, axis, outer })
    }

    /// The shape and the elements of indices that do not depend on the data.
    fn all_indices(&self, listed: ValueKey) -> Option<(Vec<usize>, Vec<i64>)> {
        let tensor = self.rewriter.tensor(listed);
        let count = tensor.count().as_int().filter(|&count| count <= MAX_INDICES)?;
        let shape: Vec<usize> = tensor
            .shape
            .as_ref()?
            .iter()
            .map(|size| size.as_int()?.try_into().ok())
            .collect::<Option<_>>()?;
        let by_formula = || {
            tensor.as_ramp().and_then(|ramp| indices(&shape).map(|index| ramp.at(&index).as_int()).collect())
        };
        let stored = || {
            let bytes = self.bytes(listed)?;
            Some(match tensor.dtype? {
                DType::Int64 => bytes.as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect(),
                _ => bytes.as_chunks().0.iter().map(|&bytes| i32::from_le_bytes(bytes).into()).collect(),
            })
        };
        let all: Vec<i64> = self
            .rewriter
            .editor
            .numbers(listed)
            .or_else(by_formula)
            .or_else(stored)
            .or_else(|| self.coordinates(listed))?;
        (all.len() as i64 == count).then_some((shape, all))
    }

    /// Indices that a node joins from one column for each coordinate.
    fn coordinates(&self, listed: ValueKey) -> Option<Vec<i64>> {
        let (editor, rank) = (&self.rewriter.editor, self.rewriter.tensor(listed).rank()?);
        let node = editor.producer(listed).filter(|&node| self.rewriter.op(node) == Op::Concat)?;
        if from_front(editor.int(node, "axis")?, rank)? + 1 != rank {
            return None;
        }
        let column = |operand: Option<ValueKey>| {
            let is_column = self.rewriter.tensor(operand?).shape.as_ref()?.last() == Some(&Size::ONE);
            let is_joined = editor.producer(operand?).is_some_and(|x| self.rewriter.op(x) == Op::Concat);
            if !is_column || is_joined {
                return None;
            }
            Some(self.all_indices(operand?)?.1)
        };
        let columns: Vec<_> = editor.inputs(node).into_iter().map(column).collect::<Option<_>>()?;
        (0..columns.first()?.len())
            .flat_map(|at| columns.iter().map(move |column| column.get(at).copied()))
            .collect()
    }
}
