//! Hosts' directories as local PersistentVolumes. No step removes a volume's data.
//!
//! A volume that holds data goes only to a claim of the name that it has served. While its object
//! exists, that has the name. When the object goes, the name is noted beside the directory.

mod publish;
mod withdraw;

use caulk_image::Digest;
use caulk_kubeadm::NodeOp;
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{Size, Volume};
use serde_json::json;

pub(super) use self::publish::publish;
pub(crate) use self::publish::reserve_released;
pub(super) use self::withdraw::{before_reset, withdraw};
use crate::projected::ProjectedState;
use crate::{Inputs, Line, Reason, Task};

/// One PersistentVolume that the Spec asks for.
struct WantedVolume<'a> {
    name: String,
    host: HostId,
    node: String,
    directory: String,
    size: Option<&'a Size>,
}

/// Those of the hosts that stay.
fn wanted_volumes<'a>(inputs: Inputs<'a>, cluster: &ProjectedState<'_>) -> Vec<WantedVolume<'a>> {
    let mut wanted = Vec::new();
    for host in inputs.staying() {
        let volumes: &[Volume] = inputs.record.host_spec(host).map_or(&[], |it| &it.volumes);
        for volume in volumes {
            let node = cluster.node(host).name;
            let tag = Digest::of(volume.path.as_bytes()).hex()[..6].to_owned();
            wanted.extend(volume.directories().zip(1..).map(|(directory, number)| WantedVolume {
                name: format!("{node}-{tag}-{number}"),
                host,
                node: node.clone(),
                directory,
                size: volume.size.as_ref(),
            }));
        }
    }
    wanted
}

/// Each of these lines bears being run again, and which are due was seen just now.
fn task(inputs: Inputs<'_>, key: StepKey, host: HostId, reason: Reason, acts: &[NodeOp]) -> Task {
    let paths = inputs.layout.node_paths(inputs.record);
    let lines: Vec<Line> = acts.iter().map(|act| Line::of(act, &paths)).collect();
    let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let mut task = inputs.progress().resumable(key, host, reason, &json!(texts));
    task.lines = lines;
    task
}

fn is_unfinished(inputs: Inputs<'_>, kind: StepKind) -> bool {
    inputs.record.attempt(&StepKey::of_cluster(kind)).is_some()
}
