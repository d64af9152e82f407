//! Builds kustomizations from an app's rendered files.

use std::io;
use std::path::{Component, Path, PathBuf};

use caulk_base::{Diagnostic, RelPath};
use caulk_image::FileKind;
use caulk_kustomize::{Entry, EntryKind, FileSystem, Kustomizer, LoadRestrictions, Options};
use caulk_yaml::Node;

use super::Folder;

/// The output is written beside the kustomization. Its extension stops a launch from applying it as
/// one more manifest.
const OUTPUT: &str = "kustomization.built";
const MOST_LINKS: usize = 40;

impl Folder<'_> {
    /// Builds the kustomization in `directory` to a new file, and gives its path and its objects.
    pub(crate) fn kustomize(
        &mut self,
        directory: &RelPath,
    ) -> Result<(RelPath, Vec<Node>), Diagnostic> {
        // No restriction is needed, since this file system shows only the app's folder.
        let load_restrictions = LoadRestrictions::None;
        let options =
            Options { load_restrictions, limits: *self.rendering.limits, ..Options::default() };
        let root = format!("./{}", self.relative(directory).as_str());
        let built = Kustomizer::new(options).build(&*self, root).map_err(|error| {
            match error.help.as_ref().is_some_and(|help| help.contains("--enable-")) {
                true => error.help("a launch runs no such program: put its output in the image"),
                false => error,
            }
        })?;
        let path = directory.join(&OUTPUT.parse()?);
        self.write(&path, built.to_yaml().into_bytes(), 0o600)?;
        self.warnings.extend(built.warnings);
        Ok((path, built.objects.iter().map(|object| object.node().clone()).collect()))
    }

    /// Resolves `path` from `start`, following the image's symbolic links.
    fn follow(&self, start: RelPath, path: &Path, links: &mut usize) -> io::Result<RelPath> {
        let start = if path.is_absolute() { RelPath::root() } else { start };
        path.components().try_fold(start, |here, component| {
            let next = match component {
                Component::Normal(name) => {
                    here.join(&name.to_string_lossy().parse().map_err(io::Error::other)?)
                }
                Component::ParentDir => return here.parent().ok_or_else(outside),
                _ => return Ok(here),
            };
            let entry = self.rendering.image.entry(&next).filter(|_| !self.is_changed(&next));
            let Some(FileKind::Link { target }) = entry.map(|entry| &entry.kind) else {
                return Ok(next);
            };
            *links += 1;
            if *links > MOST_LINKS || target.starts_with('/') {
                return Err(io::Error::other("it is a link that leads to no file of the image"));
            }
            self.follow(here, Path::new(target), links)
        })
    }
}

/// The image's root is `/`, and relative paths start at this folder's root.
impl FileSystem for Folder<'_> {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        let real = self.follow(self.root.clone(), path, &mut 0)?;
        let kind = match () {
            // Files outside the app's folder are refused, since a change to them would not launch
            // the app again.
            () if !self.covers(&real) => return Err(outside()),
            () if self.has(&real) => EntryKind::File,
            () if self.is_folder(&real) => EntryKind::Folder,
            () => return Err(io::ErrorKind::NotFound.into()),
        };
        Ok(Entry { path: PathBuf::from("/").join(real.as_str()), kind })
    }

    fn read(&self, path: &Path, _most: usize) -> io::Result<Vec<u8>> {
        let real = self.follow(self.root.clone(), path, &mut 0)?;
        Folder::read(self, &real).map_err(|error| io::Error::other(error.to_string()))
    }
}

fn outside() -> io::Error {
    io::Error::other("it is outside the app's folder")
}
