//! Moving, sampling and decoding pixels.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn blocks_move_between_depth_and_space() {
    gives(&[
        (r#"DepthToSpace(float32[n, 12, h, w], blocksize=2, mode="CRD")"#, "float32[n, 3, 2*h, 2*w]"),
        ("SpaceToDepth(float32[n, 3, h, 6], blocksize=2)", "float32[n, 12, h // 2, 3]"),
    ]);
    needs(&[("SpaceToDepth(float32[n, 3, h, 6], blocksize=2)", "h % 2 == 0")]);
    refuses(&[
        ("DepthToSpace(float32[1, 6, 2, 2], blocksize=2)", "multiple of 4"),
        ("SpaceToDepth(float32[1, 6, 2, 2], blocksize=0)", "`blocksize` of at least 1"),
    ]);
}

#[test]
fn the_grid_gives_the_spatial_sizes() {
    gives(&[
        ("GridSample(float32[n, c, h, w], float32[n, a, b, 2])", "float32[n, c, a, b]"),
        (
            r#"GridSample(float32[2, c, 4, 5, 6], float32[2, 7, 8, 9, 3], mode="linear")"#,
            "float32[2, c, 7, 8, 9]",
        ),
        (
            r#"opset 16; GridSample(float32[1, 2, 3, 4], float32[1, 5, 6, 2], mode="bilinear")"#,
            "float32[1, 2, 5, 6]",
        ),
    ]);
    refuses(&[
        ("GridSample(float32[1, 2, 3, 4], float32[1, 5, 6, 3])", "coordinates and spatial axes"),
        ("GridSample(float32[1, 2, 3, 4], float32[2, 5, 6, 2])", "batch sizes"),
    ]);
}

#[test]
fn affine_grids_have_two_or_three_axes() {
    gives(&[
        ("input x: float32[n, 3, h, w]; AffineGrid(float32[n, 2, 3], Shape(x))", "float32[n, h, w, 2]"),
        ("AffineGrid(float32[2, 3, 4], [2, 1, 4, 5, 6])", "float32[2, 4, 5, 6, 3]"),
    ]);
    refuses(&[
        ("AffineGrid(float32[2, 3, 4], [2, 1, 4, 5])", "the matrices"),
        ("AffineGrid(float32[2, 2, 3], [2, 1, 4])", "2 or 3 spatial axes"),
    ]);
}

#[test]
fn columns_fold_into_an_image() {
    gives(&[("Col2Im(float32[n, 12, 3], [2, 4], [2, 2])", "float32[n, 3, 2, 4]")]);
    needs(&[("Col2Im(float32[1, 9, k], [5, 5], [3, 3], strides=[2, 2], pads=[1, 1, 1, 1])", "k == 9")]);
    refuses(&[("Col2Im(float32[1, 6, 3], [2, 4], [2, 2])", "multiple of 4")]);
}

#[test]
fn cropping_and_padding_set_the_listed_axes() {
    gives(&[
        ("CenterCropPad(float32[h, w, 3], [10, 9], axes=[-2, 0])", "float32[9, 10, 3]"),
        ("CenterCropPad(float32[h, w], [10, 9])", "float32[10, 9]"),
    ]);
    refuses(&[("CenterCropPad(float32[h, w], [10])", "element count of 2")]);
}

#[test]
fn a_decoded_image_has_sizes_of_its_own() {
    gives(&[
        (r#"ImageDecoder(uint8[n], pixel_format="Grayscale")"#, "uint8[~, ~, 1]"),
        ("ImageDecoder(uint8[n])", "uint8[~, ~, 3]"),
    ]);
    refuses(&[("ImageDecoder(uint8[2, 2])", "rank-mismatch")]);
}
