//! Joins nodes that work on data. Where they do arithmetic, that changes the last bits of the results.

mod affine;
mod layer;
mod slices;

use crate::{
    model::{AttributeValue, WeightError},
    ops::Op,
    rewrite::{
        editor::{NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
    tensor::DType,
};
use foldhash::HashMap;
use itertools::izip;

/// For each value that only one node reads, that node, if it is in the same graph and may change.
type SoleReaders = HashMap<ValueKey, NodeKey>;

pub fn fuse(pass: &mut Pass) -> Result<(), WeightError> {
    let readers = pass.editor.settle();
    let (sole_readers, mut outcome) = (sole_readers(pass, &readers), Ok(()));
    pass.each_node(|pass, node| {
        if outcome.is_ok() && pass.is_checked(node) {
            pad_into_conv(pass, node, &sole_readers);
            outcome = layer::absorb_followers(pass, node, &readers, &sole_readers);
        }
        Some(())
    });
    let readers = pass.editor.settle();
    pass.each_node(|pass, node| (0..2).find_map(|at| add_into_gemm(pass, node, at, &readers)));
    slices::into_splits(pass);
    outcome
}

fn sole_readers(pass: &mut Pass, readers: &Readers) -> SoleReaders {
    let mut found = SoleReaders::default();
    pass.each_node(|pass, node| {
        let editor = &pass.editor;
        let is_private =
            |&operand: &ValueKey| readers.of(operand) == 1 && editor[operand].graph == editor[node].graph;
        if pass.is_checked(node) {
            found.extend(editor.inputs(node).into_iter().flatten().filter(is_private).map(|x| (x, node)));
        }
        Some(())
    });
    found
}

/// The dtypes for which runtimes have the joined operators.
fn is_fusable(dtype: DType) -> bool {
    matches!(dtype, DType::Float16 | DType::Float32 | DType::Float64)
}

/// Zeros around an image are a Conv's own padding.
fn pad_into_conv(pass: &mut Pass, conv: NodeKey, sole_readers: &SoleReaders) -> Option<()> {
    let editor = &pass.editor;
    let padded = editor.input(conv, 0).filter(|padded| sole_readers.contains_key(padded))?;
    let pad = editor.producer(padded).filter(|&pad| editor.is(pad, Op::Pad) && editor.is(conv, Op::Conv))?;
    let is_text = |node, name, allowed: &[&str]| {
        editor
            .attribute(node, name)
            .is_none_or(|x| matches!(x, AttributeValue::Text(x) if allowed.contains(&&**x)))
    };
    let filler = match (editor.input(pad, 2), editor.attribute(pad, "value")) {
        (Some(filler), _) => editor.tensor(filler)?.sole_element()?.as_float()?,
        (None, Some(AttributeValue::Float(filler))) => f64::from(*filler),
        (None, _) => 0.0,
    };
    let is_plain = filler == 0.0
        && is_text(pad, "mode", &["constant"])
        && is_text(conv, "auto_pad", &["NOTSET", "VALID"]);
    if !is_plain || !pass.may_change(pad) || !pass.is_checked(pad) {
        return None;
    }
    let spatial = editor.tensor(padded)?.rank()?.checked_sub(2)?;
    let own = editor.list(conv, "pads")?;
    if own.is_some() && !is_text(conv, "auto_pad", &["NOTSET"]) {
        return None;
    }
    let mut pads = own.unwrap_or_else(|| vec![0; 2 * spatial]);
    let amounts = editor.list(pad, "pads")??;
    let (befores, afters) = amounts.split_at(amounts.len() / 2);
    let axes = editor.list(pad, "axes")?.unwrap_or_else(|| (0..befores.len() as i64).collect());
    for (axis, &before, &after) in izip!(axes, befores, afters).filter(|&(_, &a, &b)| (a, b) != (0, 0)) {
        let axis = usize::try_from(axis.rem_euclid(spatial as i64 + 2) - 2)
            .ok()
            .filter(|_| before.min(after) >= 0)?;
        for (at, amount) in [(axis, before), (spatial + axis, after)] {
            pads[at] = pads.get(at)?.checked_add(amount)?;
        }
    }
    let image = editor.input(pad, 0)?;
    pass.editor.set_input(conv, 0, image);
    pass.editor.remove_attribute(conv, "auto_pad");
    pass.editor.set_attribute(conv, "pads", AttributeValue::Ints(pads.into()));
    Some(())
}

/// An Add whose operand `at` is a product of two matrices is a Gemm.
fn add_into_gemm(pass: &mut Pass, add: NodeKey, at: usize, readers: &Readers) -> Option<()> {
    let editor = &pass.editor;
    let (product, bias) =
        (editor.input(add, at).filter(|_| editor.is(add, Op::Add))?, editor.input(add, 1 - at)?);
    let matmul = editor.producer(product).filter(|&x| editor.is(x, Op::MatMul) && pass.may_change(x))?;
    let is_private = readers.of(product) == 1 && editor[matmul].graph == editor[add].graph;
    if !is_private || !pass.is_checked(add) || !is_gemm(pass, matmul) {
        return None;
    }
    // Gemm stretches its bias, but not its product.
    let (shape, bias_shape) = (pass.shape(product)?, pass.shape(bias).filter(|shape| shape.len() <= 2)?);
    let fits = |(&own, &size): (&Size, &Size)| own == Size::ONE || pass.is_same(own, size);
    if !bias_shape.iter().rev().zip(shape.iter().rev()).all(fits) {
        return None;
    }
    let operands = [editor.input(matmul, 0)?, editor.input(matmul, 1)?, bias];
    pass.editor.replace(add, Op::Gemm, &operands);
    Some(())
}

/// Whether a Gemm can do what this MatMul does. One with quantized operands stays as compilers know it.
fn is_gemm(pass: &Pass, matmul: NodeKey) -> bool {
    let editor = &pass.editor;
    let is_matrix = |operand: ValueKey| {
        let is_quantized = editor.producer(operand).is_some_and(|x| editor.is(x, Op::DequantizeLinear));
        editor.tensor(operand).is_some_and(|x| x.rank() == Some(2) && x.dtype.is_some_and(is_fusable))
            && !is_quantized
    };
    pass.is_checked(matmul) && editor.inputs(matmul).into_iter().flatten().all(is_matrix)
}
