//! `kustomize create`: a new kustomization, and finding its resources.

use std::path::Path;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, parse_allowing_repeats};

use super::text::Document;
use super::{Editor, PathList, fix, glob};
use crate::files::Root;
use crate::{FILE_NAMES, FileSystem, Options, Result};

impl<'a> Editor<'a> {
    /// Starts a `kustomization.yaml` in `folder`.
    ///
    /// # Errors
    ///
    /// If the folder has a kustomization.
    pub fn create(files: &'a dyn FileSystem, folder: &Path, options: &'a Options) -> Result<Self> {
        let root = Root::open(files, folder, options)?;
        if let Some(name) = FILE_NAMES.into_iter().find(|name| root.kind(name).is_some()) {
            return Err(Diagnostic::error(format!("{} already exists", root.name(name)))
                .help("`caulk kustomize edit` changes it"));
        }
        let document = Document::read(root.name(FILE_NAMES[0]), Vec::new(), options.limits)?;
        let mut tree = Node::null();
        fix::add_type(&mut tree);
        Ok(Self { file: root.folder.join(FILE_NAMES[0]), root, document, tree, notes: Vec::new() })
    }

    /// Adds to `resources` the files of Kubernetes objects that the folder has on the disk. If
    /// `recursive`, so are those below it, where a folder with a kustomization is added as one.
    pub fn detect_resources(&mut self, recursive: bool) {
        let mut found = Vec::new();
        self.detect("", recursive, &mut found);
        let listed = self.listed(PathList::Resources);
        found.retain(|path| !listed.contains(path));
        self.add_paths(PathList::Resources, &found);
    }

    fn detect(&self, prefix: &str, recursive: bool, found: &mut Vec<String>) {
        for name in glob::names_in(&self.root.folder.join(prefix)) {
            let path = format!("{prefix}{name}");
            let place = self.root.folder.join(&path);
            let inside = format!("{path}/");
            if place.is_file() {
                found.extend(self.holds_objects(&path).then_some(path));
            } else if !recursive || name == ".git" || place.is_symlink() {
            } else if FILE_NAMES.iter().any(|name| place.join(name).is_file()) {
                found.push(path);
            } else {
                self.detect(&inside, recursive, found);
            }
        }
    }

    fn holds_objects(&self, path: &str) -> bool {
        let Ok(source) = self.root.source(path) else { return false };
        let parsed = parse_allowing_repeats(&source, &self.root.options.limits, &mut Vec::new());
        let documents: Vec<Node> =
            parsed.into_iter().flatten().filter(|it| !it.is_null()).collect();
        let is_object = |document: &Node| {
            let name = document.get("metadata").and_then(|metadata| metadata.get("name")?.as_str());
            let kind = document.get("kind").and_then(Node::as_str);
            kind.is_some_and(|kind| name.is_some() || kind.ends_with("List"))
        };
        !documents.is_empty() && documents.iter().all(is_object)
    }
}
