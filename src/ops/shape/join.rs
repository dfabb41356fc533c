//! Operators that lay tensors, copies or padding side by side.

use crate::{
    ops::{kit::operands::as_constants, prelude::*},
    tensor::indices,
};

operators![
    Concat = since(1, |node| concat_inputs(node, node.int_or("axis", 1)?))
        .signature("T+ -> T")
        .since(4, |node| concat_inputs(node, node.needs("axis", Node::int)?))
        .traits(&[Traits::COPIES])
        .batching(Batching::Joins(|call| batching::across(call, 1, &Vec::from_iter(0..call.operands.len()))))
        .bounds(bounds::any_operand)
        .evaluation(evaluate::movement::concat)
        .forms(&steps::ALONG_AXIS),
    Tile = since(1, tile_one_axis)
        .signature("T, number, number -> T")
        .since(6, tile)
        .traits(&[Traits::KEEPS_AXES])
        .shape_operands(&[1])
        .batching(Batching::Repeats(batching::tile))
        .run_check(cpu::shape::run_with_lists)
        .bounds(bounds::first)
        .evaluation(evaluate::movement::tile)
        .load_check(cpu::shape::load_tile),
    Pad = since(1, |node| pad(node, "paddings"))
        .signature("T -> T")
        .since(2, |node| pad(node, "pads"))
        .signature("T -> T")
        .since(11, |node| pad(node, "pads"))
        .traits(&[Traits::KEEPS_AXES])
        .shape_operands(&[1, 3])
        .batching(Batching::Windows(batching::pad))
        .moved(&[("pads", 1, 11), ("value", 2, 11), ("axes", 3, 18)])
        .load_check(cpu::shape::load_pad)
        .run_check(cpu::shape::run_pad)
        .bounds(bounds::pad)
        .evaluation(evaluate::movement::pad)
        .forms(&steps::PAD),
];

fn concat_inputs(node: &Node, axis: i64) -> Outputs {
    one(concat(node, &node.tensors().collect::<Vec<_>>(), axis)?)
}

/// The axis counted from the front, and the shape of the whole.
pub fn concat_shape(node: &Node, shapes: &[&[Size]], axis: i64) -> Checked<(usize, Shape)> {
    let Some((&first, rest)) = shapes.split_first() else {
        return fail(Code::BadArity, "has nothing to join");
    };
    let (axis, mut whole) = (node.axis(axis, first.len())?, Shape::from(first));
    for &shape in rest {
        let message = || format!("cannot join {} and {} along axis {axis}", show(first), show(shape));
        node.require((shape.len() == first.len()).into(), Code::RankMismatch, message)?;
        for (at, (total, &size)) in whole.iter_mut().zip(shape).enumerate() {
            if at == axis {
                *total = *total + size;
            } else {
                node.require(total.equals(size), Code::ShapeMismatch, message)?;
                *total = total.or_plainer(size);
            }
        }
    }
    Ok((axis, whole))
}

pub fn concat(node: &Node, parts: &[&Tensor], axis: i64) -> Checked<Tensor> {
    let shapes: Vec<&[Size]> = parts.iter().filter_map(|part| part.shape.as_deref()).collect();
    if shapes.is_empty() && !parts.is_empty() {
        return unknown("an input has an unknown rank");
    }
    let (axis, mut shape) = concat_shape(node, &shapes, axis)?;
    if shapes.len() < parts.len() {
        node.leave_unchecked();
        shape[axis] = Size::Unknown;
    }
    let whole = Tensor::new(shape).of(parts.iter().find_map(|part| part.dtype));
    if parts.iter().all(|part| part.values == Values::Unknown) {
        return Ok(whole);
    }
    Ok(match joined_elements(parts, &whole, axis) {
        Some(elements) => whole.with_elements(elements),
        None => {
            let values = joined_extremes(node, parts, &whole, axis).unwrap_or(Values::Unknown);
            whole.with_values(values)
        }
    })
}

fn joined_elements(parts: &[&Tensor], whole: &Tensor, axis: usize) -> Option<Vec<Element>> {
    let rows: usize = whole.small_shape()?[..axis].iter().product();
    let parts: Vec<_> = parts.iter().map(|part| part.elements_or_unknown()).collect::<Option<_>>()?;
    let row_of = |(row, part): (usize, &'_ std::borrow::Cow<[Element]>)| {
        part[row * (part.len() / rows)..][..part.len() / rows].to_vec()
    };
    Some(itertools::iproduct!(0..rows, &parts).flat_map(row_of).collect())
}

fn joined_extremes(node: &Node, parts: &[&Tensor], whole: &Tensor, axis: usize) -> Option<Values> {
    let lengths = || parts.iter().map(|part| part.shape.as_ref().map_or(Size::Unknown, |shape| shape[axis]));
    let each: Vec<_> = parts.iter().map(|part| part.extremes()).collect();
    // Columns side by side are a list of coordinates.
    if Some(axis + 1) == whole.rank() && lengths().all(|length| length == Size::ONE) {
        return Some(Values::Columns(
            each.iter().map(|ends| ends.unwrap_or((Size::Unknown, Size::Unknown))).collect(),
        ));
    }
    let each: Vec<_> = each.into_iter().collect::<Option<_>>()?;
    let (least, greatest) = each.into_iter().reduce(|(a, b), (c, d)| (a.min(c), b.max(d)))?;
    lengths().all(|length| node.proves(length.at_least(1))).then(|| Values::between(least, greatest))
}

fn tile(node: &Node) -> Outputs {
    let input = node.tensor(0);
    let repeats = match (node.unless_unknown(node.target_shape(1))?, input.rank()) {
        (Some(repeats), _) => repeats,
        (None, _) => Shape::from_elem(Size::Unknown, node.shape(0)?.len()),
    };
    let shape = node.shape_of(0, repeats.len())?;
    let output = Tensor::new(shape.iter().zip(&repeats).map(|(&size, &times)| size * times));
    let pick = |index: &[usize], sizes: &[usize]| {
        index.iter().zip(sizes).map(|(at, size)| at.checked_rem(*size)).collect()
    };
    one(output.with_values(input.shuffled_values()).picked_from(input, pick))
}

fn tile_one_axis(node: &Node) -> Outputs {
    node.leave_unchecked();
    one(Tensor::new(node.shape(0)?.iter().map(|_| Size::Unknown)))
}

fn pad(node: &Node, name: &str) -> Outputs {
    let mode = node.choice("mode", &["constant", "reflect", "edge", "wrap"])?;
    let (input, shape) = (node.tensor(0), node.shape(0)?);
    let all_axes = || Ok(Some((0..shape.len() as i64).collect()));
    let Some(axes) = node.unless_unknown(if node.has(3) { node.constants(3) } else { all_axes() })?.flatten()
    else {
        node.leave_unchecked();
        return one(Tensor::new(shape.iter().map(|_| Size::Unknown)));
    };
    let axes = node.axes(&axes, shape.len())?;
    let pads = match node.unless_unknown(node.pad_amounts(name))? {
        Some(pads) => pads,
        None => Shape::from_elem(Size::Unknown, 2 * axes.len()),
    };
    if pads.len() != 2 * axes.len() {
        return fail(
            Code::ShapeMismatch,
            format!("needs {} amounts, but gets {}", 2 * axes.len(), pads.len()),
        );
    }
    let (mut padded, mut offsets) = (Shape::from(shape), Shape::from_elem(Size::ZERO, shape.len()));
    for (&axis, &before, &after) in itertools::izip!(&axes, &pads, &pads[axes.len()..]) {
        (padded[axis], offsets[axis]) = (shape[axis] + before + after, before);
    }
    for (&axis, &before, &after) in itertools::izip!(&axes, &pads, &pads[axes.len()..]) {
        let size = shape[axis];
        let message = || format!("cannot pad {size} by {before} and {after} on axis {axis} in mode {mode}");
        node.require(padded[axis].at_least(0), Code::ShapeMismatch, message)?;
        // The other modes repeat what is left of the axis. A reflection leaves out the edge.
        let (left, widest) = (size + before.min(0) + after.min(0), before.max(after));
        let has_source = match mode {
            "constant" => Cond::True,
            "reflect" => widest.less_than(left),
            _ => left.at_least(1),
        };
        let others = padded.iter().enumerate().filter(|&(other, _)| other != axis);
        let stays_empty = size.equals(0).and(padded[axis].equals(0));
        let is_empty = Cond::any(others.map(|(_, size)| size.equals(0))).or(stays_empty);
        node.require(Cond::any([widest.at_most(0), has_source, is_empty]), Code::ShapeMismatch, message)?;
        if mode != "constant" {
            node.kernel_needs(left.at_least(1).or(before.min(after).at_least(0)), || {
                format!("cuts all of axis {axis} away in mode {mode}")
            });
        }
    }
    let output = Tensor::new(padded);
    one(match padded_elements(node, input, &output, &offsets).filter(|_| mode == "constant") {
        Some(elements) => output.with_elements(elements),
        None => output,
    })
}

impl Node<'_> {
    /// Some exporters give Pad its amounts as one row of a matrix.
    fn pad_amounts(&self, name: &str) -> Checked<Shape> {
        if self.has(1) {
            Ok(self.elements(1)?.iter().map(|amount| self.simplify(amount.size())).collect())
        } else {
            Ok(self.needs(name, Node::ints)?.iter().copied().map(Size::Int).collect())
        }
    }
}

fn padded_elements(node: &Node, input: &Tensor, output: &Tensor, offsets: &[Size]) -> Option<Vec<Element>> {
    let (offsets, shape) = (as_constants(offsets)?, output.small_shape()?);
    let (elements, sizes) =
        (input.elements().filter(|_| input.dtype.is_some_and(DType::is_integer))?, input.small_shape()?);
    let filler = if node.has(2) { node.tensor(2).sole_element()? } else { Element::Int(Size::ZERO) };
    let source = |index: &[usize]| {
        itertools::izip!(index, &offsets, &sizes).try_fold(0, |flat, (&at, &offset, &size)| {
            at.checked_add_signed(offset.checked_neg()? as isize)
                .filter(|&at| at < size)
                .map(|at| flat * size + at)
        })
    };
    Some(indices(&shape).map(|index| source(&index).map_or(filler, |flat| elements[flat])).collect())
}
