//! What a host's kernel must offer. The versions are those of kubeadm's SystemVerification.

use super::{Case, some_of};
use crate::kubernetes::check::{Check, Finding};

const CGROUP_V1: [&str; 7] = ["cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids"];
const CGROUP_V2: [&str; 4] = ["cpu", "cpuset", "memory", "pids"];
/// The minor version whose kubelet refuses cgroup v1 unless it is told otherwise.
const REFUSES_CGROUP_V1: u32 = 35;

/// These show even where they are built in and the kernel has no list of its modules.
const EVIDENT_MODULES: [&str; 2] = ["overlay", "br_netfilter"];
/// Pods' links and kube-proxy's rules need these.
const NETWORK_MODULES: [&str; 5] = ["veth", "nf_conntrack", "nf_nat", "xt_conntrack", "xt_comment"];
/// iptables needs one of them.
const IPTABLES_MODULES: [&str; 2] = ["nft_compat", "ip_tables"];
const VXLAN: &str = "vxlan";

const SKIP_VERIFICATION: &str = "list SystemVerification in nodeRegistration.ignorePreflightErrors";

pub(super) fn modules() -> Vec<&'static str> {
    [&EVIDENT_MODULES[..], &NETWORK_MODULES, &IPTABLES_MODULES, &[VXLAN]].concat()
}

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let rules = [release, configuration, controllers, cgroup_v1, missing_modules];
    rules.iter().filter_map(|rule| rule(case)).collect()
}

fn release(case: &Case<'_>) -> Option<Finding> {
    let kubernetes = case.needs.kubernetes;
    let release = &case.survey.kernel;
    let mut numbers = release.split(['.', '-']).map(|number| number.parse::<u32>().ok());
    let own = (numbers.next()??, numbers.next()??);
    let (least, is_refused) = match &kubernetes.version {
        version if version.is_at_least(34) => ((5, 4), false),
        version if version.is_at_least(32) => ((4, 19), !kubernetes.skips_system_verification),
        _ => ((3, 10), !kubernetes.skips_system_verification),
    };
    let (major, minor) = least;
    let problem = format!(
        "its kernel is {release}, and kubeadm {} wants {major}.{minor}",
        kubernetes.version
    );
    (own < least).then(|| match is_refused {
        true => Finding::error(Check::Kernel, problem)
            .mend(format!("boot a newer one, or {SKIP_VERIFICATION}")),
        false => Finding::warning(Check::Kernel, problem).mend("boot a newer one"),
    })
}

fn configuration(case: &Case<'_>) -> Option<Finding> {
    (!case.survey.has_kernel_config && !case.needs.kubernetes.skips_system_verification).then(
        || {
            Finding::error(Check::Kernel, "kubeadm would not find the kernel's configuration").mend(
                format!("put it in /boot/config-{}, or {SKIP_VERIFICATION}", case.survey.kernel),
            )
        },
    )
}

fn controllers(case: &Case<'_>) -> Option<Finding> {
    let needed: &[&str] = if case.survey.has_cgroup_v2 { &CGROUP_V2 } else { &CGROUP_V1 };
    let missing: Vec<_> =
        needed.iter().filter(|name| !case.survey.controllers.contains(**name)).collect();
    (!missing.is_empty()).then(|| {
        Finding::error(Check::Cgroups, format!("it lacks cgroup controllers: {}", some_of(missing)))
            .mend("enable them on the kernel's command line, as in cgroup_enable=memory")
    })
}

fn cgroup_v1(case: &Case<'_>) -> Option<Finding> {
    let kubernetes = case.needs.kubernetes;
    let version = &kubernetes.version;
    let is_allowed = kubernetes.allows_cgroup_v1 && kubernetes.skips_system_verification;
    (!case.survey.has_cgroup_v2 && version.is_at_least(REFUSES_CGROUP_V1) && !is_allowed).then(|| {
        let problem = format!("it has cgroup v1, which Kubernetes {version} refuses");
        Finding::error(Check::Cgroups, problem).mend(format!(
            "boot with systemd.unified_cgroup_hierarchy=1; or set the kubelet's failCgroupV1: false, \
             and {SKIP_VERIFICATION}"
        ))
    })
}

fn missing_modules(case: &Case<'_>) -> Option<Finding> {
    let lacks = |module: &&str| !case.survey.modules.contains(*module);
    let mut needed = Vec::from(EVIDENT_MODULES);
    if case.survey.has_module_list {
        needed.extend(NETWORK_MODULES);
        needed.extend(IPTABLES_MODULES.iter().all(lacks).then_some(IPTABLES_MODULES[0]));
        needed.extend(case.needs.kubernetes.vxlan_port.map(|_| VXLAN));
    }
    needed.retain(lacks);
    (!needed.is_empty()).then(|| {
        Finding::error(Check::Modules, format!("it lacks kernel modules: {}", needed.join(", ")))
            .mend(
                "install kmod and all modules of the running kernel, such as kernel-modules-extra",
            )
    })
}
