//! The folder of one kustomization, and the rules for reading from it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Source};

use super::{Disk, Entry, EntryKind, FileSystem, clean_path};
use crate::remote::{self, Checkout};
use crate::{FILE_NAMES, LoadRestrictions, Options, Result};

/// Every file of a build is read through one of these.
#[derive(Clone)]
pub(crate) struct Root<'a> {
    pub(crate) files: &'a dyn FileSystem,
    pub(crate) options: &'a Options,
    /// The folder's absolute path, without symbolic links.
    pub(crate) folder: PathBuf,
    /// The folder as messages name it.
    pub(crate) shown: PathBuf,
    /// The repository that the folder lies in, if it was fetched.
    pub(crate) checkout: Option<Arc<Checkout>>,
    /// The folders of the kustomizations that led here, and this one.
    chain: Vec<PathBuf>,
}

impl<'a> Root<'a> {
    /// Opens the root of a build: a folder, or a git address.
    pub(crate) fn open(
        files: &'a dyn FileSystem,
        path: &Path,
        options: &'a Options,
    ) -> Result<Self> {
        let (folder, shown, chain) = Default::default();
        let outside = Self { files, options, folder, shown, checkout: None, chain };
        match path.to_str().map(|text| remote::checkout(text, options)).transpose()?.flatten() {
            Some(checkout) => outside.enter_checkout(checkout, path),
            None => outside.enter_folder(path),
        }
    }

    /// Opens a base or a component that this kustomization names.
    pub(crate) fn enter(&self, reference: &str) -> Result<Self> {
        self.options.limits.includes.check(self.chain.len())?;
        let path = Path::new(reference);
        if let Some(checkout) = remote::checkout(reference, self.options)? {
            return self.enter_checkout(checkout, path);
        }
        if path.is_absolute() {
            return Err(Diagnostic::error(format!("the folder `{reference}` is absolute"))
                .help("name a base or a component by its path from this kustomization"));
        }
        self.enter_folder(path)
    }

    fn enter_checkout(&self, checkout: Checkout, address: &Path) -> Result<Self> {
        let path = checkout.folder.join(&checkout.path);
        let fetched = Self { files: &Disk, checkout: Some(Arc::new(checkout)), ..self.clone() };
        Ok(Self {
            shown: remote::shown(&address.to_string_lossy()).into(),
            ..fetched.enter_folder(&path)?
        })
    }

    fn enter_folder(&self, path: &Path) -> Result<Self> {
        let (Entry { path: folder, kind }, shown) = (self.resolve(path)?, self.show(path));
        let refuse = |why: &str| Diagnostic::error(format!("{} {why}", shown.display()));
        if kind != EntryKind::Folder {
            return Err(refuse("is a file").help("name the folder that holds the kustomization"));
        }
        if self.checkout.as_ref().is_some_and(|checkout| !folder.starts_with(&checkout.folder)) {
            return Err(refuse("is outside the repository that names it"));
        }
        if self.chain.iter().any(|earlier| earlier.starts_with(&folder)) {
            return Err(refuse("makes a cycle: it is, or holds, a kustomization that led here")
                .help("move what both need into a folder of its own, beside them"));
        }
        let chain = self.chain.iter().cloned().chain([folder.clone()]).collect();
        Ok(Self { folder, shown, chain, checkout: self.checkout.clone(), ..*self })
    }

    /// Reads the kustomization file, under whichever of its names it has.
    pub(crate) fn kustomization(&self) -> Result<Arc<Source>> {
        let mut found =
            FILE_NAMES.into_iter().filter(|name| self.kind(name) == Some(EntryKind::File));
        let folder = self.shown.display();
        match (found.next(), found.next()) {
            (Some(name), None) => self.source(name),
            (Some(one), Some(other)) => {
                Err(Diagnostic::error(format!("{folder} has both {one} and {other}"))
                    .help("keep one of them"))
            }
            (None, _) => Err(Diagnostic::error(format!("{folder} has no kustomization file"))
                .help(format!("it must hold one of {}", FILE_NAMES.join(", ")))),
        }
    }

    /// What a local path names, if anything.
    pub(crate) fn kind(&self, reference: &str) -> Option<EntryKind> {
        self.files.kind(&clean_path(&self.folder.join(reference)))
    }

    /// Reads a file or URL as text, whatever its line ends and byte order mark.
    pub(crate) fn source(&self, reference: &str) -> Result<Arc<Source>> {
        Source::decode(self.name(reference), &self.read(reference)?)
    }

    /// Reads a file or URL, within the load restrictions and the limits.
    pub(crate) fn read(&self, reference: &str) -> Result<Vec<u8>> {
        let limit = self.options.limits.file_bytes;
        let bytes = if remote::is_url(reference) {
            remote::download(reference, self.options)?
        } else {
            let path = self.locate(reference)?;
            let read = self.files.read(&path, limit.value.saturating_add(1));
            read.map_err(|error| self.unreadable(Path::new(reference), &error))?
        };
        limit.check(bytes.len()).map_err(|error| error.context(self.name(reference)))?;
        Ok(bytes)
    }

    /// The real path of a local file that this kustomization may read.
    pub(crate) fn locate(&self, reference: &str) -> Result<PathBuf> {
        let entry = self.resolve(Path::new(reference))?;
        if entry.kind == EntryKind::Folder {
            let name = self.name(reference);
            return Err(Diagnostic::error(format!("{name} is a folder, where a file is needed")));
        }
        let confined = self.options.load_restrictions == LoadRestrictions::RootOnly;
        if (confined || self.checkout.is_some()) && !entry.path.starts_with(&self.folder) {
            let name = self.name(reference);
            let folder = self.shown.display();
            return Err(Diagnostic::error(format!("{name} is not in or below {folder}")).help(
                "move the file there, name a folder with a kustomization of its own, or build \
                 with `--load-restrictor LoadRestrictionsNone`",
            ));
        }
        Ok(entry.path)
    }

    /// A file or URL as messages name it.
    pub(crate) fn name(&self, reference: &str) -> String {
        if remote::is_url(reference) {
            return remote::shown(reference);
        }
        self.show(Path::new(reference)).display().to_string()
    }

    fn show(&self, path: &Path) -> PathBuf {
        let joined = self.shown.join(path);
        if self.checkout.is_some() { joined } else { clean_path(&joined) }
    }

    fn resolve(&self, path: &Path) -> Result<Entry> {
        let resolved = self.files.resolve_near(&self.folder, &clean_path(&self.folder.join(path)));
        resolved.map_err(|error| self.unreadable(path, &error))
    }

    fn unreadable(&self, path: &Path, error: &io::Error) -> Diagnostic {
        let shown = self.show(path);
        Diagnostic::error(match error.kind() {
            io::ErrorKind::NotFound => format!("{} does not exist", shown.display()),
            _ => format!("cannot read {}: {error}", shown.display()),
        })
    }
}
