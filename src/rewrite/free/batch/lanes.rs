//! Lets the batch pass a node on the lane that needs the fewest changes.

use super::{Batched, Batcher, Placement};
use crate::{
    diagnostic::Code,
    ops::batching::{BatchAxis, Lane, OperandLane},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::rewriter::{Attempt, Obstacle, cannot_free},
    },
    symbolic::Size,
    tensor::Shape,
};
use itertools::Itertools;

// What a change costs, about in proportion to the nodes and the copies that it takes.
const EDIT: usize = 1;
const MERGE: usize = 3;
const RESHAPE: usize = 4;
const EXPAND: usize = 6;
const TRANSPOSE: usize = 12;

pub(super) struct Choice {
    lane: Lane,
    /// The factor of the lane's axis that comes before the batch.
    outer: i64,
    pub cost: usize,
}

/// What has to be done to an operand.
enum Step {
    Nothing,
    /// The batch is moved, and a sample gets this shape.
    Move(Shape),
    /// The operand is the same for all samples, and is expanded to the batch.
    Expand,
}

impl Batcher<'_, '_> {
    pub(super) fn best_lane(&self, node: NodeKey, operands: &Operands) -> Attempt<Choice> {
        let lanes = self.rewriter.lanes(node, |operand| self.batched.contains_key(&operand));
        let Some(lanes) = lanes else {
            for &operand in operands.iter().flatten() {
                self.rewriter.shape(operand)?;
            }
            let obstacle = self.varying_shape_operand(node, operands);
            return Err(obstacle.unwrap_or_else(|| cannot_free("has no rule for a batch in this form")));
        };
        let numbered = operands.iter().enumerate().filter_map(|(at, operand)| Some((at, (*operand)?)));
        let varying = numbered.filter(|(_, operand)| self.batched.contains_key(operand)).collect_vec();
        let last_result = self.rewriter.editor[node].outputs.iter().rposition(Option::is_some);
        let gives_results = |lane: &Lane| last_result < Some(lane.gives.len());
        let fits =
            |lane: &Lane| gives_results(lane) && varying.iter().all(|&(at, _)| lane.take(at).is_some());
        let choices =
            lanes.iter().filter(|lane| fits(lane)).filter_map(|lane| self.priced(lane.clone(), operands));
        if let Some(choice) = choices.min_by_key(|choice| choice.cost) {
            return Ok(choice);
        }

        let untaken = varying.iter().find(|&&(at, _)| lanes.iter().all(|lane| lane.take(at).is_none()));
        Err(if let Some(obstacle) = self.varying_shape_operand(node, operands) {
            obstacle
        } else if lanes.is_empty() {
            self.mixed_samples()
        } else if let Some(&(_, operand)) = untaken {
            cannot_free(format!(
                "has no rule for a {} that differs between samples",
                self.rewriter.name(operand)
            ))
        } else if !lanes.iter().any(gives_results) {
            cannot_free("has no rule for a batch of its further results")
        } else if self.old_batch > 1 {
            self.mixed_samples()
        } else if lanes.iter().any(fits) {
            cannot_free("has operands whose sizes on the batch axis differ")
        } else {
            cannot_free("has no rule for this many operands that differ between samples")
        })
    }

    pub(super) fn mixed_samples(&self) -> Obstacle {
        Obstacle(
            Code::MixedSamples,
            "works across the batch axis, so a sample's result depends on the others".into(),
        )
    }

    /// The fault of an operand that decides a shape and differs between samples.
    pub(super) fn varying_shape_operand(&self, node: NodeKey, operands: &Operands) -> Option<Obstacle> {
        let deciding = operands
            .iter()
            .enumerate()
            .filter(|(at, _)| self.rewriter.editor[node].operator.decides_shape(*at));
        let operand = deciding
            .filter_map(|(_, operand)| *operand)
            .find(|operand| self.batched.contains_key(operand))?;
        let why =
            format!("takes its shape from {}, which differs between samples", self.rewriter.name(operand));
        Some(Obstacle(Code::MixedSamples, why))
    }

    /// What it costs to take a lane. `None` if the operands cannot be brought onto it.
    fn priced(&self, lane: Lane, operands: &Operands) -> Option<Choice> {
        let takes = || lane.takes.iter().filter_map(|&(at, take)| Some(((*operands.get(at)?)?, take)));
        let batched =
            || takes().filter_map(|(operand, take)| Some((operand, take, self.batched.get(&operand)?)));
        let in_place = batched().find(|(_, take, x)| {
            x.placement.axis().map(|axis| BatchAxis::Axis(axis + take.added.0)) == Some(take.at)
        });
        let outer = in_place.map_or(1, |(.., tensor)| tensor.placement.outer());
        let (leader, leading, _) = batched().next()?;
        let size = self.size_at(leader, leading)?;
        let mut cost = lane.edits.len() * EDIT + lane.padded.as_ref().map_or(0, |_| TRANSPOSE);
        for (operand, take) in takes() {
            let (step, own) = (self.step(operand, take, outer)?, self.size_at(operand, take)?);
            let is_idle = !self.batched.contains_key(&operand) && matches!(step, Step::Nothing);
            if !is_idle && (own != size || (operand != leader && !own.is_known())) {
                return None;
            }
            cost += match (step, self.batched.get(&operand)) {
                (Step::Nothing, _) => 0,
                (Step::Move(_), _) if self.old_batch > 1 => return None,
                (Step::Move(shape), Some(x))
                    if x.placement.position(&x.shape) == Placement::at(take.at, outer).position(&shape) =>
                {
                    RESHAPE
                }
                (Step::Move(_), _) => TRANSPOSE,
                (Step::Expand, _) => EXPAND,
            };
        }
        // A further axis is a burden to the nodes that follow, and a newly merged one is a greater.
        cost += usize::from(in_place.is_none() && size != Size::ONE) * MERGE;
        cost += usize::from(
            cost > 0 && leading.at == BatchAxis::New && self.batched[&leader].placement != Placement::Front,
        ) * EDIT;
        // An original for several samples shows nothing of what the node does along an axis that it lacks.
        if self.old_batch > 1 && (lane.padded.is_some() || lane.gives.contains(&BatchAxis::New)) {
            return None;
        }
        Some(Choice { lane, outer, cost })
    }

    /// The size that the original's operand has on the lane's axis.
    fn size_at(&self, operand: ValueKey, take: OperandLane) -> Option<Size> {
        let shape = take.padded(&self.rewriter.shape(operand).ok()?);
        if let BatchAxis::Axis(axis) = take.at { shape.get(axis).copied() } else { Some(Size::ONE) }
    }

    fn step(&self, operand: ValueKey, take: OperandLane, outer: i64) -> Option<Step> {
        let Some(tensor) = self.batched.get(&operand) else {
            let is_idle = take.broadcasts && self.size_at(operand, take)? == Size::ONE;
            return Some(if is_idle { Step::Nothing } else { Step::Expand });
        };
        let is_there = match take.at {
            BatchAxis::Axis(axis) if take.broadcasts => axis
                .checked_sub(take.added.0)
                .is_some_and(|axis| tensor.placement == Placement::On { axis, outer }),
            at => take.added == (0, 0) && tensor.placement == Placement::at(at, outer),
        };
        Some(if is_there { Step::Nothing } else { Step::Move(take.padded(&tensor.shape)) })
    }

    /// Brings the operands onto the lane, makes its edits, and notes where the results have the batch.
    pub(super) fn take_lane(&mut self, node: NodeKey, operands: &Operands, choice: &Choice) -> Attempt {
        let &Choice { ref lane, outer, .. } = choice;
        let batched = || operands.iter().flatten().filter_map(|operand| self.batched.get(operand));
        let is_squeezed_away = batched().all(|tensor| tensor.is_squeezed_away);
        let was_alone = batched().any(|tensor| tensor.placement.unit_axis(&tensor.shape).is_some());
        let is_all_alone = batched().all(|tensor| tensor.placement.unit_axis(&tensor.shape).is_some());
        let rank = batched().map(|tensor| tensor.shape.len()).max().unwrap_or(0);
        for &(at, take) in &lane.takes {
            let Some(operand) = operands.get(at).copied().flatten() else { continue };
            let value = self.prepare_operand(operand, take, outer)?;
            self.rewriter.editor.set_input(node, at, value);
        }
        for edit in &lane.edits {
            self.rewriter.edit(node, operands, edit)?;
        }
        for (output, &at) in self.rewriter.editor[node].outputs.clone().into_iter().zip(&lane.gives) {
            let Some(output) = output else { continue };
            let (mut value, mut placement, shape) =
                (output, Placement::at(at, outer), self.rewriter.shape(output)?);
            let loses_axis =
                shape.len() < rank && self.old_batch == 1 && placement.unit_axis(&shape).is_none();
            // The original has no batch on an inner axis that only this lane merges it into.
            let is_merged = self.old_batch == 1
                && is_all_alone
                && placement.axis() > Some(0)
                && placement.unit_axis(&shape).is_none();
            let is_squeezed_away =
                is_squeezed_away || is_merged || (loses_axis && (was_alone || at == BatchAxis::New));
            if let Some(padded) = &lane.padded {
                let tensor = Batched { value, placement, shape: padded.clone(), is_squeezed_away };
                placement = Placement::default_for(&shape);
                value = self.moved_as(&tensor, &shape, placement)?.value;
            }
            self.record(output, value, placement, is_squeezed_away)?;
        }
        Ok(())
    }

    /// Moves or expands an operand to the form in which its lane takes it.
    fn prepare_operand(&mut self, operand: ValueKey, take: OperandLane, outer: i64) -> Attempt<ValueKey> {
        let (placement, tensor) = (Placement::at(take.at, outer), self.batched.get(&operand).cloned());
        let supplied = match (self.step(operand, take, outer), tensor) {
            (Some(Step::Move(shape)), Some(tensor)) => self.moved_as(&tensor, &shape, placement)?,
            (Some(Step::Expand), _) => {
                let own = placement.axis().and_then(|axis| axis.checked_sub(take.added.0));
                let own = own
                    .filter(|_| self.old_batch > 1)
                    .map_or(Placement::Front, |axis| Placement::On { axis, outer });
                let (one, shape) = (self.first_sample(operand, own)?, self.sample_shape(operand, own)?);
                if take.broadcasts && own.unit_axis(&shape).is_some() {
                    self.rewriter.note_change(format!(
                        "{} is the same for each sample, and is now broadcast",
                        self.rewriter.name(operand)
                    ));
                    return Ok(one);
                }
                self.expand_to_batch(one, &shape, &take.padded(&shape), placement)?
            }
            (_, tensor) => return Ok(tensor.map_or(operand, |tensor| tensor.value)),
        };
        let verb = if self.batched.contains_key(&operand) { "is taken as" } else { "is expanded to" };
        self.rewriter.note_change(format!(
            "{} {verb} {}",
            self.rewriter.name(operand),
            placement.to_text(&supplied.shape, self.name)
        ));
        Ok(supplied.value)
    }
}
