//! Fourier transforms and windows.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn the_default_axis_changed_in_opset_20() {
    gives(&[
        ("opset 17; DFT(float32[n, a, b, 1], onesided=1)", "float32[n, a // 2 + 1, b, 2]"),
        ("opset 20; DFT(float32[n, a, b, 1], onesided=1)", "float32[n, a, b // 2 + 1, 2]"),
        ("DFT(float32[n, a, b, 2], 16, 1)", "float32[n, 16, b, 2]"),
    ]);
}

#[test]
fn the_one_sided_inverse_is_real() {
    gives(&[
        ("DFT(float32[n, 5, 2], onesided=1, inverse=1)", "float32[n, 8, 1]"),
        ("DFT(float32[n, 5, 2], 9, onesided=1, inverse=1)", "float32[n, 9, 1]"),
    ]);
}

#[test]
fn an_unknown_axis_keeps_the_sizes_that_cannot_change() {
    gives(&[
        ("DFT(float32[n, t, 1], _, int64[])", "float32[n, t, 2]"),
        ("DFT(float32[8, 5, 1], 8, int64[])", "float32[8, ~, 2]"),
    ]);
}

#[test]
fn transforms_check_their_operands() {
    refuses(&[
        ("DFT(float32[1, 8, 3])", "1 (real) or 2 (complex)"),
        ("DFT(float32[1, 8, 1], _, -1)", "cannot transform the last axis"),
        ("DFT(float32[1, 8, 1], 0)", "a length of at least 1"),
        ("STFT(float32[1, 64, 1], 4, float32[8], 16)", "window and frame lengths"),
        ("STFT(float32[1, 64, 1], 0, float32[8])", "a frame step of at least 1"),
    ]);
}

#[test]
fn frames_must_fit_the_signal() {
    gives(&[("STFT(float32[n, t, 1], 8, float32[16])", "float32[n, t // 8 - 1, 9, 2]")]);
    needs(&[("STFT(float32[n, t, 1], 8, float32[16])", "t >= 16")]);
    gives(&[
        ("STFT(float32[n, 9], 2, _, 4, onesided=0)", "float32[n, 3, 4, 2]"),
        ("STFT(float32[n, t, 2], 2, onesided=0)", "float32[n, 1, t, 2]"),
    ]);
}

#[test]
fn windows_and_mel_weights_are_generated() {
    gives(&[("HannWindow(10)", "float32[10]"), ("HammingWindow(0, output_datatype=float64)", "float64[0]")]);
    refuses(&[("BlackmanWindow(-1)", "a size of at least 0")]);
    gives(&[("MelWeightMatrix(8, 16, 8192, 0.0, 4096.0)", "float32[9, 8]")]);
    refuses(&[("MelWeightMatrix(8, [16, 16], 8192, 0.0, 4096.0)", "one element")]);
}
