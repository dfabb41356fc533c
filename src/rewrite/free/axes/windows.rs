//! Finds windows and pads of convolutions and pools that may have been computed from the old size.

use super::{
    Tracker,
    ambiguity::{Ambiguity, NO_FORMULA},
};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, ValueKey},
        free::rewriter::{Attempt, Extent},
    },
};
use itertools::Itertools;

/// Adaptive pools in common networks give at most this many averages for an axis.
const MAX_ADAPTIVE: i64 = 7;

/// How a node slides along one axis.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub axis: usize,
    /// With its dilation.
    pub span: i64,
    pub stride: i64,
    pub pads: [i64; 2],
    is_dilated: bool,
}

impl Window {
    /// What SAME padding adds to an axis of this size in all.
    pub fn same_padding(&self, size: i64) -> i64 {
        (self.span - 1 - (size - 1) % self.stride).max(0)
    }
}

impl Tracker<'_, '_> {
    /// Empty unless the node is a convolution or a pool whose pads are numbers.
    pub(super) fn windows(&self, node: NodeKey) -> Vec<Window> {
        let editor = &self.rewriter.editor;
        let attribute = |name| editor.list(node, name).flatten();
        let is_same = matches!(editor.attribute(node, "auto_pad"), Some(AttributeValue::Text(x)) if x.starts_with("SAME"));
        let from_weight = || {
            let weight = editor.input(node, if editor.is(node, Op::QLinearConv) { 3 } else { 1 })?;
            let shape =
                self.rewriter.tensor(weight).shape.as_ref().filter(|_| editor.is(node, Traits::SLIDES))?;
            shape.iter().skip(2).map(|size| size.as_int()).collect()
        };
        let kernel: Vec<i64> = attribute("kernel_shape").or_else(from_weight).unwrap_or_default();
        if is_same || editor.is(node, [Op::ConvTranspose, Op::MaxUnpool]) {
            return Vec::new();
        }
        let is_channels_last =
            editor.is(node, [Op::NhwcConv, Op::NhwcMaxPool]) || editor.int(node, "channels_last") == Some(1);
        let [strides, dilations, pads] =
            ["strides", "dilations", "pads"].map(|name| attribute(name).unwrap_or_default());
        let window = |(at, &size): (usize, &i64)| {
            let dilation = dilations.get(at).copied().unwrap_or(1);
            Window {
                axis: at + if is_channels_last { 1 } else { 2 },
                span: size.saturating_sub(1).saturating_mul(dilation).saturating_add(1).max(1),
                stride: strides.get(at).copied().unwrap_or(1).max(1),
                pads: [at, at + kernel.len()].map(|side| pads.get(side).copied().unwrap_or(0)),
                is_dilated: dilation > 1,
            }
        };
        kernel.iter().enumerate().map(window).collect()
    }

    pub(super) fn check_windows(&mut self, node: NodeKey) -> Attempt {
        let editor = &self.rewriter.editor;
        let Some(data) = editor.input(node, 0).filter(|&data| self.has_freed_axis(data)) else {
            return Ok(());
        };
        if let Some(shape) = editor.list(node, "output_shape").flatten() {
            let reading = format!("a shape that grows with {}", self.rewriter.name(data));
            let found = Ambiguity::new(format!("the output shape {shape:?}"), reading).hindered(NO_FORMULA);
            return self.should_follow(node, &[found]).map(drop);
        }
        let windows = self.windows(node);
        let freed = windows.iter().filter_map(|&window| Some((window, self.old_size((data, window.axis))?)));
        let freed = freed.collect_vec();
        if freed.iter().any(|(window, size)| has_computed_pads(window, *size)) {
            return self.check_same_padding(node, data, &windows);
        }
        let is_idle = windows.iter().all(|window| window.span == 1 && window.stride == 1);
        let adaptive =
            freed.into_iter().filter(|(window, size)| self.may_be_adaptive(node, window, *size, is_idle));
        self.check_adaptive(node, data, &adaptive.collect_vec())
    }

    fn check_same_padding(&mut self, node: NodeKey, data: ValueKey, windows: &[Window]) -> Attempt {
        let fits = |is_upper: bool| {
            windows.iter().all(|window| {
                let Some(size) = self.size((data, window.axis)).as_int() else { return false };
                let total = window.same_padding(size);
                let before = if is_upper { total / 2 } else { total - total / 2 };
                // ONNX Runtime has no SAME with dilations, and shifts windows that are shorter than their stride.
                window.pads == [before, total - before] && !window.is_dilated && window.span >= window.stride
            })
        };
        let mode =
            [("SAME_UPPER", true), ("SAME_LOWER", false)].into_iter().find(|&(_, is_upper)| fits(is_upper));
        let pads = (0..2).flat_map(|side| windows.iter().map(move |window| window.pads[side])).collect_vec();
        let reading = match mode {
            Some((mode, _)) => format!("{mode} padding"),
            None => format!("padding that depends on the size of {}", self.rewriter.name(data)),
        };
        let found = Ambiguity::new(format!("the pads {pads:?}"), reading)
            .hindered(mode.is_none().then_some(NO_FORMULA));
        if self.should_follow(node, &[found])?
            && let Some((mode, _)) = mode
        {
            self.rewriter.editor.remove_attribute(node, "pads");
            self.rewriter.editor.set_attribute(node, "auto_pad", AttributeValue::Text(mode.into()));
        }
        Ok(())
    }

    /// Whether the number of windows may be what is fixed, and their length what was computed.
    fn may_be_adaptive(&self, node: NodeKey, window: &Window, size: i64, is_idle: bool) -> bool {
        if window.pads != [0, 0] || window.span > size || size == 1 {
            return false;
        }
        if window.stride == size {
            return true;
        }
        let editor = &self.rewriter.editor;
        if editor.input(node, 1).is_some() && !editor.is(node, Op::QLinearAveragePool) {
            return window.span == size;
        }
        let count = (size - window.span) / window.stride + 1;
        let is_spread = window.stride == size / count && window.span == size - (count - 1) * window.stride;
        let is_few = count <= window.span
            || (window.span > 2 && count <= MAX_ADAPTIVE && editor.is(node, Op::AveragePool));
        is_idle || (count == 1 && window.span > 1) || (is_spread && is_few && window.stride > 1)
    }

    fn check_adaptive(&mut self, node: NodeKey, data: ValueKey, windows: &[(Window, i64)]) -> Attempt {
        let editor = &self.rewriter.editor;
        let reduction = match (editor.op(node), editor.int(node, "p").unwrap_or(2)) {
            (Op::AveragePool, _) => Some(Op::ReduceMean),
            (Op::MaxPool, _) if editor.output(node, 1).is_none() => Some(Op::ReduceMax),
            (Op::LpPool, 1) => Some(Op::ReduceL1),
            (Op::LpPool, 2) => Some(Op::ReduceL2),
            _ => None,
        };
        let ambiguity = |&(window, size): &(Window, i64)| {
            let (axis, count) =
                (self.describe_axis((data, window.axis)), (size - window.span) / window.stride + 1);
            let reading = if count == 1 {
                format!("all of {axis}")
            } else {
                format!("one of {count} equal parts of {axis}")
            };
            let tiles = count * window.span == size && !window.is_dilated;
            let hindrance =
                (!tiles || reduction.is_none()).then_some("no reduction does what this node does");
            Ambiguity::new(format!("the window {}", window.span), reading).hindered(hindrance)
        };
        let found = windows.iter().map(ambiguity).collect_vec();
        if self.should_follow(node, &found)?
            && let Some(reduction) = reduction
        {
            let mut reduced = data;
            for &(window, size) in windows {
                reduced =
                    self.reduce_parts(reduction, reduced, self.rank(data), window.axis, size / window.span);
                for name in ["kernel_shape", "strides"] {
                    self.change_list(node, name, usize::MAX, vec![(window.axis - 2, Extent::fixed(1))]);
                }
                if let Some(result) = self.rewriter.editor.output(node, 0) {
                    self.moving.remove(&(result, window.axis));
                }
            }
            self.rewriter.editor.set_input(node, 0, reduced);
        }
        Ok(())
    }

    /// Cuts an axis into `count` equal parts, and reduces each.
    fn reduce_parts(&mut self, op: Op, tensor: ValueKey, rank: usize, axis: usize, count: i64) -> ValueKey {
        if count == 1 {
            return self.rewriter.reduce(op, tensor, axis, true);
        }
        let mut sizes = (0..rank).map(|own| self.rewriter.size(tensor, own)).collect_vec();
        sizes.splice(axis..=axis, [Extent::fixed(count), Extent::fixed(-1)]);
        let target = self.rewriter.list(&sizes);
        let parts = self.rewriter.add(Op::Reshape, &[tensor, target]);
        self.rewriter.reduce(op, parts, axis + 1, false)
    }
}

/// With a stride, SAME padding depends on the size. Pads that differ at the two ends are a sign of it too.
fn has_computed_pads(window: &Window, size: i64) -> bool {
    let [before, after] = window.pads;
    let is_same = before.saturating_add(after) == window.same_padding(size);
    window.stride > 1 && window.pads != [0, 0] && (is_same || before != after)
}
