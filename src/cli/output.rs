//! Where results go: standard output, or a file that appears whole or not at all.

use anyhow::{Context, Result, bail};
use std::{
    fs,
    io::{self, BufWriter, Write},
    path::Path,
};

const BUFFER: usize = 1 << 16;

pub type Out<'a> = BufWriter<&'a mut dyn Write>;

fn buffered(to: &mut dyn Write, write: impl FnOnce(&mut Out) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, to);
    write(&mut out).and_then(|()| out.flush())
}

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

/// Writes a file by rename. `-` is standard output, and a device or pipe is written as it is.
pub fn save(path: &Path, write: impl FnOnce(&mut Out) -> io::Result<()>) -> Result<()> {
    if path == Path::new("-") {
        return print(write);
    }
    let replace = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return buffered(&mut fs::OpenOptions::new().write(true).open(path)?, write);
        }
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        buffered(file.as_file_mut(), write)?;
        existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
        file.persist(path).map(drop).map_err(io::Error::from)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Refuses an output path that is one of the command's inputs.
pub fn protect(input: &Path, output: &Path) -> Result<()> {
    if fs::canonicalize(input).ok().zip(fs::canonicalize(output).ok()).is_some_and(|(a, b)| a == b) {
        bail!("{} is an input, and would be overwritten", output.display());
    }
    Ok(())
}
