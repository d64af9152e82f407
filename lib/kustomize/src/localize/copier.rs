//! Copies a kustomization, and all that its fields name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Includes, Limits, Source};
use caulk_yaml::{Node, emit_all, parse_allowing_repeats};

use super::fields::{self, Named};
use super::places;
use crate::files::Root;
use crate::remote::{self, Address};
use crate::resource::read::is_inline;
use crate::{Disk, EntryKind, Kustomizer, Result, clean_path, edit, helm};

/// The git address in `reference`, if it is one. It must name a `ref`, which names its copy.
pub(super) fn pinned(reference: &str) -> Result<Option<Address>> {
    match Address::parse(reference)? {
        Some(address) if address.reference.is_empty() => {
            Err(Diagnostic::error(format!("{} names no version to copy", remote::shown(reference)))
                .help("add ?ref= and a tag, branch or commit"))
        }
        address => Ok(address),
    }
}

/// A scope or a repository, and where its copy goes.
pub(super) struct Tree {
    pub(super) from: PathBuf,
    pub(super) to: PathBuf,
}

impl Tree {
    fn copy_of(&self, path: &Path) -> Result<PathBuf> {
        let inside = path.strip_prefix(&self.from).map_err(|_| {
            Diagnostic::error(format!(
                "{} is outside the scope {}",
                path.display(),
                self.from.display()
            ))
            .help("give --scope a folder that holds both")
        })?;
        Ok(clean_path(&self.to.join(inside)))
    }
}

pub(super) struct Copier<'a> {
    /// A temporary folder that holds the copy until it is complete.
    staging: &'a Path,
    /// The copies of kustomizations and chart homes that have been made.
    done: HashSet<PathBuf>,
    /// Counts copies against the limits, since links can lead to one folder in very many ways.
    linked: Includes,
}

impl<'a> Copier<'a> {
    pub(super) fn new(staging: &'a Path) -> Self {
        Self { staging, done: HashSet::new(), linked: Includes::default() }
    }

    /// Copies a kustomization with all that it names, and gives the copy's folder.
    pub(super) fn root(&mut self, root: &Root<'_>, tree: &Tree) -> Result<PathBuf> {
        let (name, document) = edit::read(root)?;
        let folder = tree.copy_of(&root.folder)?;
        if self.done.insert(folder.join(name)) {
            let mut changed = document.tree.clone();
            fields::of_kustomization(&mut changed, &mut |named, text| {
                self.reference(root, tree, named, text)
            })?;
            write(&folder.join(name), &document.rewritten(&changed)?)?;
        }
        Ok(folder)
    }

    /// Copies what a field names, and gives the field's text in the copy.
    fn reference(
        &mut self,
        root: &Root<'_>,
        tree: &Tree,
        named: Named,
        text: &str,
    ) -> Result<String> {
        let copy = match named {
            Named::Patch if is_inline(text) => return Ok(text.to_owned()),
            Named::Plugins if is_inline(text) => {
                let changed =
                    self.plugins(root, tree, &Source::new("a plugin's settings", text))?;
                return Ok(changed.unwrap_or_else(|| text.to_owned()));
            }
            Named::KeyedFile if text.contains('=') && !remote::is_url(text) => {
                let (key, path) = text.split_once('=').unwrap_or_default();
                return Ok(format!("{key}={}", self.reference(root, tree, Named::File, path)?));
            }
            Named::ChartHome => return self.chart_home(root, tree, text),
            Named::Root => self.base(root, tree, text)?,
            Named::Resource | Named::Plugins if !is_file(root, text) => {
                let copy = self.base(root, tree, text)?;
                if named == Named::Plugins {
                    self.files_of_built_plugins(root, tree, &copy)?;
                }
                copy
            }
            _ => self.file(root, tree, text, named == Named::Plugins)?,
        };
        Ok(places::as_reference(text, &tree.copy_of(&root.folder)?, &copy))
    }

    fn file(
        &mut self,
        root: &Root<'_>,
        tree: &Tree,
        text: &str,
        has_plugins: bool,
    ) -> Result<PathBuf> {
        let mut content = root.read(text)?;
        if has_plugins && let Some(changed) = self.plugins(root, tree, &root.source(text)?)? {
            content = changed.into_bytes();
        }
        let copy = match remote::is_url(text) {
            true => places::of_url(&text.parse()?)?.under(&tree.copy_of(&root.folder)?),
            false => tree.copy_of(&root.locate(text)?)?,
        };
        write(&copy, &content)?;
        if !remote::is_url(text) {
            let mode =
                fs_err::metadata(root.locate(text)?).map_err(Diagnostic::from_io)?.permissions();
            fs_err::set_permissions(&copy, mode).map_err(Diagnostic::from_io)?;
        }
        Ok(copy)
    }

    fn base(&mut self, root: &Root<'_>, tree: &Tree, text: &str) -> Result<PathBuf> {
        let address = pinned(text)?;
        let base = root.enter(text)?;
        let Some((address, checkout)) = address.zip(base.checkout.as_ref()) else {
            return self.root(&base, tree);
        };
        let to = places::of_repository(&address)?.under(&tree.copy_of(&root.folder)?);
        self.root(&base, &Tree { from: checkout.folder.clone(), to })
    }

    /// Copies the files that built-in plugins name, and gives their settings if those must change.
    fn plugins(
        &mut self,
        root: &Root<'_>,
        tree: &Tree,
        source: &Arc<Source>,
    ) -> Result<Option<String>> {
        let written = parse_allowing_repeats(source, &root.options.limits, &mut Vec::new())?;
        let mut changed: Vec<Node> = written.clone();
        for config in &mut changed {
            fields::of_plugin(config, &mut |named, text| self.reference(root, tree, named, text))?;
        }
        Ok((changed != written).then(|| emit_all(&changed)))
    }

    /// Plugins from a folder read their files in the kustomization that uses them.
    fn files_of_built_plugins(
        &mut self,
        root: &Root<'_>,
        tree: &Tree,
        folder: &Path,
    ) -> Result<()> {
        let built = Kustomizer::new(root.options.clone()).build(&Disk, folder)?;
        built.objects.iter().try_for_each(|config| {
            fields::of_plugin(&mut config.node().clone(), &mut |named, text| {
                self.reference(root, tree, named, text)
            })
        })
    }

    /// A chart home need not exist: charts with a `repo` are pulled to it.
    fn chart_home(&mut self, root: &Root<'_>, tree: &Tree, text: &str) -> Result<String> {
        let home =
            clean_path(&root.folder.join(if text.is_empty() { helm::DEFAULT_HOME } else { text }));
        let copy = tree.copy_of(&home)?;
        if home.is_dir() && self.done.insert(copy.clone()) {
            let limits = &root.options.limits;
            self.folder(tree, &home, &copy, limits.nesting.value, limits)?;
        }
        Ok(if text.is_empty() {
            String::new()
        } else {
            places::as_reference(text, &tree.copy_of(&root.folder)?, &copy)
        })
    }

    /// Links are followed as far as the scope goes.
    fn folder(
        &mut self,
        tree: &Tree,
        from: &Path,
        to: &Path,
        levels: usize,
        limits: &Limits,
    ) -> Result<()> {
        let real = fs_err::canonicalize(from).map_err(Diagnostic::from_io)?;
        tree.copy_of(&real)?;
        if real.starts_with(self.staging) {
            return Ok(());
        } else if !real.is_dir() {
            return fs_err::copy(from, to).map(drop).map_err(Diagnostic::from_io);
        }
        let levels = levels
            .checked_sub(1)
            .ok_or_else(|| Diagnostic::error(format!("{} is nested too deeply", real.display())))?;
        self.linked.add(&real, 0, limits).map_err(|over| over.context(from.display()))?;
        fs_err::create_dir_all(to).map_err(Diagnostic::from_io)?;
        for entry in fs_err::read_dir(from).map_err(Diagnostic::from_io)? {
            let name = entry.map_err(Diagnostic::from_io)?.file_name();
            self.folder(tree, &from.join(&name), &to.join(&name), levels, limits)?;
        }
        Ok(())
    }
}

/// As in a build, a URL is a repository unless it holds objects.
fn is_file(root: &Root<'_>, text: &str) -> bool {
    if !remote::is_url(text) {
        return !remote::is_remote(text) && root.kind(text) != Some(EntryKind::Folder);
    }
    let parse =
        |source| Ok(parse_allowing_repeats(&source, &root.options.limits, &mut Vec::new())?);
    let documents: Result<Vec<Node>> = root.source(text).and_then(parse);
    let has_ref =
        matches!(Address::parse(text), Ok(Some(address)) if !address.reference.is_empty());
    documents.map_or(!has_ref, |documents| {
        documents.iter().all(|it| it.is_null() || it.get("kind").is_some())
    })
}

/// A file that is named twice is written once, but two files never share a place.
fn write(path: &Path, content: &[u8]) -> Result<()> {
    match std::fs::read(path) {
        Ok(there) if there == content => Ok(()),
        Ok(_) => {
            let name = path.file_name().unwrap_or_default().display();
            Err(Diagnostic::error(format!("two different files would both be copied to {name}"))
                .help("download one of them, and name it by its path"))
        }
        Err(_) => path
            .parent()
            .map_or(Ok(()), fs_err::create_dir_all)
            .and_then(|()| fs_err::write(path, content))
            .map_err(Diagnostic::from_io),
    }
}
