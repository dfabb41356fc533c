//! Lets the batch pass a node on the lane that needs the fewest changes.

use super::{Batched, Mapper, Place};
use crate::{
    diagnostic::Code,
    ops::batching::{At, Lane, Take},
    rewrite::{
        editor::{NodeKey, Operands, ValueKey},
        free::work::{Attempt, Obstacle, unclear},
    },
    symbolic::Size,
    tensor::Shape,
};

// What a change costs, about in proportion to the nodes and the copies that it takes.
const EDIT: usize = 1;
const MERGE: usize = 3;
const RESHAPE: usize = 4;
const EXPAND: usize = 6;
const TRANSPOSE: usize = 12;

pub(super) struct Choice {
    lane: Lane,
    /// Of the place on the lane's axis.
    outer: i64,
    pub cost: usize,
}

/// What has to be done to an operand.
enum Step {
    Nothing,
    /// The batch is moved, and a sample gets this shape.
    Move(Shape),
    Spread,
}

impl Mapper<'_, '_> {
    pub(super) fn best_lane(&self, node: NodeKey, operands: &Operands) -> Attempt<Choice> {
        let Some(lanes) = self.work.lanes(node, |operand| self.batched.contains_key(&operand)) else {
            operands.iter().flatten().try_for_each(|&operand| self.work.shape(operand).map(drop))?;
            return Err(self
                .deciding(node, operands)
                .unwrap_or_else(|| unclear("has no rule for a batch in this form")));
        };
        let varying =
            || operands.iter().enumerate().filter(|(_, x)| x.is_some_and(|x| self.batched.contains_key(&x)));
        let has_taker = |at: usize| lanes.iter().any(|lane| lane.take(at).is_some());
        let untaken = varying().find(|&(at, _)| !has_taker(at)).and_then(|(_, operand)| *operand);
        let (has_lanes, results) =
            (!lanes.is_empty(), self.work.editor[node].outputs.iter().rposition(Option::is_some));
        let is_covered = lanes.iter().any(|lane| results < Some(lane.gives.len()));
        let choices = lanes.into_iter().filter(|lane| results < Some(lane.gives.len()));
        let choices = choices.filter(|lane| varying().all(|(at, _)| lane.take(at).is_some()));
        let mut choices = choices.peekable();
        let takes_all = choices.peek().is_some();
        choices.filter_map(|lane| self.priced(lane, operands)).min_by_key(|choice| choice.cost).ok_or_else(
            || {
                self.deciding(node, operands).unwrap_or_else(|| match untaken {
                    _ if !has_lanes => self.mixes(),
                    Some(operand) => unclear(format!(
                        "has no rule for a {} that differs between samples",
                        self.work.name(operand)
                    )),
                    None if !is_covered => unclear("has no rule for a batch of its further results"),
                    None if self.count > 1 => self.mixes(),
                    None if takes_all => unclear("has operands whose sizes on the batch axis differ"),
                    None => unclear("has no rule for this many operands that differ between samples"),
                })
            },
        )
    }

    pub(super) fn mixes(&self) -> Obstacle {
        Obstacle(
            Code::MixedSamples,
            "works across the batch axis, so a sample's result depends on the others".into(),
        )
    }

    /// The fault of an operand that decides a shape and differs between samples.
    pub(super) fn deciding(&self, node: NodeKey, operands: &Operands) -> Option<Obstacle> {
        let deciding =
            operands.iter().enumerate().filter(|(at, _)| self.work.editor[node].operator.decides_shape(*at));
        let operand = deciding
            .filter_map(|(_, operand)| *operand)
            .find(|operand| self.batched.contains_key(operand))?;
        let why = format!("takes its shape from {}, which differs between samples", self.work.name(operand));
        Some(Obstacle(Code::MixedSamples, why))
    }

    fn priced(&self, lane: Lane, operands: &Operands) -> Option<Choice> {
        let takes = || lane.takes.iter().filter_map(|&(at, take)| Some(((*operands.get(at)?)?, take)));
        let batched =
            || takes().filter_map(|(operand, take)| Some((operand, take, self.batched.get(&operand)?)));
        let in_place = batched()
            .find(|(_, take, x)| x.place.axis().map(|axis| At::Axis(axis + take.added.0)) == Some(take.at));
        let outer = in_place.map_or(1, |(.., tensor)| tensor.place.outer());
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
                (Step::Move(_), _) if self.count > 1 => return None,
                (Step::Move(shape), Some(x))
                    if x.place.position(&x.shape) == Place::at(take.at, outer).position(&shape) =>
                {
                    RESHAPE
                }
                (Step::Move(_), _) => TRANSPOSE,
                (Step::Spread, _) => EXPAND,
            };
        }
        // A further axis is a burden to the nodes that follow, and a newly merged one is a greater.
        cost += usize::from(in_place.is_none() && size != Size::ONE) * MERGE;
        cost += usize::from(cost > 0 && leading.at == At::New && self.batched[&leader].place != Place::Front)
            * EDIT;
        (self.count == 1 || (lane.padded.is_none() && !lane.gives.contains(&At::New))).then_some(Choice {
            lane,
            outer,
            cost,
        })
    }

    /// What the original has on the lane.
    fn size_at(&self, operand: ValueKey, take: Take) -> Option<Size> {
        let shape = take.padded(&self.work.shape(operand).ok()?);
        if let At::Axis(axis) = take.at { shape.get(axis).copied() } else { Some(Size::ONE) }
    }

    fn step(&self, operand: ValueKey, take: Take, outer: i64) -> Option<Step> {
        let Some(tensor) = self.batched.get(&operand) else {
            let is_idle = take.broadcasts && self.size_at(operand, take)? == Size::ONE;
            return Some(if is_idle { Step::Nothing } else { Step::Spread });
        };
        let is_there = match take.at {
            At::Axis(axis) if take.broadcasts => {
                axis.checked_sub(take.added.0).is_some_and(|axis| tensor.place == Place::On { axis, outer })
            }
            at => take.added == (0, 0) && tensor.place == Place::at(at, outer),
        };
        Some(if is_there { Step::Nothing } else { Step::Move(take.padded(&tensor.shape)) })
    }

    pub(super) fn pass(&mut self, node: NodeKey, operands: &Operands, choice: &Choice) -> Attempt {
        let &Choice { ref lane, outer, .. } = choice;
        let batched = || operands.iter().flatten().filter_map(|operand| self.batched.get(operand));
        let is_dropped = batched().all(|tensor| tensor.is_dropped);
        let was_alone = batched().any(|tensor| tensor.place.unit_axis(&tensor.shape).is_some());
        let is_all_alone = batched().all(|tensor| tensor.place.unit_axis(&tensor.shape).is_some());
        let rank = batched().map(|tensor| tensor.shape.len()).max().unwrap_or(0);
        for &(at, take) in &lane.takes {
            let Some(operand) = operands.get(at).copied().flatten() else { continue };
            let value = self.supply(operand, take, outer)?;
            self.work.editor.set_input(node, at, value);
        }
        lane.edits.iter().try_for_each(|edit| self.work.edit(node, operands, edit))?;
        for (output, &at) in self.work.editor[node].outputs.clone().into_iter().zip(&lane.gives) {
            let Some(output) = output else { continue };
            let (mut value, mut place, shape) = (output, Place::at(at, outer), self.work.shape(output)?);
            let loses_axis = shape.len() < rank && self.count == 1 && place.unit_axis(&shape).is_none();
            // The original has no batch on an inner axis that only this lane merges it into.
            let is_merged = self.count == 1
                && is_all_alone
                && place.axis() > Some(0)
                && place.unit_axis(&shape).is_none();
            let is_dropped = is_dropped || is_merged || (loses_axis && (was_alone || at == At::New));
            if let Some(padded) = &lane.padded {
                let tensor = Batched { value, place, shape: padded.clone(), is_dropped };
                place = Place::usual(&shape);
                value = self.moved_as(&tensor, &shape, place)?.value;
            }
            self.record(output, value, place, is_dropped)?;
        }
        Ok(())
    }

    /// An operand as its lane takes it.
    fn supply(&mut self, operand: ValueKey, take: Take, outer: i64) -> Attempt<ValueKey> {
        let (place, tensor) = (Place::at(take.at, outer), self.batched.get(&operand).cloned());
        let supplied = match (self.step(operand, take, outer), tensor) {
            (Some(Step::Move(shape)), Some(tensor)) => self.moved_as(&tensor, &shape, place)?,
            (Some(Step::Spread), _) => {
                let own = place.axis().and_then(|axis| axis.checked_sub(take.added.0));
                let own =
                    own.filter(|_| self.count > 1).map_or(Place::Front, |axis| Place::On { axis, outer });
                let (one, shape) = (self.first_sample(operand, own)?, self.sample_shape(operand, own)?);
                if take.broadcasts && own.unit_axis(&shape).is_some() {
                    self.work.tell(format!(
                        "{} is the same for each sample, and is now broadcast",
                        self.work.name(operand)
                    ));
                    return Ok(one);
                }
                self.spread(one, &shape, &take.padded(&shape), place)?
            }
            (_, tensor) => return Ok(tensor.map_or(operand, |tensor| tensor.value)),
        };
        let verb = if self.batched.contains_key(&operand) { "is taken as" } else { "is expanded to" };
        self.work.tell(format!(
            "{} {verb} {}",
            self.work.name(operand),
            place.written(&supplied.shape, self.name)
        ));
        Ok(supplied.value)
    }
}
