//! Edits that change only the lines that need it.
//!
//! An [`Editor`] holds one kustomization file. Its methods are the commands of `kustomize edit`,
//! and nothing is written before [`Editor::save`]. Comments, layout, line ends and the encoding stay
//! as they were.

mod create;
mod fix;
mod generators;
mod glob;
mod images;
mod lists;
mod metadata;
pub(crate) mod text;
pub(crate) mod tree;
mod trial;
mod vars;

use std::path::{Path, PathBuf};

use caulk_base::output::{self, Content};
use caulk_base::{Diagnostic, Source};
use caulk_yaml::Node;

pub use self::generators::{GeneratorData, GeneratorKind};
pub use self::lists::{PatchEntry, PathList};
pub use self::metadata::{Metadata, Name};
use self::text::Document;
use crate::files::Root;
use crate::model::Kustomization;
use crate::{FILE_NAMES, FileSystem, Options, Result};

/// A kustomization file, with the changes made to it so far.
pub struct Editor<'a> {
    root: Root<'a>,
    /// The file's real path, so that saving does not replace a symbolic link.
    file: PathBuf,
    document: Document,
    tree: Node,
    notes: Vec<Diagnostic>,
}

impl<'a> Editor<'a> {
    /// Reads the kustomization in `folder`. A generator's `env` becomes one more of its `envs`.
    ///
    /// # Errors
    ///
    /// If there is no kustomization, or it is not a valid one.
    pub fn open(files: &'a dyn FileSystem, folder: &Path, options: &'a Options) -> Result<Self> {
        let root = Root::open(files, folder, options)?;
        if root.checkout.is_some() {
            return Err(Diagnostic::error("a remote kustomization cannot be edited")
                .help("`caulk kustomize localize` makes a copy that can"));
        }
        let (name, document) = read(&root)?;
        let file = root.locate(name)?;
        let tree = document.tree.clone();
        let mut editor = Self { root, file, document, tree, notes: Vec::new() };
        editor.join_envs();
        Ok(editor)
    }

    /// The bytes of the file as it now is.
    ///
    /// # Errors
    ///
    /// If the change cannot be written without harm to the rest of the file.
    pub fn content(&self) -> Result<Vec<u8>> {
        self.content_with(&self.tree)
    }

    fn content_with(&self, tree: &Node) -> Result<Vec<u8>> {
        if *tree == self.document.tree {
            return Ok(self.document.bytes().to_vec());
        }
        let mut tree = tree.clone();
        if tree.as_mapping().is_none_or(caulk_yaml::Mapping::is_empty) {
            fix::add_type(&mut tree);
        }
        self.document.rewritten(&tree)
    }

    /// Writes the file to the disk if it has changed, and gives what the user should know.
    ///
    /// # Errors
    ///
    /// As [`Self::content`], and if the file is not on the disk or cannot be written.
    pub fn save(self) -> Result<Vec<Diagnostic>> {
        let content = self.content()?;
        let name = self.document.source.name();
        if content == self.document.bytes() {
            return Ok(self.notes);
        }
        let refuse = |why: &str| Diagnostic::error(format!("cannot write {name}: {why}"));
        if !self.root.files.is_disk() {
            return Err(refuse("it is not on the disk"));
        }
        Kustomization::parse(
            &Source::decode(name, &content)?,
            &self.root.options.limits,
            &mut Vec::new(),
        )?;
        output::rewrite(&self.file, &content, Content::Plain)?;
        Ok(self.notes)
    }

    /// Moves the items of a deprecated list to the end of its successor, as kustomize does before
    /// it changes that.
    fn fold_older(&mut self, old: &str, new: &str) {
        let moved = tree::items(&self.tree, old).to_vec();
        if !moved.is_empty() {
            fix::fold(&mut self.tree, old, new, moved, false);
        }
    }

    fn note(&mut self, message: String) {
        self.notes.push(Diagnostic::note(message));
    }
}

/// Reads and checks a root's kustomization file, and returns its name too.
pub(crate) fn read(root: &Root<'_>) -> Result<(&'static str, Document)> {
    let limits = root.options.limits;
    Kustomization::parse(&root.kustomization()?, &limits, &mut Vec::new())?;
    let name =
        FILE_NAMES.into_iter().find(|name| root.kind(name).is_some()).unwrap_or(FILE_NAMES[0]);
    Ok((name, Document::read(root.name(name), root.read(name)?, limits)?))
}
