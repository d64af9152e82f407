//! Stages an archive's files in a transaction. No path in the archive is ever used as a path on
//! disk.

use std::io::Read;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Digest;

use crate::files::{Change, Node, NodeKind, Overlay};
use crate::tar_stream::{self, Member, MemberKind};
use crate::{BlobWriter, Compression, Descriptor, Transaction};

/// The files of an archive, each staged as a blob.
pub(super) struct Members(Overlay<Descriptor>);

impl Members {
    pub(super) fn stage(transaction: &Transaction, archive: impl Read) -> Result<Self, Diagnostic> {
        let (_, tar) = Compression::decode(archive).map_err(Diagnostic::from_io)?;
        let mut changes = Vec::new();
        let has_end_marker = tar_stream::read(tar, |Member { path, mode, kind }| {
            transaction.blobs().limits().nodes.check(changes.len() + 1)?;
            let put = |kind| Change::Put(path.clone(), Node { mode, kind });
            changes.push(match kind {
                MemberKind::Folder => put(NodeKind::Folder),
                MemberKind::File { content, .. } => {
                    put(NodeKind::File(stage_file(transaction, &path, content)?))
                }
                MemberKind::Link(target) if target.starts_with('/') => {
                    let message =
                        format!("the link `{path}` leads outside the archive, to `{target}`");
                    return Err(Diagnostic::error(message));
                }
                MemberKind::Link(target) => put(NodeKind::Link(target)),
                MemberKind::HardLink(target) => Change::HardLink { path, target },
                MemberKind::Special(what) => {
                    return Err(Diagnostic::error(format!("`{path}` is a {what}")));
                }
            });
            Ok(())
        })?;
        if !has_end_marker {
            return Err(tar_stream::cut_short());
        }
        let mut files = Overlay::default();
        files.apply(changes)?;
        Ok(Self(files))
    }

    pub(super) fn find(&self, path: &str) -> Result<Option<&Descriptor>, Diagnostic> {
        match self.0.get(&self.0.resolve(&path.parse()?)?) {
            Some(Node { kind: NodeKind::File(blob), .. }) => Ok(Some(blob)),
            _ => Ok(None),
        }
    }

    pub(super) fn require(&self, path: &str) -> Result<&Descriptor, Diagnostic> {
        self.find(path)?.ok_or_else(|| Diagnostic::error(format!("its file `{path}` is missing")))
    }
}

fn stage_file(
    transaction: &Transaction,
    path: &RelPath,
    content: impl Read,
) -> Result<Descriptor, Diagnostic> {
    let blob = transaction.put("", content)?;
    match digest_in_name(path) {
        Some(expected) if expected != blob.digest => Err(BlobWriter::mismatch(&expected)),
        _ => Ok(blob),
    }
}

/// The digest that a file's name promises. OCI archives name every blob by its digest, and docker
/// archives name the configuration that way.
fn digest_in_name(path: &RelPath) -> Option<Digest> {
    let path = path.as_str();
    let hex = path.strip_prefix("blobs/sha256/").or_else(|| path.strip_prefix("sha256:"));
    Digest::from_hex(hex.or_else(|| path.strip_suffix(".json"))?)
}
