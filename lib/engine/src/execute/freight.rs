//! The files of an image, or its container images, that a task brings to its host.

use std::io::{self, Read};
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_host::{Host, Transfer};
use caulk_image::FileEntry;
use caulk_oci::Tree;
use caulk_plan::Task;
use caulk_plan::kubernetes::{Delivery, Payload};
use caulk_registry::layout::Stock;

use super::Executor;
use super::failure::Failure;
use super::fan_out::Shipment;
use super::task::Work;
use crate::Progress;

pub(super) struct Freight<'a> {
    pub(super) folder: &'a str,
    pub(super) entries: Vec<FileEntry>,
    source: Source,
}

enum Source {
    Image(Arc<Tree>),
    Containers(Arc<Stock>),
}

impl Freight<'_> {
    pub(super) fn open(&self, path: &RelPath) -> io::Result<Box<dyn Read + Send + '_>> {
        match &self.source {
            Source::Image(tree) => tree.open(path),
            Source::Containers(stock) => stock.open(path),
        }
    }
}

impl Executor<'_> {
    /// A task has either an image's files or its container images, if any.
    pub(super) fn freight<'t>(&self, task: &'t Task) -> Result<Option<Freight<'t>>, Diagnostic> {
        let platform = self.hosts[&task.host()].platform.as_ref();
        if let Some(placement) = &task.placement {
            let tree = self.catalog.open(&placement.image, platform)?.tree;
            let is_omitted =
                |path: &RelPath| placement.omit.iter().any(|it| path.strip_prefix(it).is_some());
            let entries =
                tree.entries().iter().filter(|it| !is_omitted(&it.path)).cloned().collect();
            return Ok(Some(Freight {
                folder: &placement.folder,
                entries,
                source: Source::Image(tree),
            }));
        }
        let Some(Delivery { folder, payload: Payload::Containers { image, keeps_origin } }) =
            &task.node.delivery
        else {
            return Ok(None);
        };
        let stock = self.supplies.stock(self.catalog, image, platform, *keeps_origin)?;
        Ok(Some(Freight { folder, entries: stock.entries(), source: Source::Containers(stock) }))
    }

    /// Brings the task's freight to its pristine copy, and gives back its entries.
    pub(super) fn send_freight(
        &self,
        host: &mut Host,
        work: &Work<'_>,
    ) -> Result<Vec<FileEntry>, Failure> {
        let Work { task, name, offer, .. } = *work;
        let Some(freight) = self.freight(task)? else { return Ok(Vec::new()) };
        let transfer = match freight.source {
            Source::Image(_) => Transfer::Stage,
            Source::Containers(_) => Transfer::Add,
        };
        let mut sending =
            |sent, total| self.observer.progress(Progress::Sending { host: name, sent, total });
        let open = |path: &RelPath| freight.open(path);
        let shipment =
            Shipment { folder: freight.folder, entries: &freight.entries, transfer, open: &open };
        let synced = shipment.send(host, task.host(), offer, &mut sending)?;
        self.observer.progress(Progress::Sent {
            host: name,
            files: synced.files,
            bytes: synced.bytes,
        });
        Ok(freight.entries)
    }
}
