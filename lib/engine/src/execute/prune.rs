//! Deleting from a host's registry what nothing uses as the step begins.

use caulk_base::Diagnostic;
use caulk_host::Host;
use caulk_kubeadm::probe::{Probe, StoredImages};
use caulk_plan::{Garbage, ImageUses, Prune, Step};

use super::Executor;
use super::failure::Failure;
use super::task::Work;
use crate::Progress;
use crate::fleet::Fleet;
use crate::kubernetes::{image_uses, remote};

impl Executor<'_> {
    /// Looks afresh, since Pods may have come while the user was asked or the nodes were upgraded.
    pub(super) fn look_for_prune(
        &self,
        fleet: &mut Fleet,
        step: &Step,
    ) -> Option<Result<ImageUses, Diagnostic>> {
        step.tasks.iter().any(|task| task.node.prune.is_some()).then(|| {
            let record = self.state().record.clone();
            image_uses(fleet, &record, &self.layout.node_paths(&record))
        })
    }

    pub(super) fn prune(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        prune: &Prune,
    ) -> Result<(), Failure> {
        let name = work.name;
        let garbage = match self.find_garbage(host, work, prune)? {
            Ok(garbage) => garbage,
            Err(cause) if prune.is_required => {
                return Err(cause.context("nothing is deleted").into());
            }
            Err(cause) => {
                let warning = cause.into_warning().context(format!("{name} keeps its old images"));
                self.observer.notice(&warning.help("`caulk registry prune` tries again"));
                return Ok(());
            }
        };
        let remark = |text: &str| self.observer.progress(Progress::Remark { host: name, text });
        if garbage.paths.is_empty() {
            remark("all that its registry holds is in use");
            return Ok(());
        }
        self.with_reconnection(name, || host.withdraw(&self.layout.registry(), &garbage.paths))?;
        garbage.images.iter().for_each(|image| remark(&format!("deleted {image}")));
        remark(&format!("its registry is smaller by {garbage}"));
        Ok(())
    }

    /// The inner error says why it cannot be told, and the outer that the host was lost.
    fn find_garbage(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        prune: &Prune,
    ) -> Result<Result<Garbage, Diagnostic>, Failure> {
        let unseen = || Err(Diagnostic::error("the cluster was not looked at"));
        let mut uses = match work.running.image_uses.clone().unwrap_or_else(unseen) {
            Ok(uses) => uses,
            Err(cause) => return Ok(Err(cause)),
        };
        uses.extend(&prune.kept);
        let program = StoredImages.program(&self.layout.node_paths(self.state().record));
        let mut output = Vec::new();
        let listed = self.with_reconnection(work.name, || {
            output.clear();
            let mut keep = |bytes: &[u8]| output.extend_from_slice(bytes);
            remote::try_stream(host, StoredImages::PURPOSE, &program, &mut keep)
        })?;
        let contents = listed.and_then(|()| StoredImages.parse(&String::from_utf8_lossy(&output)));
        Ok(contents.and_then(|contents| Garbage::find(&contents, &uses)))
    }
}
