//! Pooling over windows or whole images, and its inverse.

use super::{
    image::{Channels, Image},
    window::{Padding, Window, listed_kernel},
};
use crate::ops::{
    kit::expect::{expect_per_tensor, sizes_of},
    prelude::*,
};
use itertools::izip;

const QUANTIZED: &str = "T:int8|uint8, float32, T?, float32, T? -> T";

operators![
    MaxPool = since(1, pool_before_22)
        .since(8, pool_before_22)
        .since(12, pool_before_22)
        .since(22, pool)
        .traits(&[Traits::SLIDES])
        .batching(Batching::Recasts(batching::Decomposition::Positions, batching::max_pool))
        .load_check(cpu::windows::load_pool)
        .run_check(cpu::windows::run_max_pool)
        .bounds(bounds::first)
        .evaluation(evaluate::windows::max_pool)
        .forms(&steps::MAX_POOL),
    AveragePool = since(1, pool_before_22)
        .since(22, pool)
        .traits(&[Traits::SLIDES])
        .batching(Batching::Averages(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_pool)
        .run_check(cpu::windows::run_average_pool)
        .bounds(bounds::average_pool)
        .sensitivity(Sensitivity::Averages)
        .evaluation(evaluate::windows::average_pool)
        .forms(&steps::AVERAGE_POOL),
    LpPool = since(1, pool_before_22)
        .since(22, pool)
        .traits(&[Traits::SLIDES])
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_pool)
        .run_check(cpu::windows::run_pool)
        .forms(&steps::LP_POOL),
    GlobalAveragePool = since(1, global_pool)
        .traits(&[Traits::KEEPS_AXES])
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .run_check(cpu::windows::run_pool)
        .bounds(bounds::global_average_pool)
        .sensitivity(Sensitivity::Averages)
        .evaluation(evaluate::windows::average_pool),
    GlobalMaxPool = since(1, global_pool)
        .traits(&[Traits::KEEPS_AXES])
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .run_check(cpu::windows::run_pool)
        .bounds(bounds::first)
        .evaluation(evaluate::windows::max_pool),
    GlobalLpPool = since(1, global_pool)
        .traits(&[Traits::KEEPS_AXES])
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .run_check(cpu::windows::run_pool),
    MaxUnpool =
        since(9, max_unpool).load_check(cpu::windows::load_max_unpool).run_check(cpu::windows::run_pool),
    NhwcMaxPool = since(1, nhwc_pool)
        .signature("T:float16|int8|uint8 -> T")
        .named("com.microsoft::NhwcMaxPool")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_pool_pads),
    QLinearAveragePool = since(1, qlinear_pool)
        .named("com.microsoft::QLinearAveragePool")
        .batching(Batching::Windows(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::windows::load_pool_pads),
    QLinearGlobalAveragePool = since(1, global_pool)
        .signature(QUANTIZED)
        .named("com.microsoft::QLinearGlobalAveragePool")
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0]))),
];

/// Whose word decides how many windows there are. They differ only at the edges.
#[derive(Clone, Copy, PartialEq)]
enum Definition {
    /// `ceil_mode` keeps a last window that starts in the padding.
    Before22,
    Since22,
    /// For the operators that ONNX Runtime defines.
    Runtime,
}

fn pool_before_22(node: &Node) -> Outputs {
    pooled(node, Channels::First, Definition::Before22)
}

fn pool(node: &Node) -> Outputs {
    pooled(node, Channels::First, Definition::Since22)
}

fn nhwc_pool(node: &Node) -> Outputs {
    pooled(node, Channels::Last, Definition::Runtime)
}

fn qlinear_pool(node: &Node) -> Outputs {
    expect_per_tensor(node, &[1, 2, 3, 4])?;
    pooled(node, Channels::of(node, false)?, Definition::Runtime)
}

/// MaxPool's indices have the shape of its values.
fn pooled(node: &Node, order: Channels, definition: Definition) -> Outputs {
    let (kernel, rounds_up) = (listed_kernel(node)?, node.flag_is_one("ceil_mode", false)?);
    let image = Image::read(node, 0, Some(kernel.len() + 2), order)?;
    let windows = Window::read(node, &kernel)?;
    let (mut spatial, mut departure) = (Shape::new(), None);
    for (window, &size) in izip!(windows, &image.spatial) {
        // Unlike a convolution, a pool whose window is a little too large runs and gives an empty axis.
        window.fit(node, size, Size::Int(window.stride) * 2 - 1)?;
        if window.padding == Padding::Same && !node.proves(window.span().at_least(window.stride)) {
            let is_covered = window.cover(size.ceil_div(window.stride)).at_least(size);
            let has_gap = !node.proves(is_covered);
            if has_gap && definition == Definition::Runtime {
                node.leave_unchecked();
            }
            if has_gap && rounds_up && definition == Definition::Before22 {
                // Its plan of memory then has one more window than its kernel.
                departure = Some("`SAME` padding with `ceil_mode` and gaps between the windows");
            }
        }
        let axis = PooledAxis { window, size, rounds_up };
        let count = axis.count(definition);
        if definition == Definition::Runtime && window.is_same_and_dilated() {
            let message = || format!("cannot fit a window of {} into an axis of {size}", window.span());
            node.require(count.at_least(0), Code::ShapeMismatch, message)?;
        }
        spatial.push(count.max(0));
        departure = departure.or_else(|| axis.departure(node, definition));
    }
    expect_pixels(node, &image)?;
    if let Some(case) = departure {
        node.warn(Code::RuntimesDiffer, format!("has {case}, for which ONNX Runtime gives another size"));
    }
    many(vec![Tensor::new(image.with(image.channels, &spatial)); node.output_count()])
}

#[derive(Clone, Copy)]
struct PooledAxis {
    window: Window,
    size: Size,
    rounds_up: bool,
}

impl PooledAxis {
    fn count(self, definition: Definition) -> Size {
        let Self { window, size, rounds_up } = self;
        let (room, stride) = (window.room(size), window.stride);
        match (window.padding, rounds_up, definition) {
            (Padding::Listed, true, Definition::Before22) => room.ceil_div(stride) + 1,
            // Each window must start before the padding at the end.
            (Padding::Listed, true, _) | (Padding::Valid, true, Definition::Runtime) => {
                (room + stride).min(size + window.before).ceil_div(stride)
            }
            (Padding::Listed | Padding::Valid, false, Definition::Runtime) => room.truncating_div(stride) + 1,
            (Padding::Same, _, Definition::Runtime) if window.dilation > 1 => {
                // The padding is that of a window without dilation.
                let room = (size.ceil_div(stride) - 1) * stride + window.kernel - window.span();
                (if rounds_up { room.ceil_div(stride) } else { room.truncating_div(stride) }) + 1
            }
            _ => room.floor_div(stride) + 1,
        }
    }

    /// The case in which ONNX Runtime leaves the specification, if this axis can meet it.
    fn departure(self, node: &Node, definition: Definition) -> Option<&'static str> {
        let Self { window, size, rounds_up } = self;
        if definition == Definition::Runtime {
            return None;
        }
        if window.is_same_and_dilated() && window.kernel != Size::ONE {
            return Some("`SAME` padding with dilation");
        }
        // Nearly every pool on an open size can be fed too little, so that alone is not worth a warning.
        if !rounds_up && !node.proves(window.room(size).less_than(0)) {
            return None;
        }
        let agree = self.count(definition).max(0).equals(self.count(Definition::Runtime));
        (!node.proves(agree)).then_some(match window.padding {
            _ if !rounds_up => "a window larger than its input",
            Padding::Valid => "`VALID` padding with `ceil_mode`",
            _ => "a last window that can start in the padding",
        })
    }
}

/// Only the batch may be empty: a window with no elements has no value.
fn expect_pixels(node: &Node, image: &Image) -> Checked<()> {
    node.kernel_needs(image.channels.at_least(1).or(image.batch.equals(0)), || "gets no channels".into());
    let filled = Cond::all(image.spatial.iter().map(|size| size.at_least(1)));
    node.require(filled.or(image.batch.equals(0)), Code::ShapeMismatch, || {
        format!("cannot pool an empty image of {}", show(&image.spatial))
    })
}

fn global_pool(node: &Node) -> Outputs {
    expect_per_tensor(node, &[1, 2, 3, 4])?;
    let image = Image::read(node, 0, None, Channels::of(node, false)?)?;
    expect_pixels(node, &image)?;
    one(Tensor::new(image.with(image.channels, &vec![Size::ONE; image.spatial.len()])))
}

fn max_unpool(node: &Node) -> Outputs {
    let kernel = listed_kernel(node)?;
    let rank = kernel.len() + 2;
    let image = Image::read(node, 0, Some(rank), Channels::First)?;
    node.expect(1, &image.with(image.channels, &image.spatial), "the indices")?;
    let covered =
        izip!(Window::read(node, &kernel)?, &image.spatial).map(|(window, &size)| window.cover(size));
    let shape = image.with(image.channels, &covered.collect::<Shape>());
    if node.has(2) {
        let target = sizes_of(node, 2, rank, "the output shape")?;
        let is_large_enough = Cond::all(izip!(&target, &shape).map(|(given, &least)| given.at_least(least)));
        node.kernel_needs(is_large_enough, || {
            format!("cannot unpool {} into {}", show(&shape), show(&target))
        });
        return unpooled(node, target);
    }
    for size in &shape {
        node.require(size.at_least(0), Code::ShapeMismatch, || {
            format!("cannot make an axis of size {size}")
        })?;
    }
    unpooled(node, shape)
}

/// The indices count through all elements of the output.
fn unpooled(node: &Node, shape: Shape) -> Outputs {
    let output = Tensor::new(shape);
    if node.tensor(1).extremes().is_some() {
        node.elements_within(1, Size::ZERO, output.count() - 1, "index")?;
    }
    one(output)
}
