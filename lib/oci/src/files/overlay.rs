//! A file system in memory, in which every file's parent is a real folder and no path leads out.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use serde::{Deserialize, Serialize};

use super::Change;
use crate::path_limits::{LONGEST_PATH, PathBytes, path_too_long};

/// Linux follows at most this many links in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node<C> {
    pub mode: u32,
    pub kind: NodeKind<C>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum NodeKind<C> {
    Folder,
    File(C),
    Link(String),
    /// A device, pipe or the like, by the name of its kind.
    Special(String),
}

impl<C> Node<C> {
    /// A folder that is only implied by what lies in it.
    pub const FOLDER: Self = Self { mode: 0o755, kind: NodeKind::Folder };

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, NodeKind::Folder)
    }

    pub fn map<D>(self, content: impl FnOnce(C) -> D) -> Node<D> {
        let kind = match self.kind {
            NodeKind::Folder => NodeKind::Folder,
            NodeKind::File(file) => NodeKind::File(content(file)),
            NodeKind::Link(target) => NodeKind::Link(target),
            NodeKind::Special(what) => NodeKind::Special(what),
        };
        Node { mode: self.mode, kind }
    }
}

/// The merged files of several layers. `C` represents a file's content. The root is a folder, and
/// is not listed.
#[derive(Clone, Debug)]
pub struct Overlay<C> {
    nodes: BTreeMap<RelPath, Node<C>>,
    paths: PathBytes,
}

/// Why a path cannot be resolved. The first two variants hold the link at fault, and its target.
enum ResolveError<'a> {
    Absolute(&'a RelPath, &'a str),
    Escapes(&'a RelPath, &'a str),
    Loop,
    TooLong,
}

impl<C> Default for Overlay<C> {
    fn default() -> Self {
        Self { nodes: BTreeMap::new(), paths: PathBytes::default() }
    }
}

impl<C: Clone> Overlay<C> {
    pub fn get(&self, path: &RelPath) -> Option<&Node<C>> {
        self.nodes.get(path)
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        path.is_root() || self.get(path).is_some_and(Node::is_folder)
    }

    /// Everything below `folder`, sorted, so each parent comes before its children.
    pub fn under(&self, folder: &RelPath) -> impl Iterator<Item = (&RelPath, &Node<C>)> {
        let alike = self.nodes.range(folder.clone()..);
        let alike = alike.take_while(|(path, _)| path.as_str().starts_with(folder.as_str()));
        alike.filter(|(path, _)| {
            folder.is_root() || path.as_str()[folder.as_str().len()..].starts_with('/')
        })
    }

    /// Lays a layer over what is here. Its whiteouts never hide its own files.
    pub fn apply(&mut self, changes: Vec<Change<C>>) -> Result<(), Diagnostic> {
        for change in &changes {
            match change {
                Change::Remove(path) => self.remove(path),
                Change::Empty(folder) => self.empty(folder),
                Change::Put(..) | Change::HardLink { .. } => {}
            }
        }
        for change in changes {
            match change {
                Change::Put(path, node) => _ = self.put(&path, node)?,
                Change::HardLink { path, target } => {
                    let node = self.get(&self.locate(&target)?).filter(|node| !node.is_folder());
                    let node = node.cloned().ok_or_else(|| {
                        Diagnostic::error(format!(
                            "`{path}` is a hard link to `{target}`, which is no file"
                        ))
                    })?;
                    self.put(&path, node)?;
                }
                Change::Remove(_) | Change::Empty(_) => {}
            }
        }
        self.check_links()
    }

    /// Adds or replaces a node, with the folders that it needs, and returns its resolved path.
    pub fn put(&mut self, path: &RelPath, node: Node<C>) -> Result<RelPath, Diagnostic> {
        let path = self.locate(path)?;
        let Some(parent) = path.parent() else {
            let not_a_folder = || Diagnostic::error("a file stands in place of the root folder");
            return node.is_folder().then_some(path).ok_or_else(not_a_folder);
        };
        // An absolute link is allowed, as container images are full of them, but it is never
        // followed.
        if let NodeKind::Link(target) = &node.kind
            && !target.starts_with('/')
            && (target.is_empty() || format!("{parent}/{target}").parse::<RelPath>().is_err())
        {
            return Err(leads_outside(&path, target));
        }
        self.make_folders(parent, &path)?;
        if !node.is_folder() {
            self.remove(&path);
        }
        self.insert(path.clone(), node)?;
        Ok(path)
    }

    /// Fails if a link climbs out by way of another, as `up/..` does when `up` leads to the root.
    pub fn check_links(&self) -> Result<(), Diagnostic> {
        for (path, node) in &self.nodes {
            if let NodeKind::Link(target) = &node.kind
                && target.split('/').skip_while(|name| *name == "..").any(|name| name == "..")
                && let Err(ResolveError::Escapes(..) | ResolveError::TooLong) = self.follow(path)
            {
                return Err(leads_outside(path, target));
            }
        }
        Ok(())
    }

    /// The path with every link in it followed. It need not exist.
    pub fn resolve(&self, path: &RelPath) -> Result<RelPath, Diagnostic> {
        self.follow(path).map_err(|error| match error {
            ResolveError::Absolute(link, target) | ResolveError::Escapes(link, target) => {
                leads_outside(link, target)
            }
            ResolveError::Loop => {
                Diagnostic::error(format!("the links at `{path}` go round in a circle"))
            }
            ResolveError::TooLong => path_too_long(),
        })
    }

    /// Resolves a path one name at a time, as Linux does: `..` leaves the folder that a link has
    /// led to.
    fn follow<'a>(&'a self, path: &'a RelPath) -> Result<RelPath, ResolveError<'a>> {
        if self.is_folder(path) {
            return Ok(path.clone());
        }
        // Each entry is a link being followed, its target, and the names of that target still to
        // resolve.
        let mut texts = vec![(path, "", path.as_str().split('/'))];
        let mut at = RelPath::root();
        let mut links = 0;
        while let Some((link, target, names)) = texts.last_mut() {
            match names.next() {
                None => _ = texts.pop(),
                Some("..") => at = at.parent().ok_or(ResolveError::Escapes(link, target))?,
                Some(name) => {
                    let next =
                        at.join(&name.parse().map_err(|_| ResolveError::Escapes(link, target))?);
                    match self.nodes.get_key_value(&next) {
                        Some((link, Node { kind: NodeKind::Link(target), .. })) => {
                            if target.starts_with('/') {
                                return Err(ResolveError::Absolute(link, target));
                            }
                            if links == MAX_LINKS {
                                return Err(ResolveError::Loop);
                            }
                            links += 1;
                            texts.push((link, target, target.split('/')));
                        }
                        _ if next.as_str().len() > LONGEST_PATH => {
                            return Err(ResolveError::TooLong);
                        }
                        _ => at = next,
                    }
                }
            }
        }
        Ok(at)
    }

    /// Like [`Self::resolve`], except that a link at the very end is not followed.
    fn locate(&self, path: &RelPath) -> Result<RelPath, Diagnostic> {
        let folder = self.resolve(&path.parent().unwrap_or_default());
        let located = folder
            .map_err(|error| error.context(format!("`{path}`")))?
            .join(&path.file_name().parse()?);
        if located.as_str().len() > LONGEST_PATH { Err(path_too_long()) } else { Ok(located) }
    }

    fn insert(&mut self, path: RelPath, node: Node<C>) -> Result<(), Diagnostic> {
        let target = if let NodeKind::Link(target) = &node.kind { target.len() } else { 0 };
        self.paths.add(path.as_str().len() + target)?;
        self.nodes.insert(path, node);
        Ok(())
    }

    fn make_folders(&mut self, mut folder: RelPath, child: &RelPath) -> Result<(), Diagnostic> {
        while !self.is_folder(&folder) {
            let parent = folder.parent().unwrap_or_default();
            if self.nodes.contains_key(&folder) {
                return Err(Diagnostic::error(format!(
                    "`{child}` lies in `{folder}`, which is no folder"
                )));
            }
            self.insert(folder, Node::FOLDER)?;
            folder = parent;
        }
        Ok(())
    }

    fn remove(&mut self, path: &RelPath) {
        if self.nodes.remove(path).is_some_and(|node| node.is_folder()) {
            self.empty(path);
        }
    }

    fn empty(&mut self, folder: &RelPath) {
        let paths: Vec<RelPath> = self.under(folder).map(|(path, _)| path.clone()).collect();
        paths.iter().for_each(|path| _ = self.nodes.remove(path));
    }
}

fn leads_outside(link: &RelPath, target: &str) -> Diagnostic {
    Diagnostic::error(format!("the link `{link}` leads outside its folder, to `{target}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(path: &str, kind: NodeKind<()>) -> Change<()> {
        Change::Put(path.parse().unwrap(), Node { mode: 0o644, kind })
    }

    fn link(path: &str, target: &str) -> Change<()> {
        put(path, NodeKind::Link(target.to_owned()))
    }

    fn laid(layers: Vec<Vec<Change<()>>>) -> Result<Overlay<()>, String> {
        let mut files = Overlay::default();
        let applied = layers.into_iter().try_for_each(|layer| files.apply(layer));
        applied.map(|()| files).map_err(|error| error.message)
    }

    #[test]
    fn dots_after_a_link_leave_the_folder_that_it_leads_to() {
        let files = laid(vec![vec![link("bin", "usr/bin"), link("lib", "bin/../lib")]]).unwrap();
        assert_eq!(files.resolve(&"lib/a".parse().unwrap()).unwrap().as_str(), "usr/lib/a");
    }

    #[test]
    fn a_link_cannot_climb_out_through_another_in_any_order() {
        let up = || link("a/up", "..");
        let out = || link("out", "a/up/..");
        for layers in
            [vec![vec![up(), out()]], vec![vec![out(), up()]], vec![vec![out()], vec![up()]]]
        {
            assert!(laid(layers).unwrap_err().contains("`out` leads outside"));
        }
    }

    #[test]
    fn links_that_circle_or_end_at_an_absolute_one_are_kept() {
        let links = vec![link("a", "a/../b"), link("etc", "/etc"), link("c", "etc/../d")];
        assert_eq!(laid(vec![links]).unwrap().under(&RelPath::root()).count(), 3);
    }

    #[test]
    fn a_link_cannot_make_a_path_longer_than_a_host_takes() {
        let long = "a".repeat(LONGEST_PATH - 2);
        let behind = |path| laid(vec![vec![link("l", &long), put(path, NodeKind::File(()))]]);
        assert!(behind("l/b").is_ok());
        for path in ["l/bc", "l/bc/d"] {
            assert!(behind(path).unwrap_err().contains("longer than"));
        }
    }

    #[test]
    fn the_folders_that_paths_imply_cannot_fill_the_memory() {
        let deep = |number| put(&format!("{number}{}", "/a".repeat(2000)), NodeKind::File(()));
        assert!(laid(vec![(0..100).map(deep).collect()]).unwrap_err().contains("256 MiB"));
    }
}
