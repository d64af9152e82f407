//! `COPY` and `ADD`: decides where each file goes. Each instruction makes one layer.

use std::io::{self, Read};
use std::rc::Rc;

use caulk_base::{Diagnostic, RelPath};
use caulk_fetch::Url;
use caulk_image::Digest;
use caulk_oci::files::{Change, NodeKind, WHITEOUT_PREFIX, read_layer};
use caulk_oci::{Compression, Transaction};

use super::content::{Content, Files, Node, Place};
use super::downloads::{self, Downloads};
use super::layer::{Layer, NewFiles};
use super::sources::{self, Found, Origin};
use super::stage::Stage;

pub(super) struct Copying<'a> {
    pub(super) origin: &'a dyn Origin,
    pub(super) sources: &'a [String],
    pub(super) destination: &'a str,
    pub(super) mode: Option<u32>,
    /// The transaction in which `ADD` unpacks tar archives. It is `None` for `COPY`.
    pub(super) unpack_in: Option<&'a Transaction>,
    /// This is `None` for `COPY`, which takes no URLs.
    pub(super) downloads: Option<&'a Downloads<'a>>,
    pub(super) checksum: Option<Digest>,
}

impl Copying<'_> {
    /// Copies the sources, and returns the paths of all but the folders, in the order of the
    /// sources.
    pub(super) fn apply(&self, stage: &mut Stage) -> Result<Vec<RelPath>, Diagnostic> {
        let mut found = Vec::new();
        for source in self.sources {
            let is_remote = downloads::is_remote(source);
            found.extend(self.find(source)?.into_iter().map(|source| (source, is_remote)));
        }
        let destination = stage.files.resolve(&stage.absolute(self.destination)?)?;
        let into_folder = found.len() > 1
            || matches!(self.destination.rsplit('/').next(), Some("" | "." | ".."))
            || stage.files.is_folder(&destination);

        let mut placed =
            Placed { files: &mut stage.files, new: NewFiles::new(), order: Vec::new() };
        for (source, is_remote) in found {
            // As in docker, an archive that was downloaded stays packed.
            let contents = if is_remote { None } else { self.contents(&source)? };
            let Some(contents) = contents else {
                if into_folder && source.name.is_root() {
                    return Err(Diagnostic::error("the URL ends in no file's name")
                        .help("use ADD, with the file's name in the destination"));
                }
                let path =
                    if into_folder { destination.join(&source.name) } else { destination.clone() };
                placed.put(&path, self.with_mode(source.node))?;
                continue;
            };
            let folder = placed.files.get(&destination).filter(|node| node.is_folder()).cloned();
            placed.put(&destination, folder.unwrap_or_else(|| self.with_mode(Node::FOLDER)))?;
            for (path, node) in contents {
                placed.put(&destination.join(&path), self.with_mode(node))?;
            }
        }
        let Placed { new, order, .. } = placed;
        stage.files.check_links()?;
        stage.layers.push(Layer::New(Rc::new(new)));
        Ok(order)
    }

    fn find(&self, source: &str) -> Result<Vec<Found>, Diagnostic> {
        match self.downloads.filter(|_| Url::is_meant(source)) {
            Some(downloads) => Ok(vec![downloads.fetch(source, self.checksum.as_ref())?]),
            None if downloads::is_remote(source) => Err(downloads::unsupported()),
            None if self.checksum.is_some() => {
                Err(Diagnostic::error("--checksum is only for a URL"))
            }
            None => sources::find(self.origin, source),
        }
    }

    /// What a folder or an archive holds, relative to it. `None` for a single file.
    fn contents(&self, source: &Found) -> Result<Option<Vec<(RelPath, Node)>>, Diagnostic> {
        match (&source.node.kind, self.unpack_in) {
            (NodeKind::Folder, _) => {
                let relative =
                    |(path, node): (RelPath, Node)| Some((path.strip_prefix(&source.path)?, node));
                Ok(Some(
                    self.origin.below(&source.path)?.into_iter().filter_map(relative).collect(),
                ))
            }
            (NodeKind::File(content), Some(transaction)) => {
                unpack(content, &source.name, transaction)
                    .map_err(|error| error.context(&source.path))
            }
            _ => Ok(None),
        }
    }

    fn with_mode(&self, node: Node) -> Node {
        Node { mode: self.mode.unwrap_or(node.mode), ..node }
    }
}

/// Adds a layer for files that no instruction names, if there are any.
pub(super) fn add_layer(stage: &mut Stage, files: Vec<(RelPath, Node)>) -> Result<(), Diagnostic> {
    let mut placed = Placed { files: &mut stage.files, new: NewFiles::new(), order: Vec::new() };
    files.into_iter().try_for_each(|(path, node)| placed.put(&path, node))?;
    let new = Some(placed.new).filter(|new| !new.is_empty());
    stage.layers.extend(new.map(|new| Layer::New(Rc::new(new))));
    Ok(())
}

struct Placed<'a> {
    files: &'a mut Files,
    new: NewFiles,
    order: Vec<RelPath>,
}

impl Placed<'_> {
    fn put(&mut self, path: &RelPath, node: Node) -> Result<(), Diagnostic> {
        // A folder that is copied onto a link to a folder goes through the link, as with `cp`.
        let path = &if node.is_folder() { self.files.resolve(path)? } else { path.clone() };
        self.check(path, &node)?;
        let path = self.files.put(path, node.clone())?;
        let parents = std::iter::successors(path.parent(), RelPath::parent);
        for parent in parents.filter(|parent| !parent.is_root()) {
            let folder = self.files.get(&parent).cloned().unwrap_or(Node::FOLDER);
            if self.new.insert(parent, folder).is_some() {
                break;
            }
        }
        self.order.extend((!node.is_folder()).then(|| path.clone()));
        self.new.extend((!path.is_root()).then_some((path, node)));
        Ok(())
    }

    fn check(&self, path: &RelPath, node: &Node) -> Result<(), Diagnostic> {
        let leave_out = "leave it out with a .dockerignore, or rename it";
        let existing = self.files.get(path).map(Node::is_folder);
        let (problem, help) = match &node.kind {
            NodeKind::Special(what) => {
                (format!("is a {what}, which an image cannot hold"), leave_out)
            }
            _ if path.as_str().split('/').any(|name| name.starts_with(WHITEOUT_PREFIX)) => (
                format!(
                    "has a name starting with {WHITEOUT_PREFIX}, which deletes a file in an image"
                ),
                leave_out,
            ),
            _ if existing == Some(!node.is_folder()) => (
                "would be both a file and a folder".to_owned(),
                "end the destination with / wherever it means a folder",
            ),
            _ => return Ok(()),
        };
        Err(Diagnostic::error(format!("`{path}` {problem}")).help(help))
    }
}

/// The files in a tar archive, or `None` if it is something else. As in docker, the content decides
/// and not the name.
fn unpack(
    archive: &Content,
    name: &RelPath,
    transaction: &Transaction,
) -> Result<Option<Vec<(RelPath, Node)>>, Diagnostic> {
    const TAR_MAGIC: std::ops::Range<usize> = 257..262;
    const OTHER_TARS: [&str; 5] = [".tar.xz", ".txz", ".tar.bz2", ".tbz", ".tbz2"];
    if OTHER_TARS.iter().any(|suffix| name.as_str().ends_with(suffix)) {
        return Err(Diagnostic::error("ADD cannot unpack xz or bzip2")
            .help("unpack it before the build, or use COPY to keep it packed"));
    }
    let mut start = Vec::new();
    let opened = Compression::decode(archive.open().map_err(Diagnostic::from_io)?).and_then(
        |(_, mut plain)| {
            (&mut plain).take(TAR_MAGIC.end as u64).read_to_end(&mut start).map(|_| plain)
        },
    );
    let Some(rest) = opened.ok().filter(|_| start.get(TAR_MAGIC) == Some(b"ustar")) else {
        return Ok(None);
    };
    let file = Rc::new(transaction.scratch_path());
    let mut copy = fs_err::File::create(file.as_path()).map_err(Diagnostic::from_io)?;
    io::copy(&mut start.chain(rest), &mut copy).map_err(Diagnostic::from_io)?;

    let tar = io::BufReader::new(fs_err::File::open(file.as_path()).map_err(Diagnostic::from_io)?);
    let changes = read_layer(tar, transaction.blobs().limits().nodes, |offset, size, _| {
        Ok(Content { size, place: Place::Tar { file: Rc::clone(&file), offset } })
    })?;
    if changes.iter().any(|change| matches!(change, Change::Remove(_) | Change::Empty(_))) {
        return Err(Diagnostic::error(format!("it holds a name starting with {WHITEOUT_PREFIX}")));
    }
    let mut files = Files::default();
    files.apply(changes)?;
    Ok(Some(
        files.under(&RelPath::root()).map(|(path, node)| (path.clone(), node.clone())).collect(),
    ))
}
