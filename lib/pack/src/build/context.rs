//! The build folder, less what its ignore file leaves out. Nothing outside it is ever read.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limits, RelPath, Source};
use caulk_oci::files::NodeKind;

use super::BuildOptions;
use super::content::{Content, Node, Place};
use super::patterns::IgnoreRules;
use super::sources::Origin;

const IGNORE_FILES: [&str; 2] = [".containerignore", ".dockerignore"];

pub(super) struct Context {
    root: PathBuf,
    private_folders: Vec<PathBuf>,
    ignore_file: String,
    rules: IgnoreRules,
}

impl Context {
    pub(super) fn open(
        options: &BuildOptions,
        kubefile: &Path,
        limits: &Limits,
    ) -> Result<Self, Diagnostic> {
        let beside_kubefile =
            IGNORE_FILES.map(|suffix| kubefile.with_added_extension(&suffix[1..]));
        let in_folder = IGNORE_FILES.map(|name| options.folder.join(name));
        let usual = || beside_kubefile.into_iter().chain(in_folder).find(|path| path.is_file());
        let source = options.ignore_file.clone().or_else(usual);
        let source = source.map(|path| Source::read(&path, limits.file_bytes)).transpose()?;
        Ok(Self {
            root: fs_err::canonicalize(&options.folder).map_err(Diagnostic::from_io)?,
            private_folders: options
                .private_folders
                .iter()
                .flat_map(|path| path.canonicalize())
                .collect(),
            rules: source.as_ref().map(IgnoreRules::parse).transpose()?.unwrap_or_default(),
            ignore_file: source.map(|source| source.name().to_owned()).unwrap_or_default(),
        })
    }

    /// The same folder, whatever its ignore file says.
    pub(super) fn ignoring_nothing(&self) -> Self {
        let root = self.root.clone();
        let private_folders = self.private_folders.clone();
        Self { root, private_folders, ignore_file: String::new(), rules: IgnoreRules::default() }
    }

    fn node(&self, path: &RelPath) -> Result<Node, Diagnostic> {
        let file = path.under(&self.root);
        let metadata = fs_err::symlink_metadata(&file).map_err(Diagnostic::from_io)?;
        let kind = if metadata.is_dir() {
            NodeKind::Folder
        } else if metadata.is_symlink() {
            NodeKind::Link(
                text(&fs_err::read_link(&file).map_err(Diagnostic::from_io)?)?.to_owned(),
            )
        } else if metadata.is_file() {
            NodeKind::File(Content { size: metadata.len(), place: Place::Disk(file) })
        } else {
            NodeKind::Special("socket, pipe or device".to_owned())
        };
        Ok(Node { mode: metadata.permissions().mode() & 0o7777, kind })
    }

    /// Whether `path` and everything below it is left out.
    fn skips(&self, path: &RelPath) -> bool {
        let file = path.under(&self.root);
        self.private_folders.iter().any(|private| file.starts_with(private))
            || self.rules.ignores(path) && !(self.rules.has_exceptions() && file.is_dir())
    }
}

impl Origin for Context {
    fn name(&self) -> &str {
        "the build folder"
    }

    fn follow(&self, path: &RelPath) -> Result<Option<(RelPath, Node)>, Diagnostic> {
        if self.skips(path) {
            return Ok(None);
        }
        let real = match fs_err::canonicalize(path.under(&self.root)) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            real => real.map_err(Diagnostic::from_io)?,
        };
        let inside = real.strip_prefix(&self.root).map_err(|_| {
            Diagnostic::error(format!(
                "`{path}` leads outside the build folder, to {}",
                real.display()
            ))
            .help("put the file itself in place of the link")
        })?;
        let real: RelPath = text(inside)?.parse()?;
        let hidden =
            self.skips(&real) || self.rules.ignores(&real) && self.below(&real)?.is_empty();
        if hidden { Ok(None) } else { self.node(&real).map(|node| Some((real, node))) }
    }

    fn names(&self, folder: &RelPath) -> Result<Vec<String>, Diagnostic> {
        let mut names = Vec::new();
        for entry in fs_err::read_dir(folder.under(&self.root)).map_err(Diagnostic::from_io)? {
            let entry = entry.map_err(Diagnostic::from_io)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !self.skips(&folder.join(&name.parse()?)) {
                text(entry.file_name().as_ref()).map_err(|error| error.context(folder))?;
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    fn below(&self, folder: &RelPath) -> Result<Vec<(RelPath, Node)>, Diagnostic> {
        let mut found = Vec::new();
        let mut pending = vec![folder.clone()];
        while let Some(folder) = pending.pop() {
            for name in self.names(&folder)? {
                let path = folder.join(&name.parse()?);
                let node = self.node(&path)?;
                pending.extend(node.is_folder().then(|| path.clone()));
                found.push((path, node));
            }
        }
        // An ignored folder stays only if an exception matches something in it, so children are
        // visited first.
        found.sort_by(|(a, _), (b, _)| b.cmp(a));
        let mut occupied = BTreeSet::new();
        found.retain(|(path, _)| {
            let wanted = occupied.contains(path) || !self.rules.ignores(path);
            occupied.extend(path.parent().filter(|_| wanted));
            wanted
        });
        found.reverse();
        Ok(found)
    }

    fn hidden_by(&self, path: &RelPath) -> Option<&str> {
        self.rules.ignores(path).then_some(&self.ignore_file)
    }
}

fn text(path: &Path) -> Result<&str, Diagnostic> {
    path.to_str().ok_or_else(|| {
        Diagnostic::error(format!("the name `{}` is not UTF-8", path.display()))
            .help("rename it, or leave it out with a .dockerignore")
    })
}
