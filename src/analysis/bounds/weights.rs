//! The bounds of stored numbers, from one pass over them in chunks.

use crate::{
    model::{Weight, WeightError},
    ops::bounds::{Bounds, Norms, Range, Scale},
};

/// Longer rows get no sums by column, which keeps the memory small.
const MAX_COLUMNS: u64 = 1 << 20;

/// `None` if the elements are no floats of 16 bits or more.
pub fn of_weight(weight: &Weight) -> Result<Option<Bounds>, WeightError> {
    let mut tally = Tally::new(weight.dims(), weight.count());
    let mut chunks = weight.chunks()?;
    while let Some(chunk) = chunks.next_chunk()? {
        let Some(values) = chunk.floats() else { return Ok(None) };
        tally.add(&values);
    }
    Ok(Some(tally.finish()))
}

pub fn of_list(values: &[f64]) -> Bounds {
    let mut tally = Tally::new(&[], values.len() as u64);
    tally.add(values);
    tally.finish()
}

/// Sums of absolute values and of squares.
#[derive(Clone, Copy, Default)]
struct Sums {
    absolute: f64,
    squares: f64,
}

impl Sums {
    fn add(&mut self, value: f64) {
        self.absolute += value.abs();
        self.squares += value * value;
    }

    fn raise(self, greatest: &mut Norms) {
        greatest.l1 = greatest.l1.max(self.absolute);
        greatest.l2 = greatest.l2.max(self.squares.sqrt());
    }
}

/// A row is a slice along the first axis, and a column has the elements at one place in each row.
struct Tally {
    seen: u64,
    range: Range,
    least: f64,
    is_integer: bool,
    squares: f64,
    row_length: u64,
    row: Sums,
    greatest_row: Norms,
    /// The least sum of a row's squares that is not 0.
    faintest_row: f64,
    columns: Vec<Sums>,
    /// The sizes of the axes after the first.
    row_dims: Vec<usize>,
}

impl Tally {
    fn new(dims: &[i64], count: u64) -> Self {
        let rows = dims.first().filter(|_| dims.len() > 1).map_or(1, |&rows| rows.max(1) as u64);
        let row_length = (count / rows).max(1);
        let columns = if row_length <= MAX_COLUMNS { row_length as usize } else { 0 };
        Self {
            seen: 0,
            range: Range { lo: f64::INFINITY, hi: f64::NEG_INFINITY },
            least: f64::INFINITY,
            is_integer: true,
            squares: 0.0,
            row_length,
            row: Sums::default(),
            greatest_row: Norms::default(),
            faintest_row: f64::INFINITY,
            columns: vec![Sums::default(); columns],
            row_dims: dims.iter().skip(1).map(|&size| size.max(1) as usize).collect(),
        }
    }

    fn add(&mut self, mut values: &[f64]) {
        self.is_integer = self.is_integer && values.iter().all(|value| value.fract() == 0.0);
        while !values.is_empty() {
            let start = self.seen % self.row_length;
            let (part, rest) = values.split_at((self.row_length - start).min(values.len() as u64) as usize);
            self.add_to_row(part);
            if let Some(columns) = self.columns.get_mut(start as usize..) {
                for (column, &value) in columns.iter_mut().zip(part) {
                    column.add(value);
                }
            }
            self.seen += part.len() as u64;
            if self.seen.is_multiple_of(self.row_length) {
                self.row.raise(&mut self.greatest_row);
                if self.row.squares > 0.0 {
                    self.faintest_row = self.faintest_row.min(self.row.squares);
                }
                self.squares += std::mem::take(&mut self.row).squares;
            }
            values = rest;
        }
    }

    fn add_to_row(&mut self, values: &[f64]) {
        let (Range { mut lo, mut hi }, mut least, mut row) = (self.range, self.least, self.row);
        // Comparisons pass over a NaN, and compile to fewer instructions than `min` and `max`.
        for &value in values {
            lo = if value < lo { value } else { lo };
            hi = if value > hi { value } else { hi };
            least = if value.abs() < least { value.abs() } else { least };
            row.add(value);
        }
        (self.range, self.least, self.row) = (Range { lo, hi }, least, row);
    }

    /// The least root mean square, but for 0, of the slices along an axis of this size and stride within a row.
    fn faintest_along(&self, size: usize, stride: usize) -> f64 {
        if self.columns.is_empty() {
            return f64::INFINITY;
        }
        let mut slices = vec![0.0; size];
        for (run, at) in self.columns.chunks(stride.max(1)).zip((0..size).cycle()) {
            slices[at] += run.iter().map(|column| column.squares).sum::<f64>();
        }
        let least = slices.into_iter().filter(|&squares| squares > 0.0).fold(f64::INFINITY, f64::min);
        (least * size as f64 / self.seen as f64).sqrt()
    }

    fn faintest_slice(&self) -> f64 {
        let length = self.columns.len();
        let [second, last] = [self.row_dims.first(), self.row_dims.last()].map(|x| *x.unwrap_or(&length));
        let row = (self.faintest_row / self.row_length as f64).sqrt();
        row.min(self.faintest_along(second, length / second.max(1))).min(self.faintest_along(last, 1))
    }

    fn finish(self) -> Bounds {
        if self.range.lo > self.range.hi {
            return Bounds::constant(0.0);
        }
        let rms = (self.squares / self.seen as f64).sqrt();
        let typical = Scale { least: self.least, rms, peak: self.range.magnitude() };
        let unknown = Norms { l1: f64::INFINITY, l2: 0.0 };
        let is_matrix = self.row_dims.len() == 1 && !self.columns.is_empty();
        let mut greatest_column = if is_matrix { Norms::default() } else { unknown };
        for column in self.columns.iter().filter(|_| is_matrix) {
            column.raise(&mut greatest_column);
        }
        let slices = Some([self.greatest_row, greatest_column]);
        Bounds {
            slices,
            faintest_slice: self.faintest_slice(),
            ..Bounds::new(self.range, typical).integer_if(self.is_integer)
        }
    }
}
