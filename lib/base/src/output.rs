//! Writes the files that a user asks for. Each is replaced whole or not at all, and keeps its owner
//! and mode.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{self, Path, PathBuf};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};
use tempfile::NamedTempFile;

use crate::{Diagnostic, input};

/// Linux's limits on the links in one path, and on a file's extended attributes.
const MAX_LINKS: usize = 40;
const ATTRIBUTE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// A new file gets the mode that the umask gives.
    Plain,
    /// A new file gets mode 0600. An old one that everybody can access is restricted to its owner.
    Secret,
}

/// A file that is being written. Dropping it before [`Self::finish`] leaves the old one as it was.
pub struct Output {
    /// The path as the user gave it.
    name: PathBuf,
    content: Content,
    may_replace_input: bool,
    place: Place,
}

enum Place {
    /// A pipe, a device, or a descriptor such as `/dev/stdout`. It cannot be replaced.
    Stream(File),
    /// A temporary file that will replace `target`, which is not a link. `old` is the existing
    /// file.
    Aside { draft: NamedTempFile, target: PathBuf, old: Option<File> },
}

pub fn write(path: &Path, bytes: &[u8], content: Content) -> Result<(), Diagnostic> {
    Output::create(path, content)?.with_content(bytes)?.finish()
}

/// Like [`write`], for a command whose job is to change a file that it has read.
pub fn rewrite(path: &Path, bytes: &[u8], content: Content) -> Result<(), Diagnostic> {
    Output::open(path, content, true)?.with_content(bytes)?.finish()
}

/// Fails if `path` is an input. A command with several outputs checks all before it writes the
/// first.
pub fn refuse_input(path: &Path) -> Result<(), Diagnostic> {
    let Some(input) = input::find(path) else { return Ok(()) };
    let alias = if input == path { String::new() } else { format!("{}, ", input.display()) };
    let message = format!("cannot write {}: it is {alias}an input of this command", path.display());
    Err(Diagnostic::error(message).help("give the output another name"))
}

impl Output {
    pub fn create(path: &Path, content: Content) -> Result<Self, Diagnostic> {
        refuse_input(path)?;
        Self::open(path, content, false)
    }

    fn open(path: &Path, content: Content, may_replace_input: bool) -> Result<Self, Diagnostic> {
        let place = Place::prepare(path, content).map_err(|error| unwritable(path, &error))?;
        Ok(Self { name: path.to_owned(), content, may_replace_input, place })
    }

    /// Writes `bytes` as the file's whole content.
    pub fn with_content(mut self, bytes: &[u8]) -> Result<Self, Diagnostic> {
        match self.write_all(bytes) {
            // A closed pipe, as after `head`, is not a failure.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(unwritable(&self.name, &error))
            }
            _ => Ok(self),
        }
    }

    /// Moves the file into place and syncs it, so that a removable disk may then be unplugged.
    pub fn finish(self) -> Result<(), Diagnostic> {
        let Place::Aside { draft, target, old } = self.place else { return Ok(()) };
        // More inputs may have been read since the output was created.
        if !self.may_replace_input {
            refuse_input(&self.name)?;
        }
        install(draft, &target, old, self.content).map_err(|error| unwritable(&self.name, &error))
    }

    fn file(&mut self) -> &mut File {
        match &mut self.place {
            Place::Stream(file) => file,
            Place::Aside { draft, .. } => draft.as_file_mut(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

impl Seek for Output {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        match &mut self.place {
            Place::Stream(_) => Err(io::Error::other("it is not a plain file")),
            Place::Aside { draft, .. } => draft.seek(position),
        }
    }
}

impl Place {
    fn prepare(path: &Path, content: Content) -> io::Result<Self> {
        // The kernel resolves the path first, since it refuses links that others have planted in
        // shared folders.
        let found = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let is_replaceable = found.as_ref().is_none_or(Metadata::is_file);
        let Some(target) = follow_links(path)?.filter(|_| is_replaceable) else {
            // `/dev/stdout` may lead to a log that the shell opened with `>>`.
            let appends = found.is_some_and(|it| it.is_file());
            return File::options().write(true).append(appends).open(path).map(Self::Stream);
        };
        let old = found.map(|_| File::options().write(true).open(&target)).transpose()?;
        let mode = if old.is_none() && content == Content::Plain { 0o666 } else { 0o600 };
        let mut builder = tempfile::Builder::new();
        builder.prefix("caulk-").suffix(".partial").permissions(Permissions::from_mode(mode));
        let draft = match builder.tempfile_in(folder_of(&target)) {
            // The file is writable but its folder is not, so the draft goes to the temporary
            // folder.
            Err(error) if old.is_some() && is_forbidden(&error) => builder.tempfile(),
            draft => draft,
        };
        Ok(Self::Aside { draft: draft?, target, old })
    }
}

/// Follows symbolic links to the final path, or returns `None` if they lead into `/proc`, as those
/// to a file descriptor do.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path);
        if !folder.is_dir() {
            return Err(io::Error::other(format!("there is no folder {}", folder.display())));
        }
        if fs::canonicalize(folder).is_ok_and(|real| real.starts_with("/proc")) {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("it is behind too many links"))
}

fn install(
    mut draft: NamedTempFile,
    target: &Path,
    old: Option<File>,
    content: Content,
) -> io::Result<()> {
    let folder = folder_of(target);
    if let Some(old) = &old {
        let is_beside = draft.path().parent() == Some(folder);
        if !is_beside || copy_attributes(draft.as_file(), old, content).is_err() {
            return overwrite(old, draft.as_file_mut(), content);
        }
    }
    draft.as_file().sync_all()?;
    match (draft.persist(target), old) {
        (Ok(_), _) => match File::open(folder) {
            // A folder may allow writing and not listing.
            Err(error) if is_forbidden(&error) => Ok(()),
            folder => folder?.sync_all(),
        },
        // The file is a mount point, such as one that is bind-mounted into a container.
        (Err(mut failure), Some(old)) if failure.error.kind() == ErrorKind::ResourceBusy => {
            overwrite(&old, failure.file.as_file_mut(), content)
        }
        (Err(failure), _) => Err(failure.error),
    }
}

/// Gives `new` the owner, the ACL and the mode of `old`. Only root can change a file's owner.
fn copy_attributes(new: &File, old: &File, content: Content) -> io::Result<()> {
    let has = new.metadata()?;
    let wanted = old.metadata()?;
    if (has.uid(), has.gid()) != (wanted.uid(), wanted.gid()) {
        fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
    }
    let mut names = vec![0; ATTRIBUTE_BYTES];
    let mut value = vec![0; ATTRIBUTE_BYTES];
    let listed = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..listed].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|size| fsetxattr(new, name, &value[..size], XattrFlags::empty()));
        // Without the ACL, the mode's group bits would give the whole group access.
        if name == b"system.posix_acl_access" {
            copied?;
        }
    }
    let mode = mode_for(&wanted, content);
    // A FAT disk has one mode for all files, and refuses any other.
    if has.mode() & 0o7777 == mode && listed == 0 {
        return Ok(());
    }
    new.set_permissions(Permissions::from_mode(mode))
}

/// The mode for the new file. If the old mode already excludes others, somebody chose it, so its
/// group bits stay.
fn mode_for(old: &Metadata, content: Content) -> u32 {
    let is_too_open = content == Content::Secret && old.mode() & 0o007 != 0;
    old.mode() & if is_too_open { 0o700 } else { 0o7777 }
}

/// Overwrites a file in place, where it cannot be replaced by a rename. The part that needs new
/// space is written first, so that a full disk is found before an old byte changes.
fn overwrite(mut old: &File, draft: &mut File, content: Content) -> io::Result<()> {
    let before = old.metadata()?;
    let size = draft.metadata()?.len();
    let mode = mode_for(&before, content);
    if mode != before.mode() & 0o7777 {
        old.set_permissions(Permissions::from_mode(mode)).map_err(|error| {
            io::Error::other(format!("it is open to all, and cannot be closed: {error}"))
        })?;
    }
    let shared = before.len().min(size);
    draft.seek(SeekFrom::Start(shared))?;
    old.seek(SeekFrom::Start(shared))?;
    if let Err(error) = io::copy(draft, &mut old).and_then(|_| old.sync_all()) {
        return old.set_len(before.len()).and(Err(error));
    }
    draft.rewind()?;
    old.rewind()?;
    io::copy(&mut draft.take(shared), &mut old)?;
    old.set_len(size)?;
    old.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    let failure = Diagnostic::error(format!("cannot write {}: {error}", path.display()));
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            failure.help("free some space, or write it to another disk")
        }
        _ => failure,
    }
}
