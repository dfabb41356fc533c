//! Pooling: dilations, and the two meanings of `ceil_mode`.
//!
//! Since opset 22, rounding up makes no window that starts in the padding at the end. ONNX Runtime never
//! made one, and such a window would have no value. So the way up is free.

use crate::ops::{
    convert::{lowerings::images, prelude::*},
    cpu::windows::last_window_reaches_end,
};

pub const MAX_POOL: Forms = Forms::steps(&[
    step(8).down(|draft| draft.without("storage_order").proceed()),
    step(10).down(|draft| rounded_down(without_dilations(draft))),
    step(22).down(drop_last_window),
])
.widened(Widening::Values);

pub const AVERAGE_POOL: Forms = Forms::steps(&[
    step(10).down(rounded_down),
    step(19).down(|draft| without_negative_padding(without_dilations(draft))),
    step(22).down(drop_last_window),
])
.lowered(images::average_pool);

pub const LP_POOL: Forms = Forms::steps(&[
    step(18).down(|draft| rounded_down(without_dilations(draft))),
    step(22).down(drop_last_window),
]);

/// One axis of a pooling window.
pub struct Window {
    pub kernel: i64,
    pub stride: i64,
    pub dilation: i64,
    pub before: i64,
    pub after: i64,
}

impl Window {
    /// For a node whose padding is listed or none.
    pub(in crate::ops::convert) fn all(draft: &Draft) -> Attempt<Vec<Self>> {
        if draft.text("auto_pad").is_some_and(|padding| padding.starts_with("SAME")) {
            return refuse("has `auto_pad` beside an attribute that came later");
        }
        let kernels = draft.ints("kernel_shape").unwrap_or_default();
        let entry = |name: &str, at: usize, default: i64| {
            let entry = draft.ints(name).and_then(|list| list.get(at).copied()).unwrap_or(default);
            if (default..1 << 24).contains(&entry) {
                Ok(entry)
            } else {
                refuse(format!("has `{name}` out of range"))
            }
        };
        let window = |axis: usize| {
            Ok(Self {
                kernel: entry("kernel_shape", axis, 1)?,
                stride: entry("strides", axis, 1)?,
                dilation: entry("dilations", axis, 1)?,
                before: entry("pads", axis, 0)?,
                after: entry("pads", kernels.len() + axis, 0)?,
            })
        };
        (0..kernels.len()).map(window).collect()
    }

    pub fn span(&self) -> i64 {
        (self.kernel - 1) * self.dilation + 1
    }

    /// The padding at the end with which rounding down gives the windows of rounding up.
    pub fn after_for_rounding_up(&self) -> i64 {
        (self.after + self.stride).min(self.span()) - 1
    }
}

/// The attribute `pads`.
pub fn pads(windows: &[Window], before: impl Fn(&Window) -> i64, after: impl Fn(&Window) -> i64) -> Vec<i64> {
    windows.iter().map(before).chain(windows.iter().map(after)).collect()
}

fn without_dilations(draft: Draft) -> Draft {
    let is_dense = draft.ints("dilations").is_some_and(|all| all.iter().all(|&dilation| dilation == 1));
    if is_dense { draft.without("dilations") } else { draft }
}

/// With `SAME` padding, a stride past the kernel may leave the end of an axis out. ONNX Runtime's old kernel fails there.
fn without_negative_padding(draft: Draft) -> Converted {
    if !draft.text("auto_pad").is_some_and(|padding| padding.starts_with("SAME")) {
        return draft.proceed();
    }
    let x = draft.input(0)?;
    let [kernels, strides] = ["kernel_shape", "strides"].map(|name| draft.ints(name).unwrap_or_default());
    let reaches_end = |(axis, (&kernel, &stride)): (i64, (&i64, &i64))| {
        kernel >= stride || x.builder.proves(last_window_reaches_end(x.formula(axis), kernel, stride))
    };
    if !(2..).zip(kernels.iter().zip(strides.iter())).all(reaches_end) {
        return refuse(
            "has `SAME` padding and a stride past its kernel, on which ONNX Runtime fails before opset 19",
        );
    }
    draft.proceed()
}

fn drop_last_window(draft: Draft) -> Converted {
    let is_listed = draft.text("auto_pad").is_none_or(|padding| matches!(padding, "" | "NOTSET"));
    if draft.int("ceil_mode") != Some(1) || !is_listed {
        return draft.proceed();
    }
    let x = draft.input(0)?;
    let starts_inside = |(axis, window): (i64, &Window)| {
        let size = x.formula(axis) + window.before;
        let last_start = (size + (window.after - window.span())).ceil_div(window.stride) * window.stride;
        window.after + window.stride <= window.span() || x.builder.proves(last_start.less_than(size))
    };
    if (2..).zip(&Window::all(&draft)?).all(starts_inside) { draft.proceed() } else { rounded_down(draft) }
}

/// More padding at the end takes the place of `ceil_mode`.
fn rounded_down(draft: Draft) -> Converted {
    let rounds_up = draft.int("ceil_mode") == Some(1);
    let mut draft = draft.without("ceil_mode");
    if !rounds_up {
        return draft.proceed();
    }
    if draft.text("auto_pad") == Some("VALID") {
        return refuse("has `ceil_mode` with `VALID`, on which runtimes differ");
    }
    let windows = Window::all(&draft)?;
    if windows.iter().any(|window| !(window.after..window.kernel).contains(&window.after_for_rounding_up())) {
        return refuse("has `ceil_mode`, and would need as much padding as its kernel is long");
    }
    if !draft.flag("count_include_pad") {
        return draft.with("pads", pads(&windows, |x| x.before, Window::after_for_rounding_up)).proceed();
    }
    // The listed padding counts for the average, and the added padding does not.
    let padded = images::zero_padded(draft.input(0)?, &windows);
    draft = draft.with_input(0, padded).without("count_include_pad");
    draft.with("pads", pads(&windows, |_| 0, |x| x.after_for_rounding_up() - x.after)).proceed()
}
