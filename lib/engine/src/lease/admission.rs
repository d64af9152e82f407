//! Decides from the hosts' leases and run IDs whether this operator may change the cluster.

use std::collections::BTreeSet;

use caulk_base::{Code, Diagnostic};
use caulk_host::Holder;
use caulk_plan::Fact;
use caulk_spec::record::{HostId, RunId};

use super::{TERM, is_own};
use crate::fleet::Fleet;
use crate::{Cluster, Observer};

impl Fleet {
    /// The hosts whose lease has not been released.
    pub(crate) fn still_leased(&self) -> BTreeSet<HostId> {
        self.seen
            .iter()
            .filter(|(_, seen)| seen.lease.holder.is_some())
            .map(|(id, _)| *id)
            .collect()
    }

    /// Of the other operators who hold a lease, the one who was heard from last.
    pub(crate) fn other_holder(&self, cluster: &Cluster<'_>) -> Option<&Holder> {
        let holders = self.seen.values().filter_map(|seen| seen.lease.holder.as_ref());
        holders.filter(|it| !is_own(cluster, &it.id)).min_by_key(|it| it.silent_for)
    }

    /// Fails while another operator holds a live lease, and warns when a lease is taken over.
    pub(crate) fn require_free_lease(
        &self,
        cluster: &Cluster<'_>,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        self.refuse_other_holder(cluster)?;
        if let Some(Holder { name, silent_for, .. }) = self.other_holder(cluster) {
            let seconds = silent_for.as_secs();
            let warning = format!("taking over from {name}, who was last heard {seconds} s ago");
            observer.notice(&Diagnostic::warning(warning));
        }
        Ok(())
    }

    fn refuse_other_holder(&self, cluster: &Cluster<'_>) -> Result<(), Diagnostic> {
        let is_active = |holder: &&Holder| holder.silent_for < TERM && !cluster.options.takes_over;
        let Some(Holder { name, silent_for, .. }) = self.other_holder(cluster).filter(is_active)
        else {
            return Ok(());
        };
        let seconds = silent_for.as_secs();
        let term = TERM.as_secs();
        Err(Diagnostic::coded(Code::Locked, format!(
            "{name} is changing the cluster {}, and was last heard {seconds} s ago",
            cluster.name()
        ))
        .help(format!(
            "wait for them; the lease runs out after {term} s of silence, and `caulk adopt --take-over` ends it now"
        )))
    }

    /// Refuses a record that lacks a run which some host has seen. With `expects_lost_runs`, a run
    /// that no master keeps is only warned of.
    pub(crate) fn require_current(
        &mut self,
        cluster: &Cluster<'_>,
        expects_lost_runs: bool,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostic> {
        let unknown = |run: &&RunId| !cluster.record.knows(run);
        let replicas =
            self.seen.iter().filter_map(|(id, seen)| Some((id, &seen.replica_stamp.as_ref()?.run)));
        if let Some((id, run)) =
            replicas.filter(|(_, run)| unknown(run)).max_by_key(|it| it.1.serial)
        {
            self.refuse_other_holder(cluster)?;
            let name = cluster.name();
            let host = &cluster.record.hosts[id];
            return Err(Diagnostic::coded(
                Code::RecordStale,
                format!(
                    "this machine's record of {name} is stale: {host} keeps run {}, which it lacks",
                    run.serial
                ),
            )
            .help(format!("`caulk adopt --cluster {name}` fetches the masters' record")));
        }
        let marks = self.seen.iter().filter_map(|(id, seen)| Some((*id, seen.run.as_ref()?)));
        let marks: Vec<(HostId, RunId)> =
            marks.filter(|(_, run)| unknown(run)).map(|(id, run)| (id, run.clone())).collect();
        let Some((id, run)) = marks.first() else { return Ok(()) };
        let message = format!(
            "{} was changed by a run {} that is neither in this machine's record nor on a master that answers",
            cluster.record.hosts[id], run.serial
        );
        if !(cluster.options.takes_over || expects_lost_runs) {
            self.refuse_other_holder(cluster)?;
            let help = "bring the masters back, or have that operator apply again; \
                        --take-over goes on without knowing what the run did";
            return Err(Diagnostic::coded(Code::RecordStale, message).help(help));
        }
        observer.notice(&Diagnostic::warning(message));
        self.observed.facts.extend(marks.into_iter().map(|(_, run)| Fact::UnknownRun(run)));
        Ok(())
    }
}
