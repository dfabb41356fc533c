//! Nodes that scale and shift each channel by stored numbers.

use crate::{
    model::{AttributeValue, Weight, WeightError},
    ops::Op,
    rewrite::editor::{Editor, NodeKey, ValueKey},
    symbolic::Size,
};
use itertools::izip;

/// Where a tensor has its channels.
#[derive(Clone, Copy)]
pub struct Channels {
    pub count: usize,
    pub axis: usize,
    pub rank: usize,
}

/// `x * scale + shift`, for each channel.
#[derive(Clone)]
pub struct Affine {
    pub scales: Vec<f64>,
    pub shifts: Vec<f64>,
}

impl Affine {
    pub fn shift(shifts: Vec<f64>) -> Self {
        Self { scales: vec![1.0; shifts.len()], shifts }
    }

    pub fn scale(scales: Vec<f64>) -> Self {
        Self { shifts: vec![0.0; scales.len()], scales }
    }

    pub fn then(&self, next: &Self) -> Self {
        let scales = izip!(&self.scales, &next.scales).map(|(own, next)| own * next).collect();
        let shifts =
            izip!(&self.shifts, &next.scales, &next.shifts).map(|(own, scale, shift)| own * scale + shift);
        Self { scales, shifts: shifts.collect() }
    }

    pub fn changes_scale(&self) -> bool {
        self.scales.iter().any(|&scale| scale != 1.0)
    }

    /// What `node` does to its operand `data`, if that is all that it does.
    pub fn of(
        editor: &Editor,
        node: NodeKey,
        data: ValueKey,
        channels: Channels,
    ) -> Result<Option<Self>, WeightError> {
        let is_first = editor.input(node, 0) == Some(data);
        if editor.is(node, Op::BatchNormalization) && is_first && channels.axis == 1 {
            return Self::of_batch_norm(editor, node, channels);
        }
        let is_affine =
            editor.is(node, [Op::Add, Op::Sub, Op::Mul]) || (editor.is(node, Op::Div) && is_first);
        let Some(other) = editor.input(node, is_first.into()).filter(|_| is_affine) else { return Ok(None) };
        let Some(numbers) = per_channel(editor, other, channels)? else { return Ok(None) };
        Ok(Some(match editor.op(node) {
            Op::Add => Self::shift(numbers),
            Op::Mul => Self::scale(numbers),
            Op::Div => Self::scale(numbers.into_iter().map(f64::recip).collect()),
            _ if is_first => Self::shift(numbers.iter().map(|number| -number).collect()),
            _ => Self { scales: vec![-1.0; channels.count], shifts: numbers },
        }))
    }

    fn of_batch_norm(
        editor: &Editor,
        node: NodeKey,
        channels: Channels,
    ) -> Result<Option<Self>, WeightError> {
        let is_training =
            editor[node].outputs.len() > 1 || editor.int(node, "training_mode").is_some_and(|x| x != 0);
        let are_stored = (1..5).all(|at| editor.input(node, at).is_some_and(|x| editor.is_stored(x)));
        if is_training || !are_stored || editor.int(node, "spatial") == Some(0) {
            return Ok(None);
        }
        let read = |at| editor.input(node, at).map_or(Ok(None), |x| per_channel(editor, x, channels.alone()));
        let (Some(gains), Some(biases), Some(means), Some(variances)) =
            (read(1)?, read(2)?, read(3)?, read(4)?)
        else {
            return Ok(None);
        };
        let epsilon = float_attribute(editor, node, "epsilon", 1e-5);
        let scales: Vec<_> =
            izip!(gains, variances).map(|(gain, variance)| gain / (variance + epsilon).sqrt()).collect();
        let shifts = izip!(biases, means, &scales).map(|(bias, mean, scale)| bias - mean * scale).collect();
        Ok(Some(Self { scales, shifts }))
    }
}

impl Channels {
    /// Those of a list with an entry for each channel.
    pub fn alone(self) -> Self {
        Self { axis: 0, rank: 1, ..self }
    }
}

pub fn float_attribute(editor: &Editor, node: NodeKey, name: &str, default: f32) -> f64 {
    f64::from(if let Some(AttributeValue::Float(value)) = editor.attribute(node, name) {
        *value
    } else {
        default
    })
}

/// The number for each channel, of a stored operand that varies along no other axis and stretches none.
pub fn per_channel(
    editor: &Editor,
    operand: ValueKey,
    channels: Channels,
) -> Result<Option<Vec<f64>>, WeightError> {
    let fits = |(axis, &size): (usize, &Size)| {
        size == Size::ONE || (axis == channels.axis && size == Size::of(channels.count))
    };
    let is_per_channel = |shape: &[Size]| {
        shape.len() <= channels.rank && (0..channels.rank).rev().zip(shape.iter().rev()).all(fits)
    };
    let Some(tensor) = editor.tensor(operand).filter(|_| editor.is_stored(operand)) else { return Ok(None) };
    if !tensor.shape.as_deref().is_some_and(is_per_channel) {
        return Ok(None);
    }
    let mut numbers: Vec<_> =
        tensor.elements().iter().flat_map(|all| all.iter()).filter_map(|x| x.as_float()).collect();
    if numbers.is_empty()
        && let Some(weight) = dense_weight(editor, operand)?
    {
        let mut chunks = weight.chunks()?;
        while let Some(chunk) = chunks.next_chunk()? {
            numbers.extend(chunk.floats().unwrap_or_default());
        }
    }
    Ok(match numbers[..] {
        [number] => Some(vec![number; channels.count]),
        _ => (numbers.len() == channels.count).then_some(numbers),
    })
}

/// The elements of a stored tensor that is not sparse.
pub fn dense_weight(editor: &Editor, value: ValueKey) -> Result<Option<Weight>, WeightError> {
    let is_dense =
        editor.data(value).is_some_and(|data| data.decode().is_ok_and(|stored| !stored.is_sparse()));
    if is_dense { editor.weight(value).transpose() } else { Ok(None) }
}
