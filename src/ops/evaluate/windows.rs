//! Operators that slide a window over images: pools read from its pixels, ConvTranspose and Col2Im add to them.

use super::{
    Call,
    products::MAX_WORK,
    reduce::{average, extreme_of, floats, result_of},
    sum::Sum,
};
use crate::tensor::{
    DType,
    array::{Array, Estimate, OUTSIDE, offsets, strides},
};
use itertools::Itertools;
use std::cmp::Ordering;

/// The most pixels that all windows of one channel cover together.
const MAX_TAPS: usize = 1 << 24;

/// The padding before each spatial axis, and then that after.
pub(super) fn pads(call: &Call, kernel: &[usize]) -> Option<Vec<i64>> {
    let (sizes, dims) = (call.operand(0)?.dims(), call.dims()?);
    let odd_one_first = match call.text("auto_pad", "NOTSET") {
        "NOTSET" => return call.list("pads"),
        "VALID" => return Some(Vec::new()),
        "SAME_UPPER" => 0,
        "SAME_LOWER" => 1,
        _ => return None,
    };
    let (steps, mut befores, mut afters) = (call.list("strides")?, Vec::new(), Vec::new());
    for (axis, &size) in dims.iter().enumerate().skip(2) {
        let last_start = (size as i64 - 1).checked_mul(steps.get(axis - 2).copied().unwrap_or(1))?;
        let total = last_start.checked_add(*kernel.get(axis - 2)? as i64 - *sizes.get(axis)? as i64)?.max(0);
        befores.push((total + odd_one_first) / 2);
        afters.push(total - (total + odd_one_first) / 2);
    }
    call.list("dilations")?.iter().all(|&dilation| dilation == 1).then(|| [befores, afters].concat())
}

/// One spatial axis.
struct Slide {
    kernel: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

fn slides(call: &Call, kernel: &[usize]) -> Option<Vec<Slide>> {
    let (steps, dilations, pads) = (call.list("strides")?, call.list("dilations")?, pads(call, kernel)?);
    // With entries of 32 bits, no position overflows.
    let entry = |list: &[i64], at: usize, default: i64| {
        usize::try_from(i32::try_from(list.get(at).copied().unwrap_or(default)).ok()?).ok()
    };
    let slide = |axis: usize| {
        Some(Slide {
            kernel: kernel[axis],
            stride: entry(&steps, axis, 1)?,
            dilation: entry(&dilations, axis, 1)?,
            before: entry(&pads, axis, 0)?,
            after: entry(&pads, kernel.len() + axis, 0)?,
        })
    };
    (0..kernel.len()).map(slide).collect()
}

/// For each window, the places of its pixels in one channel of an image. The padding is [`OUTSIDE`].
fn windows(slides: &[Slide], counts: &[usize], image: &[usize], channels: usize) -> Option<Vec<Vec<usize>>> {
    let kernel = slides.iter().map(|slide| slide.kernel).collect_vec();
    let taps = counts.iter().chain(&kernel).try_fold(1usize, |taps, &size| taps.checked_mul(size))?;
    let has_work = (1..=MAX_TAPS).contains(&taps) && (1..=MAX_WORK).contains(&taps.checked_mul(channels)?);
    if !has_work || counts.len() != slides.len() || image.len() != slides.len() || image.contains(&0) {
        return None;
    }
    let steps = strides(image);
    let window = |position: Vec<usize>| {
        let place = |axis: usize, tap: usize| {
            let Slide { stride, dilation, before, .. } = slides[axis];
            let padded = position[axis] as u64 * stride as u64 + tap as u64 * dilation as u64;
            let pixel = padded.checked_sub(before as u64).filter(|&pixel| pixel < image[axis] as u64);
            pixel.map_or(OUTSIDE, |pixel| pixel as usize * steps[axis])
        };
        offsets(&kernel, place).collect_vec()
    };
    Some(counts.iter().map(|&count| 0..count).multi_cartesian_product().map(window).collect())
}

fn sizes(list: &[i64]) -> Option<Vec<usize>> {
    list.iter().map(|&size| size.try_into().ok()).collect()
}

/// A pool without a kernel is global.
fn pool(call: &Call, combine: impl Fn(&[Estimate], DType) -> Option<Estimate>) -> Option<Array> {
    let (x, counts) = (call.operand(0)?, call.dims()?.get(2..)?);
    let image = x.dims().get(2..)?;
    let listed = sizes(&call.list("kernel_shape")?)?;
    let slides = slides(call, if listed.is_empty() { image } else { &listed })?;
    let counts_padding = call.flag("count_include_pad", false)?;
    // Runtimes differ on whether what rounding up adds is counted, and on `SAME` with gaps between the windows.
    let has_gaps =
        call.text("auto_pad", "").starts_with("SAME") && slides.iter().any(|x| x.stride > x.kernel);
    if call.task.output > 0 || has_gaps || (counts_padding && call.flag("ceil_mode", false)?) {
        return None;
    }
    let (channels, length) = (x.dims()[0].checked_mul(x.dims()[1])?, strides(x.dims())[1]);
    let windows = windows(&slides, counts, image, channels)?;
    let pooled = |(channel, window): (usize, &Vec<usize>)| {
        let inside = window.iter().filter(|&&at| at != OUTSIDE).map(|at| channel * length + at).collect_vec();
        let mut pixels = floats(x, &inside).filter(|pixels| !pixels.is_empty())?;
        if counts_padding {
            pixels.resize(window.len(), Estimate::default());
        }
        combine(&pixels, call.task.dtype)
    };
    result_of(call, (0..channels).cartesian_product(&windows).map(pooled).collect::<Option<_>>()?)
}

pub fn max_pool(call: &Call) -> Option<Array> {
    // Some kernels start from the lowest finite float.
    pool(call, |pixels, _| extreme_of(pixels, Ordering::Greater).filter(|x| x.value != f64::NEG_INFINITY))
}

pub fn average_pool(call: &Call) -> Option<Array> {
    pool(call, average)
}

/// Fills the result channel by channel. `add` gets the number of the channel in the whole batch, and its pixels.
fn spread(call: &Call, add: impl Fn(usize, &mut [Sum]) -> Option<()>) -> Option<Array> {
    let (dims, mut result) = (call.dims()?, call.result()?);
    let length = *strides(dims).get(1).filter(|&&length| length <= MAX_TAPS)?;
    for channel in 0..dims[0] * dims[1] {
        let mut pixels = (0..length).map(|_| Sum::new(call.task.dtype)).collect_vec();
        add(channel, &mut pixels)?;
        pixels.iter().try_for_each(|sum| result.push_float(sum.total()?))?;
    }
    result.finish()
}

/// The window, the tap and the pixel of each tap that lies inside the image.
fn taps(windows: &[Vec<usize>]) -> impl Iterator<Item = (usize, usize, usize)> {
    let all = windows
        .iter()
        .enumerate()
        .flat_map(|(at, window)| window.iter().enumerate().map(move |(tap, &pixel)| (at, tap, pixel)));
    all.filter(|&(_, _, pixel)| pixel != OUTSIDE)
}

/// For padding that is listed.
pub fn conv_transpose(call: &Call) -> Option<Array> {
    let (x, weight, dims) = (call.operand(0)?, call.operand(1)?, call.dims()?);
    let is_derived = call.text("auto_pad", "").starts_with("SAME") || !call.list("output_shape")?.is_empty();
    let (&[_, outputs, ref kernel @ ..], &[batch, channels, ref counts @ ..], false) =
        (weight.dims(), x.dims(), is_derived)
    else {
        return None;
    };
    let inputs = channels.checked_div(call.int("group", 1).try_into().ok()?)?;
    let pairs = batch.checked_mul(channels)?.checked_mul(outputs)?;
    let windows = windows(&slides(call, kernel)?, counts, dims.get(2..)?, pairs)?;
    let kernel_length = windows.first()?.len();
    spread(call, |at, pixels| {
        let (sample, channel) = (at / dims[1], at % dims[1]);
        for input in (0..inputs).map(|input| channel / outputs * inputs + input) {
            let from = (sample * channels + input) * windows.len();
            let weights = (input * outputs + channel % outputs) * kernel_length;
            for (window, tap, pixel) in taps(&windows) {
                pixels[pixel].add_product(x.float(from + window)?, weight.float(weights + tap)?);
            }
        }
        if let Some(biases) = call.operand(2) {
            let bias = biases.float(channel)?;
            pixels.iter_mut().for_each(|sum| sum.add(bias));
        }
        Some(())
    })
}

pub fn col_to_im(call: &Call) -> Option<Array> {
    let (columns, dims) = (call.operand(0)?, call.dims()?);
    let (slides, image) = (slides(call, &sizes(&call.operand(2)?.ints()?)?)?, dims.get(2..)?);
    let count = |(slide, &size): (&Slide, &usize)| {
        let span = slide.kernel.checked_sub(1)?.checked_mul(slide.dilation)?.checked_add(1)?;
        let padded = size.checked_add(slide.before)?.checked_add(slide.after)?;
        Some(padded.checked_sub(span)?.checked_div(slide.stride)? + 1)
    };
    let counts: Vec<_> = slides.iter().zip(image).map(count).collect::<Option<_>>()?;
    let windows = windows(&slides, &counts, image, dims[0].checked_mul(dims[1])?)?;
    let block_length = windows.first()?.len();
    spread(call, |channel, pixels| {
        for (window, tap, pixel) in taps(&windows) {
            pixels[pixel].add(columns.float((channel * block_length + tap) * windows.len() + window)?);
        }
        Some(())
    })
}
