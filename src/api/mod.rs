//! What the library exports. Its types wrap or copy the internal ones, which stay free to change.

pub mod browser;
mod check;
mod convert;
mod diagnostic;
mod error;
mod free;
mod kept;
mod model;
mod options;
mod report;
mod rewritten;
mod simplify;
mod size;

pub use check::{Check, Verdict};
pub use convert::Convert;
pub use diagnostic::{Diagnostic, Severity};
pub use error::Error;
pub use free::Free;
pub use model::Model;
pub(crate) use options::Setting;
pub use options::{Demands, Options};
pub use report::{Report, Tensor};
pub use rewritten::{Rewritten, Summary};
pub use simplify::Simplify;
pub use size::{Condition, Formula, Size};

/// Shows what a writer for the terminal writes, without colours and without the last line break.
fn show(
    f: &mut std::fmt::Formatter,
    write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>,
) -> std::fmt::Result {
    let mut styled = Vec::new();
    write(&mut styled).map_err(|_| std::fmt::Error)?;
    write!(f, "{}", anstream::adapter::strip_str(String::from_utf8_lossy(&styled).trim_end()))
}
