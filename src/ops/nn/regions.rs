//! Operators of detection models, which work on boxes in an image.

use super::window::per_axis;
use crate::ops::{kit::expect::expect_count, prelude::*};

operators![
    MaxRoiPool = since(1, max_roi_pool).traits(&[Traits::MAGNIFIES]),
    RoiAlign = since(10, roi_align)
        .load_check(cpu::nn::load_roi_align)
        .traits(&[Traits::MAGNIFIES])
        .forms(&steps::ROI_ALIGN),
    NonMaxSuppression = since(10, non_max_suppression)
        .batching(Batching::Forbids("gives each sample a result of another size"))
        .sensitivity(Sensitivity::Chooses)
        .run_check(cpu::nn::run_non_max_suppression),
];

/// Each region is the number of its image and four coordinates.
fn max_roi_pool(node: &Node) -> Outputs {
    let ([_, channels, _, _], [regions, _]) = (node.dims(0)?, node.dims(1)?);
    node.expect(1, &[regions, 5.into()], "the regions")?;
    node.needs("pooled_shape", Node::ints)?;
    let pooled = per_axis(node, "pooled_shape", 2, 1, 1)?;
    one(Tensor::new([regions, channels, pooled[0].into(), pooled[1].into()]))
}

fn roi_align(node: &Node) -> Outputs {
    let ([batch, channels, _, _], [regions, _], [indices]) = (node.dims(0)?, node.dims(1)?, node.dims(2)?);
    node.expect(1, &[regions, 4.into()], "the regions")?;
    let regions = node.same(regions, indices, "numbers of regions and batch indices")?;
    if let Some((least, greatest)) = node.tensor(2).extremes() {
        node.note_read(2, true);
        let in_range = least.at_least(0).and(greatest.less_than(batch));
        node.require(in_range.or(regions.equals(0)), Code::IndexOutOfRange, || {
            format!("has batch indices from {least} to {greatest} for a batch of {batch}")
        })?;
    }
    let (height, width) = (node.positive("output_height", Some(1))?, node.positive("output_width", Some(1))?);
    one(Tensor::new([regions, channels, height.into(), width.into()]))
}

/// Each row is an image, a class and a box. Without a limit per class, nothing is selected.
fn non_max_suppression(node: &Node) -> Outputs {
    let ([batch, boxes, _], [_, classes, _]) = (node.dims(0)?, node.dims(1)?);
    node.expect(0, &[batch, boxes, 4.into()], "the boxes")?;
    node.expect(1, &[batch, classes, boxes], "the scores")?;
    for input in (3..5).filter(|&input| node.has(input)) {
        if node.proves(node.tensor(input).count().at_least(2)) {
            node.warn(
                Code::RuntimesDiffer,
                "has several values for a threshold, of which ONNX Runtime takes the first",
            );
        } else {
            expect_count(node, input, &[Size::ONE], "a threshold")?;
        }
    }
    if let format @ (..0 | 2..) = node.int_or("center_point_box", 0)? {
        return fail(Code::BadAttribute, format!("needs `center_point_box` of 0 or 1, but has {format}"));
    }
    let limit = if node.has(2) { node.scalar(2)?.size() } else { Size::ZERO };
    let per_class = if limit.is_known() { limit.max(0).min(boxes) } else { boxes };
    one(Tensor::new([node.data_size(0, batch * classes * per_class), 3.into()]))
}
