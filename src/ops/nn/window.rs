//! A window that slides over the spatial axes: its attributes, and how many places it takes.

use crate::ops::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    Listed,
    Valid,
    /// Just enough that only the stride changes the size.
    Same,
}

/// The window along one axis.
#[derive(Clone, Copy)]
pub struct Window {
    pub kernel: Size,
    pub stride: i64,
    pub dilation: i64,
    pub padding: Padding,
    /// Both are 0 unless the padding is listed.
    pub before: i64,
    pub after: i64,
}

/// An attribute with `length` integers of at least `least`, which default to `default`.
pub fn per_axis(node: &Node, name: &str, length: usize, least: i64, default: i64) -> Checked<Vec<i64>> {
    match node.ints(name)? {
        None => Ok(vec![default; length]),
        Some(list) if list.len() != length => {
            fail(Code::BadAttribute, format!("needs `{name}` of length {length}, but has {}", show(list)))
        }
        Some(list) if list.iter().any(|&value| value < least) => {
            fail(Code::BadAttribute, format!("needs `{name}` of at least {least}, but has {}", show(list)))
        }
        Some(list) => Ok(list.into()),
    }
}

/// The attribute `kernel_shape`, which must be there.
pub fn listed_kernel(node: &Node) -> Checked<Shape> {
    let length = node.needs("kernel_shape", Node::ints)?.len();
    Ok(per_axis(node, "kernel_shape", length, 1, 1)?.into_iter().map(Size::Int).collect())
}

impl Window {
    /// One for each axis of the kernel.
    pub fn read(node: &Node, kernel: &[Size]) -> Checked<Vec<Self>> {
        let rank = kernel.len();
        let padding = match node.choice("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])? {
            "NOTSET" => Padding::Listed,
            "VALID" => Padding::Valid,
            _ => Padding::Same,
        };
        let pads = match padding {
            // ONNX Runtime takes negative pads, which crop.
            Padding::Listed => per_axis(node, "pads", 2 * rank, i64::MIN, 0)?,
            _ => vec![0; 2 * rank],
        };
        let strides = per_axis(node, "strides", rank, 1, 1)?;
        let dilations = per_axis(node, "dilations", rank, 1, 1)?;
        let window = |(axis, &kernel): (usize, &Size)| {
            let message = || format!("needs a kernel of at least 1, but gets {kernel}");
            node.require(kernel.at_least(1), Code::ShapeMismatch, message)?;
            let (before, after) = (pads[axis], pads[rank + axis]);
            Ok(Self { kernel, stride: strides[axis], dilation: dilations[axis], padding, before, after })
        };
        kernel.iter().enumerate().map(window).collect()
    }

    /// From its first element to its last.
    pub fn span(self) -> Size {
        (self.kernel - 1) * self.dilation + 1
    }

    /// How far it can move over the padded axis. Negative if it does not fit.
    pub fn room(self, size: Size) -> Size {
        match self.padding {
            Padding::Same => size - 1,
            _ => size + self.before + self.after - self.span(),
        }
    }

    /// Requires that it reaches past the padded axis by no more than `slack`.
    pub fn fit(self, node: &Node, size: Size, slack: Size) -> Checked<()> {
        node.require(self.room(size).at_least(-slack), Code::ShapeMismatch, || {
            let padded = size + self.before + self.after;
            format!("cannot fit a window of {} into a padded axis of {padded}", self.span())
        })
    }

    /// The number of places at which it fits. There must be one.
    pub fn places(self, node: &Node, size: Size) -> Checked<Size> {
        self.fit(node, size, Size::ZERO).map(|()| self.room(size).floor_div(self.stride) + 1)
    }

    /// The size that it covers from this many places, without the padding.
    pub fn cover(self, places: Size) -> Size {
        (places - 1) * self.stride + self.span() - self.before - self.after
    }

    /// ONNX Runtime computes `SAME` padding as if there were no dilation.
    pub fn is_same_and_dilated(self) -> bool {
        self.padding == Padding::Same && self.dilation > 1
    }
}
