//! Saving etcd to a file, and reading such a file back.

mod archive;
mod saved;
mod snapshot;

use std::io::{BufWriter, Seek};
use std::path::Path;

use caulk_base::output::{Content, Output};
use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::probe::{Download, EtcdIsHealthy};
use jiff::Timestamp;

pub use self::archive::Origin;
use self::archive::Writer;
pub(crate) use self::saved::SnapshotFile;
use super::nodes::Nodes;
use super::remote;
use crate::{Cluster, Observer};

/// The file is private, and appears only once it is whole.
pub fn back_up(
    cluster: &Cluster<'_>,
    path: &Path,
    observer: &dyn Observer,
) -> Result<Origin, Diagnostics> {
    let unwritable = |error| Diagnostic::error(format!("cannot write {}: {error}", path.display()));
    let mut nodes = Nodes::of(cluster, observer)?;
    let mut file = Output::create(path, Content::Secret)?;
    // The snapshot's header is written after its content.
    file.rewind().map_err(|error| unwritable(error).help("name a file, not a pipe"))?;
    let master = nodes.best_master(&EtcdIsHealthy, "the snapshot may lack the last changes")?;
    let record = &cluster.record;
    let origin = Origin {
        cluster: record.name.to_string(),
        cluster_id: record.id.clone(),
        kubernetes: nodes.state.version.clone(),
        settings: nodes.state.settings.clone(),
        host: nodes.name(master),
        taken: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
        nodes: record.members().map(|(_, node)| node.name.clone()).collect(),
    };

    let paths = nodes.paths.clone();
    let host = nodes.host(master)?;
    let mut download = |what: Download, sink: &mut dyn FnMut(&[u8])| {
        remote::stream(host, what.purpose(), &what.program(&paths), sink)
            .map_err(|error| error.context(&origin.host))
    };
    let mut writer = Writer::new(BufWriter::new(file), origin.clone());
    writer.add_snapshot(|sink| download(Download::Snapshot, sink))?;
    let mut pki = Vec::new();
    download(Download::Certificates, &mut |bytes| pki.extend_from_slice(bytes))?;
    writer.add_pki(&pki)?;
    writer.finish()?.into_inner().map_err(|error| unwritable(error.into_error()))?.finish()?;
    Ok(origin)
}
