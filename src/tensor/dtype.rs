//! Element types.

use crate::symbolic::Interval;
use std::fmt;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Float,
    Signed,
    Unsigned,
    Other,
}

macro_rules! dtypes {
    ($($variant:ident = $code:literal, $name:literal, $bits:literal, $family:ident;)*) => {
        /// The type of a tensor's elements. A dtype is displayed as in the JSON report: `float32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`")] $variant = $code,)*
        }

        impl DType {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            fn row(self) -> (&'static str, u8, Family) {
                match self {
                    $(Self::$variant => ($name, $bits, Family::$family),)*
                }
            }
        }
    };
}

dtypes! {
    Float32 = 1, "float32", 32, Float;
    Uint8 = 2, "uint8", 8, Unsigned;
    Int8 = 3, "int8", 8, Signed;
    Uint16 = 4, "uint16", 16, Unsigned;
    Int16 = 5, "int16", 16, Signed;
    Int32 = 6, "int32", 32, Signed;
    Int64 = 7, "int64", 64, Signed;
    String = 8, "string", 0, Other;
    Bool = 9, "bool", 8, Other;
    Float16 = 10, "float16", 16, Float;
    Float64 = 11, "float64", 64, Float;
    Uint32 = 12, "uint32", 32, Unsigned;
    Uint64 = 13, "uint64", 64, Unsigned;
    Complex64 = 14, "complex64", 64, Other;
    Complex128 = 15, "complex128", 128, Other;
    Bfloat16 = 16, "bfloat16", 16, Float;
    Float8E4M3Fn = 17, "float8e4m3fn", 8, Float;
    Float8E4M3Fnuz = 18, "float8e4m3fnuz", 8, Float;
    Float8E5M2 = 19, "float8e5m2", 8, Float;
    Float8E5M2Fnuz = 20, "float8e5m2fnuz", 8, Float;
    Uint4 = 21, "uint4", 4, Unsigned;
    Int4 = 22, "int4", 4, Signed;
    Float4E2M1 = 23, "float4e2m1", 4, Float;
    Float8E8M0 = 24, "float8e8m0", 8, Float;
    Uint2 = 25, "uint2", 2, Unsigned;
    Int2 = 26, "int2", 2, Signed;
    Float6E2M3 = 27, "float6e2m3", 6, Float;
    Float6E3M2 = 28, "float6e3m2", 6, Float;
}

impl DType {
    /// The name in reports and contracts.
    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// The dtype with this number in an ONNX file.
    pub(crate) fn from_code(code: i64) -> Option<Self> {
        Self::ALL.get(usize::try_from(code).ok()?.checked_sub(1)?).copied()
    }

    /// Reads our names in any letter case, and ONNX's `float` and `double`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let aliases = [("float", Self::Float32), ("double", Self::Float64)];
        let mut names = Self::ALL.iter().map(|&dtype| (dtype.name(), dtype)).chain(aliases);
        names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, dtype)| dtype)
    }

    /// The bits that one element takes. Strings have no fixed size.
    pub(crate) fn bits(self) -> Option<u8> {
        Some(self.row().1).filter(|&bits| bits > 0)
    }

    pub(crate) fn is_float(self) -> bool {
        self.row().2 == Family::Float
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self.row().2, Family::Signed | Family::Unsigned)
    }

    /// The version of the file format that brought it.
    pub(crate) fn first_ir_version(self) -> i64 {
        match self {
            Self::Bfloat16 => 4,
            Self::Float8E4M3Fn | Self::Float8E4M3Fnuz | Self::Float8E5M2 | Self::Float8E5M2Fnuz => 9,
            Self::Uint4 | Self::Int4 => 10,
            Self::Float4E2M1 => 11,
            Self::Float8E8M0 => 12,
            Self::Uint2 | Self::Int2 => 13,
            Self::Float6E2M3 | Self::Float6E3M2 => 14,
            _ => 1,
        }
    }

    /// The values of an integer or bool type.
    pub(crate) fn range(self) -> Option<Interval> {
        match self.row() {
            (_, bits, Family::Signed) => Some(Interval::new(-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            (_, bits, Family::Unsigned) => Some(Interval::new(0, (1 << bits) - 1)),
            _ => (self == Self::Bool).then(|| Interval::new(0, 1)),
        }
    }

    /// Whether it has every value of `other`, so that a Cast from that loses nothing.
    pub(crate) fn holds(self, other: Self) -> bool {
        let exact = self.exact_integers().map(|most| Interval::new((-most).into(), most.into()));
        match other.range() {
            Some(values) => self.range().or(exact).is_some_and(|own| own.covers(values)),
            None if other.is_float() && matches!(self, Self::Float32 | Self::Float64) => {
                other.bits() <= self.bits()
            }
            None => self == other,
        }
    }

    /// The nearest value of a float type, for the types whose values are followed.
    /// ONNX Runtime rounds to the 16-bit floats by way of float32.
    pub(crate) fn round(self, value: f64) -> Option<f64> {
        match self {
            Self::Float64 => Some(value),
            Self::Float32 => Some((value as f32).into()),
            Self::Float16 => Some(half::f16::from_f32(value as f32).into()),
            Self::Bfloat16 => Some(half::bf16::from_f32(value as f32).into()),
            _ => None,
        }
    }

    /// The magnitude up to which a float type holds every integer.
    pub(crate) fn exact_integers(self) -> Option<i64> {
        match self {
            Self::Float64 => Some(1 << 53),
            Self::Float32 => Some(1 << 24),
            Self::Float16 => Some(1 << 11),
            Self::Bfloat16 => Some(1 << 8),
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
