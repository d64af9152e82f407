//! Saving etcd, the cluster's keys and its record to a file, and reading such a file back.

mod archive;
mod saved;
mod snapshot;
mod unnamed;

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use caulk_base::output::{Content, Output};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::probe::{Download, EtcdIsHealthy};
use caulk_secrets::Recipients;
use jiff::Timestamp;

pub use self::archive::Origin;
use self::archive::Writer;
pub use self::saved::SnapshotFile;
use self::unnamed::UnnamedFile;
use super::nodes::Nodes;
use super::remote;
use crate::replica::download;
use crate::{Cluster, Observer};

/// The file is private, and appears only once it is whole. With `recipients` it is an age file.
pub fn back_up(
    cluster: &Cluster<'_>,
    path: &Path,
    recipients: Option<&Recipients>,
    observer: &dyn Observer,
) -> Result<Origin, Diagnostics> {
    let unwritable =
        |error: io::Error| Diagnostic::error(format!("cannot write {}: {error}", path.display()));
    let mut nodes = Nodes::of(cluster, observer)?;
    let mut file = Output::create(path, Content::Secret)?;
    // The snapshot's header is written after its content.
    file.rewind().map_err(|error| unwritable(error).help("name a file, not a pipe"))?;
    let origin = match recipients {
        None => write(cluster, &mut nodes, &mut file)?,
        Some(recipients) => {
            let mut plain = UnnamedFile::new_in(cluster.folder.path()).map_err(unwritable)?;
            let origin = write(cluster, &mut nodes, &mut plain.file)?;
            File::open(&plain.path)
                .and_then(|it| recipients.encrypt(it, &mut file))
                .map_err(unwritable)?;
            origin
        }
    };
    file.finish()?;
    Ok(origin)
}

fn write(
    cluster: &Cluster<'_>,
    nodes: &mut Nodes<'_>,
    file: impl Write + Seek,
) -> Result<Origin, Diagnostics> {
    let master = nodes.best_master(&EtcdIsHealthy, "the snapshot may lack the last changes")?;
    let (name, paths) = (nodes.name(master), nodes.paths.clone());
    let is_stale = nodes.has_later_record(master);
    let host = nodes.host(master)?;
    // A rebuild needs the record that goes with the snapshot, whichever operator has written it.
    let draft =
        is_stale.then(|| download(cluster, host, &cluster.layout().replica())).transpose()?;
    let theirs = draft.as_ref().map(|it| it.read(&cluster.credentials.concealed)).transpose()?;
    let (record, credentials) =
        theirs.as_ref().map_or((&cluster.record, &cluster.credentials), |it| (&it.0, &it.1));
    let folder = draft.as_ref().map_or(&cluster.folder, |draft| draft.folder());
    let state = record.kubernetes.as_ref().map_or_else(|| cluster.require_kubernetes(), Ok)?;
    let origin = Origin {
        cluster: record.name.to_string(),
        cluster_id: record.id.clone(),
        kubernetes: state.version.clone(),
        settings: state.settings.clone(),
        host: name,
        taken: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
        nodes: record.members().map(|(_, node)| node.name.clone()).collect(),
    };

    let mut download = |what: Download, sink: &mut dyn FnMut(&[u8])| {
        remote::stream(host, what.purpose(), &what.program(&paths), sink)
            .map_err(|error| error.context(&origin.host))
    };
    let mut writer = Writer::new(BufWriter::new(file), origin.clone());
    writer.add_snapshot(|sink| download(Download::Snapshot, sink))?;
    let mut pki = Vec::new();
    download(Download::Certificates, &mut |bytes| pki.extend_from_slice(bytes))?;
    writer.add_pki(&pki)?;
    writer.add_record(&folder.for_backup(record, credentials)?)?;
    writer.finish()?;
    Ok(origin)
}
