//! The rules, by family.

mod layers;
mod special;
