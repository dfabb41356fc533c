//! Writes a model anew.
//!
//! Each writing command is a [`driver::Transform`], and the [`driver`] is the only way to run one. Most are
//! [`pass`]es over the [`editor`], which make [`sizes`] anew from their formulas and store the result's [`types`].

pub mod annotate;
mod compare;
pub mod convert;
pub mod cut;
pub mod driver;
pub mod edit;
pub mod editor;
pub mod fix;
mod fragile;
pub mod free;
mod loadable;
mod pass;
pub mod simplify;
mod sizes;
pub mod summary;
mod types;
