//! Where a coordinate of a resized axis lies in the original.

/// ONNX Runtime takes a coordinate this close to the middle between two elements for a tie.
const TIE: f32 = 1e-6;

/// The attribute `coordinate_transformation_mode`.
#[derive(Clone, Copy, PartialEq)]
pub enum Mapping {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    TfHalfPixel,
    AlignCorners,
    Asymmetric,
    Crop,
}

impl Mapping {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "half_pixel" => Self::HalfPixel,
            "half_pixel_symmetric" => Self::HalfPixelSymmetric,
            "pytorch_half_pixel" => Self::PytorchHalfPixel,
            "tf_half_pixel_for_nn" => Self::TfHalfPixel,
            "align_corners" => Self::AlignCorners,
            "asymmetric" => Self::Asymmetric,
            "tf_crop_and_resize" => Self::Crop,
            _ => return None,
        })
    }
}

pub struct Axis {
    /// The sizes before and after. The first is at least 1.
    pub from: usize,
    pub to: usize,
    pub scale: f32,
    /// The part that is cropped, as shares of the axis.
    pub region: [f32; 2],
    pub mapping: Mapping,
}

impl Axis {
    pub fn is_kept(&self) -> bool {
        self.scale == 1.0 && self.from == self.to
    }

    pub fn source(&self, at: usize) -> f32 {
        let (at, from, to, [start, end]) = (at as f32, self.from as f32, self.to as f32, self.region);
        match self.mapping {
            _ if self.scale == 1.0 => at,
            Mapping::PytorchHalfPixel | Mapping::AlignCorners if self.to == 1 => 0.0,
            Mapping::HalfPixel | Mapping::PytorchHalfPixel => (at + 0.5) / self.scale - 0.5,
            Mapping::HalfPixelSymmetric => {
                let margin = from / 2.0 * (1.0 - to / (self.scale * from));
                (f64::from(margin) + f64::from(at + 0.5) / f64::from(self.scale) - 0.5) as f32
            }
            Mapping::TfHalfPixel => (at + 0.5) / self.scale,
            Mapping::AlignCorners => at * (from - 1.0) / (to - 1.0),
            Mapping::Asymmetric => at / self.scale,
            Mapping::Crop if self.to == 1 => 0.5 * (start + end) * (from - 1.0),
            Mapping::Crop => start * (from - 1.0) + at * (end - start) * (from - 1.0) / (to - 1.0),
        }
    }

    /// Whether the element gets the `extrapolation_value`.
    pub fn is_outside(&self, at: usize) -> bool {
        self.mapping == Mapping::Crop && !(0.0..=(self.from - 1) as f32).contains(&self.source(at))
    }

    /// The element of the original that is closest to a whole coordinate.
    pub fn clamped(&self, coordinate: f32) -> usize {
        (coordinate as usize).min(self.from - 1)
    }

    /// `rounding` is the attribute `nearest_mode`, and empty before opset 11.
    pub fn nearest(&self, at: usize, rounding: &str) -> usize {
        let source = self.source(at);
        let is_tie = (source - source.floor() - 0.5).abs() <= TIE;
        self.clamped(match rounding {
            "" if self.scale < 1.0 => source.ceil(),
            "" | "floor" => source.floor(),
            "ceil" => source.ceil(),
            "round_prefer_floor" if is_tie => source.floor(),
            "round_prefer_ceil" if is_tie => source.ceil(),
            _ => source.round(),
        })
    }

    /// The elements on either side, with their weights in a linear interpolation.
    pub fn neighbours(&self, at: usize) -> [(usize, f32); 2] {
        let source = self.source(at).clamp(0.0, (self.from - 1) as f32);
        let (before, after) = (self.clamped(source), self.clamped(source.floor() + 1.0));
        if before == after {
            return [(before, 0.5); 2];
        }
        [(before, after as f32 - source), (after, source - before as f32)]
    }
}
