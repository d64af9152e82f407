//! One part of an image (an app's folder, or all outside the apps' folders) with the changes made
//! to it so far.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, RelPath, Source, did_you_mean};
use caulk_image::{App, FileKind};
use caulk_spec::Env;
use caulk_template::Fixed;
use caulk_yaml::{Node, parse};

use super::Rendering;
use crate::RenderedFile;

pub(crate) struct Folder<'a> {
    pub(super) rendering: Rendering<'a>,
    /// An app's folder, or the image's root.
    pub(crate) root: RelPath,
    /// The apps' folders below the root, which are rendered separately.
    others: Vec<RelPath>,
    changed: BTreeMap<RelPath, RenderedFile>,
    /// The templates that are still to be rendered.
    pub(super) pending: BTreeSet<RelPath>,
    /// The files that are a template's output.
    pub(super) rendered: BTreeSet<RelPath>,
    /// The variables that `args` files supply, by the path of the output.
    pub(super) arguments: BTreeMap<RelPath, Env>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl<'a> Folder<'a> {
    pub(super) fn new(rendering: Rendering<'a>, app: Option<&App>) -> Self {
        let others = rendering.image.description.apps.iter().filter(|_| app.is_none());
        let mut folder = Self {
            rendering,
            root: app.map(App::folder).unwrap_or_default(),
            others: others.map(App::folder).collect(),
            changed: BTreeMap::new(),
            pending: BTreeSet::new(),
            rendered: BTreeSet::new(),
            arguments: BTreeMap::new(),
            warnings: Vec::new(),
        };
        folder.pending =
            folder.paths().into_iter().filter(|path| folder.is_template(path)).collect();
        folder
    }

    pub(super) fn covers(&self, path: &RelPath) -> bool {
        let is_in = |folder: &RelPath| path.strip_prefix(folder).is_some();
        is_in(&self.root) && !self.others.iter().any(is_in)
    }

    /// Every file and link, by its path from the image's root.
    pub(crate) fn paths(&self) -> BTreeSet<RelPath> {
        let entries =
            self.rendering.image.below(&self.root).filter(|entry| entry.kind != FileKind::Folder);
        let originals = entries.map(|entry| &entry.path).filter(|path| self.covers(path));
        originals.chain(self.changed.keys()).cloned().collect()
    }

    pub(crate) fn has(&self, path: &RelPath) -> bool {
        let original = self.rendering.image.entry(path);
        self.changed.contains_key(path)
            || original.is_some_and(|entry| entry.kind != FileKind::Folder)
    }

    pub(super) fn is_changed(&self, path: &RelPath) -> bool {
        self.changed.contains_key(path)
    }

    /// Whether anything lies below `path`.
    pub(super) fn is_folder(&self, path: &RelPath) -> bool {
        self.rendering.image.below(path).next().is_some()
            || self.changed.keys().any(|other| other != path && other.strip_prefix(path).is_some())
    }

    /// `path` as users write it: from the root of this part.
    pub(crate) fn relative(&self, path: &RelPath) -> RelPath {
        path.strip_prefix(&self.root).unwrap_or_else(|| path.clone())
    }

    pub(crate) fn require(&self, path: &RelPath) -> Result<(), Diagnostic> {
        if self.has(path) { Ok(()) } else { Err(self.missing(path)) }
    }

    fn missing(&self, path: &RelPath) -> Diagnostic {
        let present: Vec<RelPath> = self.paths().iter().map(|path| self.relative(path)).collect();
        let wanted = self.relative(path);
        let help = did_you_mean(wanted.as_str(), present.iter().map(RelPath::as_str));
        Diagnostic::error(format!("there is no file {wanted}")).help(help)
    }

    pub(crate) fn read(&self, path: &RelPath) -> Result<Vec<u8>, Diagnostic> {
        match self.changed.get(path) {
            Some(file) => Ok(file.bytes.clone()),
            None => {
                let original = self.rendering.image.read(path, self.rendering.limits.file_bytes)?;
                original.ok_or_else(|| self.missing(path))
            }
        }
    }

    /// Each file that can be read, by its path from the root of this part.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let read =
            |path: RelPath| Some((self.relative(&path).as_str().into(), self.read(&path).ok()?));
        self.paths().into_iter().filter_map(read).collect()
    }

    /// The env, the limits, and the fixed seed and time with which its templates are rendered.
    pub(crate) fn means(&self) -> (&'a Env, Limits, Fixed) {
        (self.rendering.env, *self.rendering.limits, self.rendering.fixed)
    }

    pub(super) fn source(&self, path: &RelPath) -> Result<Arc<Source>, Diagnostic> {
        let note = if self.changed.contains_key(path) { " (rendered)" } else { "" };
        Source::decode(format!("{path}{note}"), &self.read(path)?)
    }

    /// The YAML documents of a file, without the empty ones.
    pub(crate) fn documents(&self, path: &RelPath) -> Result<Vec<Node>, Diagnostic> {
        self.parse(&self.source(path)?)
    }

    pub(super) fn parse(&self, source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
        Ok(parse(source, self.rendering.limits)?
            .into_iter()
            .filter(|node| !node.is_null())
            .collect())
    }

    /// Writes a file. An existing file keeps its mode, and a new one gets `mode`.
    pub(crate) fn write(
        &mut self,
        path: &RelPath,
        bytes: Vec<u8>,
        mode: u32,
    ) -> Result<(), Diagnostic> {
        let original = self.rendering.image.entry(path);
        let mut folders = std::iter::successors(path.parent(), RelPath::parent);
        let obstacle = if let Some(blocked) = folders.find(|folder| self.has(folder)) {
            Some(format!("{} is a file or a link", self.relative(&blocked)))
        } else {
            let holds_changes = self
                .changed
                .keys()
                .any(|other| other != path && other.strip_prefix(path).is_some());
            (holds_changes || original.is_some_and(|entry| entry.kind == FileKind::Folder))
                .then(|| "it is a folder".to_owned())
        };
        if let Some(obstacle) = obstacle {
            return Err(Diagnostic::error(format!(
                "cannot write {}: {obstacle}",
                self.relative(path)
            ))
            .help("name a file below real folders"));
        }
        let original = original.filter(|entry| matches!(entry.kind, FileKind::File { .. }));
        let mode = original.map_or(mode, |entry| entry.mode);
        let new = || RenderedFile { path: path.clone(), mode, bytes: Vec::new(), is_secret: false };
        self.changed.entry(path.clone()).or_insert_with(new).bytes = bytes;
        if self.is_template(path) {
            self.pending.insert(path.clone());
        }
        Ok(())
    }

    pub(super) fn mode(&self, path: &RelPath) -> Option<u32> {
        let changed = self.changed.get(path).map(|file| file.mode);
        changed.or_else(|| self.rendering.image.entry(path).map(|entry| entry.mode))
    }

    pub(crate) fn mark_secret(&mut self, path: &RelPath) {
        if let Some(file) = self.changed.get_mut(path) {
            file.is_secret = true;
        }
    }

    pub(crate) fn into_files(self) -> Vec<RenderedFile> {
        self.changed.into_values().collect()
    }
}

/// The mode of a file that the image does not have.
pub(super) fn new_file_mode(path: &RelPath) -> u32 {
    if path.as_str().ends_with(".sh") { 0o755 } else { 0o644 }
}
