//! Infers the dtype, shape and strides of every tensor of an ONNX model, without running it.
//! Sizes are formulas in the sizes of the inputs. Start at [`Model`].
//!
//! ```
//! use onnx_shapes::{Demands, Model, Options, Verdict};
//!
//! let model = Model::open("fixtures/models/unet.onnx")?;
//! let report = model.infer(&Options::default().dim("batch", 1))?;
//!
//! let mask = report.outputs().next().unwrap();
//! assert_eq!(mask.to_string(), "float32[1, 8, height, width]");
//! assert_eq!(mask.strides.unwrap()[1].evaluate(&[("height", 32), ("width", 64)])?, 2048);
//!
//! let requires: Vec<_> = report.requires().map(|condition| condition.to_string()).collect();
//! assert!(requires.contains(&"height % 16 == 0".into()));
//!
//! let check = model.check(&Options::default().dim("height", "16..1024"), &Demands::default())?;
//! assert_eq!(check.verdict(), Verdict::Failed);
//! # Ok::<(), onnx_shapes::Error>(())
//! ```
//!
//! Formulas go with the last [`Report`], [`Formula`] or [`Condition`] of their call. All that a process keeps
//! for good is one copy of each distinct name of a size.
//!
//! The library builds for `wasm32-unknown-unknown` too, without `cost`, `diff` and the methods that take paths.

// Much is there for the command alone, and a native build finds what nothing uses.
#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports))]

mod analysis;
mod api;
mod base;
#[cfg(feature = "bench")]
#[doc(hidden)]
#[path = "harness/bench.rs"]
pub mod bench;
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
pub mod cli;
mod diagnostic;
#[cfg(not(target_family = "wasm"))]
mod files;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
#[path = "harness/fuzzing.rs"]
pub mod fuzzing;
mod infer;
mod model;
mod ops;
mod report;
mod rewrite;
mod symbolic;
mod tensor;

#[doc(hidden)]
pub use api::browser;
#[cfg(not(target_family = "wasm"))]
pub use api::{Budget, Cost, Diff};
pub use api::{
    Check, Condition, Contract, Convert, Demands, Diagnostic, Edit, Error, Formula, Free, Independence,
    Model, Options, Report, Rewritten, Rows, Severity, Simplify, Size, Summary, Target, TargetResult, Tensor,
    Text, Verdict, Weights,
};

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
