//! Reads a layer as the changes that it makes to those below it.

use std::io::Read;

use caulk_base::{Diagnostic, Limit, RelPath};
use serde::{Deserialize, Serialize};

use super::{Node, NodeKind};
use crate::tar_stream::{self, Member, MemberKind};

/// In a layer, a file with this prefix deletes the file that has the rest of its name.
pub const WHITEOUT_PREFIX: &str = ".wh.";
const OPAQUE_MARKER: &str = ".wh..wh..opq";

/// One change that a layer makes. `C` represents a file's content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change<C> {
    Put(RelPath, Node<C>),
    HardLink { path: RelPath, target: RelPath },
    Remove(RelPath),
    Empty(RelPath),
}

impl<C> Change<C> {
    pub(super) fn map<D>(self, content: impl FnOnce(C) -> D) -> Change<D> {
        match self {
            Self::Put(path, node) => Change::Put(path, node.map(content)),
            Self::HardLink { path, target } => Change::HardLink { path, target },
            Self::Remove(path) => Change::Remove(path),
            Self::Empty(path) => Change::Empty(path),
        }
    }
}

/// Reads a plain tar stream to its end. `content` gets each file's offset, size and bytes.
pub fn read_layer<C>(
    tar: impl Read,
    most_files: Limit,
    mut content: impl FnMut(u64, u64, &mut dyn Read) -> Result<C, Diagnostic>,
) -> Result<Vec<Change<C>>, Diagnostic> {
    read_layer_with_paths(tar, most_files, |_, offset, size, bytes| content(offset, size, bytes))
}

/// Like [`read_layer`], but `content` first gets the file's path.
pub fn read_layer_with_paths<C>(
    tar: impl Read,
    most_files: Limit,
    mut content: impl FnMut(&RelPath, u64, u64, &mut dyn Read) -> Result<C, Diagnostic>,
) -> Result<Vec<Change<C>>, Diagnostic> {
    let mut changes = Vec::new();
    tar_stream::read(tar, |Member { path, mode, kind }| {
        most_files.check(changes.len() + 1)?;
        let put = |kind| Change::Put(path.clone(), Node { mode, kind });
        changes.push(match kind {
            _ if path.file_name().starts_with(WHITEOUT_PREFIX) => whiteout(&path)?,
            MemberKind::Folder => put(NodeKind::Folder),
            MemberKind::File { offset, size, content: bytes } => {
                put(NodeKind::File(content(&path, offset, size, bytes)?))
            }
            MemberKind::Link(target) => put(NodeKind::Link(target)),
            MemberKind::HardLink(target) => Change::HardLink { path, target },
            MemberKind::Special(what) => put(NodeKind::Special(what.to_owned())),
        });
        Ok(())
    })?;
    Ok(changes)
}

fn whiteout<C>(path: &RelPath) -> Result<Change<C>, Diagnostic> {
    let folder = path.parent().unwrap_or_default();
    let name = path.file_name();
    match &name[WHITEOUT_PREFIX.len()..] {
        _ if name == OPAQUE_MARKER => Ok(Change::Empty(folder)),
        "" | "." | ".." => Err(Diagnostic::error(format!("the whiteout `{path}` names no file"))),
        removed => Ok(Change::Remove(folder.join(&removed.parse()?))),
    }
}
