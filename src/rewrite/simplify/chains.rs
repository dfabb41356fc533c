//! Lets one node do what two in a row did: reshapes, transposes, slices and casts.

use super::targets::{constant_target, store_target};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits},
    rewrite::{
        editor::{NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    symbolic::Size,
    tensor::DType,
};
use itertools::Itertools;

/// Two nodes in a row.
#[derive(Clone, Copy)]
struct Chain {
    first: NodeKey,
    second: NodeKey,
    source: ValueKey,
    middle: ValueKey,
    output: ValueKey,
    /// Whether the second node alone reads the first, which then goes.
    is_private: bool,
}

pub fn join(pass: &mut Pass, second: NodeKey, readers: &Readers) -> Option<()> {
    let (middle, output) = (pass.editor.input(second, 0)?, pass.editor.output(second, 0)?);
    let first =
        pass.editor.producer(middle).filter(|&first| pass.may_change(first) && pass.is_checked(first))?;
    let source = pass.editor.input(first, 0).filter(|_| pass.is_checked(second))?;
    let chain = Chain { first, second, source, middle, output, is_private: readers.of(middle) == 1 };
    match (pass.editor.op(first), pass.editor.op(second)) {
        (Op::Transpose, Op::Transpose) => transposes(pass, chain),
        (Op::Cast | Op::CastLike, Op::Cast | Op::CastLike) => casts(pass, chain),
        (Op::Slice, Op::Slice) => slices(pass, chain),
        _ if keeps_order(pass, first) && keeps_order(pass, second) => reshapes(pass, chain),
        _ => None,
    }
}

fn permutation(pass: &Pass, node: NodeKey) -> Option<Vec<usize>> {
    let rank = pass.editor.tensor(pass.editor.output(node, 0)?)?.rank()?;
    match pass.editor.list(node, "perm")? {
        None => Some((0..rank).rev().collect()),
        Some(order) => order.iter().map(|&axis| axis.try_into().ok().filter(|&axis| axis < rank)).collect(),
    }
}

/// Whether the node keeps its elements in order: it reshapes, or is a Transpose that only moves axes of size 1.
fn keeps_order(pass: &Pass, node: NodeKey) -> bool {
    let moves_ones = || {
        let (order, shape) = (permutation(pass, node)?, pass.shape(pass.editor.output(node, 0)?)?);
        Some(
            order
                .iter()
                .zip(&shape)
                .filter(|(_, size)| **size != Size::ONE)
                .map(|(axis, _)| axis)
                .is_sorted(),
        )
    };
    pass.editor.is(node, Traits::RESHAPES)
        || (pass.editor.is(node, Op::Transpose) && moves_ones() == Some(true))
}

fn transposes(pass: &mut Pass, chain: Chain) -> Option<()> {
    let (first, second) = (permutation(pass, chain.first)?, permutation(pass, chain.second)?);
    let order: Vec<i64> = second.iter().map(|&axis| Some(*first.get(axis)? as i64)).collect::<Option<_>>()?;
    if order.is_sorted() {
        pass.editor.forward(chain.output, chain.source);
    } else {
        pass.editor.set_input(chain.second, 0, chain.source);
        pass.editor.set_attribute(chain.second, "perm", AttributeValue::Ints(order.into()));
    }
    Some(())
}

/// A first cast that loses nothing is needless.
fn casts(pass: &mut Pass, chain: Chain) -> Option<()> {
    use DType::*;
    let [from, via, to] =
        [chain.source, chain.middle, chain.output].map(|value| pass.editor[value].ty.dtype());
    let (from, via, to) = (from?, via?, to?);
    let is_plain = |dtype: DType| {
        dtype.exact_integers().is_some() || (dtype.range().is_some() && dtype.bits() >= Some(8))
    };
    let is_lossless = match (from, via) {
        (Bool, _) | (Float16 | Float32, Float64) | (Float16 | Bfloat16, Float32) => true,
        _ => from.range().zip(via.range()).is_some_and(|(from, via)| via.covers(from)),
    };
    if !is_lossless || ![from, via, to].into_iter().all(is_plain) {
        return None;
    }
    if from == to {
        pass.editor.forward(chain.output, chain.source);
    } else {
        pass.editor.set_input(chain.second, 0, chain.source);
    }
    Some(())
}

const SLICE_LISTS: [&str; 4] = ["starts", "ends", "axes", "steps"];

/// Slices of different axes.
fn slices(pass: &mut Pass, chain: Chain) -> Option<()> {
    let rank = pass.editor.tensor(chain.output)?.rank().filter(|&rank| rank > 0 && chain.is_private)? as i64;
    let lists = |node: NodeKey| {
        let [starts, ends, axes, steps] = SLICE_LISTS.map(|name| pass.editor.list(node, name));
        let (starts, ends) = (starts??, ends??);
        let axes = axes?.unwrap_or_else(|| (0..starts.len() as i64).collect());
        let steps = steps?.unwrap_or_else(|| vec![1; starts.len()]);
        let lists = [starts, ends, axes.iter().map(|axis| axis.rem_euclid(rank)).collect(), steps];
        lists.iter().map(Vec::len).all_equal().then_some(lists)
    };
    let (mut joined, second) = (lists(chain.first)?, lists(chain.second)?);
    joined.iter_mut().zip(second).for_each(|(joined, second)| joined.extend(second));
    if !joined[2].iter().all_unique() {
        return None;
    }
    pass.editor.replace(chain.second, Op::Slice, &[chain.source]);
    let count = if joined[3].iter().all(|&step| step == 1) { 3 } else { 4 };
    SLICE_LISTS
        .iter()
        .zip(&joined)
        .take(count)
        .for_each(|(&list, values)| pass.editor.set_list(chain.second, list, values));
    Some(())
}

fn reshapes(pass: &mut Pass, Chain { second, source, output, is_private, .. }: Chain) -> Option<()> {
    if pass.has_same_shape(source, output) {
        pass.editor.forward(output, source);
        return Some(());
    }
    if pass.editor.is(second, [Op::Reshape, Op::Expand]) && copies_no_size(pass, second) {
        pass.editor.set_input(second, 0, source);
        return Some(());
    }
    let (old, new) = (pass.shape(source).filter(|_| is_private)?, pass.shape(output)?);
    for (op, axes) in [(Op::Unsqueeze, added_ones(&old, &new)), (Op::Squeeze, added_ones(&new, &old))] {
        if let Some(axes) = axes {
            pass.editor.replace(second, op, &[source]);
            pass.editor.set_list(second, "axes", &axes);
            return Some(());
        }
    }
    let target = constant_target(pass, &old, &new, None)?;
    pass.editor.replace(second, Op::Reshape, &[source]);
    store_target(pass, second, &target);
    Some(())
}

/// Whether a Reshape's target means the same whatever the shape of its operand.
fn copies_no_size(pass: &Pass, node: NodeKey) -> bool {
    let target = pass.editor.input(node, 1).and_then(|target| pass.sizes(target));
    let takes_zeros = pass.editor.int(node, "allowzero").is_some_and(|flag| flag != 0);
    let is_plain = |size: &Size| pass.proves(!size.equals(0)) || takes_zeros;
    target.is_some_and(|target| target.iter().all(is_plain))
}

/// The axes of size 1 by which `long` differs from `short`, if it differs by nothing else.
fn added_ones(short: &[Size], long: &[Size]) -> Option<Vec<i64>> {
    let mut rest = short.iter().peekable();
    let added = long.iter().positions(|size| rest.next_if_eq(&size).is_none()).collect_vec();
    let fits =
        rest.next().is_none() && !added.is_empty() && added.iter().all(|&axis| long[axis] == Size::ONE);
    fits.then(|| added.iter().map(|&axis| axis as i64).collect())
}
