//! Finds amounts of a Pad, and scales of a Resize, that may have been computed from the old size.

use super::{
    TensorAxis, Tracker,
    ambiguity::{Ambiguity, NO_FORMULA, NO_OPERAND},
    numbers::shown,
    windows::Window,
};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits, batching::from_front},
    rewrite::{
        editor::{NodeKey, Operands},
        free::rewriter::{Attempt, Extent},
    },
};
use itertools::Itertools;

/// How many transposes and casts may lie between a Pad and the convolution that it is for.
const MAX_BETWEEN: usize = 4;

/// The second reading of the pads of one axis.
#[derive(Clone, Copy)]
enum Padding {
    Same(Window),
    ToMultipleOf(i64),
}

impl Tracker<'_, '_> {
    pub(super) fn check_pads(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let editor = &self.rewriter.editor;
        let (Some(data), Some(result)) = (editor.input(node, 0), editor.output(node, 0)) else {
            return Ok(());
        };
        let Some(axes) = editor.list(node, "axes") else { return Ok(()) };
        let (axes, pads) =
            (axes.unwrap_or_else(|| (0..self.rank(data) as i64).collect()), self.stored(node, "pads", 1));
        let is_idle = pads.iter().all(|&pad| pad == Some(0));
        let (mut found, mut padded) = (Vec::new(), Vec::new());
        for (at, &axis) in axes.iter().enumerate() {
            let Some(axis) = from_front(axis, self.rank(data)) else { continue };
            let sides = [at, at + axes.len()];
            let [before, after] = sides.map(|side| pads.get(side).copied().flatten());
            let (Some(size), Some(before), Some(after)) = (self.old_size((data, axis)), before, after) else {
                continue;
            };
            let total = before.saturating_add(after);
            let padding = match self.window_after((result, axis)) {
                Some(window) if window.stride == 1 && total < window.span => continue,
                Some(window) if window.stride > 1 && total == window.same_padding(size) => {
                    Padding::Same(window)
                }
                Some(_) if before == after => continue,
                _ => Padding::ToMultipleOf(size.saturating_add(total)),
            };
            // A Pad that adds nothing is there because it would at other sizes.
            if [before, after] == [0, 0] && !is_idle && matches!(padding, Padding::ToMultipleOf(_)) {
                continue;
            }
            let described = self.describe_axis((data, axis));
            let (reading, has_formula) = match padding {
                Padding::Same(window) => {
                    (format!("SAME padding of {described}"), window.span >= window.stride)
                }
                Padding::ToMultipleOf(length) => {
                    (format!("what {described} lacks to a multiple of {length}"), true)
                }
            };
            let is_shared_out =
                before >= 0 && after >= 0 && (before.min(after) == 0 || (before - after).abs() <= 1);
            let ambiguity = Ambiguity::new(format!("the pads {before} and {after}"), reading);
            let ambiguity = ambiguity.hindered((!has_formula || !is_shared_out).then_some(NO_FORMULA));
            found.push(ambiguity.hindered((operands.len() < 2).then_some(NO_OPERAND)));
            padded.push((axis, sides, [before, after], padding));
        }
        if self.should_follow(node, &found)? {
            let mut changes = Vec::new();
            for (axis, sides, old, padding) in padded {
                changes.extend(sides.into_iter().zip(self.pads((data, axis), old, padding)));
                self.mark_moving((result, axis));
            }
            self.change_list(node, "pads", 1, changes);
        }
        Ok(())
    }

    /// The window of the convolution or the pool that reads an axis next.
    fn window_after(&self, (mut tensor, mut axis): TensorAxis) -> Option<Window> {
        let editor = &self.rewriter.editor;
        for _ in 0..MAX_BETWEEN {
            let &reader = self.readers_of(tensor).iter().find(|&&x| !editor.is(x, Traits::READS_SHAPE))?;
            if editor.is(reader, Op::Transpose) {
                let order = editor.list(reader, "perm")??;
                axis = order.iter().position(|&from| from == axis as i64)?;
            } else if !editor.is(reader, [Op::Identity, Op::Cast, Op::QuantizeLinear, Op::DequantizeLinear]) {
                return self.windows(reader).into_iter().find(|window| window.axis == axis);
            }
            tensor = editor.output(reader, 0)?;
        }
        None
    }

    /// The pads before and after an axis, shared out as the `old` ones are.
    fn pads(&mut self, (tensor, axis): TensorAxis, old: [i64; 2], padding: Padding) -> [Extent; 2] {
        let (span, stride) = match padding {
            Padding::Same(window) => (window.span, window.stride),
            Padding::ToMultipleOf(length) => (length, length),
        };
        let size = self.rewriter.size(tensor, axis);
        let last = self.rewriter.plus(size, -1);
        let steps = self.rewriter.divided(last.clone(), &Extent::fixed(stride));
        let reached = self.rewriter.plus(steps.times(&Extent::fixed(stride)), span - 1);
        let total = self.rewriter.minus(reached, last);
        let is_halved =
            old[0].min(old[1]) > 0 || (matches!(padding, Padding::Same(_)) && old[0].max(old[1]) <= 1);
        let less = if is_halved {
            self.rewriter.divided(total.clone(), &Extent::fixed(2))
        } else {
            Extent::fixed(0)
        };
        let more = self.rewriter.minus(total, less.clone());
        if old[0] > old[1] { [more, less] } else { [less, more] }
    }

    /// An exporter may turn a Resize to a fixed size into scales. Doubling and halving are taken as meant.
    pub(super) fn check_scales(&mut self, node: NodeKey, operands: &Operands) -> Attempt {
        let editor = &self.rewriter.editor;
        let (Some(data), Some(result)) = (editor.input(node, 0), editor.output(node, 0)) else {
            return Ok(());
        };
        let has_sizes = editor.is(node, Op::Resize) && self.rewriter.opset() >= 11;
        let scales = match (editor.attribute(node, "scales"), operands.get(if has_sizes { 2 } else { 1 })) {
            (Some(AttributeValue::Floats(scales)), _) => scales.iter().copied().map(f64::from).collect(),
            (_, Some(&Some(scales))) if !self.depends_on_inputs(scales) => {
                self.evaluate(scales).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let axes = editor.list(node, "axes").flatten().unwrap_or_else(|| (0..scales.len() as i64).collect());
        let axes = axes.into_iter().filter_map(|axis| from_front(axis, self.rank(data))).collect_vec();
        let (mut found, mut fixed) = (Vec::new(), Vec::new());
        let mut gives_whole_sizes = true;
        for (&axis, &scale) in axes.iter().zip(&scales) {
            let (Some(size), Some(length)) =
                (self.size((data, axis)).as_int(), self.size((result, axis)).as_int())
            else {
                gives_whole_sizes &= scale == 1.0;
                continue;
            };
            let is_quotient = (length as f64 / size as f64) as f32 == scale as f32;
            gives_whole_sizes &= is_quotient;
            let is_usual = scale.log2().fract() == 0.0 || scale == 3.0;
            if self.old_size((data, axis)).is_some() && is_quotient && !is_usual {
                let reading =
                    format!("what brings {} to the size {length}", self.describe_axis((data, axis)));
                found.push(Ambiguity::new(format!("the scale {}", shown(scale)), reading));
                fixed.push((axis, length));
            }
        }
        let hindrance = (!has_sizes || !gives_whole_sizes).then_some(NO_OPERAND);
        if self.should_follow(node, &found.into_iter().map(|x| x.hindered(hindrance)).collect_vec())? {
            let mut sizes = Vec::new();
            for (axis, scale) in axes.into_iter().zip(scales) {
                if let Some(&(_, length)) = fixed.iter().find(|(own, _)| *own == axis) {
                    self.moving.remove(&(result, axis));
                    sizes.push(Extent::fixed(length));
                } else {
                    let size = self.rewriter.size(data, axis);
                    let old = self.size((data, axis)).as_int().unwrap_or(1);
                    sizes.push(self.scaled(size, (scale * old as f64).round() as i64, old));
                }
            }
            let sizes = self.rewriter.list(&sizes);
            // Before opset 13 the scales cannot be left out, but may be empty.
            let no_scales = if self.rewriter.opset() < 13 { self.rewriter.floats(&[]) } else { None };
            self.rewriter.editor.set_input(node, 2, no_scales);
            self.rewriter.editor.set_input(node, 3, sizes);
        }
        Ok(())
    }

    /// `size * numerator // denominator`.
    pub(super) fn scaled(&mut self, size: Extent, numerator: i64, denominator: i64) -> Extent {
        self.rewriter.divided(size.times(&Extent::fixed(numerator)), &Extent::fixed(denominator.max(1)))
    }
}
