//! Operators that move, sample or decode pixels.

use super::{
    image::{Channels, Image},
    window::Window,
};
use crate::{
    base::limits::MAX_RANK,
    ops::{
        kit::expect::{expect_multiple, shared_rank, sizes_of},
        prelude::*,
    },
};
use itertools::izip;

operators![
    DepthToSpace = since(1, depth_to_space)
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .bounds(bounds::first)
        .evaluation(evaluate::movement::depth_to_space)
        .forms(&steps::DEPTH_TO_SPACE),
    SpaceToDepth = since(1, space_to_depth)
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .bounds(bounds::first)
        .evaluation(evaluate::movement::space_to_depth)
        .forms(&steps::SPACE_TO_DEPTH),
    GridSample = since(16, grid_sample_16)
        .since(20, grid_sample_20)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 1])))
        .run_check(cpu::nn::run_grid_sample)
        .traits(&[Traits::MAGNIFIES])
        .forms(&steps::GRID_SAMPLE),
    AffineGrid = since(20, affine_grid)
        .batching(Batching::Lanes(batching::affine_grid))
        .load_check(cpu::nn::load_affine_grid)
        .evaluation(evaluate::generate::affine_grid)
        .forms(&lowerings::AFFINE_GRID),
    Col2Im = since(18, col_to_im)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::nn::load_col2im)
        .evaluation(evaluate::windows::col_to_im)
        .forms(&lowerings::COL_TO_IM),
    CenterCropPad = since(18, center_crop_pad)
        .batching(Batching::Lanes(batching::center_crop_pad))
        .bounds(bounds::first_or_zero)
        .forms(&lowerings::CENTER_CROP_PAD)
        .load_check(cpu::shape::load_center_crop_pad)
        .run_check(cpu::shape::run_with_lists),
    ImageDecoder = since(20, image_decoder),
    MsGridSample = since(1, grid_sample_16)
        .signature("T, T -> T")
        .named("com.microsoft::GridSample")
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 1])))
        .traits(&[Traits::MAGNIFIES]),
];

fn block_size(node: &Node) -> Checked<Size> {
    node.choice("mode", &["DCR", "CRD"])?;
    node.positive("blocksize", None).map(Size::Int)
}

fn depth_to_space(node: &Node) -> Outputs {
    let ([batch, channels, height, width], block) = (node.dims(0)?, block_size(node)?);
    expect_multiple(node, channels, block * block, "the number of channels")?;
    one(Tensor::new([batch, channels.floor_div(block * block), height * block, width * block]))
}

fn space_to_depth(node: &Node) -> Outputs {
    let ([batch, channels, height, width], block) = (node.dims(0)?, block_size(node)?);
    expect_multiple(node, height, block, "the height")?;
    expect_multiple(node, width, block, "the width")?;
    one(Tensor::new([batch, channels * block * block, height.floor_div(block), width.floor_div(block)]))
}

fn grid_sample_16(node: &Node) -> Outputs {
    node.choice("mode", &["bilinear", "nearest", "bicubic"])?;
    // This version is defined for rank 4, but ONNX Runtime runs it on volumes too.
    grid_sample(node, shared_rank(node, &[0, 1]).or(Some(4)))
}

fn grid_sample_20(node: &Node) -> Outputs {
    node.choice("mode", &["linear", "nearest", "cubic"])?;
    grid_sample(node, shared_rank(node, &[0, 1]))
}

/// The grid's last axis holds one coordinate for each spatial axis of the image.
fn grid_sample(node: &Node, rank: Option<usize>) -> Outputs {
    node.choice("padding_mode", &["zeros", "border", "reflection"])?;
    let mut image = Image::read(node, 0, rank, Channels::First)?;
    let grid = Image::read(node, 1, rank, Channels::Last)?;
    image.batch = node.same(image.batch, grid.batch, "batch sizes in the input and the grid")?;
    node.same(grid.channels, Size::of(image.spatial.len()), "numbers of coordinates and spatial axes")?;
    let output = Tensor::new(image.with(image.channels, &grid.spatial));
    let has_pixels = Cond::all(image.spatial.iter().map(|size| size.at_least(1)));
    node.require(has_pixels.or(output.is_empty()), Code::ShapeMismatch, || "has no pixels to sample".into())?;
    one(output)
}

fn affine_grid(node: &Node) -> Outputs {
    let [batch, rows, _] = node.dims(0)?;
    let listed = node.tensor(1).count() - 2;
    let axes = match listed.as_int().or(rows.as_int()) {
        Some(axes @ (2 | 3)) => axes,
        Some(axes) => {
            return fail(Code::ShapeMismatch, format!("needs 2 or 3 spatial axes, but gets {axes}"));
        }
        None => return unknown("the length of a list of sizes or axes is not fixed"),
    };
    let size = sizes_of(node, 1, axes as usize + 2, "the size")?;
    let batch = node.same(batch, size[0], "batch sizes in the matrices and the size")?;
    node.expect(0, &[batch, axes.into(), (axes + 1).into()], "the matrices")?;
    node.kernel_needs(Cond::all(size[2..].iter().map(|size| size.at_least(1))), || {
        "is for an empty image".into()
    });
    one(Tensor::new([&[batch], &size[2..], &[axes.into()]].concat()))
}

fn col_to_im(node: &Node) -> Outputs {
    let [batch, rows, columns] = node.dims(0)?;
    let rank = [1, 2].into_iter().find_map(|input| node.tensor(input).small_count());
    let Some(rank @ ..=MAX_RANK) = rank else {
        return unknown("the length of a list of sizes or axes is not fixed");
    };
    let image = sizes_of(node, 1, rank, "the image shape")?;
    let block = sizes_of(node, 2, rank, "the block shape")?;
    let places = izip!(Window::read(node, &block)?, &image).map(|(window, &size)| window.places(node, size));
    node.same(columns, places.product::<Checked<Size>>()?, "numbers of columns and blocks")?;
    let block_elements: Size = block.iter().product();
    expect_multiple(node, rows, block_elements, "the number of rows")?;
    one(Tensor::new([batch, rows.floor_div(block_elements)].into_iter().chain(image)))
}

fn center_crop_pad(node: &Node) -> Outputs {
    let Some(axes) = node.ints("axes")? else {
        let shape = match node.tensor(0).rank() {
            Some(rank) => sizes_of(node, 1, rank, "the shape")?,
            None => node.target_shape(1)?,
        };
        node.shape_of(0, shape.len())?;
        return one(Tensor::new(shape));
    };
    let mut shape = Shape::from(node.shape(0)?);
    for (axis, size) in izip!(node.axes(axes, shape.len())?, sizes_of(node, 1, axes.len(), "the shape")?) {
        shape[axis] = size;
    }
    one(Tensor::new(shape))
}

fn image_decoder(node: &Node) -> Outputs {
    node.dims::<1>(0)?;
    let is_gray = node.choice("pixel_format", &["RGB", "BGR", "Grayscale"])? == "Grayscale";
    let side = || node.data_size(0, Size::Unknown);
    one(Tensor::new([side(), side(), Size::Int(if is_gray { 1 } else { 3 })]))
}
