//! A convolution or a product with a stored weight takes in the scales and shifts of its channels that follow it.

use super::{
    SoleReaders,
    affine::{Affine, Channels, dense_weight, float_attribute, per_channel},
    is_fusable, is_gemm,
};
use crate::{
    model::{Weight, WeightError},
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    tensor::{DType, array::Builder},
};

/// A weight of up to this many elements is copied for a layer that shares it. Equal small weights get merged.
const MAX_COPIED: u64 = 256;
/// No layer has more channels, and no larger list of them is held.
const MAX_CHANNELS: u64 = 1 << 22;

#[derive(Clone, Copy)]
struct Layer {
    node: NodeKey,
    weight: ValueKey,
    output: ValueKey,
    dtype: DType,
    channels: Channels,
    /// The weight's elements, how many of them make a group, and how many in a row belong to one channel.
    count: u64,
    group_length: u64,
    run_length: u64,
}

impl Layer {
    fn of(pass: &Pass, node: NodeKey) -> Option<Self> {
        let editor = &pass.editor;
        let (weight, output) =
            (editor.input(node, 1).filter(|&x| editor.is_stored(x))?, editor.output(node, 0)?);
        let dims: Vec<u64> =
            pass.shape(weight)?.iter().map(|x| x.as_int()?.try_into().ok()).collect::<Option<_>>()?;
        let count = dims.iter().try_fold(1u64, |count, &size| count.checked_mul(size)).filter(|&x| x > 0)?;
        let rank = editor.tensor(output)?.rank()?;
        let (channels, axis, groups, run_length) = match (editor.op(node), &dims[..]) {
            (Op::Conv, &[channels, ..]) => (channels, 1, 1, count / channels),
            (Op::ConvTranspose, &[inputs, per_group, ..]) => {
                let groups = u64::try_from(editor.int(node, "group").unwrap_or(1)).ok()?;
                (per_group.checked_mul(groups)?, 1, groups, count / inputs / per_group)
            }
            (Op::Gemm, &[channels, depth]) if editor.int(node, "transB").is_some_and(|x| x != 0) => {
                (channels, rank.checked_sub(1)?, 1, depth)
            }
            (Op::Gemm | Op::MatMul, &[_, channels]) => (channels, rank.checked_sub(1)?, 1, 1),
            _ => return None,
        };
        Some(Self {
            node,
            weight,
            output,
            dtype: editor[weight]
                .ty
                .dtype()
                .filter(|&dtype| is_fusable(dtype) && channels <= MAX_CHANNELS)?,
            channels: Channels { count: channels as usize, axis, rank },
            count,
            group_length: count.checked_div(groups).filter(|&length| length > 0)?,
            run_length,
        })
    }

    /// The channel that an element of the weight adds to.
    fn channel_of(&self, at: u64) -> usize {
        let per_group = self.channels.count as u64 / (self.count / self.group_length);
        (at / self.group_length * per_group + at / self.run_length % per_group) as usize
    }

    /// What the layer adds to its product. `None` if that is not a stored number for each channel.
    fn bias(&self, pass: &Pass) -> Result<Option<Vec<f64>>, WeightError> {
        let editor = &pass.editor;
        let Some(bias) = editor.input(self.node, 2) else { return Ok(Some(vec![0.0; self.channels.count])) };
        let channels = if editor.is(self.node, Op::Gemm) { self.channels } else { self.channels.alone() };
        let beta = float_attribute(editor, self.node, "beta", 1.0);
        Ok(per_channel(editor, bias, channels)?.map(|all| all.iter().map(|bias| beta * bias).collect()))
    }

    /// The greatest finite number of the layer's dtype.
    fn greatest(&self) -> f64 {
        match self.dtype {
            DType::Float16 => half::f16::MAX.into(),
            DType::Float32 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }

    /// `None` if an element would overflow, or those of a channel would lose bits that matter.
    fn scaled(&self, weight: &Weight, scales: Vec<f64>) -> Result<Option<Weight>, WeightError> {
        let (mut greatest, mut chunks) = (vec![0.0f64; scales.len()], weight.chunks()?);
        while let Some(chunk) = chunks.next_chunk()? {
            for (at, element) in (chunk.offset..).zip(chunk.floats().unwrap_or_default()) {
                let own = &mut greatest[self.channel_of(at)];
                *own = own.max(element.abs());
            }
        }
        let is_held = |(&before, &scale): (&f64, &f64)| {
            let after = before * scale.abs();
            // Wider floats vanish only in dead channels, which real models have.
            let vanishes = self.dtype == DType::Float16
                && scale != 0.0
                && after < before.min(half::f16::MIN_POSITIVE.into());
            after <= self.greatest() && !vanishes
        };
        if !greatest.iter().zip(&scales).all(is_held) {
            return Ok(None);
        }
        let layer = *self;
        weight.map_floats(self.dtype, move |at, element| element * scales[layer.channel_of(at)]).map(Some)
    }
}

pub fn absorb_followers(
    pass: &mut Pass,
    node: NodeKey,
    readers: &Readers,
    sole_readers: &SoleReaders,
) -> Result<(), WeightError> {
    let Some(layer) = Layer::of(pass, node) else { return Ok(()) };
    let may_scale = readers.of(layer.weight) == 1 || layer.count <= MAX_COPIED;
    let followers = followers(pass, &layer, may_scale, sole_readers)?;
    let end = followers.as_ref().map_or(layer.output, |followers| followers.result);
    let factor = if may_scale { later_factor(pass, &layer, end, sole_readers)? } else { None };
    let total = match (&followers, &factor) {
        (Some(followers), Some(factor)) => followers.total.then(&factor.scaling),
        (Some(followers), None) => followers.total.clone(),
        (None, Some(factor)) => factor.scaling.clone(),
        (None, None) => return Ok(()),
    };
    let has_shift = total.shifts.iter().any(|&shift| shift != 0.0);
    // A MatMul of more than matrices has no bias, so one Add stays.
    let keeps_add = pass.editor.is(node, Op::MatMul) && has_shift && !is_gemm(pass, node);
    if keeps_add && factor.is_none() && followers.as_ref().is_some_and(|followers| followers.count == 1) {
        return Ok(());
    }
    let Some(bias) = layer.bias(pass)? else { return Ok(()) };
    let biases = Affine::shift(bias).then(&total).shifts;
    if !biases.iter().all(|bias| bias.abs() <= layer.greatest()) {
        return Ok(());
    }
    if total.changes_scale() {
        let Some(weight) = dense_weight(&pass.editor, layer.weight)? else { return Ok(()) };
        let Some(scaled) = layer.scaled(&weight, total.scales)? else { return Ok(()) };
        if readers.of(layer.weight) == 1 {
            pass.editor.set_weight(layer.weight, scaled)?;
        } else {
            let copy = pass.editor.store_weight(pass.editor[node].graph, scaled)?;
            pass.editor.set_input(node, 1, copy);
        }
    }
    let editor = &mut pass.editor;
    if let Some(factor) = factor {
        editor.forward(factor.result, factor.operand);
    }
    if has_shift || editor.input(node, 2).is_some() {
        let bias = editor.store_weight(editor[node].graph, list(layer.dtype, &biases)?)?;
        if let Some(old) = editor.input(node, 2).filter(|&old| readers.of(old) == 1) {
            editor.pass_name(old, bias);
        }
        if let Some(Followers { last, .. }) = followers.filter(|_| keeps_add) {
            editor.replace(last, Op::Add, &[layer.output, bias]);
            return Ok(());
        }
        if editor.is(node, Op::MatMul) {
            let operands: Vec<_> = editor.inputs(node).into_iter().flatten().collect();
            editor.replace(node, Op::Gemm, &operands);
        }
        editor.set_input(node, 2, bias);
        editor.remove_attribute(node, "beta");
    }
    editor.forward(end, layer.output);
    Ok(())
}

/// Nodes in a row that scale and shift the channels.
struct Followers {
    count: usize,
    last: NodeKey,
    result: ValueKey,
    total: Affine,
}

fn followers(
    pass: &Pass,
    layer: &Layer,
    may_scale: bool,
    sole_readers: &SoleReaders,
) -> Result<Option<Followers>, WeightError> {
    let (mut found, mut data) = (None::<Followers>, layer.output);
    while let Some(&last) = sole_readers.get(&data)
        && let Some(result) = pass.editor.output(last, 0)
        && let Some(own) = Affine::of(&pass.editor, last, data, layer.channels)?
    {
        let (count, total) = match &found {
            Some(before) => (before.count + 1, before.total.then(&own)),
            None => (1, own),
        };
        let is_finite = total.scales.iter().chain(&total.shifts).all(|number| number.is_finite());
        if !is_finite || (total.changes_scale() && !may_scale) {
            break;
        }
        found = Some(Followers { count, last, result, total });
        data = result;
    }
    Ok(found)
}

/// A Mul or a Div by one number.
struct Factor {
    operand: ValueKey,
    result: ValueKey,
    scaling: Affine,
}

/// The factor that follows nodes which only rearrange `data`, as attention scales its heads.
fn later_factor(
    pass: &Pass,
    layer: &Layer,
    mut data: ValueKey,
    sole_readers: &SoleReaders,
) -> Result<Option<Factor>, WeightError> {
    let editor = &pass.editor;
    while let Some(&node) = sole_readers.get(&data)
        && let Some(result) = editor.output(node, 0)
        && let Some(rank) = editor.tensor(data).and_then(|tensor| tensor.rank())
    {
        if editor.is(node, [Op::Mul, Op::Div]) {
            let found = Affine::of(editor, node, data, Channels { count: 1, axis: 0, rank })?;
            let scaling = found
                .filter(|found| found.scales[0].is_finite())
                .map(|found| Affine::scale(vec![found.scales[0]; layer.channels.count]));
            return Ok(scaling.map(|scaling| Factor { operand: data, result, scaling }));
        }
        if !editor.is(node, Traits::RESHAPES) && !editor.is(node, Op::Transpose) {
            break;
        }
        data = result;
    }
    Ok(None)
}

fn list(dtype: DType, numbers: &[f64]) -> Result<Weight, WeightError> {
    let build = || {
        let mut list = Builder::new(dtype, &[numbers.len()])?;
        numbers.iter().try_for_each(|&number| list.push_float(number.into()))?;
        Some(list.finish()?.bytes().clone())
    };
    Weight::from_bytes("bias", dtype, &[numbers.len() as i64], build().unwrap_or_default())
}
