//! What the library exports. Its types wrap or copy the internal ones, which stay free to change.

pub mod browser;
mod check;
mod contract;
mod convert;
#[cfg(not(target_family = "wasm"))]
mod cost;
mod diagnostic;
#[cfg(not(target_family = "wasm"))]
mod diff;
mod edit;
mod error;
mod fix;
mod free;
mod independence;
mod kept;
mod model;
mod options;
mod report;
mod rewritten;
mod simplify;
mod size;
mod stack;
pub(crate) mod targets;
mod views;

pub use check::{Check, Verdict};
pub use contract::Contract;
pub use convert::{Convert, Weights};
#[cfg(not(target_family = "wasm"))]
pub use cost::{Budget, Cost};
pub use diagnostic::{Diagnostic, Severity};
#[cfg(not(target_family = "wasm"))]
pub use diff::Diff;
pub use edit::Edit;
pub use error::Error;
pub use free::Free;
pub use independence::Independence;
pub use model::Model;
pub(crate) use options::Setting;
pub use options::{Demands, Options};
pub use report::{Report, Tensor};
pub use rewritten::{Rewritten, Summary};
pub use simplify::Simplify;
pub use size::{Condition, Formula, Size};
#[cfg(not(target_family = "wasm"))]
pub(crate) use stack::use_own_stack;
pub use targets::{Target, TargetResult};
pub use views::{Rows, Text};

/// What a writer of text writes.
fn render(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<String, Error> {
    let mut text = Vec::new();
    write(&mut text).map_err(Error::usage)?;
    String::from_utf8(text).map_err(Error::usage)
}

/// Shows what a writer for the terminal writes, without colours and without the last line break.
fn show(
    f: &mut std::fmt::Formatter,
    write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>,
) -> std::fmt::Result {
    let mut styled = Vec::new();
    write(&mut styled).map_err(|_| std::fmt::Error)?;
    write!(f, "{}", anstream::adapter::strip_str(String::from_utf8_lossy(&styled).trim_end()))
}
