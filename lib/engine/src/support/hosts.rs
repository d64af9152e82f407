//! Each host's facts and logs, and what they say of a fault.

use caulk_kubeadm::paths::DATA_DIRS;
use caulk_kubeadm::probe::{Excerpt, VitalSigns, Vitals};

use super::text_of;
use crate::Cluster;
use crate::fleet::Fleet;
use crate::kubernetes::remote;

/// At this percentage the kubelet evicts Pods, unless it is told another.
const NEARLY_FULL: u8 = 90;

/// Gives each part's title and text.
pub(super) fn gather(
    cluster: &Cluster<'_>,
    fleet: &mut Fleet,
    causes: &mut Vec<String>,
) -> Vec<(String, String)> {
    let record = &cluster.record;
    let layout = cluster.layout();
    let paths = layout.node_paths(record);
    let answers = fleet.ask(&record.hosts.keys().copied().collect(), |id, host| {
        let volumes = record.host_spec(id).into_iter().flat_map(|it| &it.volumes);
        let directories = ["/", "/var/log", &layout.root].into_iter().chain(DATA_DIRS);
        let directories = directories.chain(volumes.map(|volume| &*volume.path.value));
        let vitals = remote::ask(host, &Vitals(directories.map(str::to_owned).collect()), &paths);

        let mut excerpts = vec![("facts", Excerpt::Facts), ("logs of units", Excerpt::Journals)];
        if record.hosts[&id].node.as_ref().is_some_and(|node| node.is_master) {
            excerpts.push(("logs of the control plane", Excerpt::ControlPlaneLogs));
        }
        let part = |(title, excerpt): (&str, Excerpt)| {
            (
                format!("{}: {title}", record.hosts[&id]),
                text_of(remote::ask(host, &excerpt, &paths)),
            )
        };
        (vitals, Vec::from_iter(excerpts.into_iter().map(part)))
    });

    causes.extend(fleet.lost.values().map(|loss| loss.error.message.clone()));
    let mut parts = Vec::new();
    for (id, (vitals, of_host)) in answers {
        let problems = vitals.map_or_else(|error| vec![error.message], |signs| problems(&signs));
        causes.extend(problems.iter().map(|problem| format!("{}: {problem}", record.hosts[&id])));
        parts.extend(of_host);
    }
    parts
}

/// A full disk comes first, since it may be what has stopped a unit.
fn problems(signs: &VitalSigns) -> Vec<String> {
    let mut problems = Vec::new();
    for (what, usage) in [("space", &signs.space), ("inodes", &signs.inodes)] {
        let full = usage.iter().filter(|(_, percent)| *percent >= NEARLY_FULL);
        problems.extend(full.map(|(point, percent)| {
            format!("the disk at {point} is full or nearly so: {percent}% of its {what} is used")
        }));
    }
    let stopped = signs.stopped_units.iter();
    problems
        .extend(stopped.map(|(unit, state)| format!("{unit} does not run: its unit is {state}")));
    problems
}
