//! Writes an archive to a file that is either whole or as it was.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};

use caulk_base::Diagnostic;

/// A device, a pipe or a link to one, such as `/dev/stdout`, is written in place.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    // Renaming onto a link would replace the link, not its file.
    let path =
        path.canonicalize().or_else(|_| path::absolute(path)).map_err(Diagnostic::from_io)?;
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write(&mut std::fs::File::create(path).map_err(Diagnostic::from_io)?);
    }
    let folder = path.parent().unwrap_or(&path);
    if !folder.is_dir() {
        return Err(Diagnostic::error(format!("there is no folder {}", folder.display())));
    }
    let mut aside = tempfile::Builder::new()
        .prefix("caulk-")
        .suffix(".partial")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .map_err(Diagnostic::from_io)?;
    write(aside.as_file_mut())?;
    // The next thing that happens to it may be that its disk is pulled out.
    aside.as_file().sync_all().map_err(Diagnostic::from_io)?;
    aside.persist(&path).map_err(|error| Diagnostic::from_io(error.error))?;
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).map_err(Diagnostic::from_io)
}
