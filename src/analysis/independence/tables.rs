//! Masks that are taken from a stored table, as `bias[:tokens, :tokens]` is.

use super::{
    arithmetic::is_less,
    fill::{Fill, LOW},
    site::Site,
    slice::above_diagonal,
    state::{Region, Separated},
};
use crate::{
    infer::{Inference, Origin, ValueId},
    model::{AttributeValue, Weight},
    ops::{Op, Traits},
    symbolic::Size,
    tensor::{DType, array::Array},
};

/// No larger table is read.
const MAX_BYTES: u64 = 16 << 20;
/// How many values are visited on the way from the scores back to their masks.
const MAX_TRACED: usize = 128;

/// What a table holds below, on and above its diagonal. `None` is more than one number.
pub type Bands = [Option<f64>; 3];

/// The state of a part of a constant that has just been cut to both queries and keys.
pub fn cut_to_pairs(site: &Site, part: &Separated) -> Option<Separated> {
    let unread = |region| unread(site, part.fill(region));
    let (shape, table) = (site.result_shape(0)?, read(site, part));
    let banded = |region| {
        let (bands, first_row) = table?;
        let above = above_diagonal(site, &part.places, &shape, region)?;
        let diagonal = Fill::between(first_row, first_row);
        let (is_below, is_above) = (is_less(site, above, diagonal), is_less(site, diagonal, above));
        let may_be_on = is_below != Some(true) && is_above != Some(true);
        let touched = [is_below != Some(false), may_be_on, is_above != Some(false)];
        let numbers = bands.into_iter().zip(touched).filter(|&(_, is_touched)| is_touched);
        let fills: Vec<Fill> = numbers.map(|(band, _)| band.map(Fill::exact)).collect::<Option<_>>()?;
        fills.into_iter().reduce(Fill::or)
    };
    Separated::new(part.places.clone(), |region| banded(region).unwrap_or_else(|| unread(region)))
}

/// Whatever cannot be read may well be a mask.
fn unread(site: &Site, table: Fill) -> Fill {
    match table {
        _ if !table.is_free() => table,
        _ if site.dtype(0).is_some_and(DType::is_float) => Fill::MaybeLow(LOW),
        _ => Fill::UNSURE,
    }
}

/// The fill of what a gather takes from a tensor with the fill `table`, at indices with the fill `index`.
pub fn looked_up(site: &Site, table: Fill, index: Fill) -> Fill {
    let has_positions = site.sizes.is_padding && !site.places(1).is_empty();
    if has_positions && !site.is_from_data(0) && !site.is_from_data(1) && !site.places(0).is_empty() {
        return unread(site, table);
    }
    if let (Fill::Exact(index), Op::Gather, Some(1)) = (index, site.op, site.call.rank(0))
        && let Some(elements) = site.call.elements(0).filter(|_| index >= 0.0)
        && let Some(element) = elements.get(index as usize).and_then(|element| element.as_float())
    {
        return Fill::exact(element);
    }
    // The mask may pick the zeros from a small table, or the row of an embedding that is kept at 0.
    let is_small = || site.input(0).and_then(|value| site.sizes.known_fill(value)).is_some();
    let is_one_row = has_positions && matches!(index, Fill::Exact(_));
    if table.is_free() && !index.is_free() && (is_one_row || is_small()) {
        return Fill::Unsure(table.sign());
    }
    table
}

/// The bands of the matrix that the result is a window of, and the row at which that starts.
fn read(site: &Site, part: &Separated) -> Option<(Bands, Size)> {
    let (value, shape) = (site.output(0)?, site.result_shape(0)?);
    let (owner, view) = (site.inference[value].view_of?, site.sizes.tensor(value)?.strided()?);
    let (stored, rows) = (site.sizes.shape(owner)?, shape.len().checked_sub(2)?);
    let &[ref stacked @ .., _, width] = &stored[..] else { return None };
    let first_row = site.sizes.plain(view.offset).exact_div(width)?;
    // A caller may override a default.
    let is_window = site.inference[owner].origin != Origin::DefaultedInput
        && stacked.iter().chain(&shape[..rows]).all(|&size| size == Size::ONE)
        && part.places.iter().all(|place| place.axis >= rows)
        && view.strides.get(rows..)? == [width, Size::ONE]
        && site.sizes.is_steady(first_row)
        && site.sizes.proves(width.at_least(shape[rows + 1]));
    if !is_window {
        return None;
    }
    let mut known = site.notes.bands.borrow_mut();
    Some(((*known.entry(owner).or_insert_with(|| bands(site.inference, owner)))?, first_row))
}

/// The elements of an initializer or a Constant.
pub fn weight(inference: &Inference, value: ValueId) -> Option<Weight> {
    let model = &inference.model;
    match inference[value].origin {
        Origin::Initializer | Origin::DefaultedInput => {
            let scope = inference.scopes.iter().find(|scope| scope.values.contains(&value))?;
            let stored = model[scope.graph].initializers.iter().find(|x| x.name == inference[value].name)?;
            stored.weight(model, "").ok()
        }
        Origin::Node(node) if inference.is(node, Op::Constant) => {
            match &model[inference[node].node].attributes.first()?.value {
                AttributeValue::Tensor(stored) => stored.weight(model, "").ok(),
                _ => None,
            }
        }
        _ => None,
    }
}

fn bands(inference: &Inference, value: ValueId) -> Option<Bands> {
    let weight = weight(inference, value).filter(|weight| weight.length() <= MAX_BYTES)?;
    let count = usize::try_from(weight.count()).ok()?;
    let width = usize::try_from(*weight.dims().last()?).ok().filter(|&width| width > 1 && count > width)?;
    let table = Array::new(weight.dtype(), &[count], weight.read().ok()?.into())?;
    let size = table.bytes().len() / count;
    // Each band is held against its first element, a run of a row at a time.
    let band = |first: usize, columns: &dyn Fn(usize) -> (usize, usize)| {
        let alike = table.bytes().get(first * size..(first + 1) * size)?.repeat(width);
        let is_alike = |(at, row): (usize, &[u8])| {
            let (start, end) = columns(at);
            alike.starts_with(&row[start.min(width) * size..end.min(width) * size])
        };
        let number = table.exact_float(first).or(table.int(first).map(|int| int as f64));
        number.filter(|_| table.bytes().chunks_exact(width * size).enumerate().all(is_alike))
    };
    Some([band(width, &|row| (0, row)), band(0, &|row| (row, row + 1)), band(1, &|row| (row + 1, width))])
}

/// Whether all that may hide a query's own key is a constant, or the caller's mask of queries and keys.
/// A mask that the data or a formula decides may really leave a query without any key.
pub fn only_stored_masks_are_unclear(site: &Site, scores: ValueId) -> Option<bool> {
    let (inference, mut open) = (site.inference, vec![(scores, false)]);
    for _ in 0..MAX_TRACED {
        let Some((value, is_term)) = open.pop() else { return Some(true) };
        let state = (site.state_of)(value);
        let (apart, own) = state.apart().map(|apart| (apart, apart.fill(Region::Diagonal)))?;
        let is_constant = apart.places.is_empty() && !inference[value].from_data;
        let is_given = inference[value].origin == Origin::Input && apart.anywhere() == Fill::BOOL;
        if matches!(own, Fill::Exact(_)) || (is_term && own.is_ordinary()) || is_constant {
            continue;
        }
        if is_given && apart.places.len() == 2 && apart.fill(Region::Padded(0b10)) == Fill::ZERO {
            continue;
        }
        let node = inference.producer(value)?;
        let operands = inference[node].inputs.iter().flatten().copied();
        if inference.is(node, Traits::ELEMENTWISE) {
            let is_sum = inference.is(node, [Op::Add, Op::Sum, Op::Where, Op::Max]) && !own.is_ordinary();
            let first_term = usize::from(inference.is(node, Op::Where));
            open.extend(operands.enumerate().map(|(at, operand)| (operand, is_sum && at >= first_term)));
        } else if inference.is(node, Traits::RESHAPES) || inference.is(node, [Op::Expand, Op::Slice]) {
            open.extend(operands.take(1).map(|operand| (operand, is_term)));
        } else {
            return None;
        }
    }
    None
}
