use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use caulk_base::RelPath;
use caulk_host::{
    Checkout, Compressor, Host, HostError, PreservedFile, RenderedFile, Synced, Transfer,
};
use caulk_image::{Digest, FileEntry, FileKind};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// This machine as a host, with a folder whose name would expose any mistake in quoting.
pub(crate) struct Machine {
    pub(crate) host: Host,
    pub(crate) root: String,
    /// Stands in for what the record knows of rendered files.
    pub(crate) rendered_before: Vec<(RelPath, Digest)>,
    _folder: TempDir,
}

impl Machine {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = format!("{}/-a 'b\" $(c) *\\n é\n", folder.path().display());
        fs::create_dir(&root).unwrap();
        let host = Host::local(pairs(&[("PATH", "/usr/bin:/bin"), ("HOME", &root), ("a-b", "")]));
        Self { host, root, rendered_before: Vec::new(), _folder: folder }
    }

    /// One whose transfers are plain, and one whose transfers are compressed.
    pub(crate) fn of_both_kinds() -> [Self; 2] {
        let mut compressing = Self::new();
        compressing.host.observe(&compressing.root).unwrap();
        compressing.host.set_compressor(&Compressor::new(None));
        [Self::new(), compressing]
    }

    pub(crate) fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    pub(crate) fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(Path::new(&self.path(name)).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn sync(&mut self, tree: &Tree) -> Result<Synced, HostError> {
        self.sync_reading(tree, tree)
    }

    /// Lists the files of `tree`, and takes their content from `content`.
    pub(crate) fn sync_reading(
        &mut self,
        tree: &Tree,
        content: &Tree,
    ) -> Result<Synced, HostError> {
        self.send(Transfer::Replace, tree, content)
    }

    pub(crate) fn stage(&mut self, tree: &Tree) -> Result<Synced, HostError> {
        self.send(Transfer::Stage, tree, tree)
    }

    pub(crate) fn add(&mut self, tree: &Tree) -> Result<Synced, HostError> {
        self.send(Transfer::Add, tree, tree)
    }

    /// Stages the image and refreshes `part`. Each rendered file is a path and its text.
    pub(crate) fn check_out(
        &mut self,
        image: &Tree,
        part: &str,
        keep: &[&str],
        rendered: &[(&str, &str)],
    ) -> Result<Vec<PreservedFile>, HostError> {
        self.stage(image)?;
        let entries: Vec<_> = image.iter().map(|(path, node)| node.entry(path)).collect();
        let keep: Vec<_> = keep.iter().map(|path| path.parse().unwrap()).collect();
        let render = |(path, text): &(&str, &str)| RenderedFile {
            path: path.parse().unwrap(),
            mode: 0o600,
            bytes: text.as_bytes().into(),
        };
        let checkout = Checkout {
            entries: &entries,
            parts: &[part.parse().unwrap()],
            keep: &keep,
            rendered: &rendered.iter().map(render).collect::<Vec<_>>(),
            rendered_before: &self.rendered_before,
        };
        let folder = self.path("image");
        let mut spared = Vec::new();
        self.host.checkout(&folder, &checkout, &mut |it| spared.push(it))?;
        Ok(spared)
    }

    pub(crate) fn borrow(&mut self, tree: &Tree, lender: &str) {
        let entries: Vec<_> = tree.iter().map(|(path, node)| node.entry(path)).collect();
        self.host.borrow(&self.path("image"), &entries, &self.path(lender)).unwrap();
    }

    fn send(
        &mut self,
        transfer: Transfer,
        tree: &Tree,
        content: &Tree,
    ) -> Result<Synced, HostError> {
        let entries: Vec<_> = tree.iter().map(|(path, node)| node.entry(path)).collect();
        let open = |path: &RelPath| match content.get(path.as_str()) {
            Some(Node::File(_, text)) => Ok(Box::new(Cursor::new(text)) as Box<dyn Read + Send>),
            _ => Err(std::io::ErrorKind::NotFound.into()),
        };
        let folder = self.path("image");
        self.host.sync_tree(&folder, &entries, transfer, &open, &mut |_, _| ())
    }

    pub(crate) fn tree(&self, name: &str) -> Tree {
        let mut tree = Tree::new();
        for child in fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let child_name = child.file_name().into_string().unwrap();
            let metadata = child.metadata().unwrap();
            let path = format!("{name}/{child_name}");
            let mode = metadata.permissions().mode() & 0o7777;
            let node = if metadata.is_dir() {
                let below = self.tree(&path).into_iter();
                tree.extend(below.map(|(path, node)| (format!("{child_name}/{path}"), node)));
                Node::Folder(mode)
            } else if metadata.is_file() {
                Node::File(mode, self.read(&path))
            } else {
                link(fs::read_link(child.path()).unwrap().to_str().unwrap())
            };
            tree.insert(child_name, node);
        }
        tree
    }
}

pub(crate) type Tree = BTreeMap<String, Node>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Folder(u32),
    File(u32, String),
    Link(String),
}

impl Node {
    fn entry(&self, path: &str) -> FileEntry {
        let (mode, kind) = match self {
            Self::Folder(mode) => (*mode, FileKind::Folder),
            Self::Link(target) => (0o777, FileKind::Link { target: target.clone() }),
            Self::File(mode, text) => (
                *mode,
                FileKind::File { size: text.len() as u64, digest: Digest::of(text.as_bytes()) },
            ),
        };
        FileEntry { path: path.parse().unwrap(), mode, kind }
    }
}

pub(crate) const FOLDER: Node = Node::Folder(0o755);

pub(crate) fn file(text: &str) -> Node {
    Node::File(0o644, text.to_owned())
}

pub(crate) fn link(target: &str) -> Node {
    Node::Link(target.to_owned())
}

pub(crate) fn tree(nodes: impl IntoIterator<Item = (&'static str, Node)>) -> Tree {
    nodes.into_iter().map(|(path, node)| (path.to_owned(), node)).collect()
}

pub(crate) fn pairs(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub(crate) fn assert_fails<T: std::fmt::Debug>(result: Result<T, HostError>, text: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(text), "{error}");
}
