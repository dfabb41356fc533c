//! The bounds of stored numbers, from one pass over them in chunks.

use crate::{
    model::{Weight, WeightError},
    ops::bounds::{Bounds, Norms, Range, Scale},
};

/// A last axis that is longer gets no norms, which keeps the memory small.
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

/// A row is a slice along the first axis, and a column one along the last.
struct Tally {
    seen: u64,
    range: Range,
    least: f64,
    is_integer: bool,
    squares: f64,
    row_length: u64,
    row: Sums,
    greatest_row: Norms,
    /// Empty unless the tensor is a matrix.
    columns: Vec<Sums>,
}

impl Tally {
    fn new(dims: &[i64], count: u64) -> Self {
        let rows = dims.first().filter(|_| dims.len() > 1).map_or(1, |&rows| rows.max(1) as u64);
        let row_length = (count / rows).max(1);
        let columns = if dims.len() == 2 && row_length <= MAX_COLUMNS { row_length as usize } else { 0 };
        Self {
            seen: 0,
            range: Range { lo: f64::INFINITY, hi: f64::NEG_INFINITY },
            least: f64::INFINITY,
            is_integer: true,
            squares: 0.0,
            row_length,
            row: Sums::default(),
            greatest_row: Norms::default(),
            columns: vec![Sums::default(); columns],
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

    fn finish(self) -> Bounds {
        if self.range.lo > self.range.hi {
            return Bounds::constant(0.0);
        }
        let rms = (self.squares / self.seen as f64).sqrt();
        let typical = Scale { least: self.least, rms, peak: self.range.magnitude() };
        let unknown = Norms { l1: f64::INFINITY, l2: 0.0 };
        let mut greatest_column = if self.columns.is_empty() { unknown } else { Norms::default() };
        for column in self.columns {
            column.raise(&mut greatest_column);
        }
        let slices = Some([self.greatest_row, greatest_column]);
        Bounds { slices, ..Bounds::new(self.range, typical).integer_if(self.is_integer) }
    }
}
