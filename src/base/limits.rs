//! Limits that keep time and memory bounded on any file. `docs/limits.md` explains them to users.

/// Nodes, subgraphs and functions in one file. A file with more is refused.
pub const MAX_NODES: usize = 1_000_000;
/// Inputs, initializers, outputs of nodes and graphs, and declared types in one file. A file with more is refused.
pub const MAX_NAMED_VALUES: usize = 2_000_000;
/// Graphs nested in graphs, and functions calling functions. A deeper file is refused.
pub const MAX_NESTING: usize = 64;
/// The stack of a thread that reads or walks a model, enough for [`MAX_NESTING`].
pub const STACK_BYTES: usize = 8 << 20;
/// Axes of one tensor. A higher rank is reported as unknown.
pub const MAX_RANK: usize = 64;
/// Elements that are followed in one integer tensor.
pub const MAX_ELEMENTS: usize = 1024;
/// Elements that are read from one stored tensor of floats or bytes. Larger ones are weights.
pub const MAX_WEIGHT_ELEMENTS: usize = 64;
/// A tensor of more elements than this is rarely a shape, and a rewrite follows only so many of them.
pub const MAX_SHORT_LIST: usize = 16;
/// Items of one sequence that are followed one by one.
pub const MAX_SEQUENCE_ITEMS: usize = 256;
/// Work that any walk may do beyond what its file spells out. `infer/budget.rs` has the unit.
pub const MAX_EXTRA_WORK: usize = 5_000_000;
/// Work that a large file may add to [`MAX_EXTRA_WORK`], by having its nodes visited several times.
pub const MAX_REPEATED_WORK: usize = 15_000_000;
/// A rewrite may assume that no axis is this long: exporters write such a bound for "to the end".
pub const UNREAL_SIZE: i64 = 1_000_000_000;
