//! Writes a model anew.
//!
//! [`annotate`] only changes declarations. The others are [`pass`]es over one [`editor`], which
//! make [`sizes`] anew from their formulas and [`compare`] the result with the original.

pub mod annotate;
mod compare;
pub mod cut;
pub mod editor;
mod fragile;
pub mod free;
mod pass;
pub mod simplify;
mod sizes;
pub mod summary;
