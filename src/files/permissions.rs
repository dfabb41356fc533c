//! Keeps what is made from a private model private.

use std::{
    fs::{File, Metadata},
    io,
};

/// Takes all rights to a new file from the group and from others, if they may not read one of the `sources`.
#[cfg(unix)]
pub(super) fn restrict(file: &File, sources: &[Metadata]) -> io::Result<()> {
    use std::{
        fs::Permissions,
        os::unix::fs::{MetadataExt, PermissionsExt},
    };
    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const READ: u32 = 0o444;
    let own = file.metadata()?;
    let mut mode = own.mode();
    for source in sources {
        // To a file of another group, the members of this file's group are others.
        let group = if source.gid() == own.gid() { GROUP } else { OTHERS };
        if source.mode() & group & READ == 0 {
            mode &= !GROUP;
        }
        if source.mode() & OTHERS & READ == 0 {
            mode &= !OTHERS;
        }
    }
    if mode == own.mode() { Ok(()) } else { file.set_permissions(Permissions::from_mode(mode)) }
}

/// A new file has the access rights of its folder.
#[cfg(not(unix))]
pub(super) fn restrict(_: &File, _: &[Metadata]) -> io::Result<()> {
    Ok(())
}
