//! The floats that a model can be converted to, and what fits in each.

use super::reason::Reason;
use crate::{
    analysis::gate::Finding,
    base::words::plain,
    diagnostic::{Code, Severity},
    infer::UsageError,
    ops::bounds::Bounds,
    rewrite::{driver::Declined, editor::Editor, pass::FIRST_OPSET},
    tensor::DType,
};
use half::{bf16, f16};

/// A proved range must stay this far within the greatest number, since it leaves out rounding errors.
const PROOF_MARGIN: f64 = 0.99;
/// The same for an estimate.
const ESTIMATE_MARGIN: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Format {
    pub dtype: DType,
    pub greatest: f64,
    /// The least positive number that has full precision.
    pub least: f64,
    /// From this opset on, Cast has the dtype.
    pub first_opset: i64,
}

impl Format {
    pub fn named(name: &str) -> Result<Self, UsageError> {
        let (dtype, greatest, least, first_opset) = match name.trim().to_lowercase().as_str() {
            "float16" | "fp16" | "half" => {
                (DType::Float16, f16::MAX.into(), f16::MIN_POSITIVE.into(), FIRST_OPSET)
            }
            "bfloat16" | "bf16" => (DType::Bfloat16, bf16::MAX.into(), bf16::MIN_POSITIVE.into(), 13),
            "float32" | "fp32" | "float" => {
                (DType::Float32, f32::MAX.into(), f32::MIN_POSITIVE.into(), FIRST_OPSET)
            }
            _ => {
                let choices = "the dtypes are float16, bfloat16 and float32";
                return Err(UsageError(format!("cannot convert to `{}`; {choices}", plain(name))));
            }
        };
        Ok(Self { dtype, greatest, least, first_opset })
    }

    pub fn check_opset(self, editor: &Editor) -> Result<(), Declined> {
        let (opset, first) = (editor[Editor::MAIN].opset, self.first_opset);
        if opset == 0 || opset >= first {
            return Ok(());
        }
        let message = format!("converting to {} needs opset {first}, and the model has {opset}", self.dtype);
        let hint = Some(format!("add `--opset {first}`, or a later one"));
        Err(Declined::Forbidden(vec![Finding {
            hint,
            ..Finding::new(Severity::Error, Code::SchemaDtype, message)
        }]))
    }

    pub fn is_half(self) -> bool {
        self.dtype != DType::Float32
    }

    /// Whether tensors of `dtype` are to be converted.
    pub fn replaces(self, dtype: DType) -> bool {
        dtype != self.dtype && dtype.exact_integers().is_some()
    }

    /// Whether converting from `dtype` changes no number.
    pub fn holds_all(self, dtype: DType) -> bool {
        !self.is_half() && dtype != DType::Float64
    }

    /// All integers up to this are held exactly.
    pub fn exact_integers(self) -> f64 {
        self.dtype.exact_integers().unwrap_or_default() as f64
    }

    pub fn is_proved_to_fit(self, bounds: &Bounds) -> bool {
        bounds.range.magnitude() <= PROOF_MARGIN * self.greatest
    }

    pub fn is_likely_to_fit(self, peak: f64) -> bool {
        peak <= ESTIMATE_MARGIN * self.greatest
    }

    /// Why a tensor cannot be held in this format.
    pub fn misfit(self, bounds: &Bounds) -> Option<Reason> {
        // No size or position that a model handles gets near the integers that float32 loses.
        let counts_to = if self.is_half() { bounds.range.magnitude() } else { bounds.typical.peak };
        let is_one_number = bounds.range.lo == bounds.range.hi;
        if !self.is_proved_to_fit(bounds) && !self.is_likely_to_fit(bounds.typical.peak) {
            Some(Reason::Overflows)
        } else if bounds.typical.rms.min(bounds.faintest_trip) < self.least && bounds.typical.peak > 0.0 {
            Some(Reason::Vanishes)
        } else if bounds.is_integer && counts_to > self.exact_integers() && !is_one_number {
            Some(Reason::LosesIntegers)
        } else {
            None
        }
    }
}
