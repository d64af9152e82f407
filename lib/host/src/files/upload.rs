//! Copies a file or a folder of this machine to a host, as `scp -rp` would.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_base::shell::REPLACE;

use super::Synced;
use super::archive::{Archive, with_path};
use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::shell::Script;

const FUNCTIONS: &[&str] = &[include_str!("../scripts/upload.sh")];

struct Item {
    source: PathBuf,
    /// Its path below the target.
    name: String,
    metadata: Metadata,
}

impl Host {
    /// Copies `source` into `destination` if that is a folder, and otherwise to that name. New
    /// files keep the source's modes, and links inside a folder stay links. `folder/.` means the
    /// folder's content.
    ///
    /// An existing file is replaced atomically, and keeps its owner and mode.
    pub fn upload(&mut self, source: &Path, destination: &str) -> Result<Synced> {
        let purpose = format!("copy {} to {destination}", source.display());
        let unreadable = |error| HostError::invalid(format!("cannot {purpose}: {error}"));
        let items = list(source).map_err(unreadable)?;
        let (folders, others): (Vec<_>, Vec<_>) = items.iter().partition(|it| it.metadata.is_dir());

        let mut script = Script::new(&purpose, &[&[REPLACE], FUNCTIONS].concat());
        let aside = format!(".caulk-upload.{}", caulk_base::random::hex(8)?);
        script
            .call("aim", [absolute(destination)?, base_name(source).map_err(unreadable)?, &aside]);
        for folder in &folders {
            let mode = folder.mode() | if self.is_root { 0 } else { 0o700 };
            script.call("make_folder", [&folder.name, &format!("{mode:o}")]);
        }
        if others.is_empty() {
            // No archive is sent, since busybox rejects one that has no entry.
            self.ask(&script)?;
        } else {
            if folders.is_empty() {
                script.call("receive_file", [""; 0]);
            } else {
                let parents: BTreeSet<_> = others.iter().map(|it| it.folder_and_name().0).collect();
                script.call("receive_folder", parents.iter().map(|it| format!("./{it}")));
            }
            self.send_archive(&script, |archive| {
                others.iter().try_for_each(|it| {
                    it.write(archive, &aside).map_err(with_path(it.source.display()))
                })
            })?;
        }
        Ok(Synced::of(others.iter().filter(|it| it.metadata.is_file()).map(|it| it.metadata.len())))
    }
}

impl Item {
    fn new(source: PathBuf, name: String, metadata: io::Result<Metadata>) -> io::Result<Self> {
        let metadata = metadata.map_err(with_path(source.display()))?;
        if !(metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) {
            let message = format!("{} is not a file, a folder or a link", source.display());
            return Err(io::Error::other(message));
        }
        Ok(Self { source, name, metadata })
    }

    fn mode(&self) -> u32 {
        self.metadata.permissions().mode() & 0o7777
    }

    /// Splits the name into its folder, which is empty or ends in a slash, and its file name.
    fn folder_and_name(&self) -> (&str, &str) {
        self.name.split_at(self.name.rfind('/').map_or(0, |slash| slash + 1))
    }

    /// Adds the file under a temporary folder beside its destination, so that it can be renamed
    /// into place.
    fn write(&self, archive: &mut Archive<'_>, aside: &str) -> io::Result<()> {
        let (folder, name) = self.folder_and_name();
        let path = format!("{folder}{aside}/{name}");
        if self.metadata.is_symlink() {
            return archive.link(&path, text(&fs::read_link(&self.source)?)?);
        }
        let content = File::open(&self.source)?;
        archive.file(&path, self.mode(), self.metadata.len(), content, &mut |_| ())
    }
}

/// Lists `source` and all that is under it, each folder before what it holds.
fn list(source: &Path) -> io::Result<Vec<Item>> {
    let name = if source.is_dir() { "" } else { "file" };
    let mut waiting = vec![Item::new(source.to_owned(), name.to_owned(), fs::metadata(source))?];
    let mut items = Vec::new();
    while let Some(item) = waiting.pop() {
        if item.metadata.is_dir() {
            for child in fs::read_dir(&item.source).map_err(with_path(item.source.display()))? {
                let child = child?;
                let name = text(&Path::new(&item.name).join(child.file_name()))?.to_owned();
                waiting.push(Item::new(child.path(), name, child.metadata())?);
            }
        }
        items.push(item);
    }
    Ok(items)
}

fn base_name(source: &Path) -> io::Result<&str> {
    match source.file_name() {
        Some(name) if !source.as_os_str().as_bytes().ends_with(b"/.") => text(Path::new(name)),
        _ => Ok("."),
    }
}

fn text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| io::Error::other(format!("the name {path:?} is not UTF-8")))
}
