//! Attention, containers, text, classical ML and training.

mod attention;
mod classical;
mod containers;
mod einsum;
mod fused_attention;
mod text;
mod training;
mod transformer;
