//! Reading by index.

use crate::{
    ops::{
        kit::{arithmetic::map_monotone, indexing::position},
        prelude::*,
    },
    tensor::{Strided, flat_index},
};

operators![
    Gather = since(1, gather)
        .traits(&[Traits::COPIES])
        .batching(Batching::Lanes(batching::gather))
        .evaluation(evaluate::indexing::gather)
        .forms(&steps::GATHER),
    GatherElements = since(11, gather_elements)
        .batching(Batching::Lanes(|call| batching::across(call, 0, &[0, 1])))
        .bounds(bounds::first)
        .evaluation(evaluate::indexing::gather_elements)
        .forms(&lowerings::GATHER_ELEMENTS),
    GatherND = since(11, gather_nd)
        .batching(Batching::Lanes(batching::gather_nd))
        .bounds(bounds::first)
        .evaluation(evaluate::indexing::gather_nd)
        .forms(&steps::GATHER_ND),
];

fn gather(node: &Node) -> Outputs {
    let (data, indices) = (node.tensor(0), node.tensor(1));
    let (shape, listed) = (node.shape(0)?, node.shape(1)?);
    let axis = node.axis(node.int_or("axis", 0)?, shape.len())?;
    let output = Tensor::new(shape[..axis].iter().chain(listed).chain(&shape[axis + 1..]).copied());
    node.require_indices(1, shape[axis], indices.is_empty())?;
    if data.values == Values::Unknown {
        return one(output);
    }
    let values = looked_up(node, axis).unwrap_or(Values::Unknown);
    let (Some(rows), Some(chosen)) = (indices.small_shape(), indices.elements()) else {
        return one(output.with_values(values));
    };
    one(output.with_values(values).picked_from(data, |index, sizes| {
        let (before, rest) = index.split_at(axis);
        let (row, after) = rest.split_at(rows.len());
        let at = position(chosen[flat_index(row, &rows)], sizes[axis])?;
        Some(before.iter().chain([&at]).chain(after).copied().collect())
    }))
}

/// Indices into a ramp, such as a stored list of positions, give a ramp again.
fn looked_up(node: &Node, axis: usize) -> Option<Values> {
    let (data, indices) = (node.tensor(0), node.tensor(1));
    if data.small_count().is_some()
        && indices.elements().is_some_and(|all| all.iter().all(|x| x.size().as_int().is_some()))
    {
        return None;
    }
    let (Strided { strides, offset }, (least, greatest)) = (data.as_ramp()?, indices.extremes()?);
    let wrap = if node.proves(least.at_least(0)) {
        Size::ZERO
    } else if node.proves(greatest.less_than(0)) {
        data.shape.as_ref()?[axis]
    } else {
        return None;
    };
    let (step, offset) = (strides[axis], offset + wrap * strides[axis]);
    let Some(inner) = indices.as_ramp() else {
        return map_monotone(node, indices, |index| offset + index * step).filter(|_| strides.len() == 1);
    };
    let middle = inner.strides.iter().map(|&stride| stride * step);
    let strides =
        strides[..axis].iter().copied().chain(middle).chain(strides[axis + 1..].iter().copied()).collect();
    Some(Values::ramp(Strided { strides, offset: offset + inner.offset * step }))
}

fn gather_elements(node: &Node) -> Outputs {
    let (data, indices) = (node.tensor(0), node.tensor(1));
    let Some(rank) = data.rank().or(indices.rank()) else { return unknown("an input has an unknown rank") };
    let listed = node.shape_of(1, indices.rank().unwrap_or(rank))?;
    let axis = node.element_axis(&node.shape_of(0, rank)?, &listed)?;
    let (Some(rows), Some(chosen)) = (indices.small_shape(), indices.elements()) else {
        return one(Tensor::new(listed).with_values(data.uniform_values()));
    };
    one(Tensor::new(listed).with_values(data.uniform_values()).picked_from(data, |index, sizes| {
        let mut source: Vec<usize> = index.into();
        source[axis] = position(chosen[flat_index(index, &rows)], sizes[axis])?;
        Some(source)
    }))
}

fn gather_nd(node: &Node) -> Outputs {
    let (data, indices, shape) = (node.tensor(0), node.tensor(1), node.shape(0)?);
    let (listed, stated) = (node.shape(1)?, node.int_or("batch_dims", 0)?);
    let Some(batch) = usize::try_from(stated).ok().filter(|&batch| batch < shape.len().min(listed.len()))
    else {
        return fail(Code::BadAttribute, format!("has {stated} batch axes, which leaves an input no others"));
    };
    let (width, rows) = node.coordinate_rows(listed, shape.len() - batch)?;
    let leading = node.same_shape(&shape[..batch], &rows[..batch], "batch axes")?;
    let output = Tensor::new(leading.iter().chain(&rows[batch..]).chain(&shape[batch + width..]).copied());
    // Runtimes do not look at the indices of slices that are empty.
    node.require_coordinates(1, &shape[batch..batch + width], indices.is_empty().or(output.is_empty()))?;
    let output = output.with_values(data.uniform_values());
    let (Some(table), Some(chosen)) = (indices.small_shape(), indices.elements()) else { return one(output) };
    one(output.picked_from(data, |index, sizes| {
        let (row, after) = index.split_at(rows.len());
        let coordinates = chosen[flat_index(row, &table) * width..].iter().zip(&sizes[batch..batch + width]);
        let middle = coordinates.map(|(&index, &size)| position(index, size));
        row[..batch].iter().copied().map(Some).chain(middle).chain(after.iter().copied().map(Some)).collect()
    }))
}
