//! Operators that show the same elements through other axes.

use crate::ops::{kit::operands::as_constants, prelude::*};
use itertools::Itertools;

operators![
    Identity = since(1, identity)
        .traits(&[Traits::RESHAPES, Traits::COPIES])
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0])))
        .bounds(bounds::same)
        .evaluation(evaluate::movement::reshape)
        .forms(&steps::IDENTITY),
    Transpose = since(1, transpose)
        .traits(&[Traits::COPIES])
        .batching(Batching::Lanes(batching::transpose))
        .load_check(cpu::shape::load_transpose)
        .evaluation(evaluate::movement::transpose),
    Squeeze = since(1, squeeze)
        .traits(&[Traits::RESHAPES, Traits::COPIES])
        .shape_operands(&[1])
        .batching(Batching::Regroups(batching::squeeze))
        .moved(&[("axes", 1, 13)])
        .run_check(cpu::shape::run_with_lists)
        .evaluation(evaluate::movement::reshape)
        .forms(&steps::SQUEEZE),
    Unsqueeze = since(1, unsqueeze)
        .traits(&[Traits::RESHAPES, Traits::COPIES])
        .shape_operands(&[1])
        .batching(Batching::Regroups(batching::unsqueeze))
        .moved(&[("axes", 1, 13)])
        .evaluation(evaluate::movement::reshape)
        .forms(&steps::UNSQUEEZE),
    Expand = since(8, expand)
        .shape_operands(&[1])
        .batching(Batching::Repeats(batching::expand))
        .load_check(cpu::shape::load_expand)
        .bounds(bounds::expand)
        .evaluation(evaluate::movement::expand)
        .forms(&steps::EXPAND),
];

fn identity(node: &Node) -> Outputs {
    match node.ty(0) {
        Type::Tensor(tensor) => one(Tensor { layout: tensor.layout.shared(), ..tensor.clone() }),
        other => one(other.clone()),
    }
}

fn transpose(node: &Node) -> Outputs {
    let listed = node.ints("perm")?.filter(|order| !order.is_empty());
    if let (Some(order), None) = (listed, node.tensor(0).rank()) {
        node.leave_unchecked();
        return one(Tensor::of_rank(node.axes(order, order.len())?.len()));
    }
    let mut view = node.view(0)?;
    let order = match listed {
        Some(order) if order.len() != view.rank() => {
            return fail(Code::RankMismatch, format!("cannot order {} axes as {}", view.rank(), show(order)));
        }
        Some(order) => node.axes(order, view.rank())?,
        None => (0..view.rank()).rev().collect(),
    };
    view.permute(&order);
    one(view.finish())
}

fn squeeze(node: &Node) -> Outputs {
    let (listed, mut view) = (node.listed("axes", 1)?, node.view(0)?);
    let may_be_one =
        || (0..view.rank()).filter(|&axis| !node.proves(!view.size(axis).equals(1))).collect_vec();
    let axes = match listed.as_deref().map(|axes| (axes.len(), as_constants(axes))) {
        None if may_be_one().iter().all(|&axis| node.proves(view.size(axis).equals(1))) => may_be_one(),
        None => return unknown("the rank depends on which sizes are 1"),
        Some((0, _)) if !may_be_one().is_empty() => {
            return unknown("runtimes differ on an empty list of axes");
        }
        Some((_, Some(axes))) => axes.iter().map(|&axis| node.axis(axis, view.rank())).try_collect()?,
        Some((count, None)) => {
            node.leave_unchecked();
            node.trust("axes that are fed at run time are not repeated");
            match may_be_one() {
                candidates if candidates.len() == count => candidates,
                _ if count <= view.rank() => return one(reshaped_somehow(node, view.rank() - count)),
                _ => return fail(Code::BadAxis, format!("cannot drop {count} of {} axes", view.rank())),
            }
        }
    };
    for axis in axes.into_iter().sorted().rev().dedup() {
        let size = view.size(axis);
        node.require(size.equals(1), Code::ShapeMismatch, || {
            format!("cannot drop axis {axis}, of size {size}")
        })?;
        view.remove(axis);
    }
    one(view.finish())
}

fn unsqueeze(node: &Node) -> Outputs {
    let Some(listed) = node.listed("axes", 1)? else { return fail(Code::BadArity, "lacks its axes") };
    let mut view = node.view(0)?;
    let rank = view.rank() + listed.len();
    let Some(axes) = as_constants(&listed) else {
        node.leave_unchecked();
        return one(reshaped_somehow(node, rank));
    };
    node.axes(&axes, rank)?.into_iter().sorted().for_each(|axis| view.insert(axis));
    one(view.finish())
}

/// The input with axes of size 1 added or dropped in unknown places.
fn reshaped_somehow(node: &Node, rank: usize) -> Tensor {
    let input = node.tensor(0);
    let size = if input.count() == Size::ONE { Size::ONE } else { Size::Unknown };
    Tensor { layout: input.layout.in_any_shape(), ..Tensor::new(std::iter::repeat_n(size, rank)) }
}

fn expand(node: &Node) -> Outputs {
    let target = node.as_target(node.sizes_of_any_rank(1)?)?;
    let mut view = node.view(0)?;
    view.broadcast(&node.broadcast(node.shape(0)?, &target)?);
    one(view.finish())
}
