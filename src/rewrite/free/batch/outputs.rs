//! Decides where the outputs of the model have the batch.

use super::{Batched, Batcher, Placement};
use crate::{
    diagnostic::Diagnostic,
    model::{Declared, Dim},
    rewrite::{
        editor::{Editor, ValueKey},
        free::rewriter::{Attempt, Obstacle, shape_text},
    },
    symbolic::Size,
    tensor::Shape,
};

/// What an output of the new model should be.
pub enum Expected {
    Batched(Placement, Shape),
    /// The output does not depend on the samples, and stays as it is.
    Shared,
}

impl Expected {
    pub fn shape(&self, batch: Size) -> Option<Shape> {
        if let Self::Batched(placement, shape) = self {
            Some(placement.batch_shape(shape, batch))
        } else {
            None
        }
    }
}

impl Batcher<'_, '_> {
    pub(super) fn outputs(&mut self) -> Vec<Expected> {
        self.rewriter.editor.cause = None;
        if !self.rewriter.obstacles.is_empty() {
            return Vec::new();
        }
        let mut all = Vec::new();
        for at in 0..self.rewriter.editor[Editor::MAIN].outputs.len() {
            let old = self.rewriter.editor.current(self.rewriter.editor[Editor::MAIN].outputs[at].value);
            match self.output(at, old) {
                Ok(expected) => all.push(expected),
                Err(Obstacle(code, why)) => {
                    let message = format!("the output {} {why}", self.rewriter.name(old));
                    self.rewriter.obstacles.push(Diagnostic::error(code, message));
                }
            }
        }
        all
    }

    fn output(&mut self, at: usize, old: ValueKey) -> Attempt<Expected> {
        let (name, own) = (self.rewriter.name(old), self.batched.get(&old).cloned());
        let Some(shape) = self.rewriter.editor[old].ty.shape().map(Shape::from) else {
            if let Some(tensor) = own {
                let items = Declared::Sequence(Declared::Tensor(None, None).into());
                let ty = if self.rewriter.tensor(old).shape.is_some() { items } else { Declared::Nothing };
                self.rewriter.editor.set_output(Editor::MAIN, at, tensor.value, &ty);
                return Ok(Expected::Batched(tensor.placement, tensor.shape));
            }
            return Ok(Expected::Shared);
        };
        let has_batch_axis = shape.first() == Some(&self.old_batch.into());
        let placement = match &own {
            Some(tensor) if self.old_batch == 1 => output_place(tensor),
            Some(tensor) => tensor.placement,
            None if has_batch_axis
                && (self.old_batch == 1 || self.repeats(old, Placement::on(0), 0) == Some(true)) =>
            {
                Placement::on(0)
            }
            None => return Ok(Expected::Shared),
        };
        let tensor = self.with_batch_at(old, placement)?;
        if placement == Placement::Front || own.is_none_or(|own| own.placement != placement) {
            let (old, new) = (shape_text(&shape), placement.to_text(&tensor.shape, self.name));
            self.rewriter.note_change(format!("the output {name} was {old}, and is {new}"));
        }
        let dims = placement.batch_shape(&tensor.shape, Size::Unknown).iter().map(|_| Dim::Open).collect();
        self.rewriter.editor.set_output(Editor::MAIN, at, tensor.value, &Declared::Tensor(None, Some(dims)));
        Ok(Expected::Batched(placement, tensor.shape))
    }
}

/// An output keeps its rank if the original has the batch in it, and the samples follow each other.
fn output_place(&Batched { placement, ref shape, is_squeezed_away, .. }: &Batched) -> Placement {
    let first_unit = shape.iter().position(|&size| size == Size::ONE);
    match placement.axis() {
        _ if is_squeezed_away || shape.is_empty() => Placement::default_for(shape),
        _ if first_unit == Some(0) && placement.unit_axis(shape).is_none() => Placement::on(0),
        Some(axis) if placement.outer() == 1 => Placement::on(axis),
        axis => Placement::on(first_unit.or(axis).unwrap_or(0)),
    }
}
