//! The images on a master, and back from it.
//!
//! A layer that is a plain tar is kept as an outline beside a pristine copy of its files, which the
//! master often has already. So keeping it costs little, and a small change travels as one.
//! Container images are linked from the master's registry, where that has them.

use std::collections::HashMap;
use std::io::{self, BufWriter, Read, Seek, Write};

use caulk_base::{Diagnostic, RelPath};
use caulk_host::{Host, HostError, Transfer};
use caulk_image::{Digest, FileEntry, FileKind, Hasher, Platform, Reference};
use caulk_oci::files::fill_outline;
use caulk_oci::{Descriptor, Transaction};
use caulk_spec::record::{HostId, PinnedImage, StepKey, StepKind};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::parcel::Parcel;
use crate::catalog::StoreCatalog;
use crate::execute::{Offer, Shipment};
use crate::{Cluster, Observer, Progress};

const VERSION: u32 = 1;
const INDEX: &str = "index.json";
/// A transfer of more is long enough to need explaining.
const WORTH_MENTION: u64 = 16 << 20;

/// The images that one master is to keep.
pub(super) struct Listing {
    images: Vec<Listed>,
    platform: Option<Platform>,
}

/// A master that is being given the images.
pub(super) struct Master<'a> {
    pub(super) id: HostId,
    pub(super) host: &'a mut Host,
    pub(super) name: &'a str,
    pub(super) offer: Option<&'a Offer<'a>>,
}

#[derive(Serialize)]
struct Listed {
    name: Reference,
    digest: Digest,
    /// The folder on the master for its files.
    folder: String,
    /// Whether a step has put them there.
    is_placed: bool,
    /// For an earlier version, the folder of today's, which has most of its files.
    #[serde(skip)]
    lender: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    images: Vec<Indexed>,
}

#[derive(Serialize, Deserialize)]
struct Indexed {
    name: Reference,
    digest: Digest,
    folder: String,
    /// Each is in the store as `HEX`, or as `HEX.outline`.
    blobs: Vec<Descriptor>,
}

/// Where a file of the master's store comes from.
enum Content {
    Blob(Digest),
    Made(NamedTempFile),
}

impl Listing {
    pub(super) fn of(cluster: &Cluster<'_>, master: HostId, has_failed: bool) -> Self {
        let record = &cluster.record;
        let layout = cluster.layout();
        let listed = |id: &str| {
            let image = record.images.get(id)?;
            let key = |host: HostId| StepKey::of_image(StepKind::Copy, id, Some(host));
            let is_on = |host: &HostId| {
                let copied = record.success(&key(*host)).and_then(|copy| copy.image.as_ref());
                copied == Some(&image.digest) && record.attempt(&key(*host)).is_none()
            };
            let is_left_out = has_failed
                && (record.attempt(&key(master)).is_some() || !record.hosts.keys().any(is_on));
            let is_placed = is_on(&master);
            let own =
                || format!("{}/images/{}", layout.replica(), Digest::of(id.as_bytes()).short());
            (!is_left_out && cluster.context.store.contains(&image.digest)).then(|| Listed {
                name: image.name.clone(),
                digest: image.digest.clone(),
                folder: if is_placed { layout.image(id) } else { own() },
                is_placed,
                lender: None,
            })
        };
        let mut images: Vec<Listed> =
            record.spec.image.iter().filter_map(|entry| listed(entry.id())).collect();
        for (id, PinnedImage { name, digest }) in
            record.good_states.iter().rev().flat_map(|state| &state.images)
        {
            if images.iter().all(|it| it.digest != *digest)
                && cluster.context.store.contains(digest)
            {
                images.push(Listed {
                    name: name.clone(),
                    digest: digest.clone(),
                    folder: format!("{}/images/{}", layout.replica(), digest.short()),
                    is_placed: false,
                    lender: Some(listed(id).map_or_else(|| layout.image(id), |today| today.folder)),
                });
            }
        }
        Self { images, platform: record.hosts.get(&master).and_then(|it| it.platform.clone()) }
    }

    pub(super) fn hash(&self) -> String {
        Digest::of(serde_json::json!(self.images).to_string().as_bytes()).hex().to_owned()
    }

    /// How many of the images a step has put on the master.
    pub(super) fn placed(&self) -> usize {
        self.images.iter().filter(|image| image.is_placed).count()
    }

    /// The folders that hold the images once they have been sent.
    pub(super) fn folders(&self, cluster: &Cluster<'_>) -> Vec<String> {
        self.images.iter().map(|it| it.folder.clone()).chain([store_folder(cluster)]).collect()
    }

    pub(super) fn send(
        &self,
        cluster: &Cluster<'_>,
        catalog: &StoreCatalog,
        Master { id, host, name, offer }: Master<'_>,
        observer: &dyn Observer,
    ) -> Result<(), HostError> {
        let blobs = cluster.context.store.blobs();
        let replica = cluster.layout().replica();
        let mut is_said = false;
        let mut sending = |_, total| {
            if total > WORTH_MENTION && !std::mem::replace(&mut is_said, true) {
                let text = "keeping the images for other operators";
                observer.progress(Progress::Remark { host: name, text });
            }
        };
        let transfer = Transfer::Replace;
        let mut store = Store::default();
        let mut images = Vec::new();
        let mut own = Vec::new();
        for Listed { name, digest, folder, is_placed, lender } in &self.images {
            let opened = catalog.open(digest, self.platform.as_ref())?;
            let omitted = opened.image.registry_folder();
            let is_at_hand =
                |path: &RelPath| omitted.iter().all(|it| path.strip_prefix(it).is_none());
            let closure = blobs.closure(digest)?;
            let mut needs_files = false;
            for Descriptor { digest, size, .. } in &closure {
                let outline = |file: &mut dyn Write| opened.tree.outline(digest, is_at_hand, file);
                if store.make(cluster, &format!("{}.outline", digest.hex()), outline)? {
                    needs_files = true;
                } else {
                    store.add(digest.hex(), *size, digest, Content::Blob(digest.clone()))?;
                }
            }
            if needs_files && !is_placed {
                let entries = opened.tree.entries().iter().filter(|it| is_at_hand(&it.path));
                let entries: Vec<FileEntry> = entries.cloned().collect();
                let open = |path: &RelPath| opened.tree.open(path);
                if let Some(lender) = lender {
                    host.start_from(folder, lender)?;
                }
                let shipment = Shipment { folder, entries: &entries, transfer, open: &open };
                shipment.send(host, id, offer, &mut sending)?;
                own.extend(folder.rsplit('/').next().map(str::to_owned));
            }
            let name = name.clone();
            let digest = digest.clone();
            let folder = folder.clone();
            images.push(Indexed { name, digest, folder, blobs: closure });
        }
        let index = Index { version: VERSION, images };
        store
            .make(cluster, INDEX, |file| Ok(serde_json::to_writer(file, &index).map(|()| true)?))?;

        let open = |path: &RelPath| -> io::Result<Box<dyn Read + Send>> {
            Ok(match store.contents.get(path).ok_or(io::ErrorKind::NotFound)? {
                Content::Blob(digest) => Box::new(blobs.open(digest).map_err(io::Error::other)?),
                Content::Made(file) => Box::new(file.reopen()?),
            })
        };
        let folder = &store_folder(cluster);
        host.borrow(folder, &store.entries, &cluster.layout().registry())?;
        let shipment = Shipment { folder, entries: &store.entries, transfer, open: &open };
        shipment.send(host, id, offer, &mut sending)?;
        host.keep_only(&format!("{replica}/images"), &own)
    }
}

fn store_folder(cluster: &Cluster<'_>) -> String {
    format!("{}/store", cluster.layout().replica())
}

/// The files of a master's store.
#[derive(Default)]
struct Store {
    entries: Vec<FileEntry>,
    contents: HashMap<RelPath, Content>,
}

impl Store {
    fn add(
        &mut self,
        name: &str,
        size: u64,
        digest: &Digest,
        content: Content,
    ) -> Result<(), Diagnostic> {
        let path: RelPath = name.parse()?;
        if !self.contents.contains_key(&path) {
            let kind = FileKind::File { size, digest: digest.clone() };
            // The mode of the registry's files. Only root can enter the folder.
            self.entries.push(FileEntry { path: path.clone(), mode: 0o644, kind });
            self.contents.insert(path, content);
        }
        Ok(())
    }

    /// Adds what `write` writes, if that returns true.
    fn make(
        &mut self,
        cluster: &Cluster<'_>,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<bool>,
    ) -> Result<bool, Diagnostic> {
        let made = || -> io::Result<Option<(NamedTempFile, u64, Digest)>> {
            let mut writer = BufWriter::new(cluster.folder.scratch_file()?);
            if !write(&mut writer)? {
                return Ok(None);
            }
            let mut file = writer.into_inner()?;
            let mut hasher = Hasher::default();
            file.rewind()?;
            let size = io::copy(&mut file, &mut hasher)?;
            Ok(Some((file, size, hasher.finish())))
        };
        let made =
            made().map_err(|error| Diagnostic::error(format!("cannot make {name}: {error}")))?;
        let Some((file, size, digest)) = made else { return Ok(false) };
        self.add(name, size, &digest, Content::Made(file)).map(|()| true)
    }
}

/// Brings those of the record's images that the store lacks from one master, as far as it has them.
pub(super) fn receive(cluster: &Cluster<'_>, host: &mut Host) -> Result<(), Diagnostic> {
    let store = &cluster.context.store;
    let place = format!("{}/pristine", store_folder(cluster));
    let parcel = Parcel::download(host, &place, &[INDEX], &cluster.folder)?;
    let index = parcel.open(INDEX).and_then(|file| Ok(serde_json::from_reader(file)?));
    let index: Index = index.map_err(|error| Diagnostic::error(format!("{place}: {error}")))?;
    if index.version > VERSION {
        return Err(
            Diagnostic::error("a newer caulk put the images there").help("use that release")
        );
    }
    let is_wanted = |image: &&Indexed| {
        !store.contains(&image.digest) && cluster.record.digests().any(|it| *it == image.digest)
    };
    for image in index.images.iter().filter(is_wanted) {
        let mut transaction = store.begin()?;
        stage(cluster, host, &place, image, &transaction).map_err(|it| it.context(&image.name))?;
        // A name that means another image here stays as it is. The record finds its own by digest.
        match store.resolve(&image.name)? {
            None => transaction.set_name(&image.name, &image.digest),
            Some(_) => image.blobs.iter().for_each(|blob| transaction.keep(&blob.digest)),
        }
        transaction.commit()?;
    }
    Ok(())
}

fn stage(
    cluster: &Cluster<'_>,
    host: &mut Host,
    place: &str,
    image: &Indexed,
    transaction: &Transaction,
) -> Result<(), Diagnostic> {
    let unreadable = |error: io::Error| Diagnostic::error(format!("the master's copy: {error}"));
    let mut files = None;
    for blob in image.blobs.iter().filter(|blob| transaction.blobs().size(&blob.digest).is_none()) {
        let whole = blob.digest.hex();
        let outline = format!("{}.outline", blob.digest.hex());
        let parcel = Parcel::download(host, place, &[whole, &outline], &cluster.folder)?;
        if let Ok(content) = parcel.open(whole) {
            transaction.put_expected(blob, content)?;
            continue;
        }
        let download = || Parcel::download(host, &image.folder, &["pristine"], &cluster.folder);
        let pristine = files.take().map_or_else(download, Ok)?;
        let pristine = &*files.insert(pristine);
        let mut layer = transaction.writer()?;
        let open = |path: &RelPath| pristine.open(&format!("pristine/{path}"));
        fill_outline(parcel.open(&outline).map_err(unreadable)?, open, &mut layer)
            .map_err(unreadable)?;
        layer.finish_as(&blob.digest)?;
    }
    Ok(())
}
