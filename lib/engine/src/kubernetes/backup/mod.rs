//! Saving etcd to a file, and bringing it back.

mod archive;
mod members;
mod restore;
mod saved;
mod snapshot;
mod undone;

use std::io::{BufWriter, Seek};
use std::path::Path;

use caulk_base::output::{Content, Output};
use caulk_base::{Diagnostic, Diagnostics};
use jiff::Timestamp;

pub use self::archive::Origin;
use self::archive::Writer;
pub use self::restore::{Restore, RestoreRequest};
use super::remote::Call;
use super::visit::Visit;
use crate::{Cluster, Observer};

const FUNCTIONS: &str = include_str!("../scripts/backup.sh");

impl Cluster<'_> {
    /// The file is private, and appears only once it is whole.
    pub fn back_up(self, path: &Path, observer: &dyn Observer) -> Result<Origin, Diagnostics> {
        let unwritable =
            |error| Diagnostic::error(format!("cannot write {}: {error}", path.display()));
        let mut visit = Visit::new(self, observer)?;
        let mut file = Output::create(path, Content::Secret)?;
        // The snapshot's header is written after its content.
        file.rewind().map_err(|error| unwritable(error).help("name a file, not a pipe"))?;
        let (master, flaw) =
            visit.best_master(&Call::bare("use its etcd", "", "own_etcd_is_healthy"))?;
        let record = &visit.cluster.record;
        let origin = Origin {
            cluster: record.name.to_string(),
            cluster_id: record.id.clone(),
            kubernetes: visit.version.clone(),
            settings: visit.cluster.require_kubernetes()?.settings.clone(),
            host: visit.name(master),
            taken: Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default(),
            nodes: visit.nodes.iter().map(|(_, node)| node.name.clone()).collect(),
        };

        let (host, mut pki) = (visit.host(master)?, Vec::new());
        let mut writer = Writer::new(BufWriter::new(file), origin.clone());
        let on_master = |error: Diagnostic| error.context(&origin.host);
        let save = Call::bare("take a snapshot", FUNCTIONS, "print_snapshot");
        writer.add_snapshot(|sink| save.stream(host, sink).map_err(on_master))?;
        let copy = Call::bare("read its certificates and keys", FUNCTIONS, "print_pki");
        copy.stream(host, &mut |bytes| pki.extend_from_slice(bytes)).map_err(on_master)?;
        writer.add_pki(&pki)?;
        let file = writer.finish()?.into_inner().map_err(|error| unwritable(error.into_error()))?;
        file.finish()?;
        flaw.into_iter()
            .for_each(|flaw| visit.warn(flaw, "the snapshot may lack the last changes"));
        Ok(origin)
    }
}
