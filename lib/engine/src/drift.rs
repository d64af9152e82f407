//! Changes on hosts that no run made.

use std::collections::BTreeSet;

use caulk_plan::Damage;
use caulk_spec::Record;
use caulk_spec::record::{HostId, StepKey, StepKind};

use crate::Cluster;
use crate::fleet::{Fleet, Loss};

impl Fleet {
    /// Notes what has become of the images' files. It changes nothing.
    pub(crate) fn inspect(&mut self, cluster: &Cluster<'_>, hosts: &BTreeSet<HostId>) {
        let layout = cluster.layout();
        let looks = self.ask(hosts, |id, host| {
            let images = at_rest(&cluster.record, id);
            let busy = placed(&cluster.record, id);
            let busy: Vec<&str> = busy.filter(|image| !images.contains(image)).collect();
            let folders =
                |images: &[&str]| -> Vec<_> { images.iter().map(|it| layout.image(it)).collect() };
            let found = match images.is_empty() && busy.is_empty() {
                true => Ok(Vec::new()),
                false => host.inspect(&folders(&images), &folders(&busy)),
            };
            found.map(|found| images.into_iter().chain(busy).zip(found))
        });
        for (id, look) in looks {
            match look {
                Ok(found) => self.observed.damage.extend(found.map(|(image, found)| {
                    ((id, image.to_owned()), Damage { pristine: found.pristine, work: found.work })
                })),
                Err(error) => self.lose(id, Loss::from(error).of(&cluster.record.hosts[&id])),
            }
        }
        self.observed.damage.retain(|_, damage| *damage != Damage::default());
    }

    /// Takes the images' files as they now are for what they should be. Where that fails, changes
    /// go unnoticed until the next run, which is no reason to fail this one.
    pub(crate) fn record_baseline(&mut self, cluster: &Cluster<'_>, hosts: &BTreeSet<HostId>) {
        let layout = cluster.layout();
        self.ask(hosts, |id, host| {
            let images = at_rest(&cluster.record, id);
            let folders: Vec<String> = images.iter().map(|image| layout.image(image)).collect();
            _ = folders.is_empty() || host.record_baseline(&folders).is_ok();
        });
    }
}

/// The images on a host that have no unfinished step there. In the folder of one that has, a line
/// may be at work, or the user may be mending what failed.
fn at_rest(record: &Record, host: HostId) -> Vec<&str> {
    let own = record.steps.range(StepKey::all_of(host));
    let of_cluster = record.steps.iter().take_while(|(key, _)| key.host.is_none());
    let unfinished: Vec<&StepKey> = (own.chain(of_cluster))
        .filter(|(key, state)| {
            !matches!(key.kind, StepKind::Mend | StepKind::Repair | StepKind::Ready)
                && state.attempt.as_ref().is_some_and(|it| it.host == host)
        })
        .map(|(key, _)| key)
        .collect();
    let is_rootfs = |id: &str| record.images.get(id).is_some_and(|image| image.is_rootfs);
    let is_busy = |id: &&str| {
        unfinished.iter().any(|key| key.image.as_deref().map_or(is_rootfs(id), |it| it == *id))
    };
    placed(record, host).filter(|id| !is_busy(id)).collect()
}

/// The images whose files the record takes to be on a host.
fn placed(record: &Record, host: HostId) -> impl Iterator<Item = &str> {
    let copies = record.steps.range(StepKey::all_of(host)).filter(|(key, state)| {
        key.kind == StepKind::Copy && state.success.is_some() && state.attempt.is_none()
    });
    copies.filter_map(|(key, _)| key.image.as_deref())
}
