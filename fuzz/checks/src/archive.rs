//! The same bytes as a layer, as an archive of images, and as a bundle.
//!
//! An input that starts with `#` is a [listing](crate::listing). Any other is the archive itself.

use std::collections::BTreeMap;
use std::io::{self, Read};

use caulk_base::RelPath;
use caulk_image::{Digest, FileKind};
use caulk_oci::archive::{Contents, stage};
use caulk_oci::files::{NodeKind, Overlay, read_layer};
use caulk_oci::{Compression, Transaction};
use caulk_pack::bundle::Bundle;

use crate::scratch::Scratch;
use crate::{listing, low_limits};

/// An archive may be of any size, so a larger one would only fill the disk.
const MOST_PLAIN_BYTES: u64 = 1 << 20;
const LINUX_LINKS: usize = 40;
const LINUX_PATH_BYTES: usize = 4096;

pub fn check(input: &[u8]) -> bool {
    let bytes = match input {
        [b'#', ..] => listing::to_tar(&String::from_utf8_lossy(input)),
        _ => listing::with_checksums(input),
    };
    let Ok((compression, reader)) = Compression::decode(&bytes[..]) else { return false };
    let mut plain = Vec::new();
    let is_whole = reader.take(MOST_PLAIN_BYTES).read_to_end(&mut plain).is_ok();
    if plain.len() as u64 == MOST_PLAIN_BYTES {
        return false;
    }
    let is_layer = check_layer(&plain);
    let is_images = check_images(&bytes);
    let is_bundle = check_bundle(&bytes, compression);
    assert!(is_whole || !(is_images || is_bundle), "a damaged stream was taken");
    is_images || is_bundle || (is_layer && !names_a_table(&plain))
}

/// Whether it was meant for more than a layer.
fn names_a_table(tar: &[u8]) -> bool {
    let tables: [&[u8]; 3] = [b"index.json", b"manifest.json", b"bundle.json"];
    tar.chunks(512).any(|block| tables.iter().any(|table| block.starts_with(table)))
}

fn check_layer(tar: &[u8]) -> bool {
    let changes = read_layer(tar, low_limits().nodes, |offset, size, content| {
        let mut bytes = Vec::new();
        if content.read_to_end(&mut bytes).is_ok() {
            assert_eq!(bytes, tar[offset as usize..][..size as usize]);
        }
        Ok(())
    });
    let Ok(changes) = changes else { return false };
    let mut files = Overlay::default();
    if files.apply(changes.clone()).is_err() {
        return false;
    }
    check_confined(&files);
    // Over itself, its whiteouts and links have something to act on.
    if files.apply(changes).is_ok() {
        check_confined(&files);
    }
    true
}

fn check_confined(files: &Overlay<()>) {
    for (path, node) in files.under(&RelPath::root()) {
        let text = path.as_str();
        assert!(text.split('/').all(|name| !["", ".", ".."].contains(&name)), "{path}");
        assert!(!text.contains('\0') && text.len() <= LINUX_PATH_BYTES, "{path}");
        assert!(path.parent().is_some_and(|it| files.is_folder(&it)), "{path} is in no folder");
        if let NodeKind::Link(_) = node.kind {
            let mut links_left = LINUX_LINKS;
            let expected = as_linux_resolves(files, RelPath::root(), text, &mut links_left);
            assert_eq!(files.resolve(path).ok().as_ref(), expected.as_ref().ok(), "{path}");
            assert!(expected != Err(Lost::Climbing), "{path} leads outside");
        }
    }
}

#[derive(PartialEq)]
enum Lost {
    Climbing,
    /// At an absolute link, in a circle, or in too long a path. An image may hold such links.
    Otherwise,
}

/// Where `path` leads from `at`. What is missing counts as a folder.
fn as_linux_resolves(
    files: &Overlay<()>,
    mut at: RelPath,
    path: &str,
    links_left: &mut usize,
) -> Result<RelPath, Lost> {
    if path.starts_with('/') {
        return Err(Lost::Otherwise);
    }
    for name in path.split('/') {
        let next = match name {
            ".." => at.parent().ok_or(Lost::Climbing)?,
            _ => at.join(&name.parse().expect("a file's name")),
        };
        at = match files.get(&next).map(|node| &node.kind) {
            _ if next.as_str().len() > LINUX_PATH_BYTES => return Err(Lost::Otherwise),
            Some(NodeKind::Link(target)) => {
                *links_left = links_left.checked_sub(1).ok_or(Lost::Otherwise)?;
                as_linux_resolves(files, at, target, links_left)?
            }
            _ => next,
        };
    }
    Ok(at)
}

fn check_images(archive: &[u8]) -> bool {
    let scratch = Scratch::new();
    let mut transaction = scratch.store.begin().expect("a transaction");
    let loaded = stage(&transaction, archive);
    if let Ok([first, ..]) = loaded.as_deref() {
        check_files_read(&transaction, &first.digest);
        let name = "app:1".parse().expect("a name");
        transaction.set_name(&name, &first.digest);
        transaction.commit().expect("what was staged can be committed");

        let mut saved = Vec::new();
        Contents::of(scratch.store.blobs(), &BTreeMap::from([(name, first.digest.clone())]))
            .and_then(|contents| contents.write(&mut saved, Compression::None, drop))
            .expect("what was loaded can be saved");
        let again = stage(&Scratch::new().store.begin().expect("a transaction"), &saved[..]);
        assert_eq!(again.expect("what was saved can be loaded")[0].digest, first.digest);
    }
    scratch.assert_sound();
    loaded.is_ok()
}

fn check_files_read(transaction: &Transaction, digest: &Digest) {
    let images = transaction.blobs().images(digest).expect("the images that were checked");
    // An image with a device in it loads, for a container's sake, and has no tree.
    for tree in images.iter().filter_map(|image| transaction.tree(image).ok()) {
        for entry in tree.entries() {
            if let FileKind::File { size, .. } = entry.kind {
                let read =
                    tree.open(&entry.path).and_then(|mut it| io::copy(&mut it, &mut io::sink()));
                assert_eq!(read.ok(), Some(size), "{}", entry.path);
            }
        }
    }
}

fn check_bundle(bytes: &[u8], compression: Compression) -> bool {
    let open = |bytes| Bundle::open(bytes, low_limits());
    if open(bytes).and_then(Bundle::verify).is_err() {
        return false;
    }
    let scratch = Scratch::new();
    let mut transaction = scratch.store.begin().expect("a transaction");
    if open(bytes).and_then(|bundle| bundle.unpack(&mut transaction)).is_ok() {
        transaction.commit().expect("what was unpacked can be committed");
    }
    scratch.assert_sound();

    if compression == Compression::None {
        let mut altered = bytes.to_vec();
        let at = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % bytes.len();
        altered[at] ^= 1;
        let verified = Bundle::open(&altered[..], low_limits()).and_then(Bundle::verify);
        assert!(verified.is_err(), "a change to byte {at} went unnoticed");
    }
    true
}
