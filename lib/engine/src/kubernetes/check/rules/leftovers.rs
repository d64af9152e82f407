//! What an earlier Kubernetes, or another runtime, has left on a host.

use caulk_kubeadm::paths::{
    CNI_CONFIGS, DEFAULT_AUTHORITY, DEFAULT_CERTIFICATES_DIR, ETCD_MEMBER_DATA, TRACES_OF_KUBEADM,
};

use super::{Case, Stage, some_of};
use crate::kubernetes::check::{Check, Finding};

const KUBELETS: [&str; 6] = ["kubelet", "k3s-server", "k3s-agent", "rke2", "k0s", "kubelite"];
/// Docker comes first, since it runs a containerd too.
const RUNTIMES: [&str; 3] = ["dockerd", "crio", "containerd"];

pub(super) fn paths() -> impl Iterator<Item = &'static str> {
    TRACES_OF_KUBEADM.into_iter().chain([ETCD_MEMBER_DATA, DEFAULT_AUTHORITY, CNI_CONFIGS])
}

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    if case.subject.stage != Stage::Untouched {
        return Vec::new();
    }
    let earlier = kubernetes(case).or_else(|| authority(case));
    [earlier, network(case), runtime(case)].into_iter().flatten().collect()
}

/// The paths that the survey found for a pattern, which holds a `*` only in its last part.
fn found<'a>(case: &Case<'a>, pattern: &str) -> Vec<&'a String> {
    let start = pattern.split('*').next().unwrap_or(pattern);
    case.survey.paths.iter().filter(|path| path.starts_with(start)).collect()
}

fn kubernetes(case: &Case<'_>) -> Option<Finding> {
    let has_etcd = case.subject.is_master && !case.needs.kubernetes.has_external_etcd;
    let patterns = TRACES_OF_KUBEADM.into_iter().chain(has_etcd.then_some(ETCD_MEMBER_DATA));
    let running = KUBELETS.iter().filter(|name| case.survey.programs.contains(**name));
    let mut signs: Vec<String> = running.map(|name| format!("a running {name}")).collect();
    signs.extend(patterns.flat_map(|pattern| found(case, pattern)).cloned());
    (!signs.is_empty()).then(|| {
        Finding::error(Check::Leftovers, format!("it has a Kubernetes already: {}", some_of(signs)))
            .mend("keep it with `caulk adopt`, or remove it, as with `kubeadm reset`")
    })
}

/// Some sites put an authority there on purpose.
fn authority(case: &Case<'_>) -> Option<Finding> {
    case.survey.paths.contains(DEFAULT_AUTHORITY).then(|| {
        Finding::warning(Check::Leftovers, format!("it has {DEFAULT_AUTHORITY}")).mend(format!(
            "remove {DEFAULT_CERTIFICATES_DIR}, unless the first master is to use that authority"
        ))
    })
}

fn network(case: &Case<'_>) -> Option<Finding> {
    let files = found(case, CNI_CONFIGS);
    (!files.is_empty()).then(|| {
        Finding::warning(Check::Leftovers, format!("it has network settings: {}", some_of(files)))
            .mend("remove them, or Pods may be put on that network")
    })
}

/// A rootfs with no runtime of its own counts on the host's.
fn runtime(case: &Case<'_>) -> Option<Finding> {
    let running = RUNTIMES.iter().find(|name| case.survey.programs.contains(**name))?;
    case.needs.rootfs.has_runtime().then(|| {
        Finding::error(
            Check::Runtime,
            format!("{running} is running, and the rootfs brings a runtime"),
        )
        .mend(format!("stop and remove {running}, whose containers the installation may end"))
    })
}
