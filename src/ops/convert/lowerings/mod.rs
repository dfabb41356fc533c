//! Each operator in simpler ones, by family. A lowering reads the operator's newest version.
//!
//! An operator that has no [`steps`](super::steps) has its [`Forms`](super::Forms) here.

mod activations;
pub(super) mod attention;
mod einsum;
pub(super) mod fills;
mod fused;
mod fused_attention;
pub(super) mod images;
pub(super) mod indexing;
pub(super) mod integers;
pub(super) mod linear;
pub(super) mod logic;
mod losses;
pub(super) mod normalize;
pub(super) mod quantize;
pub(super) mod resize;
pub(super) mod sampling;
pub(super) mod sequences;
pub(super) mod signals;
pub(super) mod slicing;

pub use {
    activations::*,
    attention::ROTARY_EMBEDDING,
    einsum::EINSUM,
    fills::{BERNOULLI, EYE_LIKE, TRILU},
    fused::*,
    fused_attention::*,
    images::{CENTER_CROP_PAD, COL_TO_IM},
    indexing::{GATHER_ELEMENTS, TENSOR_SCATTER},
    integers::{BITWISE_AND, BITWISE_NOT, BITWISE_OR, BITWISE_XOR},
    linear::GROUPED_MAT_MUL,
    logic::{EQUAL, GREATER_OR_EQUAL, IS_INF, IS_NAN, LESS_OR_EQUAL, ROUND, SIGN, WHERE},
    losses::*,
    normalize::RMS_NORMALIZATION,
    quantize::DYNAMIC_QUANTIZE,
    sampling::AFFINE_GRID,
    sequences::{CUM_PROD, CUM_SUM, LOG_CUM_SUM_EXP},
    signals::{BLACKMAN_WINDOW, HANN_WINDOW, STFT},
};
