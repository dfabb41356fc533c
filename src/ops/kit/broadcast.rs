//! NumPy's broadcasting, which is neither equality nor `max`: 0 against 1 gives 0.

use crate::ops::prelude::*;
use itertools::{EitherOrBoth, Itertools};

/// The cheapest kernel that is provably enough for a binary elementwise node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Broadcast {
    None,
    LeftScalar,
    RightScalar,
    RightPerChannelBatch1,
    RightPerChannelBatchN,
    General,
}

impl Node<'_> {
    /// The shape to which `a` and `b` broadcast. Requires that they do.
    pub fn broadcast(&self, a: &[Size], b: &[Size]) -> Checked<Shape> {
        let message = || format!("cannot broadcast {} with {}", show(a), show(b));
        let axis = |pair| match pair {
            EitherOrBoth::Both(&a, &b) => self.broadcast_axis(a, b, message),
            EitherOrBoth::Left(&size) | EitherOrBoth::Right(&size) => Ok(size),
        };
        let mut shape = a.iter().rev().zip_longest(b.iter().rev()).map(axis).collect::<Checked<Shape>>()?;
        shape.reverse();
        Ok(shape)
    }

    /// Requires that an input, if present, broadcasts to `shape` without changing that shape.
    pub fn broadcasts_to(&self, input: usize, shape: &[Size], what: &str) -> Checked<()> {
        let Some(from) = self.ty(input).shape() else {
            self.trace.borrow_mut().unchecked |= self.has(input);
            return Ok(());
        };
        let message = || format!("cannot broadcast {what} {} to {}", show(from), show(shape));
        self.require((from.len() <= shape.len()).into(), Code::RankMismatch, message)?;
        let fits = |(&a, &b): (&Size, &Size)| {
            self.require(a.equals(b).or(a.equals(1)), Code::ShapeMismatch, message)
        };
        from.iter().rev().zip(shape.iter().rev()).try_for_each(fits)
    }

    fn broadcast_axis(&self, a: Size, b: Size, message: impl FnOnce() -> String) -> Checked<Size> {
        if b == Size::ONE || (a == b && a.is_known()) {
            return Ok(a);
        }
        if a == Size::ONE {
            return Ok(b);
        }
        let (a, b) = (self.simplify(a), self.simplify(b));
        let (a_is_one, b_is_one) = (a.equals(1), b.equals(1));
        self.require(Cond::any([a.equals(b), a_is_one, b_is_one]), Code::ShapeMismatch, message)?;
        // A size is the result unless it is 1 while the other is not.
        let [a_wins, b_wins] =
            [(!a_is_one).or(b_is_one), (!b_is_one).or(a_is_one)].map(|cond| self.proves(cond));
        Ok(match (a_wins, b_wins) {
            (true, true) => a.or_plainer(b),
            (true, false) => a,
            (false, true) => b,
            _ if self.proves(a.at_least(1).and(b.at_least(1))) => a.max(b),
            _ => a_is_one.select(b, a),
        })
    }

    /// The cheapest kernel for operands of these shapes, tried in the order of [`Broadcast`]'s variants.
    pub fn classify_broadcast(&self, left: &[Size], right: &[Size], output: &[Size]) -> Broadcast {
        let same = |a: Size, b: Size| (a == b && a.is_known()) || self.proves(a.equals(b));
        let is_one = |size: &Size| same(*size, Size::ONE);
        let is_whole = |shape: &[Size]| {
            shape.len() == output.len() && shape.iter().zip(output).all(|(&a, &b)| same(a, b))
        };
        let left_is_whole = is_whole(left);
        if left_is_whole && is_whole(right) {
            return Broadcast::None;
        }
        if left.iter().all(is_one) {
            return Broadcast::LeftScalar;
        }
        let lead = output.len() - right.len();
        match right.iter().positions(|size| !is_one(size)).at_most_one() {
            Ok(None) => Broadcast::RightScalar,
            // A size that may be 1 on some runs is no channel count.
            Ok(Some(axis)) if left_is_whole && same(right[axis], output[lead + axis]) => {
                if output[..lead + axis].iter().all(is_one) {
                    Broadcast::RightPerChannelBatch1
                } else {
                    Broadcast::RightPerChannelBatchN
                }
            }
            _ => Broadcast::General,
        }
    }
}
