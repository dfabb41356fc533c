//! Buffered writing, and files that appear whole or not at all.

use atomic_write_file::AtomicWriteFile;
use std::{
    fs,
    io::{self, BufWriter, Write},
    path::Path,
};

const BUFFER: usize = 1 << 16;

pub type Out<'a> = BufWriter<&'a mut dyn Write>;

pub fn buffered(to: &mut dyn Write, write: impl FnOnce(&mut Out) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, to);
    write(&mut out).and_then(|()| out.flush())
}

/// Writes a file by rename. A device or pipe is written as it is.
pub fn replace(path: &Path, write: impl FnOnce(&mut Out) -> io::Result<()>) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return buffered(&mut fs::OpenOptions::new().write(true).open(path)?, write);
    }
    // On Linux the file has no name until it is whole, so even a kill leaves nothing behind.
    let mut file = AtomicWriteFile::open(path)?;
    buffered(&mut file, write)?;
    file.commit()
}
