//! Attention, and the operators that tell it where its tokens are.

mod fused;
mod standard;
mod transformer;
