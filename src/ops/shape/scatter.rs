//! Writing by index. The output has the shape of the data.

use crate::{
    ops::{kit::indexing::position, prelude::*},
    tensor::{flat_index, indices},
};

operators![
    Scatter = since(9, scatter_elements)
        .batching(Batching::Lanes(|call| batching::across(call, 0, &[0, 1, 2])))
        .bounds(bounds::scatter)
        .evaluation(evaluate::indexing::scatter_elements)
        .forms(&steps::SCATTER),
    ScatterElements = since(11, scatter_elements)
        .batching(Batching::Lanes(|call| batching::across(call, 0, &[0, 1, 2])))
        .run_check(cpu::shape::run_scatter)
        .bounds(bounds::scatter)
        .evaluation(evaluate::indexing::scatter_elements)
        .forms(&steps::SCATTER_ELEMENTS),
    ScatterND = since(11, scatter_nd)
        .batching(Batching::Lanes(batching::scatter_nd))
        .run_check(cpu::shape::run_scatter)
        .bounds(bounds::scatter)
        .evaluation(evaluate::indexing::scatter_nd)
        .forms(&steps::SCATTER_ND),
];

fn scatter_elements(node: &Node) -> Outputs {
    let Some(rank) = node.tensors().find_map(Tensor::rank) else {
        return unknown("an input has an unknown rank");
    };
    let (shape, listed) = (node.shape_of(0, rank)?, node.shape_of(1, rank)?);
    node.expect(2, &listed, "the updates")?;
    let axis = node.element_axis(&shape, &listed)?;
    written(node, Tensor::new(shape), |sizes, chosen| {
        let place = |(mut index, &chosen): (smallvec::SmallVec<_>, _)| {
            index[axis] = position(chosen, sizes[axis])?;
            Some(flat_index(&index, sizes))
        };
        indices(&node.tensor(1).small_shape()?).zip(chosen).map(place).collect()
    })
}

fn scatter_nd(node: &Node) -> Outputs {
    let (data, listed) = (node.tensor(0), node.ty(1).shape());
    let rows =
        data.rank().zip(listed).map(|(rank, listed)| node.unless_unknown(node.coordinate_rows(listed, rank)));
    let (Some(shape), Some((width, rows))) = (&data.shape, rows.transpose()?.flatten()) else {
        node.leave_unchecked();
        return one(data.like());
    };
    node.expect(2, &[rows, &shape[width..]].concat(), "the updates")?;
    node.require_coordinates(1, &shape[..width], node.tensor(1).is_empty())?;
    written(node, data.like(), |sizes, chosen| {
        let length: usize = sizes[width..].iter().product();
        let mut places = Vec::new();
        for row in chosen.chunks(Some(width).filter(|&width| width > 0)?) {
            let index: Vec<usize> =
                row.iter().zip(sizes).map(|(&x, &size)| position(x, size)).collect::<Option<_>>()?;
            places.extend((0..length).map(|at| flat_index(&index, sizes) * length + at));
        }
        Some(places)
    })
}

/// Gives a small output its elements. `places` says where each update goes, from the data's sizes
/// and the indices.
fn written(
    node: &Node,
    output: Tensor,
    places: impl Fn(&[usize], &[Element]) -> Option<Vec<usize>>,
) -> Outputs {
    let overwrites = match node.text("reduction")?.unwrap_or_default() {
        "" | "none" => true,
        "add" | "mul" | "max" | "min" | "mean" => false,
        other => {
            node.warn(
                Code::RuntimesDiffer,
                format!("has the unknown `reduction` \"{other}\", which ONNX Runtime ignores"),
            );
            false
        }
    };
    let elements = || {
        let (data, updates) = (node.tensor(0), node.tensor(2).elements_or_unknown()?);
        let places = places(&data.small_shape()?, &node.tensor(1).elements()?)?;
        let mut elements = data.elements_or_unknown()?.into_owned();
        for (&place, &update) in places.iter().zip(updates.iter()) {
            *elements.get_mut(place)? = update;
        }
        // Which of two updates to one place wins is not specified.
        (overwrites && itertools::Itertools::all_unique(&mut places.iter())).then_some(elements)
    };
    one(output.with_elements(elements().unwrap_or_default()))
}
