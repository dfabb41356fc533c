//! What CI asks of a model: which sizes it accepts, whether it keeps a contract, and what changed.

mod accepted;

pub use accepted::solve_requirements;
