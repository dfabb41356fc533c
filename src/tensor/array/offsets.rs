//! Walks over the positions of one array, and gives for each a place in another.

/// The place of a position that has no element, as in padding.
pub const OUTSIDE: usize = usize::MAX;

/// The row-major strides of an array.
pub fn strides(dims: &[usize]) -> Vec<usize> {
    let mut strides = vec![1usize; dims.len()];
    for axis in (1..dims.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(dims[axis]);
    }
    strides
}

/// The strides of an array that is stretched to `target`. `None` if it cannot be.
pub fn broadcast_strides(dims: &[usize], target: &[usize]) -> Option<Vec<usize>> {
    let added = target.len().checked_sub(dims.len())?;
    let mut stretched = vec![0; added];
    for ((&size, &wanted), stride) in dims.iter().zip(&target[added..]).zip(strides(dims)) {
        if size != wanted && size != 1 {
            return None;
        }
        stretched.push(if size == 1 { 0 } else { stride });
    }
    Some(stretched)
}

/// For each position in `dims`, in row-major order, the sum of `offset(axis, coordinate)` over its axes.
/// The sum is [`OUTSIDE`] if a term is.
pub fn offsets(dims: &[usize], offset: impl Fn(usize, usize) -> usize) -> impl Iterator<Item = usize> {
    let mut position = vec![0; dims.len()];
    // `sums[axis]` is the sum over the axes before that one. Those after `changed` are out of date.
    let mut sums = vec![0usize; dims.len() + 1];
    let mut changed = if dims.contains(&0) { None } else { Some(0) };
    std::iter::from_fn(move || {
        for axis in changed?..dims.len() {
            sums[axis + 1] = sums[axis].saturating_add(offset(axis, position[axis]));
        }
        changed = (0..dims.len()).rfind(|&axis| position[axis] + 1 < dims[axis]);
        if let Some(axis) = changed {
            position[axis] += 1;
            position[axis + 1..].fill(0);
        }
        Some(sums[dims.len()])
    })
}
