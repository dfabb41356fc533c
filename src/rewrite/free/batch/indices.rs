//! Lookups that no lane fits: those in which each sample has both data and indices of its own.

use super::{Batched, Mapper, Place};
use crate::{
    model::{AttributeValue, Data},
    ops::{
        Op,
        batching::{Batching, Indexing, from_front},
    },
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::{Attempt, Extent, unclear},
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
struct Own {
    value: ValueKey,
    shape: Shape,
    /// Where the original's indices had the batch.
    axis: usize,
    outer: i64,
}

impl Mapper<'_, '_> {
    pub(super) fn index(&mut self, node: NodeKey, operands: &Operands, how: Indexing) -> Attempt {
        let obstacle = match self.best_lane(node, operands) {
            Ok(choice) => return self.pass(node, operands, &choice),
            Err(obstacle) => obstacle,
        };
        let [Some(data), Some(listed), ref updates @ ..] = operands[..] else { return Err(obstacle) };
        let (result, rank) = (self.result(node)?, self.work.shape(data)?.len());
        let axis = from_front(self.work.editor.int(node, "axis").unwrap_or(0), rank).unwrap_or(0);
        let (tensor, varying) = (self.batched.get(&data).cloned(), self.batched.get(&listed).cloned());
        match (how, tensor, varying) {
            (Indexing::Axis, _, Some(listed)) if self.count == 1 => {
                let tensor = self.brought(data, Place::Front)?;
                let value = self.gather_each(&tensor, &listed, axis)?;
                self.work.tell("looks up each sample's indices in its own data, as a GatherND");
                self.record(result, value, Place::Front, false)
            }
            (Indexing::Axis, Some(tensor), None) if tensor.place.axis() == Some(axis) => {
                let own = self.own_indices(listed, &tensor, None)?;
                let front = self.moved(&tensor, Place::Front)?;
                self.work.editor.set_inputs(node, [Some(front.value), Some(own.value)]);
                self.work.editor.set_attribute(node, "axis", AttributeValue::Int(axis as i64 + 1));
                self.give(result, Place::On { axis: axis + own.axis, outer: own.outer })
            }
            (Indexing::Read, Some(tensor), None)
                if self.work.editor.int(node, "batch_dims").unwrap_or(0) == 0 =>
            {
                self.needs_batch_dims()?;
                let own = self.own_indices(listed, &tensor, tensor.place.axis())?;
                let (front, each) = (
                    self.moved(&tensor, Place::Front)?,
                    self.spread(own.value, &own.shape, &own.shape, Place::Front)?,
                );
                self.work.editor.set_inputs(node, [Some(front.value), Some(each.value)]);
                self.work.editor.set_attribute(node, "batch_dims", AttributeValue::Int(1));
                self.give(result, Place::On { axis: own.axis, outer: own.outer })
            }
            (Indexing::Write, _, Some(listed)) if self.count == 1 => {
                let [Some(updates)] = *updates else { return Err(obstacle) };
                let (data, updates) =
                    (self.brought(data, Place::Front)?, self.brought(updates, Place::Front)?);
                let coordinates = self.with_sample(&listed)?;
                self.work.editor.set_inputs(node, [data.value, coordinates, updates.value].map(Some));
                self.work.tell("its coordinates start with the number of the sample");
                self.record(result, result, Place::Front, false)
            }
            (Indexing::Write, Some(tensor), None) => {
                let [Some(updates)] = *updates else { return Err(obstacle) };
                let own = self.own_indices(listed, &tensor, tensor.place.axis())?;
                let updates = self.brought(updates, Place::On { axis: own.axis, outer: own.outer })?;
                let (data, updates) = (self.behind(&tensor)?, self.behind(&updates)?);
                self.work.editor.set_inputs(node, [data.value, own.value, updates.value].map(Some));
                let back = self.moved_as(&Batched { value: result, ..data }, &tensor.shape, tensor.place)?;
                self.record(result, back.value, tensor.place, false)
            }
            _ => Err(obstacle),
        }
    }

    /// Coordinates with the batch in front, each of which starts with the number of its sample.
    fn with_sample(&mut self, listed: &Batched) -> Attempt<ValueKey> {
        let listed = self.moved(listed, Place::Front)?;
        let (batch, [zero, one]) =
            (self.work.list(std::slice::from_ref(&self.batch)), [0, 1].map(|x| self.work.scalar(x)));
        let limit = self.work.add(Op::Gather, &[batch, zero]);
        let (numbers, shape) = (self.work.add(Op::Range, &[zero, limit, one]), Shape::new());
        let numbers = Batched { value: numbers, place: Place::Front, shape, is_dropped: false };
        let numbers = self.moved_as(&numbers, &vec![Size::ONE; listed.shape.len()], Place::Front)?;
        let mut sizes = self.extents(&listed);
        sizes.last_mut().into_iter().for_each(|last| *last = Extent::fixed(1));
        let sizes = self.work.list(&sizes);
        let numbers = self.work.add(Op::Expand, &[numbers.value, sizes]);
        Ok(self.work.add_with(Op::Concat, &[numbers, listed.value], "axis", -1))
    }

    /// With the batch on a further axis, after those of a sample.
    fn behind(&mut self, tensor: &Batched) -> Attempt<Batched> {
        let shape = tensor.shape.iter().copied().chain([Size::ONE]).collect_vec();
        self.moved_as(tensor, &shape, Place::on(tensor.shape.len()))
    }

    /// The node now makes its result with the batch in front, and the original has it at `place`.
    fn give(&mut self, result: ValueKey, place: Place) -> Attempt {
        let shape = self.sample_shape(result, place)?;
        let back =
            self.moved(&Batched { value: result, place: Place::Front, shape, is_dropped: false }, place)?;
        self.record(result, back.value, place, false)
    }

    fn needs_batch_dims(&self) -> Attempt {
        let why =
            || unclear(format!("needs a GatherND with `batch_dims`, which came with opset {BATCH_DIMS}"));
        (self.work.opset() >= BATCH_DIMS).then_some(()).ok_or_else(why)
    }

    /// A Gather on `axis` of data that has the batch in front, as its result has.
    fn gather_each(&mut self, data: &Batched, listed: &Batched, axis: usize) -> Attempt<ValueKey> {
        self.needs_batch_dims()?;
        let (rank, listed_rank) = (data.shape.len(), listed.shape.len());
        let coordinates = listed.shape.iter().copied().chain([Size::ONE]).collect_vec();
        let coordinates = self.moved_as(listed, &coordinates, Place::Front)?.value;
        let coordinates = self.work.add_with(Op::Cast, &[coordinates], "to", DType::Int64 as i64);
        let data =
            self.transposed(data.value, [0, axis + 1].into_iter().chain(1..=axis).chain(axis + 2..=rank));
        let found = self.work.add_with(Op::GatherND, &[data, coordinates], "batch_dims", 1);
        let (before, after) =
            (listed_rank + 1..=listed_rank + axis, listed_rank + axis + 1..listed_rank + rank);
        Ok(self.transposed(found, [0].into_iter().chain(before).chain(1..=listed_rank).chain(after)))
    }

    /// `column` is the coordinate that picks the sample, if the last axis lists coordinates.
    fn own_indices(&mut self, listed: ValueKey, data: &Batched, column: Option<usize>) -> Attempt<Own> {
        let name = self.work.name(listed);
        let unknown = || unclear(format!("picks samples by {name}, whose elements are not known"));
        let (shape, mut all) = self.all_indices(listed).ok_or_else(unknown)?;
        let size = data.place.axis().and_then(|axis| data.shape[axis].as_int()).ok_or_else(unknown)?;
        let (inner, depth) =
            (size / data.place.outer(), column.map_or(Some(1), |_| shape.last().copied()).unwrap_or(0));
        if column.unwrap_or(0) >= depth || inner == 0 || all.is_empty() {
            return Err(self.mixes());
        }
        // Each index on the batch axis is split into its sample, and the index within that.
        let mut samples = Vec::new();
        for index in all.iter_mut().skip(column.unwrap_or(0)).step_by(depth) {
            let whole = index.rem_euclid(size.saturating_mul(self.count));
            samples.push(whole / inner % self.count);
            *index = whole / inner / self.count * inner + whole % inner;
        }
        let (run, count) = (samples.iter().take_while(|&&sample| sample == 0).count(), self.count as usize);
        let is_in_turn =
            run > 0 && samples.iter().enumerate().all(|(at, &sample)| (at / run % count) as i64 == sample);
        let runs = samples.len() / count / run.max(1);
        let axes =
            shape[..shape.len() - usize::from(column.is_some())].iter().copied().map(Size::of).collect_vec();
        let flat = Place::On { axis: 0, outer: runs as i64 };
        let place = flat.regrouped(&[Size::of(samples.len())], &axes, self.count).first().copied();
        let place = place.filter(|_| {
            is_in_turn && runs * run * count == samples.len() && self.are_alike(&all, runs) == Some(true)
        });
        let Some(place @ Place::On { axis, outer }) = place else { return Err(self.mixes()) };
        let first = all.chunks(run * depth).step_by(count).flatten().copied().collect_vec();
        let shape = self.sample_shape(listed, place)?;
        let data = Data::ints(&first).with_dims(&shape.iter().filter_map(|size| size.as_int()).collect_vec());
        let tensor = Tensor::new(shape.clone()).of(DType::Int64);
        let value = self.work.editor.store(self.work.graph, data.ok_or_else(unknown)?, tensor);
        self.work.tell(format!("{name} leads each sample to itself, and now has the indices of one"));
        Ok(Own { value, shape, axis, outer })
    }

    fn all_indices(&self, listed: ValueKey) -> Option<(Vec<usize>, Vec<i64>)> {
        let tensor = self.work.tensor(listed);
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
            .work
            .editor
            .numbers(listed)
            .or_else(by_formula)
            .or_else(stored)
            .or_else(|| self.coordinates(listed))?;
        (all.len() as i64 == count).then_some((shape, all))
    }

    /// Indices that a node joins from one column for each coordinate.
    fn coordinates(&self, listed: ValueKey) -> Option<Vec<i64>> {
        let (editor, rank) = (&self.work.editor, self.work.tensor(listed).rank()?);
        let node = editor
            .producer(listed)
            .filter(|&node| matches!(self.work.rule(node), Some(Batching::Joins(_))))?;
        (from_front(editor.int(node, "axis")?, rank)? + 1 == rank).then_some(())?;
        let column = |operand: Option<ValueKey>| {
            let is_column = self.work.tensor(operand?).shape.as_ref()?.last() == Some(&Size::ONE);
            let is_joined = editor
                .producer(operand?)
                .is_some_and(|x| matches!(self.work.rule(x), Some(Batching::Joins(_))));
            (is_column && !is_joined).then_some(())?;
            Some(self.all_indices(operand?)?.1)
        };
        let columns: Vec<_> = editor.inputs(node).into_iter().map(column).collect::<Option<_>>()?;
        (0..columns.first()?.len())
            .flat_map(|at| columns.iter().map(move |column| column.get(at).copied()))
            .collect()
    }
}
