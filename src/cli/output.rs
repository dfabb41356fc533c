//! Where results go: standard output, or a file that appears whole or not at all.

use crate::files::{
    guard::Inputs,
    save::{Out, buffered, replace},
};
use anyhow::{Context, Result};
use std::{
    io::{self, Write},
    path::Path,
};

fn to_pipe(to: &mut dyn Write, write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
    match buffered(to, write) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("standard output"),
    }
}

/// Writes to standard output. A closed pipe is no error.
pub fn print(write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
    to_pipe(&mut io::stdout().lock(), write)
}

/// [`print`] for text with colours, which are dropped unless it goes to a terminal.
pub fn print_styled(write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
    to_pipe(&mut anstream::stdout().lock(), write)
}

/// `/dev/stdout` may be a link to a regular file, and must not be replaced like one.
pub fn is_standard_output(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdout")
}

/// Writes a file by rename, unless it is one of the inputs. `-` is standard output.
pub fn save(path: &Path, inputs: &Inputs, write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
    if is_standard_output(path) {
        return print(write);
    }
    inputs.protect(path)?;
    replace(path, inputs, write).with_context(|| format!("cannot write {}", path.display()))
}
