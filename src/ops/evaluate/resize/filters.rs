//! The weights with which the elements of an axis make one element of the resized axis.

use super::axis::Axis;

/// The most elements that one filter spans.
const MAX_SPAN: f32 = 65536.0;

/// Coordinates in the original, with their weights.
pub type Taps = Vec<(usize, f32)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    Linear,
    /// Keys' cubic, with its coefficient.
    Cubic(f32),
}

impl Filter {
    fn reach(self) -> f32 {
        if self == Self::Linear { 1.0 } else { 2.0 }
    }

    fn weight(self, distance: f32) -> f32 {
        match self {
            _ if distance >= self.reach() => 0.0,
            Self::Linear => 1.0 - distance,
            Self::Cubic(a) if distance < 1.0 => {
                ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0
            }
            Self::Cubic(a) => ((a * distance - 5.0 * a) * distance + 8.0 * a) * distance - 4.0 * a,
        }
    }

    /// Elements beyond the ends repeat the last one, unless they are excluded.
    pub fn taps(self, axis: &Axis, at: usize, antialiases: bool, excludes_outside: bool) -> Option<Taps> {
        let source = axis.source(at);
        if axis.is_outside(at) {
            return Some(Taps::new());
        }
        let mut weights = if antialiases { self.widened(source, axis.scale)? } else { self.four(source) };
        if excludes_outside {
            weights.retain(|(coordinate, _)| (0.0..axis.from as f32).contains(coordinate));
        }
        let total = if antialiases || excludes_outside { weights.iter().map(|tap| tap.1).sum() } else { 1.0 };
        // Weights that nearly cancel would magnify every rounding.
        if total.is_nan() || weights.iter().map(|tap| tap.1.abs()).sum::<f32>() >= 2.0 * total {
            return None;
        }
        Some(weights.iter().map(|&(coordinate, weight)| (axis.clamped(coordinate), weight / total)).collect())
    }

    fn four(self, source: f32) -> Vec<(f32, f32)> {
        let (whole, part) = (source.floor(), source - source.floor());
        let distances = [(-1.0, part + 1.0), (0.0, part), (1.0, 1.0 - part), (2.0, 2.0 - part)];
        distances.iter().map(|&(step, distance)| (whole + step, self.weight(distance))).collect()
    }

    /// Against aliasing, the filter widens by as much as the axis shrinks.
    fn widened(self, source: f32, scale: f32) -> Option<Vec<(f32, f32)>> {
        let width = (1.0 / scale).max(1.0);
        let (center, reach) = (source + 0.5, self.reach() * width);
        if reach > MAX_SPAN {
            return None;
        }
        let [first, end] = [center - reach, center + reach].map(|end| (end + 0.5).floor() as i64);
        let weight = |coordinate: f32| self.weight(((coordinate - center + 0.5) * (1.0 / width)).abs());
        Some((first..end).map(|coordinate| (coordinate as f32, weight(coordinate as f32))).collect())
    }
}
