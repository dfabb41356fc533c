//! Layers of networks, and signals.

use crate::ops::convert::{
    lowerings::{attention, images, linear, normalize, sampling, sequences, signals},
    prelude::*,
};

pub const GEMM: Forms =
    Forms::steps(&[step(11).down(give_bias), step(29).down(check_matrix)]).lowered(linear::gemm);

pub const BATCH_NORMALIZATION: Forms = Forms::steps(&[
    step(9).up(|draft| draft.without_default("spatial", 1).proceed()),
    step(14).up(check_inference).down(|draft| check_inference(draft.without_default("training_mode", 0))),
])
.lowered(normalize::batch);

/// ONNX Runtime has the same operator before opset 17.
pub const LAYER_NORMALIZATION: Forms = Forms::steps(&[step(17)]).lowered(normalize::layer);
/// The version of opset 18 is withdrawn, so before 21 it is spelt out.
pub const GROUP_NORMALIZATION: Forms =
    Forms::steps(&[step(21).up(scale_each_channel)]).lowered(normalize::group);
pub const MEAN_VARIANCE_NORMALIZATION: Forms =
    Forms::steps(&[step(29).down(|_| refuse("has its epsilon in every runtime only since opset 29"))])
        .lowered(normalize::mean_variance);

pub const RECURRENT: Forms = Forms::steps(&[step(14).down(time_first)]);

pub const DEPTH_TO_SPACE: Forms = Forms::steps(&[step(11).down(drop_default_mode)])
    .widened(Widening::Values)
    .lowered(images::depth_to_space);
pub const SPACE_TO_DEPTH: Forms = Forms::steps(&[step(28).down(drop_default_mode)])
    .widened(Widening::Values)
    .lowered(images::space_to_depth);

pub const ROI_ALIGN: Forms = Forms::steps(&[step(16)
    .up(|draft| draft.with(COORDINATES, "output_half_pixel").proceed())
    .down(check_roi_offset)])
.lowered(sampling::roi_align);

pub const GRID_SAMPLE: Forms =
    Forms::steps(&[step(20).up(rename_modes).down(sample_images)]).lowered(sampling::grid_sample);

pub const ATTENTION: Forms = Forms::steps(&[
    step(24).up(cover_all_keys).down(cover_all_keys),
    step(25).up(drop_idle_head_counts).down(|draft| {
        draft.without_default("left_window_size", -1).without_default("right_window_size", -1).proceed()
    }),
])
.lowered(attention::attention);

pub const LINEAR_ATTENTION: Forms =
    Forms::steps(&[step(29).down(|draft| draft.without_default("v_num_heads", 0).proceed())])
        .lowered(sequences::linear_attention);
pub const CAUSAL_CONV: Forms =
    Forms::steps(&[step(29).down(|draft| draft.without_default("dilation", 1).proceed())])
        .lowered(sequences::causal_conv);

pub const DFT: Forms =
    Forms::steps(&[step(20).up(axis_to_input).down(axis_to_attribute)]).lowered(signals::dft);
pub const HAMMING_WINDOW: Forms = Forms::steps(&[step(29)
    .up(|draft| draft.with("alpha", HAMMING[0]).with("beta", HAMMING[1]).proceed())
    .down(check_hamming)])
.lowered(signals::hamming_window);

const COORDINATES: &str = "coordinate_transformation_mode";
/// The coefficients before opset 29.
const HAMMING: [f64; 2] = [25.0 / 46.0, 21.0 / 46.0];

fn give_bias(draft: Draft) -> Converted {
    if draft.optional(2).is_some() {
        return draft.proceed();
    }
    let zero = draft.builder.filled(draft.input(0)?.dtype()?, &[1], &[0.0]);
    draft.with_input(2, zero).without("beta").proceed()
}

fn check_matrix(draft: Draft) -> Converted {
    if draft.input(0)?.rank()? == 2 { draft.proceed() } else { refuse("takes only matrices before opset 29") }
}

/// Before opset 14, further outputs stand for training, and they were others.
fn check_inference(draft: Draft) -> Converted {
    if draft.outputs.iter().skip(1).any(|&output| output != Output::LeftOut) {
        return refuse("is in training mode, which changed with opset 14");
    }
    draft.with_outputs(1).proceed()
}

/// Before opset 21 there is a scale and a bias for each group.
fn scale_each_channel(mut draft: Draft) -> Converted {
    let (x, groups) = (draft.input(0)?, draft.positive("num_groups")?);
    for at in [1, 2] {
        let repeated = draft.input(at)?.unsqueeze([1]).expand(sizes![x.builder; groups, x.size(1) / groups]);
        draft = draft.with_input(at, repeated.reshape(x.size(1)));
    }
    // The statistics were computed in the input's own dtype.
    if x.dtype()? == DType::Float64 {
        draft = draft.with("stash_type", DType::Float64);
    }
    draft.proceed()
}

/// With `layout` 1, the batch comes first in the sequences and in the states.
fn time_first(draft: Draft) -> Converted {
    let is_batch_first = draft.flag("layout");
    let mut draft = draft.without("layout");
    if !is_batch_first {
        return draft.proceed();
    }
    for at in [0, 5, 6] {
        if let Some(input) = draft.optional(at) {
            draft = draft.with_input(at, input.transpose([1, 0, 2]));
        }
    }
    let is_read = (0..draft.outputs.len()).map(|at| draft.is_read(at)).collect_vec();
    let mut outputs = draft.proceed()?;
    for (at, output) in outputs.iter_mut().enumerate().filter(|&(at, _)| is_read[at]) {
        *output = if at == 0 { output.transpose([2, 0, 1, 3]) } else { output.transpose([1, 0, 2]) };
    }
    Ok(outputs)
}

fn drop_default_mode(draft: Draft) -> Converted {
    draft.without_default_text("mode", "DCR").proceed()
}

/// Shifting the boxes would not do: the old version also widens a box that is smaller than a pixel.
fn check_roi_offset(draft: Draft) -> Converted {
    if draft.text(COORDINATES) != Some("output_half_pixel") {
        return refuse("has `half_pixel` coordinates, which came with opset 16");
    }
    draft.without(COORDINATES).proceed()
}

fn rename_modes(draft: Draft) -> Converted {
    match draft.text("mode") {
        Some("bilinear") => draft.with("mode", "linear").proceed(),
        Some("bicubic") => draft.with("mode", "cubic").proceed(),
        _ => draft.proceed(),
    }
}

fn sample_images(draft: Draft) -> Converted {
    if draft.input(0)?.rank()? != 4 {
        return refuse("takes only images before opset 20");
    }
    match draft.text("mode") {
        Some("linear") => draft.with("mode", "bilinear").proceed(),
        Some("cubic") => draft.with("mode", "bicubic").proceed(),
        _ => draft.proceed(),
    }
}

/// Since opset 24 a mask may end before the last key. Before it, a mask for one key is stretched.
fn cover_all_keys(draft: Draft) -> Converted {
    let Some(mask) = draft.optional(3) else { return draft.proceed() };
    if draft.opset >= 24 {
        let keys = attention::key_count(&draft)?;
        let is_whole = attention::covers(mask, keys) || mask.builder.proves(!mask.formula(-1).equals(1));
        // The lowering broadcasts the mask of such a node itself.
        if is_whole || draft.is_spelt_out {
            return draft.proceed();
        }
        return draft.with_input(3, mask.expand(keys)).proceed();
    }
    let padded = attention::padded_mask(&draft, mask)?;
    draft.with_input(3, padded).proceed()
}

/// Since opset 25 the counts of heads must be left out where the operands have an axis for them.
fn drop_idle_head_counts(draft: Draft) -> Converted {
    if draft.input(0)?.rank()? == 4 {
        draft.without("q_num_heads").without("kv_num_heads").proceed()
    } else {
        draft.proceed()
    }
}

/// The default axis was 1, and is the last one of the signal now.
fn axis_to_input(draft: Draft) -> Converted {
    let axis = draft.builder.int(draft.int_or("axis", 1));
    draft.without("axis").with_input(2, axis).proceed()
}

fn axis_to_attribute(draft: Draft) -> Converted {
    let axis = draft.number(2, "an axis")?.unwrap_or(-2);
    let axis = draft.input(0)?.axis(axis).unwrap_or(axis);
    draft.with_input(2, None).with("axis", axis).proceed()
}

fn check_hamming(draft: Draft) -> Converted {
    let is_old = |(name, old): (&str, f64)| draft.float(name).is_some_and(|given| given as f32 == old as f32);
    if !["alpha", "beta"].into_iter().zip(HAMMING).all(is_old) {
        return refuse("has other coefficients before opset 29");
    }
    draft.without("alpha").without("beta").proceed()
}
