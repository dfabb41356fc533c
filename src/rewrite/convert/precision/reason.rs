//! Why a node keeps its dtype.

use super::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reason {
    Asked,
    DecidesSize,
    Overflows,
    Vanishes,
    LosesIntegers,
    Offset,
    Squares,
    Sums,
    Normalizes,
    Steep,
    Angle,
    Logits,
    Cancels,
    Magnified,
    Chooses,
    Quantized,
    Unbounded,
    NotInOpset,
    NoRule,
    Container,
    Outside,
}

impl Reason {
    /// Whether a product that stays for this reason would go wrong with rounded weights too.
    pub fn is_about_rounding(self) -> bool {
        matches!(self, Self::Vanishes | Self::LosesIntegers | Self::Offset)
    }

    /// The name in the JSON summary, and the words that follow "kept 3 nodes".
    pub fn words(self, format: Format) -> (&'static str, String) {
        let dtype = format.dtype;
        let exact = dtype.exact_integers().unwrap_or_default();
        match self {
            Self::Asked => ("asked", "as --keep asks".into()),
            Self::DecidesSize => ("size", "for floats that decide a size".into()),
            Self::Overflows => ("overflow", format!("for masks, constants or results too large for {dtype}")),
            Self::Vanishes => ("underflow", format!("for constants or results too small for {dtype}")),
            Self::LosesIntegers => ("integers", format!("for integers that may pass {exact}")),
            Self::Offset => ("offset", "for a large constant that would swamp what is added to it".into()),
            Self::Squares => ("squares", "for squares and products of tensors without a bound".into()),
            Self::Sums => ("sum", "for sums of many terms".into()),
            Self::Normalizes => ("normalization", "for the squares and sums of a normalization".into()),
            Self::Steep => ("steep", "for powers, roots, logarithms or small divisors".into()),
            Self::Angle => ("angle", "for angles".into()),
            Self::Logits => ("exponent", "for exponentials".into()),
            Self::Cancels => ("difference", "for differences of what may be nearly equal".into()),
            Self::Magnified => ("magnified", "for a large factor that would magnify rounding errors".into()),
            Self::Chooses => ("choice", "for comparing, ranking or rounding".into()),
            Self::Quantized => ("quantized", "for products of quantized tensors".into()),
            Self::Unbounded => ("input", "for inputs and states, which may be of any size".into()),
            Self::NotInOpset => ("opset", format!("for want of {dtype} in the operator at this opset")),
            Self::NoRule => ("no-rule", format!("for operators whose behaviour in {dtype} is not known")),
            Self::Container => ("sequence", "for sequences or optionals, which cannot be cast".into()),
            Self::Outside => ("outside", "for light work that does not lie between heavy operators".into()),
        }
    }
}
