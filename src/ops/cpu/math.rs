//! Arithmetic, casts, reductions, signals and quantized products.

use crate::ops::{math::einsum, prelude::*};
use itertools::Itertools;

pub fn load_mod(node: &Node) -> Checked<()> {
    node.kernel_needs_flag("fmod")?;
    divisor(node)
}

pub fn run_mod(node: &Node) -> Checked<()> {
    if let Some(dtype) = node.tensor(0).dtype.filter(|dtype| !dtype.is_integer() && node.opset < 28) {
        node.kernel_needs(node.flag("fmod", false)?, || format!("takes {dtype} only with `fmod` 1"));
    }
    divisor(node)
}

/// A stored divisor is looked at on loading, and any other in the run.
pub fn divisor(node: &Node) -> Checked<()> {
    let divisor = node.tensor(1);
    if divisor.dtype.is_some_and(DType::is_integer) {
        let has_zero = divisor.elements().is_some_and(|all| all.contains(&Element::Int(Size::ZERO)));
        let is_zero = divisor.extremes() == Some((Size::ZERO, Size::ZERO));
        if has_zero || is_zero {
            node.kernel_needs(divisor.is_empty(), || "divides integers by 0".into());
        }
    }
    Ok(())
}

pub fn load_einsum(node: &Node) -> Checked<()> {
    let (terms, _) = einsum::parse(node.needs("equation", Node::text)?)?;
    node.standard_needs(ellipsis_ranks(node, &terms).all_equal(), || {
        "has operands in which `...` stands for different numbers of axes".into()
    });
    Ok(())
}

pub fn run_einsum(node: &Node) -> Checked<()> {
    let (terms, result) = einsum::parse(node.needs("equation", Node::text)?)?;
    let keeps_them = result.contains(&einsum::ELLIPSIS) || ellipsis_ranks(node, &terms).all(|rank| rank == 0);
    node.kernel_needs(keeps_them, || "cannot sum over `...`; name those axes".into());
    Ok(())
}

/// For each operand of known rank that has `...`, how many axes that stands for.
fn ellipsis_ranks(node: &Node, terms: &[Vec<u8>]) -> impl Iterator<Item = usize> {
    let with_ellipsis = terms.iter().enumerate().filter(|(_, term)| term.contains(&einsum::ELLIPSIS));
    with_ellipsis.filter_map(|(input, term)| node.tensor(input).rank()?.checked_sub(term.len() - 1))
}

/// Without a kernel, Clip is expanded into a Where, which lacks these dtypes too.
pub fn load_clip(node: &Node) -> Checked<()> {
    if node.has(1) || node.has(2) {
        node.kernel_lacks_dtypes(0, &[DType::Int16, DType::Uint16, DType::Bfloat16], "");
    }
    Ok(())
}

pub fn run_clip(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(1, &[0, 1], "the minimum");
    node.kernel_needs_rank(2, &[0, 1], "the maximum");
    Ok(())
}

pub fn load_cumulative(node: &Node) -> Checked<()> {
    node.kernel_needs_flag("exclusive")?;
    node.kernel_needs_flag("reverse")
}

/// For the axis of CumSum and the diagonal of Trilu.
pub fn run_with_number(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(1, &[0, 1], "input 1");
    Ok(())
}

/// There is no kernel for float64, and one of the function's two bodies needs an Erf that lacks it too.
pub fn load_gelu(node: &Node) -> Checked<()> {
    if node.text("approximate")? != Some("tanh") {
        node.kernel_lacks_dtypes(0, &[DType::Float64], " without `approximate` \"tanh\"");
    }
    Ok(())
}

pub fn load_dropout(node: &Node) -> Checked<()> {
    node.standard_needs_rank(1, 0, "the ratio");
    node.standard_needs_rank(2, 0, "the training mode");
    Ok(())
}

pub fn run_dropout(node: &Node) -> Checked<()> {
    if let Some(ratio) = node.tensor(1).sole_element().and_then(Element::as_float) {
        node.kernel_needs((0.0..1.0).contains(&ratio), || {
            format!("needs a ratio from 0 to below 1, but gets {ratio}")
        });
    }
    Ok(())
}

pub fn load_cast(node: &Node) -> Checked<()> {
    // Opset 1 names the dtype, and has none of these attributes.
    let Some(to) = node.dtype("to").unwrap_or_default() else { return Ok(()) };
    expect_saturation(node, to)?;
    let mode = node.choice("round_mode", &["up", "down", "nearest"])?;
    node.kernel_needs(mode == "up" || to == DType::Float8E8M0, || format!("has a `round_mode` for {to}"));
    Ok(())
}

pub fn load_cast_like(node: &Node) -> Checked<()> {
    node.tensor(1).dtype.map_or(Ok(()), |to| expect_saturation(node, to))
}

fn expect_saturation(node: &Node, to: DType) -> Checked<()> {
    let is_float8 = to.name().starts_with("float8");
    node.kernel_needs(is_float8 || node.flag("saturate", true)?, || format!("has `saturate` 0 for {to}"));
    Ok(())
}

pub fn run_reduction(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(1, &[1], "the axes");
    // Only ReduceMax and ReduceMin take bool, and an empty set has neither.
    let input = node.tensor(0);
    if input.dtype == Some(DType::Bool) && input.count() == Size::ZERO {
        let (shape, axes) = (node.shape(0)?, node.listed("axes", 1)?.unwrap_or_default());
        let is_reduced = |axis: usize| {
            let names = [Size::of(axis), Size::of(axis) - Size::of(shape.len())];
            names.iter().any(|name| axes.contains(name))
        };
        let reduces_all = axes.is_empty() && !node.flag("noop_with_empty_axes", false)?;
        let gives_elements =
            reduces_all || (0..shape.len()).all(|axis| shape[axis] != Size::ZERO || is_reduced(axis));
        node.kernel_needs(!gives_elements, || "reduces an empty set of bool".into());
    }
    Ok(())
}

pub fn load_dft(node: &Node) -> Checked<()> {
    if node.is_stored(2) {
        node.standard_needs_rank(2, 0, "the axis");
    }
    if !node.flag("inverse", false)? && node.flag("onesided", false)? {
        let is_complex = node.ty(0).shape().and_then(<[Size]>::last) == Some(&Size::Int(2));
        node.standard_needs(!is_complex, || "needs a real input if it is one-sided".into());
    }
    if node.flag("inverse", false)? && node.flag("onesided", false)? {
        let is_real = node.ty(0).shape().and_then(<[Size]>::last) == Some(&Size::ONE);
        node.standard_needs(!is_real, || "needs a complex input if it is inverse and one-sided".into());
    }
    Ok(())
}

pub fn load_stft(node: &Node) -> Checked<()> {
    // ONNX's inference reads the frame length only once it has the step.
    if node.is_stored(1) && node.tensor(0).rank().is_some() {
        node.standard_needs_rank(2, 1, "the window");
        if node.is_stored(3) {
            node.standard_needs_rank(3, 0, "the frame length");
        }
    }
    Ok(())
}

pub fn load_signal_window(node: &Node) -> Checked<()> {
    if node.is_stored(0) {
        node.standard_needs_rank(0, 0, "the size");
    }
    Ok(())
}

pub fn run_stft(node: &Node) -> Checked<()> {
    node.kernel_needs(node.has(2) || node.has(3), || "has neither a window nor a frame length".into());
    Ok(())
}

/// Each edge must fall into one of the spectrum's bins.
pub fn run_mel_weight_matrix(node: &Node) -> Checked<()> {
    let integer = |input| node.tensor(input).sole_element()?.size().as_int();
    let (Some(length), Some(rate @ 1..)) = (integer(1), integer(2)) else { return Ok(()) };
    for edge in [3, 4].into_iter().filter_map(|input| node.tensor(input).sole_element()?.as_float()) {
        let bin = ((length as f32 + 1.0) * edge as f32 / rate as f32).floor();
        node.kernel_needs((0.0..=(length / 2) as f32).contains(&bin), || {
            format!("has an edge at {edge} Hz, outside the spectrum for a sample rate of {rate}")
        });
    }
    Ok(())
}

pub fn load_gemm(node: &Node) -> Checked<()> {
    if node.tensor(0).rank().is_some() && node.tensor(1).rank().is_some() {
        node.standard_needs_rank(0, 2, "the first operand");
        node.standard_needs_rank(1, 2, "the second operand");
    }
    Ok(())
}

pub fn load_matmul_integer(node: &Node) -> Checked<()> {
    expect_inner_sizes(node, 1);
    Ok(())
}

pub fn load_qlinear_matmul(node: &Node) -> Checked<()> {
    expect_inner_sizes(node, 3);
    Ok(())
}

fn expect_inner_sizes(node: &Node, second: usize) {
    let rows = node.size_on(second, -2).or(node.size_on(second, 0));
    node.standard_needs_same(node.size_on(0, -1), rows, "numbers of columns and rows");
}

pub fn load_quantize(node: &Node) -> Checked<()> {
    node.kernel_needs_at_least("block_size", 0)
}

pub fn run_matmul_integer(node: &Node) -> Checked<()> {
    node.kernel_needs_single(2, "the first operand's zero point");
    expect_column_parameters(node, 1, 3);
    Ok(())
}

pub fn run_qlinear_matmul(node: &Node) -> Checked<()> {
    for input in [1, 2, 6, 7] {
        node.kernel_needs_single(input, "a scale or zero point of the first operand or the result");
    }
    expect_column_parameters(node, 3, 4);
    expect_column_parameters(node, 3, 5);
    Ok(())
}

/// Beyond a scalar or a list, the second operand's scale or zero point needs that operand's shape, with one row.
fn expect_column_parameters(node: &Node, matrix: usize, parameters: usize) {
    let (Some(shape), Some(given @ [_, _, ..])) = (node.ty(matrix).shape(), node.ty(parameters).shape())
    else {
        return;
    };
    let what = "the second operand's scale or zero point";
    node.kernel_needs_rank(parameters, &[0, 1, shape.len()], what);
    if given.len() == shape.len() {
        let mut needed = Shape::from(shape);
        needed[shape.len() - 2] = Size::ONE;
        node.kernel_needs(Cond::all(given.iter().zip(&needed).map(|(a, &b)| a.equals(b))), || {
            format!("needs {} for {what}, but gets {}", show(&needed), show(given))
        });
    }
}
