//! Operators on the pixels of images.

use crate::ops::convert::{
    prelude::*,
    steps::{Window, pads},
};

pub const CENTER_CROP_PAD: Forms = lowered(center_crop_pad);
pub const COL_TO_IM: Forms = lowered(col_to_im);

/// The largest kernel that is stored for a convolution that only moves or adds elements.
const MAX_KERNEL: i64 = 1 << 22;

pub fn depth_to_space(draft: Draft) -> Converted {
    let (x, block, builder) = (draft.input(0)?, draft.positive("blocksize")?, draft.builder);
    let [batch, height, width] = [0, 2, 3].map(|axis| x.size(axis));
    let channels = x.size(1) / block / block;
    let blocks = if draft.text("mode") == Some("CRD") {
        x.reshape(sizes![builder; batch, channels, block, block, height, width]).transpose([0, 1, 4, 2, 5, 3])
    } else {
        x.reshape(sizes![builder; batch, block, block, channels, height, width]).transpose([0, 3, 4, 1, 5, 2])
    };
    one(blocks.reshape(sizes![builder; batch, channels, height * block, width * block]))
}

pub fn space_to_depth(draft: Draft) -> Converted {
    let (x, block, builder) = (draft.input(0)?, draft.positive("blocksize")?, draft.builder);
    let (batch, channels, height, width) = (x.size(0), x.size(1), x.size(2) / block, x.size(3) / block);
    let order = if draft.text("mode") == Some("CRD") { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    let blocks = x.reshape(sizes![builder; batch, channels, height, block, width, block]).transpose(order);
    one(blocks.reshape(sizes![builder; batch, channels * block * block, height, width]))
}

/// A negative pad cuts. Div rounds toward 0, which leaves the odd pixel at the end either way.
fn center_crop_pad(draft: Draft) -> Converted {
    let ([x, target], builder) = (draft.operands()?, draft.builder);
    let axes = draft.ints("axes").map_or_else(|| x.rank().map(|rank| (0..rank).collect()), Ok)?;
    let change = target.cast(DType::Int64) - x.sizes_of(axes.iter().copied());
    let before = change / 2;
    x.node(Op::Pad, &[sizes![builder; before, change - before], x.scalar(0.0), builder.ints(&axes)])
        .make_all()
}

pub fn zero_padded<'b>(x: Value<'b>, windows: &[Window]) -> Value<'b> {
    let (pads, builder) = (pads(windows, |x| x.before, |x| x.after), x.builder);
    if pads.iter().all(|&pad| pad == 0) {
        return x;
    }
    let axes = builder.ints(&(2..).take(windows.len()).collect_vec());
    x.node(Op::Pad, &[builder.ints(&pads), x.scalar(0.0), axes]).make()
}

fn checked_product(sizes: &[i64]) -> Attempt<i64> {
    let product = sizes.iter().try_fold(1i64, |product, &size| product.checked_mul(size));
    product
        .filter(|product| (1..=MAX_KERNEL).contains(product))
        .ok_or_else(|| obstacle("has too large a kernel"))
}

/// For dilated windows: a convolution with ones gives the sums, and the same of an image of ones the counts.
pub fn average_pool<'b>(draft: Draft<'b>) -> Converted<'b> {
    let (x, windows, builder) = (draft.input(0)?, Window::all(&draft)?, draft.builder);
    let (dtype, channels, rounds_up) = (x.dtype()?, x.fixed_size(1)?, draft.int("ceil_mode") == Some(1));
    if rounds_up
        && (draft.text("auto_pad") == Some("VALID")
            || windows.iter().any(|x| x.after_for_rounding_up() < x.after))
    {
        return refuse("has `ceil_mode` with a padding on which runtimes differ");
    }
    let end = |window: &Window| if rounds_up { window.after_for_rounding_up() } else { window.after };
    // A pool gives an empty axis where one pixel is lacking, and a convolution fails. So it gets a spare window.
    let may_lack_one = |&(axis, window): &(i64, &Window)| {
        let padded = x.formula(axis) + (window.before + end(window));
        window.stride == 1 && !builder.proves(padded.at_least(window.span()))
    };
    let spare = (2..).zip(&windows).filter(may_lack_one).map(|(axis, _)| axis).collect_vec();
    let sums = |image: Value<'b>, channels: i64, mut pads: Vec<i64>| {
        for &axis in &spare {
            pads[windows.len() + axis as usize - 2] += 1;
        }
        let dims = [channels, 1].into_iter().chain(windows.iter().map(|x| x.kernel)).collect_vec();
        let ones = builder.table(dtype, &dims, (0..checked_product(&dims)?).map(|_| 1.0))?;
        let conv = image.node(Op::Conv, &[ones]).with("group", channels).with("pads", pads);
        let conv = conv.with("strides", windows.iter().map(|x| x.stride).collect_vec());
        Ok(conv.with("dilations", windows.iter().map(|x| x.dilation).collect_vec()).make())
    };
    let mut extent = x.sizes_of(2..x.rank()?);
    let mut uncounted = pads(&windows, |x| x.before, end);
    if draft.flag("count_include_pad") {
        extent = extent + builder.ints(&windows.iter().map(|x| x.before + x.after).collect_vec());
        uncounted = pads(&windows, |_| 0, |x| end(x) - x.after);
    }
    let counts = sums(x.scalar(1.0).expand(sizes![builder; 1, 1, extent]), 1, uncounted)?;
    let averages = sums(x, channels, pads(&windows, |x| x.before, end))? / counts.max(1);
    one(spare.iter().fold(averages, |averages, &axis| averages.slice(axis, 0, -1)))
}

/// A transposed convolution whose kernel has one 1 for each place in the block.
fn col_to_im(draft: Draft) -> Converted {
    let ([columns, image, _], builder) = (draft.operands()?, draft.builder);
    let block = draft.numbers(2, "a block shape")?.unwrap_or_default();
    let (places, axes) = (checked_product(&block)?, block.len());
    let windows = Window::all(&draft.clone().with("kernel_shape", block.clone()))?;
    let listed = |entry: fn(&Window) -> i64| windows.iter().map(entry).collect_vec();
    let room = image + builder.ints(&listed(|x| x.before + x.after - (x.kernel - 1) * x.dilation - 1));
    let strides = builder.ints(&listed(|x| x.stride));
    let (batch, channels) = (columns.size(0), columns.size(1) / places);
    let blocks = columns.reshape(sizes![builder; batch * channels, places, room / strides + 1]);
    let diagonal =
        (0..checked_product(&[places, places])?).map(|at| f64::from(u8::from(at % (places + 1) == 0)));
    let kernel = builder.table(columns.dtype()?, &[&[places, 1], &block[..]].concat(), diagonal)?;
    let spread = blocks.node(Op::ConvTranspose, &[kernel]).with("strides", listed(|x| x.stride));
    let spread = spread.with("dilations", listed(|x| x.dilation)).make();
    // The blocks may end before the padded image does, and the padding is cut off.
    let cuts = [
        builder.ints(&listed(|x| -x.before)),
        room - room / strides * strides - builder.ints(&listed(|x| x.after)),
    ];
    let spatial = builder.ints(&(2..).take(axes).collect_vec());
    let cut = spread.node(Op::Pad, &[builder.concat(&cuts, 0), spread.scalar(0.0), spatial]).make();
    one(cut.reshape(sizes![builder; batch, channels, image]))
}
