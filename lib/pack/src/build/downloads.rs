//! The URLs that `ADD` and `APP` take as sources. Each is fetched once for all platforms.

use std::cell::RefCell;
use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use caulk_fetch::Url;
use caulk_image::Digest;
use caulk_oci::files::NodeKind;
use caulk_oci::{Descriptor, Transaction};

use super::content::{Content, Node, Place};
use super::sources::Found;
use crate::Remote;

/// The mode that docker gives a download.
const MODE: u32 = 0o600;

pub(super) struct Downloads<'a> {
    remote: Remote<'a>,
    transaction: &'a Transaction,
    fetched: RefCell<BTreeMap<String, Descriptor>>,
}

impl<'a> Downloads<'a> {
    pub(super) fn new(remote: Remote<'a>, transaction: &'a Transaction) -> Self {
        Self { remote, transaction, fetched: RefCell::default() }
    }

    /// Downloads a source. The result's name is empty if the URL's path does not end in a file
    /// name.
    pub(super) fn fetch(
        &self,
        source: &str,
        checksum: Option<&Digest>,
    ) -> Result<Found, Diagnostic> {
        let url: Url = source.parse()?;
        if url.file_name().ends_with(".git") {
            return Err(unsupported());
        }
        let Descriptor { digest, size, .. } = self.blob(&url)?;
        if let Some(expected) = checksum.filter(|&expected| *expected != digest) {
            return Err(Diagnostic::error(format!("{url} is {digest}, not {expected}"))
                .help("find out why it has changed before you change --checksum"));
        }
        let file = self.transaction.blobs().open_unverified(&digest)?.path().to_owned();
        let kind = NodeKind::File(Content { size, place: Place::Disk(file) });
        let name = url
            .file_name()
            .parse::<RelPath>()
            .unwrap_or_default()
            .file_name()
            .parse::<RelPath>()?;
        Ok(Found { path: name.clone(), name, node: Node { mode: MODE, kind } })
    }

    fn blob(&self, url: &Url) -> Result<Descriptor, Diagnostic> {
        if let Some(blob) = self.fetched.borrow().get(&url.without_login()) {
            return Ok(blob.clone());
        }
        let mut writer = self.transaction.writer()?;
        self.remote.download(url, u64::MAX, &mut writer)?;
        let blob = writer.finish("")?;
        self.fetched.borrow_mut().insert(url.without_login(), blob.clone());
        Ok(blob)
    }
}

pub(super) fn is_remote(source: &str) -> bool {
    source.contains("://") || source.starts_with("git@")
}

pub(super) fn unsupported() -> Diagnostic {
    Diagnostic::error("this URL as a source is not supported")
        .help("ADD and APP take the http:// or https:// URL of a file; put anything else in the build folder")
}
