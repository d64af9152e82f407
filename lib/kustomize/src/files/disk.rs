//! This machine's files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use caulk_base::input;

use super::{Entry, EntryKind, FileSystem};

/// The real disk. Relative paths start at the process's working folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl FileSystem for Disk {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        let path = fs::canonicalize(path)?;
        Ok(Entry { kind: kind_of(&path.metadata()?), path })
    }

    fn resolve_near(&self, folder: &Path, path: &Path) -> io::Result<Entry> {
        let is_plain = |place: &Path| place.symlink_metadata().ok().filter(|it| !it.is_symlink());
        let mut unseen = path.ancestors().skip(1).take_while(|parent| !folder.starts_with(parent));
        match path.is_absolute().then(|| is_plain(path)).flatten() {
            Some(found) if unseen.all(|parent| is_plain(parent).is_some()) => {
                Ok(Entry { kind: kind_of(&found), path: path.to_owned() })
            }
            _ => self.resolve(path),
        }
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        path.metadata().ok().as_ref().map(kind_of)
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        input::note_found(path, &metadata);
        let size = usize::try_from(metadata.len()).unwrap_or(most);
        let mut bytes = Vec::with_capacity(size.min(most));
        file.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn is_disk(&self) -> bool {
        true
    }
}

fn kind_of(metadata: &Metadata) -> EntryKind {
    if metadata.is_dir() { EntryKind::Folder } else { EntryKind::File }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_resolves_alike_from_any_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("a/b/c")).unwrap();
        fs::write(top.join("a/b/c/file"), "").unwrap();
        for (link, target) in [("a/up", ".."), ("a/b/short", "c/file"), ("lost", "nowhere")] {
            symlink(target, top.join(link)).unwrap();
        }
        let paths = "a a/b/c a/b/c/file a/b/short a/up a/up/a/b/c/file lost a/none a/b/c/file/x";
        for folder in ["".into(), "/".into(), top.join("a"), top.join("a/b/c"), top.clone()] {
            for path in paths.split(' ').map(|path| top.join(path)) {
                assert_eq!(
                    Disk.resolve_near(&folder, &path).map_err(|error| error.kind()),
                    Disk.resolve(&path).map_err(|error| error.kind()),
                    "{path:?} from {folder:?}"
                );
            }
        }
    }
}
