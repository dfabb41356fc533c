//! Convolutions: plain, quantized, fused, transposed, deformable and causal.

use super::{
    image::{Channels, Image},
    window::{Padding, Window, listed_kernel, per_axis},
};
use crate::ops::{
    kit::expect::{expect_count, expect_multiple, expect_per_tensor, shared_rank},
    prelude::*,
};
use itertools::izip;

operators![
    Conv = since(1, conv)
        .traits(&[Traits::SLIDES, Traits::CONVOLVES])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_conv)
        .bounds(bounds::conv)
        .sensitivity(Sensitivity::Product)
        .evaluation(evaluate::products::conv),
    ConvInteger = since(10, conv_integer)
        .traits(&[Traits::SLIDES, Traits::CONVOLVES])
        .auxiliary(&[2, 3])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_conv)
        .run_check(cpu::windows::run_conv_integer),
    QLinearConv = since(10, qlinear_conv)
        .traits(&[Traits::SLIDES])
        .auxiliary(&[1, 2, 4, 5, 6, 7])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_qlinear_conv)
        .run_check(cpu::windows::run_qlinear_conv),
    ConvTranspose = since(1, conv_transpose)
        .traits(&[Traits::SLIDES])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_conv_transpose)
        .bounds(bounds::conv_transpose)
        .sensitivity(Sensitivity::Product)
        .evaluation(evaluate::windows::conv_transpose),
    DeformConv = since(19, deform_conv)
        .traits(&[Traits::SLIDES, Traits::CONVOLVES])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0, 2, 4])))
        .load_check(cpu::windows::load_window),
    CausalConvWithState = since(27, causal_conv)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0, 3])))
        .forms(&steps::CAUSAL_CONV),
    FusedConv = since(1, conv)
        .named("com.microsoft::FusedConv")
        .forms(&lowerings::FUSED_CONV)
        .traits(&[Traits::SLIDES, Traits::CONVOLVES])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0, 3])))
        .bounds(|call| bounds::activated(call, bounds::conv(call)))
        .sensitivity(Sensitivity::Product)
        .load_check(cpu::fused::load_conv),
    NhwcConv = since(1, nhwc_conv)
        .named("com.microsoft::NhwcConv")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .bounds(bounds::conv)
        .sensitivity(Sensitivity::Product),
    MsQLinearConv = since(1, qlinear_conv)
        .named("com.microsoft::QLinearConv")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0]))),
];

/// The operands that every convolution has.
struct Convolution {
    image: Image,
    /// The weights' `batch` counts the filters, or the input channels if the convolution is transposed.
    weights: Image,
    windows: Vec<Window>,
    groups: i64,
}

impl Convolution {
    fn read(node: &Node, order: Channels, weights: usize, weight_order: Channels) -> Checked<Self> {
        let listed = node.ints("kernel_shape")?.filter(|kernel| !kernel.is_empty());
        let rank = shared_rank(node, &[weights, 0]).or(listed.map(|kernel| kernel.len() + 2));
        let image = Image::read(node, 0, rank, order)?;
        let mut weights = Image::read(node, weights, rank, weight_order)?;
        if listed.is_some() {
            let what = "sizes in `kernel_shape` and the weights";
            weights.spatial = node.same_shape(&listed_kernel(node)?, &weights.spatial, what)?;
        }
        let windows = Window::read(node, &weights.spatial)?;
        let has_pads = node.ints("pads")?.is_some_and(|pads| pads.iter().any(|&pad| pad != 0));
        if has_pads && windows.iter().any(|window| window.padding != Padding::Listed) {
            return fail(Code::BadAttribute, "has both `pads` and `auto_pad`");
        }
        Ok(Self { image, weights, windows, groups: node.positive("group", Some(1))? })
    }

    fn filters(&self) -> Size {
        self.weights.batch
    }

    fn taps(&self) -> Size {
        self.weights.spatial.iter().product()
    }

    /// The output's shape.
    fn apply(&self, node: &Node) -> Checked<Shape> {
        let (channels, per_group, groups) = (self.image.channels, self.weights.channels, self.groups);
        node.require(channels.equals(per_group * groups), Code::ShapeMismatch, || match groups {
            1 => format!("has weights for {per_group} channels, but gets {channels}"),
            _ => format!("has weights for {groups} groups of {per_group} channels, but gets {channels}"),
        })?;
        expect_multiple(node, self.filters(), groups, "the number of filters")?;
        let is_same_and_dilated = self.windows.iter().any(|window| window.is_same_and_dilated());
        node.kernel_needs(!is_same_and_dilated, || {
            "has `SAME` padding with dilation; list its `pads`".into()
        });
        let places =
            izip!(&self.windows, &self.image.spatial).map(|(window, &size)| window.places(node, size));
        let shape = self.image.with(self.filters(), &places.collect::<Checked<Shape>>()?);
        node.performs(|| shape.iter().product::<Size>() * per_group * self.taps());
        Ok(shape)
    }

    fn expect_per_filter(&self, node: &Node, input: usize) -> Checked<()> {
        expect_count(node, input, &[Size::ONE, self.filters()], "the weights' scale or zero point")
    }
}

fn conv(node: &Node) -> Outputs {
    float_conv(node, Channels::First)
}

fn nhwc_conv(node: &Node) -> Outputs {
    float_conv(node, Channels::Last)
}

/// A fused convolution has a fourth input, which it adds to the result.
fn float_conv(node: &Node, order: Channels) -> Outputs {
    let conv = Convolution::read(node, order, 1, order)?;
    let shape = conv.apply(node)?;
    node.expect(2, &[conv.filters()], "the bias")?;
    node.expect(3, &shape, "the summand")?;
    one(Tensor::new(shape))
}

fn conv_integer(node: &Node) -> Outputs {
    let conv = Convolution::read(node, Channels::First, 1, Channels::First)?;
    let shape = conv.apply(node)?;
    expect_per_tensor(node, &[2])?;
    conv.expect_per_filter(node, 3)?;
    one(Tensor::new(shape))
}

/// `channels_last` leaves the weights as they are.
fn qlinear_conv(node: &Node) -> Outputs {
    let conv = Convolution::read(node, Channels::of(node, false)?, 3, Channels::First)?;
    let shape = conv.apply(node)?;
    expect_per_tensor(node, &[1, 2, 6, 7])?;
    conv.expect_per_filter(node, 4)?;
    conv.expect_per_filter(node, 5)?;
    expect_count(node, 8, &[conv.filters()], "the bias")?;
    one(Tensor::new(shape))
}

fn deform_conv(node: &Node) -> Outputs {
    let conv = Convolution::read(node, Channels::First, 1, Channels::First)?;
    let shape = conv.apply(node)?;
    let offset_groups = node.positive("offset_group", Some(1))?;
    expect_multiple(node, conv.image.channels, offset_groups, "the number of channels")?;
    let (taps, places) = (conv.taps() * offset_groups, &shape[2..]);
    node.expect(2, &conv.image.with(taps * Size::of(places.len()), places), "the offsets")?;
    node.expect(3, &[conv.filters()], "the bias")?;
    node.expect(4, &conv.image.with(taps, places), "the mask")?;
    one(Tensor::new(shape))
}

fn conv_transpose(node: &Node) -> Outputs {
    let conv = Convolution::read(node, Channels::First, 1, Channels::First)?;
    let Convolution { image, weights, windows, groups } = &conv;
    let channels = node.same(image.channels, weights.batch, "channels in the input and the weights")?;
    expect_multiple(node, channels, *groups, "the number of channels")?;
    let filters = weights.channels * *groups;
    node.expect(2, &[filters], "the bias")?;
    let extras = per_axis(node, "output_padding", windows.len(), 0, 0)?;
    let targets = match node.ints("output_shape")?.unwrap_or_default() {
        [] => &[],
        list if list.len() == windows.len() => list,
        // ONNX Runtime also takes a whole shape, and ignores its batch and channels.
        [_, _, list @ ..] if list.len() == windows.len() => list,
        list => {
            let message = format!("needs `output_shape` of length {}, but has {}", windows.len(), show(list));
            return fail(Code::BadAttribute, message);
        }
    };
    let size = |axis: usize| {
        transposed_size(node, windows[axis], image.spatial[axis], extras[axis], targets.get(axis).copied())
    };
    let spatial = (0..windows.len()).map(size).collect::<Checked<Shape>>()?;
    let falls_short = |(window, &extra): (&Window, &i64)| {
        window.padding == Padding::Same && node.proves((window.span() + extra).less_than(window.stride))
    };
    if targets.is_empty() && izip!(windows, &extras).any(falls_short) {
        let message =
            "has `SAME` padding and a stride past its window, so ONNX Runtime gives a smaller output";
        node.warn(Code::RuntimesDiffer, message);
    }
    node.performs(|| node.tensor(0).count() * weights.channels * conv.taps());
    one(Tensor::new(image.with(filters, &spatial)))
}

fn transposed_size(
    node: &Node,
    window: Window,
    size: Size,
    extra: i64,
    target: Option<i64>,
) -> Checked<Size> {
    let limit = window.stride.max(window.dilation);
    if extra >= limit {
        return fail(Code::BadAttribute, format!("needs `output_padding` below {limit}, but has {extra}"));
    }
    let output = match target {
        Some(target) => {
            let covered = Window { before: 0, after: 0, ..window }.cover(size);
            node.require((covered + (limit - 1)).at_least(target), Code::ShapeMismatch, || {
                format!("cannot reach the `output_shape` {target} from an axis of {size}")
            })?;
            // ONNX Runtime adds less than a stride, also where the dilation is larger.
            node.kernel_needs((covered + (window.stride - 1)).at_least(target), || {
                format!("would add a stride or more to reach the `output_shape` {target}")
            });
            target.into()
        }
        None if window.padding == Padding::Same => return Ok(size * window.stride),
        None => window.cover(size) + extra,
    };
    let message = || format!("would make an axis of size {output} from one of {size}");
    node.require(output.at_least(1), Code::ShapeMismatch, message).map(|()| output)
}

/// A depthwise convolution over time that carries the samples it still needs to the next call.
fn causal_conv(node: &Node) -> Outputs {
    node.choice("activation", &["none", "silu", "swish"])?;
    let ([batch, channels, length], [filters, _, kernel]) = (node.dims(0)?, node.dims(1)?);
    let channels = node.same(channels, filters, "channels in the input and the weights")?;
    node.expect(1, &[channels, Size::ONE, kernel], "the weights")?;
    node.require(kernel.at_least(1), Code::ShapeMismatch, || "has an empty kernel".into())?;
    let state = [batch, channels, (kernel - 1) * node.positive("dilation", Some(1))?];
    node.expect(2, &[channels], "the bias")?;
    node.expect(3, &state, "the past state")?;
    node.performs(|| batch * channels * length * kernel);
    many([Tensor::new([batch, channels, length]), Tensor::new(state)])
}
