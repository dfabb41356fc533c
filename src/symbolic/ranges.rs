//! Sets of integers, as unions of intervals.

use super::interval::{INFINITY, Interval};
use smallvec::SmallVec;

/// Sorted, non-empty intervals with a gap between each two.
#[derive(Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ranges(SmallVec<[Interval; 1]>);

impl Ranges {
    pub fn parts(&self) -> &[Interval] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_all(&self) -> bool {
        self.parts() == [Interval::ALL]
    }

    pub fn contains(&self, value: i128) -> bool {
        self.0.iter().any(|part| part.lo <= value && value <= part.hi)
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().all(|part| other.0.iter().any(|outer| outer.covers(*part)))
    }

    pub fn hull(&self) -> Option<Interval> {
        Some(self.0.first()?.hull(*self.0.last()?))
    }

    pub fn as_point(&self) -> Option<i64> {
        self.hull()?.as_point()
    }

    pub fn map(&self, change: impl Fn(Interval) -> Interval) -> Self {
        match *self.parts() {
            [only] => change(only).into(),
            _ => self.0.iter().copied().map(change).collect(),
        }
    }

    pub fn clip(&self, bounds: Interval) -> Self {
        self.map(|part| part.intersect(bounds))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    pub fn intersect(&self, other: &Self) -> Self {
        match *other.parts() {
            [only] => self.clip(only),
            _ => self.complement().union(&other.complement()).complement(),
        }
    }

    pub fn complement(&self) -> Self {
        let starts = [-INFINITY].into_iter().chain(self.0.iter().map(|part| part.hi + 1));
        let ends = self.0.iter().map(|part| part.lo - 1).chain([INFINITY]);
        starts.zip(ends).map(|(lo, hi)| Interval { lo, hi }).collect()
    }

    /// The same set as far as `bounds` reach, with the ends that touch them made infinite.
    pub fn open_at(&self, bounds: Interval) -> Self {
        self.clip(bounds).map(|part| Interval {
            lo: if part.lo == bounds.lo { -INFINITY } else { part.lo },
            hi: if part.hi == bounds.hi { INFINITY } else { part.hi },
        })
    }
}

/// Much quicker than the derived `Clone`, which pushes item by item.
impl Clone for Ranges {
    #[inline]
    fn clone(&self) -> Self {
        Self(if let [only] = self.0[..] { SmallVec::from_buf([only]) } else { SmallVec::from_slice(&self.0) })
    }
}

impl From<Interval> for Ranges {
    fn from(interval: Interval) -> Self {
        Self(if interval.is_empty() { SmallVec::new() } else { SmallVec::from_buf([interval]) })
    }
}

impl FromIterator<Interval> for Ranges {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut parts = SmallVec::<[Interval; 1]>::new();
        for part in intervals {
            if !part.is_empty() {
                parts.push(part);
            }
        }
        if parts.len() < 2 {
            return Self(parts);
        }
        parts.sort_unstable();
        parts.dedup_by(|next, kept| {
            let touches = next.lo <= kept.hi + 1;
            if touches {
                kept.hi = kept.hi.max(next.hi);
            }
            touches
        });
        Self(parts)
    }
}
