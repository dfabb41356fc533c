//! Classical machine learning, and text.

mod classical;
mod text;
