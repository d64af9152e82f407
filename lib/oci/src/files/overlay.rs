//! A file system in memory, in which every file's parent is a real folder and no path leads out.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use serde::{Deserialize, Serialize};

use super::Change;

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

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

/// `C` stands for a file's content. The root is a folder, and is not listed.
#[derive(Clone, Debug)]
pub struct Overlay<C>(BTreeMap<RelPath, Node<C>>);

impl<C> Default for Overlay<C> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<C: Clone> Overlay<C> {
    pub fn get(&self, path: &RelPath) -> Option<&Node<C>> {
        self.0.get(path)
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        path.is_root() || self.get(path).is_some_and(Node::is_folder)
    }

    /// Everything below `folder`, sorted, so each parent comes before its children.
    pub fn under(&self, folder: &RelPath) -> impl Iterator<Item = (&RelPath, &Node<C>)> {
        let alike = self.0.range(folder.clone()..);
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
        Ok(())
    }

    /// Adds or replaces a node, with the folders that it needs, and says where it ended up.
    pub fn put(&mut self, path: &RelPath, node: Node<C>) -> Result<RelPath, Diagnostic> {
        let path = self.locate(path)?;
        let Some(parent) = path.parent() else {
            let not_a_folder = || Diagnostic::error("a file stands in place of the root folder");
            return node.is_folder().then_some(path).ok_or_else(not_a_folder);
        };
        // An absolute link is kept, as container images are full of them, and is never followed.
        if let NodeKind::Link(target) = &node.kind
            && !target.starts_with('/')
            && link_target(&path, target).is_none()
        {
            return Err(leads_outside(&path, target));
        }
        self.make_folders(parent, &path)?;
        if !node.is_folder() {
            self.remove(&path);
        }
        self.0.insert(path.clone(), node);
        Ok(path)
    }

    /// The path with every link in it followed. It need not exist.
    pub fn resolve(&self, path: &RelPath) -> Result<RelPath, Diagnostic> {
        let mut path = path.clone();
        for _ in 0..MOST_LINKS {
            // Only real folders hold anything, so only the deepest part that exists can be a link.
            let mut parts = std::iter::successors(Some(path.clone()), RelPath::parent);
            let Some((link, NodeKind::Link(target))) =
                parts.find_map(|part| self.get(&part).map(|node| (part, &node.kind)))
            else {
                return Ok(path);
            };
            let followed =
                link_target(&link, target).ok_or_else(|| leads_outside(&link, target))?;
            path = followed.join(&path.strip_prefix(&link).unwrap_or_default());
        }
        Err(Diagnostic::error(format!("the links at `{path}` go round in a circle")))
    }

    /// As [`Self::resolve`], except that a link at the very end is not followed.
    fn locate(&self, path: &RelPath) -> Result<RelPath, Diagnostic> {
        let folder = self.resolve(&path.parent().unwrap_or_default());
        Ok(folder
            .map_err(|error| error.context(format!("`{path}`")))?
            .join(&path.file_name().parse()?))
    }

    fn make_folders(&mut self, mut folder: RelPath, child: &RelPath) -> Result<(), Diagnostic> {
        while !self.is_folder(&folder) {
            let parent = folder.parent().unwrap_or_default();
            if self.0.contains_key(&folder) {
                return Err(Diagnostic::error(format!(
                    "`{child}` lies in `{folder}`, which is no folder"
                )));
            }
            self.0.insert(folder, Node::FOLDER);
            folder = parent;
        }
        Ok(())
    }

    fn remove(&mut self, path: &RelPath) {
        if self.0.remove(path).is_some_and(|node| node.is_folder()) {
            self.empty(path);
        }
    }

    fn empty(&mut self, folder: &RelPath) {
        let paths: Vec<RelPath> = self.under(folder).map(|(path, _)| path.clone()).collect();
        paths.iter().for_each(|path| _ = self.0.remove(path));
    }
}

/// Where a link points, unless that is outside.
fn link_target(link: &RelPath, target: &str) -> Option<RelPath> {
    let relative = !target.is_empty() && !target.starts_with('/');
    format!("{}/{target}", link.parent()?).parse().ok().filter(|_| relative)
}

fn leads_outside(link: &RelPath, target: &str) -> Diagnostic {
    Diagnostic::error(format!("the link `{link}` leads outside its folder, to `{target}`"))
}
