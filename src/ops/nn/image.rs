//! A batch of images with any number of spatial axes, in either order of axes.

use crate::ops::prelude::*;

/// Where the channel axis is: `[batch, channels, ...]` or `[batch, ..., channels]`.
#[derive(Clone, Copy, PartialEq)]
pub enum Channels {
    First,
    Last,
}

impl Channels {
    /// As the attribute `channels_last` says.
    pub fn of(node: &Node, last_by_default: bool) -> Checked<Self> {
        Ok(if node.flag("channels_last", last_by_default)? { Self::Last } else { Self::First })
    }
}

pub struct Image {
    pub batch: Size,
    pub channels: Size,
    pub spatial: Shape,
    order: Channels,
}

impl Image {
    /// `rank` is what the node's other operands say, if they say anything.
    pub fn read(node: &Node, input: usize, rank: Option<usize>, order: Channels) -> Checked<Self> {
        let rank = rank.map_or_else(|| node.shape(input).map(<[Size]>::len), Ok)?;
        let shape = node.shape_of(input, rank)?;
        match (order, &shape[..]) {
            (Channels::First, [batch, channels, spatial @ ..])
            | (Channels::Last, [batch, spatial @ .., channels])
                if !spatial.is_empty() =>
            {
                Ok(Self { batch: *batch, channels: *channels, spatial: spatial.into(), order })
            }
            _ => fail(Code::RankMismatch, format!("needs at least 3 axes in input {input}, but gets {rank}")),
        }
    }

    /// The shape of as many images in the same order, with other sizes.
    pub fn with(&self, channels: Size, spatial: &[Size]) -> Shape {
        let mut shape: Shape = [self.batch].iter().chain(spatial).copied().collect();
        shape.insert(if self.order == Channels::First { 1 } else { shape.len() }, channels);
        shape
    }
}
