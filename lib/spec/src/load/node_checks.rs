//! Validates the files, the volumes and the address that a Spec gives Kubernetes' hosts.

use std::collections::HashMap;

use caulk_base::{Diagnostic, Diagnostics};

use crate::{Host, MASTER, NODE, NodeFile, Spec};

/// A file travels in a script.
const LARGEST_FILE: usize = 1 << 20;

pub(super) fn check(spec: &Spec, problems: &mut Diagnostics) {
    let mut seen = HashMap::new();
    for file in &spec.files {
        problems.keep(check_size(file));
        if let Some(first) = seen.insert((&file.path.value, role_names(file)), file) {
            let error = Diagnostic::error(format!("the file {} is listed twice", file.path));
            let error = error.at(file.path.span.as_ref());
            problems.push(error.label(first.path.span.as_ref(), "first here").help("remove one"));
        }
        let is_known = |role: &str| {
            [MASTER, NODE].contains(&role) || spec.hosts.iter().any(|host| host.has_role(role))
        };
        for role in file.roles.iter().filter(|role| !is_known(role)) {
            let warning = Diagnostic::warning(format!("no host has the role `{role}`"));
            problems
                .push(warning.at(role.span.as_ref()).help("correct it, or give a host that role"));
        }
    }
    // The hosts of a group share their volumes, so one error is enough.
    problems.keep(spec.hosts.iter().try_for_each(check_volumes));
    problems.keep(check_vip(spec));
    if spec.etcd_snapshots.as_ref().is_some_and(|it| it.interval().as_secs() < 60) {
        let error = Diagnostic::error("spec.etcdSnapshots.interval is less than a minute");
        problems.push(error.help("give a time such as 6h; `keep: 0` turns the snapshots off"));
    }
}

fn role_names(file: &NodeFile) -> Vec<&str> {
    file.roles.iter().map(|role| role.as_str()).collect()
}

fn check_size(file: &NodeFile) -> Result<(), Diagnostic> {
    if file.data.0.len() > LARGEST_FILE {
        return Err(Diagnostic::error(format!("the file {} is larger than 1 MiB", file.path))
            .at(file.path.span.as_ref())
            .help("bring it in a patch image"));
    }
    Ok(())
}

fn check_volumes(host: &Host) -> Result<(), Diagnostic> {
    for (position, volume) in host.volumes.iter().enumerate() {
        let refusal = |problem: &str| {
            Diagnostic::error(format!("the volume {} of {} {problem}", volume.path, host.address))
                .at(volume.path.span.as_ref())
        };
        if host.volumes[..position].iter().any(|other| other.path == volume.path) {
            return Err(refusal("is listed twice").help("list it once, with a `count`"));
        }
        if volume.path.split('/').any(|part| part == "caulk-volumes") {
            return Err(refusal("lies in another").help("name the directory above caulk-volumes"));
        }
    }
    Ok(())
}

fn check_vip(spec: &Spec) -> Result<(), Diagnostic> {
    let Some(vip) = &spec.vip else { return Ok(()) };
    let problem = if vip.is_ipv6() {
        "is not supported, since it is of IPv6"
    } else if vip.is_loopback() || vip.is_unspecified() || vip.is_multicast() {
        "is no address for a host"
    } else if spec.hosts.iter().any(|host| host.address.name() == vip.to_string()) {
        "is a host's own address"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("the vip {vip} {problem}"))
        .at(vip.span.as_ref())
        .help("give a free IPv4 address in the masters' subnet"))
}
