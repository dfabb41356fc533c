//! Buffered writing, and files that appear whole or not at all.

use super::{guard::Inputs, permissions};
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

/// Writes a file by rename. A stream is written as it is. A symbolic link is replaced, and the file
/// that it led to stays: that may be shared, as in a download cache.
pub fn replace(
    path: &Path,
    inputs: &Inputs,
    write: impl FnOnce(&mut Out) -> io::Result<()>,
) -> io::Result<()> {
    refuse_folder(path)?;
    if is_stream(path) {
        return buffered(&mut fs::OpenOptions::new().append(true).open(path)?, write);
    }
    stage(path, &inputs.sources(), write)?.commit()
}

/// Writes a file to the disk without giving it its name, which `commit` does. The file has the permissions of
/// the one that it will replace, but is open to no more readers than the `sources` that it is made from.
pub(super) fn stage(
    path: &Path,
    sources: &[fs::Metadata],
    write: impl FnOnce(&mut Out) -> io::Result<()>,
) -> io::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    // The crate would take the mode of a link itself, which lets everyone write.
    #[cfg(unix)]
    atomic_write_file::unix::OpenOptionsExt::preserve_mode(&mut options, false);
    // On Linux the file has no name until it is whole, so even a kill leaves nothing behind.
    let mut file = options.open(path)?;
    if let Ok(old) = fs::metadata(path) {
        file.set_permissions(old.permissions())?;
    }
    permissions::restrict(&file, sources)?;
    buffered(&mut file, write)?;
    file.sync_all()?;
    Ok(file)
}

/// A device, a pipe, or the name of an open file, which may be a link to a regular one.
pub(super) fn is_stream(path: &Path) -> bool {
    ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|name| path.starts_with(name))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// `Path` overlooks a last `/` or `/.`, by which people mean a folder even if there is none yet.
pub(super) fn refuse_folder(path: &Path) -> io::Result<()> {
    let text = path.to_string_lossy();
    let last = text.rsplit(std::path::is_separator).next().unwrap_or_default();
    if path.is_dir() || matches!(last, "" | "." | "..") {
        return Err(io::Error::new(io::ErrorKind::IsADirectory, "this names a folder; name a file in it"));
    }
    Ok(())
}
