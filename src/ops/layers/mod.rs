//! The layers of neural networks: windows, resizing, normalization, recurrence and quantization.

use super::registry::Operator;

pub const FAMILIES: &[&[Operator]] = &[];
