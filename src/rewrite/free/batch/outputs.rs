//! Decides where the outputs of the model have the batch.

use super::{Batched, Mapper, Place};
use crate::{
    diagnostic::Diagnostic,
    model::{Declared, Dim},
    rewrite::{
        editor::{Editor, ValueKey},
        free::work::{Attempt, Obstacle, written_shape},
    },
    symbolic::Size,
    tensor::Shape,
};

/// What an output of the new model should be.
pub enum Expected {
    Batched(Place, Shape),
    /// It does not depend on the samples, and stays as it is.
    Shared,
}

impl Expected {
    pub fn shape(&self, batch: Size) -> Option<Shape> {
        if let Self::Batched(place, shape) = self { Some(place.whole(shape, batch)) } else { None }
    }
}

impl Mapper<'_, '_> {
    pub(super) fn outputs(&mut self) -> Vec<Expected> {
        self.work.editor.cause = None;
        let count =
            if self.work.obstacles.is_empty() { self.work.editor[Editor::MAIN].outputs.len() } else { 0 };
        let output = |at: usize| {
            let old = self.work.editor.current(self.work.editor[Editor::MAIN].outputs[at].value);
            self.output(at, old).unwrap_or_else(|Obstacle(code, why)| {
                self.work
                    .obstacles
                    .push(Diagnostic::error(code, format!("the output {} {why}", self.work.name(old))));
                Expected::Shared
            })
        };
        (0..count).map(output).collect()
    }

    fn output(&mut self, at: usize, old: ValueKey) -> Attempt<Expected> {
        let (name, own) = (self.work.name(old), self.batched.get(&old).cloned());
        let Some(shape) = self.work.editor[old].ty.shape().map(Shape::from) else {
            if let Some(tensor) = own {
                let items = Declared::Sequence(Declared::Tensor(None, None).into());
                let ty = if self.work.tensor(old).shape.is_some() { items } else { Declared::Nothing };
                self.work.editor.set_output(Editor::MAIN, at, tensor.value, &ty);
                return Ok(Expected::Batched(tensor.place, tensor.shape));
            }
            return Ok(Expected::Shared);
        };
        let has_batch_axis = shape.first() == Some(&self.count.into());
        let place = match &own {
            Some(tensor) if self.count == 1 => shown_place(tensor),
            Some(tensor) => tensor.place,
            None if has_batch_axis
                && (self.count == 1 || self.repeats(old, Place::on(0), 0) == Some(true)) =>
            {
                Place::on(0)
            }
            None => return Ok(Expected::Shared),
        };
        let tensor = self.brought(old, place)?;
        if place == Place::Front || own.is_none_or(|own| own.place != place) {
            let (old, new) = (written_shape(&shape), place.written(&tensor.shape, self.name));
            self.work.tell(format!("the output {name} was {old}, and is {new}"));
        }
        let dims = place.whole(&tensor.shape, Size::Unknown).iter().map(|_| Dim::Open).collect();
        self.work.editor.set_output(Editor::MAIN, at, tensor.value, &Declared::Tensor(None, Some(dims)));
        Ok(Expected::Batched(place, tensor.shape))
    }
}

/// An output keeps its rank if the original has the batch in it, and the samples follow each other.
fn shown_place(&Batched { place, ref shape, is_dropped, .. }: &Batched) -> Place {
    let first_unit = shape.iter().position(|&size| size == Size::ONE);
    match place.axis() {
        _ if is_dropped || shape.is_empty() => Place::usual(shape),
        _ if first_unit == Some(0) && place.unit_axis(shape).is_none() => Place::on(0),
        Some(axis) if place.outer() == 1 => Place::on(axis),
        axis => Place::on(first_unit.or(axis).unwrap_or(0)),
    }
}
